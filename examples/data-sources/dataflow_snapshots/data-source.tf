data "dataflow_snapshots" "clicks" {
  job_id = dataflow_flex_template_job.clicks.id
}
