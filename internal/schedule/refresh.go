package schedule

import (
	"context"
	"iter"
	"path"
	"slices"
	"sync"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/ahead"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/memo"
)

// Refresher reads schedules and their jobs for the refreshes of one run, and those of a fleet from their regions' lists.
type Refresher struct {
	Client *gcp.Client

	schedules memo.Map[gcp.Location, *ahead.List[*Held]]
	jobs      memo.Map[gcp.Location, *ahead.List[*pb.Job]]
	// seen has the schedules that this run has read or written, of which a list may be out of date.
	seen sync.Map
}

// Sighting is what a refresh has found. Held is nil for a schedule that is gone.
type Sighting struct {
	Held    *Held
	Jobs    Jobs
	JobsErr error
}

// Forget is for a schedule that is being written.
func (r *Refresher) Forget(ref gcp.Ref) { r.seen.Store(ref, true) }

// Read reads the schedule, and beside it the jobs where they are expected.
func (r *Refresher) Read(ctx context.Context, ref, expected gcp.Ref) (s Sighting, err error) {
	listed := false
	if _, again := r.seen.LoadOrStore(ref, true); !again {
		s.Held = r.listedSchedule(ctx, ref)
		s.Jobs, listed = r.listedJobs(ctx, expected)
	}
	var beside sync.WaitGroup
	readJobs := func(runs gcp.Ref) { s.Jobs, s.JobsErr = RecentJobs(ctx, r.Client, runs) }
	if !listed {
		beside.Go(func() { readJobs(expected) })
	}
	if s.Held == nil { // That a list lacks it is no proof.
		s.Held, err = r.Client.Schedule(ctx, ref)
	}
	if beside.Wait(); s.Held == nil {
		return s, err
	}
	a := attemptOf(s.Held)
	mayLackRun := listed && s.Jobs.launchedBy(a) == nil && time.Since(a.at) < ahead.Life+deadline
	if runs := Decode(s.Held).Runs(); runs != expected || mayLackRun {
		readJobs(runs)
	}
	return s, nil
}

func (r *Refresher) listedSchedule(ctx context.Context, ref gcp.Ref) *Held {
	list, _ := r.schedules.Get(ctx, ref.Location, func() (*ahead.List[*Held], error) {
		return &ahead.List[*Held]{
			Pages: func(ctx context.Context) iter.Seq2[[]*Held, error] { return r.Client.SchedulePages(ctx, ref.Location) },
			Key:   func(held *Held) string { return path.Base(held.Name) },
		}, nil
	})
	if found, _ := list.Lookup(ctx, ref.ID); len(found) > 0 {
		return found[0]
	}
	return nil
}

// listedJobs needs the region's list only as far as RecentJobs would read that of the name.
func (r *Refresher) listedJobs(ctx context.Context, runs gcp.Ref) (_ Jobs, listed bool) {
	if runs.ID == "" {
		return nil, false
	}
	list, _ := r.jobs.Get(ctx, runs.Location, func() (*ahead.List[*pb.Job], error) { return ahead.Jobs(r.Client, runs.Location, 0), nil })
	jobs, all := list.Lookup(ctx, runs.ID)
	return Jobs(jobs).newestFirst(), all || slices.ContainsFunc(jobs, ended)
}
