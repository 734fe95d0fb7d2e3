package provider

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

const (
	scheduled    = "dataflow_schedule"
	launcher     = "launcher@test-project.iam.gserviceaccount.com"
	scheduleID   = "projects/" + project + "/locations/" + region + "/jobs/nightly"
	schedulesURL = "http://dataflow/v1/projects/" + project + "/locations/" + region + "/jobs"
	aDay         = 24 * time.Hour
)

// nightly is first due two hours after the simulated clock has started.
func (w *world) nightly() *core {
	return w.resource(scheduled, version("1").with(values{
		"name": "nightly", "cron": "0 2 * * *", "scheduler_service_account_email": launcher, "container_spec_gcs_path": "gs://bkt/flex-batch",
	}))
}

func (w *world) classicNightly() *core {
	return w.nightly().set(values{"container_spec_gcs_path": nil, "template_gcs_path": "gs://bkt/classic-batch"})
}

// scheduler makes a call as someone other than Terraform.
func (w *world) scheduler(method, path string, body any) (map[string]any, error) {
	return call(func(r *http.Request) (*http.Response, error) { return serve(w.DataflowHandler(), r) }, method, schedulesURL+path, body)
}

func (w *world) mustScheduler(method, path string, body any) map[string]any {
	result, err := w.scheduler(method, path, body)
	require.NoError(w.t, err)
	return result
}

func httpTarget(path, body string) values {
	return values{
		"uri":  "https://dataflow.googleapis.com/v1b3/projects/" + project + "/locations/" + region + path,
		"body": base64.StdEncoding.EncodeToString([]byte(body)), "oauthToken": values{"serviceAccountEmail": launcher},
		"headers": values{"content-type": "application/json"},
	}
}

// written requires a plan with changes that applies, and leaves nothing more to plan. It returns the plan's warnings.
func (c *core) written() string {
	c.t.Helper()
	p := c.plan()
	require.Empty(c.t, p.errors)
	require.False(c.t, p.empty())
	require.Empty(c.t, c.applyPlan(p).errors)
	next := c.plan()
	require.Empty(c.t, next.errors)
	require.True(c.t, next.empty(), next.warnings)
	return p.warnings
}

func (c *core) lastRun() (outcome, warnings string) {
	c.t.Helper()
	p := c.plan()
	require.Empty(c.t, p.errors)
	require.True(c.t, p.empty())
	c.instance = p.prior
	return c.state.Text("last_run_outcome"), p.warnings
}

func TestAScheduleSendsWhatAJobWould(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		settings := values{
			"max_num_workers": 7, "use_public_ips": false, "network_tags": []string{"etl"}, "labels": values{"team": "data"},
			"parameters": values{"version": "a & b <c>", "numWorkers": "2"},
		}
		ownLabels := regexp.MustCompile(`"tf-\w+":"[^"]*",?|"(projectId|location)":"[^"]*",?|,`)
		launch := func(message proto.Message) string {
			require.NoError(t, protojson.Unmarshal([]byte(w.lastBody(emulator.CallLaunch)), message))
			text, err := protojson.Marshal(message)
			require.NoError(t, err)
			return ownLabels.ReplaceAllString(strings.ReplaceAll(string(text), " ", ""), "")
		}
		for _, c := range []struct {
			job, schedule *core
			name          string
			message       proto.Message
		}{
			{w.flexBatch(), w.nightly(), "flex", &pb.LaunchFlexTemplateRequest{}},
			{w.classicBatch(), w.classicNightly(), "classic", &pb.LaunchTemplateParameters{}},
		} {
			c.job.set(settings).set(values{"name": c.name}).launched()
			once := launch(c.message)
			time.Sleep(time.Hour)
			assert.Empty(t, c.schedule.set(settings).set(values{"name": c.name}).written())
			require.NoError(t, w.FireSchedule(c.name))
			assert.Equal(t, once, launch(c.message))
			assert.Equal(t, c.name, w.newest().Labels["tf-schedule"])
			assert.Equal(t, c.job.state.Map("effective_options"), c.schedule.state.Map("effective_options"))
		}
	})
}

func TestAScheduleRunsOnTimeAndShowsItsLastRun(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{"time_zone": "Europe/Paris"})
		c.written()
		assert.Equal(t, scheduleID, c.state.Text("id"))
		assert.Equal(t, "2000-01-01T01:00:00Z", c.state.Text("next_run_time"))
		c.requireSettled()
		assert.Empty(t, w.Jobs())

		time.Sleep(time.Hour + 10*time.Second)
		outcome, warnings := c.lastRun()
		assert.Equal(t, []string{"running", "", w.newest().Id}, []string{outcome, warnings, c.state.Text("last_job_id")})
		time.Sleep(2*aDay + time.Hour)
		outcome, warnings = c.lastRun()
		assert.Equal(t, []string{"succeeded", "", w.newest().Id}, []string{outcome, warnings, c.state.Text("last_job_id")})
		assert.Equal(t, "DONE DONE DONE", w.states())
		assert.Equal(t, "2000-01-03T01:00:00Z", c.state.Text("last_run_time"))
		assert.Equal(t, "2000-01-04T01:00:00Z", c.state.Text("next_run_time"))

		own := w.newest().Id
		w.mustOutside("POST", "/templates:launch?gcsPath=gs://bkt/classic-batch", values{"jobName": "nightly"})
		time.Sleep(time.Hour)
		c.lastRun()
		assert.Equal(t, own, c.state.Text("last_job_id"), "a stranger's job is no run")
	})
}

func TestAScheduleWarnsOfWhatSchedulerCallsSuccess(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicNightly()
		c.written()
		time.Sleep(time.Hour)
		for _, run := range []struct {
			fault         emulator.Fault
			outcome, says string
		}{
			{emulator.Fault{Effect: emulator.FailRun, Message: "Out of memory."}, "failed", "failed: Job .* Out of memory."},
			{emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallLaunch, Status: 403}, "refused", "PERMISSION_DENIED.*" + launcher},
			{emulator.Fault{Effect: emulator.LoseAnswer, Call: emulator.CallLaunch}, "succeeded", "^$"},
		} {
			run.fault.Times = 1
			w.fault(run.fault)
			time.Sleep(aDay)
			outcome, warnings := c.lastRun()
			assert.Equal(t, run.outcome, outcome)
			assert.Regexp(t, run.says, warnings)
			assert.Equal(t, outcome == "refused", c.state.Text("last_job_id") == "")
		}
		assert.Equal(t, 3, w.calls(emulator.CallLaunch), "nothing is retried")

		w.Configure(func(s *emulator.Settings) { s.BatchRun = emulator.Duration(30 * time.Hour) })
		time.Sleep(aDay + 2*time.Hour)
		outcome, warnings := c.lastRun()
		assert.Equal(t, "skipped", outcome)
		assert.Contains(t, warnings, "is blocked: Job "+w.newest().Id)
		assert.Equal(t, "FAILED DONE RUNNING", w.states())
		time.Sleep(6 * time.Hour)
		_, warnings = c.lastRun()
		assert.Contains(t, warnings, "was skipped")

		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallList, Status: 403})
		outcome, warnings = c.lastRun()
		assert.Equal(t, "skipped", outcome)
		assert.Contains(t, warnings, "Cannot read the runs")
	})
}

func TestASchedulesDriftIsPlannedBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		c.written()
		original := w.mustScheduler("GET", "/nightly", nil)
		edited := httpTarget("/flexTemplates:launch", `{"launchParameter": {"jobName": "nightly", "parameters": {"password": "hunter2"}}}`)
		for named, edit := range map[string]values{
			"cron": {"schedule": "0 3 * * *"}, "time_zone": {"timeZone": "Asia/Tokyo"}, "description": {"description": "mine"},
			"retry_count": {"retryConfig": values{"retryCount": 2}}, "maxRetryDuration": {"retryConfig": values{"maxRetryDuration": "60s"}},
			"attemptDeadline": {"attemptDeadline": "15s"}, "container_spec_gcs_path": {"httpTarget": edited},
			"Content-Type": {"httpTarget": values{"uri": "https://example.invalid/"}},
		} {
			w.mustScheduler("PATCH", "/nightly?updateMask="+slices.Collect(maps.Keys(edit))[0], edit)
			c.refreshOnly()
			assert.NotContains(t, fmt.Sprint(c.state)+decodePrivate(c.private), "hunter2")
			assert.Regexp(t, "changed outside Terraform: .*`"+named+"`", c.written())
			assert.Equal(t, original, w.mustScheduler("GET", "/nightly", nil))
		}
		w.mustScheduler("POST", "/nightly:pause", nil)
		assert.Contains(t, c.written(), "`paused`")
		for _, c.ordinary = range []bool{true, false} {
			w.mustScheduler("DELETE", "/nightly", nil)
			assert.Contains(t, c.written(), "is gone")
		}
		assert.Equal(t, original, w.mustScheduler("GET", "/nightly", nil))

		w.mustScheduler("PATCH", "/nightly?updateMask=schedule,timeZone,httpTarget,retryConfig", values{
			"schedule": "00 02 * * *", "timeZone": "Etc/UTC", "httpTarget": httpTarget("/flexTemplates:launch", `{"launch_parameter": {
				"parameters": {"version": "version-1"}, "job_name": "nightly", "container_spec_gcs_path": "gs://bkt/flex-batch", "update": false,
				"environment": {"temp_location": "gs://bkt/tmp", "stagingLocation": "gs://bkt/tmp",
				"additionalUserLabels": {"tf-schedule": "nightly"}}}}`),
		})
		c.requireSettled()
		assert.Empty(t, w.Jobs())
	})
}

func TestAPausedScheduleNeverFires(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.Configure(func(s *emulator.Settings) { s.Latency = emulator.Duration(25 * time.Second) })
		c := w.nightly().set(values{"cron": "* * * * *", "paused": true, "timeouts": values{"create": "1h", "update": "1h"}})
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallScheduleWrite, Skip: 1, Times: 3})
		c.written()
		assert.Equal(t, "PAUSED", c.state.Text("state"))
		assert.True(t, c.state["next_run_time"].IsNull())

		w.fault(emulator.Fault{Effect: emulator.FailScheduleUpdate, Times: 1})
		c.set(second).written()
		time.Sleep(time.Hour)
		assert.Zero(t, w.calls(emulator.CallLaunch))

		c.set(version("3")).set(values{"paused": nil}).written()
		time.Sleep(time.Minute)
		for _, request := range w.Requests() {
			assert.True(t, request.Call != emulator.CallLaunch || strings.Contains(request.Body, "version-3"), request.Body)
		}
		assert.NotEmpty(t, w.Jobs())
	})
}

// What a refresh copies into state, ignore_changes keeps.
func TestTheTimesOfAStandInAreNotTakenForTheSchedules(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{"paused": true, "time_zone": "Europe/Paris"})
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallScheduleWrite, Status: 400, Skip: 1, Times: 1})
		c.mustFail("is tracked")
		c.tainted = false
		c.refreshOnly()
		for name, value := range map[string]string{"paused": "true", "cron": "0 2 * * *", "time_zone": "Europe/Paris", "description": ""} {
			assert.Equal(t, value, c.state.Text(name))
		}
		assert.Contains(t, c.written(), "is unfinished")
		assert.Equal(t, "0 2 * * *", w.mustScheduler("GET", "/nightly", nil)["schedule"])
	})
}

func TestAPauseSinceThePlanIsNotUndoneUnannounced(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		c.written()
		p := c.set(second).plan()
		w.mustScheduler("POST", "/nightly:pause", nil)
		r := c.applyPlan(p)
		assert.Empty(t, r.errors)
		assert.Contains(t, r.warnings, "stays paused")
		time.Sleep(aDay)
		require.Empty(t, w.Jobs())
		assert.Contains(t, c.written(), "The apply sets `paused` as configured")
		assert.Equal(t, "ENABLED", c.state.Text("state"))
	})
}

func TestAHeaderOrBackoffFromOutsideIsDrift(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{"retry_count": 2})
		c.written()
		headers := func(name string) {
			w.mustScheduler("PATCH", "/nightly?updateMask=httpTarget.headers",
				values{"httpTarget": values{"headers": values{"Content-Type": "application/json", name: "other"}}})
		}
		headers("X-CloudScheduler-JobName")
		c.requireSettled()
		headers("x-goog-user-project")
		assert.Contains(t, c.written(), "`X-Goog-User-Project`")
		w.mustScheduler("PATCH", "/nightly?updateMask=retryConfig.minBackoffDuration",
			values{"retryConfig": values{"minBackoffDuration": "900s"}})
		assert.Contains(t, c.written(), "`minBackoffDuration`")
	})
}

func TestAScheduleOfARegionWithoutScheduler(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		c.provider["region"] = "europe-north9"
		c.mustFail("not a valid location", "`scheduler_region`")
		c.set(values{"scheduler_region": region}).written()
		assert.Empty(t, c.importJob("nightly").errors)
	})
}

func TestAnImportKeepsAParameterThatKMSEncrypted(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		parameters := map[string]string{
			"password": strings.Repeat("CiQA", 24), "KMSEncryptionKey": "projects/p/locations/global/keyRings/r/cryptoKeys/k",
		}
		c := w.nightly().set(values{"parameters": parameters})
		c.written()
		require.Empty(t, c.importJob("nightly").errors)
		assert.Equal(t, parameters, c.state.Map("parameters"))
	})
}

func TestAFailedUpdateOfAScheduleIsRepaired(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		c.written()
		w.fault(emulator.Fault{Effect: emulator.FailScheduleUpdate, Times: 1})
		_, err := w.scheduler("PATCH", "/nightly?updateMask=description", values{})
		require.Error(t, err)
		assert.Contains(t, c.written(), "UPDATE_FAILED")
		assert.Equal(t, "ENABLED", c.state.Text("state"))
	})
}

func TestWhatAScheduleRefuses(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		asClassic := func(path string) values { return values{"container_spec_gcs_path": nil, "template_gcs_path": path} }
		yaml := func(text string) values { return values{"container_spec_gcs_path": nil, "yaml_pipeline": text} }
		parameters := func(name, value string) values { return values{"parameters": values{name: value}} }
		for _, c := range []struct {
			says   string
			change values
		}{
			{"the hour \"25\"", values{"cron": "0 25 * * *"}}, {"Invalid time_zone", values{"time_zone": "Paris"}},
			{"Invalid schedule name", values{"name": "a/b"}}, {"Rule job-name", values{"name": "Nightly_Run"}},
			{"not an e-mail", values{"scheduler_service_account_email": "serviceAccount:" + launcher}},
			{"from 0 to 5", values{"retry_count": 6}}, {"500 characters", values{"description": strings.Repeat("é", 501)}},
			{"Conflicting", values{"template_gcs_path": "gs://bkt/classic-batch"}}, {"Missing", values{"container_spec_gcs_path": nil}},
			{"Rule label-format", values{"labels": values{"Team": "a"}}}, {"`tf-schedule`", values{"labels": values{"tf-schedule": "a"}}},
			{"Give it as `container_spec_gcs_path`", asClassic("gs://bkt/flex-batch")},
			{"cannot carry `sdk_container_image`", asClassic("gs://bkt/classic-batch").with(values{"sdk_container_image": "example.com/a:1"})},
			{"schedule-streaming", asClassic("gs://bkt/classic-streaming")},
			{"schedule-streaming", values{"container_spec_gcs_path": "gs://bkt/flex-streaming"}},
			{"schedule-streaming", values{"additional_pipeline_options": values{"streaming": "true"}}},
			{"schedule-streaming", yaml("pipeline: {}\noptions:\n  streaming: true\n")},
			{"schedule-secret", parameters("dbPassword", "hunter2")}, {"schedule-secret", parameters("url", "postgres://bob:hunter2@db/x")},
			{"schedule-secret", values{"additional_pipeline_options": values{"api_key": "hunter2"}}},
			{"schedule-secret", yaml("pipeline:\n  config:\n    password: hunter2\n")},
			{"each run would be refused", values{"container_spec_gcs_path": "gs://bkt/absent"}},
			{"too large", parameters("query", strings.Repeat("x", 800_000))},
		} {
			assert.NotContains(t, w.nightly().set(c.change).mustFail(c.says).errors, "hunter2")
		}
		assert.Zero(t, w.calls(emulator.CallScheduleWrite))

		assert.Empty(t, w.nightly().set(values{"cron": " 0  2 * * SUN\r\n", "time_zone": "utc\n", "parameters": values{
			"passwordSecretId": "db", "password": "projects/p/secrets/db/versions/1", "partitionKey": "customer", "useToken": "true",
		}}).written())
	})
}

func TestAScheduleFollowsItsTemplateAndTheProvidersDefaults(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{"worker_disk_type": "pd-ssd"})
		c.knownAtApply = []string{"container_spec_gcs_path", "cron", "parameters", "scheduler_service_account_email"}
		p := c.plan()
		assert.Equal(t, scheduleID, p.values.Text("id"))
		require.Empty(t, c.applyPlan(p).errors)
		require.Empty(t, c.apply().errors, "the unknown values turn out as they were")
		assert.Equal(t, 1, w.calls(emulator.CallScheduleWrite))
		c.knownAtApply = nil

		sent := func() string {
			require.NoError(t, w.FireSchedule("nightly"))
			return w.lastBody(emulator.CallLaunch)
		}
		c.provider["default_labels"] = values{"team": "data"}
		c.written()
		assert.Regexp(t, `"team":"data".*workerDiskType=`, sent())
		w.put("gs://bkt/flex-batch", `{"image": "example.com/flex:2", "sdkInfo": {"language": "PYTHON"}}`)
		c.written()
		before := sent()
		assert.Contains(t, before, "worker_disk_type=")

		for content, warning := range map[string]string{templates["gs://bkt/described"]: "streaming pipeline", "not JSON": "may be refused"} {
			w.put("gs://bkt/flex-batch", content)
			_, warnings := c.lastRun()
			assert.Contains(t, warnings, warning)
			c.set(values{"paused": true}).written()
			w.put("gs://bkt/flex-batch", templates["gs://bkt/described"])
			c.set(values{"paused": false}).mustFail("schedule-streaming")
			w.put("gs://bkt/flex-batch", `{"image": "example.com/flex:2", "sdkInfo": {"language": "PYTHON"}}`)
			c.written()
			assert.Equal(t, before, sent())
		}
	})
}

func TestAScheduleIsCheckedAgainstTheTemplateThatItsApplyUploads(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		requiring := func(name string) {
			w.put("gs://bkt/flex-batch", `{"image": "example.com/flex:1", "sdkInfo": {"language": "JAVA"},
				"metadata": {"name": "Flex", "parameters": [{"name": "`+name+`"}]}}`)
		}
		requiring("version")
		c := w.nightly()
		c.written()
		c.set(values{"parameters": values{"table": "orders"}}).mustFail("requires the parameter `version`", "source_version")
		p := c.set(values{"source_version": "2"}).plan()
		require.Empty(t, p.errors)
		assert.Contains(t, c.applyPlan(p).errors, "requires the parameter `version`")
		requiring("table")
		require.Empty(t, c.applyPlan(p).errors)
		c.requireSettled()
	})
}

func TestAScheduleTakesEmptyTextForUnset(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{
			"project": "", "region": "", "scheduler_region": "", "time_zone": "", "description": "", "template_gcs_path": "",
		})
		assert.Empty(t, c.written())
		assert.Equal(t, scheduleID, c.state.Text("id"))
		c.provider["region"] = "us-east1"
		assert.True(t, c.plan().replace)
		assert.Equal(t, report{}, c.destroy())
		assert.Empty(t, w.mustScheduler("GET", "", nil))
	})
}

func TestAScheduleIsReplacedAndDestroyedWithoutStoppingAJob(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{"scheduler_region": region})
		c.ordinary = w.has(emulator.DeletedScheduleKeepsName) // One of the two runs goes through the framework.
		c.written()
		p := c.set(values{"region": "us-east1"}).plan()
		assert.False(t, p.replace)
		assert.Contains(t, p.warnings, "another name or region")
		assert.True(t, c.set(values{"scheduler_region": nil}).plan().replace)
		c.set(values{"name": "daily", "region": nil}).written()
		assert.Len(t, w.mustScheduler("GET", "", nil)["jobs"], 1)

		require.NoError(t, w.FireSchedule("daily"))
		time.Sleep(10 * time.Second)
		assert.Contains(t, c.destroy().warnings, "Job "+w.newest().Id+" is still running")
		time.Sleep(2 * aDay)
		assert.Equal(t, "DONE", w.states())
		if w.has(emulator.DeletedScheduleKeepsName) {
			c.mustFail("may keep the name")
		} else {
			c.written()
			assert.Equal(t, report{}, c.destroy())
		}
	})
}

func TestAScheduleThatExistsIsImportedAndNotOverwritten(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.mustScheduler("POST", "", values{"name": scheduleID, "schedule": "0 2 * * *", "httpTarget": httpTarget(
			"/templates:launch?gcsPath=gs://bkt/classic-batch", `{"jobName": "nightly", "parameters": {"version": "version-1",
			"password": "hunter2"}, "environment": {"maxWorkers": 4, "ipConfiguration": "WORKER_IP_PRIVATE", "tempLocation": "gs://bkt/tmp",
			"additionalExperiments": ["mine"], "additionalUserLabels": {"team": "data"}}}`)})
		w.mustScheduler("POST", "", values{"name": scheduleID + "-ping", "schedule": "0 2 * * *",
			"httpTarget": values{"uri": "https://example.invalid/"}})
		c := w.classicNightly().set(values{
			"max_num_workers": 4, "use_public_ips": false, "experiments": []string{"mine"}, "labels": values{"team": "data"},
		})
		c.mustFail("already exists", "terraform import ADDRESS "+scheduleID)
		assert.Nil(t, c.state)

		assert.Contains(t, c.importJob("nightly-ping").errors, "launches no template")
		assert.Contains(t, c.importJob("absent").errors, "not found")
		for _, id := range []string{scheduleID, region + "/nightly", " nightly\n"} {
			c.provider["region"] = "us-east1"
			require.Equal(t, report{}, c.importJob(id))
		}
		c.provider["region"] = region
		for name, value := range c.parse(scheduled, c.config) {
			assert.True(t, value.IsNull() || name == "parameters" || value.Equal(c.state[name]), name)
		}
		assert.Equal(t, map[string]string{"version": "version-1"}, c.state.Map("parameters"))
		assert.Contains(t, c.written(), "The apply removes `parameters.password`,")

		writes := w.calls(emulator.CallScheduleWrite)
		require.Equal(t, report{}, c.importJob(scheduleID))
		require.Equal(t, report{}, c.apply())
		c.requireSettled()
		assert.Equal(t, writes, w.calls(emulator.CallScheduleWrite))
	})
}

func TestAScheduleWithAnyOneUnknownValueKeepsItsPlan(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.classicNightly()
		c.written()
		for _, input := range schemas().ResourceSchemas[scheduled].Block.Attributes {
			if c.knownAtApply = []string{input.Name}; input.Optional && !input.Computed || c.config[input.Name] != nil && input.Name != "name" {
				p := c.plan()
				require.False(t, p.replace, input.Name)
				require.Equal(t, report{}, p.report, input.Name)
				require.Equal(t, report{}, c.applyPlan(p), input.Name)
			}
		}
		assert.Equal(t, 1, w.calls(emulator.CallScheduleWrite))
	})
}

// A schedule's record holds hashes of its fields. Other hashes would show every user an edit from outside.
func TestASchedulesDigestIsStable(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		c.written()
		assert.Equal(t, "8306629a951f18f83a3e44430e43003e", c.state.Text("request_digest"))
	})
}

func TestTheSchedulerEndpointIsTakenAsHashicorpGoogleHasIt(t *testing.T) {
	variables := map[string]string{"GOOGLE_CLOUD_SCHEDULER_CUSTOM_ENDPOINT": "https://scheduler.example.invalid/v1/"}
	connection, err := (&dataflow{Getenv: func(name string) string { return variables[name] }}).connection(nil)
	require.NoError(t, err)
	assert.Equal(t, "https://scheduler.example.invalid", connection.SchedulerEndpoint)
}
