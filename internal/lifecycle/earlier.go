package lifecycle

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const (
	// claimGrace is how long a destroy of the same apply is given to begin, when its job is in a new resource's way.
	claimGrace = 5 * time.Second
	// maxEarlierCopies bounds the jobs that are read to find one that a killed apply left under a name_prefix.
	maxEarlierCopies = 10
)

// checkEarlierJobs is for a resource that has had no job. It waits for its name to be free, and looks for the job of an apply that was
// killed, which no state has.
func (op *operation) checkEarlierJobs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, op.wanted.NameTimeout)
	defer cancel()
	if err := op.settleFirstJob(ctx); err != nil {
		return problem.From(err, "Cannot check for an earlier run")
	} else if op.ID != "" {
		return nil
	} else if op.wanted.NamePrefix != "" {
		op.nameEarlierCopies(ctx)
		return nil
	}
	if err := op.awaitFreeName(ctx); err != nil || len(op.sameName) == 0 || op.wanted.RepeatsEarlierRun {
		return err
	}
	newest := op.sameName[len(op.sameName)-1]
	if newest.Type == typeStreaming || op.claims.of(newest.Id) != unclaimed {
		return nil
	}
	job, err := op.find(ctx, op.refTo(newest.Id), op.Name, gcp.ArchiveStatus)
	switch {
	case err != nil:
		return problem.From(err, "Cannot check for an earlier run")
	case job == nil || !unmarkedFirstRun(job) || slices.Contains(op.wanted.RerunOn, job.CurrentState) || !op.repeats(ctx, job):
		return nil
	case !Managed(job.Labels) && op.claims.of(job.Id) == unclaimed:
		return problem.New("Job has already run", "Job %s has finished under this name and with these parameters. hashicorp/google launched "+
			"it, and drops a finished job from state. It was not run again.\n\nTo keep that run, %s\n\nTo run again, add %q to `skip_rules`.",
			job.Id, op.importAdvice(job.Id), options.EarlierRunRule).At("name")
	case gax.Sleep(ctx, claimGrace) == nil && op.claims.of(job.Id) != unclaimed:
		return nil
	}
	return problem.New("Job has already run", "Job %s (%s) was launched from this configuration, and no destroy has marked it: "+
		"its apply may have been killed. It was not run again.%s\n\nTo keep that run if no state has it, %s\n\n"+
		"To run again, add %q to `skip_rules`, or mark that job and apply again:\n\n%s",
		job.Id, job.CurrentState, op.replacementAdvice(), op.importAdvice(job.Id), options.EarlierRunRule,
		gcloud("archive", op.refTo(job.Id))).At("name")
}

// unmarkedFirstRun is true for a batch job that a create launched, that has ended, and that no destroy has archived.
// Release 0.1.0 marked nothing, so its jobs never are. One that hashicorp/google saw through is.
func unmarkedFirstRun(job *pb.Job) bool {
	ours := job.Labels[labelFollows] == "" && Managed(job.Labels) && !strings.HasPrefix(job.Labels[labelConfig], "v1-")
	googles := !Managed(job.Labels) && job.Labels["goog-terraform-provisioned"] != "" && job.CurrentState == stateDone
	return job.Type == typeBatch && ended(job) && !gcp.Archived(job) && (ours || googles)
}

// repeats reports whether the launch would do a job's run again. One without our labels does unless it reports other inputs.
func (op *operation) repeats(ctx context.Context, job *pb.Job) bool {
	if Managed(job.Labels) {
		return op.wanted.isRunOf(job)
	}
	details, _ := op.find(ctx, op.refTo(job.Id), op.Name, gcp.Details)
	ran := pipeline.Unknown()
	ReadReport(details).overlay(ran, op.Project)
	return !op.wanted.Target.IsProgram() && len(pipeline.Diff(ran, op.wanted.Version).Paths(pipeline.Rerun, pipeline.Rerun)) == 0
}

func (w *Wanted) isRunOf(job *pb.Job) bool {
	run, _ := w.Version.Fingerprint()
	return strings.HasPrefix(job.Labels[labelConfig], run+"-")
}

// markDestroyed archives the job if a later create would otherwise take it for that of a killed one.
// It does so however the job ended, since that create may have another rerun_on.
func (op *operation) markDestroyed(ctx context.Context, destroyed pipeline.Other) {
	if destroyed.Type == typeStreaming || destroyed.Missing || op.Follows != "" {
		return
	}
	ref := RefOf(destroyed)
	job, err := op.find(ctx, ref, destroyed.Name, gcp.ArchiveStatus)
	if job != nil && unmarkedFirstRun(job) {
		err = gcp.Poll(ctx, func() (bool, error) { return true, op.client.Archive(ctx, ref) })
	}
	if err != nil {
		op.warn("Job "+op.Name+" was not archived", "A later create with the same configuration will stop, since job %s looks like "+
			"that of a killed apply: %w\n\nTo archive it:\n\n%s", ref.ID, err, gcloud("archive", ref))
	}
}

// awaitFreeName waits for a job that is stopping, or that a destroy of this apply is about to stop.
func (op *operation) awaitFreeName(ctx context.Context) error {
	holder, err := op.findHolder(ctx)
	if err != nil {
		return problem.From(err, "Cannot check that the name is free")
	} else if holder == nil {
		return nil
	}
	begun := time.Now()
	op.phase(ctx, "Waiting for job "+holder.Id+" to free the name")
	err = poll(ctx, func() (done bool, err error) {
		latest, err := op.findHolder(ctx)
		if err != nil {
			return false, err
		} else if holder = latest; holder == nil {
			return true, nil
		}
		if holder.CurrentState == stateDraining || holder.CurrentState == stateCancelling || time.Since(begun) < claimGrace {
			return false, nil
		}
		return op.claims.change(holder.Id, nameWanted, unclaimed) != releasing, nil
	})
	if holder != nil && !errors.Is(err, context.Canceled) {
		return op.nameTaken(holder)
	} else if err != nil {
		return problem.From(err, "Cannot check that the name is free")
	}
	return nil
}

// findHolder returns an active job of the new resource's name, or one that may be the same pipeline under its second name.
func (op *operation) findHolder(ctx context.Context) (holder *pb.Job, err error) {
	if op.sameName, err = op.listByName(ctx, op.Location, op.Name); err != nil {
		return nil, err
	} else if holder = op.sameName.active(""); holder != nil || op.wanted.Strategy != pipeline.Parallel {
		return holder, nil
	}
	twins, err := op.listByName(ctx, op.Location, op.twinName(op.Name))
	if holder = twins.active(""); holder == nil {
		return nil, err
	}
	job, err := op.find(ctx, op.refTo(holder.Id), holder.Name, gcp.Status)
	if job == nil || (!Managed(job.Labels) && !undisclosed(job) && job.ReplaceJobId == "") {
		return nil, err
	}
	return holder, nil
}

// NameHolder returns a job that t does not track, and that is active under a name and not stopping. It is nil if none is known.
func (e *Engine) NameHolder(ctx context.Context, t *Tracked, name Placement) *pb.Job {
	jobs, _ := e.listByName(ctx, name.Location, name.Name)
	holder := t.holder(jobs)
	if holder == nil || holder.CurrentState == stateDraining || holder.CurrentState == stateCancelling {
		return nil
	}
	job, _ := e.client.Job(ctx, gcp.Ref{Location: name.Location, ID: holder.Id})
	return job
}

// nameTaken never adopts the holder: it may be someone else's pipeline.
func (op *operation) nameTaken(holder *pb.Job) error {
	return problem.New("Job name is in use", "Job %s (%s) is active under the name %q, and was left alone.%s\n\n"+
		"If it is this pipeline and no state has it, perhaps after an apply that was killed, %s\n\n"+
		"Otherwise stop that job, or choose another `name`.",
		holder.Id, holder.CurrentState, holder.Name, op.replacementAdvice(), op.importAdvice(holder.Id)).At("name")
}

func (op *operation) importAdvice(id string) string {
	forget := ""
	if op.previous != nil {
		forget = "  terraform state rm ADDRESS\n"
	}
	return "import it, with this resource's address for ADDRESS:\n\n" + forget + "  terraform import ADDRESS " + op.refTo(id).Path("jobs")
}

// replacementAdvice is for a create that meets a job. It cannot tell whether it is the first half of a replacement.
func (op *operation) replacementAdvice() string {
	if op.previous != nil {
		return ""
	}
	return "\n\nIf this resource has that job in state and is being replaced, the cause is `create_before_destroy`, perhaps inherited " +
		"from a resource that depends on it. To keep the job of a tainted resource, run `terraform untaint ADDRESS`. " +
		"To have a new job, change `triggers` rather than replace the resource."
}

// nameEarlierCopies can only warn: resources that share a name_prefix may rightly run the same thing.
func (op *operation) nameEarlierCopies(ctx context.Context) {
	jobs, _ := op.before.Get(ctx, op.Location, func() (jobList, error) { return op.listByName(ctx, op.Location, "") })
	copies := slices.DeleteFunc(slices.Clone(jobs), func(job *pb.Job) bool {
		return len(job.Name) != len(op.Name) || !strings.HasPrefix(job.Name, op.wanted.NamePrefix) || gcp.Archived(job) ||
			(ended(job) && job.CurrentState != stateDone) || op.claims.of(job.Id) != unclaimed
	})
	for _, item := range copies[max(0, len(copies)-maxEarlierCopies):] {
		job, err := op.client.Job(ctx, op.refTo(item.Id))
		if err == nil && op.wanted.isRunOf(job) && job.Labels[labelFollows] == "" {
			op.warn("Job "+job.Name+" may be an earlier copy", "Job %s (%s) was launched from the same configuration and `name_prefix`. "+
				"If no other resource tracks it, an apply that was killed left it behind, and the new job repeats its work.\n\nSee %s",
				job.Id, job.CurrentState, op.refTo(job.Id).ConsoleURL())
		}
	}
}
