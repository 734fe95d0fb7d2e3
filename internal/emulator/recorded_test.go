package emulator_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func recording(t *testing.T, name string) answer {
	text, err := os.ReadFile(testenv.Reference(t, "recorded/"+name+".json"))
	require.NoError(t, err)
	recorded := answer{t: t}
	require.NoError(t, json.Unmarshal(text, &recorded.body))
	return recorded
}

// shape lists every path in a JSON value with its type, except those that start with one of omit.
func shape(value any, omit []string) []string {
	paths := map[string]bool{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		if slices.ContainsFunc(omit, func(prefix string) bool { return strings.HasPrefix(path, "/"+prefix) }) {
			return
		}
		paths[fmt.Sprintf("%s %T", path, value)] = true
		switch value := value.(type) {
		case object:
			for key, child := range value {
				walk(path+"/"+key, child)
			}
		case []any:
			for _, item := range value {
				walk(path, item)
			}
		}
	}
	walk("", value)
	return slices.Sorted(maps.Keys(paths))
}

// assertShape wants the same fields, of the same types, as a recording has: none missing and none added.
func assertShape(t *testing.T, name string, got answer, omit ...string) {
	t.Helper()
	assert.Equal(t, shape(recording(t, name).body, omit), shape(got.ok().body, omit), name)
}

func TestClassicAnswersHaveTheRecordedShape(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		// What the SDK bakes into a template passes through, so the template is cut from the recorded job.
		all := recording(t, "classic/get_done_view_all")
		const url = "gs://dataflow-templates/latest/Word_Count"
		c.put(url, answer{body: object{"type": "JOB_TYPE_BATCH", "environment": object{
			"workerPools": []any{object{"workerHarnessContainerImage": "image", "poolArgs": object{}}},
			"sdkPipelineOptions": object{
				"display_data": all.at("environment/sdkPipelineOptions/display_data"), "revision": 7,
				"options": object{"inputFile": nil, "jobName": "built"},
			},
		}}}.json())
		launch := func(name string) string {
			return c.call("POST", "templates:launch?gcsPath="+url, object{
				"jobName": name, "parameters": object{"inputFile": "x"}, "environment": object{"tempLocation": "gs://bkt/tmp", "maxWorkers": 1},
			}).id()
		}
		c.arm(emulator.Fault{Effect: emulator.FailStart, Job: "failed"})
		id, failed := launch("done"), launch("failed")
		assertShape(t, "classic/get_pending", c.get(id))
		time.Sleep(phase)
		assertShape(t, "classic/get_running", c.get(id))
		time.Sleep(2 * phase)
		assertShape(t, "classic/get_done", c.get(id))
		assertShape(t, "classic/get_done_view_all", c.view(id, "ALL"), "labels/example-probe", "stageStates")
		assertShape(t, "classic/get_failed", c.get(failed))
		assertShape(t, "classic/list", c.list(""))
		assertShape(t, "classic/list_page_size_1", c.list("pageSize=1"))
		assertShape(t, "classic/messages_error_clean_job", c.messages(id, "minimumImportance=4"))
		assertShape(t, "classic/messages_error_failed_job", c.messages(failed, "minimumImportance=4"))
		// Only an executed job has user metrics, whose context names a namespace and a step.
		assertShape(t, "classic/metrics", c.call("GET", "jobs/"+id+"/metrics", nil), "metrics/name/context/namespace", "metrics/name/context/step")
		assertShape(t, "classic/cancel_or_drain_response", c.request(c.running("stream", "stopped"), "DRAINED"))
	})
}

// flexUnknowns are what the publisher of the flex recordings blanked, then what varies with their age and SDK.
var flexUnknowns = []string{
	"environment/workerPools", "environment/userAgent", "environment/version", "environment/sdkPipelineOptions/display_data",
	"stageStates", "jobMetadata", "pipelineDescription",
	"environment/usePublicIps", "environment/sdkPipelineOptions/revision", "environment/sdkPipelineOptions/options/",
	"labels/goog-dataflow-provided-template-version",
}

func (c *cloud) replay(request answer, spec string) answer {
	c.put(request.text("launchParameter/containerSpecGcsPath"), spec)
	return c.call("POST", "flexTemplates:launch", regexp.MustCompile(`\$\{\w+\}`).ReplaceAllString(request.json(), "x"))
}

func TestFlexBatchAnswersHaveTheRecordedShape(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		launched := c.replay(recording(t, "flex-batch/launch_request"), templates["gs://bkt/flex-batch"])
		id := launched.id()
		assertShape(t, "flex-batch/launch_response", launched)
		assertShape(t, "flex-batch/get_queued", c.view(id, "ALL"), "labels/goog-dataflow-provided-template-version")
		time.Sleep(2 * phase)
		assertShape(t, "flex-batch/get_running", c.view(id, "ALL"), flexUnknowns...)
		assertShape(t, "flex-batch/cancel_response", c.request(id, "CANCELLED"))
		assertShape(t, "flex-batch/get_cancelling", c.view(id, "ALL"), flexUnknowns...)
		time.Sleep(phase)
		assertShape(t, "flex-batch/get_cancelled", c.view(id, "ALL"), flexUnknowns...)

		// The SDK's dozens of defaults are not echoed, but what is echoed is real. Beam 2.41 had no workerZone here.
		const options = "environment/sdkPipelineOptions/options"
		assert.Subset(t, shape(recording(t, "flex-batch/get_running").at(options), nil),
			shape(c.view(id, "ALL").at(options), []string{"workerZone", "labels/goog-dataflow-provided-template-version"}))
	})
}

func TestFlexUpdateAnswersHaveTheRecordedShape(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		const spec = `{"image": "i", "sdkInfo": {"language": "JAVA"}, "metadata": {"streaming": true}}`
		first := recording(t, "flex-streaming-secondhand/update_request")
		launch, _ := first.at("launchParameter").(object)
		delete(launch, "update")
		old := c.replay(first, spec).id()
		time.Sleep(2 * phase)
		assertShape(t, "flex-streaming-secondhand/get_running", c.view(old, "ALL"), flexUnknowns...)
		updated := c.replay(recording(t, "flex-streaming-secondhand/update_request"), spec)
		assertShape(t, "flex-streaming-secondhand/update_response", updated)
		time.Sleep(3 * phase)
		assertShape(t, "flex-streaming-secondhand/get_replacement_running", c.view(updated.id(), "ALL"), flexUnknowns...)
	})
}

func TestErrorsAreTheRecordedOnesWordForWord(t *testing.T) {
	varying := regexp.MustCompile(`\([0-9a-f]+\)|\d{4}-\d\d-\d\d_[\d_]+-\d+`)
	simulate(t, func(t *testing.T, c *cloud) {
		ended := func(name, state string) string {
			id := c.running("stream", name)
			c.call("POST", "/emulator/jobs/"+id+"/end", object{"state": "JOB_STATE_" + state}).ok()
			return id
		}
		cause := recording(t, "classic/messages_error_failed_job").text("jobMessages/0/messageText")
		c.arm(emulator.Fault{Effect: emulator.FailStart, Job: "unstarted", Message: cause})
		unstarted := c.classic("batch", "unstarted").id()
		time.Sleep(phase)
		const unknown = "2026-01-01_00_00_00-1"
		for name, got := range map[string]answer{
			"cancel_cancelled":              c.request(ended("a", "CANCELLED"), "CANCELLED"),
			"cancel_done":                   c.request(ended("a", "DONE"), "CANCELLED"),
			"cancel_drained":                c.request(ended("a", "DRAINED"), "CANCELLED"),
			"cancel_failed":                 c.request(ended("a", "FAILED"), "CANCELLED"),
			"cancel_never_started":          c.request(unstarted, "CANCELLED"),
			"cancel_pending":                c.request(c.classic("batch", "pending").id(), "CANCELLED"),
			"cancel_or_drain_unknown_job":   c.call("PUT", "/v1b3/projects/example-project/locations/us-central1/jobs/"+unknown, object{"requestedState": 5}),
			"drain_batch":                   c.request(c.running("batch", "batch"), "DRAINED"),
			"drain_ended":                   c.request(ended("a", "FAILED"), "DRAINED"),
			"get_unknown_job":               c.get(unknown),
			"get_view_all_of_failed_launch": c.view(unstarted, "ALL"),
			"list_bad_filter":               c.list("filter=NONSENSE"),
		} {
			want := recording(t, "errors/"+name)
			assert.Equal(t, varying.ReplaceAllString(want.json(), "*"), varying.ReplaceAllString(got.json(), "*"), name)
			assert.EqualValues(t, want.at("error/code"), got.code, name)
		}
	})
}
