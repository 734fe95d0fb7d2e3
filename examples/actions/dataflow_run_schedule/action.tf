# terraform apply -invoke=action.dataflow_run_schedule.now
action "dataflow_run_schedule" "now" {
  config {
    schedule   = dataflow_schedule.nightly.id
    wait_until = "done"
  }
}
