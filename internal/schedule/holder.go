package schedule

import (
	"context"
	"fmt"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Holder is the active job that has the name of a schedule's runs, and so holds them back. The zero value is none.
type Holder struct {
	Ref gcp.Ref
	Job *pb.Job
	// Foreign is set for a job that is someone else's. One that is neither that nor labelled may be a run from before an import.
	Foreign  bool
	labelled bool
	schedule string
}

// HolderOf tells whose the active job is. With held nil, only the label counts.
func HolderOf(ctx context.Context, client *gcp.Client, name string, held *Held, in gcp.Location, jobs Jobs) (h Holder, err error) {
	if h.Job = jobs.Active(); h.Job == nil {
		return h, nil
	}
	h.Ref, h.schedule = gcp.Ref{Location: in, ID: h.Job.Id}, name
	if h.labelled, err = isLabelled(ctx, client, name, h.Ref); err != nil {
		return Holder{}, err
	}
	mayBeRun := held != nil && (jobs.answering(attemptOf(held)) == h.Job ||
		(!Decode(held).Managed() && h.Job.Type != pb.JobType_JOB_TYPE_STREAMING))
	// A flex job may show no labels until its launcher has finished.
	h.Foreign = !h.labelled && !mayBeRun && h.Job.CurrentState != pb.JobState_JOB_STATE_QUEUED
	return h, nil
}

// FindHolder is HolderOf for a schedule that is not there, yet or any more. runs is a Definition's.
func FindHolder(ctx context.Context, client *gcp.Client, name string, runs gcp.Ref) (Holder, error) {
	jobs, err := RecentJobs(ctx, client, runs)
	if err != nil {
		return Holder{}, err
	}
	return HolderOf(ctx, client, name, nil, runs.Location, jobs)
}

// isLabelled asks for the job, since a list has no labels.
func isLabelled(ctx context.Context, client *gcp.Client, name string, ref gcp.Ref) (bool, error) {
	job, err := client.JobWith(ctx, ref, gcp.Status)
	return job.GetLabels()[options.ScheduleLabel] == Labels(name)[options.ScheduleLabel], err
}

// NameTaken is the warning of a foreign job.
func (h Holder) NameTaken() *problem.Problem {
	return problem.Warn("Another job has the name of schedule "+h.schedule, "Job %s is active under the name %s, and is not a run of this "+
		"schedule: it lacks the schedule's label `%s`. Every run is skipped while it is active, and a run could in turn keep it from being "+
		"launched again. Unless it is an earlier run of the same pipeline, give the schedule another `name`.\n\nSee %s",
		h.Ref.ID, h.Job.Name, options.ScheduleLabel, h.Ref.ConsoleURL())
}

// LeftAlone is the warning of a job without the label, once the schedule is deleted.
func (h Holder) LeftAlone() *problem.Problem {
	return problem.Warn("A job has the name of schedule "+h.schedule, "Job %s is active, and was left alone. It lacks the schedule's label "+
		"`%s`, so it is someone else's, or was launched before Terraform took the schedule over.", h.Ref.ID, options.ScheduleLabel)
}

// Advice says how to end the job, but only where its label proves it to be the schedule's.
func (h Holder) Advice() string {
	if !h.labelled {
		return fmt.Sprintf("It shows no label `%s`, so it may be someone else's.\n\nSee %s", options.ScheduleLabel, h.Ref.ConsoleURL())
	}
	return fmt.Sprintf("Let it end, or cancel it:\n\n  gcloud dataflow jobs cancel %s --project=%s --region=%s",
		h.Ref.ID, h.Ref.Project, h.Ref.Region)
}

// Paused reports whether the job waits for someone to resume it.
func (h Holder) Paused() bool { return paused(h.Job) }

func paused(job *pb.Job) bool { return job.GetCurrentState() == pb.JobState_JOB_STATE_PAUSED }
