package gcp

import (
	"context"
	"time"

	"github.com/googleapis/gax-go/v2"
)

const (
	callTimeout = time.Minute
	// readAttempts spans a few seconds, so that a plan rides out a blip but reports an outage promptly.
	readAttempts = 6
)

// once makes one Dataflow call under its own deadline: the client library has none if the context does.
func once[T any](ctx context.Context, c *Client, call func(context.Context, *services) (T, error)) (T, error) {
	return attempt(ctx, c, "dataflow_endpoint", c.dataflowURL(), call)
}

func attempt[T any](ctx context.Context, c *Client, attribute, endpoint string, call func(context.Context, *services) (T, error)) (result T, err error) {
	s, err := c.services()
	if err != nil {
		return result, err
	}
	bounded, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err = call(bounded, s)
	return result, classify(ctx, err, attribute, endpoint)
}

// retried is once for a call that is safe to repeat.
func retried[T any](ctx context.Context, c *Client, call func(context.Context, *services) (T, error)) (T, error) {
	return retry(ctx, func() (T, error) { return once(ctx, c, call) })
}

func retry[T any](ctx context.Context, call func() (T, error)) (T, error) {
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Max: 4 * time.Second}
	for attempts := 1; ; attempts++ {
		result, err := call()
		if !IsTransient(err) || attempts == readAttempts {
			return result, err
		}
		if err := gax.Sleep(ctx, backoff.Pause()); err != nil {
			return result, err
		}
	}
}

// Poll calls check until it is done or fails for good; transient errors are ridden out until the context ends.
// It is at most a second late in the first half minute and ten seconds after that, so an hour takes some 430 calls.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	for start := time.Now(); ; {
		done, err := check()
		if (done && err == nil) || (err != nil && !IsTransient(err)) {
			return err
		}
		elapsed := time.Since(start)
		pause := min(50*time.Millisecond+elapsed/8, 800*time.Millisecond)
		if elapsed > 30*time.Second {
			pause = min(elapsed/8, 9700*time.Millisecond)
		}
		if IsRateLimited(err) {
			pause = max(pause, 2*time.Second)
		}
		if stopped := gax.Sleep(ctx, pause); stopped != nil {
			return &Unfinished{Reason: stopped, LastError: err}
		}
	}
}

// Unfinished is a wait that was interrupted or ran out of time.
type Unfinished struct{ Reason, LastError error }

func (u *Unfinished) Error() string {
	if u.LastError != nil {
		return u.Reason.Error() + "; the last call failed: " + u.LastError.Error()
	}
	return u.Reason.Error()
}

func (u *Unfinished) Unwrap() error { return u.Reason }
