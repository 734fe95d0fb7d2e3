package resources

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/build"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// template is dataflow_flex_template or dataflow_classic_template.
//
// It never asks to be replaced, which would forget its earlier builds.
type template struct {
	shared *Shared
	kind   templatefile.Kind
}

var (
	_ resource.ResourceWithValidateConfig = &template{}
	_ resource.ResourceWithModifyPlan     = &template{}
	_ resource.ResourceWithImportState    = &template{}
)

// recordKey holds a build.Record.
const recordKey = "template"

var (
	templateOutputs = []string{"id", "versioned_gcs_path", "generation", "source_digest", "image_digest", "base_image_digest",
		"effective_options"}
	// templateSettings have no bearing on what is published.
	templateSettings = []string{"timeouts", "skip_rules", "parameters_wo"}
)

func templateResources(shared *Shared) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &template{shared, templatefile.Flex} },
		func() resource.Resource { return &template{shared, templatefile.Classic} },
	}
}

func (t *template) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	if response.TypeName = "dataflow_classic_template"; t.kind == templatefile.Flex {
		response.TypeName = "dataflow_flex_template"
	}
}

func (s *Settings) builder() *build.Builder {
	return &build.Builder{Client: s.Client, Launcher: s.Launcher, Registry: s.Launcher.Registry}
}

// recordIn is empty for a template that was imported, and so has yet to be built.
func recordIn(ctx context.Context, private privateState) (r build.Record) {
	if text, _ := private.GetKey(ctx, recordKey); json.Unmarshal(text, &r) != nil {
		return build.Record{}
	}
	return r
}

func saveRecord(ctx context.Context, private privateState, r build.Record) diag.Diagnostics {
	text, _ := json.Marshal(r) // It has nothing that cannot be encoded.
	return private.SetKey(ctx, recordKey, text)
}

// ValidateConfig leaves a configured provider's findings to the plan, as a job's does.
func (t *template) ValidateConfig(_ context.Context, request resource.ValidateConfigRequest, response *resource.ValidateConfigResponse) {
	if settings := t.shared.get(); settings.Client == nil {
		response.Diagnostics.Append(Diagnostics(t.decode(ObjectOf(request.Config.Raw), settings).validate(settings)...)...)
	}
}

// undecided leaves all to the apply.
var undecided = build.Decision{Builds: true, Changes: true, Renames: true, Writes: true}

// ModifyPlan leaves versioned_gcs_path known wherever it stays, since jobs take an unknown one for a possible release.
func (t *template) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	settings, prior := t.shared.get(), ObjectOf(request.State.Raw)
	if request.Config.Raw.IsNull() {
		return
	}
	attributes := ObjectOf(request.Config.Raw)
	// ignore_changes puts the image that was built into the configuration, and Terraform then allows no other.
	keepsImage := present(prior["build"]) && present(attributes["build"]) && same(attributes["image"], prior["image"])
	if keepsImage {
		attributes = configured(attributes)
	}
	c, record := t.decode(attributes, settings), build.Record{}
	if prior != nil {
		record = recordIn(ctx, request.Private)
	}
	taken := settings.paths.claim(ctx, c.Path, prior == nil, response.Private)
	refusals := slices.Concat(c.problems.Errors(), c.checkBlankMetadata(prior), taken)
	if response.Diagnostics.Append(Diagnostics(refusals...)...); response.Diagnostics.HasError() {
		return
	}
	d := undecided
	if !c.unknown && (!settings.Offline || prior != nil) {
		d = c.decide(ctx, record, prior, settings)
	}
	promised := d
	if record.GetsSourceVersion(&c.Template) {
		promised = undecided
	}
	if keepsImage && promised.Changes {
		held := problem.New("Image is not built again", "Its inputs have changed, but `ignore_changes` covers `image`.").At("build")
		response.Plan.Raw, held.Warning = request.State.Raw, c.isAsIn(prior, build.Decision{})
		response.Diagnostics.Append(Diagnostics(held)...)
		return
	}
	response.Plan.Raw = c.planned(prior, promised).value(request.Plan.Raw.Type())
	response.Diagnostics.Append(Diagnostics(c.reviewKept(record, d, settings)...)...)
	if c.noteMetadata(record, settings); d.Writes {
		response.Diagnostics.Append(Diagnostics(c.review(ctx, record, d, settings)...)...)
	}
}

// decide goes by the content that the refresh saw, unless that leaves nothing to do. Terraform comes back to such a resource in the
// apply only if its first plan had unknowns, as when the JAR's path comes from the resource that builds it.
func (c *templateConfig) decide(ctx context.Context, record build.Record, prior Object, settings *Settings) build.Decision {
	d := settings.builder().Decide(ctx, &record, &c.Template)
	if !d.Writes && !settings.Offline && c.isAsIn(prior, d) {
		record.Origin = ""
		return settings.builder().Decide(ctx, &record, &c.Template)
	}
	return d
}

func (c *templateConfig) isAsIn(prior Object, d build.Decision) bool {
	return maps.EqualFunc(c.planned(prior, d), prior, same)
}

func (c *templateConfig) planned(prior Object, d build.Decision) Object {
	planned := maps.Clone(c.attributes)
	for _, name := range planned.among(templateOutputs) {
		if planned.put(name, ""); prior != nil {
			planned[name] = prior[name]
		}
	}
	for _, name := range planned.among([]string{"parameters_wo"}) {
		planned.put(name, "")
	}
	open := map[string]bool{"id": c.attributes.Unknown("gcs_path"), "versioned_gcs_path": d.Renames, "generation": d.Writes,
		"source_digest": d.Changes, "image_digest": d.Builds || d.Changes, "base_image_digest": d.Builds || d.Changes}
	if planned.put("id", c.Path); d.Changes && c.IsHeld() && d.Content.Digest != "" && d.Content.Absent == 0 {
		planned.put("source_digest", d.Content.Digest)
		open["source_digest"] = false
	}
	if c.Flex == nil {
		if open["effective_options"] = c.unknown; !c.unknown && d.Changes {
			planned.putMap("effective_options", c.effectiveOptions())
		}
	} else {
		c.planImage(planned, prior, open, d)
	}
	for _, name := range planned.among(slices.Collect(maps.Keys(open))) {
		if open[name] {
			planned.putUnknown(name)
		}
	}
	return planned
}

// effectiveOptions leaves out the service's defaults that depend on a kind of job which is not stated.
func (c *templateConfig) effectiveOptions() options.Values {
	effective := c.job.resolved.Effective()
	for _, name := range []string{options.DiskSize, options.Autoscaling} {
		if c.job.Mode == "" && c.job.Values[name] == "" {
			delete(effective, name)
		}
	}
	return effective
}

// planImage sets the two attributes that a build fills in.
func (c *templateConfig) planImage(planned, prior Object, open map[string]bool, d build.Decision) {
	if c.attributes["image"].IsNull() {
		if open["image"] = d.Changes; prior != nil {
			planned["image"] = prior["image"]
		}
	}
	if c.attributes["sdk_language"].IsNull() {
		planned.put("sdk_language", c.Flex.Language)
		open["sdk_language"] = c.Flex.Language == ""
	}
}

func (t *template) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	response.Diagnostics = t.apply(ctx, ObjectOf(request.Config.Raw), ObjectOf(request.Plan.Raw), nil, &response.State, response.Private)
}

func (t *template) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	plan := ObjectOf(request.Plan.Raw)
	attributes := configured(asPlanned(ObjectOf(request.Config.Raw), plan, append([]string{pipeline.Secrets}, templateOutputs...)))
	response.Diagnostics = t.apply(ctx, attributes, plan, ObjectOf(request.State.Raw), &response.State, response.Private)
}

// apply leaves the state as it was on any failure, so a create is never tainted.
func (t *template) apply(ctx context.Context, attributes, plan, prior Object, state *tfsdk.State, private privateState) diag.Diagnostics {
	settings, operation, record := t.shared.get(), "create", build.Record{}
	if prior != nil {
		operation, record = "update", recordIn(ctx, private)
	}
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(attributes, operation, usualWait))
	defer cancel()
	c, builder := t.decode(attributes, settings), settings.builder()
	d := c.decide(ctx, record, prior, settings)
	if d.Renames && !plan.Unknown("versioned_gcs_path") {
		return Diagnostics(problem.New("Template changed since the plan", "Its inputs are no longer those that the plan saw. Plan again."))
	} else if d.Changes {
		d.Content.Digest = cmp.Or(plan.Text("source_digest"), d.Content.Digest)
	}
	if d.Changes || (d.Renames && c.Flex != nil) {
		if refusals := c.checkImages(ctx, false, settings).Errors(); len(refusals) > 0 {
			return Diagnostics(refusals...)
		}
	}
	outcome, err := builder.Apply(ctx, record, &c.Template, d)
	diagnostics := Diagnostics(c.placed(append(outcome.Warnings, c.checkStaged(ctx, outcome.StagedAt, settings)...))...)
	if err != nil {
		if record.Origin = ""; prior != nil { // A plan without a refresh must read the content itself.
			diagnostics.Append(saveRecord(ctx, private, record)...)
		}
		return append(diagnostics, Diagnostics(c.placed(problem.List{problem.From(err, "Cannot build the template")})...)...)
	}
	former := publication{record.Path, generationIn(prior), record.SideChecksum != ""}
	if prior == nil {
		former = settings.paths.takeOver(c.Path)
	}
	if err := removeFormer(ctx, builder, former, outcome.Record); err != nil {
		diagnostics.Append(Diagnostics(problem.Warn("Cannot delete the former template's files", "%s: %w", former.path, err))...)
	}
	state.Raw = c.applied(plan, prior, outcome).value(state.Schema.Type().TerraformType(ctx))
	return append(diagnostics, saveRecord(ctx, private, outcome.Record)...)
}

// removeFormer deletes what the template that is now published has not overwritten.
func removeFormer(ctx context.Context, builder *build.Builder, former publication, now build.Record) error {
	if former.path != "" && former.path != now.Path {
		return builder.Remove(ctx, former.path, former.described, former.generation)
	} else if former.described && now.SideChecksum == "" {
		return builder.RemoveMetadata(ctx, former.path)
	}
	return nil
}

func (c *templateConfig) applied(plan, prior Object, outcome build.Outcome) Object {
	applied, r := maps.Clone(plan), outcome.Record
	for name, value := range map[string]string{
		"id": r.Path, "versioned_gcs_path": r.Copy, "generation": strconv.FormatInt(cmp.Or(outcome.Generation, generationIn(prior)), 10),
		"source_digest": r.Version.Text(pipeline.Content), "image": r.Image, "image_digest": r.ImageDigest, "base_image_digest": r.BaseDigest(),
	} {
		if applied.Unknown(name) {
			applied.put(name, value)
		}
	}
	if applied.Unknown("sdk_language") {
		applied.put("sdk_language", c.Flex.Language)
	}
	if applied.Unknown("effective_options") {
		applied.putMap("effective_options", c.effectiveOptions())
	}
	return applied
}

func generationIn(attributes Object) int64 {
	generation, _ := strconv.ParseInt(attributes.Text("generation"), 10, 64)
	return generation
}

// Read never removes the resource. A create would build a new version, where a repair keeps the one that jobs run.
func (t *template) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	settings, state, record := t.shared.get(), maps.Clone(ObjectOf(request.State.Raw)), recordIn(ctx, request.Private)
	if record.Copy == "" {
		return
	}
	applied := &t.decode(configured(state), settings).Template
	if settings.Offline {
		if applied.Program != nil && applied.Program.IsLocal() {
			record.Origin = "" // The plan reads the content itself.
		}
		response.Diagnostics.Append(saveRecord(ctx, response.Private, record)...)
		return
	}
	generation, warnings := settings.builder().Refresh(ctx, &record, applied)
	if generation != 0 {
		state.put("generation", strconv.FormatInt(generation, 10))
	}
	response.State.Raw = state.value(request.State.Raw.Type())
	response.Diagnostics.Append(slices.Concat(Diagnostics(warnings...), saveRecord(ctx, response.Private, record))...)
}

// configured takes out of a state the image that a build has put in.
func configured(state Object) Object {
	if state = maps.Clone(state); present(state["build"]) {
		state.put("image", "")
	}
	return state
}

// Delete leaves the versioned copies, the image and the staged files, since jobs may still run from them.
func (t *template) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	settings, state := t.shared.get(), ObjectOf(request.State.Raw)
	ctx, cancel := context.WithTimeout(ctx, timeoutOf(state, "delete", usualWait))
	defer cancel()
	// Terraform withholds the record from the destroy of a tainted resource.
	own := publication{state.Text("id"), generationIn(state), t.kind == templatefile.Classic && state.Text("metadata") != ""}
	if settings.paths.handOver(ctx, own, request.Private) {
		return
	}
	err := settings.builder().Remove(ctx, own.path, own.described, own.generation)
	response.Diagnostics.Append(failure(err, "Cannot delete the template")...)
}

// ImportState takes a template's path. Nothing shows what it was built from, so the next apply builds it.
func (t *template) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	settings, state := t.shared.get(), emptyObject(response.State.Raw.Type())
	state.put("gcs_path", request.ID)
	path := state.Text("gcs_path")
	var file *templatefile.File
	var object gcp.Object
	err := settings.online()
	if err == nil {
		file, err = settings.Launcher.Template(ctx, path)
	}
	if err == nil && file.Kind != t.kind {
		err = problem.New("Wrong kind of template", "%s is a %s, not a %s.", path, file.Kind, t.kind)
	} else if err == nil {
		object, err = settings.Client.Stat(ctx, path)
	}
	if response.Diagnostics.Append(failure(err, "Cannot import the template")...); err != nil {
		return
	}
	found := map[string]string{"id": path, "generation": strconv.FormatInt(object.Generation, 10), "image": file.Image,
		"sdk_language": file.Language}
	for _, name := range state.among(slices.Collect(maps.Keys(found))) {
		state.put(name, found[name])
	}
	response.State.Raw = state.value(response.State.Raw.Type())
}
