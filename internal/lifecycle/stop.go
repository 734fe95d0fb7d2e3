package lifecycle

import (
	"context"
	"errors"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

var errDrainTimeout = errors.New("is still draining")

// stop ends the tracked job by a drain or a cancel, and returns once it has ended. A batch job cannot drain, and is cancelled.
func (op *operation) stop(ctx context.Context, how Action, policy Policy) error {
	if how == Drain && op.Live() && op.Type != typeBatch && !started(op.State) {
		// Until it runs, a job refuses a drain, and a flex job may yet turn out to be batch.
		if err := op.watch(ctx, func() (bool, error) { return op.Type == typeBatch || started(op.State), nil }); err != nil {
			return op.waitFailed(err, "to start, so that it can be drained,")
		}
	}
	if !op.Live() {
		return nil
	}
	if how == Drain && op.Type != typeBatch {
		err := op.drain(ctx, policy.DrainTimeout)
		if !errors.Is(err, errDrainTimeout) || policy.OnDrainTimeout != Cancel {
			return err
		}
		op.warn("Drain timed out", "Job %s had not drained after %s, so it is cancelled, as `on_drain_timeout` says. Data in flight may be lost.", op.ID, policy.DrainTimeout)
	}
	if err := op.request(ctx, stateCancelled); err != nil {
		return err
	}
	if err := op.watchEnd(ctx); err != nil {
		return op.waitFailed(err, "to be cancelled")
	}
	return nil
}

func (op *operation) stopOrAbandon(ctx context.Context) error {
	err := op.stop(ctx, op.deployed.OnDelete, op.deployed.Policy)
	if errors.Is(err, errDrainTimeout) && op.deployed.OnDrainTimeout == Abandon {
		op.warn("Job was left draining", "Job %s had not drained after %s. It is no longer tracked, as `on_drain_timeout` says, and is billed until it ends.\n\nSee %s",
			op.ID, op.deployed.DrainTimeout, op.ConsoleURL())
		return nil
	}
	return err
}

func (op *operation) drain(ctx context.Context, timeout time.Duration) error {
	if err := op.request(ctx, stateDrained); err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := op.watchEnd(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		// The last look may be seconds old, and a cancel must not rest on that.
		if err = op.watch(ctx, func() (bool, error) { return true, nil }); err == nil && op.Live() {
			return problem.New("Drain timed out", "Job %s %w after %s, and stays in state. A drain never ends if the pipeline is stuck or has a looping timer.\n\n"+
				"Apply again to wait longer. To give up the data in flight, set `on_drain_timeout = \"cancel\"`, or run this and apply again:\n\n"+
				"  gcloud dataflow jobs cancel %[1]s --project=%[4]s --region=%[5]s\n\nSee %[6]s",
				op.ID, errDrainTimeout, timeout, op.Project, op.Region, op.ConsoleURL()).At("drain_timeout")
		}
	}
	if err != nil {
		return op.waitFailed(err, "to drain")
	}
	if op.State == stateFailed || op.State == stateCancelled {
		op.warn("Drain did not complete", "%s before it had drained, so data in flight may be lost.\n\nSee %s", capitalized(op.fate()), op.ConsoleURL())
	}
	return nil
}

// request asks until the job is on its way to a final state. Asking twice does no harm.
func (op *operation) request(ctx context.Context, final pb.JobState) error {
	underWay := func() bool {
		return !op.Live() || op.State == stateCancelling || (op.State == stateDraining && final == stateDrained)
	}
	notFound := 0
	err := gcp.Poll(ctx, func() (bool, error) {
		if underWay() {
			return true, nil
		}
		refusal := op.client.RequestState(ctx, op.Ref, final)
		if gcp.IsNotFound(refusal) {
			notFound++
		}
		// A job that is pending or taking a snapshot will accept later. One that has ended never will, which the read shows.
		if passing := gcp.IsWrongState(refusal) || (gcp.IsNotFound(refusal) && notFound < notFoundRetries); !passing {
			return true, refusal
		}
		err := op.watch(ctx, func() (bool, error) { return true, nil })
		if err == nil && !started(op.State) {
			// Reads are cheap; the service allows only 60 of these requests a minute.
			err = op.watch(ctx, func() (bool, error) { return started(op.State), nil })
		}
		return underWay(), err
	})
	if err != nil && ctx.Err() != nil {
		return op.waitFailed(err, "to accept a stop")
	} else if err != nil {
		return problem.New("Cannot stop the job", "Job %s stays in state, as it was: %w", op.ID, err)
	}
	return nil
}
