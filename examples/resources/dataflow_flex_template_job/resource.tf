resource "dataflow_flex_template_job" "clicks" {
  name                    = "clicks"
  container_spec_gcs_path = "gs://acme-dataflow/templates/ingest.json"
  parameters              = { subscription = "projects/acme-prod/subscriptions/clicks" }
  enable_streaming_engine = true
  max_num_workers         = 20
}
