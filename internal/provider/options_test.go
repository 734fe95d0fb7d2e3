package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"pgregory.net/rapid"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// route is one way to launch a job.
type route struct {
	kind             string
	target, language options.Target
}

var routes = func() []route {
	all := []route{{classic, options.Classic, ""}}
	for _, sdk := range options.SDKs {
		all = append(all, route{flex, options.Flex, sdk}, route{batch, sdk, sdk}, route{streaming, sdk, sdk})
	}
	return all
}()

func (r route) String() string { return strings.TrimSuffix(r.kind+"/"+string(r.language), "/") }

// job is the least that launches. file stands in for a script, an interpreter and a binary.
func (r route) job(w *world, mode options.Mode, file string) *core {
	config := values{"name": "orders", "wait_until": "launched"}
	switch r.target {
	case options.Classic:
		config["template_gcs_path"] = "gs://bkt/classic-" + string(mode)
	case options.Flex:
		w.put("gs://bkt/spec", fmt.Sprintf(`{"image": "i", "sdkInfo": {"language": %q}, "metadata": {"streaming": %t}}`,
			strings.ToUpper(string(r.language)), mode == options.Streaming))
		config["container_spec_gcs_path"] = "gs://bkt/spec"
	case options.Java:
		config["java"] = w.javaProgram()
	case options.Python:
		config["python"] = values{"file": file, "interpreter": file}
	case options.Go:
		// A Go program is streaming by its sources alone, for which the world takes this flag.
		config["go"] = values{"binary": file, "args": map[string][]string{streaming: {"--unbounded"}}[r.kind]}
	}
	return w.resource(r.kind, config)
}

// nest sets an attribute at the top level or inside an object.
func (c *core) nest(path []string, value any) *core {
	if len(path) == 1 {
		return c.set(values{path[0]: value})
	}
	siblings, _ := c.config[path[0]].(values)
	return c.set(values{path[0]: siblings.with(values{path[1]: value})})
}

func hasAttribute(kind string, path []string) bool {
	holder := valueTypes()[kind]
	for _, name := range path {
		object, _ := holder.(tftypes.Object)
		holder = object.AttributeTypes[name]
	}
	return holder != nil
}

// lastLaunch is the last template launch, with its enumerations by name.
func (w *world) lastLaunch() (launch struct {
	Parameters, LaunchOptions  map[string]string
	Environment, ContainerSpec map[string]any
	ContainerSpecGcsPath       string
}) {
	body, request := []byte(w.lastBody(emulator.CallLaunch)), &pb.LaunchFlexTemplateRequest{}
	if protojson.Unmarshal(body, request) == nil {
		body = []byte(protojson.Format(request.LaunchParameter))
	} else {
		parameters := &pb.LaunchTemplateParameters{}
		require.NoError(w.t, protojson.Unmarshal(body, parameters))
		body = []byte(protojson.Format(parameters))
	}
	require.NoError(w.t, json.Unmarshal(body, &launch))
	return launch
}

// wire is the last launch as `name=value` entries: a program's flags, or a template's fields and additional options.
func (w *world) wire() (entries []string) {
	if len(w.commands) > 0 {
		for _, arg := range w.commands[len(w.commands)-1].Args[1:] {
			entries = append(entries, strings.TrimPrefix(arg, "--"))
		}
		return entries
	}
	launch := w.lastLaunch()
	for field, value := range launch.Environment {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for _, item := range items {
			entries = append(entries, strings.TrimPrefix(fmt.Sprint(field, "=", item), "additionalPipelineOptions="))
		}
	}
	for _, named := range []map[string]string{launch.Parameters, launch.LaunchOptions} {
		for name, value := range named {
			entries = append(entries, name+"="+value)
		}
	}
	return entries
}

// sample is a value that asks for something, and a pattern for what it must become in any SDK's spelling.
func sample(option *options.Option, file string) (value any, pattern string) {
	switch option.Name {
	case options.PublicIPs:
		return false, "^no_use_public_ips$|=false$|=WORKER_IP_PRIVATE$"
	case options.Autoscaling:
		return "throughput_based", "=THROUGHPUT_BASED$|=AUTOSCALING_ALGORITHM_BASIC$"
	case options.StreamingMode:
		return "at_least_once", "(?i)[=,]streaming_mode_at_least_once"
	case options.PortableRunner:
		return true, "(enable_portable_runner|use_runner_v2)"
	case options.Additional:
		return values{"own": "sample"}, "^own=sample$"
	case "network_tags":
		return []string{"b", "a"}, "use_network_tags=a;b"
	case "worker_accelerator":
		return values{"type": "nvidia-l4", "count": 2}, "worker_accelerator=type:nvidia-l4;count:2;install-nvidia-driver$"
	case "requirements_file", "setup_file":
		return file, "pipeline$"
	case "extra_packages":
		return []string{file}, "pipeline$"
	case options.TempLocation, options.StagingLocation:
		return "gs://bkt/sample/", "=gs://bkt/sample$"
	}
	if option.Toggle != nil {
		pattern = "(" + option.Name + "|" + cmp.Or(option.Java, option.Name) + ")"
	}
	switch {
	case option.Choices != nil:
		choice := option.Choices[slices.IndexFunc(option.Choices, func(choice string) bool { return choice != option.Default })]
		return strings.ToLower(choice), choice + "$"
	case option.Kind == options.Bool && option.Toggle != nil:
		return true, "=" + pattern + "$"
	case option.Kind == options.Bool:
		return true, "^[^=\n]+(=true)?$"
	case option.Kind == options.Int:
		return 37, pattern + "=37m?$"
	case option.Kind == options.Float:
		return 0.25, pattern + `=0\.25$`
	case option.Kind == options.List, option.Kind == options.Set:
		return []string{"sample"}, "[=/]sample$"
	case option.Kind == options.Map:
		return values{"key": "sample"}, "(?i)key.{1,3}sample"
	}
	return "sample", "(?i)" + pattern + ".*sample$"
}

// wireName is the field or flag that the catalog gives an option on a route, or "" if it has none of its own there.
func wireName(option *options.Option, r route) string {
	names := map[options.Target]string{
		options.Classic: option.Classic, options.Flex: option.Flex, options.Java: option.Java, options.Python: option.Python,
		options.Go: option.Go,
	}
	switch {
	case option.Name == options.LauncherTimeout:
		return "ft_launch_timeout_secs"
	case option.Name == options.PublicIPs && r.target.IsProgram() && r.target != options.Java:
		return "no_use_public_ips"
	case names[r.target] != "" || option.Toggle == nil:
		return cmp.Or(names[r.target], names[r.language])
	}
	return ""
}

func skippableRules() (names []string) {
	for _, rule := range options.Rules {
		if !rule.Fixed {
			names = append(names, rule.Name)
		}
	}
	return names
}

func TestEveryOptionReachesTheWire(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "pipeline", []byte("no program"))
	for _, r := range routes {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			resourceMode := map[string]options.Mode{batch: options.Batch, streaming: options.Streaming}[r.kind]
			for _, option := range options.Catalog {
				path := option.Path(r.target)
				if option.Supports(r.target) && option.Applies(resourceMode) {
					require.True(t, hasAttribute(r.kind, path), "%s lacks %s", r, path)
				} else if !r.target.IsProgram() || !option.Applies(resourceMode) {
					require.False(t, hasAttribute(r.kind, path), "%s cannot carry %s", r, path)
				}
				if inOtherSDK := slices.Contains(options.SDKs, options.Target(path[0])) && path[0] != string(r.target); hasAttribute(r.kind, path) &&
					!inOtherSDK {
					synctest.Test(t, func(t *testing.T) {
						sendOption(t, r.job(newWorld(t), cmp.Or(resourceMode, option.Mode, options.Streaming), file), r, option, file)
					})
				}
			}
		})
	}
}

func sendOption(t *testing.T, c *core, r route, option *options.Option, file string) {
	value, pattern := sample(option, file)
	// The framework's cost grows with the square of a set, so only the rules that object are skipped.
	objections := c.nest(option.Path(r.target), value).plan().report
	c.set(values{"skip_rules": slices.DeleteFunc(skippableRules(), func(rule string) bool {
		return !strings.Contains(objections.errors+objections.warnings, "Rule "+rule+":")
	})})
	name := wireName(option, r)
	switch {
	case option.Name == options.StreamingEngine && r.target == options.Go:
		c.mustApply("launch")
		assert.NotContains(t, strings.Join(c.wire(), " "), "streaming_engine", "Go always uses it, and has no flag")
		return
	case option.Name == options.UtilizationHint && !r.target.IsProgram():
		c.set(values{"enable_streaming_engine": true, "wait_until": nil}).mustApply("launch")
		assert.InDelta(t, value, c.newest().GetRuntimeUpdatableParams().GetWorkerUtilizationHint(), 0, "a template's job takes it in flight")
		return
	case option.Name == "impersonate_service_account" && name != "":
		c.mustApply("launch")
		assert.NotContains(t, strings.Join(c.wire(), " "), "sample", "without credentials there is nobody to impersonate as")
		return
	case name == "" && option.Toggle == nil:
		c.mustFail("Rule unsupported-option", "`"+option.Name+"`")
		return
	}
	require.Empty(t, c.apply().errors, option.Name)
	sent := slices.DeleteFunc(c.wire(), func(entry string) bool { return name != "" && entry != name && !strings.HasPrefix(entry, name+"=") })
	assert.Regexp(t, "(?m)"+pattern, strings.Join(sent, "\n"), option.Name)
	if option.Name != options.Additional {
		assert.NotEmpty(t, c.state.Map("effective_options")[option.Name], option.Name)
	}
}

func TestTheLeastJobIsSilentAndSendsNoServiceDefault(t *testing.T) {
	file := writeFile(t, "pipeline", []byte("no program"))
	for _, r := range routes {
		t.Run(r.String(), func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				c := r.job(w, options.Streaming, file)
				assert.Empty(t, c.mustApply("launch").warnings)
				assert.NotRegexp(t, `(?im)^\w*(disk|autoscaling|workers|public|network|ipConf|engine|experiments|service_?options)`,
					strings.Join(w.wire(), "\n"))
				assert.Equal(t, r.target.IsProgram(), c.state.Map("effective_options")["disk_size_gb"] != "")
			})
		})
	}
}

func TestRespellingsAreNoChange(t *testing.T) {
	const subnet = "regions/europe-west1/subnetworks/a"
	for _, start := range []func(*world) *core{(*world).javaStreaming, (*world).flexStreaming} {
		t.Run("", func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				c := start(w).set(values{
					"temp_location": "gs://bkt/own", "network": "vpc", "subnetwork": subnet, "worker_zone": "europe-west1-b", "worker_disk_type": "pd-ssd",
					"service_account_email": "a@test-project.iam.gserviceaccount.com", "streaming_mode": "AT_LEAST_ONCE",
					"autoscaling_algorithm": "THROUGHPUT_BASED",
					"use_public_ips":        false, "machine_type": "n2-standard-4", "experiments": []string{"a"},
				}).launched()
				for _, respelling := range []values{
					{"temp_location": "gs://bkt/own/\n"},
					{"network": "projects/test-project/global/networks/vpc"},
					{"subnetwork": "https://www.googleapis.com/compute/beta/projects/test-project/" + subnet},
					{"worker_zone": "", "zone": "europe-west1-b"},
					{"worker_disk_type": "compute.googleapis.com/projects//zones//diskTypes/pd-ssd"},
					{"service_account_email": "projects/test-project/serviceAccounts/a@test-project.iam.gserviceaccount.com"},
					{"streaming_mode": "streaming_mode_at_least_once", "autoscaling_algorithm": "Throughput_Based"},
					{"num_workers": 0, "kms_key_name": "", "service_options": []string{}, "advanced_options": values{}, "hot_key_logging_enabled": false},
					{"experiments": []any{"a", "", nil}},
					{"use_public_ips": nil, "parameters": values{"version": "version-1", "no_use_public_ips": "true", "absent": nil, "diskSizeGb": ""}},
					{"machine_type": nil, "additional_pipeline_options": values{"workerMachineType": "n2-standard-4", "empty": ""}},
				} {
					assert.Empty(t, c.set(respelling).mustApply("none").warnings, respelling)
				}
				assert.Equal(t, "RUNNING", w.states())
			})
		})
	}
}

func TestReservedOptionsAreRefusedByEveryRoute(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for _, start := range []func() *core{w.classicStreaming, w.flexStreaming, w.javaStreaming} {
			for attribute, value := range map[string]any{
				"parameters": values{"update": "true"}, "parameters_wo": values{"templateLocation": "gs://bkt/t"}, "labels": values{"tf-launch": "a"},
				"additional_pipeline_options": values{"jobName": "another"}, "experiments": []string{"create_or_update_job"},
				"service_options": []string{"graph_validate_only"},
			} {
				assert.Regexp(t, `^\[AttributeName\("`+attribute+`"\).*\] Rule reserved-option: .*\n$`,
					start().set(values{attribute: value}).plan().errors)
			}
			for attribute, value := range map[string]values{
				"default_labels":  {"tf-config": "a"},
				"default_options": {"temp_location": "gs://bkt/tmp", "experiments": []string{"parallel_replace_job_id=1"}},
			} {
				c := start()
				c.provider[attribute] = value
				assert.Regexp(t, "^Rule reserved-option: .* the provider's `"+attribute+".*\n$", c.plan().errors)
			}
		}
		assert.Contains(t, w.javaStreaming().nest([]string{"java", "args"}, []string{"--update"}).plan().errors,
			`AttributeName("args")] Rule reserved-option`)
		assert.Empty(t, w.Jobs())
	})
}

func TestAnyTextArrivesUnchanged(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "pipeline", []byte("no program"))
	tricky := rapid.SampledFrom([]string{" ", "\n", "\r\n", "\uFEFF", `"`, "'", `\`, "=", ",", "--", "$(x)", "${x}", "%s", "<&>", "null", "0",
		"é", "😀"})
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(tricky, rapid.StringMatching(`[^\x00]{0,3}`)), 0, 5),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		r, plain, secret := rapid.SampledFrom(routes).Draw(t, "route"), text.Draw(t, "plain"), text.Draw(t, "secret")
		labels := rapid.MapOfN(rapid.StringMatching(`[a-sé語][a-zé語0-9_-]{0,8}`), rapid.StringMatching(`[a-zß語0-9٣_-]{0,8}`), 0, 3).Draw(t,
			"labels")
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld(t)
			c := r.job(w, options.Batch,
				file).set(values{"parameters": values{"topic": plain}, "parameters_wo": values{"password": secret}, "labels": labels})
			require.Equal(t, report{}, c.apply())
			require.Subset(t, w.wire(), []string{"topic=" + plain, "password=" + secret})
			arrived := map[string]string{}
			maps.Copy(arrived, w.newest().Labels)
			maps.DeleteFunc(arrived, func(key, _ string) bool { return strings.HasPrefix(key, options.LabelPrefix) })
			require.Equal(t, labels, arrived)
		})
	})
}
