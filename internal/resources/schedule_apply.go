package resources

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

const scheduleTimeout = 5 * time.Minute

func (s *scheduled) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	response.Diagnostics.Append(s.apply(ctx, ObjectOf(request.Plan.Raw), nil, scheduleRecord{},
		result{&response.State, response.Private, response.Identity})...)
}

func (s *scheduled) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	response.Diagnostics.Append(s.apply(ctx, ObjectOf(request.Plan.Raw), ObjectOf(request.State.Raw),
		loadScheduleRecord(ctx, request.Private), result{&response.State, response.Private, response.Identity})...)
}

// apply goes by the plan: the configuration that comes with it has not been through ignore_changes.
func (s *scheduled) apply(ctx context.Context, plan, prior Object, record scheduleRecord, into result) diag.Diagnostics {
	attributes := maps.Clone(plan)
	attributes.nullUnknowns()
	settings, operation := s.shared.get(), "update"
	if prior == nil {
		operation = "create"
	}
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(attributes, operation, scheduleTimeout))
	defer cancel()
	settings.Launcher.Forget(s.launcher(attributes).decode(attributes).Source)
	p := &schedulePlan{s.wanted(ctx, attributes, settings, false), prior, record, settings}
	held, problems := p.prepare(ctx)
	if len(problems) > 0 {
		return Diagnostics(problems...)
	}
	if prior == nil { // A create takes over a stand-in, which must not be that of one beside it.
		if _, taken := s.creating.LoadOrStore(p.ref(), true); taken {
			return Diagnostics(problem.New("Schedule's name is used twice", "Another resource is creating %s.", p.ref().Path("jobs")).At("name"))
		}
		defer s.creating.Delete(p.ref())
	}
	write := &schedule.Write{Client: settings.Client, Ref: p.ref(), Wanted: held, Paused: p.paused(), Owned: prior != nil}
	err := write.Do(ctx)
	if err != nil && (prior != nil || !write.Owned) {
		return failure(p.redacted(err), "") // The next refresh finds out how far it got.
	}

	state, actual := maps.Clone(plan), p.planned()
	for _, name := range state.unknownAttributes() {
		state[name] = actual[name]
	}
	state.nullUnknowns()
	record = scheduleRecord{Defaults: defaultsDigest(settings), Paused: p.paused()}
	if err == nil {
		record.Sent, record.Written = schedule.FieldsOf(held).Digest(), schedule.FieldsOf(write.Held)
		record.see(write.Held, state)
		return into.writeSchedule(ctx, state, record)
	}
	record.see(cmp.Or(write.Held, &schedule.Held{}), state)
	unfinished := problem.Add(p.redacted(err), "", "The schedule may exist, and is tracked. The next apply finishes it.")
	// An error would taint it. Terraform starts no dependent once it has been interrupted itself.
	if unfinished.Warning = errors.Is(err, context.Canceled) && (settings.Terminated == nil || !settings.Terminated()); !unfinished.Warning {
		unfinished.Detail += " Run `terraform untaint` on it first, since Scheduler may not let its name be used again once it is deleted."
	}
	return append(into.writeSchedule(ctx, state, record), Diagnostics(unfinished)...)
}

// prepare checks again, since the template may have been uploaded since the plan, and builds what is to be written.
func (p *schedulePlan) prepare(ctx context.Context) (*schedule.Held, problem.List) {
	unreadable := p.readTemplate(ctx, p.settings)
	if unreadable != nil && !p.arms() { // Built without the template, the same launch could come out as another.
		live, err := p.settings.Client.Schedule(ctx, p.ref())
		if err != nil {
			return nil, problem.List{problem.From(err, "Cannot read the schedule")}
		} else if live != nil && maps.Equal(schedule.FieldsOf(live), p.record.Written) {
			return built(p.encodeWith(schedule.Decode(live).Launch, p.settings))
		}
	}
	if ctx.Err() != nil || gcp.IsTransient(unreadable) {
		return nil, problem.List{problem.New("Cannot read the template", "%w\n\nThe schedule was not changed.", cmp.Or(unreadable, ctx.Err()))}
	}
	if p.arms() {
		problems := p.checkRuns(p.launch.checkLaunch(ctx, nil, options.Occasion{}, p.settings), p.settings).Errors()
		if gcp.IsNotFound(unreadable) && !p.paused() {
			problems = append(problems, p.missingTemplate(unreadable)...)
		}
		if len(problems) > 0 {
			return nil, problems
		}
	}
	return built(p.encode(ctx, p.settings))
}

func built(held *schedule.Held, err error) (*schedule.Held, problem.List) {
	if err != nil {
		return nil, problem.List{problem.From(err, "Cannot build the launch")}
	}
	return held, nil
}

func (p *schedulePlan) redacted(err error) *problem.Problem {
	shown := *problem.From(err, "Cannot write schedule "+p.launch.Name)
	if shown.Detail = launch.Redactor(&p.launch.Spec).Redact(shown.Detail); gcp.IsDenied(err) {
		shown.Detail += "\n\nTerraform's account needs roles/cloudscheduler.admin, and roles/iam.serviceAccountUser on `" +
			schedule.AccountField + "`."
	}
	return &shown
}

func (s *scheduled) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	settings, state, record := s.shared.get(), maps.Clone(ObjectOf(request.State.Raw)), loadScheduleRecord(ctx, request.Private)
	ref, into := scheduleRef(state), result{&response.State, response.Private, response.Identity}
	if settings.Offline {
		response.Diagnostics.Append(into.writeSchedule(ctx, state, record)...)
		return
	}
	var jobs schedule.Jobs
	var jobsErr error
	expected, listed := record.Runs, make(chan struct{})
	go func() {
		defer close(listed)
		jobs, jobsErr = schedule.RecentJobs(ctx, settings.Client, expected)
	}()
	held, err := settings.Client.Schedule(ctx, ref)
	if <-listed; err == nil && held != nil && state.Text(schedule.CronField) == "" { // It has just been moved here.
		state, err = s.adopted(request.State.Raw.Type(), schedule.Found{Ref: ref, Held: held})
	}
	if response.Diagnostics.Append(failure(err, "Cannot read schedule "+ref.ID)...); err != nil {
		return
	}
	if held == nil {
		response.Diagnostics.Append(into.writeSchedule(ctx, state, record)...)
		response.Diagnostics.Append(Diagnostics(problem.Warn("Schedule "+ref.ID+" is gone", "Scheduler has no %s, so nothing runs. If it is "+
			"still configured, the apply creates it again.", ref.Path("jobs")))...)
		response.State.RemoveResource(ctx)
		return
	}
	putTiming(state, held)
	if record.see(held, state); record.Runs != expected {
		jobs, jobsErr = schedule.RecentJobs(ctx, settings.Client, record.Runs)
	}
	response.Diagnostics.Append(Diagnostics(s.putLastRun(ctx, state, held, jobs, jobsErr)...)...)
	response.Diagnostics.Append(into.writeSchedule(ctx, state, record)...)
}

// putTiming copies what means something else than in state. The launch is not copied: an edit may have put a secret in it.
func putTiming(state Object, held *schedule.Held) {
	live := schedule.Decode(held)
	put := func(name, value string, differs bool) {
		if differs {
			state.put(name, value)
		}
	}
	put(schedule.CronField, live.Cron,
		live.Cron != "" && schedule.CanonicalCron(live.Cron) != schedule.CanonicalCron(state.Text(schedule.CronField)))
	put(schedule.ZoneField, cmp.Or(live.TimeZone, "UTC"),
		schedule.CanonicalZone(live.TimeZone) != schedule.CanonicalZone(state.Text(schedule.ZoneField)))
	put(schedule.AccountField, live.Account, !strings.EqualFold(live.Account, schedulerAccount(state)))
	put(schedule.DescriptionField, live.Description, live.Description != state.Text(schedule.DescriptionField))
	put(schedule.RetriesField, strconv.FormatInt(live.Retries, 10), true)
	put("paused", strconv.FormatBool(held.State == schedule.Paused), held.State == schedule.Paused || held.State == schedule.Enabled)
}

func (s *scheduled) putLastRun(ctx context.Context, state Object, held *schedule.Held, jobs schedule.Jobs, err error) problem.List {
	settings, ref := s.shared.get(), scheduleRef(state)
	var last schedule.Run
	if err == nil {
		last, err = schedule.LastRun(ctx, settings.Client, held, jobs)
	}
	if err != nil {
		return problem.List{problem.Warn("Cannot read the runs of schedule "+ref.ID, "Its last run may be out of date: %w", err)}
	}
	state.put("last_run_time", schedule.Stamp(last.At))
	state.put("last_run_outcome", string(last.Outcome))
	state.put("last_job_id", last.Job.GetId())
	return schedule.Review(ref, held, last, jobs, func(job gcp.Ref) string {
		c := s.launcher(state).decode(state)
		c.resolve(settings, func(string) bool { return true })
		return errorsOfJob(ctx, settings, job, &c.Spec)
	})
}

// errorsOfJob quotes the errors of a job that no resource tracks.
func errorsOfJob(ctx context.Context, settings *Settings, job gcp.Ref, specs ...*launch.Spec) string {
	t := &lifecycle.Tracked{Location: job.Location}
	t.ID = job.ID
	return settings.engine.Errors(ctx, t, specs...)
}

func (s *scheduled) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	settings, state := s.shared.get(), ObjectOf(request.State.Raw)
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(state, "delete", scheduleTimeout))
	defer cancel()
	ref := scheduleRef(state)
	if err := schedule.Delete(ctx, settings.Client, ref); err != nil {
		response.Diagnostics.Append(failure(err, "Cannot delete schedule "+ref.ID)...)
		return
	}
	runs := cmp.Or(loadScheduleRecord(ctx, request.Private).Runs,
		gcp.Ref{Project: ref.Project, Region: cmp.Or(state.Text("region"), ref.Region), ID: ref.ID})
	if jobs, err := schedule.RecentJobs(ctx, settings.Client, runs); err != nil {
		response.Diagnostics.Append(Diagnostics(problem.Warn("A run of schedule "+ref.ID+" may go on",
			"The schedule is deleted, which stops no job, and its jobs cannot be listed: %w", err))...)
	} else if active := jobs.Active(); active != nil {
		response.Diagnostics.Append(Diagnostics(runGoesOn(ref.ID, gcp.Ref{Location: runs.Location, ID: active.Id}))...)
	}
}

func runGoesOn(name string, job gcp.Ref) *problem.Problem {
	return problem.Warn("A run of schedule "+name+" goes on", "Job %s is still running, and deleting the schedule does not stop it. To "+
		"cancel it:\n\n  gcloud dataflow jobs cancel %[1]s --project=%s --region=%s", job.ID, job.Project, job.Region)
}
