// Package lifecycle carries out what package pipeline decides, without losing data or a job.
//
// Nothing is saved in the middle of an operation, so the service is the journal: each launch carries
// labels by which a later operation recognises it, and each snapshot a mark in its description.
package lifecycle

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/memo"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Engine acts on the jobs of one provider configuration.
type Engine struct {
	client   *gcp.Client
	launcher *launch.Launcher
	claims   claims
	quota    quota
	rollout  rollout
	// vacated has the placements whose resources replace one that this run has stopped a streaming job of.
	vacated sync.Map
	// ahead has a region for each location.
	ahead sync.Map
	// before has each region's jobs as they were before this run launched any under a name_prefix.
	before memo.Map[gcp.Location, jobList]
	// monitored has the projects whose metrics a plan has tried to read.
	monitored memo.Map[string, bool]
}

// New returns an engine.
func New(client *gcp.Client, launcher *launch.Launcher) *Engine {
	return &Engine{client: client, launcher: launcher}
}

// Wanted is a configuration: the version to run, how to launch it, and how to treat its jobs.
type Wanted struct {
	launch.Spec
	pipeline.Goal
	// NamePrefix is set when the name is made from one.
	NamePrefix string
	// RepeatsEarlierRun lets a new resource run what a job that is in no state has already run.
	RepeatsEarlierRun bool
	// KeepsTags launches images as they are written. images, in a rollback, is the version whose digests are to be used.
	KeepsTags bool
	images    pipeline.Version
	// Timeout bounds the apply. NameTimeout bounds the wait, before that, for a stopping job to free a new resource's name.
	Timeout, NameTimeout time.Duration
}

// Outcome is how an operation ended.
type Outcome struct {
	// Action is the one that turned out to be needed.
	pipeline.Decision
	// Applied is set once the wanted configuration is the one to keep in state, even if something failed after that.
	Applied  bool
	Warnings problem.List
	Err      error
}

// Interrupted reports whether the operation was asked to end before it had finished.
func (o Outcome) Interrupted() bool { return errors.Is(o.Err, context.Canceled) }

// Unfinished reports whether the error is only that the job has not been seen to reach its milestone, or to pass its health check.
func (o Outcome) Unfinished() bool {
	return errors.Is(o.Err, errUnwatched) || errors.Is(o.Err, errUnhealthy)
}

// operation is one apply or delete of one resource.
type operation struct {
	*Engine
	*Tracked
	Outcome
	// previous is the configuration in state, rebuilt; nil for a new resource.
	wanted, previous *Wanted
	destroying       bool
	// sameName are the jobs that had the resource's name when the operation last looked.
	sameName jobList
	// program is the one that is running, or has yet to be accounted for.
	program *program
	// launched has the specs of the jobs that this operation launched, whose secrets are therefore at hand.
	launched map[string]*launch.Spec
	// nextName is the name that a launch asks for, where that is not the tracked job's.
	nextName string
	// handled is set once a failed release has been dealt with, and is not to be rolled back again.
	handled  bool
	timeline *timeline
}

// delegate is an operation of the same apply, on this job or another.
func (op *operation) delegate(t *Tracked) *operation {
	return &operation{
		Engine: op.Engine, Tracked: t, wanted: op.wanted, previous: op.previous, destroying: op.destroying, launched: op.launched,
		timeline: op.timeline,
	}
}

// absorb takes a delegate's warnings, and passes its error on.
func (op *operation) absorb(delegate *operation, err error) error {
	op.Warnings = append(op.Warnings, delegate.Warnings...)
	return err
}

func (op *operation) warn(summary, format string, args ...any) {
	op.Warnings = append(op.Warnings, problem.Warn(summary, format, args...))
}

// phase logs a step, since Terraform has no other way to show the progress of an apply.
func (op *operation) phase(ctx context.Context, step string) {
	fields := map[string]any{"job_name": op.Name}
	if op.ID != "" && !op.Local {
		fields["job_id"], fields["console_url"] = op.ID, op.Ref().ConsoleURL()
	}
	tflog.Info(ctx, step, fields)
	op.timeline.add(time.Now(), step)
}
