package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// Report is what a job's details reliably say of its launch. What is absent is unknown.
type Report struct {
	Options options.Values
	// Target is Classic or Flex for a job from a template, and "" for a program.
	Target options.Target
	// Template is a classic template's path; a flex job does not report its spec.
	Template string
	// Parameters are known to be the pipeline's own. Echo also has those that cannot be told from the SDK's options.
	Parameters, Echo map[string]string
	// Labels leaves out those of the service and of the provider.
	Labels map[string]string
}

// pythonSuffix is what the Python SDK appends to the temporary location.
var pythonSuffix = regexp.MustCompile(`/[-a-z0-9]+\.\d{9,}\.\d+/?$`)

// ReadReport takes a job that was read with gcp.Details.
func ReadReport(job *pb.Job) Report {
	env := job.GetEnvironment()
	sdk := env.GetSdkPipelineOptions().AsMap()
	own := scalars(sdk["options"])
	r := Report{Options: reportedOptions(job, own), Labels: maps.Clone(job.Labels)}
	maps.DeleteFunc(r.Labels, func(key, _ string) bool {
		return strings.HasPrefix(key, "goog-") || strings.HasPrefix(key, options.LabelPrefix)
	})

	goSection, _ := sdk["beam:option:go_options:v1"].(map[string]any)
	goFlags := scalars(goSection["options"])
	location := cmp.Or(own["templateLocation"], own["template_location"], goFlags["template_location"])
	if classic := location != "" && !strings.HasSuffix(location, "/job_object"); classic {
		// Its options are still those of its build; the launch's values are only in the display data.
		r.Target, r.Template, r.Parameters = options.Classic, location, classicParameters(job)
		r.Echo = maps.Clone(r.Parameters)
	} else {
		if location != "" || undisclosedType(job) {
			r.Target = options.Flex
		}
		r.Parameters = ownParameters(sdk["display_data"], goFlags)
		r.Echo = own
		maps.Copy(r.Echo, goFlags)
		r.put(options.Image, cmp.Or(own["sdkContainerImage"], own["sdk_container_image"]))
	}
	if HasSecrets(job.Labels) {
		r.Parameters = nil
	}
	return r
}

func (r Report) put(name, value string) {
	normalized, _ := options.Lookup(name).Normalize(value)
	r.Options.Put(name, normalized)
}

// reportedOptions leaves out the initial workers and the experiments, which the service changes by itself.
func reportedOptions(job *pb.Job, own map[string]string) options.Values {
	env, pool := job.GetEnvironment(), &pb.WorkerPool{}
	if pools := env.GetWorkerPools(); len(pools) > 0 {
		pool = pools[0]
	}
	temp := strings.Replace(env.GetTempStoragePrefix(), "storage.googleapis.com/", "gs://", 1)
	r := Report{Options: options.Values{}}
	for name, value := range map[string]string{
		options.ServiceAccount: env.GetServiceAccountEmail(), options.KMSKey: env.GetServiceKmsKeyName(),
		options.TempLocation: pythonSuffix.ReplaceAllString(cmp.Or(own["tempLocation"], own["temp_location"], temp), ""),
		options.WorkerRegion: env.GetWorkerRegion(), options.WorkerZone: env.GetWorkerZone(),
		options.MachineType: pool.GetMachineType(), options.DiskSize: strconv.Itoa(int(pool.GetDiskSizeGb())),
		options.Subnetwork: pool.GetSubnetwork(), options.PublicIPs: pool.GetIpConfiguration().String(),
		options.MaxWorkers:    strconv.Itoa(int(pool.GetAutoscalingSettings().GetMaxNumWorkers())),
		options.StreamingMode: env.GetStreamingMode().String(),
	} {
		r.put(name, value)
	}
	if pool.GetSubnetwork() == "" { // With one, the network is only a default that nothing uses.
		r.put(options.Network, pool.GetNetwork())
	}
	if onStreamingEngine(job) && job.Type == typeStreaming {
		r.Options[options.StreamingEngine] = "true"
	}
	maps.Copy(r.Options, reportedBounds(job))
	return r.Options
}

// scalars keeps the plain values of a JSON object. Java shows an unset option as null, "" or 0.
func scalars(object any) map[string]string {
	entries, _ := object.(map[string]any)
	values := options.Values{}
	for name, value := range entries {
		switch value := value.(type) {
		case string:
			values.Put(name, value)
		case bool:
			values[name] = strconv.FormatBool(value)
		case float64:
			if value != 0 && value < 1<<53 && value > -1<<53 { // A larger one has lost digits.
				values[name] = options.FormatNumber(value)
			}
		}
	}
	return values
}

func classicParameters(job *pb.Job) map[string]string {
	parameters := options.Values{}
	for _, item := range job.GetPipelineDescription().GetDisplayData() {
		if item.Namespace == "" && item.Key != "" {
			parameters.Put(item.Key, item.GetStrValue())
		}
	}
	return parameters
}

// ownParameters finds the options that Java lists under the pipeline's own interface, and Go's own flags.
func ownParameters(displayData any, goFlags map[string]string) map[string]string {
	parameters := maps.Clone(goFlags)
	items, _ := displayData.([]any)
	for _, item := range items {
		fields := scalars(item)
		if namespace := fields["namespace"]; strings.Contains(namespace, ".") && fields["key"] != "" && fields["value"] != "" &&
			!strings.HasPrefix(namespace, "org.apache.beam.") && !strings.HasPrefix(namespace, "apache_beam.") && !strings.HasPrefix(namespace, "google.dataflow.") {
			parameters[fields["key"]] = fields["value"]
		}
	}
	maps.DeleteFunc(parameters, func(name, _ string) bool {
		return options.MayBeDeclared(name) || name == "hooks" || name == "hookOrder"
	})
	return parameters
}

// parameterHash is equal for a value as it was written and as a typed option echoes it.
func parameterHash(jobID, value string) string {
	if number, err := strconv.ParseFloat(value, 64); err == nil {
		value = strconv.FormatFloat(number, 'g', -1, 32)
	} else if flag, err := strconv.ParseBool(strings.ToLower(value)); err == nil {
		value = strconv.FormatBool(flag)
	}
	return launch.Hash(jobID, value)[:12]
}

func (r Report) parameterHashes(jobID string) map[string]string {
	hashes := map[string]string{}
	for name, value := range r.Echo {
		hashes[name] = parameterHash(jobID, value)
	}
	return hashes
}

func differingParameters(jobID string, reported, configured map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(configured)), func(name string) bool {
		return reported[name] == "" || configured[name] == "" || reported[name] == parameterHash(jobID, configured[name])
	})
}

// differences describes how a job departs from a version. It quotes no parameter, since one may be sensitive.
func (r Report) differences(jobID string, p *Pipeline) (differences []string) {
	if r.Template != "" && p.Target == options.Classic && options.TemplateIdentity(r.Template) != options.TemplateIdentity(p.Source.Template) {
		differences = append(differences, "its template is "+r.Template)
	}
	reported := options.Job{Target: p.Target, Project: p.Project, Values: r.Options}
	for _, name := range differingOptions(&reported, &p.Job) {
		differences = append(differences, fmt.Sprintf("its `%s` is %s", name, r.Options[name]))
	}
	if names := differingParameters(jobID, r.parameterHashes(jobID), p.Parameters); len(names) > 0 {
		differences = append(differences, "it has another value for "+List(within("parameters", names)))
	}
	return differences
}
