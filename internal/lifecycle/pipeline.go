// Package lifecycle decides what a change to a pipeline needs, and carries that out without losing data or a job.
//
// Nothing is saved in the middle of an operation, so the service is the journal: each launch carries
// labels by which a later operation recognises it, and each snapshot a mark in its description.
package lifecycle

import (
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
)

// Action is what an apply does to a pipeline.
type Action string

// The actions. Update, Snapshot, Drain and Cancel are the update strategies.
const (
	None     Action = "none"
	Launch   Action = "launch"
	Scale    Action = "scale"
	Stop     Action = "stop"
	Update   Action = "update"
	Snapshot Action = "snapshot"
	Drain    Action = "drain"
	Cancel   Action = "cancel"
	// Undecided means that something which decides the action is not known yet.
	Undecided Action = ""

	// Abandon and Fail are only ever settings.
	Abandon Action = "abandon"
	Fail    Action = "fail"
)

// Launches reports whether the action may start a new job.
func (a Action) Launches() bool { return a != None && a != Scale && a != Stop }

// Milestone is how far a new job must get before an apply returns.
type Milestone string

// The milestones, in order.
const (
	Launched     Milestone = "launched"
	Running      Milestone = "running"
	WorkersReady Milestone = "workers_ready"
	Done         Milestone = "done"
)

// Pipeline is one version of a resource: what to run, and how to treat its jobs.
type Pipeline struct {
	launch.Spec
	Policy
	SourceVersion, SecretsVersion string
	Triggers                      map[string]string
	// FromSnapshot is the snapshot that the user asks to start from.
	FromSnapshot string
	Stopped      bool
	// Declared lists the parameters that look like standard options but are the template's own.
	Declared []string
	Unknown  Unknown
}

// Unknown names the attributes whose values a plan does not have yet, by what they can decide.
type Unknown struct {
	// Anything can stop, restart or rerun any job.
	Anything []string
	// Run restarts a streaming job and reruns a batch job; Options only restarts.
	Run, Options []string
	// Labels decides nothing, but is shown.
	Labels bool
}

// Policy holds the settings that the service never sees. Changing them changes no job.
type Policy struct {
	Strategy, OnIncompatible Action
	OnDelete, OnDrainTimeout Action
	DrainTimeout             time.Duration
	Protected                bool
	KeepsOutsideUpdates      bool
	// WaitUntil is "" for the default.
	WaitUntil       Milestone
	Mapping         map[string]string
	SnapshotTTL     time.Duration
	SnapshotSources bool
}
