//go:build interop

package sdks_test

import (
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// sample is a value for one option, and where a job submitted with it shows that value.
type sample struct {
	value any
	// launch sets apart the options that exclude one of the first launch's.
	launch string
	// shows is by path in the job's evidence, and java, python and golang replace it for one SDK.
	// Without any, the value is among the pipeline options, under the option's own name.
	shows, java, python, golang object
	// javaSince is the first Java SDK with the option, if the example's may be older.
	javaSince string
}

// accepted is for an option that leaves no trace in a job. Every SDK here exits on a flag that it does not know.
var accepted = object{}

const (
	second, third, streamed = "second", "third", "streaming"

	kmsKey     = "projects/test-project/locations/europe-west1/keyRings/ring/cryptoKeys/key"
	subnetwork = "projects/host-project/regions/europe-west1/subnetworks/sub"
)

// A provider that has a token asks the registry about an image. This one tells it nothing, so the SDK gets the image as it is written.
var (
	sampleRegistry = httptest.NewServer(http.NotFoundHandler()).Listener.Addr().String()
	image          = sampleRegistry + "/beam/worker:1"
	pinned         = sampleRegistry + "/beam/worker@sha256:" + strings.Repeat("0123456789abcdef", 4)
)

// sampleFiles are in the workspace of each launch.
var sampleFiles = map[string]string{
	"data.jar": "data", "requirements.txt": "# Nothing to download.\n", "extra-1.tar.gz": "one", "extra-2.zip": "two",
	"package/setup.py": "from setuptools import setup\n\nsetup(name='own', version='1', py_modules=[])\n",
	"tools/docker":     "#!/bin/sh\necho \"$@\" >> \"$(dirname \"$0\")/../docker.log\"\n",
}

var samples = map[string]sample{
	"temp_location": {
		value: "gs://bkt/scratch/", shows: object{"env.tempStoragePrefix": holding("/bkt/scratch")},
		java: object{"options.tempLocation": "gs://bkt/scratch"},
	},
	"staging_location":        {value: "gs://bkt/code", shows: object{"options.pipelineUrl": holding("gs://bkt/code/")}},
	"num_workers":             {value: 3, shows: object{"pool.numWorkers": 3}},
	"min_num_workers":         {value: 2, shows: object{"env.serviceOptions": "min_num_workers=2"}},
	"max_num_workers":         {value: 7, shows: object{"pool.autoscalingSettings.maxNumWorkers": 7}},
	"autoscaling_algorithm":   {value: "throughput_based", shows: object{"pool.autoscalingSettings.algorithm": "AUTOSCALING_ALGORITHM_BASIC"}},
	"worker_utilization_hint": {value: 0.45, launch: streamed, shows: object{"env.serviceOptions": "worker_utilization_hint=0.45"}},
	"flexrs_goal": {value: "COST_OPTIMIZED", launch: second,
		shows: object{"env.flexResourceSchedulingGoal": "FLEXRS_COST_OPTIMIZED"}},
	"machine_type": {value: "n2-standard-4", shows: object{"pool.machineType": "n2-standard-4"}},
	"disk_size_gb": {value: 64, shows: object{"pool.diskSizeGb": 64}},
	"worker_disk_type": {
		value: "hyperdisk-balanced", shows: object{"pool.diskType": "compute.googleapis.com/projects//zones//diskTypes/hyperdisk-balanced"},
	},
	"number_of_worker_harness_threads": {
		value: 9, shows: object{"pool.numThreadsPerWorker": 9}, java: object{"options.numberOfWorkerHarnessThreads": 9},
	},
	"worker_region":           {value: "europe-west4", launch: second, shows: object{"env.workerRegion": "europe-west4"}},
	"worker_zone":             {value: "europe-west1-c", shows: object{"env.workerZone": "europe-west1-c"}},
	"zone":                    {value: "europe-west1-d", launch: streamed, shows: object{"env.workerZone": "europe-west1-d"}},
	"network":                 {value: "projects/test-project/global/networks/net", shows: object{"pool.network": "net"}},
	"subnetwork":              {value: subnetwork, shows: object{"pool.subnetwork": "https://www.googleapis.com/compute/v1/" + subnetwork}},
	"use_public_ips":          {value: false, shows: object{"pool.ipConfiguration": "WORKER_IP_PRIVATE"}},
	"network_tags":            {value: []string{"b", "a"}, shows: object{"env.serviceOptions": "use_network_tags=a;b"}},
	"service_account_email":   {value: middleAccount, shows: object{"env.serviceAccountEmail": middleAccount}},
	"kms_key_name":            {value: kmsKey, shows: object{"env.serviceKmsKeyName": kmsKey}},
	"enable_image_streaming":  {value: true, shows: object{"env.serviceOptions": "enable_image_streaming"}},
	"enable_streaming_engine": {value: true, launch: streamed, shows: object{"env.experiments": "enable_streaming_engine"}},
	"streaming_mode":          {value: "AT_LEAST_ONCE", launch: streamed, shows: object{"env.serviceOptions": "streaming_mode_at_least_once"}},
	"hot_key_logging_enabled": {value: true, shows: object{"env.debugOptions.enableHotKeyLogging": true}},
	"experiments":             {value: []string{"one", "two=2"}, shows: object{"env.experiments": []string{"one", "two=2"}}},
	"service_options":         {value: []string{"three", "four=4;x:y"}, shows: object{"env.serviceOptions": []string{"three", "four=4;x:y"}}},
	"sdk_container_image": {
		value: pinned, shows: object{"pool.sdkHarnessContainerImages.0.containerImage": pinned},
		java: object{"pool.sdkHarnessContainerImages.0.containerImage": pinned, "env.experiments": "use_runner_v2"},
	},
	"additional_pipeline_options": {
		value: perSDK{options.Java: object{"gcsReadCounterPrefix": "a b"}, options.Python: object{"own_flag": "a b"},
			options.Go: object{"dot_file": "a b"}},
		java: object{"options.gcsReadCounterPrefix": "a b"}, python: object{"options.own_flag": "a b"},
		golang: object{"options.dot_file": "a b"},
	},

	"update_compatibility_version":      {value: "2.60.0", launch: streamed},
	"disk_provisioned_iops":             {value: 4000, javaSince: "2.74", shows: object{"pool.diskProvisionedIops": 4000}},
	"disk_provisioned_throughput_mibps": {value: 200, javaSince: "2.74", shows: object{"pool.diskProvisionedThroughputMibps": 200}},
	"min_cpu_platform":                  {value: "AMD Milan", shows: object{"env.experiments": "min_cpu_platform=AMD Milan"}},
	"impersonate_service_account": {
		value: middleAccount + "," + targetAccount, launch: second,
		shows: object{"token": impersonatedToken("caller", middleAccount, targetAccount)},
	},
	"gcp_oauth_scopes": {value: []string{"https://www.googleapis.com/auth/cloud-platform",
		"https://www.googleapis.com/auth/drive"}},
	"gbek":                           {value: "type:GcpSecret;version_name:projects/test-project/secrets/s/versions/1", launch: streamed},
	"worker_harness_container_image": {value: image, launch: second, shows: object{"pool.workerHarnessContainerImage": image}},
	"sdk_harness_container_image_overrides": {
		value: object{".*beam_.*": image, "unmatched": "other:1"}, launch: streamed, shows: object{"graph": holding(image)},
	},
	"container_base_repository": {
		value: "europe-docker.pkg.dev/mirror", launch: third,
		shows: object{"pool.workerHarnessContainerImage": holding("europe-docker.pkg.dev/mirror/beam_")},
	},
	"resource_hints": {
		value: object{"min_ram": "4GB", "accelerator": "type:nvidia-l4;count:1"},
		shows: object{"graph": holding("beam:resources:min_ram_bytes:v1\x12\n4000000000", "type:nvidia-l4;count:1")},
	},
	"default_sdk_harness_log_level": {
		value: "warning", java: object{"options.defaultSdkHarnessLogLevel": "WARN"},
		python: object{"options.default_sdk_harness_log_level": "WARNING"},
	},
	"sdk_harness_log_level_overrides": {
		value: object{"noisy": "warn"}, java: object{"options.sdkHarnessLogLevelOverrides.noisy": "WARN"},
		python: object{"options.sdk_harness_log_level_overrides.noisy": "WARNING"},
	},
	"max_cache_memory_usage_mb":           {value: 321},
	"element_processing_timeout_minutes":  {value: 12, golang: object{"options.element_processing_timeout": "12m0s"}},
	"desired_num_unbounded_source_splits": {value: 5, launch: streamed},
	"files_to_stage":                      {value: []string{"data.jar"}, shows: object{"packages": holding("data")}},
	"user_agent":                          {value: "own-agent", java: accepted},
	"dataflow_job_file":                   {value: "job.json", shows: object{"files.job": holding("JOB_TYPE_BATCH")}},
	"gcs_upload_buffer_size_bytes":        {value: 1 << 20, python: object{"options.gcs_write_buffer_size_bytes": 1 << 20}},
	"gcs_custom_audit_entries": {
		value: object{"team": "data"}, java: object{"options.gcsCustomAuditEntries.x-goog-custom-audit-team": "data"},
		python: object{"options.gcs_custom_audit_entries.x-goog-custom-audit-team": "data"},
	},
	"enable_bucket_read_metric_counter":  {value: true},
	"enable_bucket_write_metric_counter": {value: true},
	// The tests of local runs show what the next three do.
	"job_endpoint": {value: "localhost:8099", golang: accepted},
	"environment_type": {value: "docker", launch: "environment", shows: object{"options.environment_type": "DOCKER"},
		java: object{"options.defaultEnvironmentType": "DOCKER"}, golang: accepted},
	"environment_config": {
		value: image, launch: "environment", java: object{"options.defaultEnvironmentConfig": image},
		golang: object{"pool.workerHarnessContainerImage": image},
	},
	"enable_prime": {value: true, launch: streamed, shows: object{"env.serviceOptions": "enable_prime"}},
	"worker_accelerator": {
		value: object{"type": "nvidia-l4", "count": 2, "driver": "latest", "provisioning_model": "flex_start"},
		shows: object{"env.serviceOptions": "worker_accelerator=type:nvidia-l4;count:2;" +
			"install-nvidia-driver:latest;provisioning_model:FLEX_START"},
	},
	"max_workflow_runtime_walltime_seconds": {value: 600, shows: object{"env.serviceOptions": "max_workflow_runtime_walltime_seconds=600"}},
	"portable_runner": {
		value: true, launch: streamed, shows: object{"env.experiments": "enable_portable_runner"},
		java: object{"env.version.job_type": "FNAPI_STREAMING"},
	},
	"streaming_boot_disk_size_gb": {value: 80, launch: streamed, shows: object{"env.experiments": "streaming_boot_disk_size_gb=80"}},

	"gcp_temp_location":                  {value: "gs://bkt/own", shows: object{"env.tempStoragePrefix": holding("/bkt/own")}},
	"default_worker_log_level":           {value: "DEBUG"},
	"worker_log_level_overrides":         {value: object{"noisy": "off"}, shows: object{"options.workerLogLevelOverrides.noisy": "OFF"}},
	"worker_system_out_message_level":    {value: "TRACE"},
	"worker_system_err_message_level":    {value: "WARN"},
	"dump_heap_on_oom":                   {value: true, shows: object{"options.dumpHeapOnOOM": true}},
	"save_heap_dumps_to_gcs_path":        {value: "gs://bkt/dumps"},
	"enable_heap_dumps":                  {value: true},
	"remote_heap_dump_location":          {value: "gs://bkt/heaps"},
	"gc_thrashing_percentage_per_period": {value: 75.5, shows: object{"options.GCThrashingPercentagePerPeriod": 75.5}},
	"record_jfr_on_gc_thrashing":         {value: true},
	"save_profiles_to_gcs":               {value: "gs://bkt/profiles"},
	"max_cache_memory_usage_percent":     {value: 12.5},
	"worker_cache_mb":                    {value: 222},
	"grouping_table_max_size_mb":         {value: 111},
	"unbounded_reader_max_elements":      {value: 1234, launch: streamed},
	"unbounded_reader_max_read_time_ms":  {value: 4321, launch: streamed},
	"jdk_add_open_modules":               {value: []string{"java.base/java.io=ALL-UNNAMED", "java.base/java.lang=ALL-UNNAMED"}},
	"jdk_add_root_modules":               {value: []string{"java.sql", "jdk.incubator.vector"}},
	"app_name":                           {value: "Own name"},
	"stable_unique_names":                {value: "ERROR"},
	"pubsub_root_url":                    {value: "http://localhost:1"},

	"profile_cpu":                     {value: true},
	"profile_memory":                  {value: true},
	"profile_location":                {value: "gs://bkt/profiles"},
	"profile_sample_rate":             {value: 0.25},
	"profiler_agent":                  {value: "memray", launch: second},
	"requirements_file":               {value: "requirements.txt", shows: object{"packages": "requirements.txt"}},
	"requirements_cache":              {value: "skip"},
	"requirements_cache_only_sources": {value: true},
	"setup_file":                      {value: "package/setup.py", shows: object{"packages": "workflow.tar.gz"}},
	"extra_packages": {value: []string{"extra-2.zip", "extra-1.tar.gz"},
		shows: object{"packages": []string{"extra-2.zip", "extra-1.tar.gz"}}},
	"save_main_session":             {value: false},
	"pickle_library":                {value: "cloudpickle"},
	"sdk_location":                  {value: "container"},
	"beam_plugins":                  {value: []string{"own.First", "own.Second"}},
	"prebuild_sdk_container_engine": {value: "local_docker", launch: "prebuild", shows: object{"files.docker": holding("build ")}},
	"docker_registry_push_url": {
		value: "registry.invalid/built", launch: "prebuild",
		shows: object{"files.docker": holding("push registry.invalid/built/"),
			"pool.workerHarnessContainerImage": holding("registry.invalid/built/")},
	},
	"cloud_build_machine_type":   {value: "e2-highcpu-8"},
	"enable_artifact_caching":    {value: true, launch: second},
	"gcs_read_buffer_size_bytes": {value: 1 << 21},

	"cpu_profiling": {value: "gs://bkt/profiles", shows: object{"options.hooks": holding("gs://bkt/profiles")}},
}
