# Compiles the package, pushes the image and writes the spec.
resource "dataflow_flex_template" "heartbeat" {
  gcs_path = "gs://acme-dataflow/templates/heartbeat.json"
  metadata = jsonencode({
    name       = "Heartbeat"
    streaming  = true
    parameters = [{ name = "message", label = "Message", helpText = "Text to log." }]
  })
  build = {
    repository = "europe-west1-docker.pkg.dev/acme-prod/pipelines/heartbeat"
    base_image = "GO"
    go         = { package = "../pipelines/go/heartbeat" }
  }
}

# New code redeploys this job in the same apply.
resource "dataflow_flex_template_job" "heartbeat" {
  name                    = "heartbeat"
  container_spec_gcs_path = dataflow_flex_template.heartbeat.versioned_gcs_path
  parameters              = { message = "alive" }
}

# Only writes the spec, for an image that is built elsewhere.
resource "dataflow_flex_template" "enrich" {
  gcs_path     = "gs://acme-dataflow/templates/enrich.json"
  image        = "europe-west1-docker.pkg.dev/acme-prod/pipelines/enrich:1.4.0"
  sdk_language = "PYTHON"
}
