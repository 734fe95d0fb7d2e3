package templatefile

import (
	"cmp"
	"encoding/json"
	"path"
	"strconv"
	"strings"
)

// BuiltIn is what a classic template was built with, or a flex spec's default environment. A zero field is not stated.
type BuiltIn struct {
	// Options are those that a classic template's graph knows. The ones that it leaves for the launch are null.
	Options                map[string]json.RawMessage
	Autoscales             bool
	NumWorkers, MaxWorkers int
	StreamingEngine        bool
	Experiments            []string
	StagingLocation        string
}

// BuiltIn reads the environment. A part that has another shape than the API's is not stated.
func (f *File) BuiltIn() BuiltIn {
	if f == nil {
		return BuiltIn{}
	}
	environment := objectOf(f.Environment)
	if f.Kind == Flex {
		return BuiltIn{
			Autoscales: environment.text("autoscalingAlgorithm") == basicAutoscaling,
			NumWorkers: environment.number("numWorkers"), MaxWorkers: environment.number("maxWorkers"),
			StreamingEngine: environment.text("enableStreamingEngine") == "true",
			Experiments:     decoded[[]string](environment.get("additionalExperiments")),
			StagingLocation: environment.text("stagingLocation"),
		}
	}
	options := decoded[map[string]json.RawMessage](objectOf(environment.get("sdkPipelineOptions")).get("options"))
	pool := environment.first("workerPools")
	scaling, flags := objectOf(pool.get("autoscalingSettings")), anySpelling(options)
	return BuiltIn{
		Options:    options,
		Autoscales: scaling.text("algorithm") == basicAutoscaling || flags.text("autoscalingAlgorithm") == "THROUGHPUT_BASED",
		NumWorkers: cmp.Or(pool.number("numWorkers"), flags.number("numWorkers")),
		MaxWorkers: cmp.Or(scaling.number("maxNumWorkers"), flags.number("maxNumWorkers")),

		StreamingEngine: flags.text("enableStreamingEngine") == "true",
		Experiments:     append(decoded[[]string](environment.get("experiments")), decoded[[]string](environment.get("serviceOptions"))...),
		StagingLocation: cmp.Or(folderOf(pool.first("packages").text("location")), flags.text("stagingLocation")),
	}
}

// Stated lists each value that the template gives to a field, an option, a flag or an experiment of that name, in either spelling.
func (f *File) Stated(name string) (values []string) {
	environment := objectOf(f.Environment)
	options := objectOf(objectOf(environment.get("sdkPipelineOptions")).get("options"))
	for _, holder := range []object{environment, environment.first("workerPools"), options} {
		if holder.get(name) != nil {
			values = append(values, holder.text(name))
		}
	}
	for _, list := range append(decoded[[]string](environment.get("additionalPipelineOptions")), f.BuiltIn().Experiments...) {
		for item := range strings.SplitSeq(list, ",") {
			key, value, hasValue := strings.Cut(strings.TrimLeft(item, "- "), "=")
			if !hasValue {
				value = "true"
			}
			if plainKey(key) == plainKey(name) {
				values = append(values, value)
			}
		}
	}
	if mode := f.Metadata.DefaultStreamingMode; mode != "" && name == "streamingMode" {
		values = append(values, mode)
	}
	return values
}

// Fixed returns the value that an option was given when the template was built, if it was given one.
func (b BuiltIn) Fixed(option string) (value string, fixed bool) {
	raw := firstSet(b.Options[option])
	if number, err := strconv.ParseFloat(string(raw), 64); err == nil && strings.ContainsAny(string(raw), ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64), true // Some writers give every number a point.
	}
	return string(decoded[scalar](raw)), raw != nil
}

const basicAutoscaling = "AUTOSCALING_ALGORITHM_BASIC"

// StagedFile is the URL of one that a classic template's workers fetch, or "".
func (f *File) StagedFile() string {
	environment := objectOf(f.Environment)
	return cmp.Or(stagedURL(environment.first("workerPools").first("packages").text("location")),
		stagedURL(objectOf(objectOf(environment.get("sdkPipelineOptions")).get("options")).text("pipelineUrl")))
}

// stagedURL takes either form that the SDKs write for a staged file.
func stagedURL(location string) string {
	for _, prefix := range []string{"gs://", "storage.googleapis.com/"} {
		if file, found := strings.CutPrefix(location, prefix); found {
			return "gs://" + file
		}
	}
	return ""
}

func folderOf(location string) string {
	if file, found := strings.CutPrefix(stagedURL(location), "gs://"); found {
		return "gs://" + path.Dir(file)
	}
	return ""
}

// object is a JSON object whose keys may be in camelCase or snake_case.
type object map[string]json.RawMessage

func plainKey(key string) string { return strings.ToLower(strings.ReplaceAll(key, "_", "")) }

func anySpelling(fields map[string]json.RawMessage) object {
	o := make(object, len(fields))
	for key, value := range fields {
		if firstSet(value) != nil {
			o[plainKey(key)] = value
		}
	}
	return o
}

func decoded[T any](data json.RawMessage) (value T) {
	_ = json.Unmarshal(data, &value) // What does not fit stays zero.
	return value
}

func objectOf(data json.RawMessage) object {
	return anySpelling(decoded[map[string]json.RawMessage](data))
}

func (o object) get(key string) json.RawMessage { return o[plainKey(key)] }

func (o object) text(key string) string { return string(decoded[scalar](o.get(key))) }

func (o object) number(key string) int {
	number, _ := strconv.ParseFloat(o.text(key), 64)
	return int(number)
}

func (o object) first(key string) object { return objectOf(decoded[[1]json.RawMessage](o.get(key))[0]) }
