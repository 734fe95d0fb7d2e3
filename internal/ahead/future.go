// Package ahead reads what the refreshes to come will ask for. Terraform refreshes ten resources at a time, and tells a provider nothing
// of the rest. Only a refresh may use what was read ahead: an apply has to see what is true now.
package ahead

import (
	"context"
	"time"
)

const (
	// FleetSize is how many refreshes in one region make it worth reading ahead.
	FleetSize = 8
	// Life is how long what was read ahead may be used.
	Life = time.Minute
)

// Future is a read that goes on when the refresh that began it has returned.
type Future[T any] struct {
	begun time.Time
	done  chan struct{}
	value T
	err   error
}

// Begin starts one.
func Begin[T any](ctx context.Context, read func(context.Context) (T, error)) *Future[T] {
	f := &Future[T]{begun: time.Now(), done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.value, f.err = read(context.WithoutCancel(ctx))
	}()
	return f
}

// Await returns what was read.
func (f *Future[T]) Await(ctx context.Context) (none T, err error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (f *Future[T]) finished() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// Failed is false while the read goes on.
func (f *Future[T]) Failed() bool { return f.finished() && f.err != nil }

// Fresh is false for nil too.
func (f *Future[T]) Fresh() bool { return f != nil && time.Since(f.begun) < Life }
