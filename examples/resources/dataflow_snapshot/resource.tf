resource "dataflow_snapshot" "before_migration" {
  job_id = dataflow_flex_template_job.clicks.id
  ttl    = "3d"

  # Each update gives the job a new id, which would replace the snapshot.
  lifecycle {
    ignore_changes = [job_id]
  }
}
