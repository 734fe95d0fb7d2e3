package emulator_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

const schedules = "/v1/projects/p/locations/us-central1/jobs"

// schedule creates one that launches a batch job of its name each hour.
func (c *cloud) schedule(name string, more ...object) answer {
	return c.call("POST", schedules, merged(object{
		"name": strings.TrimPrefix(schedules, "/v1/") + "/" + name, "schedule": "0 * * * *", "httpTarget": object{
			"uri": "https://dataflow.googleapis.com" + here + "/templates:launch?gcsPath=gs://bkt/batch", "oauthToken": object{},
			"body": base64.StdEncoding.EncodeToString([]byte(`{"jobName": "` + name + `"}`)),
		},
	}, more))
}

func TestAScheduleFiresOnTheClock(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		created := c.schedule("a", object{"schedule": "30 9 * * *", "timeZone": "Asia/Tokyo"}).ok()
		assert.Equal(t, "2000-01-01T00:30:00Z", created.text("scheduleTime"))
		assert.Equal(t, object{"Content-Type": "application/octet-stream", "User-Agent": "Google-Cloud-Scheduler"},
			created.at("httpTarget/headers"))
		time.Sleep(2 * day)
		require.Len(t, c.Jobs(), 2)
		assert.Equal(t, "2000-01-02T00:30:00Z", c.Jobs()[1].CreateTime.AsTime().Format(time.RFC3339))

		c.call("POST", schedules+"/a:pause", nil).ok()
		assert.Equal(t, "400 FAILED_PRECONDITION Job.state must be ENABLED for RunJob.", c.call("POST", schedules+"/a:run", nil).failure())
		assert.Equal(t, 400, c.call("POST", "/emulator/schedules/a/fire", nil).code)
		assert.Equal(t, "PAUSED", c.call("PATCH", schedules+"/a?updateMask=time_zone", object{}).text("state"))
		time.Sleep(2 * day)
		assert.Equal(t, "2000-01-05T09:30:00Z", c.call("POST", schedules+"/a:resume", nil).text("scheduleTime"))
		for _, code := range []any{nil, 6.0} { // The second meets the first.
			c.call("POST", "/emulator/schedules/a/fire", nil).ok()
			assert.Equal(t, code, c.call("GET", schedules+"/a", nil).at("status/code"))
		}
		c.call("DELETE", schedules+"/a", nil).ok()
		time.Sleep(2 * day)
		assert.Len(t, c.Jobs(), 3)
		assert.Equal(t, "404 NOT_FOUND Job not found.", c.call("GET", schedules+"/a", nil).failure())
	})
}

func TestAScheduleRetriesOnlyIfToldTo(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		c.schedule("once").ok()
		c.schedule("thrice", object{"retryConfig": object{"retryCount": 2}}).ok()
		c.schedule("other", object{"httpTarget": object{"uri": "https://example.invalid/"}}).ok()
		c.arm(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallLaunch, Status: 403})
		time.Sleep(90 * time.Minute)
		assert.Len(t, slices.DeleteFunc(c.Requests(), func(r emulator.Request) bool { return r.Call != emulator.CallLaunch }), 4)
		assert.Equal(t, 7.0, c.call("GET", schedules+"/once", nil).at("status/code"))
		assert.Equal(t, 5.0, c.call("GET", schedules+"/other", nil).at("status/code"))
	})
}

func TestWhatSchedulerRefuses(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		for _, fields := range []object{
			{"schedule": "* * *"}, {"timeZone": "Paris"}, {"name": "a"}, {"attemptDeadline": "1s"}, {"retryConfig": object{"retryCount": 6}},
			{"httpTarget": nil}, {"httpTarget": object{"uri": "dataflow"}},
		} {
			assert.Equal(t, 400, c.schedule("a", fields).code, fields)
		}
		c.schedule("a").ok()
		assert.Equal(t, 409, c.schedule("a").code)
		assert.Equal(t, 400, c.call("PATCH", schedules+"/a?updateMask=state", object{"state": "PAUSED"}).code)
		assert.Equal(t, 400, c.call("GET", "/v1/projects/p/locations/mars-north1/jobs", nil).code)
	})
}
