package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const (
	acceptAdvice = "To accept the job as it is, raise the thresholds or remove `health_check`."
	retryAdvice  = "The change is not recorded, so the next apply tries it again."
)

// handleBadRelease follows a failure with on_failure. old is the job that the apply found.
func (op *operation) handleBadRelease(ctx context.Context, old pipeline.Other) {
	unhealthy := errors.Is(op.Err, errUnhealthy) || (op.Unproven && op.Program == pipeline.ProgramFailed && op.ID != old.ID)
	down := !op.Live() && !errors.Is(op.Err, errUnclear) && !errors.Is(op.Err, errUnwatched) &&
		((op.Unproven && op.State == stateFailed && (op.ID != old.ID || old.Live())) || (op.ID == old.ID && old.Live() && op.Stopped))
	switch {
	case op.handled, op.wanted.Health == nil, op.wanted.Stopped:
	case op.wanted.Health.RollsBack && (unhealthy || down) && ctx.Err() != nil:
		op.Err = problem.Add(op.Err, "Apply failed", "It was not rolled back, since Terraform was interrupted. %s", op.standing(op.ID))
	case op.wanted.Health.RollsBack && (unhealthy || down):
		op.Err = op.rollBack(ctx, op.Err)
	case unhealthy && op.Live() && op.Program == "":
		op.Err = problem.Add(op.Err, "", "Job %s runs on and is tracked, as `on_failure` says. Its version does not count as deployed, so "+
			"the next apply checks it again. %s", op.ID, acceptAdvice)
	}
	if unhealthy || errors.Is(op.Err, errInconclusive) || (op.handled && op.wanted.Health != nil) {
		op.Err = problem.Add(op.Err, "Apply failed", "%s", op.timeline)
	}
}

// rollBack brings the deployed version back, and adds how that went to the failure. It has a timeout of its own.
func (op *operation) rollBack(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(ctx, op.wanted.Timeout)
	defer cancel()
	bad := op.ID
	back, obstacle := op.reverse(ctx)
	if back == nil {
		return problem.Add(failure, "Launch refused", "There is no way back, because %s. %s", obstacle, op.standing(bad))
	}
	if err := op.absorb(back, back.redeployPrevious(ctx, op.wanted.Health.ObserveFor)); err != nil {
		return problem.Add(failure, "Launch refused", "The rollback did not finish. %s\n\n%v", op.standing(bad), err)
	}
	op.phase(ctx, "The previous version runs as job "+op.ID)
	return problem.Add(failure, "Launch refused", "It was rolled back: the previous version runs as job %s. What the new version wrote "+
		"stays written. %s", op.ID, retryAdvice)
}

// reverse is an operation on the same job that wants the deployed version, or nil and the reason why there can be none.
func (op *operation) reverse(ctx context.Context) (*operation, string) {
	if op.handled = true; op.previous != nil {
		op.launcher.Forget(op.previous.Source) // This apply may have overwritten it.
		op.launcher.ForgetImages(ctx, &op.previous.Spec)
	}
	previous, obstacle := op.Rebuild(ctx, op.WayBack(), op.previous, op.wanted)
	if previous == nil {
		return nil, obstacle
	}
	op.phase(ctx, "Going back to the previous version")
	back := op.delegate(op.Tracked)
	back.wanted, back.previous, back.handled = previous, op.wanted, true
	return back, ""
}

// standing says what runs after a release that has not been undone, and what to do about it.
func (op *operation) standing(bad string) string {
	const fix = "put back a version that works, and apply"
	switch {
	case op.Pending != "":
		return "Job " + op.ID + " still runs the new version, and job " + op.Pending + " may yet take over with the previous one. Plan again."
	case op.Stopping():
		return "Job " + op.ID + " " + op.Condition() + ", and no other runs. To go on, " + fix + "."
	case !op.Live() && op.Snapshot != "":
		return "No job runs, and the pipeline's state is in snapshot " + op.Snapshot + ". To resume from it, " + fix + "."
	case !op.Live():
		return "No job runs. To bring the pipeline back, " + fix + "."
	case op.ID != bad:
		return "Job " + op.ID + " was launched with the previous version and is tracked, but was not seen to work. Put the previous " +
			"configuration back, and apply."
	}
	return "Job " + op.ID + " still runs the new version, and is tracked. To replace it, " + fix + ". " + acceptAdvice
}

// redeployPrevious takes the way that keeps most of the pipeline's state. observed is how long the job may have been checked for.
func (op *operation) redeployPrevious(ctx context.Context, observed time.Duration) error {
	prepared, err := op.prepare(ctx)
	if err != nil {
		return err
	}
	defer prepared.Close()
	runs := op.Live() && !op.Stopping()
	if runs && op.wanted.Strategy == pipeline.Update {
		back := *op.wanted
		back.Version = maps.Clone(back.Version)
		delete(back.Version, pipeline.FromSnapshot) // That snapshot has had its launch.
		if d := op.Decide(&back); d.Refusal != nil {
			return d.Refusal
		} else if d.Action != pipeline.Drain && d.Action != pipeline.Cancel { // Else no replacement job could undo the change.
			op.Action = pipeline.Update
			return op.update(ctx, prepared)
		}
	}
	snapshot, restores := "", op.wanted.Target == options.Java || op.wanted.Target == options.Python
	if restores && (!runs || op.wanted.Strategy == pipeline.Snapshot) {
		if snapshot, err = op.readyFallback(ctx, observed); err != nil {
			return problem.From(err, "Cannot look for the snapshot")
		}
	}
	switch op.Action = pipeline.Drain; {
	case op.State == stateCancelling && snapshot == "":
		op.Action = pipeline.Cancel
	case snapshot != "": // The state from before the release has no use for its renames.
		op.Action, op.wanted.Mapping = pipeline.Cancel, nil
	case runs && op.wanted.Strategy == pipeline.Snapshot:
		op.Action = pipeline.Snapshot
	case !op.Live() && op.wanted.Strategy == pipeline.Update:
		op.warn("Pipeline state was not carried over", "Job %s %s, and no snapshot has its state, so the previous version starts without.",
			op.ID, op.Condition())
	}
	if err := op.checkLaunch(ctx, prepared, snapshot); err != nil {
		return err
	} else if op.Action == pipeline.Snapshot {
		return op.restartFromSnapshot(ctx, prepared, "")
	}
	if err := op.stop(ctx, pipeline.Disposal(op.Action)); err != nil {
		return err
	}
	if snapshot != op.Snapshot || op.Restoring {
		op.holdState(snapshot, time.Time{})
	}
	return op.launch(ctx, prepared, op.wanted, snapshot)
}

// readyFallback is the snapshot that has the state from before the release, or "" if none can be restored.
func (op *operation) readyFallback(ctx context.Context, observed time.Duration) (id string, err error) {
	misses := 0
	err = poll(ctx, func() (done bool, err error) {
		if id = op.Snapshot; (id == "" && op.Unproven) || (op.Restoring && id == op.Version.Text(pipeline.FromSnapshot)) {
			id, err = op.fallbackSnapshot(ctx, op.Tracked, observed)
		}
		if id == "" {
			return true, err
		}
		snapshot, err := op.client.Snapshot(ctx, op.refTo(id))
		if err == nil && snapshot.State != pb.SnapshotState_READY {
			id, misses = "", misses+1
		}
		return id != "" || misses == notFoundRetries, err // A 404 may pass.
	})
	return id, err
}

// fallbackSnapshot asks the service for the snapshot that was taken before the tracked job was launched.
// Once that job has worked for long, going back to it would rewind the pipeline.
func (e *Engine) fallbackSnapshot(ctx context.Context, t *Tracked, observed time.Duration) (string, error) {
	job, err := e.find(ctx, t.Ref(), t.Name, gcp.Status)
	drained := t.State == stateDrained || t.State == stateDraining // Its work is done, and must not be done again.
	if job == nil || drained || cmp.Or(endTime(job), timestamppb.Now()).AsTime().Sub(job.CreateTime.AsTime()) > restoreWindow+observed {
		return "", err
	}
	restored := cmp.Or(job.Labels[labelRestore], job.CreatedFromSnapshotId)
	if job.Labels[labelFollows] == "" {
		return restored, nil
	}
	// A restore may have asked for another snapshot than the one that its predecessor was stopped into.
	old, mark, end := t.refTo(job.Labels[labelFollows]), snapshotMark, stateCancelled
	if restored == "" {
		mark, end = fallbackMark, stateUpdated
	}
	if predecessor, err := e.find(ctx, old, "", gcp.Status); predecessor.GetCurrentState() != end {
		return restored, err
	}
	snapshots, err := e.client.Snapshots(ctx, old)
	if err != nil {
		return "", err
	}
	snapshots = slices.DeleteFunc(snapshots, func(s *pb.Snapshot) bool {
		age := job.CreateTime.AsTime().Sub(s.CreationTime.AsTime())
		ours := strings.HasPrefix(s.Description, mark) || s.Description == ""
		return !ours || age < 0 || age > stopTime || s.State != pb.SnapshotState_READY
	})
	if len(snapshots) == 0 {
		return restored, nil
	}
	return newest(snapshots).Id, nil
}

// snapshotForRollback is for an update, which leaves nothing to update back if the new job fails outright.
func (op *operation) snapshotForRollback(ctx context.Context, prepared *launch.Prepared) error {
	if !op.wanted.SnapshotsBeforeUpdate() || len(op.LiveOthers()) > 0 {
		return nil
	}
	if _, err := op.takeSnapshot(ctx, fallbackMark); err != nil {
		return problem.Add(err, "Cannot take a snapshot", "Job %s was not updated. With `on_failure = \"roll_back\"`, a %s program is "+
			"snapshotted first.", op.ID, prepared.Target.Title())
	}
	return nil
}

// SnapshotsBeforeUpdate reports whether an update of a single job starts with a snapshot to go back to.
func (w *Wanted) SnapshotsBeforeUpdate() bool {
	return w.Health.GoesBack() && (w.Target == options.Java || w.Target == options.Python)
}
