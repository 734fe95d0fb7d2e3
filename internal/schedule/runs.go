package schedule

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/cron"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Jobs are the latest under a schedule's job name, whoever launched them; the newest is first.
type Jobs []*pb.Job

// RecentJobs reads back to the last job that has ended: a list has the active ones first, then the others from the latest end.
// runs is a Definition's.
func RecentJobs(ctx context.Context, client *gcp.Client, runs gcp.Ref) (jobs Jobs, _ error) {
	if runs.ID == "" {
		return nil, nil
	}
	for page, err := range client.JobPages(ctx, gcp.Query{Location: runs.Location, Name: runs.ID}) {
		if err != nil {
			return nil, err
		}
		if jobs = append(jobs, page...); slices.ContainsFunc(page, ended) {
			break
		}
	}
	return jobs.newestFirst(), nil
}

func (jobs Jobs) newestFirst() Jobs {
	slices.SortStableFunc(jobs, func(a, b *pb.Job) int { return created(b).Compare(created(a)) })
	return jobs
}

func ended(job *pb.Job) bool { return pipeline.Ended(job.CurrentState) }

func created(job *pb.Job) time.Time { return job.GetCreateTime().AsTime() }

// Active is the job that holds the name, or nil.
func (jobs Jobs) Active() *pb.Job {
	if i := slices.IndexFunc(jobs, func(job *pb.Job) bool { return !ended(job) }); i >= 0 {
		return jobs[i]
	}
	return nil
}

// attempt is Scheduler's last request to launch.
type attempt struct {
	at   time.Time
	code code.Code
}

func attemptOf(held *Held) (a attempt) {
	a.at, _ = time.Parse(time.RFC3339, held.LastAttemptTime) // There may have been none.
	if held.Status != nil && !a.at.IsZero() {
		a.code = code.Code(max(held.Status.Code, 0)) //nolint:gosec // The codes end at 16. It is -1 while there is no answer.
	}
	return a
}

// unclear is true for a request that may have launched a job, although it failed.
func (a attempt) unclear() bool {
	return slices.Contains([]code.Code{
		code.Code_CANCELLED, code.Code_UNKNOWN, code.Code_DEADLINE_EXCEEDED, code.Code_INTERNAL, code.Code_UNAVAILABLE,
	}, a.code)
}

// clockSkew is how far two services' times for one request may lie apart.
const clockSkew = 5 * time.Second

// launchedBy is the job that was created nearest to the attempt, while that lasted.
func (jobs Jobs) launchedBy(a attempt) (nearest *pb.Job) {
	for _, job := range jobs {
		if lag := created(job).Sub(a.at); lag > -clockSkew && lag < deadline && (nearest == nil || lag.Abs() < created(nearest).Sub(a.at).Abs()) {
			nearest = job
		}
	}
	return nearest
}

// answering is the job of an attempt that Dataflow has accepted.
func (jobs Jobs) answering(a attempt) *pb.Job {
	if a.code != code.Code_OK {
		return nil
	}
	return jobs.launchedBy(a)
}

// Outcome is what became of a run.
type Outcome string

// The outcomes.
const (
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Cancelled Outcome = "cancelled"
	// Refused and Skipped runs have no job: the launch failed, or an active job had the name.
	Refused Outcome = "refused"
	Skipped Outcome = "skipped"
	// Unknown is a launch whose job is not listed: not yet, or not any more.
	Unknown Outcome = "unknown"
)

func outcomeOf(job *pb.Job) Outcome {
	switch state := job.GetCurrentState(); {
	case job == nil:
		return Unknown
	case state == pb.JobState_JOB_STATE_DONE:
		return Succeeded
	case state == pb.JobState_JOB_STATE_FAILED:
		return Failed
	case pipeline.Ended(state):
		return Cancelled
	}
	return Running
}

// Run is a schedule's last run. The zero value is none.
type Run struct {
	At      time.Time
	Outcome Outcome
	// Job is nil without one. For a skipped run it is the one before.
	Job *pb.Job
}

// LastRun matches Scheduler's last attempt with a job, by its time or else by its label.
func LastRun(ctx context.Context, client *gcp.Client, name string, held *Held, jobs Jobs) (Run, error) {
	a := attemptOf(held)
	if job := jobs.answering(a); job != nil {
		return Run{a.at, outcomeOf(job), job}, nil
	}
	var job *pb.Job
	if mayBeOwn := a.code == code.Code_OK || a.unclear(); len(jobs) > 0 &&
		(a.code == code.Code_ALREADY_EXISTS || (mayBeOwn && created(jobs[0]).After(a.at.Add(-clockSkew)))) {
		labelled, err := isLabelled(ctx, client, name, gcp.Ref{Location: Decode(held).Runs().Location, ID: jobs[0].Id})
		if err != nil {
			return Run{}, err
		} else if labelled {
			job = jobs[0]
		}
	}
	switch {
	case a.code == code.Code_ALREADY_EXISTS && outcomeOf(job) != Failed: // A skip must not hide the failure of the run that caused it.
		return Run{a.at, Skipped, job}, nil
	case job != nil:
		return Run{created(job), outcomeOf(job), job}, nil
	case a.code != code.Code_OK:
		return Run{At: a.at, Outcome: Refused}, nil
	case !a.at.IsZero():
		return Run{At: a.at, Outcome: Unknown}, nil
	}
	return Run{}, nil
}

// Obstacle is the active job, unless that is the last run and all is well with it. That case costs no request.
func Obstacle(ctx context.Context, client *gcp.Client, name string, held *Held, last Run, jobs Jobs) (Holder, error) {
	active := jobs.Active()
	if active == nil || (active == last.Job && last.Outcome == Running && !paused(active) && !outlasts(held, active)) {
		return Holder{}, nil
	}
	return HolderOf(ctx, client, name, held, Decode(held).Runs().Location, jobs)
}

// Review warns of what Scheduler shows as success, or only in its log. errorsOf quotes a job's errors.
func Review(ref gcp.Ref, held *Held, last Run, obstacle Holder, errorsOf func(job gcp.Ref) string) (warnings problem.List) {
	runs := Decode(held).Runs()
	refTo := func(job *pb.Job) gcp.Ref { return gcp.Ref{Location: runs.Location, ID: job.Id} }
	warn := func(summary, format string, args ...any) {
		warnings = append(warnings, problem.Warn(fmt.Sprintf(summary, ref.ID), format, args...))
	}
	switch active := obstacle.Job; {
	case obstacle.Foreign:
		warnings = append(warnings, obstacle.NameTaken())
	case obstacle.Paused():
		warn("A run of schedule %s is paused", "Job %s has paused before it was done, and until it ends every later run is skipped. %s\n\n%s",
			active.Id, lifecycle.ResumeAdvice(obstacle.Ref), errorsOf(obstacle.Ref))
	case active != nil && (outlasts(held, active) || (last.Outcome == Skipped && created(active).Before(last.At))):
		warn("Schedule %s is blocked", "Job %s has been active since %s, which is past the time of another run. While it is (%s), every "+
			"later run is skipped. %s", active.Id, Stamp(created(active)), active.CurrentState, obstacle.Advice())
	case last.Outcome == Skipped:
		warn("Last run of schedule %s was skipped", "At %s a job named %s was still active, so none was launched.", Stamp(last.At), runs.ID)
	}
	switch {
	case last.Outcome == Refused:
		warn("Last run of schedule %s was refused", "%s", refusal(ref, held))
	case last.Outcome == Failed:
		var meanwhile string
		if a := attemptOf(held); a.code == code.Code_ALREADY_EXISTS && a.at.After(last.At) {
			meanwhile = " It was still active at " + Stamp(a.at) + ", so no other was launched then."
		}
		warn("Last run of schedule %s failed", "Job %s, launched at %s, has failed. Scheduler counts that as a success, and does not repeat "+
			"it.%s\n\n%s", last.Job.Id, Stamp(created(last.Job)), meanwhile, errorsOf(refTo(last.Job)))
	case outcomeOf(last.Job) == Running && last.Job.Type == pb.JobType_JOB_TYPE_STREAMING:
		warn("Schedule %s has launched a streaming job", "Job %s will not end by itself, and no later run can start beside it. Run this "+
			"template with a job resource instead.\n\nSee %s", last.Job.Id, refTo(last.Job).ConsoleURL())
	}
	return warnings
}

// NextRun is the zero time for a schedule that will launch nothing.
func NextRun(held *Held) time.Time {
	if StateOf(held) != Enabled || IsParked(held) {
		return time.Time{}
	}
	if told, err := time.Parse(time.RFC3339, held.ScheduleTime); err == nil { // A new one does not tell at once.
		return told
	}
	return dueAfter(held, time.Now())
}

// dueAfter is the zero time for a schedule that is not in unix-cron.
func dueAfter(held *Held, after time.Time) time.Time {
	times, badTimes := cron.Parse(held.Schedule)
	zone, badZone := cron.Zone(held.TimeZone)
	if badTimes != nil || badZone != nil {
		return time.Time{}
	}
	return times.Next(after.In(zone))
}

// outlasts reports whether a run has come due since the job was created.
func outlasts(held *Held, job *pb.Job) bool {
	due := dueAfter(held, created(job))
	return job.CreateTime != nil && StateOf(held) == Enabled && !due.IsZero() && due.Before(time.Now())
}

// refusal says what can be told of a failed attempt. Scheduler keeps the code of Dataflow's answer, and not its text.
func refusal(ref gcp.Ref, held *Held) string {
	a, account := attemptOf(held), Decode(held).Account
	advice := map[code.Code]string{
		code.Code_PERMISSION_DENIED: " " + account + " needs roles/dataflow.developer, roles/iam.serviceAccountUser on the workers' account, " +
			"and to read the template. Scheduler's service agent needs roles/cloudscheduler.serviceAgent.",
		code.Code_UNAUTHENTICATED:    " Check that " + account + " exists and is enabled.",
		code.Code_NOT_FOUND:          " Check that the template exists, and that " + account + " can read it.",
		code.Code_INVALID_ARGUMENT:   " Check the parameters and options against the template, and the project's quota of jobs.",
		code.Code_RESOURCE_EXHAUSTED: " Check the project's quotas of jobs and of launches.",
		code.Code_ALREADY_EXISTS:     " A job of that name is active.",
	}[a.code]
	if Decode(held).Retries > 0 {
		advice += " With its `retry_count`, Scheduler may yet try again."
	}
	return fmt.Sprintf("The launch at %s ended with %s, and no job has come of it.%s Scheduler's log has the attempt:\n\n  gcloud logging "+
		"read 'resource.type=\"cloud_scheduler_job\" resource.labels.job_id=\"%s\"' --project=%s",
		Stamp(a.at), a.code, advice, ref.ID, ref.Project)
}

// Stamp is a time in RFC 3339, or "" for none.
func Stamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}
