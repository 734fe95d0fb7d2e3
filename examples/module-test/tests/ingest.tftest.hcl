provider "dataflow" {
  project         = "acme-prod"
  region          = "europe-west1"
  default_options = { temp_location = "gs://acme-dataflow/tmp" }
}

variables {
  stream = "clicks"
}

run "launches" {
  assert {
    condition     = dataflow_flex_template_job.this.state == "JOB_STATE_RUNNING"
    error_message = "The job is not running."
  }
}

run "scales_without_a_restart" {
  variables {
    max_num_workers = 30
  }

  assert {
    condition     = dataflow_flex_template_job.this.last_action == "scale"
    error_message = "A new worker limit restarted the job."
  }
}
