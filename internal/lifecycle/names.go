package lifecycle

import (
	"context"
	"slices"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// This file follows a pipeline whose jobs do not all have one name: the parallel strategy alternates between two.

// twinName is the one of the pipeline's two names that the job does not have.
func (t *Tracked) twinName(configured string) string {
	if t.Name == configured+options.ParallelSuffix {
		return configured
	}
	return configured + options.ParallelSuffix
}

// IsNamedFor reports whether the job is that of a pipeline with the wanted name. An import does not know which of the two it has.
func (t *Tracked) IsNamedFor(w *Wanted) bool {
	return w.Name == t.Configured().Name || w.Name == t.Name || (w.Strategy == pipeline.Parallel && t.twinName(w.Name) == w.Name)
}

// configure notes the name that the resource now has.
func (t *Tracked) configure(name string) {
	t.Asked = &Placement{t.Configured().Location, name}
	t.Place(Placement{t.Location, t.Name})
}

// Decide is pipeline.Decide with what the record alone does not know.
func (t *Tracked) Decide(w *Wanted) (d pipeline.Decision) {
	goal := w.Goal
	if goal.Renamed = w.Name != "" && !t.IsNamedFor(w); t.Candidate != nil && t.Candidate.AnyLive() {
		d = pipeline.DecideBeside(&t.Record, &t.Candidate.Record, &goal)
	} else if d = pipeline.Decide(&t.Record, &goal); d.Action == pipeline.Parallel && t.Asked != nil && t.Name != w.Name &&
		t.twinName(w.Name) != w.Name {
		d.Refusal = namesItsJob(t.Name)
	}
	// Only Python can be made to launch one job afresh while it updates another.
	if down := t.downOthers(); d.Action == pipeline.Update && len(down) > 0 && w.Target != options.Python {
		d.Refusal = problem.New("Job "+down[0].Name+" cannot be updated", "Job %s of the same program %s, so the program would fail at it. %s",
			down[0].ID, alone(down[0]).Condition(), restartAdvice).At("update_strategy")
	}
	return d
}

// Further lists every job of the resource but the current one.
func (t *Tracked) Further() []pipeline.Other {
	if t.Candidate == nil {
		return t.Others
	}
	return slices.Concat(t.Others, []pipeline.Other{t.Candidate.asOther()}, t.Candidate.Others)
}

// LiveJobs lists those that may still be doing something, the current one first.
func (t *Tracked) LiveJobs() []pipeline.Other {
	jobs := append([]pipeline.Other{t.asOther()}, t.Further()...)
	return slices.DeleteFunc(jobs, func(job pipeline.Other) bool { return job.ID == "" || !job.Live() })
}

// AnyLive also counts a candidate.
func (t *Tracked) AnyLive() bool {
	return t.Live() || slices.ContainsFunc(t.Further(), pipeline.Other.Live)
}

// catchUpAnyName is catchUp, also along the jobs that took over under another name.
func (e *Engine) catchUpAnyName(ctx context.Context, t *Tracked, w *Wanted, how reach) (s sighting, err error) {
	var guesses problem.List
	for visited := []string{}; !slices.Contains(visited, t.ID); {
		if s, err = e.catchUp(ctx, t, how); err != nil {
			return s, err
		}
		id := t.ID
		how.ahead = false
		visited, guesses = append(visited, id), append(guesses, s.guesses...)
		s.guesses = guesses
		if s.doubtful, err = e.followTwin(ctx, t, w, how, s.sameName); err == nil && t.ID == id && t.mayBeRenamed(w, how) {
			err = e.followRenamed(ctx, t, w)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

// mayBeRenamed is true where a killed apply may have launched the next job under any name. A plan with no changes is spared the search.
func (t *Tracked) mayBeRenamed(w *Wanted, how reach) bool {
	switch {
	case t.Live(), !w.Target.IsProgram():
		return false
	case how.thorough:
		return t.Asked != nil || t.Streaming()
	}
	return t.Streaming() && (!w.Stopped || (t.Asked != nil && w.Strategy == pipeline.Snapshot))
}

// followTwin brings the candidate up to date, looks for one that a killed apply launched, and promotes it once the job has ended.
// It is doubtful while some job of the other name is too new to show whose it is.
func (e *Engine) followTwin(ctx context.Context, t *Tracked, w *Wanted, how reach, sameName jobList) (doubtful bool, err error) {
	if t.Batch() || (w.Mode == options.Batch && t.Candidate == nil) {
		return false, nil
	}
	had := t.Candidate != nil
	if had {
		if _, err := e.catchUp(ctx, t.Candidate, reach{}); err != nil {
			return false, err
		} else if c := t.Candidate; !c.AnyLive() && (!c.Missing || how.thorough) {
			t.Candidate = nil
		}
	}
	if t.Candidate == nil {
		var jobs jobList
		switch name := t.twinName(w.Name); {
		case how.thorough, had, t.Streaming() && (t.Version.Partial() || !t.Live() || t.Stopping()) && (!w.Stopped || t.Asked != nil):
			jobs, err = e.listByName(ctx, t.Location, name)
		case w.Strategy == pipeline.Parallel && t.Live():
			jobs, err = e.region(t.Location).activeJobs(ctx).Await(ctx)
			jobs = slices.DeleteFunc(slices.Clone(jobs), func(job *pb.Job) bool { return job.Name != name })
		}
		if err == nil {
			doubtful, err = e.findCandidate(ctx, t, w, jobs, sameName)
		}
	}
	if err != nil || t.Candidate == nil {
		// It may have been drained for a candidate that no list shows yet.
		justDrained := t.State == stateDrained && !t.Stopped && time.Since(endTime(sameName.find(t.ID)).AsTime()).Abs() < listLag
		return doubtful || (justDrained && w.Strategy == pipeline.Parallel), err
	} else if err := e.catchUpOthers(ctx, t.Candidate, w); err != nil {
		return false, err
	}
	if pipeline.Ended(t.State) && t.Pending == "" {
		t.promote()
	}
	return false, nil
}

// findCandidate takes the newest of some jobs that follows the tracked one, and that is live or has outlived it.
func (e *Engine) findCandidate(ctx context.Context, t *Tracked, w *Wanted, jobs, sameName jobList) (doubtful bool, err error) {
	for _, item := range slices.Backward(jobs) {
		outlived := pipeline.Ended(t.State) && !before(endTime(item), endTime(sameName.find(t.ID)))
		if t.tracks(item.Id) || item.Id == t.Follows || (ended(item) && !outlived) {
			continue
		}
		job, err := e.find(ctx, t.refTo(item.Id), item.Name, gcp.Status)
		if err != nil {
			return false, err
		} else if job == nil {
			continue
		}
		if follows := job.Labels[labelFollows]; follows == t.ID || (follows != "" && follows == t.Follows && t.Outside != nil) {
			t.Candidate = &Tracked{Location: t.Location, Name: item.Name, Follows: t.ID, Version: pipeline.Version{}}
			t.Candidate.Version[pipeline.FromSnapshot] = t.Version.Get(pipeline.FromSnapshot)
			t.Candidate.followOwn(job, false)
			t.Candidate.configure(w.Name)
			return false, nil
		}
		doubtful = doubtful || undisclosed(job)
	}
	return doubtful, nil
}
