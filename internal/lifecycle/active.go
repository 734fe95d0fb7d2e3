package lifecycle

import (
	"context"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
)

// A killed apply under the parallel strategy leaves no trace on the old job. Only a list shows the new one.

// listedAsItWas returns the job's item of the active list, if it shows all that a read would: the job runs, and has no bounds.
func (e *Engine) listedAsItWas(ctx context.Context, t *Tracked, applied *Wanted) *pb.Job {
	settled := t.State == stateRunning && !t.Missing && t.Candidate == nil && t.Pending == "" && !t.Version.Partial()
	if applied.Strategy != pipeline.Parallel || !settled || !t.Streaming() {
		return nil
	}
	active := e.region(t.Location).activeJobs(ctx) // If the job must be read too, followTwin finds this ready, or reports its failure.
	if t.fields() != gcp.Status || slices.ContainsFunc(pipeline.Bounds, func(name string) bool { _, has := t.Version[name]; return has }) {
		return nil
	}
	jobs, _ := active.Await(ctx)
	hasTwin := slices.ContainsFunc(jobs, func(job *pb.Job) bool { return job.Name == t.twinName(applied.Name) })
	if job := jobs.find(t.ID); job.GetCurrentState() == stateRunning && !hasTwin {
		return job
	}
	return nil
}
