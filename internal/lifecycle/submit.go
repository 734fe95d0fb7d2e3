package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const (
	// grantDelay is how long a permission that the same apply granted may take to work.
	grantDelay = 30 * time.Second
	// maxUnclear bounds how often a launch that left no trace is sent.
	maxUnclear = 3
)

// passes reports whether a definite refusal of a launch is worth waiting out.
func passes(err error, since time.Time) bool {
	if exit, exited := errors.AsType[*launch.Exit](err); exited {
		return exit.RateLimited()
	}
	return gcp.IsRateLimited(err) || ((gcp.IsDenied(err) || gcp.IsTransient(err) || gcp.IsWrongState(err)) && time.Since(since) < grantDelay)
}

// submit launches exactly one job. After an unclear outcome it sends nothing until a search has ruled out a job.
func (op *operation) submit(ctx context.Context, prepared *launch.Prepared, p *Pipeline, submission launch.Submission) (*pb.Job, error) {
	submission.Labels = journalLabels(p, prepared.Digest, op.ID, submission.Snapshot)
	search := op.newSearch(submission.Labels[labelLaunch])
	backoff := gax.Backoff{Initial: 2 * time.Second, Max: 20 * time.Second}
	for begun, unclear := time.Now(), 0; ; {
		if ctx.Err() != nil {
			return nil, problem.New("No job was launched", "The apply ended before the launch: %w.", ctx.Err())
		}
		job, err := prepared.Submit(ctx, submission, search.look)
		if job.GetId() != "" {
			return job, nil
		}
		exit, exited := errors.AsType[*launch.Exit](err)
		if err == nil || exited || gcp.IsUnclear(err) || (unclear > 0 && gcp.IsNameTaken(err)) {
			if job, searchErr := search.conclude(ctx, exit); job != nil {
				return job, nil
			} else if searchErr != nil {
				return nil, op.unclearLaunch(err, searchErr, p)
			}
		}
		switch {
		case (err == nil || gcp.IsUnclear(err)) && unclear+1 < maxUnclear:
			unclear++
		case !gcp.IsUnclear(err) && passes(err, begun) && gax.Sleep(ctx, backoff.Pause()) == nil:
		default:
			return nil, op.launchRefused(ctx, err, p)
		}
	}
}

// validate has the service check a launch, before anything is stopped for it.
func (op *operation) validate(ctx context.Context, prepared *launch.Prepared) error {
	begun := time.Now()
	var refusal error
	err := gcp.Poll(ctx, func() (bool, error) {
		// The job that is about to be stopped still holds the name.
		if refusal = prepared.Validate(ctx); gcp.IsNameTaken(refusal) {
			refusal = nil
		}
		if gcp.IsRateLimited(refusal) {
			return false, refusal
		}
		return refusal == nil || !passes(refusal, begun), nil
	})
	if refusal == nil && err == nil {
		return nil
	}
	return problem.Add(op.launchRefused(ctx, cmp.Or(refusal, err), op.wanted), "", "Job %s was not stopped.", op.ID)
}

func (op *operation) launchRefused(ctx context.Context, err error, p *Pipeline) error {
	_, exited := errors.AsType[*launch.Exit](err)
	// An SDK whose job name is taken may say so, crash, or report success.
	if gcp.IsNameTaken(err) || exited {
		var holder *pb.Job
		since := time.Now()
		_ = gcp.Poll(ctx, func() (bool, error) {
			jobs, _ := op.listNamesakes(ctx, op.Location, op.Name)
			holder = jobs.holder(op.ID)
			return holder != nil || exited || time.Since(since) > listLag, nil // After an exit, the search has already waited.
		})
		if holder != nil {
			return op.nameTaken(holder)
		}
	}
	switch {
	case exited:
		return problem.New("Program launched no job", "%w", err).At(p.Attribute()...)
	case err == nil:
		return problem.New("No job was launched", "The service accepted the launch but named no job, and none has appeared.")
	}
	refusal := *problem.From(err, "Launch refused")
	refusal.Detail = launch.Redactor(&p.Spec).Redact(refusal.Detail)
	return &refusal
}

// errUnclear marks a launch that may have started a job which is not tracked.
var errUnclear = errors.New("the search for its job failed")

func (op *operation) unclearLaunch(err, searchErr error, p *Pipeline) error {
	recovery := "The next plan looks for the job, and tracks it if it exists."
	if op.ID == "" {
		recovery = "If a job named " + op.Name + " is active, the next apply stops with the command to import it."
	}
	answer := "It named no job."
	if err != nil {
		answer = launch.Redactor(&p.Spec).Redact(err.Error())
	}
	return problem.New("Outcome of the launch is unknown", "The launch may have started a job, but %w: %w. %s\n\n%s", errUnclear, searchErr, recovery, answer)
}

// nameTaken never adopts the holder: it may be someone else's pipeline.
func (op *operation) nameTaken(holder *pb.Job) error {
	forget := ""
	if op.deployed.Target != "" {
		forget = "  terraform state rm ADDRESS\n"
	}
	return problem.New("Job name is in use", "Job %s (%s) is active under the name %q, and this resource does not track it. It was left alone.\n\n"+
		"If it is this pipeline, perhaps from an apply that was killed, import it, with this resource's address for ADDRESS:\n\n"+
		"%s  terraform import ADDRESS %s\n\nOtherwise stop that job, or choose another `name`.",
		holder.Id, holder.CurrentState, op.Name, forget, op.ref(holder.Id).Path("jobs")).At("name")
}
