resource "dataflow_classic_template_job" "streaming" {
  name                    = "classic"
  template_gcs_path       = "gs://bkt/classic-streaming"
  parameters              = { version = "1", workerMachineType = "n2-standard-4" }
  parameters_wo           = { password = "secret" }
  parameters_wo_version   = 1
  labels                  = { team = "data" }
  enable_streaming_engine = true
  min_num_workers         = 2
  max_num_workers         = 9
  subnetwork              = "projects/test-project/regions/europe-west1/subnetworks/a"
  use_public_ips          = false
  network_tags            = ["b", "a"]
  experiments             = ["one", "two=2"]
}

resource "dataflow_flex_template_job" "streaming" {
  name_prefix             = "flex-"
  container_spec_gcs_path = "gs://bkt/flex-streaming"
  autoscaling_algorithm   = "throughput_based"
  enable_streaming_engine = true
  triggers                = { release = "7" }
  advanced_options        = { default_sdk_harness_log_level = "warning", enable_prime = false }
  timeouts {
    create = "10m"
  }
}

resource "dataflow_flex_template_job" "stopped" {
  name          = "stopped"
  yaml_pipeline = "pipeline: {}"
  desired_state = "stopped"
}

resource "dataflow_batch_job" "done" {
  name           = "batch"
  java           = { jar = "gs://bkt/pipeline.jar", executable = "./java" }
  source_version = "abc"
  wait_until     = "done"
}

resource "dataflow_batch_job" "local" {
  name   = "local"
  runner = "direct"
  java   = { jar = "gs://bkt/pipeline.jar", executable = "true" }
}

resource "dataflow_streaming_job" "streaming" {
  name            = "program"
  java            = { jar = "gs://bkt/pipeline.jar", main_class = "Main", executable = "./java", jvm_args = ["-Xmx1g"], env = { A = "b" } }
  update_strategy = "snapshot"
  snapshot        = { ttl = "2d" }
}

resource "dataflow_snapshot" "kept" {
  job_id = dataflow_classic_template_job.streaming.id
  ttl    = "30d"
}
