package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// namesakes are the jobs of one name, oldest first, as a list shows them.
type namesakes []*pb.Job

func (e *Engine) listNamesakes(ctx context.Context, location gcp.Location, name string) (namesakes, error) {
	jobs, err := e.client.Jobs(ctx, gcp.Query{Location: location, Name: name})
	slices.SortStableFunc(jobs, func(a, b *pb.Job) int { return a.CreateTime.AsTime().Compare(b.CreateTime.AsTime()) })
	return jobs, err
}

func (n namesakes) find(id string) *pb.Job {
	if i := slices.IndexFunc(n, func(job *pb.Job) bool { return job.Id == id }); i >= 0 {
		return n[i]
	}
	return nil
}

// holder is a live job other than the given one.
func (n namesakes) holder(except string) *pb.Job {
	if i := slices.IndexFunc(n, func(job *pb.Job) bool { return job.Id != except && !gcp.Ended(job.CurrentState) }); i >= 0 {
		return n[i]
	}
	return nil
}

// notFoundRetries rides out a 404 for a job that a list still shows.
const notFoundRetries = 5

// find reads a job, or returns nil if it is gone: the service says so twice, and a list in between agrees.
func (e *Engine) find(ctx context.Context, ref gcp.Ref, name string, fields gcp.Fields) (*pb.Job, error) {
	listed := true
	for attempt := 0; ; attempt++ {
		job, err := e.client.JobWith(ctx, ref, fields)
		switch {
		case !gcp.IsJobNotFound(err):
			return job, err
		case !listed:
			return nil, nil
		case attempt == notFoundRetries:
			return nil, fmt.Errorf("job %s is in the service's list but cannot be read: %w", ref.ID, err)
		}
		jobs, err := e.listNamesakes(ctx, ref.Location, name)
		if err != nil {
			return nil, err
		}
		listed = jobs.find(ref.ID) != nil
		if err := gax.Sleep(ctx, time.Duration(attempt)*200*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// await polls a job until reached is true of it or it has ended.
// The job was there a moment ago, and jobs are kept for 30 days, so a 404 passes.
func (e *Engine) await(ctx context.Context, ref gcp.Ref, reached func(*pb.Job) (bool, error)) (job *pb.Job, err error) {
	err = gcp.Poll(ctx, func() (bool, error) {
		seen, err := e.client.Job(ctx, ref)
		if gcp.IsJobNotFound(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		job = seen
		done, err := reached(job)
		return done || gcp.Ended(job.CurrentState), err
	})
	return job, err
}

// watch is await for the tracked job, whose state it keeps current.
func (op *operation) watch(ctx context.Context, reached func() (bool, error)) error {
	_, err := op.await(ctx, op.Ref, func(job *pb.Job) (bool, error) {
		if op.see(job); !op.Live() {
			return true, nil
		}
		return reached()
	})
	return err
}

func (op *operation) watchStart(ctx context.Context) error {
	return op.watch(ctx, func() (bool, error) { return started(op.State) && op.State != stateCancelling, nil })
}

func (op *operation) watchEnd(ctx context.Context) error {
	return op.watch(ctx, func() (bool, error) { return false, nil })
}
