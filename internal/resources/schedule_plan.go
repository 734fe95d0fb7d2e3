package resources

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

// schedulePlan is a configuration beside what is in state. prior is nil for a new schedule.
type schedulePlan struct {
	*wantedSchedule
	prior    Object
	record   scheduleRecord
	settings *Settings
}

func (s *scheduled) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	attributes, prior := ObjectOf(request.Config.Raw), ObjectOf(request.State.Raw)
	if attributes == nil {
		if prior.Text("last_run_outcome") == string(schedule.Running) {
			job := gcp.Ref{Location: loadScheduleRecord(ctx, request.Private).Runs.Location, ID: prior.Text("last_job_id")}
			response.Diagnostics.Append(Diagnostics(problem.Warn("A run of schedule "+prior.Text("name")+" will go on",
				"Job %s has not ended, and deleting the schedule does not stop it.\n\nSee %s", job.ID, job.ConsoleURL()))...)
		}
		return
	}
	s.plan(ctx, attributes, prior, request.Private).respond(request, response)
}

// plan makes the whole plan of a create or an update.
func (s *scheduled) plan(ctx context.Context, attributes, prior Object, private privateState) (planned resourcePlan) {
	settings := s.shared.get()
	p := &schedulePlan{s.wanted(ctx, attributes, settings, true), prior, loadScheduleRecord(ctx, private), settings}
	if problems := p.checkShape(); len(problems) > 0 {
		return resourcePlan{attributes: p.planned(), problems: problems}
	}
	if unchanged, warnings := p.unchanged(ctx); unchanged {
		return resourcePlan{problems: warnings}
	}
	for _, name := range p.replacedBy() {
		if same(p.filled[name], prior[name]) {
			name = "id" // Terraform ignores an attribute that looks the same.
		}
		planned.replace, p.prior = append(planned.replace, name), nil
	}
	planned.problems = p.review(ctx)
	planned.attributes = p.planned()
	return planned
}

// edited reports whether a configured attribute, other than those named, differs from state.
func (p *schedulePlan) edited(except ...string) bool {
	for name, value := range p.filled {
		if !slices.Contains(scheduleOutputs, name) && !slices.Contains(except, name) && !same(value, p.prior[name]) {
			return true
		}
	}
	return p.prior == nil
}

// unchanged is true when there is nothing to write or to record. The warnings are of a template that has changed for the worse.
func (p *schedulePlan) unchanged(ctx context.Context) (bool, problem.List) {
	works := slices.Contains([]string{schedule.Enabled, schedule.Paused, ""}, p.prior.Text("state"))
	if !works || p.edited() || !p.known(p.settings) {
		return false, nil
	}
	asWritten := p.record.Written != nil && p.record.Edited == nil
	// The request depends on the template. While that cannot be read, the same inputs stand for the same request.
	if err := p.readTemplate(ctx, p.settings); err != nil {
		var warnings problem.List
		if !p.settings.Offline && !gcp.IsTransient(err) && !gcp.IsDenied(err) { // Those say nothing of the template.
			warnings = p.unusableTemplate(err)
		}
		return asWritten && p.record.Defaults == defaultsDigest(p.settings), onlyWarnings(warnings)
	}
	held, err := p.encode(ctx, p.settings)
	if err != nil {
		return false, nil
	}
	fields, planned := schedule.FieldsOf(held), p.planned()
	holds := maps.Equal(fields, p.record.live()) || (asWritten && fields.Digest() == p.record.Sent)
	if !holds || !same(planned["effective_options"], p.prior["effective_options"]) ||
		!same(planned["effective_labels"], p.prior["effective_labels"]) {
		return false, nil
	}
	return true, onlyWarnings(p.checkRuns(p.launch.checkRules(options.Occasion{}, p.settings), p.settings).Errors())
}

func (p *schedulePlan) unusableTemplate(err error) problem.List {
	verb := "may"
	if gcp.IsNotFound(err) {
		verb = "would"
	}
	return options.LookupRule(options.UnreadableRule).Refuse(p.launch.skippedRules(p.settings), p.launch.Attribute(),
		"%s, so each run %s be refused.", strings.TrimSuffix(err.Error(), "."), verb)
}

// onlyWarnings is for the faults of a launch that Scheduler already has. They must not keep anyone from pausing it, or from planning.
func onlyWarnings(problems problem.List) (warnings problem.List) {
	for _, found := range problems {
		warning := *found
		warning.Warning = true
		warnings = append(warnings, &warning)
	}
	return warnings
}

// replacedBy guesses for an unknown value as a job does: a name may well be new, and a project or region is nearly always the same.
func (p *schedulePlan) replacedBy() (names []string) {
	ref, old := p.ref(), scheduleRef(p.prior)
	for name, changed := range map[string]bool{
		"name": ref.ID != old.ID, "project": ref.Project != "" && ref.Project != old.Project,
		schedulerRegion: ref.Region != "" && ref.Region != old.Region,
	} {
		if changed && p.prior != nil {
			names = append(names, name)
		}
	}
	return names
}

// arms reports whether the change makes Scheduler send a launch that it does not send now.
func (p *schedulePlan) arms() bool {
	resumes := p.prior.Text("paused") == "true" && !p.paused()
	newDefaults := p.record.Written != nil && p.record.Defaults != defaultsDigest(p.settings)
	return resumes || newDefaults || p.edited(append([]string{"skip_rules", "timeouts"}, timing...)...)
}

func (p *schedulePlan) review(ctx context.Context) problem.List {
	c := p.launch
	var before *stored // It tells the rules whether this apply brings a new template.
	if p.prior != nil {
		before = &stored{attributes: p.prior}
	}
	problems := p.checkRuns(c.checkLaunch(ctx, before, options.Occasion{}, p.settings), p.settings)
	if !p.arms() {
		problems = onlyWarnings(problems)
	}
	if c.facts.TemplateMayChange && len(standardNames(c.attributes.Map("parameters"))) > 0 {
		c.optionsUnknown, c.labelsUnknown = true, true
	}
	problems = append(problems, p.doubts()...)
	var held *schedule.Held
	if len(problems.Errors()) == 0 && p.known(p.settings) && c.facts.Template != nil && !c.facts.TemplateMayChange {
		var invalid problem.List
		if held, invalid = built(p.encode(ctx, p.settings)); invalid != nil {
			return append(problems, invalid...)
		}
	}
	if p.prior != nil {
		problems = append(problems, p.announce(held)...)
	}
	if len(problems.Errors()) == 0 {
		problems = append(problems, p.checkName(ctx)...)
	}
	return problems
}

// checkName looks for someone else's job where the runs are to be. From then on each refresh does.
func (p *schedulePlan) checkName(ctx context.Context) problem.List {
	runs := p.runs()
	if p.settings.online() != nil || runs.Project == "" || runs.Region == "" || (p.prior != nil && runs == p.record.Runs) {
		return nil
	}
	if holder, err := schedule.FindHolder(ctx, p.settings.Client, runs.ID, runs); err == nil && holder.Foreign {
		return problem.List{holder.NameTaken().At("name")}
	}
	return nil // The project or its API may be made by the same apply.
}

// planned sets the computed attributes. Terraform plans again at apply, and whatever is known here must hold then.
func (p *schedulePlan) planned() Object {
	planned, c, ref := maps.Clone(p.filled), p.launch, p.ref()
	planned.putUnknown(scheduleOutputs...)
	if ref.Project != "" && ref.Region != "" && ref.ID != "" {
		planned.put("id", ref.Path("jobs"))
	}
	if !c.optionsUnknown {
		planned.putMap("effective_options", c.resolved.Effective())
	}
	if !c.labelsUnknown {
		planned.putMap("effective_labels", c.Labels)
	}
	if p.prior != nil {
		for _, name := range append([]string{"id"}, runOutputs...) {
			planned[name] = p.prior[name]
		}
	}
	return planned
}
