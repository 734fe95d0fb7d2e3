mock_provider "dataflow" {
  mock_resource "dataflow_flex_template_job" {
    defaults = { job_id = "2027-01-01_00_00_00-1", state = "JOB_STATE_RUNNING" }
  }
}

run "passes_the_job_id_on" {
  variables {
    stream = "clicks"
  }

  assert {
    condition     = output.job_id == "2027-01-01_00_00_00-1"
    error_message = "The output is not the job's id."
  }
}
