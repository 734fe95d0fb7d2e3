# terraform apply -invoke=action.dataflow_take_snapshot.clicks
action "dataflow_take_snapshot" "clicks" {
  config {
    job_id = dataflow_flex_template_job.clicks.id
    ttl    = "2d"
  }
}
