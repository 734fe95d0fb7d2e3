package resources

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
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
	defer settings.schedules.Forget(p.ref())
	write := &schedule.Write{
		Client: settings.Client, Ref: p.ref(), Wanted: held, Paused: p.paused(), KeepsPause: prior.Text("paused") == "false", Owned: prior != nil,
	}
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
		return append(into.writeSchedule(ctx, state, record), Diagnostics(p.sincePlan(write)...)...)
	}
	record.see(cmp.Or(write.Held, &schedule.Held{}), state)
	unfinished := problem.Add(p.redacted(err), "", "The schedule may exist, and is tracked. The next apply finishes it.")
	// An error would taint it. Terraform starts no dependent once it has been interrupted itself.
	if unfinished.Warning = errors.Is(err, context.Canceled) && (settings.Terminated == nil || !settings.Terminated()); !unfinished.Warning {
		unfinished.Detail += " Run `terraform untaint` on it first, since Scheduler may not let its name be used again once it is deleted."
	}
	return append(into.writeSchedule(ctx, state, record), Diagnostics(unfinished)...)
}

// sincePlan says what a write has found that the plan's refresh had not.
func (p *schedulePlan) sincePlan(write *schedule.Write) (warnings problem.List) {
	name := "Schedule " + p.launch.Name
	if write.Paused != p.paused() {
		warnings = append(warnings, problem.Warn(name+" stays paused", "It was paused outside Terraform after the plan's refresh, so the "+
			"plan did not show that it would be resumed. The other changes are made."))
	}
	switch {
	case p.prior == nil:
	case write.Found == nil:
		warnings = append(warnings, problem.Warn(name+" was created again", "It was deleted outside Terraform after the plan's refresh, so "+
			"the plan showed an update. If it was meant to stay away, destroy it, or set `paused`."))
	case p.record.live() != nil && !schedule.IsParked(write.Found):
		found, after := schedule.PartsOf(write.Found), schedule.PartsOf(write.Held)
		if undone := slices.DeleteFunc(found.Differing(p.record.parts()), func(part string) bool {
			return found[part] == after[part]
		}); len(undone) > 0 {
			warnings = append(warnings, problem.Warn(name+" was changed after the plan's refresh", "%s",
				describeWrite("The apply sets %s as planned.", undone, after)))
		}
	}
	return warnings
}

// prepare checks again, since the template may have been uploaded since the plan, and builds what is to be written.
func (p *schedulePlan) prepare(ctx context.Context) (*schedule.Held, problem.List) {
	unreadable := p.readTemplate(ctx, p.settings)
	if unreadable != nil && !p.arms() { // Built without the template, the same launch could come out as another.
		live, err := p.settings.Client.Schedule(ctx, p.ref())
		if err != nil {
			return nil, problem.List{schedule.Unreadable(err, "Cannot read the schedule")}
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
			problems = append(problems, p.unusableTemplate(unreadable)...)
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
	} else if gcp.IsNoSchedulerRegion(err) {
		shown.Detail += "\n\nSet `" + schedulerRegion + "` to one of `gcloud scheduler locations list`. The jobs still run in `region`."
	}
	return &shown
}

func (s *scheduled) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	settings, state := s.shared.get(), ObjectOf(request.State.Raw)
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(state, "delete", scheduleTimeout))
	defer cancel()
	ref := scheduleRef(state)
	defer settings.schedules.Forget(ref)
	if err := schedule.Delete(ctx, settings.Client, ref); err != nil {
		response.Diagnostics.Append(failure(err, "Cannot delete schedule "+ref.ID)...)
		return
	}
	runs := cmp.Or(loadScheduleRecord(ctx, request.Private).Runs,
		gcp.Ref{Project: ref.Project, Region: cmp.Or(state.Text("region"), ref.Region), ID: ref.ID})
	if holder, err := schedule.FindHolder(ctx, settings.Client, ref.ID, runs); err != nil {
		response.Diagnostics.Append(Diagnostics(problem.Warn("A run of schedule "+ref.ID+" may go on",
			"The schedule is deleted, which stops no job, and its jobs cannot be listed: %w", err))...)
	} else if holder.Foreign && holder.Ref.ID != state.Text("last_job_id") {
		response.Diagnostics.Append(Diagnostics(holder.LeftAlone())...)
	} else if holder.Job != nil {
		doing := "running"
		if holder.Paused() {
			doing = "paused"
		}
		response.Diagnostics.Append(Diagnostics(problem.Warn("A run of schedule "+ref.ID+" goes on",
			"Job %s is still %s, and deleting the schedule does not stop it. %s", holder.Ref.ID, doing, holder.Advice()))...)
	}
}
