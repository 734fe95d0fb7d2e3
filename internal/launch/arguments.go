package launch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// dialect is how one SDK spells the flags that the provider sets itself. An empty one does not exist there.
type dialect struct {
	runners                                     map[options.Runner]string
	name, streaming, update, mapping, snapshot  string
	dataflowEndpoint, storageEndpoint, template string
}

var classRunners = map[options.Runner]string{
	"": "DataflowRunner", options.Direct: "DirectRunner", options.Prism: "PrismRunner", options.Portable: "PortableRunner",
}

var dialects = map[options.Target]dialect{
	options.Java: {
		runners: classRunners, name: "jobName", streaming: "streaming=true", update: "update=true", mapping: "transformNameMapping",
		snapshot: "createFromSnapshot", dataflowEndpoint: "dataflowEndpoint", storageEndpoint: "gcsEndpoint", template: "templateLocation",
	},
	options.Python: {
		runners: classRunners, name: "job_name", streaming: "streaming", update: "update",
		mapping: "transform_name_mapping", snapshot: "create_from_snapshot", dataflowEndpoint: "dataflow_endpoint",
		template: "template_location",
	},
	options.Go: {
		runners: map[options.Runner]string{"": "dataflow", options.Direct: "direct", options.Prism: "prism", options.Portable: "universal"},
		name:    "job_name", update: "update", mapping: "transform_name_mapping",
		dataflowEndpoint: "dataflow_endpoint", storageEndpoint: "gcs_endpoint", template: "template_location",
	},
}

// arguments puts `args` last: Go stops reading flags at the first argument that is not one.
func (p *Prepared) arguments(submission Submission) ([]string, error) {
	rendered, err := p.render(submission)
	if err != nil {
		return nil, err
	}
	flags := append(p.ownFlags(submission), rendered.Flags...)
	parameters := merged(p.Parameters, p.Secrets)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		flags = append(flags, name+"="+parameters[name])
	}
	return append(mapped(flags, func(flag string) string { return "--" + flag }), p.Source.Args...), nil
}

func (p *Prepared) ownFlags(submission Submission) (flags []string) {
	d := dialects[p.Target]
	set := func(name, value string) {
		if name != "" && value != "" {
			flags = append(flags, name+"="+value)
		}
	}
	turnOn := func(flag string, wanted bool) {
		if flag != "" && wanted {
			flags = append(flags, flag)
		}
	}
	set("runner", d.runners[p.Runner])
	set(d.name, p.Name)
	set("project", p.Project)
	set("region", p.Region)
	if p.Runner != "" {
		return flags
	}
	set("labels", options.Encode(merged(p.Labels, submission.Labels)))
	turnOn(d.streaming, p.Mode == options.Streaming)
	turnOn(d.update, submission.Update)
	set(d.snapshot, submission.Snapshot)
	if submission.Update || p.Target == options.Java { // Python refuses a mapping with a restore.
		set(d.mapping, options.Encode(submission.Mapping))
	}
	set(d.template, submission.Template)
	set(workerFlag, submission.worker)
	if endpoint := cmp.Or(submission.stub, p.launcher.client.DataflowEndpoint); p.Target == options.Python {
		set(d.dataflowEndpoint, forPython(endpoint))
	} else if endpoint != "" {
		set(d.dataflowEndpoint, endpoint+"/")
	}
	if endpoint := p.launcher.client.StorageEndpoint; endpoint != "" {
		set(d.storageEndpoint, endpoint+"/storage/v1/")
	}
	return flags
}

const workerFlag = "worker_binary"

func isWorkerFlag(argument string) bool { return strings.HasPrefix(argument, "--"+workerFlag+"=") }
