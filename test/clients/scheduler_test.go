//go:build interop

package clients_test

import (
	"fmt"
	"slices"
	"testing"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

const (
	launchURI = "https://dataflow.googleapis.com/v1b3/projects/" + project + "/locations/" + region +
		"/templates:launch?gcsPath=gs://bkt/batch"
	launcher = "launcher@test-project.iam.gserviceaccount.com"
)

func listenWithBatchTemplate(t *testing.T) *emulator.Server {
	t.Parallel()
	server := listen(t)
	require.NoError(t, server.PutObject("gs://bkt/batch",
		[]byte(`{"type": "JOB_TYPE_BATCH", "environment": {"sdkPipelineOptions": {"options": {"table": null}}}}`)))
	return server
}

func TestGcloudManagesAndRunsASchedule(t *testing.T) {
	server := listenWithBatchTemplate(t)
	cli := gcloudClient(t, server)
	jobs := func(args ...string) string {
		t.Helper()
		return cli.run(slices.Concat([]string{"scheduler", "jobs"}, args, []string{"--location=" + region})...)
	}
	jobs("create", "http", "nightly", "--schedule=0 0 29 2 *", "--uri="+launchURI, `--message-body={"jobName": "first"}`,
		"--oauth-service-account-email="+launcher)
	jobs("pause", "nightly")
	jobs("update", "http", "nightly", "--time-zone=Europe/Paris", `--message-body={"jobName": "second"}`, "--max-retry-attempts=1")
	assert.Equal(t, "nightly\tPAUSED\tEurope/Paris\t1\t"+launcher,
		jobs("list", "--format=value(name.basename(),state,timeZone,retryConfig.retryCount,httpTarget.oauthToken.serviceAccountEmail)"))
	jobs("resume", "nightly")
	jobs("run", "nightly")
	assert.Equal(t, "second", await(t, server, 0, pb.JobState_JOB_STATE_DONE).Name)
	assert.Regexp(t, `^ENABLED\t\d{4}-02-28T23:00:00Z\t\d{4}-`,
		jobs("describe", "nightly", "--format=value(state,scheduleTime,lastAttemptTime)"))
	jobs("delete", "nightly")
	assert.Error(t, server.FireSchedule("nightly"))
}

const googleSchedule = `
resource "google_cloud_scheduler_job" "nightly" {
  name     = "nightly"
  schedule = "0 0 29 2 *"
  paused   = %t
  http_target {
    http_method = "POST"

    uri     = "` + launchURI + `"
    body    = base64encode(jsonencode({ 
      jobName = "nightly", parameters = { table = %q }, environment = { tempLocation = "gs://bkt/tmp" }
    }))
    headers = { "Content-Type" = "application/json" }
    oauth_token { service_account_email = "` + launcher + `" }
  }
}
`

const movedSchedule = `
moved {
  from = google_cloud_scheduler_job.nightly
  to   = dataflow_schedule.nightly
}

resource "dataflow_schedule" "nightly" {
  name                            = "nightly"
  project                         = "` + project + `"
  region                          = "` + region + `"
  cron                            = "0 0 29 2 *"
  scheduler_service_account_email = "` + launcher + `"
  template_gcs_path               = "gs://bkt/batch"
  parameters                      = { table = "second" }
  temp_location                   = "gs://bkt/tmp"
}
`

func TestGoogleProviderManagesAScheduleThatThenMovesHere(t *testing.T) {
	server := listenWithBatchTemplate(t)
	w := testenv.NewWorkspace(t, server.Environ()...)
	w.CLI = testenv.Tool(t, "terraform-1.15")
	w.Write("providers.tf", testenv.Requirements+testenv.GoogleProvider(t, server.DataflowHost))
	w.Write("main.tf", fmt.Sprintf(googleSchedule, true, "first"))
	w.Init(testenv.Tool(t, "google-provider")).Apply()
	assert.Error(t, server.FireSchedule("nightly"), "it is paused")
	w.Write("main.tf", fmt.Sprintf(googleSchedule, false, "second"))
	w.Apply()
	require.NoError(t, server.FireSchedule("nightly"))
	first := await(t, server, 0, pb.JobState_JOB_STATE_DONE)

	w.Write("main.tf", movedSchedule)
	output := w.Apply()
	assert.Contains(t, output, "0 added, 1 changed, 0 destroyed")
	assert.NotContains(t, output, "Warning")
	assert.Equal(t, first.Id, w.Attributes("dataflow_schedule.nightly")["last_job_id"])
	require.NoError(t, server.FireSchedule("nightly"))
	assert.Equal(t, "nightly", await(t, server, 1, pb.JobState_JOB_STATE_DONE).Labels["tf-schedule"])
	assert.Len(t, server.Jobs(), 2)
}
