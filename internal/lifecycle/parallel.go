package lifecycle

import (
	"context"
	"errors"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// overlap is the parallel strategy. The running job is not touched until a candidate beside it has passed.
func (op *operation) overlap(ctx context.Context) error {
	if op.Candidate != nil && (!op.Live() || op.Stopping()) {
		if err := op.retire(ctx); err != nil {
			return err
		}
		switch d := op.Decide(op.wanted); {
		case d.Refusal != nil:
			return d.Refusal
		case !d.Action.Launches():
			return op.keepJob(ctx)
		case d.Action != pipeline.Parallel:
			return problem.New("Plan is out of date", "Job %s has taken over, and needs %q. Plan again.", op.ID, d.Action)
		}
	}
	op.handled = true
	if err := op.proveCandidate(ctx); err != nil {
		return op.rejectCandidate(ctx, err)
	} else if err := op.retire(ctx); err != nil {
		return err
	}
	if op.handled = false; !op.Live() { // It has ended during the drain.
		op.Unproven = op.wanted.Health != nil
		return op.jobFailed(ctx, op.ID, "Job "+op.Name+" "+op.Condition(), "Job "+op.ID+" "+op.Condition()+" while the old job drained.")
	}
	op.record(op.wanted)
	return nil
}

// proveCandidate goes on with one that runs what is wanted, or launches another.
func (op *operation) proveCandidate(ctx context.Context) error {
	w := *op.wanted
	w.WaitUntil = pipeline.WorkersReady
	if op.Candidate != nil && !op.Candidate.Decide(&w).Action.Launches() {
		beside := op.delegate(op.Candidate)
		beside.wanted, beside.Owed = &w, pipeline.WorkersReady
		return op.absorb(beside, beside.finishLaunch(ctx, &w))
	}
	prepared, err := op.prepare(ctx)
	if err != nil {
		return err
	}
	defer prepared.Close()
	prepared.Name = op.twinName(w.Name)
	if err := op.checkLaunch(ctx, prepared, ""); err != nil {
		return err
	} else if err := op.stopCandidate(ctx); err != nil {
		return err
	}
	beside := op.delegate(&Tracked{Location: op.Location, Name: prepared.Name, Follows: op.ID})
	beside.wanted, beside.sameName = &w, op.sameName
	err = op.absorb(beside, beside.launch(ctx, prepared, &w, ""))
	if beside.ID != "" {
		op.Candidate = beside.Tracked
	}
	return err
}

// rejectCandidate adds what runs to a failure, after going back if on_failure says so.
func (op *operation) rejectCandidate(ctx context.Context, failure error) error {
	c, untouched := op.Candidate, "Job "+op.ID+" was not touched"
	runs := "runs the previous version"
	if op.Unproven {
		runs = "runs an earlier version, which has not passed either"
	}
	switch {
	case c == nil || !c.AnyLive():
		op.Candidate = nil
		return problem.Add(failure, "Launch refused", "%s.", untouched)
	case !errors.Is(failure, errUnhealthy) || !op.wanted.Health.GoesBack():
		return problem.Add(failure, "Launch refused", "%s, so jobs %s and %s both run, and both are tracked. The next apply goes on from "+
			"here. To stop the new job, put the previous configuration back and apply.", untouched, op.ID, c.ID)
	}
	op.phase(ctx, "Going back to the previous version")
	if err := op.look(ctx); err != nil || op.State != stateRunning {
		return problem.Add(failure, "", "The new job was not stopped, since job %s is not known to be running any more. Plan again.", op.ID)
	} else if err := op.stopCandidate(ctx); err != nil {
		return problem.Add(failure, "", "The rollback did not finish. %s and %s, but job %s has not stopped. "+
			"Both are tracked. Put the previous configuration back, and apply.\n\n%v", untouched, runs, c.ID, err)
	}
	return problem.Add(failure, "", "It was rolled back: job %s has been stopped. %s, and %s. What the new version "+
		"read or wrote stays so. %s", c.ID, untouched, runs, retryAdvice)
}

// retire drains the job, and puts the candidate in its place.
func (op *operation) retire(ctx context.Context) error {
	if err := op.stopJob(ctx, pipeline.DrainJob); err != nil {
		return problem.Add(err, "", "Job %s runs beside it, and is tracked. The next apply goes on from here.", op.Candidate.ID)
	} else if op.State == stateUpdated {
		return problem.New("Job was replaced while it stopped", "Job %s was updated outside Terraform. Its replacement and job %s are both "+
			"running. Apply again.", op.ID, op.Candidate.ID)
	}
	op.promote()
	if err := op.look(ctx); err != nil {
		return op.waitFailed(ctx, err, "to take over")
	}
	return nil
}

func (t *Tracked) promote() {
	next := *t.Candidate
	next.Previous, next.Completed, next.WarnedOfSDK, next.Follows = t.WayBack(), t.Completed, t.WarnedOfSDK, t.ID
	next.Others = append(t.LiveOthers(), next.Others...)
	*t = next
}

// stopCandidate ends the overlap in favour of the old job.
func (op *operation) stopCandidate(ctx context.Context) error {
	if op.Candidate == nil {
		return nil
	}
	beside := op.delegate(op.Candidate)
	return op.releaseCandidate(beside, beside.stop(ctx, pipeline.DrainJob))
}

// releaseCandidate takes the result of a stop. A candidate that someone has updated meanwhile stays, for the next look to follow.
func (op *operation) releaseCandidate(beside *operation, err error) error {
	if err == nil && beside.State == stateUpdated {
		err = problem.New("Job was replaced while it stopped", "Job %s was updated outside Terraform. Apply again.", beside.ID)
	} else if err == nil {
		op.Candidate = nil
	}
	return op.absorb(beside, err)
}

func namesItsJob(name string) *problem.Problem {
	return problem.New("Program names its own job", "The `parallel` strategy gives the new job a second name, and the program names its "+
		"job %q whatever it is given. Make it leave the name alone, or set `update_strategy = \"drain\"`.", name).At("update_strategy")
}
