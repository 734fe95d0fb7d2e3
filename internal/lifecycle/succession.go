package lifecycle

import (
	"cmp"
	"context"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// survey is what a look at the tracked job and its namesakes found.
type survey struct {
	// job is the tracked one, if it was read.
	job       *pb.Job
	namesakes namesakes
	// unsettled is set while some job may yet take over.
	unsettled bool
}

// catchUp moves t along the jobs that took over from it. A thorough look, which anything that acts needs,
// also searches the namesakes of a job that is running or done.
func (e *Engine) catchUp(ctx context.Context, t *Tracked, deployed *Pipeline, thorough bool) (s survey, err error) {
	for visited := []string{t.ID}; ; visited = append(visited, t.ID) {
		var next *pb.Job
		if t.Live() || (t.State == stateUpdated && !t.Purged) {
			if s.job, next, err = e.readTracked(ctx, t); err != nil {
				return s, err
			}
		}
		ours := next.GetLabels()[labelFollows] == t.ID
		if next == nil && (thorough || (!t.Live() && !t.finishedBatch())) {
			if s.namesakes, err = e.listNamesakes(ctx, t.Location, t.Name); err == nil {
				next, ours, err = e.findHeir(ctx, t, &s)
			}
		}
		if err != nil || next == nil || slices.Contains(visited, next.Id) {
			return s, err
		}
		if err := e.succeed(ctx, t, next, ours, deployed); err != nil {
			return s, err
		}
	}
}

// finishedBatch is true for a job that nothing more can happen to, and that asks for no relaunch.
func (t *Tracked) finishedBatch() bool {
	return t.Type == typeBatch && (t.State == stateDone || (t.Purged && t.State == stateUnknown))
}

// readTracked reads the job, and the one that replaced it.
func (e *Engine) readTracked(ctx context.Context, t *Tracked) (job, replacement *pb.Job, err error) {
	if job, err = e.find(ctx, t.Ref, t.Name, t.fields()); err != nil {
		return nil, nil, err
	}
	if job == nil {
		if t.Live() {
			t.State = stateUnknown
		}
		t.Purged = true
		return nil, nil, nil
	}
	// Nothing is kept until the replacement is read: an ended job is not looked at again.
	if job.ReplacedByJobId != "" && gcp.Ended(job.CurrentState) {
		if replacement, err = e.find(ctx, t.ref(job.ReplacedByJobId), t.Name, gcp.Status); err != nil {
			return nil, nil, err
		}
	}
	t.observe(job)
	return job, replacement, nil
}

// findHeir looks among the namesakes for the next job that this resource launched, or that replaced its job.
func (e *Engine) findHeir(ctx context.Context, t *Tracked, s *survey) (heir *pb.Job, ours bool, err error) {
	s.unsettled = false
	// A launch may follow one that failed to start, and a twin of the tracked job follows what that follows.
	ancestors := []string{t.ID}
	for _, candidate := range t.candidates(s.namesakes) {
		job, err := e.find(ctx, t.ref(candidate), t.Name, gcp.Status)
		if err != nil {
			return nil, false, err
		} else if job == nil {
			continue
		}
		follows, live := job.Labels[labelFollows], !gcp.Ended(job.CurrentState)
		ours = slices.Contains(ancestors, follows) || (live && follows != "" && follows == t.Follows)
		switch replaces := job.ReplaceJobId != ""; {
		case !ours && (!live || job.ReplaceJobId != t.ID):
			s.unsettled = s.unsettled || undisclosed(job)
		case !live && (job.CurrentState == stateFailed || (replaces && job.CurrentState != stateUpdated && t.State != stateUpdated && !t.Purged) || undisclosedType(job)):
			ancestors = append(ancestors, job.Id) // It never took over.
		case t.Live(), !started(job.CurrentState) && (replaces || undisclosedType(job)):
			s.unsettled = s.unsettled || (live && (!started(job.CurrentState) || job.ReplaceJobId == t.ID))
		default:
			return job, ours, nil
		}
	}
	return nil, false, nil
}

// candidates are the namesakes that are live or newer than the tracked job, and a replacement that no list may show yet.
func (t *Tracked) candidates(all namesakes) (ids []string) {
	own := all.find(t.ID)
	for _, job := range all {
		if job != own && (own == nil || !gcp.Ended(job.CurrentState) || !job.CreateTime.AsTime().Before(own.CreateTime.AsTime())) {
			ids = append(ids, job.Id)
		}
	}
	if t.Replacement != "" && !slices.Contains(ids, t.Replacement) {
		ids = append(ids, t.Replacement)
	}
	return ids
}

// undisclosedType is true while a flex launcher has not built the job's graph.
func undisclosedType(job *pb.Job) bool { return job.Type == pb.JobType_JOB_TYPE_UNKNOWN }

// undisclosed is true for a job too new to show whose it is: a queued flex job may hide its labels.
func undisclosed(job *pb.Job) bool {
	return !started(job.CurrentState) && undisclosedType(job) && job.Labels[labelLaunch] == ""
}

// succeed tracks the job that took over, and notes how it stands to the version in state.
func (e *Engine) succeed(ctx context.Context, t *Tracked, job *pb.Job, ours bool, deployed *Pipeline) error {
	switch adopted := t.Adopted; {
	case ours:
		fingerprint, content := parseConfigLabel(job.Labels[labelConfig])
		t.follow(job, &Successor{Config: fingerprint}, deployed)
		t.Content, t.StartedFrom = content, job.Labels[labelRestore]
		t.StreamingEngine = t.StreamingEngine || t.StartedFrom != "" || (t.Successor == nil && deployed.UsesStreamingEngine())
		if job.CreatedFromSnapshotId != t.StartedFrom {
			t.Snapshot = t.StartedFrom
		}
	case adopted != nil: // It is the pipeline that is being adopted, whichever job runs it.
		t.follow(job, nil, deployed)
		t.Adopted = &Adopted{Unread: true, AllParameters: adopted.AllParameters}
	default:
		details, err := e.find(ctx, t.ref(job.Id), t.Name, gcp.Details)
		if err != nil {
			return err
		}
		t.follow(job, &Successor{Differences: ReadReport(cmp.Or(details, job)).differences(job.Id, deployed)}, deployed)
		t.Content = ""
	}
	return nil
}

// settle brings the tracked job up to date, since state can be stale, and waits out any job that may yet take over.
func (op *operation) settle(ctx context.Context) error {
	return gcp.Poll(ctx, func() (bool, error) {
		s, err := op.catchUp(ctx, op.Tracked, op.deployed, true)
		if op.namesakes = s.namesakes; err == nil && !s.unsettled {
			op.Replacement = ""
		}
		return !s.unsettled, err
	})
}
