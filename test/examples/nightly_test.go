//go:build interop

package examples_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNightly(t *testing.T) {
	w, server := open(t, "nightly")
	w.Env = append(w.Env, "TF_VAR_emulator="+server.DataflowHost)
	assert.NotContains(t, w.Apply(), "Warning")
	w.Write("main.tf", strings.Replace(w.Read("main.tf"), "Files to read", "What to read", 1))
	assert.Contains(t, w.Run("apply", "-auto-approve"), "0 added, 2 changed, 0 destroyed.")
	assert.Empty(t, server.Jobs())

	require.NoError(t, server.FireSchedule("nightly-wordcount"))
	requests := server.Requests()
	assert.Contains(t, requests[len(requests)-1].Body, w.Attributes("dataflow_flex_template.wordcount")["versioned_gcs_path"])
	w.Expect(0, "plan", "-detailed-exitcode")
	w.Run("apply", "-refresh-only", "-auto-approve")
	assert.Equal(t, "succeeded", w.Attributes("dataflow_schedule.wordcount")["last_run_outcome"])
	w.Run("destroy", "-auto-approve")
}
