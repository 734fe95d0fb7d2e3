list "dataflow_batch_job" "unmanaged" {
  provider = dataflow
}
