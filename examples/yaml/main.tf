terraform {
  required_providers {
    dataflow = { source = "registry.terraform.io/terraformproviderdataflow/dataflow" }
  }
}

provider "dataflow" {
  project         = "acme-prod"
  region          = "europe-west1"
  default_options = { temp_location = "gs://acme-dataflow/tmp" }
}

resource "dataflow_flex_template_job" "large_orders" {
  name            = "large-orders"
  yaml_pipeline   = file("${path.module}/pipeline.yaml")
  jinja_variables = { day = "2026-12-01" }
  wait_until      = "done"
}
