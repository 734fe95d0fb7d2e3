package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// errIncompatible marks the one failure after which on_incompatible_update applies.
var errIncompatible = errors.New("the compatibility check refused the new job")

// relaunch starts p when no job is live, from a snapshot if one is given.
func (op *operation) relaunch(ctx context.Context, prepared *launch.Prepared, p *Pipeline, snapshot string) error {
	submission := launch.Submission{Snapshot: snapshot, StreamingEngine: snapshot != ""}
	if snapshot != "" {
		submission.Mapping = p.Mapping
	}
	job, err := op.submit(ctx, prepared, p, submission)
	if err != nil {
		return err
	}
	creating := op.deployed.Target == ""
	op.track(job, prepared, p, submission)
	if creating { // There is no earlier version to keep in state.
		op.record(p)
	}
	if job.Name != "" && job.Name != op.Name {
		return problem.New("Job has another name", "The program named its job %q, not %q, so it cannot be updated or found by name. "+
			"Job %s is tracked. Make the program leave the name alone.", job.Name, op.Name, job.Id).At("name")
	}
	return op.seeThrough(ctx, p)
}

// track keeps a new job's id. Until its version is recorded, the fingerprint tells the next plan what it runs.
func (op *operation) track(job *pb.Job, prepared *launch.Prepared, p *Pipeline, submission launch.Submission) {
	op.follow(job, &Successor{Config: p.fingerprint()}, op.deployed)
	op.Content, op.Observed = prepared.Digest, prepared.Digest
	op.Snapshot, op.StartedFrom = submission.Snapshot, submission.Snapshot
	op.StreamingEngine = op.StreamingEngine || submission.StreamingEngine || p.UsesStreamingEngine()
}

// seeThrough waits until the tracked job, a launch of p, has taken over and has reached p's milestone.
func (op *operation) seeThrough(ctx context.Context, p *Pipeline) error {
	milestone, restoring := p.milestone(), op.Snapshot != ""
	if milestone == Launched && !restoring && !p.scalesAfterLaunch(op.Tracked) {
		op.record(p)
		if job, err := op.client.Job(ctx, op.Ref); err == nil { // The launch's own answer has no state.
			op.see(job)
		}
		return op.checkHealth(ctx, p)
	}
	if err := op.watchStart(ctx); err != nil {
		return op.waitFailed(err, "to start")
	}
	if err := op.checkHealth(ctx, p); err != nil {
		return err
	}
	if restoring {
		if err := op.confirmRestore(ctx, p); err != nil {
			return err
		}
	}
	op.record(p)
	op.alignScaling(ctx, p)
	if milestone == WorkersReady {
		return op.awaitWorkers(ctx, p)
	} else if milestone == Done && op.Type != typeStreaming {
		return op.awaitDone(ctx, p)
	}
	return nil
}

func (p *Pipeline) milestone() Milestone {
	if p.UsesFlexRS() {
		return cmp.Or(p.WaitUntil, Launched)
	}
	return cmp.Or(p.WaitUntil, Running)
}

// scalesAfterLaunch is true when there may be in-flight settings to set or clear, which needs a running job.
func (p *Pipeline) scalesAfterLaunch(t *Tracked) bool {
	return p.Mode != options.Batch && !p.UsesFlexRS() && (p.Values[options.MinWorkers]+p.Values[options.UtilizationHint] != "" || t.State == stateRunning)
}

// alignScaling sets what a launch cannot, and clears what the job inherited. The job is healthy either way,
// so a failure is only a warning; the next plan tries again.
func (op *operation) alignScaling(ctx context.Context, p *Pipeline) {
	if op.Type != typeStreaming || op.State != stateRunning {
		return
	}
	op.Starting = true
	job, err := op.find(ctx, op.Ref, op.Name, op.fields())
	if job != nil {
		op.observe(job)
	}
	if err == nil && op.StreamingEngine && !op.Starting {
		err = op.scale(ctx, p)
	}
	if err != nil {
		op.warn("Scaling settings are not applied yet", "Job %s is running, but its worker bounds may not be as configured. The next apply sets them.\n\n%w", op.ID, err)
	}
}

// bootedGrace is how long machines that are up count as ready when the service never says so in words.
const bootedGrace = 10 * time.Minute

func (op *operation) awaitWorkers(ctx context.Context, p *Pipeline) error {
	var booted time.Time
	err := op.watch(ctx, func() (bool, error) {
		stage, err := op.client.Workers(ctx, op.Ref)
		if stage == gcp.WorkersBooted && booted.IsZero() {
			booted = time.Now()
		}
		return stage == gcp.WorkersReady || (!booted.IsZero() && time.Since(booted) > bootedGrace), err
	})
	if err != nil {
		return op.waitFailed(err, "to have its workers ready")
	}
	return op.checkHealth(ctx, p)
}

func (op *operation) awaitDone(ctx context.Context, p *Pipeline) error {
	if err := op.watch(ctx, func() (bool, error) { return op.State == pb.JobState_JOB_STATE_PAUSED, nil }); err != nil {
		return op.waitFailed(err, "to finish")
	}
	if op.Live() {
		return problem.New("Job is paused", "Job %s paused before it was done. Resume it once the cause is fixed.\n\n%s", op.ID, op.Failure(ctx, op.Ref, &p.Spec))
	}
	return op.checkHealth(ctx, p)
}

// checkHealth fails if the tracked job has ended badly, or is not of the type that its resource is for.
func (op *operation) checkHealth(ctx context.Context, p *Pipeline) error {
	if op.State == stateFailed || op.State == stateCancelled || op.State == stateDrained {
		return op.jobFailed(ctx, op.Ref, capitalized(op.fate())+".", p)
	}
	if actual := ModeOf(op.Type); p.Target.IsProgram() && actual != "" && actual != p.Mode {
		return problem.New("Job is of the wrong type", "The program launched a %s job, which needs a dataflow_%[1]s_job resource. Job %s is tracked, "+
			"so destroying this resource stops it.", actual, op.ID).At(p.Attribute()...)
	}
	return nil
}

// ModeOf is "" for a job that has no type yet.
func ModeOf(jobType pb.JobType) options.Mode {
	return map[pb.JobType]options.Mode{typeBatch: options.Batch, typeStreaming: options.Streaming}[jobType]
}

func (op *operation) jobFailed(ctx context.Context, ref gcp.Ref, what string, p *Pipeline) *problem.Problem {
	// The check comes before redaction, which a parameter such as "compatible" would upset.
	messages, _ := op.client.Errors(ctx, ref)
	failure := problem.New("Job did not run", "%s\n\n%s", what, op.Failure(ctx, ref, &p.Spec))
	if strings.Contains(strings.Join(messages, "\n"), "The new job is not compatible with") {
		failure.Summary, failure.Cause = "New version is not compatible with the pipeline's state", errIncompatible
	}
	return failure
}

// waitFailed reports a wait for the tracked job that was interrupted, timed out, or could not go on.
func (op *operation) waitFailed(err error, goal string) *problem.Problem {
	summary := "Cannot follow the job"
	if errors.Is(err, context.Canceled) {
		summary = "Interrupted"
	} else if errors.Is(err, context.DeadlineExceeded) {
		summary = "Timed out"
	}
	return problem.New(summary, "The wait for job %s %s ended early (%w). The job is tracked and was last seen in %s.\n\nSee %s",
		op.ID, goal, err, op.State, op.ConsoleURL())
}

func capitalized(sentence string) string { return strings.ToUpper(sentence[:1]) + sentence[1:] }
