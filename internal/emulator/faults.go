package emulator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Call names a group of API methods, for faults and the request log.
type Call string

// The calls.
const (
	CallLaunch   Call = "launch"
	CallValidate Call = "validate"
	CallTemplate Call = "template"
	CallGet      Call = "get"
	CallList     Call = "list"
	CallStop     Call = "stop"
	CallScale    Call = "scale"
	CallArchive  Call = "archive"
	CallMessages Call = "messages"
	CallMetrics  Call = "metrics"
	CallSnapshot Call = "snapshot"
	CallSnapRead Call = "snapshot-read"
	CallSnapDrop Call = "snapshot-delete"
	CallSeries   Call = "monitoring"
	CallRegistry Call = "registry"

	CallScheduleRead  Call = "schedule-read"
	CallScheduleWrite Call = "schedule-write"
	CallScheduleRun   Call = "schedule-run"
)

// Calls lists every call.
var Calls = []Call{
	CallLaunch, CallValidate, CallTemplate, CallGet, CallList, CallStop, CallScale, CallArchive,
	CallMessages, CallMetrics, CallSnapshot, CallSnapRead, CallSnapDrop, CallSeries, CallRegistry,
	CallScheduleRead, CallScheduleWrite, CallScheduleRun,
}

// Effect is what a fault does.
type Effect string

// The effects. EffectDocs says what each does.
const (
	Refuse         Effect = "refuse"
	LoseAnswer     Effect = "lose-answer"
	Hang           Effect = "hang"
	FalseNotFound  Effect = "false-not-found"
	IncompleteList Effect = "incomplete-list"
	FailLauncher   Effect = "fail-launcher"
	FailStart      Effect = "fail-start"
	FailRun        Effect = "fail-run"
	Incompatible   Effect = "incompatible"
	StuckDrain     Effect = "stuck-drain"
	FailDrain      Effect = "fail-drain"
	LateCancel     Effect = "late-cancel"
	FailSnapshot   Effect = "fail-snapshot"

	FailScheduleUpdate Effect = "fail-schedule-update"
)

// EffectDocs says what each effect does.
var EffectDocs = map[Effect]string{
	Refuse:         "The call is not carried out and answers with `status` (default 503).",
	LoseAnswer:     "The call is carried out; then the connection drops, or it answers with `status`.",
	Hang:           "The call is carried out and never answered.",
	FalseNotFound:  "A get says that a job which exists could not be found.",
	IncompleteList: "A list has no jobs and names its region in failedLocation.",
	FailLauncher:   "A flex job fails while queued.",
	FailStart:      "A job fails while pending.",
	FailRun:        "A job reads RUNNING, then fails before its workers are ready.",
	Incompatible:   "A replacement or a restore fails the compatibility check.",
	StuckDrain:     "A drain never ends.",
	FailDrain:      "A drain ends FAILED.",
	LateCancel:     "A cancelled batch job ends DONE.",
	FailSnapshot:   "A snapshot ends FAILED.",

	FailScheduleUpdate: "An update of a schedule answers 500 and leaves it UPDATE_FAILED.",
}

// Fault makes the service misbehave.
type Fault struct {
	Effect Effect `json:"effect"`
	// Call limits Refuse, LoseAnswer and Hang to one call.
	Call Call `json:"call,omitempty"`
	// Job limits the fault to jobs of this name.
	Job string `json:"job,omitempty"`
	// Skip lets this many matches pass first.
	Skip int `json:"skip,omitempty"`
	// Times is how often the fault strikes; 0 is every time.
	Times   int    `json:"times,omitempty"`
	Status  int    `json:"status,omitempty"`
	Message string `json:"message,omitempty"`

	matches int
}

// AddFault arms a fault.
func (e *Emulator) AddFault(fault Fault) error {
	if _, known := EffectDocs[fault.Effect]; !known {
		return fmt.Errorf("unknown effect %q; the effects are %v", fault.Effect, slices.Sorted(maps.Keys(EffectDocs)))
	}
	if fault.Call != "" && !slices.Contains(Calls, fault.Call) {
		return fmt.Errorf("unknown call %q; the calls are %v", fault.Call, Calls)
	}
	if fault.Call != "" && !slices.Contains([]Effect{Refuse, LoseAnswer, Hang}, fault.Effect) {
		return fmt.Errorf("effect %q takes no call", fault.Effect)
	}
	if fault.Status != 0 && (fault.Status < 400 || fault.Status > 599) {
		return fmt.Errorf("status %d is not an HTTP error (400 to 599)", fault.Status)
	}
	if fault.Skip < 0 || fault.Times < 0 {
		return errors.New("skip and times cannot be negative")
	}
	defer e.lock()()
	e.faults = append(e.faults, &fault)
	return nil
}

// ClearFaults disarms every fault.
func (e *Emulator) ClearFaults() {
	defer e.lock()()
	e.faults = nil
}

// strikes returns the first armed fault with this effect that applies now, or nil.
func (e *Emulator) strikes(effect Effect, call Call, name string) *Fault {
	for _, fault := range e.faults {
		if fault.Effect != effect || (fault.Call != "" && fault.Call != call) || (fault.Job != "" && fault.Job != name) {
			continue
		}
		fault.matches++
		if fault.matches > fault.Skip && (fault.Times == 0 || fault.matches <= fault.Skip+fault.Times) {
			return fault
		}
	}
	return nil
}

func (e *Emulator) strikesJob(effect Effect, j *job) *Fault { return e.strikes(effect, "", j.Name) }
