package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Apply takes t to the wanted version, and does nothing that the plan did not say.
// previous is the configuration in state, and is nil for a new resource.
func (e *Engine) Apply(ctx context.Context, t *Tracked, wanted, previous *Wanted, planned pipeline.Action) Outcome {
	op := &operation{Engine: e, Tracked: t, wanted: wanted, previous: previous, launched: map[string]*launch.Spec{}}
	op.timeline = &timeline{}
	if op.Action = planned; t.ID == "" && wanted.Runner == "" {
		if wanted.Stopped {
			t.Follows = cmp.Or(t.Follows, newToken())
		} else if op.Err = op.checkEarlierJobs(ctx); op.Err != nil {
			return op.Outcome
		}
	}
	leave, err := op.awaitTurn(ctx, planned)
	if op.Err = err; err != nil {
		return op.Outcome
	}
	defer leave()
	bounded, cancel := context.WithTimeout(ctx, wanted.Timeout)
	defer cancel()
	if planned != pipeline.None {
		op.Err = op.decide(bounded, planned)
	}
	if op.Err == nil {
		old := op.asOther()
		if op.Err = op.perform(bounded); op.Err != nil {
			op.handleBadRelease(ctx, old)
		}
		op.reportOutage(old)
	}
	if op.Applied {
		op.configure(wanted.Name)
	}
	return op.Outcome
}

// reportOutage puts first that a failed launch has left nothing running in the place of a job that was stopped for it.
func (op *operation) reportOutage(old pipeline.Other) {
	stopped := old.ID != "" && old.Live() && (op.ID == old.ID || old.Type == typeStreaming)
	if last := len(op.sameName) - 1; old.ID == "" && last >= 0 { // The destroy of a replacement may have stopped it.
		stopped = op.sameName[last].Type == typeStreaming && op.claims.of(op.sameName[last].Id) != unclaimed
	}
	if _, vacated := op.vacated.Load(Placement{op.wanted.Location(), op.wanted.Name}); vacated && old.ID == "" {
		stopped = true
	}
	if op.Err == nil || !stopped || op.Live() || op.Candidate != nil || !op.Action.Launches() || errors.Is(op.Err, errUnclear) {
		return
	}
	failure := *problem.From(op.Err, "Launch failed")
	failure.Detail = failure.Error()
	failure.Summary = "Pipeline " + op.Configured().Name + " is down. To bring it back, fix the cause below or undo the change, and " +
		"apply again"
	op.Err = &failure
}

// decide repeats the plan's decision on what is true now.
func (op *operation) decide(ctx context.Context, planned pipeline.Action) error {
	if op.ID != "" && !op.Local {
		planID, planName := op.ID, op.Name
		if err := op.settle(ctx); err != nil {
			return problem.New("Cannot read the job", "Nothing was changed, because job %s and any others of its name "+
				"could not be checked: %w%.0w", op.ID, err, errUnwatched)
		}
		namePromised := !op.wanted.Target.IsProgram() && op.wanted.Strategy != pipeline.Parallel && op.Name != planName
		if op.ID != planID && (!planned.Launches() || namePromised) {
			return stale(planned, "job "+op.ID+" has taken over from job "+planID)
		}
	}
	d := op.Decide(op.wanted)
	if d.Action == pipeline.Undecided && op.Type == typeUnknown {
		if err := op.watchUntil(ctx, func() bool { return op.Type != typeUnknown }); err != nil {
			return op.waitFailed(ctx, err, "to start")
		}
		d = op.Decide(op.wanted)
	}
	if d.TriesScaling && planned != pipeline.Wait {
		if err := op.rescale(ctx); err == nil {
			op.Decision = pipeline.Decision{Action: pipeline.Scale, Causes: []string{"its bounds changed"}}
			return nil
		} else if op.Version.Text(pipeline.Engine) != "false" {
			return err
		}
		d = op.Decide(op.wanted)
	}
	keepsJob := d.Action == pipeline.None || d.Action == pipeline.Wait || (d.Action == pipeline.Scale && planned != pipeline.Stop)
	switch {
	case d.Refusal != nil:
		return d.Refusal
	case d.NeverDone && planned == pipeline.Wait: // The plan promised that dependents wait for it.
		return op.checkAlive(ctx, op.wanted)
	case d.Action != pipeline.Undecided && (d.Action == planned || planned == pipeline.Undecided || keepsJob):
		op.Decision = d
		return nil
	}
	return stale(planned, "job "+op.ID+" has come to need "+strconv.Quote(string(d.Action))+", because "+strings.Join(d.Causes, "; and "))
}

func stale(planned pipeline.Action, reason string) error {
	return problem.New("Plan is out of date", "The plan's action was %q, but since then %s. No job was touched. Plan again.%.0w",
		planned, reason, errUnwatched)
}

func (op *operation) perform(ctx context.Context) error {
	if op.Action.Launches() && op.wanted.Mode != options.Batch {
		if err := op.checkMonitoring(ctx, op.wanted); err != nil {
			return err
		}
	}
	if op.Action == pipeline.Launch && op.MayBeCondemned(op.wanted) {
		if err := op.recallVerdict(ctx); err != nil {
			return err
		}
	}
	if op.Action == pipeline.Parallel {
		return op.overlap(ctx)
	} else if op.Action.Launches() {
		return op.deploy(ctx)
	}
	overlapped := op.Candidate != nil
	if err := op.stopCandidate(ctx); err != nil {
		return err
	} else if op.Action == pipeline.Stop && (!overlapped || op.wanted.Stopped) {
		return op.suspend(ctx)
	}
	if op.Action == pipeline.Scale || (op.Action == pipeline.Stop && op.Decide(op.wanted).Action == pipeline.Scale) {
		if err := op.rescale(ctx); err != nil {
			return err
		}
	}
	return op.keepJob(ctx)
}

// deploy is every launch but that of the parallel strategy.
func (op *operation) deploy(ctx context.Context) error {
	prepared, err := op.prepare(ctx)
	if err != nil {
		return err
	}
	defer prepared.Close()
	if op.Candidate != nil && op.Candidate.AnyLive() { // It may be the only job that works.
		if err := op.validate(ctx, prepared, launch.Submission{}); err != nil {
			return err
		}
	}
	if err := op.stopCandidate(ctx); err != nil {
		return err
	}
	switch {
	case op.wanted.Runner != "":
		return op.runLocally(ctx, prepared)
	case op.Action == pipeline.Update:
		return op.update(ctx, prepared)
	}
	asked, err := op.checkRestart(ctx, prepared)
	if err != nil {
		return err
	} else if op.Action == pipeline.Snapshot {
		return op.restartFromSnapshot(ctx, prepared, asked)
	}
	return op.restart(ctx, prepared, asked)
}

func (op *operation) prepare(ctx context.Context) (*launch.Prepared, error) {
	op.phase(ctx, "Preparing the launch")
	prepared, err := op.launcher.Prepare(ctx, op.wanted.Spec)
	switch {
	case err != nil:
	case op.wanted.images != nil:
		prepared.Pin(ctx, op.wanted.images)
	case !op.wanted.KeepsTags:
		images, worker := op.launcher.Resolve(ctx, &op.wanted.Spec), pipeline.Worker.Digest()
		if images.Text(worker) == "" && prepared.WorkerImage() != "" { // The registry does not tell now what it told the plan.
			images.Put(worker, op.wanted.Version.Text(worker))
		}
		prepared.Pin(ctx, images)
	}
	return prepared, err
}

// keepJob records the configuration for a job that already runs it, and resumes a wait that an earlier apply did not finish.
func (op *operation) keepJob(ctx context.Context) (err error) {
	if op.Program == pipeline.ProgramUnseen && op.wanted.RunsToEnd && !op.Failed() {
		op.warn("The program of job "+op.Name+" was cut short", "An earlier apply ended after submitting job %s. %s", op.ID, CutShort)
	}
	defer func() {
		if err == nil && op.Program == pipeline.ProgramUnseen {
			op.Program = ""
		}
	}()
	if op.Action != pipeline.None && op.Awaited(op.wanted.Policy) != "" {
		return op.finishLaunch(ctx, op.wanted)
	}
	if op.Action == pipeline.Wait && op.Paused() {
		paused := op.paused(ctx)
		paused.Warning, op.Warnings = true, append(op.Warnings, paused)
	}
	op.record(op.wanted)
	op.Owed = ""
	return nil
}

// ensureRunning waits for a job that is still starting, since only a running one can be updated, scaled or snapshotted.
func (op *operation) ensureRunning(ctx context.Context, action pipeline.Action) error {
	if !pipeline.Started(op.State) {
		if err := op.watchStart(ctx); err != nil {
			return op.waitFailed(ctx, err, "to start")
		}
	}
	if op.State != stateRunning {
		return stale(action, "job "+op.ID+" "+op.Condition())
	}
	return nil
}

// record notes that w is the configuration which the resource stands for.
func (op *operation) record(w *Wanted) {
	op.Applied = w == op.wanted
	op.SecretNames = slices.Compact(slices.Sorted(slices.Values(append(w.Version.Keys(pipeline.Secrets), op.SecretNames...))))
	if op.Takes(&w.Goal) {
		op.Version, op.Restored = op.Recorded(w.Version), nil
		op.Unproven, op.Failing, op.Previous = false, false, nil
	} else if !w.Stopped && op.HasCompleted(w.Version) {
		op.Completed = op.RecordedCompleted(w.Version)
	}
}

func (op *operation) runLocally(ctx context.Context, prepared *launch.Prepared) error {
	op.phase(ctx, "Running the program on this machine")
	if err := prepared.RunLocally(ctx); err != nil && ctx.Err() != nil {
		return problem.New("Local run did not finish", "The program was ended before it had finished, so it will run again: %w\n\n%v",
			ctx.Err(), err)
	} else if err != nil {
		return problem.From(err, "Local run failed").At(prepared.Attribute()...)
	}
	op.Record = pipeline.Record{ID: "local-" + newToken(), State: stateDone, Type: typeBatch, Version: prepared.Launched(op.wanted.Version)}
	op.Local, op.Applied = true, true
	return nil
}

// suspend stops the job in the way that lets the strategy carry on from where it was.
func (op *operation) suspend(ctx context.Context) (err error) {
	switch {
	case op.wanted.Strategy == pipeline.Snapshot && op.Live() && !op.Stopping() && !op.StartedEmpty:
		err = op.stopIntoSnapshot(ctx)
	case op.wanted.Strategy == pipeline.Cancel || op.State == stateCancelling || op.StartedEmpty:
		err = op.stop(ctx, pipeline.CancelJob)
	default:
		err = op.stop(ctx, pipeline.DrainJob)
	}
	if err == nil && op.State == stateUpdated {
		return problem.New("Job was replaced while it stopped",
			"Job %s was updated outside Terraform, and its replacement is running. Apply again.", op.ID)
	}
	op.Applied = err == nil
	return err
}
