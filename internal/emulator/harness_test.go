package emulator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

type object = map[string]any

const (
	// phase is how long each phase of a job takes under the fake clock.
	phase = 10 * time.Second
	day   = 24 * time.Hour
	here  = "/v1b3/projects/p/locations/us-central1"
)

var templates = map[string]string{
	"gs://bkt/batch": `{"type": "JOB_TYPE_BATCH", "steps": [{"name": "s1"}],
		"environment": {"sdkPipelineOptions": {"options": {"input": null, "jobName": "built"}}}}`,
	"gs://bkt/stream":     `{"type": "JOB_TYPE_STREAMING", "environment": {"sdkPipelineOptions": {"options": {"input": null}}}}`,
	"gs://bkt/flex-batch": `{"image": "i", "sdkInfo": {"language": "JAVA"}}`,
	"gs://bkt/flex": `{"image": "i", "sdkInfo": {"language": "JAVA"}, "defaultEnvironment": {"additionalExperiments": ["baked"]},
		"metadata": {"name": "Flex", "streaming": true, "parameters": [{"name": "topic", "isOptional": true, "regexes": ["[a-z]+", "t.*"]}]}}`,
}

// cloud calls an emulator in process, in plain JSON.
type cloud struct {
	*emulator.Emulator
	t testing.TB
}

func newCloud(t testing.TB, settings emulator.Settings) *cloud {
	e, err := emulator.New(settings, "127.0.0.1:1")
	require.NoError(t, err)
	c := &cloud{e, t}
	for url, content := range templates {
		c.put(url, content)
	}
	return c
}

// simulate runs test under a fake clock, which also fails it if the emulator leaves a goroutine.
func simulate(t *testing.T, test func(*testing.T, *cloud)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		const d = emulator.Duration(phase)
		test(t, newCloud(t, emulator.Settings{
			Queued: d, FlexRSDelay: 6 * d, Pending: d, WorkerStart: d, BatchRun: d, Cancelling: d, Draining: d, Snapshot: d,
		}))
	})
}

func (c *cloud) put(url, content string) { require.NoError(c.t, c.PutObject(url, []byte(content))) }

func (c *cloud) arm(fault emulator.Fault) { require.NoError(c.t, c.AddFault(fault)) }

// answer is an HTTP answer; code 0 is a dropped connection.
type answer struct {
	t    testing.TB
	code int
	body any
}

// call takes a path below the test's region, unless it starts with a slash. It gives up after an hour.
func (c *cloud) call(method, path string, body any) (a answer) {
	c.t.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		require.NoError(c.t, err)
		text = string(encoded)
	}
	if !strings.HasPrefix(path, "/") {
		path = here + "/" + path
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Hour)
	defer cancel()
	a.t = c.t
	defer func() {
		if cause := recover(); cause != nil {
			require.Equal(c.t, http.ErrAbortHandler, cause)
		}
	}()
	recorder := httptest.NewRecorder()
	c.DataflowHandler().ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(text)))
	a.code = recorder.Code
	require.NoError(c.t, json.Unmarshal(recorder.Body.Bytes(), &a.body))
	return a
}

// at returns the value at a path such as "jobs/0/name", or nil.
func (a answer) at(path string) any {
	value := a.body
	for step := range strings.SplitSeq(path, "/") {
		list, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else {
			fields, _ := value.(object)
			value = fields[step]
		}
	}
	return value
}

func (a answer) text(path string) string {
	text, _ := a.at(path).(string)
	return text
}

// each returns a field of every item of a list.
func (a answer) each(list, field string) []string {
	var values []string
	items, _ := a.at(list).([]any)
	for _, item := range items {
		values = append(values, answer{body: item}.text(field))
	}
	return values
}

func (a answer) keys() []string {
	fields, _ := a.body.(object)
	return slices.Sorted(maps.Keys(fields))
}

func (a answer) json() string {
	text, _ := json.Marshal(a.body)
	return string(text)
}

func (a answer) ok() answer {
	a.t.Helper()
	require.Equal(a.t, http.StatusOK, a.code, a.body)
	return a
}

func (a answer) id() string {
	a.t.Helper()
	return a.ok().text("job/id") + a.text("id")
}

var traceMarks = regexp.MustCompile(`\([0-9a-f]+\): `)

// failure is "CODE STATUS message", without the random marks.
func (a answer) failure() string {
	return fmt.Sprintf("%d %s %s", a.code, a.text("error/status"), traceMarks.ReplaceAllString(a.text("error/message"), ""))
}

func merged(base object, more []object) object {
	for _, fields := range more {
		maps.Copy(base, fields)
	}
	return base
}

func (c *cloud) classic(template, name string, more ...object) answer {
	return c.call("POST", "templates:launch?gcsPath=gs://bkt/"+template, merged(object{"jobName": name}, more))
}

func (c *cloud) flex(template, name string, more ...object) answer {
	launch := merged(object{"jobName": name, "containerSpecGcsPath": "gs://bkt/" + template}, more)
	return c.call("POST", "flexTemplates:launch", object{"launchParameter": launch})
}

func (c *cloud) validate(name string) answer {
	return c.call("POST", "templates:launch?validateOnly=true&gcsPath=gs://bkt/batch", object{"jobName": name})
}

var (
	update = object{"update": true}
	engine = environment(object{"enableStreamingEngine": true})
)

func environment(fields object) object { return object{"environment": fields} }

func parameters(fields object) object { return object{"parameters": fields} }

func experiments(names ...string) object {
	return environment(object{"enableStreamingEngine": true, "additionalExperiments": names})
}

// running launches a classic template and waits until the job is RUNNING.
func (c *cloud) running(template, name string, more ...object) string {
	c.t.Helper()
	id := c.classic(template, name, more...).id()
	time.Sleep(phase)
	require.Equal(c.t, "RUNNING", c.state(id))
	return id
}

func (c *cloud) get(id string) answer { return c.call("GET", "jobs/"+id, nil) }

func (c *cloud) view(id, view string) answer {
	return c.call("GET", "jobs/"+id+"?view=JOB_VIEW_"+view, nil)
}

func (c *cloud) list(query string) answer { return c.call("GET", "jobs?"+query, nil) }

func (c *cloud) state(id string) string {
	c.t.Helper()
	return strings.TrimPrefix(c.get(id).ok().text("currentState"), "JOB_STATE_")
}

// history watches jobs for twelve phases, and returns the states seen, such as "PENDING RUNNING".
// The states of several jobs at one moment are joined by a slash.
func (c *cloud) history(ids ...string) string {
	var seen []string
	for range 48 {
		var states []string
		for _, id := range ids {
			states = append(states, c.state(id))
		}
		seen = append(seen, strings.Join(states, "/"))
		time.Sleep(phase / 4)
	}
	return strings.Join(slices.Compact(seen), " ")
}

func (c *cloud) request(id, state string) answer {
	return c.call("PUT", "jobs/"+id, object{"requestedState": "JOB_STATE_" + state})
}

func (c *cloud) scale(id, field string, value any) answer {
	return c.call("PUT", "jobs/"+id+"?updateMask=runtimeUpdatableParams."+field, object{"runtimeUpdatableParams": object{field: value}})
}

func (c *cloud) messages(id, query string) answer {
	return c.call("GET", "jobs/"+id+"/messages?"+query, nil).ok()
}

func (c *cloud) errors(id string) string {
	return strings.Join(c.messages(id, "minimumImportance=JOB_MESSAGE_ERROR").each("jobMessages", "messageText"), "\n")
}

func (c *cloud) snapshot(id string) answer { return c.call("POST", "jobs/"+id+":snapshot", nil) }

func (c *cloud) snapshotState(id string) string {
	return c.call("GET", "snapshots/"+id, nil).text("state")
}

// readySnapshot returns a snapshot of a new streaming job.
func (c *cloud) readySnapshot() string {
	id := c.snapshot(c.running("stream", "source")).id()
	time.Sleep(phase)
	return id
}

// restore submits a streaming job from a snapshot, as an SDK does.
func (c *cloud) restore(snapshot string, experiments ...string) answer {
	return c.call("POST", "jobs", object{
		"name": "restored", "type": "JOB_TYPE_STREAMING", "createdFromSnapshotId": snapshot, "environment": object{"experiments": experiments},
	})
}
