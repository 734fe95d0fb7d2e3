list "dataflow_classic_template_job" "unmanaged" {
  provider = dataflow
}
