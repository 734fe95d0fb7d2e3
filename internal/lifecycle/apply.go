package lifecycle

import (
	"context"
	"maps"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Apply takes t from the deployed version to the wanted one, and does nothing that the plan did not say.
// For a new resource, t is empty and deployed is nil. It returns the action that was needed.
func (e *Engine) Apply(ctx context.Context, t *Tracked, deployed, wanted *Pipeline, planned Action) (Action, Outcome) {
	op := &operation{Engine: e, Tracked: t, deployed: deployed, wanted: wanted}
	if deployed == nil {
		t.Location, t.Name, op.deployed = wanted.Location(), wanted.Name, &Pipeline{}
	}
	action, err := op.decide(ctx, planned)
	if err == nil {
		err = op.perform(ctx, action, planned)
	}
	op.Err = err
	return action, op.Outcome
}

// decide repeats the plan's decision on what is true now.
func (op *operation) decide(ctx context.Context, planned Action) (Action, error) {
	if planned == None {
		return None, nil
	}
	if op.ID != "" && !op.Local {
		planID := op.ID
		if err := op.settle(ctx); err != nil {
			return planned, problem.New("Cannot read the job", "Nothing was changed, because job %s and its namesakes could not be checked: %w", op.ID, err)
		}
		if !planned.Launches() && op.ID != planID {
			return planned, op.stale(planned, "job "+op.ID+" has taken over from job "+planID)
		}
	}
	if op.Live() && op.Type == pb.JobType_JOB_TYPE_UNKNOWN {
		if err := op.watch(ctx, func() (bool, error) { return op.Type != pb.JobType_JOB_TYPE_UNKNOWN, nil }); err != nil {
			return planned, op.waitFailed(err, "to start")
		}
	}
	d := Decide(op.Tracked, op.deployed, op.wanted)
	switch {
	case d.Refusal != nil:
		return planned, d.Refusal
	case d.Action == planned, d.Action == None, planned == Undecided, d.Action == Scale && planned.Launches():
		return d.Action, nil
	}
	return planned, op.stale(planned, nonEmpty(d.Causes, "the job has changed")[0])
}

func (op *operation) stale(planned Action, reason string) error {
	return problem.New("Plan is out of date", "The plan's action was %q, but since then %s. No job was touched. Plan again.", planned, reason)
}

func (op *operation) perform(ctx context.Context, action, planned Action) error {
	switch {
	case action == Stop:
		return op.suspend(ctx)
	case !action.Launches() && planned.Launches() && op.Live() && op.Starting:
		return op.seeThrough(ctx, op.wanted) // An apply that did not finish has launched this version.
	case action == Scale:
		return op.rescale(ctx)
	case action == None:
		op.record(op.wanted)
		return nil
	}
	prepared, err := op.launcher.Prepare(ctx, op.wanted.Spec)
	if err != nil {
		return err
	}
	defer prepared.Close()
	switch {
	case op.wanted.Runner != "":
		return op.runLocally(ctx, prepared)
	case action == Update:
		return op.update(ctx, prepared)
	}
	return op.restart(ctx, prepared, action)
}

func (op *operation) rescale(ctx context.Context) error {
	if err := op.ensureRunning(ctx, Scale); err != nil {
		return err
	}
	if err := op.scale(ctx, op.wanted); err != nil {
		return err
	}
	op.record(op.wanted)
	return nil
}

// ensureRunning waits for a job that is still starting, since only a running one can be updated, scaled or snapshotted.
func (op *operation) ensureRunning(ctx context.Context, action Action) error {
	if !started(op.State) {
		if err := op.watchStart(ctx); err != nil {
			return op.waitFailed(err, "to start")
		}
	}
	if op.State != stateRunning {
		return op.stale(action, op.fate())
	}
	return nil
}

// record notes that p is the version which the resource stands for.
func (op *operation) record(p *Pipeline) {
	if p.Stopped && op.Type == typeBatch {
		op.Outdated = op.Outdated || len(compare(op.Tracked, op.deployed, p).run) > 0
	}
	if p.Stopped && asksForSnapshot(op.Tracked, op.deployed, p) {
		op.Snapshot = p.FromSnapshot
	}
	if !op.foreign() {
		op.StreamingEngine = op.StreamingEngine || (op.Successor != nil && p.UsesStreamingEngine())
		op.Successor = nil
	}
	op.Options, op.Declared, op.Adopted, op.StartedFrom = maps.Clone(p.Values), p.Declared, nil, ""
	op.Applied = p == op.wanted
}

func (op *operation) runLocally(ctx context.Context, prepared *launch.Prepared) error {
	if err := prepared.Run(ctx); err != nil && ctx.Err() != nil {
		return problem.New("Local run did not finish", "The program was ended before it had finished, so it will run again: %w\n\n%v", ctx.Err(), err)
	} else if err != nil {
		return problem.From(err, "Local run failed").At(prepared.Attribute()...)
	}
	op.ID, op.State, op.Type, op.Content = "local-"+newToken(), stateDone, typeBatch, prepared.Digest
	op.Record = Record{Local: true}
	op.record(op.wanted)
	return nil
}

// restart stops the job, if it is live, and launches the wanted version in its place.
func (op *operation) restart(ctx context.Context, prepared *launch.Prepared, action Action) error {
	if op.namesakes == nil {
		var err error
		if op.namesakes, err = op.listNamesakes(ctx, op.Location, op.Name); err != nil {
			return problem.From(err, "Cannot check that the name is free")
		}
	}
	if holder := op.namesakes.holder(op.ID); holder != nil {
		return op.nameTaken(holder)
	}
	asked, err := op.askedSnapshot(ctx)
	if err != nil {
		return err
	}
	if op.Live() && !op.stopping() {
		if err := op.validate(ctx, prepared); err != nil {
			return err
		}
	}
	if action == Snapshot {
		return op.restartFromSnapshot(ctx, prepared, asked)
	}
	// A launch finds a live job only if it is stopping, is a batch job, or has ignored its snapshot.
	how := map[bool]Action{true: Drain, false: Cancel}[action == Drain || (action == Launch && op.State == stateDraining)]
	if err := op.stop(ctx, how, op.wanted.Policy); err != nil {
		return err
	}
	if action == Launch && asked == "" && op.Type != typeBatch && op.wanted.Mode != options.Batch {
		if asked, err = op.resumePoint(ctx); err != nil {
			return err
		}
	}
	return op.relaunch(ctx, prepared, op.wanted, asked)
}

// suspend stops the job in the way that lets the strategy carry on from where it was.
func (op *operation) suspend(ctx context.Context) (err error) {
	switch {
	case op.wanted.Strategy == Snapshot && !op.stopping() && op.Snapshot == "":
		err = op.stopIntoSnapshot(ctx)
	case op.wanted.Strategy == Cancel || op.State == stateCancelling:
		err = op.stop(ctx, Cancel, op.wanted.Policy)
	default:
		err = op.stop(ctx, Drain, op.wanted.Policy)
	}
	if err == nil && op.State == stateUpdated {
		return problem.New("Job was replaced while it stopped", "Job %s was updated outside Terraform, and its replacement is running. Apply again.", op.ID)
	} else if err == nil {
		op.record(op.wanted)
	}
	return err
}

// Delete stops the resource's job as its policy says.
func (e *Engine) Delete(ctx context.Context, t *Tracked, deployed *Pipeline) Outcome {
	op := &operation{Engine: e, Tracked: t, deployed: deployed, wanted: deployed}
	for t.ID != "" && !t.Local && deployed.OnDelete != Abandon {
		if err := op.settle(ctx); err != nil {
			op.Err = problem.New("Cannot read the job", "Job %s stays in state, because it could not be checked: %w", op.ID, err)
		} else if refusal := Protection(t, deployed); refusal != nil {
			op.Err = refusal
		} else if t.Live() {
			if op.Err = op.stopOrAbandon(ctx); op.Err == nil && t.State == stateUpdated {
				continue // Someone replaced it while it drained.
			}
		}
		break
	}
	return op.Outcome
}

// Protection returns the refusal to destroy a protected live job, or nil.
func Protection(t *Tracked, deployed *Pipeline) *problem.Problem {
	if !deployed.Protected || !t.Live() || deployed.OnDelete == Abandon {
		return nil
	}
	return problem.New("Job is protected", "Destroying or replacing this resource would stop job %s. Set `deletion_protection = false` and apply that first.",
		t.ID).At("deletion_protection")
}
