package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// sighting is what a look at the service found.
type sighting struct {
	// job is the tracked one, if it was read.
	job      *pb.Job
	sameName jobList
	// guesses warn of a job that was followed without proof.
	guesses problem.List
	// doubtful is set while a job under the other name may turn out to be a candidate.
	doubtful bool
}

// reach is how far a look goes.
type reach struct {
	// thorough, which anything that acts needs, also searches the list when the job is live.
	thorough bool
	// guesses is for a pipeline that others are expected to update: see continuedBy.
	guesses bool
	// ahead lets a refresh use what was read ahead for the job in state.
	ahead bool
}

// catchUp moves t along the jobs that took over from it.
func (e *Engine) catchUp(ctx context.Context, t *Tracked, how reach) (s sighting, err error) {
	for visited := []string{t.ID}; ; visited = append(visited, t.ID) {
		var next *pb.Job
		ahead := how.ahead && len(visited) == 1
		listedAhead := ahead && t.isOver() // A list must not be older than the read of the job.
		if s.job, next, err = e.readTracked(ctx, t, ahead); err != nil {
			return s, err
		}
		ours, replaces := next.GetLabels()[labelFollows] == t.ID, true
		if next == nil && (how.thorough || !t.Live() || t.Pending != "") {
			if listedAhead {
				s.sameName, listedAhead = e.region(t.Location).namesakes(ctx, t.Name)
			}
			if !listedAhead {
				if s.sameName, err = e.listByName(ctx, t.Location, t.Name); err != nil {
					return s, err
				}
			}
			if t.Missing && s.sameName.find(t.ID) != nil && len(visited) < notFoundRetries {
				t.Missing = false // It is back, so the next read insists.
				continue
			}
			next, ours, replaces, err = e.findSuccessor(ctx, t, s.sameName, how)
			if next != nil && !ours && next.ReplaceJobId != t.ID && t.continuedBy(next, s.sameName) {
				s.guesses = append(s.guesses, t.guessed(next))
			}
			justReplaced := t.State == stateUpdated && time.Since(endTime(s.job).AsTime()).Abs() < listLag
			if err == nil && next == nil && justReplaced && gax.Sleep(ctx, time.Second) == nil {
				continue // There is a replacement, which no list shows yet.
			}
		}
		if err != nil || next == nil || slices.Contains(visited, next.Id) {
			return s, err
		}
		if ours {
			t.followOwn(next, replaces)
		} else if err := e.followOutside(ctx, t, next, replaces); err != nil {
			return s, err
		}
	}
}

// isOver is true once nothing more can be learnt by reading the job.
func (t *Tracked) isOver() bool {
	return pipeline.Ended(t.State) && t.State != stateUpdated && !t.Restoring && !t.Version.Adopted()
}

// readTracked reads the job, and the one that it names as its replacement.
func (e *Engine) readTracked(ctx context.Context, t *Tracked, ahead bool) (job, replacement *pb.Job, err error) {
	if t.isOver() {
		return nil, nil, nil
	} else if ahead && t.Live() {
		job = e.region(t.Location).job(ctx, t.ID, t.fields(), false)
	}
	if t.Missing {
		if job, err = e.client.JobWith(ctx, t.Ref(), t.fields()); gcp.IsJobNotFound(err) {
			err = nil
		}
	} else if job == nil {
		job, err = e.find(ctx, t.Ref(), t.Name, t.fields())
	}
	if job == nil {
		t.Missing = t.Missing || err == nil
		return nil, nil, err
	}
	if job.ReplacedByJobId != "" && ended(job) {
		if replacement, err = e.find(ctx, t.refTo(job.ReplacedByJobId), t.Name, gcp.Status); err != nil {
			return nil, nil, err
		}
	}
	t.observe(job)
	return job, replacement, e.checkRestore(ctx, t, job)
}

// findSuccessor looks among the jobs of the same name for the next that this resource launched, or that replaced its job.
// One that may yet take over is left in t.Pending.
func (e *Engine) findSuccessor(ctx context.Context, t *Tracked, all jobList, how reach) (next *pb.Job, ours, replaces bool, err error) {
	// A launch may follow one that never took over.
	ancestors, ownEnd, pending := []string{t.ID}, endTime(all.find(t.ID)), ""
	for _, id := range t.candidates(all) {
		job, err := e.find(ctx, t.refTo(id), t.Name, gcp.Status)
		if err != nil {
			return nil, false, false, err
		} else if job == nil {
			continue
		}
		follows, overlaps := job.Labels[labelFollows], t.Live() || before(job.CreateTime, ownEnd)
		// A launch that was sent twice has a twin, of which one may have been refused only later.
		twin := follows != "" && follows == t.Follows && (!ended(job) || job.CurrentState == stateDone)
		ours = twin || slices.Contains(ancestors, follows)
		// A replacement need not name its target. Only one can share a name with a running job.
		replaces = job.ReplaceJobId != "" || (overlaps && t.Streaming())
		linked := job.ReplaceJobId == t.ID || (t.State == stateUpdated && overlaps) || (how.guesses && t.continuedBy(job, all))
		switch {
		case !ours && !linked:
			if !started(job) && (undisclosed(job) || (t.Live() && t.Streaming())) {
				pending = job.Id
			}
		case ended(job) && !t.handedOverTo(job, replaces, ownEnd):
			ancestors = append(ancestors, job.Id)
		case t.Live(), !started(job) && t.State != stateUpdated && t.Streaming() && (replaces || job.Type == typeUnknown):
			pending = job.Id
		default:
			return job, ours, replaces, nil
		}
	}
	t.Pending = pending
	return nil, false, false, nil
}

// continuedBy is true for the oldest link that is left of a chain of replacements, when the service has forgotten the tracked
// job without anyone having seen it stop. The chain may as well be a stranger's.
func (t *Tracked) continuedBy(job *pb.Job, all jobList) bool {
	neverSeenToStop := t.Missing && !t.Batch() && !t.Stopped && (!pipeline.Ended(t.State) || t.State == stateUpdated)
	return neverSeenToStop && job.ReplaceJobId != "" && all.find(job.ReplaceJobId) == nil
}

func (t *Tracked) guessed(next *pb.Job) *problem.Problem {
	return problem.Warn("Job "+t.Name+" is taken for a release of this pipeline", "The service has forgotten job %s. Job %s has its name "+
		"and came from an update, so it is tracked in its place, as `on_outside_update = \"keep\"` suggests. That is a guess: if it is "+
		"someone else's, run `terraform state rm ADDRESS`, or a change or a destroy will stop it. If it is right, any apply records it."+
		"\n\nSee %s", t.ID, next.Id, t.refTo(next.Id).ConsoleURL())
}

// handedOverTo reports whether a job that has ended was ever the pipeline's current one.
func (t *Tracked) handedOverTo(job *pb.Job, replaces bool, ownEnd *timestamppb.Timestamp) bool {
	switch {
	case t.Live(), before(endTime(job), ownEnd):
		return false
	case !replaces, job.CurrentState == stateUpdated:
		return true
	case t.Missing:
		return job.CurrentState != stateFailed
	}
	return t.State == stateUpdated
}

// candidates are the jobs that had not ended when the tracked one began, and a pending one that no list may show yet.
func (t *Tracked) candidates(all jobList) (ids []string) {
	own := all.find(t.ID)
	for _, job := range all {
		older := before(job.CreateTime, own.GetCreateTime()) && ended(job) && !before(own.GetCreateTime(), endTime(job))
		if job != own && !older && job.Id != t.Follows && !t.tracks(job.Id) {
			ids = append(ids, job.Id)
		}
	}
	if t.Pending != "" && !slices.Contains(ids, t.Pending) {
		ids = append(ids, t.Pending)
	}
	return ids
}

// undisclosed is true for a job too new to show whose it is: a queued flex job may hide its labels.
func undisclosed(job *pb.Job) bool {
	return !started(job) && job.Type == typeUnknown && job.Labels[labelLaunch] == ""
}

// followOutside tracks a job that someone else put in the place of the tracked one.
func (e *Engine) followOutside(ctx context.Context, t *Tracked, job *pb.Job, replaces bool) error {
	version, secrets, unproven := maps.Clone(t.Version), t.SecretNames, t.Unproven
	var outside pipeline.Version
	var bounds options.Values
	if !version.Adopted() { // Else it is the pipeline that is being adopted, whichever job runs it.
		details, err := e.find(ctx, t.refTo(job.Id), t.Name, gcp.Details)
		if err != nil {
			return err
		}
		outside, bounds = pipeline.Unknown(), maps.Clone(defaultBounds)
		bounds[options.MaxWorkers] = cmp.Or(launchMaximum(details), bounds[options.MaxWorkers])
		ReadReport(cmp.Or(details, job)).overlay(outside, t.Project)
	}
	version.ForgetLaunch()
	t.follow(job, version, replaces)
	t.Outside, t.SecretNames, t.Scaling.Outside, t.Unproven = outside, secrets, bounds, unproven
	t.forgetSecretEchoes()
	return nil
}

// settle brings the tracked job up to date, since state can be stale, and waits out any job that may yet take over.
func (op *operation) settle(ctx context.Context) error {
	return gcp.Poll(ctx, func() (bool, error) {
		s, err := op.catchUpAnyName(ctx, op.Tracked, op.wanted, reach{thorough: true, guesses: op.wanted.KeepsOutsideUpdates})
		op.Warnings = append(op.Warnings, s.guesses...)
		if op.sameName = s.sameName; err == nil {
			err = op.catchUpOthers(ctx, op.Tracked, op.wanted)
		}
		return op.Pending == "" && !s.doubtful, err
	})
}
