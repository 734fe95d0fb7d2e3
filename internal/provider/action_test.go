package provider

import (
	"context"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

const (
	runAction      = "dataflow_run_schedule"
	snapshotAction = "dataflow_take_snapshot"
)

// invoke returns an action's progress, a line each, and its diagnostics.
func (c *core) invoke(name string, config values) (progress string, r report) {
	server, isActionServer := c.start().(tfprotov6.ActionServer)
	require.True(c.t, isActionServer)
	var ctx context.Context
	ctx, c.interrupt = context.WithCancel(context.Background())
	defer func() { c.interrupt(); c.interrupt = nil }()
	stream, err := server.InvokeAction(ctx,
		&tfprotov6.InvokeActionRequest{ActionType: name, Config: c.encode("action."+name, c.parse("action."+name, config))})
	require.NoError(c.t, err)
	for event := range stream.Events {
		switch event := event.Type.(type) {
		case tfprotov6.ProgressInvokeActionEventType:
			progress += event.Message + "\n"
		case tfprotov6.CompletedInvokeActionEventType:
			r.add(event.Diagnostics)
		}
	}
	return progress, r
}

func (c *core) runNow(config values) (string, report) {
	return c.invoke(runAction, config.with(values{"schedule": c.state.Text("id")}))
}

func TestRunningAScheduleNow(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.Configure(func(s *emulator.Settings) { s.Dispatch = emulator.Duration(5 * time.Second) })
		c := w.nightly()
		c.written()
		progress, r := c.runNow(nil)
		assert.Equal(t, report{}, r)
		assert.Regexp(t, "(?s)as "+launcher+".*Launched job "+w.newest().Id+".*is RUNNING", progress)
		_, r = c.runNow(nil)
		assert.Contains(t, r.errors, "already running")
		assert.Equal(t, 1, w.calls(emulator.CallScheduleRun))

		time.Sleep(2 * time.Minute)
		progress, r = c.runNow(values{"wait_until": "done"})
		assert.Equal(t, report{}, r)
		assert.Regexp(t, `(?s)is RUNNING \[30s elapsed\].*`+w.newest().Id+` is DONE\n$`, progress)
		outcome, _ := c.lastRun()
		assert.Equal(t, []string{"succeeded", w.newest().Id}, []string{outcome, c.state.Text("last_job_id")})

		for says, fault := range map[string]emulator.Fault{
			"Out of memory.":    {Effect: emulator.FailRun, Message: "Out of memory.", Times: 1},
			"PERMISSION_DENIED": {Effect: emulator.Refuse, Call: emulator.CallLaunch, Status: 403, Times: 1},
			"is unknown":        {Effect: emulator.Refuse, Call: emulator.CallScheduleRun, Times: 1},
		} {
			w.fault(fault)
			_, r = c.runNow(values{"wait_until": "done"})
			assert.Contains(t, r.errors, says)
		}
		assert.Equal(t, "DONE DONE FAILED", w.states())
		for _, lost := range []emulator.Call{emulator.CallScheduleRun, emulator.CallLaunch} {
			w.fault(emulator.Fault{Effect: emulator.LoseAnswer, Call: lost, Times: 1})
			_, r = c.runNow(values{"wait_until": "done"})
			assert.Equal(t, report{}, r)
		}
		assert.Equal(t, "DONE DONE FAILED DONE DONE", w.states())

		time.AfterFunc(20*time.Second, func() { c.interrupt() })
		_, r = c.runNow(values{"wait_until": "done"})
		assert.Contains(t, r.errors, "Job "+w.newest().Id+" was launched and goes on")
		time.Sleep(2 * time.Minute)
		c.set(values{"paused": true}).written()
		_, r = c.runNow(nil)
		assert.Contains(t, r.errors, "`paused = false`")
		_, r = c.invoke(runAction, values{"schedule": "absent"})
		assert.Contains(t, r.errors, "not found")
		_, r = c.runNow(values{"wait_until": "soon", "timeout": "1"})
		assert.Regexp(t, "(?s)Invalid wait_until.*Invalid duration", r.errors)
		assert.Len(t, w.Jobs(), 6)
	})
}

func TestTakingASnapshotNow(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.javaStreaming().launched()
		w.fault(emulator.Fault{Effect: emulator.LoseAnswer, Call: emulator.CallSnapshot, Times: 1})
		progress, r := c.invoke(snapshotAction, values{"job_id": c.state.Text("id"), "ttl": "2d"})
		assert.Equal(t, report{}, r)
		taken := w.readySnapshots(w.newest())
		require.Len(t, taken, 1)
		assert.Contains(t, progress, "/snapshots/"+taken[0]+" is ready, and expires at 2000-01-03T")

		w.fault(emulator.Fault{Effect: emulator.FailSnapshot, Times: 1})
		_, r = c.invoke(snapshotAction, values{"job_id": c.jobID()})
		assert.Contains(t, r.errors, "Snapshot failed")
		_, r = c.invoke(snapshotAction, values{"job_id": c.jobID(), "ttl": "31d"})
		assert.Contains(t, r.errors, "30d")
		c.requireSettled()
	})
}
