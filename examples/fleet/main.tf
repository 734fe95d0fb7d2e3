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

variable "streams" {
  description = "One job for each subscription. An unset option inherits the provider's default, or the service's."
  type = map(object({
    max_num_workers = optional(number, 5)
    machine_type    = optional(string)
    paused          = optional(bool, false)
  }))
  default = {
    clicks   = { max_num_workers = 40, machine_type = "n2-standard-4" }
    payments = {}
    searches = {}
    surveys  = { paused = true }
  }
}

resource "dataflow_flex_template_job" "ingest" {
  for_each = var.streams

  name                    = "ingest-${each.key}"
  container_spec_gcs_path = "gs://acme-dataflow/templates/ingest.json"
  parameters              = { subscription = "projects/acme-prod/subscriptions/${each.key}" }
  labels                  = { stream = each.key }
  enable_streaming_engine = true
  max_num_workers         = each.value.max_num_workers
  machine_type            = each.value.machine_type
  desired_state           = each.value.paused ? "stopped" : "running"
}

output "jobs" {
  value = { for name, job in dataflow_flex_template_job.ingest : name => job.console_url }
}
