package lifecycle

import (
	"cmp"
	"context"
	"sync"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/ahead"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// Once a fleet shows itself in a region, the region's jobs are read ahead of their refreshes.

const (
	// aheadPerMiss is how many jobs may be read ahead for each refresh whose own was not, so that a small fleet in a large project reads
	// little. maxAhead is a third of a minute's quota.
	aheadPerMiss, maxAhead, maxAheadAtOnce = 12, 5000, 100
	// historyPages is how much of the list of all of a region's jobs any fleet is worth.
	historyPages = 10
)

// region is what the refreshes of one run share of a location.
type region struct {
	gcp.Location
	client *gcp.Client

	mu sync.Mutex
	// listed has the items of active as they arrive.
	active  *ahead.Future[jobList]
	listed  jobList
	fleets  map[gcp.Fields]*fleet
	history *ahead.List[*pb.Job]
}

// fleet is the jobs of a region whose refreshes ask for the same fields.
type fleet struct {
	// reads is nil for a job that has had its refresh.
	reads                    map[string]*ahead.Future[*pb.Job]
	refreshes, allowed       int
	next, requested, waiting int
	// failed is set at the first error, which may be the quota's.
	failed bool
}

func (e *Engine) region(location gcp.Location) *region {
	entry, _ := e.ahead.LoadOrStore(location, &region{
		Location: location, client: e.client, fleets: map[gcp.Fields]*fleet{}, history: ahead.Jobs(e.client, location, historyPages),
	})
	r, _ := entry.(*region)
	return r
}

// activeJobs is read once for all refreshes, unless that fails.
func (r *region) activeJobs(ctx context.Context) *ahead.Future[jobList] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.active == nil || r.active.Failed() {
		r.listActive(ctx)
	}
	return r.active
}

func (r *region) listActive(ctx context.Context) {
	r.active = ahead.Begin(ctx, func(ctx context.Context) (jobs jobList, _ error) {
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
	f := cmp.Or(r.fleets[fields], &fleet{reads: map[string]*ahead.Future[*pb.Job]{}})
	read := f.reads[id]
	if r.fleets[fields] = f; read == nil {
		f.allowed = min(f.allowed+aheadPerMiss, maxAhead)
	}
	if !keep {
		f.reads[id] = nil
	}
	if f.refreshes++; f.refreshes >= ahead.FleetSize && r.active == nil {
		r.listActive(ctx)
	}
	r.readAhead(ctx)
	r.mu.Unlock()
	if !read.Fresh() {
		return nil
	}
	job, _ := read.Await(ctx) // The refresh makes its own attempt, and reports that.
	return job
}

// readAhead begins as many reads as are allowed. The caller holds the lock.
func (r *region) readAhead(ctx context.Context) {
	for fields, f := range r.fleets {
		if f.refreshes < ahead.FleetSize || f.failed {
			continue
		}
		for ; f.next < len(r.listed) && f.requested < f.allowed && f.waiting < maxAheadAtOnce; f.next++ {
			id := r.listed[f.next].Id
			if _, known := f.reads[id]; known {
				continue
			}
			f.requested, f.waiting = f.requested+1, f.waiting+1
			f.reads[id] = ahead.Begin(ctx, func(ctx context.Context) (*pb.Job, error) {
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
	jobs, listed = r.history.Lookup(ctx, name)
	return jobs.oldestFirst(), listed
}
