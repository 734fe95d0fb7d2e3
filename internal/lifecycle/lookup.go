package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
)

// jobList holds jobs as a list shows them, oldest first.
type jobList []*pb.Job

func (e *Engine) listByName(ctx context.Context, location gcp.Location, name string) (jobList, error) {
	jobs, err := e.client.Jobs(ctx, gcp.Query{Location: location, Name: name})
	return jobList(jobs).oldestFirst(), err
}

func (l jobList) oldestFirst() jobList {
	slices.SortStableFunc(l, func(a, b *pb.Job) int { return a.CreateTime.AsTime().Compare(b.CreateTime.AsTime()) })
	return l
}

func (l jobList) find(id string) *pb.Job {
	if i := slices.IndexFunc(l, func(job *pb.Job) bool { return job.Id == id }); i >= 0 {
		return l[i]
	}
	return nil
}

// active is a live job other than the given one.
func (l jobList) active(except string) *pb.Job {
	if i := slices.IndexFunc(l, func(job *pb.Job) bool { return job.Id != except && !ended(job) }); i >= 0 {
		return l[i]
	}
	return nil
}

func ended(job *pb.Job) bool { return pipeline.Ended(job.GetCurrentState()) }

func started(job *pb.Job) bool { return pipeline.Started(job.GetCurrentState()) }

// endTime is nil for a job that has not ended, or does not say when.
func endTime(job *pb.Job) *timestamppb.Timestamp {
	if !ended(job) {
		return nil
	}
	return job.CurrentStateTime
}

// before is false unless both times are known.
func before(a, b *timestamppb.Timestamp) bool {
	return a.GetSeconds() != 0 && b.GetSeconds() != 0 && a.AsTime().Before(b.AsTime())
}

// notFoundRetries rides out a 404 for a job that a list still shows.
const notFoundRetries = 5

// find reads a job, or returns nil if the service says twice that there is none, and a list in between agrees.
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
		jobs, err := e.listByName(ctx, ref.Location, name)
		if err != nil {
			return nil, err
		}
		listed = jobs.find(ref.ID) != nil
		if err := gax.Sleep(ctx, time.Duration(attempt)*200*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// refusalPatience is how long a wait goes on while its reads are refused, as they are until a token is renewed or a grant works.
const refusalPatience = 30 * time.Second

// poll is gcp.Poll for reads that worked a moment ago, and so are worth trying again whatever the error.
func poll(ctx context.Context, check func() (done bool, err error)) error {
	var refusedSince time.Time
	return gcp.Poll(ctx, func() (bool, error) {
		done, err := check()
		if err == nil || gcp.IsTransient(err) || ctx.Err() != nil {
			refusedSince = time.Time{}
			return done, err
		}
		if refusedSince.IsZero() {
			refusedSince = time.Now()
		}
		if time.Since(refusedSince) < refusalPatience {
			return false, nil
		}
		return false, err
	})
}

// await polls a job until reached is true of it or it has ended. Jobs are kept for 30 days, so a 404 passes.
func (e *Engine) await(ctx context.Context, ref gcp.Ref, reached func(*pb.Job) (bool, error)) (job *pb.Job, err error) {
	err = poll(ctx, func() (bool, error) {
		seen, err := e.client.Job(ctx, ref)
		if gcp.IsJobNotFound(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		job = seen
		done, err := reached(job)
		return done || ended(job), err
	})
	return job, err
}

// watch is await for the tracked job, whose state it keeps current.
func (op *operation) watch(ctx context.Context, reached func() (bool, error)) error {
	_, err := op.await(ctx, op.Ref(), func(job *pb.Job) (bool, error) {
		if op.see(job); !op.Live() {
			return true, nil
		}
		return reached()
	})
	return err
}

// watchUntil is watch for a condition on the job's state and type.
func (op *operation) watchUntil(ctx context.Context, reached func() bool) error {
	return op.watch(ctx, func() (bool, error) { return reached(), nil })
}

func (op *operation) watchStart(ctx context.Context) error {
	return op.watchUntil(ctx, func() bool { return pipeline.Started(op.State) && op.State != stateCancelling })
}

func (op *operation) watchEnd(ctx context.Context) error {
	return op.watchUntil(ctx, func() bool { return false })
}

func (op *operation) look(ctx context.Context) error {
	return op.watchUntil(ctx, func() bool { return true })
}

// inspect reads more of the tracked job than a wait does.
func (op *operation) inspect(ctx context.Context, fields gcp.Fields) (job *pb.Job, err error) {
	err = poll(ctx, func() (done bool, err error) {
		job, err = op.find(ctx, op.Ref(), op.Name, fields)
		return job != nil, err
	})
	if err == nil {
		op.observe(job)
	}
	return job, err
}
