package resources

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// ValidateConfig sees no state, and its errors block import and destroy too. So it reports only what no job can run with.
// Terraform also validates each instance just before it plans it; the plan then reports everything together.
func (j *job) ValidateConfig(_ context.Context, request resource.ValidateConfigRequest, response *resource.ValidateConfigResponse) {
	settings := j.shared.get()
	if settings.Client != nil {
		return
	}
	c := j.decode(ObjectOf(request.Config.Raw))
	var declares func(string) bool
	if !c.Target.IsProgram() {
		declares = func(string) bool { return true } // Until the template is read, it may.
		c.facts.UnknownParameters = append(c.facts.UnknownParameters, standardNames(c.Parameters)...)
	}
	c.resolve(settings, declares)
	c.facts.DefaultsUnknown = true
	problems := j.checkShape(c)
	if facts, known := c.ruleFacts(settings); known {
		problems = append(problems, c.resolved.Validate(facts)...)
	}
	response.Diagnostics.Append(Diagnostics(problems...)...)
}

func standardNames(parameters map[string]string) (names []string) {
	for name := range parameters {
		if options.MayBeDeclared(name) {
			names = append(names, name)
		}
	}
	return names
}

var releaseName = regexp.MustCompile(`(?i)^(latest|\d{4}-\d\d-\d\d-\w+)$`)

// checkShape covers the attributes that are no pipeline options.
func (j *job) checkShape(c *config) problem.List {
	a, program := c.attributes, ObjectOf(c.attributes[string(c.Target)])
	problems := slices.Concat(c.problems, exactlyOne(a, nil, j.sources...), CheckRuleNames(a.List("skip_rules")))
	if _, named := a["name"]; named { // A template's program is not.
		problems = append(problems, exactlyOne(a, nil, "name", "name_prefix")...)
	}
	for _, names := range [][]string{{"jar"}, {"file", "module"}, {"binary", "package"}} {
		if _, offered := program[names[0]]; offered {
			problems = append(problems, exactlyOne(program, []string{string(c.Target)}, names...)...)
		}
	}
	needs := func(count int, holder Object, name, other string, path ...string) {
		if count > 0 && !holder.given(other) {
			problems = append(problems, problem.New("Missing "+other, "`%s` has no effect without `%s`.", name, other).At(append(path, name)...))
		}
	}
	needs(len(c.Source.ClassPath), program, "class_path", "main_class", "java")
	needs(len(c.Source.Jinja), a, "jinja_variables", "yaml_pipeline")
	needs(len(c.Source.YAMLRelease), a, pipeline.YAMLRelease, "yaml_pipeline")
	if release := c.Source.YAMLRelease; release != "" && !releaseName.MatchString(release) {
		problems = append(problems, problem.New("Invalid yaml_release",
			"%q is neither \"latest\" nor a release such as \"2026-10-27-00_RC00\".", release).At(pipeline.YAMLRelease))
	}
	if container := c.Source.Container; container != nil {
		spec := ObjectOf(a["container_spec"])
		problems = append(problems, exactlyOne(spec, []string{"container_spec"}, "image")...)
		if file, err := container.File(); err != nil {
			problems = append(problems, problem.From(err, ""))
		} else if _, language := launch.Describe(file); language == "" && !spec.opaque("sdk_language") {
			problems = append(problems, problem.New("Invalid sdk_language", "%q is not one of JAVA, PYTHON, GO, YAML.",
				container.Language).At("container_spec", "sdk_language"))
		}
	}
	return problems
}

func exactlyOne(holder Object, path []string, names ...string) problem.List {
	given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !holder.given(name) })
	certain := slices.DeleteFunc(slices.Clone(given), holder.opaque)
	switch {
	case len(given) == 0:
		return problem.List{problem.New("Missing "+strings.Join(names, " or "), "Set `%s`.", strings.Join(names, "` or `")).At(path...)}
	case len(certain) > 1:
		return problem.List{problem.New("Conflicting attributes", "%s exclude each other. Keep one.",
			pipeline.List(certain)).At(append(path, certain[1])...)}
	}
	return nil
}

// CheckRuleNames checks the value of a skip_rules attribute.
func CheckRuleNames(names []string) (problems problem.List) {
	for _, name := range names {
		if rule := options.LookupRule(name); rule == nil && name != "" && !slices.Contains(options.RetiredRules, name) {
			problems = append(problems, problem.New("Unknown rule", "There is no rule %q.%s", name, options.SuggestRule(name)).At("skip_rules"))
		} else if rule != nil && rule.Fixed {
			problems = append(problems, problem.New("Rule cannot be skipped", "No launch could follow a breach of %q.", name).At("skip_rules"))
		}
	}
	return problems
}

// checkRules runs the rules on what the configuration has gathered.
func (c *config) checkRules(occasion options.Occasion, settings *Settings) problem.List {
	if facts, known := c.ruleFacts(settings); known {
		return c.resolved.Judge(facts, occasion)
	}
	return nil
}

// occasion tells the rules what an action sends, and what the service has already accepted. prior is nil for a new resource.
func occasion(action pipeline.Action, prior *stored, settings *Settings) (o options.Occasion) {
	switch {
	case action == pipeline.Scale:
		o.Step = options.Scales
	case !action.Launches():
		o.Step = options.SendsNothing
	case action != pipeline.Update && action != pipeline.Parallel && action != pipeline.Undecided && prior != nil && prior.AnyLive():
		o.Step = options.StopsAndLaunches
	}
	if prior != nil && (!action.Launches() || (prior.ID != "" && prior.State != pb.JobState_JOB_STATE_FAILED)) {
		previous := prior.previous(settings)
		o.Running, o.RunningProblems, o.Adopted = &previous.Job, previous.resolved.Problems, prior.Version.Adopted()
	}
	return o
}

// ruleFacts completes what the rules are told. Nothing is known while the SDK is not, since most rules depend on it.
func (c *config) ruleFacts(settings *Settings) (facts options.Facts, known bool) {
	a, facts, resolved := c.attributes, c.facts, c.resolved
	if slices.ContainsFunc(programSources, a.opaque) {
		return facts, false
	}
	facts.Skip, facts.Drains = c.skippedRules(settings), c.drains()
	if c.Strategy == pipeline.Snapshot {
		facts.Restores = "update_strategy"
	} else if c.Version.Text(pipeline.FromSnapshot) != "" {
		facts.Restores = "create_from_snapshot"
	}
	if len(c.Mapping) > 0 {
		facts.StreamingSettings = []string{"transform_name_mapping"}
	}
	facts.WaitsDone = c.WaitUntil == pipeline.Done
	facts.ChecksHealth, facts.Overlaps = present(a[healthCheck]), c.Strategy == pipeline.Parallel
	c.StaticFacts(&facts)
	resolved.Mode, resolved.Language, resolved.SDK = c.Mode, c.Language, c.SDK
	if prefix := a.Text("name_prefix"); prefix != "" {
		resolved.Name, facts.NameAttribute = cmp.Or(c.Name, prefix+strings.Repeat("x", nameSuffixLength)), "name_prefix"
	}
	return facts, true
}

func (c *config) skippedRules(settings *Settings) []string {
	skipped := slices.Concat(settings.SkipRules, c.attributes.List("skip_rules"))
	if settings.Unknown["skip_rules"] || c.attributes.Unknown("skip_rules") {
		for _, rule := range slices.Concat(options.Rules, options.ResourceRules) {
			skipped = append(skipped, rule.Name)
		}
	}
	return skipped
}
