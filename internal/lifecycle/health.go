package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

var (
	errUnhealthy    = errors.New("the job failed its health check")
	errInconclusive = errors.New("the health check has no verdict")
)

// staleAfter is the age at which a metric's value no longer says how a job is. It allows for the delay, and for gaps.
const staleAfter = 2*pipeline.SampleDelay + pipeline.SamplePeriod

// ForeseeMonitoring is checkMonitoring for a plan, which asks once for each project and waits out no quota.
func (e *Engine) ForeseeMonitoring(ctx context.Context, w *Wanted) error {
	if !w.Health.NeedsMetrics() {
		return nil
	}
	_, err := e.monitored.Get(ctx, w.Project, func() (bool, error) {
		bounded, cancel := context.WithTimeout(ctx, 2*grantDelay)
		defer cancel()
		return true, e.checkMonitoring(bounded, w)
	})
	return err
}

// checkMonitoring finds out whether a health check could read its metrics. It waits out a grant that is new.
func (e *Engine) checkMonitoring(ctx context.Context, w *Wanted) error {
	if !w.Health.NeedsMetrics() {
		return nil
	}
	var refusal error
	begun := time.Now()
	err := gcp.Poll(ctx, func() (bool, error) {
		_, refusal = e.client.Latest(ctx, gcp.Ref{Location: w.Location(), ID: "none"}, gcp.SystemLag, begun.Add(-time.Minute))
		return refusal == nil || !passes(refusal, begun), nil
	})
	if err = cmp.Or(refusal, err); err == nil {
		return nil
	}
	return problem.New("Cannot read Cloud Monitoring", "No job was touched, since `max_system_lag` and `max_watermark_age` could not be "+
		"checked: %w\n\n%s", err, MonitoringAdvice(w.Project)).At("health_check")
}

// MonitoringAdvice says what reading a project's metrics needs.
func MonitoringAdvice(project string) string {
	return "The provider's identity needs monitoring.timeSeries.list on project " + project + ", as in roles/monitoring.viewer, and the " +
		"API must be enabled:\n\n  gcloud services enable monitoring.googleapis.com --project=" + project
}

// finding is the verdict on one job.
type finding struct {
	job     pipeline.Other
	verdict pipeline.Verdict
	reasons []string
	errors  gcp.ErrorCount
	pipeline.Evidence
}

// observation is the window of one job. That is in the service's time, and ends is in this machine's.
type observation struct {
	gcp.Window
	ends time.Time
	// silent is set while the service has not said that the workers are ready.
	silent bool
}

// checkedJobs are the tracked job, and the further streaming jobs of its program that run or have failed.
func (t *Tracked) checkedJobs() []pipeline.Other {
	jobs := slices.DeleteFunc(append(t.LiveOthers(), t.downOthers()...), func(o pipeline.Other) bool {
		return o.Type != typeStreaming || (!o.Live() && o.State != stateFailed)
	})
	return append(jobs, t.asOther())
}

// gate observes the jobs until there is a verdict.
func (op *operation) gate(ctx context.Context, w *Wanted) error {
	op.phase(ctx, "Observing job "+op.ID+" for "+w.Health.ObserveFor.String()+", from when its workers are ready")
	var worst finding
	begun, observations := time.Now(), map[string]*observation{}
	err := poll(ctx, func() (bool, error) {
		if err := op.lookAtAll(ctx); err != nil {
			return false, err
		}
		found := finding{verdict: pipeline.Healthy}
		for _, job := range op.checkedJobs() {
			if o := observations[job.ID]; job.State == stateRunning && (o == nil || o.silent) {
				opened, err := op.openWindow(ctx, job, w.Health.ObserveFor, time.Since(begun) > bootedGrace && o == nil)
				if err != nil {
					return false, err
				}
				observations[job.ID] = cmp.Or(opened, o)
			}
			next, err := op.examine(ctx, job, w.Health, observations[job.ID])
			if err != nil {
				return false, err
			} else if found.verdict != pipeline.Unhealthy && next.verdict != pipeline.Healthy {
				found = next
			}
		}
		worst = found
		return worst.verdict != pipeline.Inconclusive || (worst.job.State != stateRunning && pipeline.Started(worst.job.State)), nil
	})
	if err != nil && (worst.verdict == "" || !errors.Is(err, context.DeadlineExceeded)) {
		return op.waitFailed(ctx, err, "to pass its health check")
	}
	return op.pronounce(ctx, worst)
}

// openWindow is nil until the workers are ready or overdue. A check that was cut short goes on with its window, whose errors still
// count. One that failed gets a new window, so that a job which has recovered can pass.
func (op *operation) openWindow(ctx context.Context, job pipeline.Other, length time.Duration, overdue bool) (*observation, error) {
	startup, err := op.client.Workers(ctx, RefOf(job))
	now := time.Now()
	o := &observation{From: now, Until: now.Add(length), ends: now.Add(length)}
	switch ready := startup.Stage == gcp.WorkersReady; {
	case err != nil, !ready && !overdue:
		return nil, err
	case !ready: // Then all that it has logged counts.
		o.From, o.silent = time.Time{}, true
	case !op.Failing && !startup.Ready.IsZero():
		op.timeline.add(startup.Ready, "The workers of job "+job.ID+" are ready")
		o.From, o.Until = startup.Ready, startup.Ready.Add(length)
		if op.launched[op.ID] == nil && o.Until.Before(o.ends) {
			o.ends = o.Until
		}
	}
	return o, nil
}

func (op *operation) examine(ctx context.Context, job pipeline.Other, check *pipeline.HealthCheck, o *observation) (f finding, err error) {
	f = finding{job: job, verdict: pipeline.Inconclusive, reasons: []string{"it " + alone(job).Condition()}}
	switch {
	case job.State == stateFailed: // Any other end is someone's doing.
		f.verdict = pipeline.Unhealthy
		return f, nil
	case job.State != stateRunning:
		return f, nil
	case o == nil:
		f.reasons = []string{"its workers are not ready"}
		return f, nil
	}
	f.Until, f.Complete = o.Until, !time.Now().Before(o.ends) // Taken first, so that the reads cover all of the window.
	if f.errors, err = op.client.CountErrors(ctx, RefOf(job), o.Window); err != nil {
		return f, err
	}
	f.Errors = f.errors.Count
	since := slices.MaxFunc([]time.Time{o.From, time.Now().Add(-staleAfter)}, time.Time.Compare)
	read := func(metric gcp.Metric, limit time.Duration) pipeline.Sample {
		var point gcp.Point
		if limit > 0 && f.Complete && f.Errors <= check.MaxErrors && err == nil {
			point, err = op.client.Latest(ctx, RefOf(job), metric, since)
		}
		return pipeline.Sample{Value: time.Duration(point.Value) * time.Second, At: point.At}
	}
	f.SystemLag, f.WatermarkAge = read(gcp.SystemLag, check.MaxSystemLag), read(gcp.WatermarkAge, check.MaxWatermarkAge)
	if f.verdict, f.reasons = check.Judge(f.Evidence); f.verdict == pipeline.Healthy && o.silent && !check.NeedsMetrics() {
		f.verdict = pipeline.Inconclusive
		f.reasons = []string{"the service has not said that its workers are ready, and no `max_system_lag` shows that they work"}
	}
	return f, err
}

// MayBeCondemned is true if the job may be one that a rollback had begun to undo, or had yet to, when its apply ended.
func (t *Tracked) MayBeCondemned(w *Wanted) bool {
	return w.Health.GoesBack() && t.Unproven && t.Streaming() && (!t.Live() || t.Stopping()) && !t.Missing && t.Previous != nil &&
		len(pipeline.Diff(t.Version, w.Version).Paths(pipeline.Restart, pipeline.Rerun)) == 0
}

// recallVerdict fails if such a job was unhealthy and can be gone back from, so that its version is not launched again.
func (op *operation) recallVerdict(ctx context.Context) error {
	check, condemned := op.wanted.Health, op.Failing || op.State == stateFailed
	err := poll(ctx, func() (bool, error) {
		startup, err := op.client.Workers(ctx, op.Ref())
		if condemned || startup.Ready.IsZero() {
			return true, err
		}
		logged, err := op.client.CountErrors(ctx, op.Ref(), gcp.Window{From: startup.Ready, Until: startup.Ready.Add(check.ObserveFor)})
		condemned = logged.Count > check.MaxErrors
		return true, err
	})
	if err != nil {
		return op.waitFailed(ctx, err, "to show its errors")
	} else if back, _ := op.Rebuild(ctx, op.Previous, op.previous, op.wanted); back == nil || !condemned {
		return nil
	}
	messages, _ := op.errorsOf(ctx, op.ID)
	return problem.New("Job "+op.Name+" failed its health check", "Job %s was unhealthy%.0w, and an earlier apply did not finish its "+
		"rollback.\n\n%s", op.ID, errUnhealthy, messages).At("health_check")
}

func (op *operation) pronounce(ctx context.Context, f finding) error {
	if f.verdict == pipeline.Healthy {
		op.phase(ctx, "Job "+op.ID+" is healthy")
		return nil
	}
	op.timeline.add(f.errors.First, "The first error of the window")
	if f.errors.Count > 1 {
		op.timeline.add(f.errors.Last, fmt.Sprintf("The last of %d errors", f.errors.Count))
	}
	op.timeline.add(f.SystemLag.At, "The system lag is "+f.SystemLag.Value.String())
	op.timeline.add(f.WatermarkAge.At, "The watermark age is "+f.WatermarkAge.Value.String())
	op.phase(ctx, "The verdict on job "+f.job.ID+" is "+string(f.verdict))
	reasons := strings.Join(f.reasons, "; and ")
	if f.verdict == pipeline.Inconclusive {
		advice := "The next plan says what follows."
		if f.job.State == stateRunning {
			advice = "The time limit was reached. The job runs on, and the next apply goes on with the check."
		}
		if f.Complete && op.wanted.Health.NeedsMetrics() {
			advice += " A value can take 8 minutes to show, and shows only if the workers' account has monitoring.timeSeries.create."
		}
		return problem.New("Health check of job "+f.job.Name+" is inconclusive", "Job %s has not passed, because %s%.0w%.0w. Nothing was "+
			"rolled back. %s\n\nSee %s", f.job.ID, reasons, errInconclusive, errUnwatched, advice, RefOf(f.job).ConsoleURL()).At("health_check")
	}
	op.Failing = true
	messages, _ := op.errorsOf(ctx, op.ID)
	if f.job.ID != op.ID {
		if messages = op.errorsOfOther(ctx, op.wanted, f.job); f.job.State == stateFailed {
			op.Program = pipeline.ProgramFailed
		}
	}
	return problem.New("Job "+f.job.Name+" failed its health check", "Job %s is unhealthy, because %s%.0w.\n\n%s", f.job.ID, reasons,
		errUnhealthy, messages).At("health_check")
}
