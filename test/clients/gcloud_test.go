//go:build interop

package clients_test

import (
	"slices"
	"testing"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"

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
