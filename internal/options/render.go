package options

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rendered is a job's options in the form that its target takes.
type Rendered struct {
	// Flags are `name=value` or a bare `name`, without dashes: a program's command line, or a template's additionalPipelineOptions.
	Flags []string
	// Environment is a template's launch environment, by JSON field name.
	Environment map[string]any
}

// pairSeparators lists the maps that are sent as one flag an entry, rather than as JSON.
var pairSeparators = map[string]string{ResourceHints: "=", imageOverrides: ","}

const imageOverrides = "sdk_harness_container_image_overrides"

// Render spells the job's options for its target.
func (j *Job) Render() (Rendered, error) {
	values := j.sentValues()
	rendered := Rendered{Environment: map[string]any{}}
	for _, option := range Catalog {
		value := values[option.Name]
		switch field := option.field(j.Target); {
		case value == "":
		case option.Name == Additional:
			additional := decodeAdditional(value)
			for _, name := range additional.names() {
				for _, item := range additional[name] {
					rendered.Flags = append(rendered.Flags, name+"="+item)
				}
			}
		case field != "":
			rendered.Environment[field] = option.fieldValue(j.Target, value)
		case option.toggles(j.Target), option.Name == LauncherTimeout:
		case j.Target == Flex && j.Language == "" && option.Change != InFlight:
			return Rendered{}, fmt.Errorf("`%s` is spelt differently in each SDK, and the template's language could not be read from its spec",
				option.Name)
		case j.Target != Classic && option.flag(j.Language) != "":
			rendered.Flags = append(rendered.Flags, option.flags(j.Language, value)...)
		}
	}
	return rendered, nil
}

// FromEnvironment reverses Render's Environment, as far as a field is one option's.
func FromEnvironment(target Target, environment map[string]json.RawMessage) Values {
	values := Values{}
	for _, option := range Catalog {
		if raw := environment[option.field(target)]; raw != nil && option.Name != ServiceOptions {
			text := string(raw)
			_ = json.Unmarshal(raw, &text) // Only a string is unquoted.
			value, _ := option.Normalize(text)
			values.Put(option.Name, value)
		}
	}
	return values
}

const launchTimeoutKey = "ft_launch_timeout_secs"

// LaunchOptions is a flex launch's launchOptions: those that are written, and the one that has an attribute of its own.
func (j *Job) LaunchOptions(written map[string]string) map[string]string {
	sent := Values{}
	for name, value := range written {
		sent.Put(name, strings.TrimSpace(value))
	}
	sent.Put(launchTimeoutKey, cmp.Or(j.Values[LauncherTimeout], sent[launchTimeoutKey]))
	return sent
}

// sentValues adds what follows from the SDK, and folds the options that travel as toggles into the two sets.
func (j *Job) sentValues() Values {
	sent := *j
	sent.Values = maps.Clone(j.Values)
	if sent.Values == nil {
		return nil
	}
	// A template's mode is known only once it has been read, after the provider's defaults were applied.
	maps.DeleteFunc(sent.Values, func(name, _ string) bool { return byName[name] == nil || !byName[name].Applies(j.Mode) })
	if j.needsPortableRunner() {
		sent.Values[PortableRunner] = "true"
	}
	if image := sent.Values[Image]; image != "" && j.Target.IsProgram() {
		delete(sent.Values, LegacyImage) // Go refuses the pair even when they agree.
		if j.SDK.Before(map[Target]string{Java: "2.30", Python: "2.30", Go: "2.40"}[j.Target]) {
			sent.Values[LegacyImage] = image
			delete(sent.Values, Image)
		}
	}
	experiments, serviceOptions := sent.Toggles()
	if tags := DecodeList(sent.Values["network_tags"]); j.Target == Flex && len(tags) > 0 && !j.tagsLauncher() {
		experiments = append(experiments, launcherTags+"="+strings.Join(tags, ";"))
	}
	sent.Values.Put(Experiments, Encode(experiments))
	sent.Values.Put(ServiceOptions, Encode(serviceOptions))
	return sent.Values
}

// launcherTags is added only when a request is made, since released fingerprints cover Toggles.
const launcherTags = "use_network_tags_for_flex_templates"

// tagsLauncher is true when the user has written that experiment, perhaps within a list that the launcher splits.
func (j *Job) tagsLauncher() bool {
	return strings.Contains(j.Values[Experiments]+j.Values[ServiceOptions]+j.Parameters[Experiments], launcherTags+"=")
}

// needsPortableRunner is true when a feature needs it and nothing else turns it on or off.
func (j *Job) needsPortableRunner() bool {
	toggles := j.toggleValues()
	chosen := slices.ContainsFunc(slices.Concat(portableOn, portableOff), func(name string) bool { return toggles[name] != "" })
	offByDefault := j.Language == Java || (j.Language == Python && j.SDK.Before("2.45"))
	return j.Runner == "" && offByDefault && !chosen && j.portableFeature(toggles) != ""
}

var (
	portableOn  = []string{"use_runner_v2", "enable_portable_runner", "use_unified_worker"}
	portableOff = []string{
		"disable_runner_v2", "disable_runner_v2_until_2023", "disable_runner_v2_until_v2.50", "disable_prime_runner_v2",
		"disable_portable_runner", "enable_streaming_java_runner",
	}
)

// portableFeature names something that the job uses and only the Portable Runner has.
func (j *Job) portableFeature(toggles map[string]string) string {
	switch {
	case j.Values[Image] != "":
		return "a custom container"
	case j.OnArm():
		return "an Arm machine"
	case toggles["worker_accelerator"] != "":
		return "an accelerator"
	case toggles["enable_data_sampling"] != "":
		return "data sampling"
	case toggles["enable_dynamic_thread_scaling"] != "":
		return "dynamic thread scaling"
	}
	return ""
}

func (o *Option) spelt(target Target, value string) string {
	if o.spell != nil {
		return o.spell(target, value)
	}
	return value
}

func (o *Option) fieldValue(target Target, value string) any {
	if o.Kind == Text || o.spell != nil {
		return o.spelt(target, value)
	}
	return json.RawMessage(value)
}

func (o *Option) flags(sdk Target, value string) []string {
	name := o.flag(sdk)
	each := func(items []string) (flags []string) {
		for _, item := range items {
			flags = append(flags, name+"="+item)
		}
		return flags
	}
	switch {
	case o.Kind == Bool && sdk != Java:
		// Python exits on `--flag=true`, and has a flag for false only where the default is not false.
		if value == "false" {
			name = o.off
		}
		return slices.DeleteFunc([]string{name}, func(flag string) bool { return flag == "" })
	case (o.Kind == List || o.Kind == Set) && sdk == Python:
		return each(DecodeList(value))
	case o.Kind == List || o.Kind == Set:
		return each([]string{strings.Join(DecodeList(value), ",")})
	case o.Kind == Map:
		return each(o.mapItems(sdk, DecodeMap(value)))
	}
	return each([]string{o.spelt(sdk, value)})
}

func (o *Option) mapItems(sdk Target, entries map[string]string) (items []string) {
	for key, value := range entries {
		entries[key] = o.spelt(sdk, value)
	}
	separator := pairSeparators[o.Name]
	if separator == "" {
		return []string{Encode(entries)}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		items = append(items, key+separator+entries[key])
	}
	if o.Name == imageOverrides && sdk == Java { // Java takes the flag once, with expressions and images in turn.
		return []string{strings.Join(items, ",")}
	}
	return items
}
