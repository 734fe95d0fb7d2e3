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

variable "jar" {
  description = "The pipeline. A versioned path lets a failed release roll back, since the old JAR is still there."
  type        = string
  default     = "../pipelines/java/target/pipelines.jar"
}

variable "message" {
  description = "What the pipeline logs."
  type        = string
  default     = "alive"
}

variable "paused" {
  description = "Stops the job into a snapshot. It resumes from there."
  type        = bool
  default     = false
}

resource "dataflow_streaming_job" "heartbeat" {
  name                    = "heartbeat"
  java                    = { jar = var.jar, main_class = "example.Heartbeat" }
  parameters              = { message = var.message }
  enable_streaming_engine = true
  max_num_workers         = 5

  update_strategy = "snapshot"
  snapshot        = { ttl = "3d" }
  desired_state   = var.paused ? "stopped" : "running"
}
