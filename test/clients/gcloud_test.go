//go:build interop

package clients_test

import (
	"encoding/json"
	"slices"
	"testing"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func gcloudClient(t *testing.T, server *emulator.Server) client {
	return client{t: t, path: testenv.Tool(t, "gcloud"), env: []string{
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_DATAFLOW=http://" + server.DataflowHost + "/",
		"CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDSCHEDULER=http://" + server.DataflowHost + "/",
		"CLOUDSDK_AUTH_ACCESS_TOKEN=fake", "CLOUDSDK_CORE_PROJECT=" + project, "CLOUDSDK_CORE_CHECK_GCE_METADATA=false",
		"CLOUDSDK_CORE_DISABLE_PROMPTS=true", "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true",
		"CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
	}}
}

// gcloud returns a function that runs "gcloud dataflow jobs".
func gcloud(t *testing.T, server *emulator.Server) func(args ...string) string {
	cli := gcloudClient(t, server)
	return func(args ...string) string {
		t.Helper()
		return cli.run(slices.Concat([]string{"dataflow", "jobs"}, args, []string{"--region=" + region})...)
	}
}

func TestGcloudRunsListsDescribesAndStopsJobs(t *testing.T) {
	server := listen(t)
	server.Configure(func(s *emulator.Settings) { s.PageSize = 1 })
	jobs := gcloud(t, server)
	run := func(name string) string {
		return jobs("run", name, "--gcs-location=gs://bkt/template", "--parameters=topic=t", "--max-workers=4", "--format=value(id)")
	}
	first, second := run("first"), run("second")
	assert.Equal(t, second, await(t, server, 1, pb.JobState_JOB_STATE_RUNNING).Id)
	assert.Equal(t, "second\tStreaming\tRunning\nfirst\tStreaming\tRunning",
		jobs("list", "--status=active", "--format=value(name,type,state)"))
	assert.Equal(t, "first\t4", jobs("describe", first, "--full",
		"--format=value(name,environment.workerPools[0].autoscalingSettings.maxNumWorkers)"))

	jobs("cancel", first)
	jobs("drain", second)
	await(t, server, 1, pb.JobState_JOB_STATE_DRAINED)
	assert.Equal(t, "second\tDrained\nfirst\tCancelled", jobs("list", "--status=terminated", "--format=value(name,state)"))
}

func TestOurSpecIsGclouds(t *testing.T) {
	server := listen(t)
	w := testenv.NewWorkspace(t, server.Environ()...)
	metadata := w.Write("metadata.json", `{"name": "Orders", "description": "<a> & b", "mainClass": "dropped", "parameters": [
		{"name": "topic", "label": "Topic", "helpText": "Read.", "regexes": ["^a.+$"], "paramType": "PUBSUB_TOPIC"},
		{"name": "mode", "label": "Mode", "helpText": "How.", "isOptional": true, "defaultValue": "a", "groupName": "More",
		 "enumOptions": [{"value": "a", "label": "A"}], "parentName": "topic", "parentTriggerValues": ["ab"]}]}`)
	w.Write("main.tf", testenv.Requirements+`
resource "dataflow_flex_template" "bare" {
  gcs_path     = "gs://bkt/bare"
  image        = "example.invalid/orders:1"
  sdk_language = "go"
}
resource "dataflow_flex_template" "full" {
  gcs_path                   = "gs://bkt/full"
  image                      = "example.invalid/orders:1"
  sdk_language               = "JAVA"
  metadata                   = file("metadata.json")
  image_repository_cert_path = "gs://bkt/cert"
  default_environment = {
    max_num_workers         = 4
    machine_type            = "n2-standard-2"
    staging_location        = "gs://bkt/staging"
    use_public_ips          = false
    enable_streaming_engine = true
    experiments             = ["one"]
    labels                  = { team = "data" }
  }
}`)
	w.Init().Apply()
	for path, flags := range map[string][]string{
		"gs://bkt/bare": {"--sdk-language=GO"},
		"gs://bkt/full": {
			"--sdk-language=JAVA", "--metadata-file=" + metadata, "--image-repository-cert-path=gs://bkt/cert", "--max-workers=4",
			"--worker-machine-type=n2-standard-2", "--staging-location=gs://bkt/staging", "--disable-public-ips", "--enable-streaming-engine",
			"--additional-experiments=one", "--additional-user-labels=team=data",
		},
	} {
		command := []string{"dataflow", "flex-template", "build", path, "--image=example.invalid/orders:1", "--print-only", "--format=json"}
		var printed string
		require.NoError(t, json.Unmarshal([]byte(gcloudClient(t, server).run(append(command, flags...)...)), &printed))
		ours, _ := server.Object(path)
		assert.Equal(t, printed, string(ours))
	}
}
