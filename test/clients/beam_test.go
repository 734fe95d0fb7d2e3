//go:build interop

package clients_test

import (
	"slices"
	"testing"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// submit runs an example pipeline with the Beam Go SDK's Dataflow runner. Later flags win.
func submit(t *testing.T, dataflowHost, storageHost, pipeline string, flags ...string) (string, error) {
	program := testenv.Make(t, "bin/"+pipeline)
	sdk := client{t: t, path: program, env: []string{
		"STORAGE_EMULATOR_HOST=" + storageHost, "GOOGLE_APPLICATION_CREDENTIALS=" + testenv.FakeKey(t, "googleapis.com"),
	}}
	return sdk.try(slices.Concat([]string{
		"--runner=dataflow", "--async", "--dataflow_endpoint=http://" + dataflowHost, "--project=" + project, "--region=" + region,
		"--staging_location=gs://bkt/staging", "--job_name=" + pipeline, "--worker_binary=" + program,
	}, flags)...)
}

func TestBeamSubmitsAndUpdatesAStreamingJob(t *testing.T) {
	server := listen(t)
	output, err := submit(t, server.DataflowHost, server.StorageHost, "heartbeat", "--update")
	require.Error(t, err)
	assert.Contains(t, output, "Unable to find running job with name heartbeat")

	heartbeat := func(flags ...string) {
		output, err := submit(t, server.DataflowHost, server.StorageHost, "heartbeat", flags...)
		require.NoError(t, err, output)
	}
	heartbeat(`--labels={"team":"data"}`, "--max_num_workers=3")
	first := await(t, server, 0, pb.JobState_JOB_STATE_RUNNING)
	assert.Equal(t, pb.JobType_JOB_TYPE_STREAMING, first.Type)
	assert.Equal(t, map[string]string{"team": "data"}, first.Labels)
	assert.EqualValues(t, 3, first.Environment.WorkerPools[0].AutoscalingSettings.MaxNumWorkers)
	_, staged := server.Object(first.Environment.WorkerPools[0].Packages[0].Location)
	assert.True(t, staged)

	heartbeat("--update", "--message=new", `--transform_name_mapping={"old":"new"}`)
	second := await(t, server, 1, pb.JobState_JOB_STATE_RUNNING)
	assert.Equal(t, map[string]string{"old": "new"}, second.TransformNameMapping)
	assert.Equal(t, second.Id, await(t, server, 0, pb.JobState_JOB_STATE_UPDATED).ReplacedByJobId)
}
