//go:build interop

package examples_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestJavaSnapshots(t *testing.T) {
	testenv.Make(t, "examples/pipelines/java/target/pipelines.jar")
	w, server := open(t, "java-snapshots")
	assert.NotContains(t, w.Apply(), "Warning")
	for _, variable := range []string{"message=second", "paused=true", "paused=false"} {
		w.Env = append(w.Env, "TF_VAR_"+variable)
		w.Apply()
	}
	jobs := server.Jobs()
	require.Len(t, jobs, 3)
	assert.NotEmpty(t, jobs[1].CreatedFromSnapshotId)
	assert.NotContains(t, []string{"", jobs[1].CreatedFromSnapshotId}, jobs[2].CreatedFromSnapshotId)
	w.Run("destroy", "-auto-approve")
}

func TestPythonGPU(t *testing.T) {
	w, server := open(t, "python-gpu")
	w.Env = append(w.Env, "TF_VAR_interpreter="+testenv.Tool(t, "python"))
	assert.NotContains(t, w.Apply(), "Warning")
	environment := protojson.Format(server.Jobs()[0].Environment)
	assert.Contains(t, environment, "worker_accelerator=type:nvidia-l4;count:1;install-nvidia-driver")
	assert.Contains(t, environment, "gpu-worker:1.0.0")
}

func TestBuildTemplate(t *testing.T) {
	w, server := open(t, "build-template")
	w.Env = append(w.Env, "TF_VAR_emulator="+server.DataflowHost)
	assert.NotContains(t, w.Apply(), "Warning")
	w.Write("metadata.json", strings.Replace(w.Read("metadata.json"), "Text to log", "What to log", 1))
	assert.Contains(t, w.Apply(), `0 added, 2 changed, 0 destroyed.`)
	assert.Equal(t, "JOB_STATE_RUNNING", w.Attributes("dataflow_flex_template_job.heartbeat")["state"])
	assert.Len(t, server.Jobs(), 2)
	w.Run("destroy", "-auto-approve")
}
