data "dataflow_jobs" "streaming" {
  region = "all"
  state  = "active"
  type   = "streaming"
}
