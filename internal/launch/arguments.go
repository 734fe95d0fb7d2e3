package launch

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// dialect is how one SDK spells the flags that the provider sets itself. An empty one does not exist there.
type dialect struct {
	runners                                           map[options.Runner]string
	name, async, streaming, update, mapping, snapshot string
	dataflowEndpoint, storageEndpoint                 string
}

var classRunners = map[options.Runner]string{
	"": "DataflowRunner", options.Direct: "DirectRunner", options.Prism: "PrismRunner", options.Portable: "PortableRunner",
}

var dialects = map[options.Target]dialect{
	options.Java: {
		runners: classRunners, name: "jobName", streaming: "streaming=true", update: "update=true", mapping: "transformNameMapping",
		snapshot: "createFromSnapshot", dataflowEndpoint: "dataflowEndpoint", storageEndpoint: "gcsEndpoint",
	},
	options.Python: {
		runners: classRunners, name: "job_name", async: "no_wait_until_finish", streaming: "streaming", update: "update",
		mapping: "transform_name_mapping", snapshot: "create_from_snapshot", dataflowEndpoint: "dataflow_endpoint",
	},
	options.Go: {
		runners: map[options.Runner]string{"": "dataflow", options.Direct: "direct", options.Prism: "prism", options.Portable: "universal"},
		name:    "job_name", async: "async", update: "update", mapping: "transform_name_mapping",
		dataflowEndpoint: "dataflow_endpoint", storageEndpoint: "gcs_endpoint",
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
	turnOn(d.async, true)
	turnOn(d.streaming, p.Mode == options.Streaming)
	turnOn(d.update, submission.Update)
	set(d.snapshot, submission.Snapshot)
	if submission.Update || p.Target == options.Java { // Python refuses a mapping with a restore.
		set(d.mapping, options.Encode(submission.Mapping))
	}
	if endpoint := p.launcher.client.DataflowEndpoint; endpoint != "" && p.Target == options.Python {
		// Python speaks plain HTTP, and takes a port, only for this name.
		set(d.dataflowEndpoint, strings.Replace(endpoint, "//127.0.0.1", "//localhost", 1))
	} else if endpoint != "" {
		set(d.dataflowEndpoint, endpoint+"/")
	}
	if endpoint := p.launcher.client.StorageEndpoint; endpoint != "" {
		set(d.storageEndpoint, endpoint+"/storage/v1/")
	}
	return flags
}

// environ is what the provider adds to the program's environment. The caller revokes the credentials in it.
func (p *Prepared) environ(ctx context.Context) (environ []string, revoke func(), err error) {
	client := p.launcher.client
	environ = []string{"TMPDIR=" + p.dir}
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"), "C")
	if p.Target == options.Java && (locale == "C" || locale == "POSIX") {
		environ = append(environ, "LC_ALL=C.UTF-8") // In those the JVM garbles arguments that are not ASCII.
	}
	if client.StorageEndpoint != "" && (p.Target == options.Python || client.Anonymous) {
		environ = append(environ, "STORAGE_EMULATOR_HOST="+client.StorageEndpoint) // The only way to tell Python.
	}
	if client.BillingProject != "" {
		environ = append(environ, "GOOGLE_CLOUD_QUOTA_PROJECT="+client.BillingProject)
	}
	tokens := p.identity()
	if tokens == nil {
		return environ, func() {}, nil
	}
	file, revoke, err := lendIdentity(ctx, tokens, p.dir)
	return append(environ, "GOOGLE_APPLICATION_CREDENTIALS="+file), revoke, err
}
