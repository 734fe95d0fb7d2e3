package emulator_test

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func TestEachViewAddsToTheLast(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.running("batch", "a", environment(object{"additionalUserLabels": object{"k": "v"}}))
		reads := []answer{{body: c.list("view=2").at("jobs/0")}, c.view(id, "SUMMARY"), c.view(id, "DESCRIPTION"), c.view(id, "ALL")}
		for path, first := range map[string]int{"type": 0, "labels": 1, "environment/userAgent": 1, "environment/workerPools": 2, "steps": 3} {
			for i, read := range reads {
				assert.Equal(t, i >= first, read.at(path) != nil, "%s in read %d", path, i)
			}
		}
	})
}

func TestQueuedFlexJobHasNoType(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		launched := c.flex("flex", "a")
		assert.Equal(t, []string{"createTime", "currentStateTime", "id", "location", "name", "projectId", "startTime"},
			answer{body: launched.at("job")}.keys())
		assert.Nil(t, c.view(launched.id(), "ALL").at("type"))
		time.Sleep(phase)
		assert.Equal(t, "JOB_TYPE_STREAMING", c.get(launched.id()).at("type"))
	})
}

func TestEnumsAreNumbersOnRequest(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		job := c.call("GET", "jobs/"+c.running("batch", "a")+"?view=2&$alt="+url.QueryEscape("json;enum-encoding=int"), nil)
		assert.Equal(t, 2.0, job.at("currentState"))
		assert.NotNil(t, job.at("steps"))
	})
}

func TestFieldMasks(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		id := c.running("batch", "a", environment(object{"additionalUserLabels": object{"k": "v", "l": "w"}}))
		whole := c.view(id, "ALL").json()
		masked := func(mask string) answer {
			return c.call("GET", "jobs/"+id+"?view=2&fields="+url.QueryEscape(mask), nil)
		}
		for mask, want := range map[string]string{
			"name, current_state": `{"name": "a", "currentState": "JOB_STATE_RUNNING"}`,
			"labels/k":            `{"labels": {"k": "v"}}`,
			"labels/*,labels/k":   `{"labels": {"k": "v", "l": "w"}}`,
			"environment(workerPools(kind,network)),steps.name": `{"environment": {"workerPools": [{"kind": "harness", "network": "default"}]},
				"steps": [{"name": "s1"}]}`,
			"environment/sdkPipelineOptions/options(input,jobName,absent)": `{"environment":
				{"sdkPipelineOptions": {"options": {"input": null, "jobName": "built"}}}}`,
			"replaceJobId": `{}`,
			"*":            whole,
		} {
			assert.JSONEq(t, want, masked(mask).json(), mask)
		}
		for _, mask := range []string{"nonsense", "name/deeper", "environment(dataset", "name)", "(name)"} {
			assert.Equal(t, "400 INVALID_ARGUMENT Invalid field selection "+mask, masked(mask).failure())
		}
		assert.JSONEq(t, whole, c.view(id, "ALL").json(), "a mask must not change the job")

		req, recorder := httptest.NewRequestWithContext(t.Context(), "GET", here+"/jobs", nil), httptest.NewRecorder()
		req.Header.Set("X-Goog-FieldMask", "jobs.name")
		c.DataflowHandler().ServeHTTP(recorder, req)
		assert.JSONEq(t, `{"jobs": [{"name": "a"}]}`, recorder.Body.String())
	})
}

// withLargeTemplate has gs://bkt/large, with 400 KB of steps.
func withLargeTemplate(t testing.TB) *cloud {
	c := newCloud(t, emulator.Settings{})
	step := fmt.Sprintf(`{"name": "s", "properties": {"fn": %q}}`, strings.Repeat("x", 160))
	c.put("gs://bkt/large", `{"type": "JOB_TYPE_STREAMING", "steps": [`+strings.Join(slices.Repeat([]string{step}, 2000), ",")+`]}`)
	return c
}

func TestLargeGraphIsNeitherCopiedNorVisited(t *testing.T) {
	c := withLargeTemplate(t)
	var id string
	launches := testing.AllocsPerRun(5, func() { id = c.classic("large", fmt.Sprint("job-", len(c.Requests()))).id() })
	gets := testing.AllocsPerRun(5, func() { c.call("GET", "jobs/"+id+"?view=2&fields=id,runtimeUpdatableParams", nil).ok() })
	steps := c.view(id, "ALL").each("steps", "name")
	assert.Less(t, int(launches), len(steps))
	assert.Less(t, int(gets), len(steps))
}

func BenchmarkMaskedGet(b *testing.B) {
	c := withLargeTemplate(b)
	path := "jobs/" + c.classic("large", "a").id() + "?view=2&fields=id,currentState,runtimeUpdatableParams"
	for b.Loop() {
		require.Equal(b, 200, c.call("GET", path, nil).code)
	}
}
