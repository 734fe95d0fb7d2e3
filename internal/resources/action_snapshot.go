package resources

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action/schema"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

var takeSnapshot = operation{
	name: "dataflow_take_snapshot",
	doc: "Takes a snapshot of a running streaming job, waits until it is ready, and prints its id and expiry. The job stops processing " +
		"while it is taken. No state tracks the snapshot: it lasts until it expires.",
	attributes: func() map[string]schema.Attribute {
		return map[string]schema.Attribute{
			"job_id": schema.StringAttribute{Required: true,
				MarkdownDescription: "The job: its id, its name, or `projects/P/locations/R/jobs/ID`."},
			"project":     argument("Project ID. Defaults to the one in `job_id`, then to the provider's."),
			"region":      argument("Region. Defaults to the one in `job_id`. Without one the provider's is searched, and then all."),
			"ttl":         argument("How long the snapshot lasts, from `1h` to `30d`. Defaults to `7d`."),
			"sources":     schema.BoolAttribute{Optional: true, MarkdownDescription: sourcesDoc},
			"description": argument("Any text."),
			"timeout":     argument("How long to wait. Defaults to `1h`. The snapshot goes on past it, and after an interrupt."),
		}
	},
	check: func(config Object) (problems problem.List) {
		snapshotTTL(&problems, config.Text("ttl"), "ttl")
		duration(&problems, config.Text("timeout"), 0, "timeout")
		if _, err := lifecycle.ParseRef(config.Text("job_id")); err != nil && !config.Unknown("job_id") {
			problems = append(problems, problem.New("Invalid job_id", "%w.", err).At("job_id"))
		}
		return problems
	},
	invoke: func(ctx context.Context, settings *Settings, config Object, p *progress) error {
		ctx, cancel := context.WithTimeout(ctx, duration(new(problem.List), config.Text("timeout"), time.Hour))
		defer cancel()
		job, err := settings.findJob(ctx, config.Text("job_id"), config)
		if err != nil {
			return err
		}
		p.say("Asking for a snapshot of job %s", job.ID)
		ttl := snapshotTTL(new(problem.List), config.Text("ttl"))
		taken, err := settings.engine.BeginSnapshot(ctx, lifecycle.SnapshotRequest{
			Job: job, TTL: ttl, Sources: config.Text("sources") != "false", Description: config.Text("description"),
		})
		if err != nil {
			return problem.From(err, "Cannot take the snapshot").At("job_id")
		}
		p.say("Waiting for snapshot %s", taken.Id)
		if taken, err = settings.engine.AwaitSnapshot(ctx, job, taken); err != nil {
			return err
		}
		p.say("Snapshot %s is ready, and expires at %s", gcp.Ref{Location: job.Location, ID: taken.Id}.Path("snapshots"),
			cmp.Or(schedule.Stamp(lifecycle.Expiry(taken)), "a time that the service does not tell"))
		return nil
	},
}
