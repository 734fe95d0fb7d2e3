data "dataflow_template" "ingest" {
  gcs_path = "gs://acme-dataflow/templates/ingest.json"
}

output "required_parameters" {
  value = [for parameter in data.dataflow_template.ingest.parameters : parameter.name if parameter.required]
}
