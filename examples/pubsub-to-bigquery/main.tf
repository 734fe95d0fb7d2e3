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

# The subnetwork needs Private Google Access. The Dataflow and Compute Engine service agents need
# roles/cloudkms.cryptoKeyEncrypterDecrypter on the key.
resource "dataflow_flex_template_job" "orders" {
  name                    = "orders-to-bigquery"
  container_spec_gcs_path = "gs://dataflow-templates-europe-west1/latest/flex/PubSub_to_BigQuery_Flex"
  parameters = {
    inputSubscription     = "projects/acme-prod/subscriptions/orders"
    outputTableSpec       = "acme-prod:sales.orders"
    outputDeadletterTable = "acme-prod:sales.orders_rejected"
  }

  service_account_email = "dataflow-worker@acme-prod.iam.gserviceaccount.com"
  subnetwork            = "projects/acme-network/regions/europe-west1/subnetworks/dataflow"
  use_public_ips        = false
  kms_key_name          = "projects/acme-keys/locations/europe-west1/keyRings/data/cryptoKeys/dataflow"

  # On Streaming Engine these two change in flight, without a restart.
  enable_streaming_engine = true
  min_num_workers         = 2
  max_num_workers         = 20
}
