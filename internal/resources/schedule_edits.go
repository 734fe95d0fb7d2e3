package resources

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

// launchOf resolves a schedule's attributes without its template.
func (s *scheduled) launchOf(state Object, defaults *Settings) *config {
	c := s.launcher(state).decode(state)
	c.resolve(defaults, nil)
	return c
}

// withEdits copies the parts of the launch that were edited outside into their attributes, where ignore_changes can keep them.
// An edit may hold a secret, so it copies no new key of a map, and no value that looks like a credential.
func (s *scheduled) withEdits(kind tftypes.Type, state Object, found schedule.Found, parts []string) Object {
	live, err := s.adopted(kind, found, nil)
	if err != nil || s.launcher(live) != s.launcher(state) {
		return state
	}
	settings, edited := s.shared.get(), maps.Clone(state)
	was, own, is := s.launchOf(state, settings), s.launchOf(state, &Settings{}), s.launcher(live).decode(live)
	for _, part := range parts {
		name, key := schedule.AttributeOf(part)
		flag, isFlag := schedule.Flag(part)
		if isFlag && present(ObjectOf(state[options.Additional])[flag]) {
			name, key = options.Additional, flag
		}
		switch option := options.Lookup(name); {
		case key != "":
			copyEntry(edited, live, name, key)
		case slices.Contains(scheduleSources, name) && state.given(name) && live.given(name):
			edited[name] = live[name]
		case option == nil || !scheduleOptions.offers(option) || option.Kind == options.Map || option.Kind == options.Object:
		case name == options.Experiments:
			putOption(edited, option, ownExperiments(is.written[name], was))
		case own.written[name] == "" && own.Values[name] != "" && !slices.Contains(own.Derived, name):
			// It is written in one of the maps, and a second value would be a conflict.
		case isFlag:
			if value, err := option.Normalize(live.Map(options.Additional)[flag]); err == nil && value != was.Values[name] {
				putOption(edited, option, value)
			}
		case is.written[name] != was.Values[name]:
			putOption(edited, option, is.written[name])
		}
	}
	now := s.launchOf(edited, settings)
	if len(now.resolved.Problems) > len(was.resolved.Problems) {
		return state
	}
	carryOver(edited, "effective_options", was.resolved.Effective(), now.resolved.Effective())
	carryOver(edited, "effective_labels", was.Labels, now.Labels)
	return edited
}

// copyEntry follows a key that the map has already. live has null for a credential.
func copyEntry(state, live Object, name, key string) {
	entries := maps.Clone(ObjectOf(state[name]))
	switch value, exists := ObjectOf(live[name])[key]; {
	case !present(entries[key]) || (exists && !present(value)):
		return
	case exists:
		entries[key] = value
	case state[name].Type().Is(tftypes.Map{}): // container_spec is an object, which keeps its keys.
		delete(entries, key)
	}
	state[name] = entries.value(state[name].Type())
}

// ownExperiments leaves out of those that are sent the ones that other attributes, or the provider, bring.
func ownExperiments(sent string, c *config) string {
	experiments, serviceOptions := c.Toggles()
	brought, written := slices.Concat(experiments, serviceOptions), options.DecodeList(c.written[options.Experiments])
	return options.Encode(slices.DeleteFunc(options.DecodeList(sent), func(item string) bool {
		return slices.Contains(brought, item) && !slices.Contains(written, item)
	}))
}

// carryOver changes only the entries that differ, since the others may come from the template or from earlier defaults.
func carryOver(state Object, name string, before, after map[string]string) {
	entries := state.Map(name)
	for _, key := range options.DifferingKeys(before, after) {
		if value, exists := after[key]; exists {
			entries[key] = value
		} else {
			delete(entries, key)
		}
		state.putMap(name, entries)
	}
}
