package schedule

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

const (
	flagsField = "environment.additionalPipelineOptions"
	flagMark   = "--"
)

// FlagsOf takes apart the launch's pipeline options, which are one field of FieldsOf.
func FlagsOf(held *Held) Fields {
	request, flags := Decode(held).Launch, Fields{}
	for name, value := range options.AdditionalFromFlags(slices.Concat(
		request.Classic.GetLaunchParameters().GetEnvironment().GetAdditionalPipelineOptions(),
		request.Flex.GetLaunchParameter().GetEnvironment().GetAdditionalPipelineOptions())) {
		flags.put(flagMark+name, value)
	}
	return flags
}

// PartsOf is the fields and the flags together.
func PartsOf(held *Held) Fields { return FieldsOf(held).With(FlagsOf(held)) }

// With returns the fields of both.
func (f Fields) With(more Fields) Fields {
	all := Fields{}
	maps.Copy(all, f)
	maps.Copy(all, more)
	return all
}

// Differing names the parts that are not the same in both. Flags stand in for the field that holds them.
func (f Fields) Differing(other Fields) []string {
	parts := options.DifferingKeys(f, other)
	byFlag := f[flagsField] != other[flagsField] && slices.ContainsFunc(parts, isFlag)
	return slices.DeleteFunc(parts, func(part string) bool { return (byFlag && part == flagsField) || (!byFlag && isFlag(part)) })
}

// Flag returns the name of a part that is a pipeline option.
func Flag(part string) (name string, is bool) { return strings.CutPrefix(part, flagMark) }

func isFlag(part string) bool { return strings.HasPrefix(part, flagMark) }

// FieldOf is the field that holds a part.
func FieldOf(part string) string {
	if isFlag(part) {
		return flagsField
	}
	return part
}

// IsUnwritable reports whether a part is a header or a delay of retries that no configuration gives.
func IsUnwritable(part string) bool {
	isHeader := part != "" && part[0] >= 'A' && part[0] <= 'Z'
	return (isHeader && part != "Content-Type") || strings.HasSuffix(part, "BackoffDuration") || part == "maxDoublings"
}

var (
	mapAttributes = map[string]string{
		flagMark: options.Additional, "parameters.": "parameters", "launchOptions.": "launch_options",
		"environment.additionalUserLabels.": "labels", "containerSpec.": "container_spec",
	}
	plainAttributes = map[string]string{"containerSpecGcsPath": "container_spec_gcs_path", "jobName": "name", flagsField: options.Additional}
)

// AttributeOf gives the attribute or option that sets a part, and the key in it. A part that has none keeps its name.
func AttributeOf(part string) (name, key string) {
	if flag, is := Flag(part); is && options.Spelt(flag) != "" {
		return options.Spelt(flag), ""
	} else if name = plainAttributes[part]; name != "" {
		return name, ""
	}
	for prefix, name := range mapAttributes {
		if key, found := strings.CutPrefix(part, prefix); found {
			return name, key
		}
	}
	if field, found := strings.CutPrefix(part, "environment."); found && field != "" {
		for _, option := range options.Catalog {
			if (option.Flex == field || option.Classic == field) && option.Name != options.ServiceOptions {
				return option.Name, ""
			}
		}
	}
	return part, ""
}

// Shown names parts as a configuration does.
func Shown(parts []string) (names []string) {
	for _, part := range parts {
		name, key := AttributeOf(part)
		if option := options.Lookup(name); option != nil {
			name = strings.Join(option.Path(options.Flex), ".")
		}
		names = append(names, strings.TrimSuffix(name+"."+key, "."))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
