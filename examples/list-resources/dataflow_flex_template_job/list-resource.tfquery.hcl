list "dataflow_flex_template_job" "unmanaged" {
  provider = dataflow
}
