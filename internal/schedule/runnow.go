package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const (
	// listLag is how long a new job may be in no list.
	listLag = 20 * time.Second
	// unheardPatience is how long a request to run, whose answer was lost, is given to show an effect.
	unheardPatience = 45 * time.Second
)

// Started is the job that RunNow has brought about.
type Started struct {
	gcp.Ref
	// MayQueue is set for FlexRS, which may hold the job for hours.
	MayQueue bool
}

// RunNow has Scheduler launch, and finds the job. The call has no idempotency key, so one that may have arrived is never sent again.
func RunNow(ctx context.Context, client *gcp.Client, ref gcp.Ref, progress func(format string, args ...any)) (Started, error) {
	held, err := Find(ctx, client, ref)
	if err != nil {
		return Started{}, err
	}
	definition := Decode(held)
	r := &manualRun{client: client, ref: ref, runs: definition.Runs(), earlier: attemptOf(held)}
	var holder Holder
	if r.before, err = RecentJobs(ctx, client, r.runs); err == nil {
		holder, err = HolderOf(ctx, client, ref.ID, held, r.runs.Location, r.before)
	}
	switch {
	case err != nil:
		return Started{}, problem.Add(err, "Cannot list the schedule's jobs", "Nothing was launched.")
	case holder.Foreign:
		taken := holder.NameTaken()
		return Started{}, problem.New(taken.Summary, "Nothing was launched. %s", taken.Detail)
	case holder.Paused():
		return Started{}, problem.New("A run of schedule "+ref.ID+" is paused", "Job %s has not ended, and runs never overlap. Nothing was "+
			"launched. %s", holder.Ref.ID, lifecycle.ResumeAdvice(holder.Ref))
	case holder.Job != nil:
		return Started{}, problem.New("Schedule "+ref.ID+" is already running", "Job %s is in %s, and runs never overlap. Nothing was "+
			"launched.\n\nSee %s", holder.Ref.ID, holder.Job.CurrentState, holder.Ref.ConsoleURL())
	}
	progress("Asking Scheduler to run %s as %s", ref.ID, definition.Account)
	if err := r.send(ctx); err != nil {
		return Started{}, err
	} else if r.unheard != nil {
		progress("Scheduler gave no clear answer: %v. Looking for the job, without asking again", r.unheard)
	}
	job, err := r.await(ctx)
	flexRS := definition.Launch.Flex.GetLaunchParameter().GetEnvironment().GetFlexrsGoal()
	return Started{gcp.Ref{Location: r.runs.Location, ID: job.GetId()}, flexRS == pb.FlexResourceSchedulingGoal_FLEXRS_COST_OPTIMIZED}, err
}

// Find reads a schedule that must exist, and launch a template.
func Find(ctx context.Context, client *gcp.Client, ref gcp.Ref) (*Held, error) {
	switch held, err := client.Schedule(ctx, ref); {
	case err != nil:
		return nil, Unreadable(err, "Cannot read the schedule")
	case held == nil:
		return nil, problem.New("Schedule not found", "Scheduler has no %s.", ref.Path("jobs"))
	case Decode(held).Runs().ID == "":
		return nil, problem.New("Schedule launches no template", "%s %s.", ref.Path("jobs"), WhyNoLaunch(held))
	default:
		return held, nil
	}
}

// Unreadable is the failure of a read from Scheduler, with the role that a denial asks for.
func Unreadable(err error, summary string) *problem.Problem {
	if gcp.IsDenied(err) {
		return problem.Add(err, summary, "Terraform's account needs roles/cloudscheduler.viewer, and the project the API "+
			"cloudscheduler.googleapis.com.")
	}
	return problem.From(err, summary)
}

type manualRun struct {
	client    *gcp.Client
	ref, runs gcp.Ref
	// earlier and before are how things stood before the request.
	earlier attempt
	before  Jobs
	// unheard is the error of a request that may have arrived.
	unheard error
}

func (r *manualRun) send(ctx context.Context) error {
	var refusal error
	err := persist(ctx, func() error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		switch err := r.client.RunSchedule(ctx, r.ref); {
		case gcp.IsUnclear(err), err != nil && ctx.Err() != nil:
			r.unheard = err
		case gcp.IsWrongState(err):
			refusal = problem.New("Schedule "+r.ref.ID+" is not enabled", "Scheduler runs no schedule that is paused, and resuming it would "+
				"let it fire by its `cron` too. Apply `paused = false` first. Nothing was launched.\n\n%w", err)
		default:
			return err
		}
		return nil
	})
	if gcp.IsDenied(err) {
		return problem.Add(err, "Cannot run the schedule", "Nothing was launched. Terraform's account needs roles/cloudscheduler.jobRunner.")
	} else if err != nil {
		return problem.Add(err, "Cannot run the schedule", "Nothing was launched.")
	}
	return refusal
}

func (r *manualRun) await(ctx context.Context) (job *pb.Job, err error) {
	sent, patience := time.Now(), deadline+time.Minute
	if r.unheard != nil {
		patience = unheardPatience
	}
	var refused error
	var answered time.Time
	err = persistently(ctx, func() (bool, error) {
		// In this order, a job that the attempt has launched is in the list.
		held, err := Find(ctx, r.client, r.ref)
		if err != nil {
			return false, err
		}
		if job, err = r.newJob(ctx); job != nil || err != nil {
			return true, err
		}
		a := attemptOf(held)
		if (a.at.Equal(r.earlier.at) && a.code == r.earlier.code) || a.code == code.Code_OK {
			refused = nil
			return time.Since(sent) > patience, nil
		}
		// The code may still be that of the attempt before, or that of a second delivery of a request that has worked.
		doubtful := a.unclear() || a.code == r.earlier.code || a.code == code.Code_ALREADY_EXISTS
		refused, answered = problem.New("Launch refused", "%s", refusal(r.ref, held)), cmp.Or(answered, time.Now())
		return !doubtful || time.Since(answered) > listLag, nil
	})
	if job != nil {
		return job, nil
	} else if err == nil && refused != nil {
		return nil, refused
	}
	failure := problem.New("Outcome of the run is unknown", "Scheduler was asked once, and no job has shown")
	if err != nil {
		failure = problem.New(failure.Summary, "%s: %w", failure.Detail, err)
	}
	if r.unheard != nil && !errors.Is(r.unheard, context.Canceled) {
		failure.Detail += ". The request ended with: " + r.unheard.Error()
	}
	failure.Detail += ". It may still launch one. Before you run it again, look for a job named " + r.runs.ID + " in " + r.runs.Region + "."
	return nil, failure
}

// newJob is the first job since the request. The name is a lock, so there is no other.
func (r *manualRun) newJob(ctx context.Context) (*pb.Job, error) {
	jobs, err := RecentJobs(ctx, r.client, r.runs)
	for _, job := range slices.Backward(jobs) {
		if !slices.ContainsFunc(r.before, func(old *pb.Job) bool { return old.Id == job.Id || created(old).After(created(job)) }) {
			return job, nil
		}
	}
	return nil, err
}
