package emulator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSnapshotBecomesReadyThenExpires(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		job := c.running("stream", "a")
		taken := c.call("POST", "jobs/"+job+":snapshot", object{"ttl": "3600s", "description": "mark"})
		id := taken.id()
		assert.Equal(t, "mark", taken.at("description"))
		var states []string
		for _, wait := range []time.Duration{0, phase / 2, phase / 2, time.Hour} {
			time.Sleep(wait)
			states = append(states, c.snapshotState(id))
		}
		assert.Equal(t, []string{"PENDING", "RUNNING", "READY", "DELETED"}, states)
	})
}

func TestSnapshotBlocksItsJobUntilAborted(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		job := c.running("stream", "a")
		id := c.snapshot(job).id()
		for _, refused := range []answer{c.request(job, "DRAINED"), c.classic("stream", "a", update), c.snapshot(job)} {
			assert.Regexp(t, "^400 FAILED_PRECONDITION .*in progress", refused.failure())
		}
		c.call("DELETE", "snapshots/"+id, nil).ok()
		second := c.snapshot(job).id()
		c.request(job, "CANCELLED").ok()
		time.Sleep(phase)
		assert.Equal(t, "DELETED", c.snapshotState(id))
		assert.Equal(t, "FAILED", c.snapshotState(second))
	})
}

func TestRefusedSnapshots(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		assert.Contains(t, c.snapshot(c.running("batch", "a")).failure(), "not a running streaming job")
		assert.Contains(t, c.call("POST", "jobs/"+c.running("stream", "b")+":snapshot", object{"ttl": "2592001s"}).failure(), "30 days")
		assert.Equal(t, 404, c.snapshot("none").code)
		assert.Equal(t, 404, c.call("DELETE", "snapshots/none", nil).code)
	})
}

func TestSnapshotsAreListedByJobAndRegion(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		first, job := c.readySnapshot(), c.running("stream", "a")
		second := c.snapshot(job).id()
		for path, want := range map[string][]string{
			"snapshots": {first, second}, "snapshots?jobId=" + job: {second}, "jobs/" + job + "/snapshots": {second},
			"/v1b3/projects/p/locations/us-east1/snapshots": nil,
		} {
			assert.Equal(t, want, c.call("GET", path, nil).ok().each("snapshots", "id"), path)
		}
	})
}

func TestRestore(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		snapshot := c.readySnapshot()
		assert.Contains(t, c.restore("none").failure(), "not found or is not ready")
		assert.Equal(t, "PENDING FAILED", c.history(c.restore(snapshot).id()), "it needs Streaming Engine")
		id := c.restore(snapshot, "enable_streaming_engine").id()
		assert.Equal(t, "PENDING RUNNING", c.history(id))
		assert.Equal(t, snapshot, c.get(id).at("createdFromSnapshotId"))
	})
}
