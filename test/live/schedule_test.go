//go:build live

package live_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// schedulerAccount must be able to launch, and the caller to act as it.
func (p *project) schedulerAccount() string {
	if p.emulator != nil {
		return "launcher@test-project.iam.gserviceaccount.com"
	}
	const variable = "DATAFLOW_LIVE_SCHEDULER_ACCOUNT"
	require.NotEmpty(p.t, os.Getenv(variable), "set %s: see CONTRIBUTING.md", variable)
	return os.Getenv(variable)
}

// farOff is a cron that does not come due during a test.
func farOff() string { return fmt.Sprintf("0 0 1 %d *", time.Now().AddDate(0, 6, 0).Month()) }

func (p *project) deleteScheduleAtEnd() {
	p.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		assert.NoError(p.t, schedule.Delete(ctx, p.Client, p.ref(p.name)), "delete the schedule %s yourself", p.name)
	})
}

func scheduledRuns(p *project) {
	ctx, ref := p.t.Context(), p.ref(p.name)
	request := p.classicRequest(p.template(batchTemplate), p.batch(p.name))
	request.LaunchParameters.Environment.AdditionalUserLabels = schedule.Labels(p.name)
	wanted, err := schedule.Definition{
		Cron: farOff(), TimeZone: "UTC", Account: p.schedulerAccount(), Launch: launch.Request{Classic: request},
	}.Encode(ref, "")
	require.NoError(p.t, err)
	p.deleteScheduleAtEnd()
	write := &schedule.Write{Client: p.Client, Ref: ref, Wanted: wanted, Paused: true}
	require.NoError(p.t, write.Do(ctx), "a paused schedule must take an update")
	updated, err := p.UpdateSchedule(ctx, wanted)
	require.NoError(p.t, err)
	assert.Equal(p.t, schedule.Paused, updated.State, "an update must not resume")
	read := func() *schedule.Held {
		held, err := schedule.Find(ctx, p.Client, ref)
		require.NoError(p.t, err)
		return held
	}
	assert.Empty(p.t, schedule.FieldsOf(wanted).Differing(schedule.FieldsOf(read())), "the service's defaults must be no difference")
	assert.True(p.t, gcp.IsWrongState(p.RunSchedule(ctx, ref)), "the docs say that a paused schedule cannot be run")

	write.Paused, p.lastLaunch = false, time.Now()
	require.NoError(p.t, write.Do(ctx))
	job, err := schedule.RunNow(ctx, p.Client, ref, p.t.Logf)
	require.NoError(p.t, err)
	showsAs := func(outcome schedule.Outcome) func() bool {
		return func() bool {
			jobs, err := schedule.RecentJobs(ctx, p.Client, ref)
			require.NoError(p.t, err)
			last, err := schedule.LastRun(ctx, p.Client, ref.ID, read(), jobs)
			require.NoError(p.t, err)
			return last.Outcome == outcome && last.Job.GetId() == job.ID
		}
	}
	p.within(time.Minute, "the attempt is matched with its job", showsAs(schedule.Running))
	require.NoError(p.t, p.RunSchedule(ctx, ref))
	p.within(2*time.Minute, "a launch beside it shows as ALREADY_EXISTS", showsAs(schedule.Skipped))

	require.NoError(p.t, schedule.Delete(ctx, p.Client, ref))
	gone, err := p.Schedule(ctx, ref)
	require.NoError(p.t, err)
	assert.Nil(p.t, gone, "a deleted schedule must read as NOT_FOUND")
	p.await(job.ID, done)
	_, err = p.CreateSchedule(ctx, p.Location, wanted)
	p.settle(emulator.DeletedScheduleKeepsName, !p.accepted(err))
}

func scheduleThroughTerraform(p *project) {
	p.deleteScheduleAtEnd()
	r := p.resource("dataflow_schedule", attributes{
		"template_gcs_path": p.template(batchTemplate), "parameters": p.batchParameters(), "max_num_workers": 1,
		"scheduler_service_account_email": p.schedulerAccount(), "cron": "* * * * *", "paused": true,
	})
	r.apply(nil)
	r.apply(attributes{"cron": farOff(), "time_zone": "Europe/Paris", "paused": false})
	assert.Nil(p.t, r.Attributes(r.kind + ".job")["last_run_time"], "it fired while it was paused, or made up for that")
	assert.NotNil(p.t, r.Attributes(r.kind + ".job")["next_run_time"])

	r.CLI, p.lastLaunch = testenv.Tool(p.t, "terraform-1.15"), time.Now()
	r.Write("action.tf", `action "dataflow_run_schedule" "now" {
	  config {
	    schedule   = dataflow_schedule.job.id
	    wait_until = "done"
	  }
	}`)
	assert.Contains(p.t, r.Run("apply", "-auto-approve", "-invoke=action.dataflow_run_schedule.now"), "is DONE")
	r.Run("apply", "-auto-approve", "-refresh-only")
	assert.Equal(p.t, "succeeded", r.Attributes(r.kind + ".job")["last_run_outcome"])
	r.Run("destroy", "-auto-approve")
}
