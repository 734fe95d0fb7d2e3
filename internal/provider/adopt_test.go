package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func TestImportRestartsNothing(t *testing.T) {
	for name, start := range map[string]func(*world) *core{
		"classic": (*world).classicStreaming, "flex": (*world).flexStreaming, "streaming": (*world).javaStreaming, "batch": (*world).javaBatch,
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				w.Configure(func(s *emulator.Settings) { s.BatchRun = emulator.Duration(time.Hour) })
				c := start(w).set(values{"triggers": values{"a": "b"}, "subnetwork": "regions/europe-west1/subnetworks/a",
					"experiments": []string{"mine"}}).launched()
				id := c.jobID()
				for _, reference := range []string{c.state.Text("id"), project + "/" + region + "/" + id, region + "/" + id, " " + id + "\n", "orders",
					region + "/orders"} {
					require.Equal(t, report{}, c.importJob(reference), reference)
					assert.Regexp(t, "^[^\n]*could not be verified[^\n]*`experiments.mine`[^\n]*\n$", c.mustApply("none").warnings)
					assert.Equal(t, id, c.jobID())
				}
				c.set(values{"triggers": nil})
				assert.Contains(t, c.plan().warnings, "`triggers.a` changed")
				require.Empty(t, c.importJob(id).errors)
				assert.Empty(t, c.destroy().errors)
				assert.Contains(t, []string{"DRAINED", "CANCELLED"}, w.states())
			})
		})
	}
}

func TestAfterImportAReportedDifferenceDeploys(t *testing.T) {
	for cause, change := range map[string]values{
		"machine_type": {"machine_type": "n2-standard-8"}, "parameters.version": second,
		"template_gcs_path": {"template_gcs_path": "gs://dataflow-templates/latest/Stream"},
	} {
		t.Run(cause, func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				c := w.classicStreaming().launched()
				require.Empty(t, c.importJob(c.jobID()).errors)
				assert.Contains(t, c.set(change).mustApply("update").warnings, "`"+cause+"` changed")
			})
		})
	}
}

func TestARefreshTakesOffTheFrameworksMarkOfAnImport(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.classicStreaming()
		require.Empty(t, c.importJob(w.launchOutside("orders", nil)).errors)
		assert.NotContains(t, decodePrivate(c.private), "import_before_read")
	})
}

func TestImportErrors(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		ids := w.addBystanders()
		c := w.javaBatch()
		for reference, want := range map[string]string{
			ids[0]: "Import it as a dataflow_streaming_job", "absent": `no active job named "absent"`, "2020-01-01_00_00_00-1": "Job not found",
			"europe-west1-b/" + ids[1]: "is not a region", "a/b/c/d": "is not of the form",
		} {
			assert.Contains(t, c.importJob(reference).errors, want)
		}
		w.launchOutside("orders", nil)
		c.provider["region"] = nil
		assert.Contains(t, c.importJob("orders").errors, "ambiguous")
	})
}

func (c *core) moveFrom(kind string, schemaVersion int64, old values) report {
	text, _ := json.Marshal(old)
	response, err := NewServer(Environment{}).MoveResourceState(context.Background(), &tfprotov6.MoveResourceStateRequest{
		SourceProviderAddress: "google", SourceTypeName: kind, SourceSchemaVersion: schemaVersion, SourceState: &tfprotov6.RawState{JSON: text},
		TargetTypeName: c.kind,
	})
	require.NoError(c.t, err)
	var r report
	if r.add(response.Diagnostics) {
		c.instance = instance{state: c.decode(c.kind, response.TargetState), private: response.TargetPrivate}
	}
	return r
}

func googleState(id string) values {
	return base().with(values{
		"id": id, "job_id": id, "project": project, "region": nil, "zone": "", "max_workers": 10, "machine_type": "", "on_delete": "cancel",
		"labels": values{"goog-dataflow-provided-template-name": "x"}, "effective_labels": values{"goog-terraform-provisioned": "true"},
		"state": "JOB_STATE_RUNNING", "type": "JOB_TYPE_STREAMING", "enable_streaming_engine": true, "additional_experiments": []string{},
		"unheard_of": 1,
	})
}

func TestMovingAClassicJob(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().set(values{"region": region}).launched()
		old := googleState(c.jobID()).with(values{"template_gcs_path": "gs://bkt/classic-streaming", "temp_gcs_location": "gs://bkt/tmp/"})
		c.provider["region"] = "us-east1"
		move := func(changes values) { require.Empty(t, c.moveFrom("google_dataflow_job", 1, old.with(changes)).errors) }

		move(nil)
		assert.Empty(t, c.mustApply("none").warnings)
		assert.Equal(t, region, c.state.Text("region"))

		move(values{"parameters": values{"version": "version-1", "topic": "removed"}})
		assert.Contains(t, c.plan().warnings, "`parameters.topic` changed")

		move(values{"deletion_policy": "PREVENT"})
		assert.Contains(t, c.destroy().errors, "protected")

		// That provider keeps the values of an update that failed, and the id of a job that was replaced.
		move(second)
		assert.Equal(t, "update", c.set(second).plan().action())
		next := w.launchOutside("orders",
			second.with(values{"update": true, "environment": values{"enableStreamingEngine": true, "maxWorkers": 10}}))
		c.mustApply("none")
		assert.Equal(t, next, c.jobID())

		move(nil)
		assert.Empty(t, c.destroy().errors)
		assert.Equal(t, "UPDATED CANCELLED", w.states())
	})
}

func TestMovingAFlexJobWithReadBackValues(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.flexStreaming().launched()
		require.Empty(t, c.moveFrom("google_dataflow_flex_template_job", 0, googleState(c.jobID()).with(values{
			"container_spec_gcs_path": "gs://bkt/flex-streaming", "num_workers": 1, "machine_type": "n1-standard-1", "network": "default",
			"parameters": values{"version": "version-1", "workerMachineType": "n1-standard-1"}, "staging_location": "gs://dataflow-staging/staging",
			"additional_experiments": []string{"added_by_the_service"}, "additional_pipeline_options": []string{"a=b"},
		})).errors)
		assert.Empty(t, c.mustApply("none").warnings)
		assert.Equal(t, "RUNNING", w.states())
	})
}

func TestMovingAPurgedBatchJobRunsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicBatch()
		require.Empty(t, c.moveFrom("google_dataflow_job", 1, googleState("2020-01-01_00_00_00-1").with(values{
			"template_gcs_path": "gs://bkt/classic-batch", "type": "JOB_TYPE_BATCH",
		})).errors)
		c.mustApply("none")
		assert.Empty(t, w.Jobs())
		assert.NotEmpty(t, c.moveFrom("google_dataflow_flex_template_job", 1, googleState("x")).errors)
		assert.Contains(t, c.moveFrom("google_dataflow_job", 2, googleState("x")).errors, "not in a known form")
	})
}

func TestStateThatLostItsPrivatePartRestartsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.flexStreaming().launched()
		c.private = nil
		time.Sleep(time.Minute)
		c.mustApply("none")
		c.set(second).mustApply("update")
	})
}

func TestAnImportByAnEarlierIDAdoptsTheJobThatRunsNow(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().launched()
		first := c.jobID()
		c.set(second).set(values{"triggers": values{"a": "b"}}).mustApply("update")
		time.Sleep(time.Minute)
		require.Empty(t, c.importJob(first).errors)
		c.set(values{"triggers": nil}).mustApply("none")
		assert.Equal(t, w.newest().Id, c.jobID())
	})
}

func TestAnImportedGoJobEchoesADurationInItsOwnSpelling(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		flags := values{"beam:option:go_options:v1": values{"options": values{"window": "5m0s", "delay": "0s"}}}
		job := w.mustOutside("POST", "/jobs", values{
			"name": "orders", "type": "JOB_TYPE_STREAMING", "environment": values{"sdkPipelineOptions": flags},
		})
		time.Sleep(time.Minute)
		c := w.resource(flex, values{"name": "orders", "container_spec_gcs_path": "gs://bkt/flex-streaming"})
		require.Empty(t, c.importJob(fmt.Sprint(job["id"])).errors)
		assert.Equal(t, "update", c.set(values{"parameters": values{"window": "6m", "delay": "0"}}).plan().action())
		assert.Equal(t, "none", c.set(values{"parameters": values{"window": "5m", "delay": "0"}}).plan().action())
	})
}

func TestAnUpdateKeepsTheEngineThatAnImportedJobHas(t *testing.T) {
	for name, start := range map[string]func(*world) *core{"classic": (*world).classicStreaming, "flex": (*world).flexStreaming} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				c := start(w).launched()
				require.Empty(t, c.importJob(c.jobID()).errors)
				c.set(values{"enable_streaming_engine": nil}).mustApply("none")
				c.set(second).mustApply("update")
				assert.Contains(t, w.newest().Environment.Experiments, "enable_streaming_engine")
			})
		})
	}
}

func TestAnUpdateSendsTheEngineOnceIfTheTemplateDeclaresIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.put("gs://bkt/flex-streaming", `{"image": "example.com/f:1", "sdkInfo": {"language": "JAVA"},
			"defaultEnvironment": {"enableStreamingEngine": true},
			"metadata": {"streaming": true, "parameters": [{"name": "enableStreamingEngine"}]}}`)
		c := w.flexStreaming().set(values{"enable_streaming_engine": nil, "parameters": values{"enableStreamingEngine": "true"}}).launched()
		c.set(values{"disk_size_gb": 50}).mustApply("update")
		assert.Equal(t, 1, strings.Count(w.lastBody(emulator.CallLaunch), "enableStreamingEngine"))
	})
}

func TestAParameterThatBecomesASecretWhichIsNotKnownYetIsNoChange(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().set(values{"parameters_wo": values{"password": "opensesame"}}).launched()
		require.Empty(t, c.moveFrom("google_dataflow_job", 1, googleState(c.jobID()).with(values{
			"template_gcs_path": "gs://bkt/classic-streaming", "parameters": values{"version": "version-1", "password": "opensesame"},
		})).errors)
		c.refreshOnly()
		assert.Empty(t, c.applyPlan(c.planUnknown("parameters_wo")).errors)
		assert.Equal(t, "RUNNING", w.states())
	})
}

func TestABatchJobThatHashicorpGoogleSawThroughIsNotRunAgain(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.mustOutside("POST", "/templates:launch?gcsPath=gs://bkt/classic-batch", version("1").with(values{
			"jobName": "orders", "environment": values{"additionalUserLabels": values{"goog-terraform-provisioned": "true"}},
		}))
		time.Sleep(time.Hour)
		c := w.classicBatch()
		c.mustFail("Job has already run", "terraform import")
		require.Empty(t, c.importJob(w.newest().Id).errors)
		c.mustApply("none")
		assert.Equal(t, "DONE", w.states())

		w.classicBatch().set(second).mustApply("launch")
	})
}
