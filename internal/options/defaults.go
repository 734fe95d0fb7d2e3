package options

import (
	"maps"
	"slices"
)

// rivals are options of which a resource's choice overrides the provider's default for any.
var rivals = [][]string{{WorkerRegion, WorkerZone, Zone}, {Network, Subnetwork}, {Image, LegacyImage}}

// withRivals lists an option and those that override its default.
func withRivals(name string) []string {
	if i := slices.IndexFunc(rivals, func(group []string) bool { return slices.Contains(group, name) }); i >= 0 {
		return rivals[i]
	}
	return []string{name}
}

// subject is what a service option or an experiment decides. A job's own overrides a default on the same subject.
func subject(item string) string {
	switch name, _ := splitToggle(item); {
	case slices.Contains(portableOn, name), slices.Contains(portableOff, name):
		return PortableRunner
	case name == "streaming_mode_at_least_once", name == "streaming_mode_exactly_once":
		return StreamingMode
	default:
		return name
	}
}

func (r *Resolved) applyDefaults(c Config) {
	if len(c.Defaults) == 0 {
		return
	}
	decided, skipped := map[string]bool{StreamingMode: r.Values[StreamingMode] != ""}, r.overriddenDefaults(c.Defaults)
	for name := range r.toggleValues() {
		decided[subject(name)] = true
	}
	overridden := func(item string) bool { return decided[subject(item)] }
	for _, name := range slices.Sorted(maps.Keys(c.Defaults)) {
		option, from := byName[name], origin{provider: true, key: name}
		value, _ := option.Normalize(c.Defaults[name]) // What is wrong with it is reported when it is set.
		switch {
		case !option.Supports(r.Target), !option.Applies(r.Mode):
		case skipped[name], name == StreamingMode && decided[name], overridden(r.toggleItem(option, value)):
		case name == Additional:
			r.applyAdditionalDefaults(decodeAdditional(value), c.SecretNames, from)
		case option.isToggleSet():
			r.set(option, Encode(slices.DeleteFunc(DecodeList(value), overridden)), from)
		default:
			r.set(option, c.Defaults[name], from)
		}
	}
}

// overriddenDefaults finds those that the job's own choices rule out.
func (r *Resolved) overriddenDefaults(defaults Values) map[string]bool {
	skipped := map[string]bool{}
	for name := range defaults {
		skipped[name] = slices.ContainsFunc(withRivals(name), func(rival string) bool { return rival != name && r.Values[rival] != "" }) ||
			r.travelsAsParameter(byName[name]) != ""
	}
	if r.toggleValues()[prime] == "true" {
		skipped[MachineType] = true
	}
	if r.Target == Python || r.Target == Go {
		skipped[StreamingEngine] = true // They cannot turn it off.
	}
	if r.UsesFlexRS() { // It chooses its own zone and scaling.
		skipped[Zone], skipped[WorkerZone], skipped[Autoscaling] = true, true, true
	}
	return skipped
}

// travelsAsParameter returns the declared parameter by which a flex launcher gets the option, or "".
// The service refuses a launch that has it in the environment too.
func (r *Resolved) travelsAsParameter(option *Option) string {
	if r.Target != Flex || option.Flex == "" || option.isToggleSet() {
		return ""
	}
	for _, name := range r.Declared {
		if option.hasFlag(name) {
			return name
		}
	}
	return ""
}

func (r *Resolved) applyAdditionalDefaults(entries flagValues, secretNames []string, from origin) {
	merged := decodeAdditional(r.Values[Additional])
	r.defaultFlags = flagValues{}
	for _, name := range entries.names() {
		if _, isParameter := r.Parameters[name]; MayBeDeclared(name) {
			r.refuse(reservedOption, from, "The provider's default `%s` cannot hold `%s`, which has an attribute or is the provider's to set.",
				Additional, name)
		} else if _, isSecret := slices.BinarySearch(secretNames, name); !isParameter && !isSecret && merged[name] == nil {
			r.defaultFlags[name] = entries[name]
		}
	}
	maps.Copy(merged, r.defaultFlags)
	r.Values.Put(Additional, Encode(merged.entries()))
}

func (r *Resolved) applyDefaultLabels(labels map[string]string) {
	for key, value := range labels {
		if _, overridden := r.Labels[key]; !overridden {
			r.Labels[key], r.labelOrigins[key] = value, origin{provider: true, path: []string{"default_labels"}, key: key}
		}
	}
}
