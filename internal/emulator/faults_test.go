package emulator_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func launchOutcome(c *cloud) any {
	start := time.Now()
	code := c.classic("stream", "a").code
	return fmt.Sprintf("%d after %s, %d job", code, time.Since(start), len(c.Jobs()))
}

func flexHistory(c *cloud) any { return c.history(c.flex("flex", "a").id()) }

func stopHistory(template, state string) func(*cloud) any {
	return func(c *cloud) any {
		id := c.running(template, "a")
		c.request(id, state).ok()
		return c.history(id)
	}
}

var effectProbes = map[emulator.Effect]probe{
	emulator.Refuse:         {"200 after 0s, 1 job", "503 after 0s, 0 job", launchOutcome},
	emulator.LoseAnswer:     {"200 after 0s, 1 job", "0 after 0s, 1 job", launchOutcome},
	emulator.Hang:           {"200 after 0s, 1 job", "0 after 1h0m0s, 1 job", launchOutcome},
	emulator.FalseNotFound:  {200, 404, func(c *cloud) any { return c.get(c.classic("stream", "a").id()).code }},
	emulator.IncompleteList: {nil, "us-central1", func(c *cloud) any { return c.list("").ok().at("failedLocation/0/name") }},
	emulator.FailLauncher:   {"QUEUED PENDING RUNNING", "QUEUED FAILED", flexHistory},
	emulator.FailStart:      {"QUEUED PENDING RUNNING", "QUEUED PENDING FAILED", flexHistory},
	emulator.FailRun:        {"QUEUED PENDING RUNNING", "QUEUED PENDING RUNNING FAILED", flexHistory},
	emulator.Incompatible: {"RUNNING/PENDING UPDATED/PENDING UPDATED/RUNNING", "RUNNING/PENDING RUNNING/FAILED", func(c *cloud) any {
		return c.history(c.running("stream", "a"), c.classic("stream", "a", update).id())
	}},
	emulator.StuckDrain: {"DRAINING DRAINED", "DRAINING", stopHistory("stream", "DRAINED")},
	emulator.FailDrain:  {"DRAINING DRAINED", "DRAINING FAILED", stopHistory("stream", "DRAINED")},
	emulator.LateCancel: {"CANCELLING CANCELLED", "CANCELLING DONE", stopHistory("batch", "CANCELLED")},
	emulator.FailScheduleUpdate: {"ENABLED", "UPDATE_FAILED", func(c *cloud) any {
		c.schedule("a").ok()
		c.call("PATCH", schedules+"/a?updateMask=description", object{})
		return c.call("GET", schedules+"/a", nil).text("state")
	}},
	emulator.FailSnapshot: {"READY", "FAILED", func(c *cloud) any { return c.snapshotState(c.readySnapshot()) }},
}

func TestEachEffectChangesBehaviour(t *testing.T) {
	assert.Equal(t, slices.Sorted(maps.Keys(emulator.EffectDocs)), slices.Sorted(maps.Keys(effectProbes)))
	for effect, probe := range effectProbes {
		t.Run(string(effect), func(t *testing.T) {
			probe.check(t, func(c *cloud) { c.arm(emulator.Fault{Effect: effect}) })
		})
	}
}

func TestFaultStrikesOnlyItsJobAndTurns(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		c.arm(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallGet, Job: "a", Skip: 1, Times: 2, Status: 403, Message: "No."})
		a, b := c.classic("stream", "a").id(), c.classic("stream", "b").id()
		var codes []int
		for _, id := range []string{a, b, a, b} {
			codes = append(codes, c.get(id).code)
		}
		assert.Equal(t, []int{200, 200, 403, 200}, codes)
		assert.Equal(t, "403 PERMISSION_DENIED No.", c.get(a).failure())
		c.get(a).ok()
	})
}

func TestFaultCanNameEachCall(t *testing.T) {
	for _, call := range emulator.Calls {
		simulate(t, func(t *testing.T, c *cloud) {
			ended := c.failed(emulator.FailStart)
			snapshot, id := c.readySnapshot(), c.running("stream", "a", engine)
			c.arm(emulator.Fault{Effect: emulator.LoseAnswer, Call: call, Status: 504})
			struck := map[emulator.Call]answer{
				emulator.CallLaunch: c.flex("flex", "b"), emulator.CallValidate: c.validate("c"),
				emulator.CallTemplate: c.call("GET", "templates:get?gcsPath=gs://bkt/flex", nil),
				emulator.CallGet:      c.get(id), emulator.CallList: c.list(""), emulator.CallScale: c.scale(id, "maxNumWorkers", 2),
				emulator.CallMessages: c.call("GET", "jobs/"+id+"/messages", nil), emulator.CallMetrics: c.call("GET", "jobs/"+id+"/metrics", nil),
				emulator.CallSnapshot: c.snapshot(id), emulator.CallStop: c.request(id, "CANCELLED"),
				emulator.CallSnapRead: c.call("GET", "snapshots", nil), emulator.CallSnapDrop: c.call("DELETE", "snapshots/"+snapshot, nil),
				emulator.CallArchive: c.archive(ended), emulator.CallSeries: c.lag(id),
				emulator.CallRegistry:      c.call("GET", "/v2/_catalog", nil),
				emulator.CallScheduleWrite: c.schedule("d"), emulator.CallScheduleRead: c.call("GET", schedules, nil),
				emulator.CallScheduleRun: c.call("POST", schedules+"/d:run", nil),
			}
			maps.DeleteFunc(struck, func(_ emulator.Call, a answer) bool { return a.code == 200 })
			assert.Len(t, struck, 1)
			assert.Equal(t, 504, struck[call].code, call)
		})
	}
}

func TestFailedLaunchHasItsErrorAndNoDetails(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		c.arm(emulator.Fault{Effect: emulator.FailStart, Message: "100% broken."})
		id := c.classic("batch", "a").id()
		time.Sleep(phase)
		assert.Equal(t, "100% broken.", c.errors(id))
		assert.Equal(t, "400 FAILED_PRECONDITION 100% broken.", c.view(id, "ALL").failure())
	})
}
