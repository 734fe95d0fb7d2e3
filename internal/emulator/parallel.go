package emulator

import (
	"net/http"
	"slices"
	"time"
)

// minParallelGap is how old a job must be before a parallel update of the same name.
const minParallelGap = 2 * time.Minute

// resolveParallelTarget admits a job that replaces one of another name, if it asks to.
func (e *Emulator) resolveParallelTarget(j *job) *apiError {
	id, byID := j.option("parallel_replace_job_id")
	name, byName := j.option("parallel_replace_job_name")
	if !byID && !byName {
		return nil
	}
	for _, old := range slices.Backward(e.jobs) {
		if old.ProjectId == j.ProjectId && old.Location == j.Location && (old.Id == id || old.Name == name) {
			return e.admitParallel(j, old)
		}
	}
	return creationFailed(http.StatusBadRequest, "The parallel replace job id %s was not found.", id+name)
}

func (e *Emulator) admitParallel(j, old *job) *apiError {
	switch {
	case !j.streamingEngine:
		return creationFailed(http.StatusBadRequest, "Parallel replace job is only supported for Streaming Engine.")
	case !old.streaming():
		return creationFailed(http.StatusBadRequest, "The parallel replace job must be a streaming job.")
	case old.ended():
		return creationFailed(http.StatusBadRequest, "The parallel replace job %s is not in a active state.", old.Id)
	case old.Name == j.Name && e.now.Sub(old.CreateTime.AsTime()) < minParallelGap:
		return creationFailed(http.StatusBadRequest,
			"The new parallel replace job must start after %s from the start of the previous job %s.", minParallelGap, old.Id)
	}
	j.ReplaceJobId, j.overlaps = "", old
	return nil
}

// retireOverlapped drains the old job of a parallel update once the new one runs.
func (e *Emulator) retireOverlapped(j *job) {
	old := j.overlaps
	e.after(j.durationOption("parallel_replace_job_min_parallel_pipelines_duration"), func() {
		if !old.in(stateRunning) {
			return
		}
		if e.on(ParallelSetsReplacedBy) {
			old.ReplacedByJobId = j.Id
		}
		e.beginDrain(old)
		limit := j.durationOption("parallel_replace_job_max_stop_duration")
		if cancel, _ := j.option("parallel_replace_job_cancel_on_drain_timeout"); limit > 0 && cancel != "false" {
			e.next(old, limit, func() { e.beginCancel(old) })
		}
	})
}

func (j *job) durationOption(name string) Duration {
	text, _ := j.option(name)
	duration, _ := time.ParseDuration(text)
	return Duration(duration)
}
