package resources

import (
	"context"
	"maps"
	"slices"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

func (j *job) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	text, identity := request.ID, Object{}
	if text == "" && request.Identity != nil {
		identity = ObjectOf(request.Identity.Raw)
		text = identity.Text("job_id")
	}
	t, report, err := j.adopt(ctx, text, identity)
	if err != nil {
		response.Diagnostics.Append(failure(err, "Cannot import the job")...)
		return
	}
	attributes := j.reported(response.State.Raw.Type(), t, report)
	response.Diagnostics.Append(result{&response.State, response.Private, response.Identity}.write(ctx, attributes, t)...)
}

func (j *job) adopt(ctx context.Context, text string, identity Object) (t *lifecycle.Tracked, report lifecycle.Report, err error) {
	settings := j.shared.get()
	ref, err := lifecycle.ParseRef(text)
	if err == nil {
		ref, err = settings.locate(ref, identity)
	}
	if err != nil {
		return nil, report, err
	}
	ref, found, err := settings.engine.Locate(ctx, ref, settings.Region, false)
	if err != nil {
		return nil, report, err
	}
	if found.Name == "" { // Any configured name would look like a new one, and replace the job.
		return nil, report, problem.New("Cannot import the job", "The service described job %s without its name. Try again.", ref.ID)
	}
	t = &lifecycle.Tracked{Ref: ref, Name: found.Name, State: found.CurrentState, Type: found.Type}
	if report, err = settings.engine.Adopt(ctx, t); err != nil {
		return nil, report, err
	}
	if mode := lifecycle.ModeOf(t.Type); mode != "" && j.mode != "" && mode != j.mode {
		return nil, report, problem.New("Job is of the wrong type", "Job %s is a %s job. Import it as a dataflow_%[2]s_job.", ref.ID, mode)
	}
	t.Starting = t.Live() && t.State != pb.JobState_JOB_STATE_RUNNING
	return t, report, nil
}

// reported is the attributes that a job reports, from which Terraform can generate a configuration.
func (j *job) reported(kind tftypes.Type, t *lifecycle.Tracked, report lifecycle.Report) Object {
	attributes := emptyObject(kind)
	if slices.Contains(j.targets, options.Classic) {
		attributes.put("template_gcs_path", report.Template)
	}
	shown := maps.Clone(report.Options)
	// The service fills these in when nobody set them.
	maps.DeleteFunc(shown, func(name, value string) bool {
		return (name == options.Network && value == "default") || strings.HasSuffix(value, "-compute@developer.gserviceaccount.com")
	})
	for _, option := range j.offered {
		if option.Flat && shown[option.Name] != "" && option.Applies(lifecycle.ModeOf(t.Type)) {
			attributes.put(option.Name, shown[option.Name])
		}
	}
	for name, entries := range map[string]map[string]string{"parameters": report.Parameters, "labels": report.Labels} {
		if len(entries) > 0 {
			attributes.putMap(name, entries)
		}
	}
	attributes.putMap("effective_options", report.Options)
	attributes.putMap("effective_labels", report.Labels)
	return attributes
}
