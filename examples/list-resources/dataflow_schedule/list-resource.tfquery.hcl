list "dataflow_schedule" "unmanaged" {
  provider = dataflow
}
