package provider

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// editLaunch replaces pairs of texts in the body of the schedule, as someone other than Terraform.
func (w *world) editLaunch(pairs ...string) {
	target, _ := w.mustScheduler("GET", "/nightly", nil)["httpTarget"].(map[string]any)
	body, err := base64.StdEncoding.DecodeString(fmt.Sprint(target["body"]))
	require.NoError(w.t, err)
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(w.t, string(body), pairs[i])
	}
	target["body"] = base64.StdEncoding.EncodeToString([]byte(strings.NewReplacer(pairs...).Replace(string(body))))
	w.mustScheduler("PATCH", "/nightly?updateMask=httpTarget", values{"httpTarget": target})
}

func TestAStrangersJobIsNoRunOfTheSchedule(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.flexStreaming().set(values{"name": "nightly"}).launched()
		c := w.nightly()
		check := func(said string) {
			t.Helper()
			assert.Regexp(t, w.newest().Id+".* is not a run of this schedule.*another `name`", said)
			assert.NotContains(t, said, "cancel")
		}
		check(c.written())
		time.Sleep(3 * time.Hour)
		outcome, warnings := c.lastRun()
		assert.Equal(t, "skipped", outcome)
		check(warnings)
		_, r := c.runNow(nil)
		check(r.errors)
		assert.NotRegexp(t, "cancel|goes on", c.destroy().warnings)
	})
}

func TestAQueuedRunOfAScheduleIsNotTakenForAStrangers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.Configure(func(s *emulator.Settings) {
			s.Queued, s.Switches = emulator.Duration(time.Hour), []emulator.Switch{emulator.QueuedHidesLabels}
		})
		c := w.nightly()
		c.written()
		for range 2 {
			require.NoError(t, w.FireSchedule("nightly"))
			time.Sleep(time.Minute)
		}
		_, warnings := c.lastRun()
		assert.Contains(t, warnings, "is blocked")
		assert.NotContains(t, warnings, "is not a run")
	})
}

func TestARunWithoutTheLabelIsNeverToBeCancelled(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.Configure(func(s *emulator.Settings) { s.BatchRun = emulator.Duration(3 * aDay) })
		w.mustScheduler("POST", "", values{"name": scheduleID, "schedule": "0 2 * * *", "httpTarget": httpTarget(
			"/templates:launch?gcsPath=gs://bkt/classic-batch", `{"jobName": "nightly", "environment": {"tempLocation": "gs://bkt/tmp"}}`)})
		time.Sleep(aDay + 3*time.Hour)
		c := w.classicNightly()
		for _, said := range []string{c.importJob("nightly").warnings, c.destroy().warnings} {
			assert.Contains(t, said, w.newest().Id)
			assert.NotRegexp(t, "cancel|is not a run", said)
		}
	})
}

func TestAScheduleShowsARunThatPausedOrFailedAfterASkip(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.Configure(func(s *emulator.Settings) { s.BatchRun = emulator.Duration(time.Hour) })
		c := w.classicNightly().set(values{"cron": "0 12 * * *"})
		c.written()
		w.fault(emulator.Fault{Effect: emulator.FailRun, Message: "Out of memory.", Times: 1})
		require.NoError(t, w.FireSchedule("nightly"))
		id := w.newest().Id
		require.NoError(t, w.FireSchedule("nightly"))
		time.Sleep(70 * time.Minute)
		outcome, warnings := c.lastRun()
		assert.Equal(t, []string{"failed", id}, []string{outcome, c.state.Text("last_job_id")})
		assert.Contains(t, warnings, "Out of memory.")
		assert.Equal(t, 1, strings.Count(warnings, "Last run of"))

		require.NoError(t, w.FireSchedule("nightly"))
		time.Sleep(10 * time.Minute)
		require.NoError(t, w.PauseJob(w.newest().Id, "Disk full."))
		for _, wait := range []time.Duration{10 * time.Minute, aDay} {
			time.Sleep(wait)
			_, warnings = c.lastRun()
			assert.Regexp(t, "is paused.*jobs resume "+w.newest().Id+".*Disk full.", warnings)
			assert.NotContains(t, warnings, "Let it end")
		}
		assert.Contains(t, c.destroy().warnings, "is still paused")
	})
}

// Terraform's ignore_changes puts the refreshed values into the configuration.
func TestAnEditOfASchedulesLaunchCanBeIgnored(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{
			"max_num_workers": 5, "worker_disk_type": "pd-ssd", "labels": values{"team": "data"}, "experiments": []string{"one"},
			"additional_pipeline_options": values{"shards": "2"},
		})
		c.written()
		w.editLaunch(`"maxWorkers":5`, `"maxWorkers":50,"machineType":"n2-highmem-4"`, "version-1", "version-9", "pd-ssd", "pd-standard",
			`"data"`, `"ops"`, `"one"`, `"two"`, "shards=2", "shards=3")
		assert.Regexp(t, "`machine_type`.*`max_num_workers`|`max_num_workers`.*`machine_type`", c.plan().warnings)
		c.set(version("9")).set(values{
			"max_num_workers": 50, "machine_type": "n2-highmem-4", "labels": values{"team": "ops"},
			"worker_disk_type": "compute.googleapis.com/projects//zones//diskTypes/pd-standard",
			"experiments":      []string{"two"}, "additional_pipeline_options": values{"shards": "3"},
		})
		c.requireSettled()
		c.refreshOnly()
		w.editLaunch(`"maxWorkers":50`, `"maxWorkers":5`)
		c.set(values{"max_num_workers": 5}).requireSettled()

		w.editLaunch(`"version-9"`, `"postgres://bob:hunter2@db/x","added":"hunter2"`, "n2-highmem-4", "postgres://bob:hunter2@db/x")
		c.refreshOnly()
		assert.NotContains(t, fmt.Sprint(c.state)+decodePrivate(c.private), "hunter2")
		assert.Contains(t, c.written(), "removes `parameters.added`")
	})
}

func TestAnOptionAmongASchedulesParametersIsNotGivenTwiceByARefresh(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{"parameters": values{"maxNumWorkers": "5"}})
		c.written()
		w.editLaunch(`"maxWorkers":5`, `"maxWorkers":50`)
		c.refreshOnly()
		assert.True(t, c.state["max_num_workers"].IsNull())
		assert.Contains(t, c.written(), "`max_num_workers`")
	})
}

func TestAScheduleWhoseContainerWasSwappedForAPathIsPlannedBack(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly().set(values{
			"container_spec_gcs_path": nil, "container_spec": values{"image": "example.com/flex:1", "sdk_language": "JAVA"},
		})
		c.written()
		w.mustScheduler("PATCH", "/nightly?updateMask=httpTarget", values{"httpTarget": httpTarget("/flexTemplates:launch",
			`{"launchParameter": {"jobName": "nightly", "containerSpecGcsPath": "gs://bkt/flex-batch"}}`)})
		assert.Regexp(t, "`container_spec.image`.*removes `container_spec_gcs_path`", c.written())
	})
}

func TestATakeoverOfAScheduleSaysWhatItRemoves(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		target := httpTarget("/flexTemplates:launch", `{"launchParameter": {"jobName": "nightly", "containerSpecGcsPath": "gs://bkt/flex-batch",
			"parameters": {"version": "0", "password": "hunter2"}, "environment": {"additionalPipelineOptions": ["api_key=hunter2"]}}}`)
		target["headers"] = values{"Content-Type": "application/json", "X-Goog-User-Project": "other"}
		w.mustScheduler("POST", "", values{"name": scheduleID, "schedule": "0 2 * * *", "httpTarget": target,
			"retryConfig": values{"retryCount": 3, "minBackoffDuration": "60s"}})
		c := w.nightly().set(values{"retry_count": 3})
		require.Empty(t, c.importJob("nightly").errors)
		for _, c.knownAtApply = range [][]string{nil, {"container_spec_gcs_path"}} {
			_, removed, _ := strings.Cut(c.plan().warnings, "removes")
			for _, name := range []string{"parameters.password", "X-Goog-User-Project", "minBackoffDuration", "api_key"} {
				assert.Contains(t, removed, name)
			}
			assert.NotRegexp(t, "parameters.version|hunter2", removed)
		}
	})
}

func TestAScheduleNamesTheDefaultThatChangesIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		shards := func(count string) (warnings string) {
			c.provider["default_options"] = values{
				"temp_location": "gs://bkt/tmp", "additional_pipeline_options": values{"shards": count, "mode": "a"},
			}
			return c.written()
		}
		shards("1")
		warnings := shards("2")
		assert.Contains(t, warnings, "`additional_pipeline_options.shards`")
		assert.NotContains(t, warnings, "mode")

		c.provider["default_labels"] = values{"team": "data"}
		assert.Empty(t, c.written(), "the plan shows it")
		require.Equal(t, report{}, c.importJob("nightly"))
		c.requireSettled()
	})
}

func TestASavedPlanOfAScheduleSaysWhatItFinds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.nightly()
		c.written()
		p := c.set(second).plan()
		w.mustScheduler("DELETE", "/nightly", nil)
		assert.Contains(t, c.applyPlan(p).warnings, "was created again")
		p = c.set(version("3")).plan()
		w.editLaunch(`"version-2"`, `"version-2","added":"1"`)
		assert.Contains(t, c.applyPlan(p).warnings, "`parameters.added`")
	})
}

func TestWhatAScheduleWarnsOf(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		as := func(email string) values { return values{"scheduler_service_account_email": email} }
		reading := func(text string) values {
			return values{"container_spec_gcs_path": nil, "parameters": nil, "yaml_pipeline": "pipeline:\n  transforms:\n    - " + text + "\n"}
		}
		const doubts = "another project|no service account|may never end|step"
		for says, change := range map[string]values{
			"of another project": as("l@other-proj.iam.gserviceaccount.com"), "no service account": as("bob@acme.com"),
			"project other,": as("other@appspot.gserviceaccount.com"), "step of 90": {"cron": "*/90 * * * *"},
			"ReadFromPubSub": reading("type: ReadFromPubSub"), "ReadFromKafka": reading(`{"type": "ReadFromKafka"}`),
		} {
			assert.Contains(t, w.nightly().set(change).plan().warnings, says)
		}
		for _, change := range []values{
			as("123-compute@developer.gserviceaccount.com"), as(project + "@appspot.gserviceaccount.com"), {"cron": "*/60 */24 * * *"},
			reading("type: Create # type: ReadFromPubSub"), reading("{type: ReadFromKafka, config: {max_read_time_seconds: 60}}"),
		} {
			assert.NotRegexp(t, doubts, w.nightly().set(change).plan().warnings)
		}
	})
}

func TestAScheduleAndItsActionsNameTheCause(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.nightly().set(values{"cron": "0 2 * * Monday"}).mustFail("MON")
		assert.Equal(t, 1, strings.Count(w.nightly().set(values{"timeouts": values{"create": "5 min"}}).validate().errors, "5 min"))
		assert.Empty(t, w.nightly().set(values{"timeouts": values{"create": "7d"}}).validate().errors)

		c := w.nightly()
		c.written()
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallScheduleRun, Status: 503, Times: 1})
		progress, r := c.runNow(values{"timeout": "20s"})
		assert.Contains(t, progress, "HTTP 503")
		assert.Contains(t, r.errors, "HTTP 503")

		job := w.javaStreaming().launched()
		progress, r = job.invoke(snapshotAction, values{"job_id": job.state.Text("name")})
		assert.Equal(t, report{}, r)
		assert.Contains(t, progress, "snapshot of job "+job.jobID())
		_, r = job.invoke(snapshotAction, values{"job_id": "absent"})
		assert.Contains(t, r.errors, "Job not found")

		w.editLaunch(`"version-1"`, `"version-1",`)
		assert.Contains(t, w.nightly().importJob("nightly").errors, "is not valid JSON")
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallScheduleRead, Status: 403})
		_, r = c.runNow(nil)
		for _, said := range []string{c.plan().errors, w.nightly().importJob("nightly").errors, r.errors} {
			assert.Contains(t, said, "roles/cloudscheduler.viewer")
		}
	})
}
