package emulator

import (
	"maps"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// The namespaces of display data. In Java it is the interface that declares the option, which for
// a pipeline's own options only the real launcher knows.
const (
	javaPipelineNamespace = "com.example.Pipeline$Options"
	javaRunnerNamespace   = "org.apache.beam.runners.dataflow.options.DataflowPipelineOptions"
	pythonNamespace       = "apache_beam.options.pipeline_options.PipelineOptions"
	goNamespace           = "go_options"
)

// flexSDKOptions is the sdkPipelineOptions that the launcher's SDK would have submitted, given these parameters.
func flexSDKOptions(j *job, spec *templatefile.File, env *pb.FlexTemplateRuntimeEnvironment, given map[string]string) map[string]any {
	parameters := anyValues(given)
	options := map[string]any{"project": j.ProjectId, "region": j.Location}
	echo := map[string]any{"options": options, "display_data": displayData(spec, given)}
	jobObject := env.StagingLocation + "/template_launches/" + j.Id + "/job_object"
	switch spec.Language {
	case "GO":
		options["jobName"], options["tempLocation"] = j.Name, env.TempLocation
		echo["beam:option:go_options:v1"] = map[string]any{"options": parameters}
		return echo
	case "JAVA":
		maps.Copy(options, parameters)
		options["jobName"], options["templateLocation"], options["gcpTempLocation"] = j.Name, jobObject, env.TempLocation
		options["labels"] = anyValues(j.Labels)
	default:
		maps.Copy(options, parameters)
		options["job_name"], options["template_location"] = j.Name, jobObject
	}

	options["streaming"] = j.streaming()
	var experiments []any
	for _, experiment := range env.AdditionalExperiments {
		experiments = append(experiments, experiment)
	}
	if experiments != nil {
		options["experiments"] = experiments
	}
	// Java shows an unset option as null or zero; Python leaves it out.
	for _, option := range flexOptions {
		field := option.descriptor(env)
		value := env.ProtoReflect().Get(field).Interface()
		switch {
		case spec.Language == "JAVA" && value == "":
			options[option.java] = nil
		case spec.Language == "JAVA":
			options[option.java] = value
		case env.ProtoReflect().Has(field):
			options[option.python] = value
		}
	}
	return echo
}

// displayData lists the options that were set explicitly, where "options" mixes them with every default.
func displayData(spec *templatefile.File, given map[string]string) []any {
	var items []any
	for _, name := range slices.Sorted(maps.Keys(given)) {
		namespace := pythonNamespace
		switch _, declared := spec.Metadata.Parameter(name); {
		case spec.Language == "GO":
			namespace = goNamespace
		case spec.Language == "JAVA" && !declared && (builtInFlexOption(name) || name == "streaming"):
			namespace = javaRunnerNamespace
		case spec.Language == "JAVA":
			namespace = javaPipelineNamespace
		}
		items = append(items, map[string]any{"key": name, "namespace": namespace, "type": "STRING", "value": given[name]})
	}
	return items
}

func anyValues(texts map[string]string) map[string]any {
	values := make(map[string]any, len(texts))
	for key, text := range texts {
		values[key] = text
	}
	return values
}
