package emulator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const modificationFailed = "400 FAILED_PRECONDITION Workflow modification failed. Causes: "

func TestStopsAnswerWithAStubAndMayRepeat(t *testing.T) {
	for asked, history := range map[string]string{
		"CANCELLED": "CANCELLING CANCELLED", "DRAINED": "DRAINING DRAINED", "DRAINING": "DRAINING DRAINED",
	} {
		simulate(t, func(t *testing.T, c *cloud) {
			id := c.running("stream", "a")
			for range 2 {
				assert.JSONEq(t, `{"type": "JOB_TYPE_BATCH"}`, c.request(id, asked).json())
			}
			assert.NotNil(t, c.get(id).at("requestedState"))
			assert.Equal(t, history, c.history(id))
			assert.Nil(t, c.get(id).at("requestedState"))
		})
	}
}

func TestCancelOverridesDrainButNotTheReverse(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.running("stream", "a")
		for _, state := range []string{"DRAINED", "CANCELLED", "DRAINED"} {
			c.request(id, state).ok()
		}
		assert.Equal(t, "CANCELLING CANCELLED", c.history(id))
	})
}

func TestRefusedStops(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.classic("batch", "a").id()
		assert.Equal(t, modificationFailed+"Operation cancel not allowed for job "+id+
			". Job is not yet ready for canceling. Please retry in a few minutes.", c.request(id, "CANCELLED").failure())
		assert.Equal(t, "400 INVALID_ARGUMENT Job "+id+" is not a streaming workflow. Only streaming workflows can be drained.",
			c.request(id, "DRAINED").failure())
		assert.Equal(t, 400, c.request(id, "DONE").code)
		assert.Equal(t, "PENDING RUNNING DONE", c.history(id))
		assert.Equal(t, modificationFailed+"Cannot perform operation 'cancel' on Job: "+id+
			". Job has terminated in state SUCCESS: Workflow job: "+id+" succeeded.", c.request(id, "CANCELLED").failure())
		assert.Contains(t, c.request("none", "CANCELLED").failure(), "404 NOT_FOUND Could not cancel workflow")
	})
}

func TestForceCancelNeedsAnEarlierCancel(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		c.call("PATCH", "/emulator/settings", `{"cancelling": "24h"}`).ok()
		id := c.running("stream", "a")
		force := func() int {
			return c.call("PUT", "jobs/"+id, object{"requestedState": 5, "labels": object{"force_cancel_job": "true"}}).code
		}
		assert.Equal(t, 400, force())
		c.request(id, "CANCELLED").ok()
		time.Sleep(29 * time.Minute)
		assert.Equal(t, 400, force())
		time.Sleep(time.Minute)
		assert.Equal(t, 200, force())
		assert.Equal(t, "CANCELLED", c.state(id))
	})
}

func TestPauseAndResume(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		assert.Equal(t, 400, c.request(c.running("batch", "plain"), "PAUSING").code)

		id := c.running("batch", "resumed", experiments("pause_on_failure"))
		c.request(id, "PAUSING").ok()
		assert.Equal(t, "PAUSING PAUSED", c.history(id))
		c.request(id, "RUNNING").ok()
		assert.Equal(t, "RUNNING DONE", c.history(id))

		id = c.running("batch", "forgotten", experiments("pause_on_failure"))
		c.request(id, "PAUSING").ok()
		time.Sleep(7 * day)
		assert.Equal(t, "PAUSED CANCELLING CANCELLED", c.history(id))
	})
}
