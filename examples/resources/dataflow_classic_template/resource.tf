resource "dataflow_classic_template" "daily" {
  gcs_path = "gs://acme-dataflow/templates/daily"
  python   = { file = "reports/daily.py" }
  # The template needs these files for as long as it is used.
  staging_location = "gs://acme-dataflow/templates/staging"
  metadata = jsonencode({
    name       = "Daily report"
    parameters = [{ name = "output", label = "Output", helpText = "File to write.", regexes = ["gs://.+"] }]
  })
}

resource "dataflow_classic_template_job" "daily" {
  name              = "daily"
  template_gcs_path = dataflow_classic_template.daily.versioned_gcs_path
  parameters        = { output = "gs://acme-dataflow/output/daily.csv" }
}
