terraform {
  required_providers {
    dataflow = { source = "registry.terraform.io/terraformproviderdataflow/dataflow" }
  }
}

variable "stream" {
  description = "Name of the subscription to ingest."
  type        = string
}

variable "max_num_workers" {
  description = "Most workers that the job may use."
  type        = number
  default     = 5
}

resource "dataflow_flex_template_job" "this" {
  name                    = "ingest-${var.stream}"
  container_spec_gcs_path = "gs://acme-dataflow/templates/ingest.json"
  parameters              = { subscription = "projects/acme-prod/subscriptions/${var.stream}" }
  enable_streaming_engine = true
  max_num_workers         = var.max_num_workers
}

output "job_id" {
  value = dataflow_flex_template_job.this.job_id
}
