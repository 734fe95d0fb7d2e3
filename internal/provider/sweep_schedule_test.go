package provider

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func rewritten(start operation, changes values) operation {
	return func(w *world) *core {
		c := start(w)
		c.written()
		return c.set(changes)
	}
}

var (
	// A schedule that is due each minute shows whether it was enabled when it should not have been.
	eager       = withSettings((*world).classicNightly, values{"cron": "* * * * *"})
	eagerPaused = withSettings(eager, values{"paused": true})
)

var scheduleOperations = map[string]operation{
	"create":        (*world).nightly,
	"create paused": eagerPaused,
	"edit":          rewritten((*world).nightly, second.with(values{"cron": "0 3 * * *"})),
	"edit paused":   rewritten(eagerPaused, second),
	"pause":         rewritten((*world).nightly, second.with(values{"cron": "* * * * *", "paused": true})),
	"resume":        rewritten(eagerPaused, second.with(values{"cron": "0 3 * * *", "paused": false})),
	"rename":        rewritten((*world).nightly, second.with(values{"name": "daily"})),
	"repair paused": func(w *world) *core {
		c := rewritten(eagerPaused, second)(w)
		w.fault(emulator.Fault{Effect: emulator.FailScheduleUpdate, Times: 1})
		return c
	},
	"destroy": func(w *world) *core {
		c := rewritten((*world).nightly, nil)(w)
		c.config = nil
		return c
	},
}

// sweep plays a case with each injury at each call, as TestFaultSweep does. Each switch that bears on these only makes things harder.
func sweep(t *testing.T, name string, play func(w *world, what injury, nth int) (struck bool)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		cases := 0
		for i, what := range injuries {
			step := *sweepStride
			if testing.Short() {
				step = 7
			}
			for nth, struck := i%step, true; struck && (nth < step || !testing.Short()); nth += step {
				passed := t.Run(fmt.Sprintf("%s at %d", what, nth), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { struck = play(newWorld(t, emulator.AllSwitches()...), what, nth) })
				})
				if struck = struck && passed; struck {
					cases++
				}
			}
		}
		require.Positive(t, cases)
		t.Logf("%d cases", cases)
	})
}

func TestFaultSweepOfSchedules(t *testing.T) {
	t.Parallel()
	for name, op := range scheduleOperations {
		sweep(t, name, func(w *world, what injury, nth int) bool {
			c := op(w)
			heal := c.injure(what, nth)
			c.apply()
			struck := heal()
			time.Sleep(3 * time.Minute)
			c.convergeSchedule()
			c.requireScheduleAsWanted()
			return struck
		})
	}
}

// convergeSchedule does what the errors advise.
func (c *core) convergeSchedule() {
	for range 3 {
		c.tainted = false
		p := c.plan()
		if require.Empty(c.t, p.errors); p.empty() {
			return
		}
		if hint := importHint.FindStringSubmatch(c.applyPlan(p).errors); hint != nil {
			require.Empty(c.t, c.importJob(hint[1]).errors)
		}
	}
	require.Fail(c.t, "the plan does not become empty")
}

func (c *core) requireScheduleAsWanted() {
	all, _ := c.mustScheduler("GET", "", nil)["jobs"].([]any)
	if c.config == nil {
		require.Empty(c.t, all)
		return
	}
	require.Len(c.t, all, 1)
	held, _ := all[0].(map[string]any)
	require.Equal(c.t, c.state.Text("id"), held["name"])
	require.Equal(c.t, c.config["cron"], held["schedule"])
	if c.config["paused"] == true {
		require.Equal(c.t, "PAUSED", held["state"])
		for _, job := range c.Jobs() { // Only a schedule that had yet to be paused may have run, at its old time.
			require.Equal(c.t, "02:00", job.CreateTime.AsTime().Format("15:04"))
			require.Equal(c.t, "gs://bkt/flex-batch", c.config["container_spec_gcs_path"])
		}
		return
	}
	before := c.calls(emulator.CallLaunch)
	time.Sleep(aDay)
	require.Equal(c.t, before+1, c.calls(emulator.CallLaunch))
	require.Contains(c.t, c.lastBody(emulator.CallLaunch), c.state.Map("parameters")["version"])
}

func TestFaultSweepOfActions(t *testing.T) {
	t.Parallel()
	sweep(t, "run", func(w *world, what injury, nth int) bool {
		c := w.nightly().set(values{"cron": "0 0 1 7 *"})
		c.written()
		heal := c.injure(what, nth)
		_, r := c.runNow(values{"wait_until": "done"})
		require.True(w.t, r.errors != "" || w.states() == "DONE", w.states())
		struck := heal()
		time.Sleep(time.Hour)
		require.LessOrEqual(w.t, w.calls(emulator.CallLaunch), 1)
		require.False(w.t, strings.Contains(r.errors, "Nothing was launched") && len(w.Jobs()) > 0, r.errors)
		return struck
	})
	sweep(t, "snapshot", func(w *world, what injury, nth int) bool {
		c := w.classicStreaming().launched()
		heal := c.injure(what, nth)
		_, r := c.invoke(snapshotAction, values{"job_id": c.jobID()})
		require.True(w.t, r.errors != "" || len(w.readySnapshots(w.newest())) == 1)
		struck := heal()
		time.Sleep(time.Hour)
		require.LessOrEqual(w.t, len(w.readySnapshots(w.newest())), 1)
		require.Equal(w.t, "RUNNING", w.states())
		return struck
	})
}
