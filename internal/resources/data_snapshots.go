package resources

import (
	"context"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
)

var snapshotsSource = dataSource{
	name: "dataflow_snapshots", doc: "The snapshots of a job.", read: readSnapshots,
	attributes: func() map[string]schema.Attribute {
		return map[string]schema.Attribute{
			"job_id":  schema.StringAttribute{Required: true, MarkdownDescription: "The job: its id, or `projects/P/locations/R/jobs/ID`."},
			"project": input("Project ID. Defaults to the one in `job_id`, then to the provider's."),
			"region":  input("Region. Defaults to the one in `job_id`, then to the provider's."),
			"snapshots": outputObjects("Its snapshots, newest first.", map[string]schema.Attribute{
				"id": output("`projects/P/locations/R/snapshots/ID`."), "snapshot_id": output("The snapshot's id."),
				"state": output("`PENDING`, `RUNNING`, `READY`, `FAILED` or `DELETED`."), "description": output("Its description."),
				"create_time": output("When it was taken, in RFC 3339."), "expire_time": output("When it expires, in RFC 3339."),
			}),
		}
	},
}

func readSnapshots(ctx context.Context, settings *Settings, o Object) error {
	job, err := settings.resolve(o.Text("job_id"), o)
	if err != nil {
		return err
	}
	snapshots, err := settings.Client.Snapshots(ctx, job)
	slices.SortStableFunc(snapshots, func(a, b *pb.Snapshot) int { return b.CreationTime.AsTime().Compare(a.CreationTime.AsTime()) })
	putObjects(o, "snapshots", snapshots, func(element Object, found *pb.Snapshot) {
		putSnapshot(element, job.Location, found)
		element.put("description", found.Description)
	})
	return err
}
