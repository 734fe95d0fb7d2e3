package emulator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestEachKindOfJobGoesThroughItsStates(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		assert.Equal(t, "PENDING RUNNING DONE", c.history(c.classic("batch", "a").id()))
		assert.Equal(t, "PENDING RUNNING", c.history(c.classic("stream", "b").id()))
		assert.Equal(t, "QUEUED PENDING RUNNING DONE", c.history(c.flex("flex-batch", "c").id()))
		assert.Equal(t, "QUEUED PENDING RUNNING", c.history(c.flex("flex", "d").id()))
		assert.Equal(t, "PENDING RUNNING DONE", c.history(c.call("POST", "jobs", object{"name": "e", "type": 1}).id()))
	})
}

func TestFlexRSJobHasNoStartTimeWhileDelayed(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.flex("flex-batch", "a", environment(object{"flexrsGoal": "FLEXRS_COST_OPTIMIZED"})).id()
		time.Sleep(7*phase - time.Second)
		assert.Equal(t, "QUEUED", c.state(id))
		assert.Nil(t, c.get(id).at("startTime"))
		time.Sleep(time.Second)
		assert.Equal(t, "PENDING", c.state(id))
		assert.Equal(t, "2000-01-01T00:01:10Z", c.get(id).at("startTime"))
	})
}

func TestUnwatchedJobEndsOnTimeAndIsPurgedAfter30Days(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.classic("batch", "a").id()
		assert.Regexp(t, `^1999-12-31_16_00_00-\d+$`, id, "ids are in Pacific time")
		time.Sleep(30 * day)
		assert.Equal(t, "2000-01-01T00:00:30Z", c.get(id).at("currentStateTime"))
		time.Sleep(3 * phase)
		assert.Equal(t, 404, c.get(id).code)
		assert.JSONEq(t, `{}`, c.list("").json())
	})
}

func TestRunningPrecedesTheWorkers(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.running("stream", "a")
		assert.Nil(t, c.messages(id, "").at("jobMessages"))
		time.Sleep(phase)
		assert.Contains(t, c.messages(id, "").text("jobMessages/0/messageText"), "All workers have finished the startup processes")
	})
}

func TestMessagesAreFilteredByImportanceAndTime(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.running("stream", "a")
		time.Sleep(2 * phase)
		c.request(id, "DRAINED").ok()
		importances := func(query string) []string { return c.messages(id, query).each("jobMessages", "messageImportance") }
		assert.Equal(t, []string{"JOB_MESSAGE_DETAILED", "JOB_MESSAGE_BASIC"}, importances("minimumImportance=JOB_MESSAGE_DETAILED&pageSize=1"))
		assert.Equal(t, []string{"JOB_MESSAGE_BASIC"}, importances("minimumImportance=5"))
		assert.Empty(t, importances("minimumImportance=3"), "WARNING is 3 and outranks BASIC, which is 5")
		assert.Equal(t, []string{"JOB_MESSAGE_BASIC"}, importances("startTime=2000-01-01T00:00:30Z"))
		assert.Equal(t, []string{"JOB_MESSAGE_DETAILED"}, importances("endTime=2000-01-01T00:00:30Z"))
		assert.Len(t, c.messages(id, "minimumImportance=4").at("autoscalingEvents"), 2)
		assert.Equal(t, 400, c.call("GET", "jobs/"+id+"/messages?startTime=noon", nil).code)
		assert.Equal(t, 404, c.call("GET", "jobs/none/messages", nil).code)
	})
}

func TestMetricsStopWithTheJob(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		path := "jobs/" + c.classic("batch", "a").id() + "/metrics"
		assert.Nil(t, c.call("GET", path, nil).ok().at("metrics"))
		time.Sleep(day)
		metrics := c.call("GET", path, nil)
		assert.Equal(t, []string{"true", ""}, metrics.each("metrics", "name/context/tentative"))
		assert.Equal(t, 30.0, metrics.at("metrics/1/scalar"))
	})
}
