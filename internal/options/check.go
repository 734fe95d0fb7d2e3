package options

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// Rule is one check of a job's configuration.
type Rule struct {
	Name, Doc string
	// Fixed rules cannot be skipped, because no launch could follow.
	Fixed bool
	// everyLaunch rules are those that a running job can come to breach, so that it shows nothing about the next launch.
	everyLaunch bool
	check       func(*checker)
}

// These three are applied while the options are gathered.
var (
	optionType     = &Rule{Name: "option-type", Fixed: true, Doc: "A standard option written among the parameters has a value of its type."}
	optionConflict = &Rule{Name: "option-conflict", Fixed: true, Doc: "An option is not given twice with different values."}
	reservedOption = &Rule{Name: "reserved-option", Fixed: true,
		Doc: "Nothing sets what the provider sets itself, or what could take over a job."}
)

// Rules lists every rule.
var Rules = slices.Concat([]*Rule{inputSize, optionType, optionConflict, reservedOption},
	identityRules, storageRules, networkRules, workerRules, featureRules, sdkRules, imageRules, programRules, templateRules, googleRules,
	mistakeRules)

// RetiredRules check nothing any more, and may still be named in skip_rules.
var RetiredRules = []string{"zone-deprecated"}

// LookupRule returns the rule of that name, or nil.
func LookupRule(name string) *Rule {
	for _, rule := range slices.Concat(Rules, ResourceRules) {
		if rule.Name == name {
			return rule
		}
	}
	return nil
}

// Facts is what the rules know beyond the options. A zero field is not known, and no rule concludes anything from it.
type Facts struct {
	// Unknown names the options and other attributes whose values are not known yet.
	Unknown map[string]bool
	// DefaultsUnknown is set when the provider's configuration is not at hand.
	DefaultsUnknown bool
	Skip            []string

	// NameAttribute is set when the name is made from another attribute.
	NameAttribute string
	// SecretNames is sorted.
	SecretNames []string
	// Secrets are those of their values that are known. No finding may quote one.
	Secrets map[string]string
	// UnknownParameters are present, but their values are not known yet.
	UnknownParameters []string
	// StreamingSettings names the streaming-only attributes that are set.
	StreamingSettings []string
	// Restores names the attribute that asks for a restore from a snapshot.
	Restores  string
	WaitsDone bool
	// ChecksHealth is set with a health_check, and Overlaps with the parallel strategy.
	ChecksHealth, Overlaps bool
	// Scheduled is set for a schedule, which takes either kind of template.
	Scheduled bool

	// SourcePath leads to the attribute that names the template, and TemplateURL is its value.
	SourcePath  []string
	TemplateURL string
	Template    *templatefile.File
	// TemplateProblem says why the template, or its metadata file, could not be used.
	TemplateProblem string
	// TemplateMayChange is set when the same apply may replace the template, so that its findings are only warnings.
	TemplateMayChange bool
	YAML              string
	Jinja             bool
	RequestBytes      int

	// Drains names the settings by which the job would be drained.
	Drains        []string
	LaunchOptions map[string]string
	Args          []string
	CommandLine   CommandLine
	// RemoteFiles are the attributes that have a URL where only a local file will do.
	RemoteFiles []string
	// LendsCredentials is set when the program is run with the provider's credentials rather than its own.
	LendsCredentials bool
	StagingExpiry    *StagingExpiry

	// Planning is set while the apply is still to come, and may upload or push what the rules have read.
	Planning bool
	// InlineImage is that of `container_spec`, and LaunchingJava the version of the command that runs a program.
	WorkerImage, LauncherImage ImageFacts
	InlineImage, LaunchingJava string
	// ImagesMayChange is TemplateMayChange for the images.
	ImagesMayChange bool

	MissingBuckets, SoftDeleteBuckets []string
	// MissingFiles maps the path of an attribute, joined by dots, to a local file that does not exist.
	MissingFiles map[string]string
}

type checker struct {
	*Resolved
	Facts
	toggles  map[string]string
	rule     *Rule
	findings []finding
	// builtIn reads the template's environment once, and only if a rule asks.
	builtIn func() templatefile.BuiltIn
}

type finding struct {
	*problem.Problem
	rule *Rule
	from origin
	// impossible is set when no job can be running this way.
	impossible bool
}

// run applies every rule that is not skipped.
func (r *Resolved) run(facts Facts) *checker {
	known := *r
	c := &checker{Resolved: &known, Facts: facts, builtIn: sync.OnceValue(facts.Template.BuiltIn)}
	for _, p := range r.Problems {
		rule := LookupRule(strings.TrimPrefix(p.Summary, summaryPrefix))
		c.findings = append(c.findings, finding{Problem: p, rule: rule, impossible: rule == optionType})
	}
	// A default decides nothing while the job's own value, which would override it, is not known.
	known.Values = maps.Clone(r.Values)
	maps.DeleteFunc(known.Values, func(name, _ string) bool {
		return r.origins[name].provider && slices.ContainsFunc(withRivals(name), c.mayArrive)
	})
	c.toggles = known.toggleValues()
	for _, c.rule = range Rules {
		if c.rule.check != nil && (c.rule.Fixed || !slices.Contains(facts.Skip, c.rule.Name)) {
			before := len(c.findings)
			if c.rule.check(c); c.rule == inputSize && len(c.findings) > before {
				break
			}
		}
	}
	return c
}

// set is true for an option that is known to have a value.
func (c *checker) set(name string) bool { return c.Values[name] != "" }

// unset is true for an option that is known to have none, by any route.
func (c *checker) unset(name string) bool {
	return !c.set(name) && !c.mayArrive(name) && (!c.DefaultsUnknown || !byName[name].Defaultable())
}

// mayArrive is true for an option that the resource may give by a value which the rules cannot see.
func (c *checker) mayArrive(name string) bool {
	spells := func(parameter string) bool { return bySpelling[parameter] == byName[name] }
	return c.Unknown[name] || c.Unknown["parameters"] || c.Unknown[Additional] ||
		slices.ContainsFunc(c.UnknownParameters, spells) || slices.ContainsFunc(c.Declared, spells)
}

// number is an option's value, whether it is in its attribute or written as a service option; 0 if it is in neither.
func (c *checker) number(name string) float64 {
	return cmp.Or(c.Values.Number(name), Values(c.toggles).Number(name))
}

// on is true for an experiment or service option that is known to be given, and not as false.
func (c *checker) on(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c.toggles[name] != "" && c.toggles[name] != "false" })
}

// lacks is true for an experiment or service option that is known not to be given.
func (c *checker) lacks(name string) bool { return c.toggles[name] == "" && c.togglesKnown() }

func (c *checker) togglesKnown() bool {
	return !c.DefaultsUnknown && !c.mayArrive(Experiments) && !c.mayArrive(ServiceOptions)
}

// onDataflow is false for a local run, to which most rules do not apply.
func (c *checker) onDataflow() bool { return c.Runner == "" && !c.Unknown["runner"] }

// withoutEngine is true for a streaming job that is known not to use Streaming Engine. A template may have it built in.
func (c *checker) withoutEngine() bool {
	return c.Mode == Streaming && c.Target == Java && !c.UsesStreamingEngine() && !c.on(prime) && c.Restores == "" && c.togglesKnown() &&
		!slices.ContainsFunc([]string{StreamingEngine, StreamingMode, Image, PortableRunner, accelerator, prime}, c.mayArrive)
}

// mayBeSecret is true for a value from a map, which may be sensitive, or from the provider's defaults, which may be ephemeral.
func (c *checker) mayBeSecret(name string) bool {
	return c.private[name] || c.origins[name].provider
}

// shown quotes an option's value, unless it may be secret.
func (c *checker) shown(name string) string {
	if value := c.Values[name]; (c.mayBeSecret(name) && !byName[name].hasForm(value)) || holdsCredential(value) {
		return "the value"
	}
	return fmt.Sprintf("%q", c.Values[name])
}

// shownLocation names a location that was cut from a value which may be secret.
func shownLocation(text string) string {
	if regionForm.MatchString(text) || slices.Contains([]string{"us", "europe", "asia"}, text) {
		return text
	}
	return "another location"
}

// at finds where the user wrote an option, a toggle, or some other attribute.
func (c *checker) at(name string) origin {
	if from, found := c.origins[name]; found {
		return from
	}
	if from, found := c.toggleOrigins[name]; found {
		return from
	}
	if option := byName[name]; option != nil {
		return origin{path: option.Path(c.Target)}
	}
	for option, value := range c.Values {
		if sent, _ := splitToggle(c.toggleItem(byName[option], value)); sent == name {
			return c.origins[option]
		}
	}
	return origin{path: strings.Split(name, ".")}
}

// forbid is fail for what no job can be running with, whoever launched it and whenever. Only this reaches `terraform validate`.
func (c *checker) forbid(name, format string, args ...any) {
	c.failAt(true, c.at(name), format, args...)
}

// failAt reports an error, which may be an impossible one.
func (c *checker) failAt(impossible bool, from origin, format string, args ...any) {
	if c.report(true, from, format, args...); !from.derived {
		c.findings[len(c.findings)-1].impossible = impossible
	}
}

// fail reports what is known to make a launch fail.
func (c *checker) fail(name, format string, args ...any) { c.report(true, c.at(name), format, args...) }

func (c *checker) warn(name, format string, args ...any) {
	c.report(false, c.at(name), format, args...)
}

func (c *checker) report(isError bool, from origin, format string, args ...any) {
	if !from.derived { // The option that it derives from has the same fault.
		p := c.rule.finding(from, format, args...)
		p.Warning = !isError
		c.findings = append(c.findings, finding{Problem: p, rule: c.rule, from: from})
	}
}

func (r *Resolved) refuse(rule *Rule, from origin, format string, args ...any) {
	r.Problems = append(r.Problems, rule.finding(from, format, args...))
}

const summaryPrefix = "Rule "

func (rule *Rule) finding(from origin, format string, args ...any) *problem.Problem {
	finding := problem.New(summaryPrefix+rule.Name, format, args...)
	if from.provider {
		finding.Detail += fmt.Sprintf(" The value comes from the provider's `%s`.", from)
	} else {
		finding.Path, finding.Key = from.path, from.key
	}
	if !rule.Fixed {
		finding.Detail += fmt.Sprintf("\n\nIf this is as you intend, add %q to `skip_rules`.", rule.Name)
	}
	return finding
}

func (o origin) String() string {
	switch {
	case o.provider && o.path == nil:
		return "default_options." + o.key
	case o.key != "":
		return fmt.Sprintf("%s[%q]", strings.Join(o.path, "."), o.key)
	}
	return strings.Join(o.path, ".")
}

// each visits the options that are set, in order.
func (c *checker) each(visit func(option *Option, value string)) {
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		visit(byName[name], c.Values[name])
	}
}

// named keeps the names whose condition holds, in order.
func named(conditions map[string]bool) []string {
	maps.DeleteFunc(conditions, func(_ string, holds bool) bool { return !holds })
	return slices.Sorted(maps.Keys(conditions))
}
