package resources

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

func (s *scheduled) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	prior, record := ObjectOf(request.State.Raw), loadScheduleRecord(ctx, request.Private)
	state, problems := s.refresh(ctx, request.State.Raw.Type(), prior, &record)
	if response.Diagnostics.Append(Diagnostics(problems...)...); response.Diagnostics.HasError() {
		return
	}
	if state == nil {
		state = prior // The framework wants an identity even then.
		defer response.State.RemoveResource(ctx)
	}
	response.Diagnostics.Append(result{&response.State, response.Private, response.Identity}.writeSchedule(ctx, state, record)...)
}

// refresh returns nil for a schedule that is gone, or with an error.
func (s *scheduled) refresh(ctx context.Context, kind tftypes.Type, prior Object, record *scheduleRecord) (Object, problem.List) {
	settings, state, ref := s.shared.get(), maps.Clone(prior), scheduleRef(prior)
	if settings.Offline {
		return state, nil
	}
	seen, err := settings.schedules.Read(ctx, ref, record.Runs)
	if seen.Held != nil && state.Text(schedule.CronField) == "" { // It has just been moved here.
		state, err = s.adopted(kind, schedule.Found{Ref: ref, Held: seen.Held}, settings)
	}
	switch {
	case err != nil:
		return nil, problem.List{schedule.Unreadable(err, "Cannot read schedule "+ref.ID)}
	case seen.Held == nil:
		return nil, problem.List{problem.Warn("Schedule "+ref.ID+" is gone", "Scheduler has no %s, so nothing runs. If it is still "+
			"configured, the apply creates it again.", ref.Path("jobs"))}
	}
	if parts := record.parts().Differing(schedule.PartsOf(seen.Held)); len(parts) > 0 && record.live() != nil && !record.Parked {
		state = s.withEdits(kind, state, schedule.Found{Ref: ref, Held: seen.Held}, parts)
	}
	putTiming(state, seen.Held)
	record.see(seen.Held, state)
	return state, s.putLastRun(ctx, state, seen)
}

// putTiming copies what means something else than in state.
func putTiming(state Object, held *schedule.Held) {
	if schedule.IsParked(held) { // Its times are no one's, and ignore_changes would keep them.
		state.put("paused", "true")
		return
	}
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

func (s *scheduled) putLastRun(ctx context.Context, state Object, seen schedule.Sighting) problem.List {
	settings, ref, err := s.shared.get(), scheduleRef(state), seen.JobsErr
	var last schedule.Run
	if err == nil {
		last, err = schedule.LastRun(ctx, settings.Client, ref.ID, seen.Held, seen.Jobs)
	}
	var obstacle schedule.Holder
	if err == nil {
		obstacle, err = schedule.Obstacle(ctx, settings.Client, ref.ID, seen.Held, last, seen.Jobs)
	}
	if err != nil {
		return problem.List{problem.Warn("Cannot read the runs of schedule "+ref.ID, "Its last run may be out of date: %w", err)}
	}
	state.put("last_run_time", schedule.Stamp(last.At))
	state.put("last_run_outcome", string(last.Outcome))
	state.put("last_job_id", last.Job.GetId())
	return schedule.Review(ref, seen.Held, last, obstacle, func(job gcp.Ref) string {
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
