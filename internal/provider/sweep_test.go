package provider

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// operation leaves a resource with a change ready to apply.
type operation func(w *world, allowed *allowance) *core

func changed(start func(*world) *core, changes values, permit allowance) operation {
	return func(w *world, allowed *allowance) *core {
		allowed.drain, allowed.cancel = permit.drain, permit.cancel
		return start(w).launched().set(changes)
	}
}

func created(start func(*world) *core) operation {
	// A Create that fails is tainted, and Terraform then replaces its job.
	return func(w *world, allowed *allowance) *core {
		allowed.drain = true
		return start(w)
	}
}

func destroyed(start func(*world) *core) operation {
	return func(w *world, allowed *allowance) *core {
		c := start(w).launched()
		c.config, allowed.drain = nil, true
		return c
	}
}

func failingOnce(effect emulator.Effect, op operation) operation {
	return func(w *world, allowed *allowance) *core {
		c := op(w, allowed)
		w.fault(emulator.Fault{Effect: effect, Job: "orders", Times: 1})
		return c
	}
}

var second = version("2")

var operations = map[string]operation{
	"create classic": created((*world).classicStreaming),
	"create flex":    created(func(w *world) *core { return w.flexStreaming().set(values{"min_num_workers": 2}) }),
	"create program": created((*world).javaStreaming),
	"create batch":   created((*world).flexBatch),
	"scale":          changed((*world).classicStreaming, values{"max_num_workers": 20, "min_num_workers": 3}, allowance{}),
	"update classic": changed((*world).classicStreaming, second, allowance{}),
	"update flex":    changed((*world).flexStreaming, second.with(values{"min_num_workers": 3}), allowance{}),
	"update program": changed((*world).javaStreaming, second, allowance{}),
	"update, then drain": failingOnce(emulator.Incompatible,
		changed((*world).classicStreaming, second.with(values{"on_incompatible_update": "drain"}), allowance{drain: true})),
	"drain":              changed((*world).flexStreaming, second.with(values{"update_strategy": "drain"}), allowance{drain: true}),
	"cancel":             changed((*world).classicStreaming, second.with(values{"update_strategy": "cancel"}), allowance{cancel: true}),
	"snapshot":           changed((*world).javaSnapshots, second, allowance{}),
	"snapshot, rollback": failingOnce(emulator.FailRun, changed((*world).javaSnapshots, second, allowance{})),
	"stop":               changed((*world).javaSnapshots, values{"desired_state": "stopped"}, allowance{}),
	"resume": func(w *world, _ *allowance) *core {
		c := w.javaSnapshots().launched()
		c.set(values{"desired_state": "stopped"}).mustApply("stop")
		return c.set(second.with(values{"desired_state": "running"}))
	},
	"relaunch": func(w *world, allowed *allowance) *core {
		c := w.flexStreaming().launched()
		allowed.endedOutside = []string{c.jobID()}
		require.NoError(w.t, w.EndJob(c.jobID(), pb.JobState_JOB_STATE_FAILED, ""))
		return c
	},
	"rerun running batch": changed((*world).classicBatch, second, allowance{}),
	"rerun done batch": func(w *world, _ *allowance) *core {
		c := w.flexBatch().launched()
		time.Sleep(time.Hour)
		return c.set(second)
	},
	"rerun program":     changed((*world).javaBatch, second, allowance{}),
	"destroy streaming": destroyed((*world).classicStreaming),
	"destroy batch":     destroyed((*world).flexBatch),
}

// TestFaultSweep injures each API call of each operation in each way, and then applies until the plan is empty.
// With -short it takes every other call, and one injury for each.
func TestFaultSweep(t *testing.T) {
	t.Parallel()
	var cases atomic.Int64
	t.Cleanup(func() { t.Logf("%d cases", cases.Load()) })
	for name, op := range operations {
		for setting, switches := range bothSettings {
			t.Run(name+"/"+setting, func(t *testing.T) {
				t.Parallel()
				struck := 0
				for i, what := range injuries {
					nth, step := 0, 1
					if testing.Short() {
						nth, step = 2*i, 2*len(injuries)
					}
					for ; sweepOnce(t, op, switches, what, nth); nth += step {
						struck++
					}
				}
				require.Positive(t, struck)
				cases.Add(int64(struck))
			})
		}
	}
}

func sweepOnce(t *testing.T, op operation, switches []emulator.Switch, what injury, nth int) (struck bool) {
	passed := t.Run(fmt.Sprintf("%s at %d", what, nth), func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, switches...)
			allowed := allowance{foreign: w.addBystanders()}
			c := op(w, &allowed)
			creating := c.state == nil
			heal := c.injure(what, nth)
			first := c.apply()
			defer func() {
				if t.Failed() {
					t.Log("the injured apply ended with:", first.errors)
				}
			}()
			struck = heal()
			c.requireSafe(allowed)
			c.converge(creating && what == death)
			// A job that was only just launched may still meet the failure that the operation has in store for it.
			time.Sleep(5 * time.Second)
			c.converge(false)
			c.requireArrived(allowed)
		})
	})
	return struck && passed
}
