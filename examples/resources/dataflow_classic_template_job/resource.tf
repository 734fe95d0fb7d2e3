# Runs once. It runs again only when its template, parameters or triggers change.
resource "dataflow_classic_template_job" "wordcount" {
  name              = "wordcount"
  template_gcs_path = "gs://dataflow-templates-europe-west1/latest/Word_Count"
  parameters = {
    inputFile = "gs://acme-dataflow/input/words.txt"
    output    = "gs://acme-dataflow/output/counts"
  }
}
