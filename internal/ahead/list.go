package ahead

import (
	"context"
	"iter"
	"slices"
	"sync"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// List is one of a region's lists, which is read once a fleet has looked things up in it.
type List[T any] struct {
	Pages func(context.Context) iter.Seq2[[]T, error]
	Key   func(T) string
	// FreePages are read however small the fleet.
	FreePages int

	mu sync.Mutex
	// read tells whether it reached the end. items has its pages as they arrive.
	read  *Future[bool]
	items map[string][]T
	// lookups is how many there have been, and lookupsAtRead how many when the read began.
	lookups, lookupsAtRead int
}

// Jobs is all of a region's, by name.
func Jobs(client *gcp.Client, in gcp.Location, freePages int) *List[*pb.Job] {
	return &List[*pb.Job]{Key: (*pb.Job).GetName, FreePages: freePages, Pages: func(ctx context.Context) iter.Seq2[[]*pb.Job, error] {
		return client.JobPages(ctx, gcp.Query{Location: in})
	}}
}

// Lookup returns the items of a key that have arrived, in the list's order, and whether those are all. It never waits.
func (l *List[T]) Lookup(ctx context.Context, key string) (items []T, all bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A read that was cut short, or has grown old, is repeated for twice the fleet. One that failed may have met a quota.
	spent := l.read == nil || (l.read.finished() && l.read.err == nil && (!l.read.value || !l.read.Fresh()))
	if l.lookups++; spent && l.lookups >= max(FleetSize, 2*l.lookupsAtRead) {
		l.items, l.lookupsAtRead = map[string][]T{}, l.lookups
		l.read = Begin(ctx, l.readPages)
	}
	if !l.read.Fresh() {
		return nil, false
	}
	return slices.Clone(l.items[key]), l.read.finished() && l.read.value
}

func (l *List[T]) readPages(ctx context.Context) (reachedEnd bool, _ error) {
	pages := 0
	for page, err := range l.Pages(ctx) {
		if pages++; err != nil || !l.add(page, pages) {
			return false, err
		}
	}
	return true, nil
}

// add reports whether another page is worth reading. Each takes a fleet of its own, so that a small one in a large project reads little.
func (l *List[T]) add(page []T, nth int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, item := range page {
		key := l.Key(item)
		l.items[key] = append(l.items[key], item)
	}
	return nth <= max(l.FreePages, l.lookups/FleetSize)
}
