package resources

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

// scheduled is the dataflow_schedule resource. Its launch is decoded, checked and built as a template job's is.
type scheduled struct {
	shared        *Shared
	classic, flex *job
	// creating has the schedules that are being created, by their gcp.Ref.
	creating sync.Map
}

var (
	_ resource.ResourceWithValidateConfig = &scheduled{}
	_ resource.ResourceWithModifyPlan     = &scheduled{}
	_ resource.ResourceWithImportState    = &scheduled{}
	_ resource.ResourceWithMoveState      = &scheduled{}
	_ resource.ResourceWithIdentity       = &scheduled{}
)

const (
	scheduleType    = "dataflow_schedule"
	schedulerRegion = "scheduler_region"
	requestDigest   = "request_digest"
)

var (
	scheduleSources = []string{"template_gcs_path", "container_spec_gcs_path", "container_spec", "yaml_pipeline"}
	// timing is the attributes that are Scheduler's, and no part of the launch.
	timing = []string{schedule.CronField, schedule.ZoneField, schedule.DescriptionField, schedule.AccountField, schedule.RetriesField,
		"paused", schedulerRegion}
	// heldOutputs change with each write, and runOutputs only in a refresh.
	heldOutputs     = []string{"state", "next_run_time", requestDigest}
	runOutputs      = []string{"last_run_time", "last_run_outcome", "last_job_id"}
	scheduleOutputs = slices.Concat([]string{"id", "effective_options", "effective_labels"}, heldOutputs, runOutputs)

	scheduleOptions = &descriptor{targets: []options.Target{options.Flex, options.Classic}, mode: options.Batch}
)

func newScheduled(shared *Shared) *scheduled {
	offered := scheduleOptions.offeredOptions()
	as := func(target options.Target) *job {
		d := &descriptor{targets: []options.Target{target}, mode: options.Batch, sources: scheduleSources}
		return &job{descriptor: d, shared: shared, offered: offered}
	}
	return &scheduled{shared: shared, classic: as(options.Classic), flex: as(options.Flex)}
}

// launcher is the kind of job that the attributes describe. While that is not known it is flex, which takes every option.
func (s *scheduled) launcher(a Object) *job {
	if a.Text("template_gcs_path") != "" || (a.opaque("template_gcs_path") && !slices.ContainsFunc(scheduleSources[1:], a.given)) {
		return s.classic
	}
	return s.flex
}

func (*scheduled) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = scheduleType
}

func (*scheduled) Schema(ctx context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	const replaces = " A change replaces the schedule."
	attributes, common, ofJobs := flexAttributes(), commonAttributes(options.Batch), computedAttributes()
	maps.Copy(attributes, map[string]schema.Attribute{
		"name":          required("The name of the schedule, and of each run's job, so that runs never overlap." + replaces),
		"project":       resolved("Project ID. Defaults to the provider's." + replaces),
		"region":        resolved("Region of the jobs. Defaults to the provider's."),
		schedulerRegion: resolved("Region of the schedule itself, for where Cloud Scheduler has none. Defaults to `region`." + replaces),

		schedule.CronField: required("When to run, as five fields of unix-cron: minute, hour, day of the month, month and day of the week."),
		schedule.ZoneField: resolved("The zone of `cron`, by its name in the tz database, such as `Europe/Paris`. Defaults to `UTC`."),
		schedule.AccountField: required("The service account, of the same project, as which Scheduler launches. " +
			"The workers run as `service_account_email`."),
		schedule.DescriptionField: text("Up to 500 characters, which Scheduler shows."),
		schedule.RetriesField: schema.NumberAttribute{Optional: true, Computed: true, MarkdownDescription: "How often Scheduler repeats a " +
			"launch that fails, up to 5. Defaults to `0`: if only the answer was lost, a retry can run the pipeline twice. A job that fails " +
			"is never repeated."},
		"paused": schema.BoolAttribute{Optional: true, Computed: true,
			MarkdownDescription: "Starts no run, and leaves one that has started alone. Defaults to `false`."},

		"template_gcs_path": text("A classic template, as `gs://BUCKET/PATH`. It takes fewer options than a flex template. Give this, " +
			"`container_spec_gcs_path`, `container_spec` or `yaml_pipeline`."),
		"container_spec_gcs_path": text("A flex template's spec file, as `gs://BUCKET/PATH`."),
		pipeline.SourceVersion: text("Any value that changes when the same apply uploads new content to the template's path, such as its " +
			"hash. The launch is then checked against the new content, at apply."),
		"parameters": common["parameters"],
		"labels":     textMap("Labels of each job, over the provider's `default_labels`."),
		"skip_rules": common["skip_rules"],

		"id":                computed("`projects/P/locations/R/jobs/NAME`, in Cloud Scheduler."),
		"state":             computed("`ENABLED` or `PAUSED`; or `UPDATE_FAILED` or `DISABLED`, which an apply tries to repair."),
		"next_run_time":     computed("When the next run is due, in RFC 3339; null while paused."),
		requestDigest:       computed("Digest of the times and the launch that Scheduler holds. An edit from outside changes it."),
		"last_run_time":     computed("When Scheduler last tried to launch, in RFC 3339."),
		"last_job_id":       computed("That run's job, if it has one. For a skipped run, the job of the run before."),
		"effective_options": ofJobs["effective_options"],
		"effective_labels":  ofJobs["effective_labels"],
		"last_run_outcome": computed("`running` (also while paused), `succeeded`, `failed` or `cancelled`; `refused` if the launch failed; " +
			"`skipped` if an active job had the name, unless that was a run that has since failed; `unknown` if the job is not listed, as after " +
			"30 days. Null before the first run."),
	})
	scheduleOptions.addOptions(attributes)
	const limit = "Defaults to `5m`."
	response.Schema = schema.Schema{
		MarkdownDescription: "Runs a batch pipeline from a classic or flex template at set times, through Cloud Scheduler. " +
			"A change applies from the next run, and neither starts nor stops a job.",
		Attributes: attributes,
		Blocks: map[string]schema.Block{"timeouts": timeoutsBlock(ctx, timeouts.Opts{
			Create: true, CreateDescription: limit, Update: true, UpdateDescription: limit, Delete: true, DeleteDescription: limit,
		})},
	}
}

func (*scheduled) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, response *resource.IdentitySchemaResponse) {
	response.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"project": identityschema.StringAttribute{OptionalForImport: true, Description: "Project ID. Defaults to the provider's."},
		"region":  identityschema.StringAttribute{OptionalForImport: true, Description: "Scheduler's region. By default all are searched."},
		"name":    identityschema.StringAttribute{RequiredForImport: true, Description: "The schedule's name."},
	}}
}

func scheduleIdentity(ref gcp.Ref) tftypes.Value {
	kind := tftypes.Object{AttributeTypes: map[string]tftypes.Type{
		"project": tftypes.String, "region": tftypes.String, "name": tftypes.String,
	}}
	identity := emptyObject(kind)
	identity.put("project", ref.Project)
	identity.put("region", ref.Region)
	identity.put("name", ref.ID)
	return identity.value(kind)
}

// scheduleRef names the schedule that is in state.
func scheduleRef(state Object) gcp.Ref {
	ref, _ := schedule.ParseRef(state.Text("id")) // Without state it is empty.
	return ref
}

// scheduleRecord is a schedule's private state. Its JSON is a state format.
type scheduleRecord struct {
	// Sent is the digest of what the last apply sent, and Defaults that of the provider's defaults then.
	Sent     string `json:"sent,omitempty"`
	Defaults string `json:"defaults,omitempty"`
	// Written is what Scheduler made of it; nil until an apply has finished. Edited is what it holds now, if that is something else.
	Written schedule.Fields `json:"written,omitempty"`
	Edited  schedule.Fields `json:"edited,omitempty"`
	// Flags tell apart the pipeline options that it holds now.
	Flags  schedule.Fields `json:"flags,omitempty"`
	Paused bool            `json:"paused,omitempty"`
	// Parked is set while Scheduler holds only the stand-in for a paused schedule.
	Parked bool `json:"parked,omitempty"`
	// Runs is where the jobs are that the schedule launches now.
	Runs gcp.Ref `json:"runs"`
}

const scheduleKey = "schedule"

func loadScheduleRecord(ctx context.Context, private privateState) (record scheduleRecord) {
	text, _ := private.GetKey(ctx, scheduleKey)
	_ = json.Unmarshal(text, &record) // Without one, as when tainted, nothing is known to have been written.
	return record
}

func (r *scheduleRecord) encode() []byte {
	text, _ := json.Marshal(r) // Text always encodes.
	return text
}

func (r *scheduleRecord) live() schedule.Fields {
	if r.Edited != nil {
		return r.Edited
	}
	return r.Written
}

func (r *scheduleRecord) parts() schedule.Fields { return r.live().With(r.Flags) }

// see records what Scheduler holds, and sets the outputs that tell of it.
func (r *scheduleRecord) see(held *schedule.Held, state Object) {
	fields := schedule.FieldsOf(held)
	r.Parked, r.Flags = schedule.IsParked(held), schedule.FlagsOf(held)
	if r.Edited, r.Runs = fields, schedule.Decode(held).Runs(); maps.Equal(fields, r.Written) {
		r.Edited = nil
	}
	state.put("state", cmp.Or(held.State, state.Text("state")))
	state.put("next_run_time", schedule.Stamp(schedule.NextRun(held)))
	state.put(requestDigest, fields.Digest())
}

func (r result) writeSchedule(ctx context.Context, state Object, record scheduleRecord) diag.Diagnostics {
	r.state.Raw = state.value(r.state.Raw.Type())
	if r.identity != nil {
		r.identity.Raw = scheduleIdentity(scheduleRef(state))
	}
	return r.private.SetKey(ctx, scheduleKey, record.encode())
}
