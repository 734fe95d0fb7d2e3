package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Decision is what a change needs, and why.
type Decision struct {
	Action Action
	// Causes are sentences without their full stop.
	Causes []string
	// Deferred names what is recorded now but reaches no job before the next launch.
	Deferred []string
	// Undeployed names the write-only parameters that were added or removed, of which nothing else shows a change.
	Undeployed []string
	// TriesScaling is set on an Undecided change to the bounds of a job that may be on Streaming Engine. Trying tells.
	TriesScaling bool
	// NeverDone is set when the job is to be waited for until it is done, has ended otherwise, and stays so.
	NeverDone bool
	// Refusal is set when the change cannot be made as configured.
	Refusal *problem.Problem
}

// Decide is the one place that chooses an action. Plan and apply both call it, and so agree.
func Decide(r *Record, goal *Goal) Decision {
	d := decide(r, goal)
	if !d.Action.Launches() && d.Action != Stop && r.Takes(goal) {
		d.Undeployed = undeployedSecrets(r.Version, goal.Version)
	}
	snapshots := d.Action == Snapshot || (d.Action == Stop && goal.Strategy == Snapshot)
	if others := r.LiveOthers(); snapshots && len(others) > 0 {
		d.Refusal = problem.New("Program has several jobs", "The `snapshot` strategy carries the state of one job, so that of job %s would "+
			"be lost. Set `update_strategy` to \"update\" or \"drain\".", others[0].ID).At("update_strategy")
	}
	if others := r.LiveOthers(); d.Action == Parallel && len(others) > 0 {
		d.Refusal = problem.New("Program has several jobs", "The `parallel` strategy gives one job a second name, so job %s could have no "+
			"successor beside it. Set `update_strategy` to \"update\" or \"drain\".", others[0].ID).At("update_strategy")
	}
	return d
}

func decide(r *Record, goal *Goal) Decision {
	switch {
	case goal.Version[DesiredState].Unknown:
		return undecided([]string{DesiredState})
	case goal.Stopped && r.AnyLive():
		return decision(Stop, "`desired_state` is \"stopped\"")
	case goal.Stopped && r.Pending == "":
		return decision(None)
	case r.ID == "":
		return decision(Launch)
	}
	d := decision(None)
	if !goal.Stopped {
		d = decideByType(r, goal)
	}
	awaited := r.Awaited(goal.Policy)
	switch {
	case d.Action != None:
	case r.Pending != "":
		return decision(Undecided, "job "+r.Pending+", from an apply that did not finish, may yet take over")
	case (r.Program == ProgramUnseen || (r.AnyLive() && r.Owed != "")) && goal.Version["wait_until"].Unknown:
		return undecided([]string{"wait_until"})
	case r.Unproven && r.Live() && goal.Version["health_check"].Unknown:
		return undecided([]string{"health_check"})
	case r.AwaitsCheck(goal.Policy) && r.Failing:
		d.Action, d.Causes = Wait, []string{"it failed its last health check"}
	case r.AwaitsCheck(goal.Policy):
		d.Action, d.Causes = Wait, []string{"no apply has seen it pass its health check"}
	case r.Paused():
		d.Action, d.Causes = Wait, []string{"it is paused"}
	case r.Program == ProgramUnseen && goal.RunsToEnd && !r.Failed():
		d.Action, d.Causes = Wait, []string{"no apply has seen its program end"}
	case awaited != "":
		d.Action, d.Causes = Wait, []string{fmt.Sprintf("no apply has seen it reach %q", awaited)}
	case goal.WaitUntil == Done && !goal.Stopped:
		d.NeverDone = r.Failed() && !r.HasCompleted(goal.Version)
	}
	return d
}

func decision(action Action, causes ...string) Decision {
	return Decision{Action: action, Causes: causes}
}

func undecided(unknown []string) Decision {
	if i := slices.Index(unknown, Content); i >= 0 {
		return decision(Undecided, "its source does not exist yet, and so cannot be compared with what the job runs")
	}
	return decision(Undecided, "the value of "+List(unknown)+" is not known until apply")
}

// unknowns lists what is not known of a wanted version and may decide the action.
func (r *Record) unknowns(wanted Version, least Class) []string {
	paths := wanted.unknowns(least)
	for _, carrier := range unknownCarriers(r.Version, wanted) {
		if !slices.Contains(paths, carrier) {
			paths = append(paths, carrier)
		}
	}
	return paths
}

func decideByType(r *Record, goal *Goal) Decision {
	switch {
	case r.Streaming():
		return decideStreaming(r, goal)
	case r.Batch(), !r.Live():
		return decideBatch(r, goal)
	}
	// A flex job has no type until its launcher has built its graph.
	streaming := *r
	streaming.Type, streaming.State = pb.JobType_JOB_TYPE_STREAMING, pb.JobState_JOB_STATE_RUNNING
	d := decideStreaming(&streaming, goal)
	// Bounds that are only not known yet are set once the job runs.
	if d.Action == None || (d.Action == Scale && len(Diff(r.Version, goal.Version).Paths(InFlight, InFlight)) == 0) {
		return Decision{Action: None, Deferred: d.Deferred}
	}
	return decision(Undecided, "the configuration changed, and the job is too new to tell whether it is batch or streaming")
}

func decideBatch(r *Record, goal *Goal) Decision {
	ending, cause := r.Failure()
	if cause == "" {
		ending, cause = r.State, "it "+r.Condition()
	}
	unsuccessful := r.Failed() || (r.Missing && !r.Ran())
	unknown := r.unknowns(goal.Version, Rerun)
	for _, path := range []string{Content, "rerun_on"} {
		if goal.Version[path].Unknown && (path == Content || unsuccessful) {
			unknown = append(unknown, path)
		}
	}
	retries := unsuccessful && (r.Stopped || slices.Contains(goal.RerunOn, ending))
	if retries && r.Completed == nil && !goal.Version["rerun_on"].Unknown {
		return decision(Launch, cause)
	} else if len(unknown) > 0 {
		return undecided(unknown)
	}

	changes := Diff(r.Version, goal.Version)
	rerun := changes.Paths(Rerun, Rerun)
	switch completed := !r.Ran() && r.HasCompleted(goal.Version); {
	case completed && r.AnyLive() && len(rerun) > 0:
		return decision(Stop, "the configuration is back to values that have already run")
	case completed && !r.AnyLive():
		return decision(None)
	case len(rerun) > 0:
		return decision(Launch, causes(rerun, r.Version, goal.Version)...)
	case retries:
		return decision(Launch, cause)
	}
	deferred := slices.DeleteFunc(changes.Paths(NextLaunch, Incompatible), func(path string) bool {
		return path == Content || path == RestartPrint || isImageDigest(path) ||
			r.Version.Partial() || len(goal.Version.unknowns(InFlight)) > 0
	})
	return Decision{Action: None, Deferred: deferred}
}

// HasCompleted reports whether an earlier job has done the run that is wanted, and none has done another since.
func (r *Record) HasCompleted(wanted Version) bool {
	return r.Completed != nil && len(Diff(r.Completed, wanted).Paths(Rerun, Rerun)) == 0
}

// decisiveSettings choose between the ways to redeploy.
var decisiveSettings = []string{"update_strategy", "on_incompatible_update", "on_outside_update"}

func decideStreaming(r *Record, goal *Goal) Decision {
	running, wanted := r.Version, goal.Version
	unknown := r.unknowns(wanted, InFlight)
	for _, name := range decisiveSettings {
		if wanted[name].Unknown {
			unknown = append(unknown, name)
		}
	}
	switch {
	case !r.Live() || r.Stopping():
		return decision(Launch, "it "+r.Condition())
	case r.StartedEmpty:
		return decision(Launch, "it ignored the snapshot that it was to start from")
	case len(unknown) > 0:
		return undecided(unknown)
	}

	changes := slices.DeleteFunc(Diff(running, wanted), func(c Change) bool { return c.Path == FromSnapshot })
	bounds, scales := changes.Paths(InFlight, InFlight), r.Scales(wanted)
	restarting := changes.Paths(Restart, Rerun)
	mayScale := !scales && running.Text(Engine) == "" && len(restarting) == 0
	if !scales && !mayScale {
		restarting = changes.Paths(InFlight, Rerun)
	}
	why := causes(restarting, running, wanted)
	if goal.Renamed {
		why = append(why, "`name` changed")
	}
	if r.Program == ProgramFailed {
		why = append(why, "not every job of its program has started")
	}
	if r.Outside != nil && !goal.KeepsOutsideUpdates {
		why = append(why, "it was replaced outside Terraform"+departures(r.Outside, wanted))
	}
	switch {
	case r.AsksForSnapshot(wanted) && (goal.Strategy == Update || goal.Strategy == Parallel):
		// A replacement job would bring the old job's state, and a restore may seek a subscription that the old job still reads.
		return decision(Drain, append(why, "`create_from_snapshot` changed")...)
	case r.AsksForSnapshot(wanted):
		return decision(goal.Strategy, append(why, "`create_from_snapshot` changed")...)
	case len(why) > 0:
		return redeploy(why, changes.Paths(Incompatible, Incompatible), goal.Policy)
	case mayScale && len(bounds) > 0:
		cause := List(bounds) + " changed, and the job does not show whether it can be scaled in flight"
		return Decision{Action: Undecided, TriesScaling: true, Causes: []string{cause}}
	}
	d := Decision{Action: None, Deferred: changes.Paths(NextLaunch, NextLaunch)}
	if scales {
		d.scale(r, wanted)
	}
	return d
}

// Scales reports whether the job takes its bounds in flight. A job that does not show its engine is taken to have the configured one.
func (r *Record) Scales(wanted Version) bool {
	unshown := r.Version.Get(options.StreamingEngine).Unknown
	return r.Streaming() && (r.Version.OnEngine() || (unshown && wanted.asksForEngine()))
}

// BoundsToSet lists the bounds that are not known to be as wanted. One that nobody has asked for is not compared.
func (r *Record) BoundsToSet(wanted Version) []string {
	return slices.DeleteFunc(slices.Clone(Bounds), func(name string) bool {
		unknown := r.Version.Get(name).Unknown && wanted.Text(name) != ""
		return (!unknown && !Differs(name, r.Version, wanted)) || classOf(name, InFlight, r.Version, wanted) != InFlight
	})
}

func (d *Decision) scale(r *Record, wanted Version) {
	for _, name := range r.BoundsToSet(wanted) {
		d.Action = Scale
		have, want := cmp.Or(r.Version.Text(name), "not set"), cmp.Or(wanted.Text(name), "unset")
		d.Causes = append(d.Causes, fmt.Sprintf("`%s` is %s and should be %s", name, have, want))
		if name == options.MaxWorkers && wanted.Text(name) == "" {
			d.Deferred = append(d.Deferred, name) // It goes back to the one that the job was launched with, if any.
		}
	}
}

func redeploy(why, incompatible []string, policy Policy) Decision {
	d := decision(policy.Strategy, why...)
	switch {
	case d.Action != Update || len(incompatible) == 0:
	case policy.OnIncompatible == KeepJob:
		d.Refusal = problem.New("Change cannot be made by an update", "A replacement job cannot change %s. To stop the job and start "+
			"a new one without its state, set `on_incompatible_update` or `update_strategy` to \"drain\" or \"cancel\".",
			List(incompatible)).At(incompatible[0])
	default:
		d.Action, d.Causes = Action(policy.OnIncompatible), append(why, "a replacement job cannot change "+List(incompatible))
	}
	return d
}
