check "clicks_is_healthy" {
  data "dataflow_job" "clicks" {
    job_id = dataflow_flex_template_job.clicks.id
  }

  assert {
    condition     = length(data.dataflow_job.clicks.errors) == 0
    error_message = "The job has logged errors: ${data.dataflow_job.clicks.console_url}"
  }
}
