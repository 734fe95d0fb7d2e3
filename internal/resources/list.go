package resources

import (
	"cmp"
	"context"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// ListResources returns what `terraform query` can list.
func ListResources(shared *Shared) (all []func() list.ListResource) {
	for _, j := range newJobs(shared) {
		all = append(all, func() list.ListResource { return j })
	}
	schedules := newScheduled(shared)
	return append(all, func() list.ListResource { return schedules })
}

func (j *job) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, response *list.ListResourceSchemaResponse) {
	response.Schema = schema.Schema{
		MarkdownDescription: "Lists the active jobs that suit a `" + j.name + "`, for `terraform query` to import.",
		Attributes: map[string]schema.Attribute{
			"project": schema.StringAttribute{Optional: true, MarkdownDescription: "Project ID. Defaults to the provider's."},
			"region":  schema.StringAttribute{Optional: true, MarkdownDescription: "Region. Defaults to all of them."},
			"include_managed": schema.BoolAttribute{Optional: true,
				MarkdownDescription: "Also lists the jobs that this provider launched. Defaults to `false`."},
		},
	}
}

// readsAtOnce is how many jobs are read at a time, since a list does not say how a job was launched.
const readsAtOnce = 64

func (j *job) List(ctx context.Context, request list.ListRequest, stream *list.ListResultsStream) {
	settings, config := j.shared.get(), ObjectOf(request.Config.Raw)
	where, err := settings.locate(gcp.Ref{}, config)
	var jobs []*pb.Job
	if err == nil {
		jobs, err = settings.Client.Jobs(ctx, gcp.Query{Location: where.Location, Filter: pb.ListJobsRequest_ACTIVE})
	}
	if err != nil {
		stream.Results = list.ListResultsStreamDiagnostics(failure(err, "Cannot list jobs"))
		return
	}
	jobs = slices.DeleteFunc(jobs, func(item *pb.Job) bool { return j.mode != "" && lifecycle.ModeOf(item.Type) != j.mode })
	stream.Results = func(yield func(list.ListResult) bool) {
		listed := int64(0)
		for batch := range slices.Chunk(jobs, readsAtOnce) {
			details, err := readDetails(ctx, settings.Client, where, batch)
			if err != nil {
				yield(list.ListResult{Diagnostics: failure(err, "Cannot list jobs")})
				return
			}
			for i, detail := range details {
				report := lifecycle.ReadReport(detail)
				suits := slices.Contains(j.targets, report.Target) || (report.Target == "" && j.targets[0].IsProgram())
				managed := lifecycle.Managed(detail.Labels) || detail.Labels[options.ScheduleLabel] != ""
				if !suits || (managed && config.Text("include_managed") != "true") {
					continue
				}
				if listed++; !yield(j.listResult(ctx, request, refOf(where, batch[i]), detail, report)) || listed == request.Limit {
					return
				}
			}
		}
	}
}

// refOf names a list item, whose region is the query's unless that covered them all.
func refOf(where gcp.Ref, item *pb.Job) gcp.Ref {
	where.Region, where.ID = cmp.Or(where.Region, item.Location), item.Id
	return where
}

func readDetails(ctx context.Context, client *gcp.Client, where gcp.Ref, items []*pb.Job) ([]*pb.Job, error) {
	details := make([]*pb.Job, len(items))
	group, ctx := errgroup.WithContext(ctx)
	for i, item := range items {
		group.Go(func() (err error) {
			details[i], err = client.JobWith(ctx, refOf(where, item), gcp.Details)
			return err
		})
	}
	return details, group.Wait()
}

func (j *job) listResult(
	ctx context.Context, request list.ListRequest, ref gcp.Ref, detail *pb.Job, report lifecycle.Report,
) list.ListResult {
	found := request.NewListResult(ctx)
	found.DisplayName, found.Identity.Raw = detail.Name, identityOf(ref)
	if request.IncludeResource {
		kind, t := found.Resource.Raw.Type(), &lifecycle.Tracked{Location: ref.Location, Name: detail.Name}
		t.ID, t.State, t.Type = ref.ID, detail.CurrentState, detail.Type
		// This is for a configuration that the user reviews, and goes into no state.
		attributes, _ := save(j.reported(kind, t, report, func(name, value string) bool { return !launch.LooksSecret(name, value) }), t)
		found.Resource.Raw = attributes.value(kind)
	}
	return found
}
