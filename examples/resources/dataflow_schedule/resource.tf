resource "dataflow_schedule" "nightly" {
  name                            = "nightly-count"
  cron                            = "0 2 * * *"
  time_zone                       = "Europe/Paris"
  scheduler_service_account_email = "launcher@acme-prod.iam.gserviceaccount.com"
  template_gcs_path               = "gs://dataflow-templates-europe-west1/latest/Word_Count"
  max_num_workers                 = 10
  parameters = {
    inputFile = "gs://acme-dataflow/input/words.txt"
    output    = "gs://acme-dataflow/counts/nightly"
  }
}
