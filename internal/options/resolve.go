package options

import (
	"maps"
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Config is a job as its configuration gives it, before defaults.
type Config struct {
	// Job's Values are the attributes as written.
	Job
	Defaults      Values
	DefaultLabels map[string]string
	// Declares reports whether the template takes a parameter of that name itself.
	Declares func(parameter string) bool
	// Args and SecretNames are only searched for options that may not be given that way.
	Args, SecretNames []string
}

// Resolved is a job with its defaults applied and its options gathered from every route.
type Resolved struct {
	Job
	// Declared lists the parameters that look like standard options but are the template's own.
	Declared []string
	Problems problem.List

	origins map[string]origin
	// private values came from a map that may be sensitive, so they stay out of effective_options and diagnostics.
	private map[string]bool
}

// origin is where an option's value was written.
type origin struct {
	path []string
	key  string
	// provider is set for a value from default_options, and derived for a fallback.
	provider, derived bool
}

// Resolve gathers the job's options.
func (c Config) Resolve() *Resolved {
	r := &Resolved{Job: c.Job, origins: map[string]origin{}, private: map[string]bool{}}
	r.Values, r.Parameters, r.Labels = Values{}, maps.Clone(c.Parameters), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		r.set(byName[name], c.Values[name], origin{path: byName[name].Path(c.Target)})
	}
	maps.Copy(r.Labels, c.Labels)
	r.lift(c)
	if c.Runner == "" {
		r.applyDefaults(c.Defaults)
		r.applyFallbacks()
		for key, value := range c.DefaultLabels {
			if _, overridden := r.Labels[key]; !overridden {
				r.Labels[key] = value
			}
		}
	}
	r.Values.Put(Network, networkName(r.Values[Network], r.Project))
	r.checkReservedSwitches()
	return r
}

// set takes one value. The two sets and the maps add up; any other option may be given twice only with one value.
func (r *Resolved) set(option *Option, text string, from origin) {
	value, err := option.Normalize(text)
	earlier := r.Values[option.Name]
	switch {
	case err != nil:
		r.refuse(optionType, from, "%v.", err)
	case value == "", value == earlier:
	case earlier == "":
		r.Values[option.Name], r.origins[option.Name] = value, from
	case option.Name == Experiments || option.Name == ServiceOptions:
		r.Values[option.Name] = option.normalizeList(Encode(append(DecodeList(earlier), DecodeList(value)...)))
	case !from.provider:
		r.refuse(optionConflict, from, "`%s` has two different values: here, and in `%s`. Keep one.", option.Name, r.origins[option.Name])
	}
}

// rivals are options of which a resource's choice overrides the provider's default for any.
var rivals = [][]string{{WorkerRegion, WorkerZone, Zone}, {Network, Subnetwork}, {Image, legacyImage}}

func (r *Resolved) applyDefaults(defaults Values) {
	if len(defaults) == 0 {
		return
	}
	skipped := map[string]bool{MachineType: r.switchValues()["enable_prime"] == "true"}
	for _, group := range rivals {
		if slices.ContainsFunc(group, func(name string) bool { return r.Values[name] != "" }) {
			for _, name := range group {
				skipped[name] = true
			}
		}
	}
	// Python and Go cannot turn the engine off, and FlexRS chooses its own zone and scaling.
	skipped[StreamingEngine] = r.Target == Python || r.Target == Go
	if r.UsesFlexRS() {
		skipped[Zone], skipped[WorkerZone], skipped[Autoscaling] = true, true, true
	}
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		option, from := byName[name], origin{provider: true, key: name}
		switch {
		case skipped[name], !option.Supports(r.Target), !option.Applies(r.Mode):
		case name == Additional:
			r.applyAdditionalDefaults(DecodeMap(defaults[name]), from)
		default:
			r.set(option, defaults[name], from)
		}
	}
}

func (r *Resolved) applyAdditionalDefaults(entries map[string]string, from origin) {
	merged := map[string]string{}
	for name, value := range entries {
		if option, _ := standardOption(name); option != nil || reservedFlag(name) != "" {
			r.refuse(reservedOption, from, "The provider's default `%s` cannot hold `%s`, which has an attribute or is the provider's to set.", Additional, name)
		} else if value != "" {
			merged[name] = value
		}
	}
	maps.Copy(merged, DecodeMap(r.Values[Additional]))
	r.Values.Put(Additional, Encode(merged))
}

// applyFallbacks derives each of the two locations from the other, as the SDKs and gcloud do where they do.
// Where they do not, they would refuse the launch or create a bucket that Terraform knows nothing of.
func (r *Resolved) applyFallbacks() {
	derive := func(name, from, suffix string) {
		if r.Values[name] == "" && r.Values[from] != "" {
			r.Values[name], r.origins[name], r.private[name] = r.Values[from]+suffix, origin{derived: true}, r.private[from]
			r.Derived = append(r.Derived, name)
		}
	}
	switch r.Target {
	case Java, Go:
		derive(StagingLocation, "gcp_temp_location", "/staging")
		derive(StagingLocation, TempLocation, "/staging")
		derive(TempLocation, StagingLocation, "/tmp")
	case Python:
		derive(StagingLocation, TempLocation, "")
		derive(TempLocation, StagingLocation, "")
	case Flex:
		derive(TempLocation, StagingLocation, "")
	case Classic:
	}
}

// Effective is what effective_options shows: the resolved values and, for programs, the service's documented defaults.
func (r *Resolved) Effective() Values {
	shown := Values{}
	if r.Target.IsProgram() && r.Runner == "" {
		maps.Copy(shown, r.serviceDefaults())
	}
	maps.Copy(shown, r.Values)
	maps.DeleteFunc(shown, func(name, _ string) bool { return r.private[name] || name == Additional })
	return shown
}

func (r *Resolved) serviceDefaults() Values {
	defaults := Values{PublicIPs: "true", Autoscaling: "THROUGHPUT_BASED", DiskSize: "25"}
	if r.Values[Subnetwork] == "" {
		defaults[Network] = "default"
	}
	switch {
	case r.Mode == Batch && r.switchValues()["shuffle_mode"] == "appliance":
		defaults[DiskSize] = "250"
	case r.Mode == Streaming && r.UsesStreamingEngine():
		maps.Copy(defaults, Values{DiskSize: "30", StreamingEngine: "true", MinWorkers: "1", MaxWorkers: "100", UtilizationHint: "0.8"})
	case r.Mode == Streaming:
		maps.Copy(defaults, Values{DiskSize: "400", StreamingEngine: "false", Autoscaling: "NONE"})
	}
	if r.Mode == Streaming && r.switchValues()["streaming_mode_at_least_once"] == "" {
		defaults[StreamingMode] = "EXACTLY_ONCE"
	}
	return defaults
}
