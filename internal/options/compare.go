package options

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

var olderNames = map[string]string{WorkerZone: Zone, Image: LegacyImage}

// Meaning reduces the job's options to what they ask of the service, so that two spellings of one request are equal.
// It leaves out what depends on the SDK's version, which can differ between a plan and its apply.
func (j *Job) Meaning() Values {
	plain := Job{Target: j.Target, Values: Values{}}
	for name, value := range j.Values {
		if option := byName[name]; option != nil {
			// Values recorded by an earlier release may have an earlier spelling.
			value, _ = option.Normalize(value)
			if !option.saysNothing(j.Target, value) {
				plain.Values.Put(name, value)
			}
		}
	}
	meaning := Values{}
	for name, value := range plain.Values {
		if option := byName[name]; option.Change == InFlight || !option.toggles(j.Target) || name == Additional {
			meaning[name] = value
			if option.Change == InFlight {
				delete(plain.Values, name)
			}
		}
	}
	experiments, serviceOptions := plain.Toggles()
	meaning.Put(Experiments, Encode(experiments))
	meaning.Put(ServiceOptions, Encode(serviceOptions))
	for name, older := range olderNames {
		meaning.Put(name, cmp.Or(meaning[name], meaning[older]))
		delete(meaning, older)
	}
	meaning.Put(Network, networkName(meaning[Network], j.Project))
	meaning.Put(Subnetwork, strings.TrimPrefix(meaning[Subnetwork], computeURL+"projects/"+j.Project+"/"))
	return meaning
}

// saysNothing is true for a value that asks for what would happen anyway. A template may have its own default.
func (o *Option) saysNothing(target Target, value string) bool {
	switch {
	case o.Change == InFlight:
		return false
	case o.Name == StreamingEngine:
		return value == "false" || target == Python || target == Go
	case o.Name == Network:
		return value == "default" && target.IsProgram()
	case o.Name == PortableRunner:
		return target == Python || target == Go
	}
	return value == o.Default && (target.IsProgram() || value == "false")
}

// DifferingKeys lists, in order, the keys that two maps do not share or do not agree on.
func DifferingKeys[M ~map[string]string](a, b M) []string {
	keys := map[string]bool{}
	for _, pair := range [][2]M{{a, b}, {b, a}} {
		for key, value := range pair[0] {
			if other, shared := pair[1][key]; !shared || other != value {
				keys[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}
