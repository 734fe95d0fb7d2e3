terraform {
  required_providers {
    dataflow = { source = "registry.terraform.io/terraformproviderdataflow/dataflow" }
  }
}

provider "dataflow" {
  project         = "acme-prod"
  region          = "europe-west1"
  default_options = { temp_location = "gs://acme-dataflow/tmp" }
}

variable "emulator" {
  description = "The emulator's DATAFLOW_EMULATOR_HOST, to use its registry in place of Google's."
  type        = string
  default     = null
}

resource "dataflow_flex_template" "wordcount" {
  gcs_path = "gs://acme-dataflow/templates/wordcount.json"
  metadata = jsonencode({
    name = "Word count"
    parameters = [
      { name = "input", label = "Input", helpText = "Files to read.", regexes = ["gs://.+"] },
      { name = "output", label = "Output", helpText = "File to write.", regexes = ["gs://.+"] },
    ]
  })
  build = {
    repository = "${coalesce(var.emulator, "europe-west1-docker.pkg.dev")}/acme-prod/pipelines/wordcount"
    base_image = "${coalesce(var.emulator, "gcr.io")}/dataflow-templates-base/go-template-launcher-base:latest"
    go         = { package = "${path.module}/../pipelines/go/wordcount" }
  }
}

# Each build has a path of its own, so the same apply points the schedule at it. The next run is the first to use it.
resource "dataflow_schedule" "wordcount" {
  name                            = "nightly-wordcount"
  cron                            = "0 4 * * *"
  time_zone                       = "Europe/Paris"
  scheduler_service_account_email = "launcher@acme-prod.iam.gserviceaccount.com"
  container_spec_gcs_path         = dataflow_flex_template.wordcount.versioned_gcs_path
  max_num_workers                 = 5
  parameters = {
    input  = "gs://acme-dataflow/input/words.txt"
    output = "gs://acme-dataflow/counts/nightly.txt"
  }
}
