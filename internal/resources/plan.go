package resources

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

var (
	// jobOutputs describe the tracked job, and outputs all that only the provider sets.
	jobOutputs = []string{"id", "job_id", "job_name", "state", "type", "console_url", "source_digest", "snapshot_id", "snapshot_expires_at",
		"other_jobs"}
	outputs = append([]string{"effective_options", "effective_labels", "last_action", "last_change", "loses_state"}, jobOutputs...)
	// placement is the attributes that the provider fills in when they are left out.
	placement = []string{"name", "project", "region"}
)

// proposal is a configuration beside what is in state, with the decision between them.
type proposal struct {
	prior  *stored
	wanted *config
	pipeline.Decision
	// replacedBy names the attributes whose change replaces the resource.
	replacedBy []string
	// reviewed is the digest of the local content that a launch is held to, or "".
	reviewed string
}

func (j *job) decide(ctx context.Context, attributes Object, prior *stored, settings *Settings) *proposal {
	p := &proposal{prior: prior, wanted: j.wanted(ctx, attributes, prior, settings, true)}
	tracked := &lifecycle.Tracked{}
	if prior != nil {
		if p.replacedBy = replacedBy(prior, p.wanted); len(p.replacedBy) == 0 {
			tracked = &prior.Tracked
		}
	}
	p.Decision = tracked.Decide(&p.wanted.Wanted)
	return p
}

// replacedBy must guess for an unknown value, since an update cannot become a replacement at apply.
// A name that is computed may well be new, and a project or region is nearly always the same.
func replacedBy(prior *stored, wanted *config) (names []string) {
	note := func(name string, changed bool) {
		if changed {
			names = append(names, name)
		}
	}
	asked := prior.Configured()
	carried := wanted.Strategy == pipeline.Snapshot && prior.Streaming() && !wanted.attributes.given("name_prefix")
	note("name", !prior.IsNamedFor(&wanted.Wanted) && !carried)
	note("project", wanted.Project != asked.Project && wanted.Project != "" && wanted.Runner == "")
	note("region", wanted.Region != asked.Region && wanted.Region != "" && wanted.Runner == "")
	note("runner", (wanted.Runner == "") != (prior.applied.Runner == "") && !wanted.facts.Unknown["runner"])
	return names
}

// unchanged is true when there is nothing to do and nothing to record.
func (p *proposal) unchanged() bool {
	prior, wanted := p.prior, p.wanted
	switch {
	case prior == nil, p.Action != pipeline.None, len(p.replacedBy)+len(p.Deferred) > 0, wanted.optionsUnknown, wanted.labelsUnknown:
		return false
	case (prior.Version.Partial() || prior.Unproven) && prior.Takes(&wanted.Goal), prior.unfinished():
		return false
	case wanted.Runner == "" && (wanted.Project == "" || wanted.Region == ""):
		return false // The rules say what is missing.
	}
	return !p.edited()
}

// edited reports whether a configured attribute differs from state.
func (p *proposal) edited() bool {
	for name, value := range p.wanted.attributes {
		switch {
		case name == "parameters_wo", slices.Contains(outputs, name), value.IsNull() && slices.Contains(placement, name):
		case !same(value, p.prior.attributes[name]):
			return true
		}
	}
	return false
}

// resourcePlan is the answer to a plan's request.
type resourcePlan struct {
	// attributes is nil for a destroy, and for a resource that stays as it is in state.
	attributes Object
	replace    []string
	problems   problem.List
}

func (planned resourcePlan) respond(request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	if planned.attributes != nil {
		response.Plan.Raw = planned.attributes.value(request.Plan.Raw.Type())
	} else if !request.Config.Raw.IsNull() {
		response.Plan.Raw = request.State.Raw
	}
	for _, name := range planned.replace {
		response.RequiresReplace = append(response.RequiresReplace, path.Root(name))
	}
	response.Diagnostics.Append(Diagnostics(planned.problems...)...)
}

func (j *job) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	var prior *stored
	if !request.State.Raw.IsNull() {
		if prior = j.loadState(ctx, request.State, request.Private, &response.Diagnostics); prior == nil {
			return
		}
	}
	j.plan(ctx, ObjectOf(request.Config.Raw), prior, response.Private).respond(request, response)
}

// plan makes the whole plan: it decides, checks, and sets every computed attribute.
func (j *job) plan(ctx context.Context, attributes Object, prior *stored, private privateState) (planned resourcePlan) {
	settings := j.shared.get()
	if attributes == nil {
		return resourcePlan{problems: prior.reviewDestroy(settings)}
	} else if prior != nil {
		settings.unplanned.remove(prior.ID)
	}
	p := j.decide(ctx, attributes, prior, settings)
	if p.unchanged() {
		return resourcePlan{problems: append(p.checkSecrets(), p.announceNeverDone()...)}
	}
	p.reviewed = p.reviewedDigest(ctx, settings)
	planned.attributes = p.planned()
	for _, name := range p.replacedBy {
		if same(planned.attributes[name], prior.attributes[name]) {
			name = "id" // Terraform ignores an attribute that looks the same.
		}
		planned.replace = append(planned.replace, name)
	}
	var problems problem.List
	if prior == nil {
		problems = j.planNew(ctx, p, planned.attributes, private, settings)
	} else if problems = j.review(ctx, p, settings); len(problems.Errors()) == 0 {
		problems = append(problems, p.announce(ctx, settings)...)
	}
	planned.problems = append(p.checkSecrets(), problems...)
	return planned
}

// planned sets the computed attributes. Terraform plans again at apply, and whatever is known here must hold then.
func (p *proposal) planned() Object {
	planned, wanted, keeps := maps.Clone(p.wanted.attributes), p.wanted, p.prior != nil && len(p.replacedBy) == 0
	planned.put("parameters_wo", "")
	for name, value := range map[string]string{"name": wanted.Name, "project": wanted.Project, "region": wanted.Region} {
		switch {
		case !wanted.attributes[name].IsNull():
		case value == "" && (name == "name" || wanted.facts.Unknown[name]), wanted.facts.Unknown["runner"]:
			planned.putUnknown(name)
		default:
			planned.put(name, value)
		}
	}
	for _, name := range planned.among(outputs) {
		planned.put(name, "")
		if keeps && slices.Contains(jobOutputs, name) {
			planned[name] = p.prior.attributes[name]
		}
	}
	p.putChange(planned)
	planned.putMap("effective_options", wanted.resolved.Effective())
	planned.putMap("effective_labels", wanted.Labels)

	// If the unknowns turn out as they are in state, the second plan has no changes and keeps the old values.
	unknowns := slices.DeleteFunc(wanted.attributes.unknownAttributes(), func(name string) bool { return name == "parameters_wo" })
	uncertain := wanted.optionsUnknown || wanted.labelsUnknown || len(unknowns) > 0
	mayVanish := keeps && (p.Action == pipeline.Undecided || (p.Action == pipeline.None && uncertain))
	differs := func(name string) bool { return !same(planned[name], p.prior.attributes[name]) }
	acts, records := p.Action != pipeline.None, keeps && p.prior.attributes.Text("source_digest") == ""
	worded := []string{"name", "name_prefix", pipeline.FromSnapshot, healthCheck}
	for name, unknown := range map[string]bool{
		"last_action":         p.Action == pipeline.Undecided || mayVanish,
		"last_change":         p.Action == pipeline.Undecided || (keeps && uncertain) || slices.ContainsFunc(worded, wanted.attributes.Unknown),
		"loses_state":         keeps && (p.mayLoseState(uncertain) || (mayVanish && differs("loses_state"))),
		"effective_options":   wanted.optionsUnknown || (mayVanish && differs("effective_options")),
		"effective_labels":    wanted.labelsUnknown || (mayVanish && differs("effective_labels")),
		"state":               acts,
		"other_jobs":          acts && (wanted.Target.IsProgram() || (keeps && p.prior.Candidate != nil)),
		"snapshot_id":         acts,
		"snapshot_expires_at": acts,
		"type":                acts && planned["type"].IsNull(),
		"source_digest":       records && (uncertain || p.prior.unread || wanted.Version.Text(pipeline.Content) != ""),
	} {
		if unknown {
			planned.putUnknown(name)
		}
	}
	if p.Action.Launches() || !keeps { // Even a new resource that is stopped may be handed the job of a tainted one.
		planned.putUnknown(planned.among(jobOutputs)...)
		// A program may name its job itself, and an earlier apply may have launched one under the second name.
		alternates := keeps && (wanted.Strategy == pipeline.Parallel || p.prior.Name != wanted.Name || p.prior.Candidate != nil)
		if p.Action.Launches() && p.Action != pipeline.Undecided && wanted.Name != "" && !wanted.Target.IsProgram() && !alternates {
			planned.put("job_name", wanted.Name)
		}
		if p.reviewed != "" {
			planned.put("source_digest", p.reviewed)
		} else if p.prior == nil && wanted.mayBeLocal() {
			planned.putUnknown("last_change") // It names the digest, which the second plan may have.
		}
	}
	return planned
}

// review returns a changed resource's errors, and the rules' warnings.
func (j *job) review(ctx context.Context, p *proposal, settings *Settings) problem.List {
	prior, wanted, problems := p.prior, p.wanted, j.checkShape(p.wanted)
	on := occasion(p.Action, nil, settings)
	if len(p.replacedBy) == 0 {
		on = occasion(p.Action, prior, settings)
	}
	switch {
	case prior != nil && prior.ID != "" && prior.Region == "" && !prior.Local:
		return append(problems, problem.New("Region is not known yet",
			"The old resource did not record its region. Plan once without -refresh=false."))
	case p.Action.Launches():
		problems = append(problems, wanted.checkLaunch(ctx, prior, on, settings)...)
		problems = slices.Concat(problems, wanted.checkTracking(ctx, settings), wanted.checkUpcoming(prior, settings))
	default:
		problems = append(problems, wanted.checkRules(on, settings)...)
		problems = append(problems, wanted.checkDrains(wanted.drains(), settings)...)
	}
	if problems = append(problems, p.checkNotBatch()...); p.Refusal != nil {
		problems = append(problems, p.Refusal)
	}
	if len(p.replacedBy) > 0 {
		problems = slices.Concat(problems, p.checkRename(ctx, settings), p.checkRelocation(settings))
	}
	return problems
}

// reviewDestroy says what a destroy will do to the job.
func (s *stored) reviewDestroy(settings *Settings) problem.List {
	if s == nil {
		return nil
	}
	settings.unplanned.remove(s.ID)
	if refusal := lifecycle.Protection(&s.Tracked, s.applied.Policy); refusal != nil {
		return problem.List{refusal}
	} else if !s.AnyLive() {
		return nil
	}
	live := s.LiveJobs()
	verb, consequence := s.disposal()
	warnings := problem.List{
		problem.Warn("Job "+live[0].Name+" will be "+verb, "Job %s is %s, as `on_delete` says%s.", live[0].ID, verb, consequence),
	}
	for _, other := range live[1:] {
		warnings[0].Detail += " So is job " + other.ID + ", of the same resource."
	}
	if s.applied.OnDelete == pipeline.DrainJob {
		warnings = append(warnings, s.applied.checkDrains([]string{"on_delete"}, settings)...)
	}
	return warnings
}
