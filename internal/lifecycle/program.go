package lifecycle

import (
	"context"
	"errors"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// program is one that has submitted its first job, and may submit more.
type program struct {
	*search
	first *pb.Job
	// restarts is false for an update, during which the old jobs run on.
	restarts bool
	// expected is how many jobs its last launch had.
	expected int
}

func asExit(err error) (*launch.Exit, bool) { return errors.AsType[*launch.Exit](err) }

// awaitFirstJob returns once the search has a job, with the program still running, or else how that ended.
func (s *search) awaitFirstJob(run *launch.Run, first func() *pb.Job) error {
	s.run = run
	// No failed look is worth giving up for.
	if gcp.Poll(run.Running, func() (bool, error) { _ = s.look(run.Running, false); return first() != nil, nil }) != nil {
		return run.Wait()
	}
	run.Release()
	return nil
}

// collect tracks the jobs that the program has submitted since the last call.
func (op *operation) collect(ctx context.Context) error {
	err := op.program.look(ctx, false)
	op.trackOthers(op.program.found, op.program.first.Id)
	return err
}

// endProgram kills the program, if there still is one, and tracks every job that it has submitted. It returns how it ended.
func (op *operation) endProgram(ctx context.Context) (ended error) {
	p := op.program
	if p == nil {
		return nil
	}
	op.program, ended = nil, p.run.Kill()
	if launch.Succeeded(ended) && op.ID == p.first.Id {
		op.Program = ""
	}
	exit, exited := asExit(ended)
	killed := exited && exit.Killed
	if killed && op.wanted.Mode == options.Batch && !op.wanted.RunsToEnd {
		op.warn("The program of job "+op.Name+" was killed", "With `wait_until = %q` job %s runs on, but the program's later code, and "+
			"any later pipeline, does not run. Leave `wait_until` out to run it to its end.", op.wanted.WaitUntil, op.ID)
	}
	err := p.conclude(ctx, ended)
	op.trackOthers(p.found, p.first.Id)
	if killed && op.wanted.Mode == options.Streaming && op.ID == p.first.Id && op.Live() && !op.StartedEmpty && p.patience() > nextJobTime {
		op.warn("The program of job "+op.Name+" was killed", "It had submitted %d job(s), and had neither exited nor begun to wait. "+
			"Any later pipeline was not submitted. To deploy the whole program again, change `triggers`.", len(p.found))
	}
	for _, holder := range p.announcedStrangers() {
		taken := ownNameTaken(holder)
		taken.Warning, op.Warnings = true, append(op.Warnings, taken)
	}
	_ = op.readOthers(ctx, op.Tracked) // An update has replaced the old ones. If this fails, the next refresh sees that.
	for _, announced := range p.unmatched() {
		if err != nil || announced.ID != "" { // Else the service refused it.
			op.warn("A job of "+op.Name+" may not be tracked", "The program was submitting job %s, which could not be found. "+
				"If it exists, no destroy will stop it.", describeAnnounced(announced))
		}
	}
	return ended
}

func describeAnnounced(announced launch.Announcement) string {
	if announced.ID != "" {
		return announced.ID
	}
	return announced.Name + " in " + announced.Region
}

func ownNameTaken(holder *pb.Job) *problem.Problem {
	return problem.New("Job name is in use", "The program names its job %q, and so was answered with job %s, which this resource does not "+
		"track. That job was left alone, and the program was killed before it could take it for its own.", holder.Name, holder.Id)
}

const (
	// nextJobTime is how long a streaming program that neither exits nor says that it waits is given to submit another job.
	nextJobTime = 10 * time.Second
	// lingerTime is the same for one that is known not to wait, but may only sleep.
	lingerTime = 30 * time.Second
	// stagingTime is the same for one that is known, or expected, to have more to do.
	stagingTime = 5 * time.Minute
)

// patience is how long after its last job a streaming program is left to submit another.
func (p *program) patience() time.Duration {
	switch activity := p.run.Activity(); {
	case activity.Waits:
		return 0
	case activity.Works, len(p.found) < p.expected:
		return stagingTime
	case activity.Lingers:
		return lingerTime
	}
	return nextJobTime
}

// expectsMore reports whether a program that is known to have had another job may yet submit it.
func (s *search) expectsMore() bool {
	return s.run.Running.Err() == nil && !s.run.Activity().Waits && time.Since(s.lastSubmitted) < stagingTime
}

// leaveProgram ends a program that does not run to its end. A streaming one, which may wait for ever, first submits all its pipelines.
//
//nolint:contextcheck // The context of the run ends with ctx.
func (op *operation) leaveProgram(ctx context.Context, w *Wanted) error {
	p := op.program
	if p == nil {
		return nil
	} else if w.Mode == options.Streaming {
		_ = gcp.Poll(p.run.Running, func() (bool, error) {
			_ = op.collect(p.run.Running) // endProgram looks again.
			if patience := p.patience(); patience > 0 && time.Since(p.lastSubmitted) >= patience {
				p.run.AskWhatItDoes()
			}
			return time.Since(p.lastSubmitted) >= p.patience(), nil
		})
	}
	switch exit, exited := asExit(op.endProgram(ctx)); {
	case !exited || exit.Status == nil || exit.Killed || !op.Live():
	case w.Mode == options.Streaming && exit.LacksTarget():
		op.Program = pipeline.ProgramFailed
		return problem.New("Program has a job that cannot be updated", "Job %s runs the new version, but a later pipeline has no running job "+
			"to replace, and was not launched. %s\n\n%v", op.ID, restartAdvice, exit).At(w.Attribute()...)
	case w.Mode == options.Streaming && len(p.found) < p.expected:
		summary := "Program failed before its last job"
		if op.Program = pipeline.ProgramFailed; p.restarts {
			summary = "Part of pipeline " + w.Name + " is down. To bring it back, fix the cause below or undo the change, and apply again"
		}
		return problem.New(summary, "The program submitted %d of the %d jobs that it had before. Job %s is tracked, "+
			"and the next apply deploys the whole program again.\n\n%v", len(p.found), p.expected, op.ID, exit).At(w.Attribute()...)
	default:
		op.warn("The program of job "+op.Name+" failed", "Job %s runs and is tracked, but any later pipeline was not submitted.\n\n%v", op.ID,
			exit)
	}
	return nil
}

// javaPatience is well under the five minutes of failed reads after which Java's wait returns, as if the job had ended.
const javaPatience = 3 * time.Minute

var errUnreadable = errors.New("it could not be read for " + javaPatience.String() + ", so the program was killed")

// watchProgram keeps the jobs current until the program exits or its job pauses. The program must not outlast that.
//
//nolint:contextcheck // The context of the run ends with ctx.
func (op *operation) watchProgram(ctx context.Context) error {
	watching, giveUp := context.WithCancelCause(op.program.run.Running)
	defer giveUp(nil)
	unread := time.AfterFunc(javaPatience, func() {
		if op.wanted.Target == options.Java {
			giveUp(errUnreadable)
		}
	})
	defer unread.Stop()
	err := poll(watching, func() (bool, error) {
		collectErr, err := op.collect(watching), op.lookAtAll(watching)
		if err == nil {
			unread.Reset(javaPatience)
		}
		return op.Paused(), errors.Join(collectErr, err)
	})
	if errors.Is(context.Cause(watching), errUnreadable) {
		return errUnreadable
	} else if watching.Err() != nil {
		return ctx.Err()
	}
	return err
}

// awaitProgram lets a batch program run to its end, as from a shell.
func (op *operation) awaitProgram(ctx context.Context) error {
	op.phase(ctx, "Waiting for the program to end")
	err := op.watchProgram(ctx)
	ended := op.endProgram(ctx)
	if err == nil {
		err = poll(ctx, func() (bool, error) { return true, op.lookAtAll(ctx) })
	}
	switch {
	case err != nil:
		return op.waitFailed(ctx, err, "and its program to finish")
	case launch.Succeeded(ended), op.Paused():
		return nil
	case op.Failed():
		op.Program = "" // The job's own errors say more.
		return nil
	case op.AnyLive(): // It may only have failed to watch.
		return problem.New("Program failed while its job runs", "Job %s is tracked, and goes on. The next apply waits for it, and does not "+
			"run the program again%.0w.\n\n%v", op.ID, errUnwatched, ended).At(op.wanted.Attribute()...)
	}
	op.Program = pipeline.ProgramFailed
	return problem.New("Program failed after its job had finished", "Job %s has done its work. Unless `rerun_on` leaves out \"failed\", "+
		"the next apply runs the whole program again, and that job with it.\n\n%v", op.ID, ended).At(op.wanted.Attribute()...)
}

// CutShort says what is known of a program that no apply saw to its end.
const CutShort = "Whatever the program does after that job, including any further pipeline, may not have run. " +
	"To run the whole program again, change `triggers`."
