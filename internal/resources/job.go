package resources

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// job is the one implementation behind the four job resources.
type job struct {
	*descriptor
	shared  *Shared
	offered []*options.Option
}

var (
	_ resource.ResourceWithValidateConfig = &job{}
	_ resource.ResourceWithModifyPlan     = &job{}
	_ resource.ResourceWithImportState    = &job{}
	_ resource.ResourceWithMoveState      = &job{}
	_ resource.ResourceWithIdentity       = &job{}
)

func (d *descriptor) offeredOptions() []*options.Option {
	return slices.DeleteFunc(slices.Clone(options.Catalog), func(option *options.Option) bool { return !d.offers(option) })
}

func newJobs(shared *Shared) (jobs []*job) {
	for _, d := range descriptors {
		jobs = append(jobs, &job{descriptor: d, shared: shared, offered: d.offeredOptions()})
	}
	return jobs
}

// Resources returns every managed resource.
func Resources(shared *Shared) []func() resource.Resource {
	all := []func() resource.Resource{func() resource.Resource { return &snapshot{shared} }}
	schedules := newScheduled(shared)
	all = append(all, func() resource.Resource { return schedules })
	all = append(all, templateResources(shared)...)
	for _, j := range newJobs(shared) {
		all = append(all, func() resource.Resource { return j })
	}
	return all
}

func (j *job) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = j.name
	response.ResourceBehavior.MutableIdentity = true // Each launch has a new job id.
}

func (j *job) Schema(ctx context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	response.Schema = j.schema(ctx)
}

func (j *job) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, response *resource.IdentitySchemaResponse) {
	response.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"project": identityschema.StringAttribute{OptionalForImport: true, Description: "Project ID. Defaults to the provider's."},
		"region":  identityschema.StringAttribute{OptionalForImport: true, Description: "Region. By default every region is searched."},
		"job_id":  identityschema.StringAttribute{RequiredForImport: true, Description: "Id of the current job."},
	}}
}

var identityType = tftypes.Object{AttributeTypes: map[string]tftypes.Type{"project": tftypes.String, "region": tftypes.String,
	"job_id": tftypes.String}}

// identityOf uses "" for what a stopped or local resource lacks: the framework refuses a null identity.
func identityOf(ref gcp.Ref) tftypes.Value {
	return Object{
		"project": tftypes.NewValue(tftypes.String, ref.Project), "region": tftypes.NewValue(tftypes.String, ref.Region),
		"job_id": tftypes.NewValue(tftypes.String, ref.ID),
	}.value(identityType)
}

// privateState is the framework's private data, whose type cannot be named outside it.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func (j *job) loadState(ctx context.Context, state tfsdk.State, private privateState, diagnostics *diag.Diagnostics) *stored {
	s, err := j.load(ObjectOf(state.Raw), func(key string) []byte {
		value, problems := private.GetKey(ctx, key)
		diagnostics.Append(problems...)
		return value
	})
	diagnostics.Append(failure(err, "")...)
	return s
}

// result is where a response takes a resource's new state.
type result struct {
	state    *tfsdk.State
	private  privateState
	identity *tfsdk.ResourceIdentity
}

func (r result) write(ctx context.Context, attributes Object, t *lifecycle.Tracked) diag.Diagnostics {
	saved, privateJSON := save(attributes, t)
	r.state.Raw = saved.value(r.state.Raw.Type())
	if r.identity != nil {
		r.identity.Raw = identityOf(t.Ref())
	}
	return slices.Concat(
		r.private.SetKey(ctx, firstPrivateKey, nil), r.private.SetKey(ctx, successorKey, nil), r.private.SetKey(ctx, privateKey, privateJSON))
}
