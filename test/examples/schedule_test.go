package examples_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestAccScheduleAndActionSnippets(t *testing.T) {
	w, server := start(t)
	w.CLI = testenv.Tool(t, "terraform-1.15")
	w.Write("main.tf", read(t, "examples/provider/*.tf")+read(t, "examples/resources/dataflow_schedule/*.tf")+
		read(t, "examples/resources/dataflow_flex_template_job/*.tf")+read(t, "examples/actions/*/*.tf"))
	assert.NotContains(t, w.Init().Run("apply", "-auto-approve"), "Warning")
	assert.Contains(t, w.Run("apply", "-auto-approve", "-invoke=action.dataflow_run_schedule.now"), "is DONE")
	assert.Contains(t, w.Run("apply", "-auto-approve", "-invoke=action.dataflow_take_snapshot.clicks"), "expires at")
	assert.Len(t, server.Jobs(), 2)
}
