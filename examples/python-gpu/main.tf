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

variable "interpreter" {
  description = "A Python with the same version, and the same Beam, as the image."
  type        = string
  default     = "python3"
}

resource "dataflow_batch_job" "wordcount" {
  name = "wordcount-gpu"
  python = {
    file         = "../pipelines/python/wordcount.py"
    interpreter  = var.interpreter
    sdk_location = "container"
  }
  parameters = {
    input  = "gs://acme-dataflow/input/words.txt"
    output = "gs://acme-dataflow/output/counts.txt"
  }

  # Built from the Dockerfile in this folder.
  sdk_container_image    = "europe-west1-docker.pkg.dev/acme-prod/pipelines/gpu-worker:1.0.0"
  enable_image_streaming = true
  machine_type           = "g2-standard-4"
  disk_size_gb           = 100
  # One Python process on each worker, so that only one holds the GPU's memory.
  experiments = ["no_use_multiple_sdk_containers"]

  advanced_options = {
    worker_accelerator                    = { type = "nvidia-l4", count = 1 }
    max_workflow_runtime_walltime_seconds = 7200
  }
  wait_until = "done"
}
