package provider

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/tfversion"
	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func scheduleBlock(lines ...string) string {
	return block(scheduled, append(lines, `name = "nightly"`, `cron = "0 0 29 2 *"`, `scheduler_service_account_email = "`+launcher+`"`)...)
}

const flexBatchSource = `container_spec_gcs_path = "gs://bkt/flex-batch"`

// This also shows that a CLI without actions loads the provider.
func TestAccASchedule(t *testing.T) {
	config := func(release string) string {
		return `resource "terraform_data" "template" {
		  input            = "gs://bkt/flex-batch"
		  triggers_replace = "` + release + `"
		}
		` + scheduleBlock("container_spec_gcs_path = terraform_data.template.output", "lifecycle { ignore_changes = [paused] }")
	}
	s := newShell(t, config("1"))
	assert.NotContains(t, s.Apply(), "Warning")
	s.mustScheduler(http.MethodPost, "/nightly:pause", nil)
	s.mustScheduler(http.MethodPatch, "/nightly?updateMask=schedule", values{"schedule": "0 0 1 1 *"})
	s.configure(config("2"))
	assert.Contains(t, s.Apply(), `"0 0 1 1 *" -> "0 0 29 2 *"`)
	assert.Equal(t, "PAUSED", s.Attributes(scheduled + ".job")["state"])
	s.mustScheduler(http.MethodDelete, "/nightly", nil)
	assert.Contains(t, s.Apply(), "Schedule nightly is gone")
	s.configure(strings.Replace(config("2"), "nightly", "daily", 1))
	assert.Contains(t, s.Run("apply", "-auto-approve"), "1 added, 0 changed, 1 destroyed")
	s.Run("destroy", "-auto-approve")
	assert.Empty(t, s.mustScheduler(http.MethodGet, "", nil))
	assert.Empty(t, s.Jobs())
}

func TestAccActions(t *testing.T) {
	requireCLI(t, tfversion.Version1_14_0)
	s := newShell(t, block(classic, named, classicSource)+scheduleBlock(flexBatchSource, `lifecycle {
	  action_trigger {
	    events  = [after_create]
	    actions = [action.dataflow_run_schedule.now]
	  }
	}`)+`action "dataflow_run_schedule" "now" {
	  config {
	    schedule   = dataflow_schedule.job.id
	    wait_until = "done"
	  }
	}
	action "dataflow_take_snapshot" "orders" {
	  config { job_id = dataflow_classic_template_job.job.id }
	}`)
	assert.Contains(t, s.Apply(), "is DONE")
	assert.Contains(t, s.Run("apply", "-auto-approve", "-invoke=action.dataflow_take_snapshot.orders"), "is ready, and expires at")
	s.fault(emulator.Fault{Effect: emulator.FailLauncher, Message: "No such table."})
	assert.Contains(t, s.Expect(1, "apply", "-auto-approve", "-invoke=action.dataflow_run_schedule.now"), "No such table.")
	assert.Len(t, s.Jobs(), 3)
}

func TestAccQueryImportsSchedules(t *testing.T) {
	requireCLI(t, tfversion.Version1_14_0)
	s := newShell(t, scheduleBlock(flexBatchSource))
	s.Run("apply", "-auto-approve")
	for name, target := range map[string]values{
		"inline": httpTarget("/flexTemplates:launch", `{"launchParameter": {"jobName": "inline", "parameters": {"table": "orders"},
			"containerSpec": {"image": "example.com/a:1", "sdkInfo": {"language": "GO"}, "metadata": {"parameters": [{"name": "table"}]}},
			"launchOptions": {"ft_launch_timeout_secs": "900"}, "environment": {"tempLocation": "gs://bkt/a", "stagingLocation": "gs://bkt/b",
			"flexrsGoal": "FLEXRS_COST_OPTIMIZED", "autoscalingAlgorithm": "AUTOSCALING_ALGORITHM_BASIC", "diskSizeGb": 50,
			"enableLauncherVmSerialPortLogging": true, "additionalPipelineOptions": ["mine=1"]}}}`),
		"ping": {"uri": "https://example.invalid/"},
	} {
		s.mustScheduler(http.MethodPost, "", values{"name": strings.Replace(scheduleID, "nightly", name, 1), "schedule": "0 0 29 2 *",
			"httpTarget": target})
	}
	s.Write("found.tfquery.hcl", "list \"dataflow_schedule\" \"found\" {\n  provider = dataflow\n}\n")
	assert.NotRegexp(t, "nightly|ping", s.Run("query", "-generate-config-out=generated.tf"))
	output := s.Apply()
	assert.Contains(t, output, "1 imported")
	assert.NotContains(t, output, "Warning", "the generated configuration launches the same")
}

func TestAccIgnoredEditsOfASchedule(t *testing.T) {
	config := func(ignored string) string {
		return scheduleBlock(flexBatchSource, `time_zone = "Europe/Paris"`, "retry_count = 2", "max_num_workers = 5",
			`parameters = { version = "one" }`, "lifecycle { ignore_changes = "+ignored+" }")
	}
	s := newShell(t, config("[max_num_workers, parameters]"))
	s.Apply()
	s.editLaunch(`"maxWorkers":5`, `"maxWorkers":50`, `"one"`, `"two"`)
	s.Expect(0, "plan", "-detailed-exitcode")
	s.configure(config("all"))
	s.Expect(0, "plan", "-detailed-exitcode")
}
