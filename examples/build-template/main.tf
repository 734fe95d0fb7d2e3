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

# Compiles the pipeline, pushes its image and writes the spec, whenever the source changes.
resource "dataflow_flex_template" "heartbeat" {
  gcs_path = "gs://acme-dataflow/templates/heartbeat.json"
  metadata = file("${path.module}/metadata.json")
  build = {
    repository = "${coalesce(var.emulator, "europe-west1-docker.pkg.dev")}/acme-prod/pipelines/heartbeat"
    base_image = "${coalesce(var.emulator, "gcr.io")}/dataflow-templates-base/go-template-launcher-base:latest"
    go         = { package = "${path.module}/../pipelines/go/heartbeat" }
  }
}

# Each build has a path of its own, so the same apply updates this job.
resource "dataflow_flex_template_job" "heartbeat" {
  name                    = "heartbeat"
  container_spec_gcs_path = dataflow_flex_template.heartbeat.versioned_gcs_path
  parameters              = { message = "alive" }
}

output "image" {
  value = dataflow_flex_template.heartbeat.image
}

output "state" {
  value = dataflow_flex_template_job.heartbeat.state
}
