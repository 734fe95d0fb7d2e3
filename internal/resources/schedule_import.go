package resources

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

func (s *scheduled) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	settings, text, identity := s.shared.get(), request.ID, Object{}
	if text == "" && request.Identity != nil {
		identity = ObjectOf(request.Identity.Raw)
		text = identity.Text("name")
	}
	ref, err := schedule.ParseRef(text)
	if err == nil {
		ref, err = settings.locate(ref, identity)
	}
	var found schedule.Found
	if err == nil {
		found, err = schedule.Locate(ctx, settings.Client, ref, settings.Region)
	}
	var state Object
	if err == nil {
		state, err = s.adopted(response.State.Raw.Type(), found, settings)
	}
	if response.Diagnostics.Append(failure(err, "Cannot import the schedule")...); err == nil {
		into := result{&response.State, response.Private, response.Identity}
		response.Diagnostics.Append(into.writeSchedule(ctx, state, scheduleRecord{})...)
	}
}

// MoveState keeps only the name. The refresh that follows reads the rest, as an import does.
func (s *scheduled) MoveState(context.Context) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, request resource.MoveStateRequest,
		response *resource.MoveStateResponse) {
		if request.SourceTypeName != "google_cloud_scheduler_job" || request.SourceRawState == nil {
			return
		}
		var old struct{ ID string }
		_ = json.Unmarshal(request.SourceRawState.JSON, &old) // Without an id it is refused below.
		ref, err := schedule.ParseRef(old.ID)
		if err != nil || ref.Project == "" {
			response.Diagnostics.AddError("Cannot move the resource", "The state of this google_cloud_scheduler_job is not in a known form. "+
				"Remove it with a `removed` block that has `destroy = false`, and import it instead.")
			return
		}
		into := result{&response.TargetState, response.TargetPrivate, response.TargetIdentity}
		response.Diagnostics.Append(into.writeSchedule(ctx, namedSchedule(response.TargetState.Raw.Type(), ref), scheduleRecord{})...)
	}}}
}

func namedSchedule(kind tftypes.Type, ref gcp.Ref) Object {
	state := emptyObject(kind)
	for name, value := range map[string]string{"id": ref.Path("jobs"), "name": ref.ID, "project": ref.Project, schedulerRegion: ref.Region} {
		state.put(name, value)
	}
	return state
}

// adopted is the attributes that would write the same schedule, from which Terraform can generate a configuration.
// With settings, a launch that this provider wrote is taken without what their defaults bring.
func (s *scheduled) adopted(kind tftypes.Type, found schedule.Found, settings *Settings) (Object, error) {
	state, d := namedSchedule(kind, found.Ref), schedule.Decode(found.Held)
	if runs := d.Runs(); runs.ID == "" {
		return nil, problem.New("Schedule cannot be taken over", "%s %s.", found.Ref.Path("jobs"), schedule.WhyNoLaunch(found.Held))
	} else if runs.Project != found.Ref.Project {
		return nil, problem.New("Schedule cannot be taken over", "%s launches in project %s, and a %s launches in its own project.",
			found.Ref.Path("jobs"), runs.Project, scheduleType)
	}
	state.put("region", d.Runs().Region)
	state.put(schedule.ZoneField, "UTC")
	state.put("paused", "false")
	putTiming(state, found.Held)
	new(scheduleRecord).see(found.Held, state)
	if classic := d.Launch.Classic; classic != nil {
		state.put("template_gcs_path", classic.GetGcsPath())
		putEntries(state, "parameters", classic.LaunchParameters.GetParameters())
		putEnvironment(state, options.Classic, classic.LaunchParameters.GetEnvironment())
	} else {
		flex := d.Launch.Flex.LaunchParameter
		state.put("container_spec_gcs_path", flex.GetContainerSpecGcsPath())
		putContainer(state, flex.GetContainerSpec())
		putEntries(state, "parameters", flex.Parameters)
		putEntries(state, "launch_options", flex.LaunchOptions)
		putEnvironment(state, options.Flex, flex.Environment)
	}
	defaults := &Settings{}
	if d.Managed() && settings != nil {
		defaults = s.dropDefaults(state, settings)
	}
	c := s.launcher(state).decode(state)
	c.resolve(defaults, func(string) bool { return true })
	state.putMap("effective_options", c.resolved.Effective())
	state.putMap("effective_labels", c.Labels)
	return state, nil
}

// dropDefaults unsets what the provider's defaults would set just so, and returns those defaults.
func (s *scheduled) dropDefaults(state Object, settings *Settings) *Settings {
	used, c := &Settings{DefaultOptions: options.Values{}}, s.launcher(state).decode(state)
	for name, value := range settings.DefaultOptions {
		option := options.Lookup(name)
		usual, _ := option.Normalize(value) // The provider has checked it.
		if name == options.Additional {
			used.DefaultOptions.Put(name, options.Encode(dropEntries(state, name, options.DecodeMap(usual))))
		} else if written, _ := option.Normalize(c.written[name]); written != "" && written == usual {
			used.DefaultOptions[name] = value
			putOption(state, option, "")
		}
	}
	used.DefaultLabels = dropEntries(state, "labels", settings.DefaultLabels)
	staging := state.Text(options.StagingLocation)
	if c.Target == options.Flex && settings.DefaultOptions[options.StagingLocation] == "" &&
		strings.TrimRight(staging, "/") == strings.TrimRight(c.written[options.TempLocation], "/") {
		state.put(options.StagingLocation, "") // A launch that gives none is sent the other.
	}
	return used
}

func dropEntries(state Object, name string, usual map[string]string) (dropped map[string]string) {
	entries, dropped := maps.Clone(ObjectOf(state[name])), map[string]string{}
	for key, value := range usual {
		if present(entries[key]) && scalar(entries[key]) == value {
			dropped[key] = value
			delete(entries, key)
		}
	}
	if state[name] = entries.value(state[name].Type()); len(entries) == 0 {
		state[name] = tftypes.NewValue(state[name].Type(), nil)
	}
	return dropped
}

// putEntries leaves null each value that holds a credential.
func putEntries(state Object, name string, entries map[string]string) {
	if len(entries) == 0 {
		return
	}
	values, encrypted := Object{}, name == "parameters" && launch.NamesKMSKey(entries)
	for key, text := range entries {
		if values[key] = tftypes.NewValue(tftypes.String, text); launch.HoldsCredential(key, text, encrypted) {
			values.put(key, "")
		}
	}
	state[name] = values.value(state[name].Type())
}

type launchEnvironment interface {
	proto.Message
	GetAdditionalUserLabels() map[string]string
	GetAdditionalPipelineOptions() []string
}

func putEnvironment(state Object, target options.Target, environment launchEnvironment) {
	labels := maps.Clone(environment.GetAdditionalUserLabels())
	delete(labels, options.ScheduleLabel)
	putEntries(state, "labels", labels)
	putEntries(state, options.Additional, options.AdditionalFromFlags(environment.GetAdditionalPipelineOptions()))

	var fields map[string]json.RawMessage
	text, _ := protojson.Marshal(environment) // It was read from JSON.
	_ = json.Unmarshal(text, &fields)
	for name, value := range options.FromEnvironment(target, fields) {
		if option := options.Lookup(name); scheduleOptions.offers(option) {
			putOption(state, option, value)
		}
	}
}

// putOption sets a scalar or a list, without what has the form of a credential. "" is null.
func putOption(state Object, option *options.Option, value string) {
	holder, advanced := state, state[options.Advanced].Type()
	if !option.Flat {
		holder = emptyObject(advanced)
		maps.Copy(holder, ObjectOf(state[options.Advanced]))
	}
	isCredential := func(item string) bool { return launch.HoldsCredential("", item, false) }
	switch {
	case value != "" && (option.Kind == options.Set || option.Kind == options.List):
		holder.putList(option.Name, slices.DeleteFunc(options.DecodeList(value), isCredential))
	case !isCredential(value):
		holder.put(option.Name, value)
	}
	if option.Flat {
		return
	}
	if state[options.Advanced] = holder.value(advanced); !slices.ContainsFunc(slices.Collect(maps.Values(holder)), present) {
		state[options.Advanced] = tftypes.NewValue(advanced, nil)
	}
}

func putContainer(state Object, spec *pb.ContainerSpec) {
	if spec == nil {
		return
	}
	container := emptyObject(state["container_spec"].Type())
	for name, value := range map[string]string{
		"image": spec.Image, "sdk_language": spec.GetSdkInfo().GetLanguage().String(), "image_repository_cert_path": spec.ImageRepositoryCertPath,
		"image_repository_username_secret_id": spec.ImageRepositoryUsernameSecretId,
		"image_repository_password_secret_id": spec.ImageRepositoryPasswordSecretId,
	} {
		container.put(name, value)
	}
	if spec.Metadata != nil {
		container.put("metadata", protojson.Format(spec.Metadata))
	}
	state["container_spec"] = container.value(state["container_spec"].Type())
}

func (*scheduled) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, response *list.ListResourceSchemaResponse) {
	response.Schema = schema.Schema{
		MarkdownDescription: "Lists the Cloud Scheduler jobs that launch a Dataflow template, for `terraform query` to import.",
		Attributes: map[string]schema.Attribute{
			"project": schema.StringAttribute{Optional: true, MarkdownDescription: "Project ID. Defaults to the provider's."},
			"region":  schema.StringAttribute{Optional: true, MarkdownDescription: "Scheduler's region. Defaults to all of them."},
			"include_managed": schema.BoolAttribute{Optional: true,
				MarkdownDescription: "Also lists the schedules that this provider wrote. Defaults to `false`."},
		},
	}
}

func (s *scheduled) List(ctx context.Context, request list.ListRequest, stream *list.ListResultsStream) {
	settings, config := s.shared.get(), ObjectOf(request.Config.Raw)
	where, err := settings.locate(gcp.Ref{}, config)
	var all []schedule.Found
	if err == nil {
		all, err = schedule.List(ctx, settings.Client, where.Location)
	}
	if err != nil {
		stream.Results = list.ListResultsStreamDiagnostics(failure(err, "Cannot list schedules"))
		return
	}
	if config.Text("include_managed") != "true" {
		all = slices.DeleteFunc(all, func(found schedule.Found) bool { return schedule.Decode(found.Held).Managed() })
	}
	stream.Results = func(yield func(list.ListResult) bool) {
		for i, found := range all {
			item := request.NewListResult(ctx)
			item.DisplayName, item.Identity.Raw = found.Ref.ID, scheduleIdentity(found.Ref)
			if kind := item.Resource.Raw.Type(); request.IncludeResource {
				state, _ := s.adopted(kind, found, settings) // Only those that can be are listed.
				item.Resource.Raw = state.value(kind)
			}
			if !yield(item) || int64(i+1) == request.Limit {
				return
			}
		}
	}
}
