terraform {
  required_providers {
    dataflow = { source = "registry.terraform.io/terraformproviderdataflow/dataflow" }
  }
}

provider "dataflow" {
  project        = "acme-prod"
  region         = "europe-west1"
  default_labels = { team = "data" }
  default_options = {
    temp_location         = "gs://acme-dataflow/tmp"
    service_account_email = "dataflow-worker@acme-prod.iam.gserviceaccount.com"
    use_public_ips        = false
  }
}
