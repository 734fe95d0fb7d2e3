# Inside the check block, a data source would make every `plan -detailed-exitcode` exit 2.
data "dataflow_job" "clicks" {
  job_id = dataflow_flex_template_job.clicks.id
}

check "clicks_is_healthy" {
  assert {
    condition     = length(data.dataflow_job.clicks.errors) == 0
    error_message = "The job has logged errors: ${data.dataflow_job.clicks.console_url}"
  }
}
