package options

import (
	"cmp"
	"strings"
)

// sharedOptions are the advanced options that more than one SDK has.
var sharedOptions = []*Option{
	{
		Name: "update_compatibility_version", Mode: Streaming,
		Doc:  "Beam version of the job being replaced, to keep the graph compatible across an upgrade.",
		Java: "updateCompatibilityVersion", Python: "update_compatibility_version",
	},
	{
		Name: "disk_provisioned_iops", Kind: Int, Doc: "IOPS of a `hyperdisk-balanced` disk; the service provides 3000.",
		Java: "diskProvisionedIops", Python: "disk_provisioned_iops", Go: "disk_provisioned_iops", normalize: zeroIsUnset,
	},
	{
		Name: "disk_provisioned_throughput_mibps", Kind: Int,
		Doc:  "Throughput of a `hyperdisk-balanced` disk in MiB/s; the service provides 140.",
		Java: "diskProvisionedThroughputMibps", Python: "disk_provisioned_throughput_mibps", Go: "disk_provisioned_throughput_mibps",
		normalize: zeroIsUnset,
	},
	{
		Name: "min_cpu_platform", Doc: "Oldest CPU platform for the workers, such as `AMD Milan`.",
		Java: "minCpuPlatform", Python: "min_cpu_platform", Go: "min_cpu_platform", Toggle: valued("min_cpu_platform", Classic, Flex),
	},
	{
		Name: "impersonate_service_account", OnLauncher: true,
		Doc: "Account as which the program submits the job; a chain is comma-separated, target last. The provider's own setting is usually " +
			"what you want.",
		Java: "impersonateServiceAccount", Python: "impersonate_service_account",
	},
	{
		Name: "gcp_oauth_scopes", Kind: Set, Doc: "OAuth scopes. Java replaces its default ones with these; Python adds them.",
		Java: "gcpOauthScopes", Python: "gcp_oauth_scopes",
	},
	{Name: "gbek", Doc: "Reference to the secret that encrypts GroupByKey data.", Java: "gbek", Python: "gbek"},
	{
		Name: LegacyImage, Doc: "The older name of `sdk_container_image`.",
		Java: "workerHarnessContainerImage", Python: "worker_harness_container_image", Go: "worker_harness_container_image",
	},
	{
		Name: "sdk_harness_container_image_overrides", Kind: Map,
		Doc:  "Images of cross-language transforms to replace: a regular expression to the image to use.",
		Java: "sdkHarnessContainerImageOverrides", Python: "sdk_harness_container_image_overrides", Go: "sdk_harness_container_image_override",
	},
	{
		Name: "container_base_repository", Doc: "Repository to pull the standard worker images from.",
		Python: "dataflow_container_base_repository", Go: "dataflow_container_base_repository",
	},
	{
		Name: ResourceHints, Kind: Map, Doc: "Hints for right fitting: `min_ram`, `cpu_count`, `accelerator`, `max_active_bundles_per_worker`.",
		Java: "resourceHints", Python: "resource_hints", Go: "resource_hints",
	},
	{
		Name: "default_sdk_harness_log_level", Default: "INFO", Doc: "Lowest level that the workers log.",
		Java: "defaultSdkHarnessLogLevel", Python: "default_sdk_harness_log_level", normalize: logLevel,
		spell: replacedIn(Python, "WARN", "WARNING"),
	},
	{
		Name: "sdk_harness_log_level_overrides", Kind: Map, Doc: "Log levels by logger name.",
		Java: "sdkHarnessLogLevelOverrides", Python: "sdk_harness_log_level_overrides", normalize: logLevel,
		spell: replacedIn(Python, "WARN", "WARNING"),
	},
	{
		Name: "max_cache_memory_usage_mb", Kind: Int, Doc: "Size of the state and side-input cache, in MB.",
		Java: "maxCacheMemoryUsageMb", Python: "max_cache_memory_usage_mb",
	},
	{
		Name: "element_processing_timeout_minutes", Kind: Int, Doc: "Restarts a worker that spends longer than this on one element.",
		Java: "elementProcessingTimeoutMinutes", Python: "element_processing_timeout_minutes", Go: "element_processing_timeout",
		normalize: goMinutes,
		spell:     func(target Target, value string) string { return value + map[Target]string{Go: "m"}[target] },
	},
	{
		Name: "desired_num_unbounded_source_splits", Kind: Int, Mode: Streaming, Doc: "Splits to ask of each unbounded source.",
		Java: "desiredNumUnboundedSourceSplits", Python: "desired_num_unbounded_source_splits", normalize: zeroIsUnset,
	},
	{
		Name: "files_to_stage", Kind: List, OnLauncher: true,
		Doc:  "Local files to give the workers. In Java they replace the class path; in Python they are added.",
		Java: "filesToStage", Python: "files_to_stage",
	},
	{Name: "user_agent", Doc: "User agent of the SDK's calls. Java's Dataflow runner overwrites it.", Java: "userAgent", Python: "user_agent"},
	{Name: "dataflow_job_file", OnLauncher: true, Doc: "File to which the SDK also writes the job that it submits.", Java: "dataflowJobFile",
		Python: "dataflow_job_file"},
	{
		Name: "gcs_upload_buffer_size_bytes", Kind: Int, Doc: "Buffer for writes to Cloud Storage. Python needs a multiple of 262144.",
		Java: "gcsUploadBufferSizeBytes", Python: "gcs_write_buffer_size_bytes",
	},
	{
		Name: "gcs_custom_audit_entries", Kind: Map, Doc: "Up to three entries to add to Cloud Storage audit logs.",
		Java: "gcsCustomAuditEntries", Python: "gcs_custom_audit_entries",
	},
	{
		Name: "enable_bucket_read_metric_counter", Kind: Bool, Default: "false", Doc: "Counts the bytes read from each bucket.",
		Java: "enableBucketReadMetricCounter", Python: "enable_bucket_read_metric_counter",
	},
	{
		Name: "enable_bucket_write_metric_counter", Kind: Bool, Default: "false", Doc: "Counts the bytes written to each bucket.",
		Java: "enableBucketWriteMetricCounter", Python: "enable_bucket_write_metric_counter",
	},
	{
		Name: "job_endpoint", Mode: Batch, OnLauncher: true, Doc: "Job server for `runner = \"portable\"`, as `host:port`.",
		Java: "jobEndpoint", Python: "job_endpoint", Go: "endpoint",
	},
	{
		Name: "environment_type", Mode: Batch, OnLauncher: true,
		Doc:  "Where a local run executes user code: `DOCKER`, `PROCESS`, `EXTERNAL` or `LOOPBACK`.",
		Java: "defaultEnvironmentType", Python: "environment_type", Go: "environment_type", normalize: strings.ToUpper,
	},
	{
		Name: "environment_config", Mode: Batch, OnLauncher: true, Doc: "Settings of `environment_type`; for `DOCKER`, the image.",
		Java: "defaultEnvironmentConfig", Python: "environment_config", Go: "environment_config",
	},
	{
		Name: "enable_prime", Kind: Bool, Doc: "Dataflow Prime. Off by default, but on for Google's templates unless this is `false`.",
		Toggle: &Toggle{Targets: everywhere, item: func(value string, _ *Job) string {
			return strings.TrimSuffix("enable_prime="+value, "=true")
		}},
	},
	{
		Name: "worker_accelerator", Kind: Object, Doc: "GPUs or TPUs for each worker.",
		Fields: []*Option{
			{Name: "type", Doc: "Accelerator type, such as `nvidia-l4`."},
			{Name: "count", Kind: Int, Default: "1", Doc: "Accelerators on each worker."},
			{Name: "driver", Default: "default", Doc: "NVIDIA driver to install: `default`, `latest`, a version, or `none`."},
			{Name: "provisioning_model", Doc: "`FLEX_START` lets a batch job queue for scarce accelerators."},
		},
		Toggle: &Toggle{Targets: everywhere, item: acceleratorItem},
	},
	{
		Name: "max_workflow_runtime_walltime_seconds", Kind: Int, Mode: Batch, Doc: "Cancels the job after this many seconds.",
		Toggle: valued("max_workflow_runtime_walltime_seconds", everywhere...), normalize: zeroIsUnset,
	},
	{
		Name: PortableRunner, Kind: Bool,
		Doc:    "The Portable Runner (Runner v2). Python and Go always use it. Java does for batch, and for a custom container.",
		Toggle: &Toggle{Experiment: true, Targets: []Target{Flex, Java, Python, Go}, item: portableRunnerItem},
	},
	{
		Name: "streaming_boot_disk_size_gb", Kind: Int, Mode: Streaming, Doc: "Boot disk of each worker, in GB, without Streaming Engine.",
		Toggle: experiment(valued("streaming_boot_disk_size_gb", everywhere...)), normalize: zeroIsUnset,
	},
}

// acceleratorItem keeps the order of tokens that the service needs.
func acceleratorItem(value string, _ *Job) string {
	fields := DecodeMap(value)
	item := "worker_accelerator=type:" + fields["type"] + ";count:" + cmp.Or(fields["count"], "1")
	driver := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(fields["driver"]), "install-nvidia-driver"), ":")
	switch {
	case driver == "none", strings.HasPrefix(fields["type"], "tpu"):
	case driver == "", driver == "default":
		item += ";install-nvidia-driver"
	default:
		item += ";install-nvidia-driver:" + driver
	}
	if model := fields["provisioning_model"]; model != "" {
		item += ";provisioning_model:" + strings.ToUpper(model)
	}
	return item
}

// portableRunnerItem uses the older names, which current SDKs still take, unless the SDK is known to be new.
func portableRunnerItem(value string, job *Job) string {
	renamed := job.SDK.AtLeast("2.74")
	switch {
	case value == "true" && renamed:
		return "enable_portable_runner"
	case value == "true":
		return "use_runner_v2"
	case !renamed:
		return "disable_runner_v2"
	case job.Mode == Streaming:
		return "enable_streaming_java_runner"
	}
	return "disable_portable_runner"
}
