package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// Terraform refreshes ten resources at a time, and tells a provider nothing of the rest. So once a fleet shows itself in a region, the
// region's jobs are read ahead. Only a refresh may use that: an apply has to see what is true now.

const (
	// fleetSize is how many refreshes make a fleet.
	fleetSize = 8
	// aheadPerMiss is how many jobs may be read ahead for each refresh whose own was not, so that a small fleet in a large project reads
	// little. maxAhead is a third of a minute's quota.
	aheadPerMiss, maxAhead, maxAheadAtOnce = 12, 5000, 100
	// maxHistoryPages bounds the list of all of a region's jobs.
	maxHistoryPages = 10
	// aheadLife is how long what was read ahead may be used.
	aheadLife = time.Minute
)

// future is a read that goes on when the refresh that began it has returned.
type future[T any] struct {
	begun time.Time
	done  chan struct{}
	value T
	err   error
}

func begin[T any](ctx context.Context, read func(context.Context) (T, error)) *future[T] {
	f := &future[T]{begun: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = read(context.WithoutCancel(ctx))
	}()
	return f
}

func (f *future[T]) await(ctx context.Context) (none T, err error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (f *future[T]) finished() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

func (f *future[T]) fresh() bool { return f != nil && time.Since(f.begun) < aheadLife }

// region is what the refreshes of one run share of a location.
type region struct {
	gcp.Location
	client *gcp.Client

	mu sync.Mutex
	// listed has the items of active as they arrive.
	active *future[jobList]
	listed jobList
	fleets map[gcp.Fields]*fleet
	// history has every job by its name, and ended counts the refreshes that it would have served.
	history *future[map[string]jobList]
	ended   int
}

// fleet is the jobs of a region whose refreshes ask for the same fields.
type fleet struct {
	// reads is nil for a job that has had its refresh.
	reads                    map[string]*future[*pb.Job]
	refreshes, allowed       int
	next, requested, waiting int
	// failed is set at the first error, which may be the quota's.
	failed bool
}

func (e *Engine) region(location gcp.Location) *region {
	entry, _ := e.ahead.LoadOrStore(location, &region{Location: location, client: e.client, fleets: map[gcp.Fields]*fleet{}})
	r, _ := entry.(*region)
	return r
}

// activeJobs is read once for all refreshes, unless that fails.
func (r *region) activeJobs(ctx context.Context) *future[jobList] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active == nil || (r.active.finished() && r.active.err != nil) {
		r.listActive(ctx)
	}
	return r.active
}

func (r *region) listActive(ctx context.Context) {
	r.active = begin(ctx, func(ctx context.Context) (jobs jobList, _ error) {
		for page, err := range r.client.JobPages(ctx, gcp.Query{Location: r.Location, Filter: pb.ListJobsRequest_ACTIVE}) {
			if err != nil {
				return nil, err
			}
			jobs = append(jobs, page...)
			r.mu.Lock()
			r.listed = append(r.listed, page...)
			r.readAhead(ctx)
			r.mu.Unlock()
		}
		return jobs, nil
	})
}

// job returns one that was read ahead, or nil. That is used up, unless it is kept for the refresh that follows an import.
func (r *region) job(ctx context.Context, id string, fields gcp.Fields, keep bool) *pb.Job {
	r.mu.Lock()
	f := cmp.Or(r.fleets[fields], &fleet{reads: map[string]*future[*pb.Job]{}})
	read := f.reads[id]
	if r.fleets[fields] = f; read == nil {
		f.allowed = min(f.allowed+aheadPerMiss, maxAhead)
	}
	if !keep {
		f.reads[id] = nil
	}
	if f.refreshes++; f.refreshes >= fleetSize && r.active == nil {
		r.listActive(ctx)
	}
	r.readAhead(ctx)
	r.mu.Unlock()
	if !read.fresh() {
		return nil
	}
	job, _ := read.await(ctx) // The refresh makes its own attempt, and reports that.
	return job
}

// readAhead begins as many reads as are allowed. The caller holds the lock.
func (r *region) readAhead(ctx context.Context) {
	for fields, f := range r.fleets {
		if f.refreshes < fleetSize || f.failed {
			continue
		}
		for ; f.next < len(r.listed) && f.requested < f.allowed && f.waiting < maxAheadAtOnce; f.next++ {
			id := r.listed[f.next].Id
			if _, known := f.reads[id]; known {
				continue
			}
			f.requested, f.waiting = f.requested+1, f.waiting+1
			f.reads[id] = begin(ctx, func(ctx context.Context) (*pb.Job, error) {
				job, err := r.client.JobWith(ctx, gcp.Ref{Location: r.Location, ID: id}, fields)
				r.mu.Lock()
				defer r.mu.Unlock()
				f.waiting, f.failed = f.waiting-1, f.failed || err != nil
				r.readAhead(ctx)
				return job, err
			})
		}
	}
}

// namesakes returns the jobs of a name, if all of the region's have been listed by now.
func (r *region) namesakes(ctx context.Context, name string) (jobs jobList, listed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended++; r.ended == fleetSize {
		r.history = begin(ctx, r.listHistory)
	}
	if !r.history.fresh() || !r.history.finished() || r.history.value == nil {
		return nil, false
	}
	return slices.Clone(r.history.value[name]).oldestFirst(), true
}

// listHistory gives nil for a list that is too long to be worth its end.
func (r *region) listHistory(ctx context.Context) (map[string]jobList, error) {
	byName, pages := map[string]jobList{}, 0
	for page, err := range r.client.JobPages(ctx, gcp.Query{Location: r.Location}) {
		if pages++; err != nil || pages > maxHistoryPages {
			return nil, err
		}
		for _, job := range page {
			byName[job.Name] = append(byName[job.Name], job)
		}
	}
	return byName, nil
}
