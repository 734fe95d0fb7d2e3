package provider

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func TestASavedPlanLaunchesTheDigestThatItSawIfTheRegistryRefuses(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w).launched()
		moved := w.pushImage(workerTag, "second")
		saved := c.plan()
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallRegistry, Status: http.StatusForbidden})
		require.Empty(t, c.applyPlan(saved).errors)
		assert.Equal(t, workerRepository+"@"+moved, w.workersImage())
	})
}
