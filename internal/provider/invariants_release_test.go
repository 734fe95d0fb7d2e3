package provider

import (
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/require"
)

// These are the invariants of health checks, rollbacks and overlaps.

// bad numbers a version whose every job is unhealthy.
func bad(n string) string { return "900" + n }

func isBad(version string) bool { return strings.HasPrefix(version, "version-900") }

func (a *audit) healthCheck() values {
	settings, _ := a.config["health_check"].(values)
	return settings
}

// checkNothingBadIsRecorded spares a create, which Terraform records whatever happens, and a resource that is to run nothing.
func (a *audit) checkNothingBadIsRecorded(x *applied) {
	if !isBad(a.wantedVersion()) || a.config["desired_state"] == "stopped" || a.stopped || !x.current {
		return
	}
	// An import does not see the parameters of a job with secrets, and so takes a good job for the configured version.
	if job := a.tracked(); job == nil || (!job.released && (!job.adopted || job.Labels["tf-secrets"] == "")) {
		require.NotEmpty(a.t, x.result.errors, "the apply of a bad version succeeded: %s", a.story())
		already := x.prior.state.Map("parameters")["version"] == a.wantedVersion()
		require.True(a.t, a.tainted || already || a.recordedVersion() != a.wantedVersion(), "a bad version was recorded: %s", a.story())
	}
}

// mayGoBackFrom is true for a bad job that a rollback ends. It may be cancelled only if there is a snapshot to go back to.
func (a *audit) mayGoBackFrom(job *witnessed) bool {
	kept := !job.cancelled() || job.CreatedFromSnapshotId != "" || len(a.readySnapshots(job.Job)) > 0
	return isBad(job.version) && a.healthCheck()["on_failure"] == "roll_back" && kept
}

// launchedBeside is true for a job that was launched under the other name while an earlier one worked.
func (j *witnessed) launchedBeside(earlier *witnessed) bool {
	created := j.CreateTime.AsTime()
	return j.Name != earlier.Name && earlier.CreateTime.AsTime().Before(created) &&
		(earlier.live() || earlier.CurrentStateTime.AsTime().After(created))
}

// isBeside is true for a job that never took over from the one that it was launched beside.
func (a *audit) isBeside(job *witnessed) bool {
	return slices.ContainsFunc(a.history, func(old *witnessed) bool {
		outlived := old.live() || (!job.live() && !old.CurrentStateTime.AsTime().Before(job.CurrentStateTime.AsTime()))
		return outlived && (job.launchedBeside(old) || (old.released && old.Name != job.Name))
	})
}

func (a *audit) successorsBeside(job *witnessed) []*witnessed {
	return a.filter(func(next *witnessed) bool {
		beside := next.launchedBeside(job) || (job.released && next.Name != job.Name)
		return beside && (next.live() || !next.CurrentStateTime.AsTime().Before(job.CurrentStateTime.AsTime()))
	})
}

func (a *audit) hasSuccessorBeside(job *witnessed) bool {
	return a.config["desired_state"] != "stopped" && len(a.successorsBeside(job)) > 0
}

func (a *audit) requireSuccessorHadPassed(job *witnessed) {
	next := a.successorsBeside(job)[0]
	needs := time.Duration(phase)
	if a.healthCheck() != nil {
		needs += 20 * time.Second
	}
	require.False(a.t, isBad(next.version) && !next.released, "job %s was drained for a bad version: %s", job.Id, a.story())
	if next.in(pb.JobState_JOB_STATE_RUNNING) {
		require.GreaterOrEqual(a.t, job.CurrentStateTime.AsTime().Sub(next.CurrentStateTime.AsTime()), needs,
			"job %s was drained before its successor had passed: %s", job.Id, a.story())
	}
}

// requireRollback holds one more apply of a bad release to ending with the good version, alone.
func (a *audit) requireRollback(good string) {
	time.Sleep(10 * time.Second)
	require.NotEmpty(a.t, a.apply(a.plan(), true).errors)
	live := a.filter((*witnessed).live)
	require.Len(a.t, live, 1, a.story())
	require.Equal(a.t, []string{good, a.jobID(), good}, []string{live[0].version, live[0].Id, a.recordedVersion()}, a.story())
}
