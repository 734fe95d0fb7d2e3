package resources

import (
	"context"
	"fmt"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// announce says how a plan restarts or reruns a job, and why. Each summary has the job's name,
// because Terraform shows only the first of several warnings with the same summary.
func (p *proposal) announce(ctx context.Context, settings *Settings) (warnings problem.List) {
	wanted, prior, d := p.wanted, p.prior, p.decision
	warn := func(summary, detail string, path ...string) {
		name := wanted.Name
		if prior != nil {
			name = prior.Name
		}
		warnings = append(warnings, problem.Warn(strings.Join(strings.Fields(fmt.Sprintf(summary, name)), " "), "%s", detail).At(path...))
	}
	fresh := prior == nil || len(p.replacedBy) > 0
	if wanted.FromSnapshot != "" && d.Action.Launches() && (fresh || (prior.Adopted == nil && wanted.FromSnapshot != prior.deployed.FromSnapshot)) {
		warn("Job %s will start from a snapshot", "The new job takes the state in snapshot "+wanted.FromSnapshot+
			", and processes again whatever came after it.", "create_from_snapshot")
	}
	because := "Because " + strings.Join(d.Causes, "; and ") + ". "
	switch {
	case prior == nil || prior.ID == "":
	case len(p.replacedBy) > 0:
		warn("Job %s will be replaced", "Because "+lifecycle.List(p.replacedBy)+" changed, or may have. The old job is treated as `on_delete` says, "+
			"and a new one starts from the beginning: the pipeline's state is not carried over, and a batch job runs again.")
	case d.Action == lifecycle.Launch:
		summary, how := p.describeLaunch()
		warn(summary, because+how+p.lastErrors(ctx, settings))
	case d.Action == lifecycle.Stop:
		warn("Job %s will be stopped", because+map[lifecycle.Action]string{
			lifecycle.Snapshot: "A snapshot keeps its state, until that expires.", lifecycle.Cancel: "It is cancelled, which may lose data in flight.",
			lifecycle.Update: "It is drained.", lifecycle.Drain: "It is drained.",
		}[wanted.Strategy])
	case d.Action == lifecycle.Undecided:
		warn("Job %s may be restarted", because+"If nothing turns out to have changed, the job is left alone. Otherwise a batch job runs again, "+
			"and a streaming job is redeployed by its `update_strategy`.")
	case d.Action.Launches():
		warn("Job %s will be "+map[bool]string{true: "updated", false: "restarted"}[d.Action == lifecycle.Update], because+p.describeStrategy())
	}
	if len(d.Deferred) > 0 {
		warn("Job %s keeps some old settings until its next launch", "The change to "+lifecycle.List(d.Deferred)+
			" is recorded, but restarts nothing, so it waits for the next launch. Change `triggers` to launch now.")
	}
	return warnings
}

func (p *proposal) describeStrategy() string {
	how := map[lifecycle.Action]string{
		lifecycle.Update:   "A replacement job takes over, with the pipeline's state. Processing may pause briefly.",
		lifecycle.Snapshot: "The job is snapshotted and cancelled, and the new one starts from the snapshot. Records written in between may be written again.",
		lifecycle.Drain:    "The job is drained, and a new one starts without its state.",
		lifecycle.Cancel:   "The job is cancelled, which may lose data in flight, and a new one starts without its state.",
	}[p.decision.Action]
	if keepsState := p.decision.Action == lifecycle.Update || p.decision.Action == lifecycle.Snapshot; keepsState && p.wanted.OnIncompatible != lifecycle.Fail {
		how += fmt.Sprintf(" If the new version is not compatible, `on_incompatible_update = %q` gives up the state.", p.wanted.OnIncompatible)
	}
	return how
}

func (p *proposal) describeLaunch() (summary, how string) {
	prior := p.prior
	switch {
	case lifecycle.ModeOf(prior.Type) == options.Batch && prior.Live():
		return "Job %s will run again", "The running job is cancelled first."
	case lifecycle.ModeOf(prior.Type) == options.Batch:
		return "Job %s will run again", "A new job runs the whole pipeline."
	case prior.Snapshot != "":
		how = "The new job resumes from snapshot " + prior.Snapshot + "."
	case p.wanted.Strategy == lifecycle.Snapshot:
		how = "The new job resumes from the snapshot that the old one was stopped into, if there is one, and otherwise starts without state."
	default:
		how = "The new job starts without the old one's state."
	}
	if prior.Live() {
		how = "The apply first waits for it to end. " + how
	}
	return "Job %s will be launched again", how
}

// lastErrors is read at plan time, when the secrets to redact are at hand, and is never stored.
func (p *proposal) lastErrors(ctx context.Context, settings *Settings) string {
	prior, wanted := p.prior, p.wanted
	if prior.State != pb.JobState_JOB_STATE_FAILED || prior.Purged || settings.Offline {
		return ""
	}
	if wanted.SecretsVersion != prior.deployed.SecretsVersion || wanted.attributes.Unknown("parameters_wo") {
		return "\n\nSee " + prior.ConsoleURL() // The job may quote secrets that are not known here.
	}
	return "\n\n" + settings.engine.Failure(ctx, prior.Ref, &prior.deployed.Spec, &wanted.Spec)
}
