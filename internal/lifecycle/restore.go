package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const (
	// restoreWindow is how long before a job's end a snapshot still counts as its last state.
	restoreWindow = 6 * time.Hour
	// stopTime allows for the snapshot and the cancel, by which a snapshot is older than its job's end.
	stopTime = 30 * time.Minute

	startEmpty = "To start the pipeline without its state, run `terraform apply -replace=ADDRESS` with this resource's address, and with `create_from_snapshot` unset."
)

// restartFromSnapshot moves the pipeline's state to the wanted version, or back to the previous one if that fails.
// If asked is set, the new job starts from that snapshot, and the fresh one serves only to go back.
func (op *operation) restartFromSnapshot(ctx context.Context, prepared *launch.Prepared, asked string) error {
	previous, content := *op.deployed, op.Content
	known := op.Adopted == nil && op.Successor == nil
	if err := op.stopIntoSnapshot(ctx); err != nil {
		return err
	}
	taken := op.Snapshot
	failure := op.relaunch(ctx, prepared, op.wanted, cmp.Or(asked, taken))
	if failure == nil || op.Live() || op.Applied || taken == "" || ctx.Err() != nil || errors.Is(failure, errUnclear) {
		return failure
	}

	op.Snapshot = taken
	kept := "The pipeline is down. Its state is in snapshot " + taken + ", from which the next apply resumes."
	digest, _ := op.launcher.Digest(ctx, &previous.Spec)
	if !known || content == "" || digest != content || previous.SecretsVersion != op.wanted.SecretsVersion {
		if errors.Is(failure, errIncompatible) && op.wanted.OnIncompatible == Cancel {
			op.warn("Pipeline state was not carried over", "`on_incompatible_update = \"cancel\"` applies.\n\n%s", problem.From(failure, "").Detail)
			return op.relaunch(ctx, prepared, op.wanted, "")
		}
		return problem.Add(failure, "Launch refused", "The previous version was not launched again, because its program or its secrets are no longer at hand. %s %s", kept, startEmpty)
	}
	previous.Secrets, previous.Mapping = op.wanted.Secrets, nil
	if err := op.rollBack(ctx, &previous, taken); err != nil {
		return problem.Add(failure, "Launch refused", "The previous version did not come back either. %s\n\n%v", kept, err)
	}
	return op.fallBack(ctx, prepared, problem.Add(failure, "Launch refused", "The previous version is running again from snapshot %s, as job %s.", taken, op.ID))
}

func (op *operation) rollBack(ctx context.Context, previous *Pipeline, snapshot string) error {
	prepared, err := op.launcher.Prepare(ctx, previous.Spec)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return op.relaunch(ctx, prepared, previous, snapshot)
}

// confirmRestore checks that the running job has the snapshot's state, and that its workers can start with it.
func (op *operation) confirmRestore(ctx context.Context, p *Pipeline) error {
	snapshot := op.Snapshot
	var job *pb.Job
	if err := gcp.Poll(ctx, func() (done bool, err error) {
		job, err = op.find(ctx, op.Ref, op.Name, gcp.Status)
		return job != nil, err
	}); err != nil {
		return op.waitFailed(err, "to confirm its snapshot")
	}
	if job.CreatedFromSnapshotId != snapshot {
		if err := op.stop(ctx, Cancel, p.Policy); err != nil {
			return err
		}
		return problem.New("Job ignored the snapshot", "Job %s started without the state in snapshot %s, so it was cancelled. "+
			"The program must pass its command-line options on to the pipeline.", op.ID, snapshot).At(p.Attribute()...)
	}
	if err := op.awaitWorkers(ctx, p); err != nil {
		return err
	}
	op.Snapshot = ""
	return nil
}

// askedSnapshot returns the snapshot that create_from_snapshot asks this launch to use, once it is known to be usable.
func (op *operation) askedSnapshot(ctx context.Context) (string, error) {
	if !asksForSnapshot(op.Tracked, op.deployed, op.wanted) {
		return "", nil
	}
	snapshot, err := op.client.Snapshot(ctx, op.ref(op.wanted.FromSnapshot))
	if err != nil {
		return "", problem.From(err, "Cannot read the snapshot").At("create_from_snapshot")
	} else if snapshot.State != pb.SnapshotState_READY {
		return "", problem.New("Snapshot cannot be restored", "Snapshot %s in %s is %s, not READY; DELETED also means expired or unknown. Nothing was changed.",
			op.wanted.FromSnapshot, op.Region, snapshot.State).At("create_from_snapshot")
	}
	return op.wanted.FromSnapshot, nil
}

// resumePoint returns the snapshot that holds the state of the ended job, or "" if there never was one.
func (op *operation) resumePoint(ctx context.Context) (id string, err error) {
	if id = op.Snapshot; id == "" && op.ID != "" && op.wanted.Target.IsProgram() {
		if id, err = op.lastSnapshot(ctx); err != nil {
			return "", problem.Add(err, "Cannot look for a snapshot", "No job was launched, since it might have lost the pipeline's state. %s", startEmpty)
		}
	}
	if id == "" {
		return "", nil
	}
	snapshot, err := op.client.Snapshot(ctx, op.ref(id))
	switch {
	case err != nil:
		return "", problem.From(err, "Cannot read the snapshot")
	case snapshot.State != pb.SnapshotState_READY:
		return "", problem.New("Snapshot has expired", "The pipeline's state was in snapshot %s, which is now %s. No job was launched. %s", id, snapshot.State, startEmpty)
	case op.wanted.Target != options.Java && op.wanted.Target != options.Python:
		return "", problem.New("Snapshot cannot be restored", "The pipeline's state is in snapshot %s, which only a Java or Python program can restore. %s", id, startEmpty)
	}
	return id, nil
}

// lastSnapshot asks the service what an apply that was killed could not record.
func (op *operation) lastSnapshot(ctx context.Context) (string, error) {
	usesSnapshots := op.wanted.Strategy == Snapshot || op.deployed.Strategy == Snapshot
	mayHaveExpired := problem.New("Snapshot may have expired", "Job %s ended too long ago to tell whether it was stopped into a snapshot.", op.ID)
	job, err := op.find(ctx, op.Ref, op.Name, gcp.Status)
	switch {
	case err != nil || job.GetCurrentState() == stateDrained || op.State == stateDrained:
		return "", err
	case job == nil && usesSnapshots:
		return "", mayHaveExpired
	case job == nil:
		return "", nil
	}
	snapshots, err := op.client.Snapshots(ctx, op.Ref)
	if err != nil && (usesSnapshots || !gcp.IsDenied(err)) {
		return "", err
	}
	ended := job.CurrentStateTime.AsTime()
	var last *pb.Snapshot
	for _, snapshot := range snapshots {
		taken := snapshot.CreationTime.AsTime()
		usable := snapshot.State == pb.SnapshotState_READY || snapshot.State == pb.SnapshotState_DELETED
		if marked(snapshot) && usable && ended.Sub(taken) < restoreWindow && (last == nil || taken.After(last.CreationTime.AsTime())) {
			last = snapshot
		}
	}
	if last != nil {
		return last.Id, nil
	}
	if job.CreatedFromSnapshotId != "" && ended.Sub(job.CreateTime.AsTime()) < restoreWindow {
		if stage, err := op.client.Workers(ctx, op.Ref); err != nil || stage != gcp.WorkersReady {
			return job.CreatedFromSnapshotId, err // It never got to use that state.
		}
	}
	// The service may forget an expired snapshot altogether.
	if usesSnapshots && job.CurrentState == stateCancelled && time.Since(ended) > min(op.wanted.SnapshotTTL, op.deployed.SnapshotTTL)-stopTime {
		return "", mayHaveExpired
	}
	return "", nil
}
