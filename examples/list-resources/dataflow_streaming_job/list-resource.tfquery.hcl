list "dataflow_streaming_job" "unmanaged" {
  provider = dataflow
}
