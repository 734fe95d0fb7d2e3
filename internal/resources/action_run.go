package resources

import (
	"context"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

var runSchedule = operation{
	name: "dataflow_run_schedule",
	doc: "Runs a schedule now. Scheduler launches the job as the schedule's own account, so this also proves that account's permissions. " +
		"It fails, and launches nothing, while the schedule is paused or a run is active.",
	attributes: func() map[string]schema.Attribute {
		return map[string]schema.Attribute{
			"schedule": schema.StringAttribute{Required: true,
				MarkdownDescription: "The `id` of a `dataflow_schedule`, or its name in the provider's project and region."},
			"wait_until": argument("How far the job must get: `launched`, `running` (default; `launched` for FlexRS) or `done`."),
			"timeout": argument("How long to wait. Defaults to `30m`, or to `24h` with `wait_until = \"done\"`. " +
				"The job goes on past it, and after an interrupt."),
		}
	},
	check: func(config Object) problem.List {
		_, _, problems := readRun(config)
		if _, err := schedule.ParseRef(config.Text("schedule")); err != nil && !config.Unknown("schedule") {
			problems = append(problems, problem.From(err, "").At("schedule"))
		}
		return problems
	},
	invoke: func(ctx context.Context, settings *Settings, config Object, p *progress) error {
		until, limit, _ := readRun(config)
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		ref, err := settings.resolve(config.Text("schedule"), nil)
		if err != nil {
			return err
		}
		job, err := schedule.RunNow(ctx, settings.Client, ref, p.say)
		if err != nil {
			return err
		}
		if p.say("Launched job %s: %s", job.ID, job.ConsoleURL()); until == pipeline.Launched || (job.MayQueue && !config.given("wait_until")) {
			return nil
		}
		return followRun(ctx, settings, job.Ref, until, p)
	},
}

func readRun(config Object) (until pipeline.Milestone, limit time.Duration, problems problem.List) {
	until, limit = choiceAt(&problems, config, []string{"wait_until"}, pipeline.Running, pipeline.Launched, pipeline.Done), usualWait
	if until == pipeline.Done {
		limit = day
	}
	limit = duration(&problems, config.Text("timeout"), limit, "timeout")
	return until, limit, problems
}

func followRun(ctx context.Context, settings *Settings, ref gcp.Ref, until pipeline.Milestone, p *progress) error {
	job, err := settings.engine.Follow(ctx, ref, func(job *pb.Job) bool {
		state := job.CurrentState
		p.say("Job %s is %s", ref.ID, strings.TrimPrefix(state.String(), "JOB_STATE_"))
		return state == pb.JobState_JOB_STATE_PAUSED || (state == pb.JobState_JOB_STATE_RUNNING && until == pipeline.Running) ||
			job.Type == pb.JobType_JOB_TYPE_STREAMING
	})
	switch state := job.GetCurrentState(); {
	case err != nil:
		return problem.New("Wait for the job ended early", "Job %s was launched and goes on, but %w.\n\nSee %s", ref.ID, err, ref.ConsoleURL())
	case state == pb.JobState_JOB_STATE_PAUSED:
		return problem.New("Job is paused", "Job %s paused before it was done. %s\n\n%s", ref.ID, lifecycle.ResumeAdvice(ref),
			errorsOfJob(ctx, settings, ref))
	case pipeline.Ended(state) && state != pb.JobState_JOB_STATE_DONE:
		return problem.New("Job did not succeed", "Job %s ended in %s.\n\n%s", ref.ID, state, errorsOfJob(ctx, settings, ref))
	case job.Type == pb.JobType_JOB_TYPE_STREAMING:
		return problem.New("Schedule has launched a streaming job", "Job %s will not end by itself, and no later run can start beside it."+
			"\n\nSee %s", ref.ID, ref.ConsoleURL())
	}
	return nil
}
