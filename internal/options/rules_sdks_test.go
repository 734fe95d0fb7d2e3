package options

import (
	"strings"
)

const (
	customImage = "europe-docker.pkg.dev/acme/df/worker:1.2"
	runnerPath  = "advanced_options.portable_runner"
	auditPath   = "advanced_options.gcs_custom_audit_entries"
)

var (
	python311   = pythonBatch.job(func(j *Job) { j.SDK = SDK{Version: "2.60.0", LanguageVersion: "3.11"} })
	onJobServer = javaBatch.job(func(j *Job) { j.Runner = Portable })
)

func (s scenario) started(words ...Word) scenario {
	return s.given(func(f *Facts) { f.CommandLine = CommandLine{Words: words, MaxWord: 100, MaxTotal: 300, Overhead: 9} })
}

func (s scenario) worker(binary Binary) scenario {
	return s.job(func(j *Job) { j.SDK.Worker = binary })
}

var (
	fitting, overlong = strings.Repeat("x", 96), strings.Repeat("x", 97) // After `--a=`.
	withCgo           = Binary{"go.binary", "linux/amd64", true}
)

var sdkCases = map[string][]ruleCase{
	"command-line": {
		javaBatch.started().parameters("a", fitting).passes(), flexJava.started().parameters("a", overlong).passes(),
		javaBatch.started().parameters("a", overlong).fails(`parameters["a"]`, "too long for a command line"),
		goBatch.started().parameters("a", "b\x00").fails(`parameters["a"]`, "holds a NUL"),
		goBatch.started().given(func(f *Facts) { f.Secrets = map[string]string{"a": overlong} }).fails(`parameters_wo["a"]`, "too long"),
		pythonBatch.started(Word{"python.env", "A", "A=\x00"}).fails(`python.env["A"]`, "holds a NUL"),
		pythonBatch.started().with(Additional, `{"a":"`+overlong+`"}`).fails(Additional, "too long"),
		javaBatch.started().experiments("a"+fitting[:60], "b"+fitting[:60]).fails(Experiments, "too long"),
		pythonBatch.started().experiments("a"+fitting[:60], "b"+fitting[:60]).passes(),
		javaBatch.started().parameters("a", fitting[1:], "b", fitting, "c", fitting[:30]).fails(`parameters["b"]`, "together"),
	},
	"remote-file": {
		pythonBatch.given(func(f *Facts) { f.RemoteFiles = []string{"setup_file"} }).fails("python.setup_file", "must be a file on the machine"),
		pythonBatch.passes(),
	},
	"go-worker": {
		goBatch.worker(withCgo).warns("go.binary", "`CGO_ENABLED=0`"),
		goBatch.worker(withCgo).with(Image, customImage).passes(), goBatch.worker(withCgo).job(func(j *Job) { j.Runner = Prism }).passes(),
		goBatch.worker(Binary{"go.binary", "linux/amd64", false}).passes(),
		goBatch.worker(Binary{"go.worker_binary", "darwin/arm64", false}).warns("go.worker_binary", "workers are linux/amd64"),
		goBatch.worker(Binary{"go.worker_binary", "linux/arm64", false}).with(MachineType, "t2a-standard-4").passes(),
	},
	"unsupported-option": {
		goBatch.with("hot_key_logging_enabled", "true").fails("hot_key_logging_enabled", "Go SDK has no `hot_key_logging_enabled`"),
		flexPython.with("worker_cache_mb", "5").fails("advanced_options.worker_cache_mb", "Python SDK has no"),
		goBatch.with("hot_key_logging_enabled", "false").passes(), flexGo.defaults("hot_key_logging_enabled", "true").passes(),
		goStream.with(StreamingEngine, "true").passes(), flexJava.with("worker_cache_mb", "5", LauncherTimeout, "60").passes(),
		template(Flex, "", "").with("worker_cache_mb", "5").passes(),
	},
	"flag-text": {
		pythonBatch.experiments("a,b").fails(Experiments, "splits `experiments` at commas"),
		javaBatch.with("files_to_stage", `["a,b.jar"]`).fails("advanced_options.files_to_stage", "at commas"),
		javaBatch.with(imageOverrides, `{"a{1,2}":"b"}`).fails("advanced_options."+imageOverrides, "at its comma"),
		javaBatch.with(imageOverrides, `{"a.*":"b","c":"d"}`).passes(),
		javaBatch.parameters("--input", "a").fails("parameters", `"--input" cannot be the name of a flag`),
		javaBatch.secrets("a b").fails("parameters_wo", "without dashes in front"),
		flexJava.with(Additional, `{"a=b":"c"}`).fails(Additional, "cannot be the name of a flag"),
		pythonBatch.with("files_to_stage", `["a,b.txt"]`).parameters("input-file", "a,b = c").passes(), flexJava.parameters("a b", "c").passes(),
	},
	"portable-runner": {
		pythonBatch.experiments("disable_runner_v2").fails(Experiments, "Python pipelines always use the Portable Runner"),
		goStream.with(PortableRunner, "false").beam("2.79.0").fails(runnerPath, "`enable_streaming_java_runner`"),
		javaBatch.with(PortableRunner, "true").experiments("disable_runner_v2").fails(Experiments, "both turned on and turned off"),
		javaBatch.with(PortableRunner, "false", Image, customImage).fails(runnerPath, "uses a custom container"),
		javaBatch.with(PortableRunner, "false", MachineType, "t2a-standard-4").fails(runnerPath, "uses an Arm machine"),
		javaBatch.with(PortableRunner, "false", accelerator, someGPU).fails(runnerPath, "uses an accelerator"),
		javaBatch.experiments("disable_runner_v2", "enable_data_sampling").fails(Experiments, "uses data sampling"),
		javaBatch.experiments("disable_runner_v2").serviceOptions("enable_dynamic_thread_scaling").fails(Experiments,
			"uses dynamic thread scaling"),
		pythonStream.with(StreamingEngine, "false").warns(StreamingEngine, "no effect"),
		javaStream.with(StreamingEngine, "false", PortableRunner, "true").warns(StreamingEngine, "no effect"),
		javaStream.with(StreamingEngine, "false", Image, customImage).warns(StreamingEngine, "no effect"),
		javaBatch.beam("2.73.0").experiments("enable_portable_runner").warns(Experiments, "Beam 2.73.0 does not know this name"),
		flexPython.with(StreamingEngine, "false").warns(StreamingEngine, "no effect"),
		template(Flex, Python, "").with(StreamingEngine, "false").warns(StreamingEngine, "no effect"),
		classicBatch.builtWith(`{"experiments": ["use_runner_v2"]}`).experiments("use_runner_v2").passes(),
		classicBatch.builtWith(`{"experiments": ["use_runner_v2"]}`).experiments("disable_runner_v2").warns(Experiments, "the other one"),
		classicBatch.experiments("use_runner_v2").warns(Experiments, "chosen when it was built"),
		pythonBatch.beam("2.44.0").experiments("disable_runner_v2").passes(),
		javaStream.with(PortableRunner, "false", StreamingEngine, "false").passes(),
		javaBatch.with(Image, customImage).passes(), javaBatch.beam("2.73.0").with(PortableRunner, "true").passes(),
		flexPython.defaults(StreamingEngine, "false").passes(),
		classicBatch.experiments("own").defaults(Experiments, `["use_runner_v2"]`).passes(),
		javaBatch.with(PortableRunner, "false").defaults(Experiments, `["use_runner_v2"]`).passes(),
	},
	"sdk-version": {
		javaBatch.beam("2.28.0").serviceOptions("own").fails(ServiceOptions,
			"Service options: Beam 2.29 or later is needed, and the program has 2.28.0"),
		pythonStream.beam("2.15.0").with(StreamingEngine, "true").fails(StreamingEngine, "Beam 2.16"),
		flexRS.beam("2.11.0").fails(FlexRSGoal, "Beam 2.12"),
		goBatch.beam("2.39.0").with(KMSKey, regionalKey).fails(KMSKey, "Beam 2.40"),
		javaBatch.beam("2.29.0").with(PortableRunner, "true").fails(runnerPath, "Beam 2.30"),
		pythonBatch.beam("2.24.0").with(Image, customImage).fails(Image, "Beam 2.25"),
		goBatch.beam("2.43.0").with(prime, "true").fails(primePath, "Beam 2.44"),
		javaBatch.beam("2.30.0").with(ResourceHints, someHint).fails(hintsPath, "Beam 2.31"),
		onArm.beam("2.49.0").fails(MachineType, "Beam 2.50"),
		goBatch.beam("2.52.0").experiments("enable_data_sampling").fails(Experiments, "Beam 2.53"),
		hyperdisk.beam("2.73.0").with("disk_provisioned_iops", "4000").fails(DiskType, "Beam 2.74"),
		onArm.beam("2.50.0.dev").passes(), onArm.beam("2.50.0-SNAPSHOT").passes(), onArm.beam("2.100.0").passes(), onArm.beam("(devel)").passes(),
		onArm.passes(), javaBatch.beam("2.9.0").passes(),
	},
	"python-options": {
		pythonBatch.with("extra_packages", `["a.whl","b.egg"]`).fails("python.extra_packages", ".whl or .zip"),
		pythonBatch.with("profiler_agent", "memray", "profile_cpu", "true").fails("python.profiler_agent", "cannot be combined"),
		pythonBatch.with("gcs_upload_buffer_size_bytes", "1000").fails("advanced_options.gcs_upload_buffer_size_bytes", "multiple of 262144"),
		pythonBatch.with("gcs_upload_buffer_size_bytes", "0").fails("advanced_options.gcs_upload_buffer_size_bytes", "positive"),
		pythonBatch.with("gcs_read_buffer_size_bytes", "0").fails("python.gcs_read_buffer_size_bytes", "positive"),
		pythonBatch.serviceOptions("use_gbek").fails(ServiceOptions, "`advanced_options.gbek`"),
		pythonBatch.with("extra_packages", `["a.tar.gz"]`, "profiler_agent", "memray", "profile_cpu", "false", "gcs_upload_buffer_size_bytes",
			"524288").passes(),
		javaBatch.with("gcs_upload_buffer_size_bytes", "1000").passes(),
	},
	"audit-entries": {
		javaBatch.with("gcs_custom_audit_entries", `{"a":"1","b":"1","c":"1","d":"1"}`).fails(auditPath, "at most 3 entries"),
		javaBatch.with("gcs_custom_audit_entries", strings.Repeat("k", 65)+"=1").fails(auditPath, "up to 64"),
		javaBatch.with("gcs_custom_audit_entries", "k="+strings.Repeat("v", 1201)).fails(auditPath, "up to 1200"),
		javaBatch.with("gcs_custom_audit_entries", `{"a":"1","b":"1","c":"1","job":"1"}`).passes(),
	},
	"log-level": {
		javaBatch.with("default_sdk_harness_log_level", "FINE").fails("advanced_options.default_sdk_harness_log_level", "OFF, ERROR, WARN"),
		javaBatch.with("worker_log_level_overrides", `{"a":"10"}`).fails("java.worker_log_level_overrides", "Java's log levels"),
		pythonBatch.with("sdk_harness_log_level_overrides", `{"a":"TRACE"}`).warns("advanced_options.sdk_harness_log_level_overrides",
			"Python's log levels"),
		javaBatch.with("default_sdk_harness_log_level", "warning").passes(),
		pythonBatch.with("default_sdk_harness_log_level", "10", "sdk_harness_log_level_overrides", `{"a":"critical"}`).passes(),
	},
	"local-runner": {
		onJobServer.fails("runner", "`advanced_options.job_endpoint`"),
		onJobServer.with("job_endpoint", "localhost:8099").passes(), localRun.passes(),
	},
}
