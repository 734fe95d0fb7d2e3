package emulator

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Duration is a time.Duration that is written as "1.5s" in JSON and flags.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err == nil && parsed < 0 {
		err = fmt.Errorf("duration %s is negative", text)
	}
	*d = Duration(parsed)
	return err
}

// Settings says how long each phase takes and which way uncertain behaviours go.
// With the zero value every phase is instant and there are no quotas.
type Settings struct {
	Queued      Duration `json:"queued"`
	FlexRSDelay Duration `json:"flexrsDelay"`
	Pending     Duration `json:"pending"`
	WorkerStart Duration `json:"workerStart"`
	BatchRun    Duration `json:"batchRun"`
	Cancelling  Duration `json:"cancelling"`
	Draining    Duration `json:"draining"`
	Snapshot    Duration `json:"snapshot"`
	// Dispatch is how long Scheduler takes to send the request of a schedule that was told to run.
	Dispatch Duration `json:"dispatch"`
	// MetricPeriod is the time between a job's samples in Cloud Monitoring, and MetricDelay how long each takes to show.
	MetricPeriod Duration `json:"metricPeriod"`
	MetricDelay  Duration `json:"metricDelay"`
	// Latency is added to every Dataflow call.
	Latency Duration `json:"latency"`

	// MaxActiveJobs is the jobs-per-project quota; 0 is none.
	MaxActiveJobs int `json:"maxActiveJobs"`
	// WritesPerMinute limits launches, and separately job updates; 0 is no limit.
	WritesPerMinute int `json:"writesPerMinute"`
	// PageSize caps a page of jobs; 0 is 100.
	PageSize int `json:"pageSize"`

	Switches []Switch `json:"switches"`
}

// DefaultSettings keeps each phase long enough to be seen and short enough for CI. Metrics are as late as Google's may be.
func DefaultSettings() Settings {
	phase := Duration(300 * time.Millisecond)
	return Settings{
		Queued: phase, FlexRSDelay: 10 * phase, Pending: phase, WorkerStart: phase, BatchRun: 3 * phase,
		Cancelling: phase, Draining: phase, Snapshot: phase, Dispatch: phase,
		MetricPeriod: Duration(time.Minute), MetricDelay: Duration(7 * time.Minute),
	}
}

func (s Settings) validate() error {
	if min(s.MaxActiveJobs, s.WritesPerMinute, s.PageSize) < 0 {
		return errors.New("quotas and the page size cannot be negative")
	}
	for _, name := range s.Switches {
		if _, known := SwitchDocs[name]; !known {
			return fmt.Errorf("unknown switch %q; the switches are %v", name, AllSwitches())
		}
	}
	return nil
}

func (e *Emulator) on(name Switch) bool { return slices.Contains(e.settings.Switches, name) }

// Switch flips one behaviour that no document or recording settles.
type Switch string

// The switches. SwitchDocs says what each does.
const (
	QueuedHidesLabels         Switch = "queued-hides-labels"
	QueuedHoldsNoName         Switch = "queued-holds-no-name"
	QueuedRefusesCancel       Switch = "queued-refuses-cancel"
	FailedLauncherHasType     Switch = "failed-launcher-has-type"
	EarlyDrainAccepted        Switch = "early-drain-accepted"
	StoppingFreesName         Switch = "stopping-frees-name"
	ReplacementRunsFirst      Switch = "replacement-runs-first"
	UpdateSwitchesEngine      Switch = "update-switches-engine"
	ClassicUpdateRefusesExtra Switch = "classic-update-refuses-pipeline-options"
	ParallelSetsReplacedBy    Switch = "parallel-sets-replaced-by"
	DescriptionViewFails      Switch = "description-view-fails"
	FullViewFails             Switch = "full-view-fails"
	RestoreNotEchoed          Switch = "restore-not-echoed"
	ReplacementNotEchoed      Switch = "replacement-not-echoed"
	SnapshotNotDescribed      Switch = "snapshot-not-described"
	BoundsWithoutEngine       Switch = "bounds-without-engine"
	ScalingShowsLate          Switch = "scaling-shows-late"
	LaunchMaximumIgnored      Switch = "launch-maximum-ignored"
	ArchivedNotListed         Switch = "archived-not-listed"
	ScalingChangesPool        Switch = "scaling-changes-pool"
	ScalingAnswersWithJob     Switch = "scaling-answers-with-job"
	MinWorkersIgnoredAtLaunch Switch = "min-workers-ignored-at-launch"
	LabelUpdateIgnored        Switch = "label-update-ignored"
	ListsCarryReplacementIDs  Switch = "lists-carry-replacement-ids"
	ListsLag                  Switch = "lists-lag"
	NameFilterPartial         Switch = "name-filter-partial"
	EngineNotEchoed           Switch = "engine-not-echoed"
	SubnetworkRewritten       Switch = "subnetwork-rewritten"
	ValidateOnlyChecksName    Switch = "validate-only-checks-name"
	ValidateOnlySpendsQuota   Switch = "validate-only-spends-quota"
	JobQuotaIs429             Switch = "job-quota-is-429"
	FlexRestoresSnapshot      Switch = "flex-restores-snapshot"
	ExpiredSnapshotNotFound   Switch = "expired-snapshot-not-found"
	AnyRegexSuffices          Switch = "any-regex-suffices"
	EmptyValueSkipsRegex      Switch = "empty-value-skips-regex"
	ClassicNeedsGraphOption   Switch = "classic-needs-graph-option"
	LaunchReplacesDefaults    Switch = "launch-replaces-default-lists"
	DeletedScheduleKeepsName  Switch = "deleted-schedule-keeps-name"
)

// How late things show under ListsLag and ScalingShowsLate.
const (
	listLag    = 2 * time.Second
	scalingLag = Duration(3 * time.Minute)
)

// SwitchDocs says what each switch does when it is on.
var SwitchDocs = map[Switch]string{
	QueuedHidesLabels:         "A flex job shows no user labels until its launcher has finished.",
	QueuedHoldsNoName:         "A queued flex job does not hold its name; the duplicate fails later.",
	QueuedRefusesCancel:       "A queued job refuses a cancel, as a pending one does.",
	FailedLauncherHasType:     "A flex job whose launcher failed still gains a type.",
	EarlyDrainAccepted:        "A drain of a job that is not yet running is accepted.",
	StoppingFreesName:         "A draining or cancelling job no longer holds its name.",
	ReplacementRunsFirst:      "A replacement is RUNNING before the old job is UPDATED.",
	UpdateSwitchesEngine:      "An update may turn Streaming Engine on or off.",
	ClassicUpdateRefusesExtra: "A classic update with additionalPipelineOptions is refused.",
	ParallelSetsReplacedBy:    "A parallel update sets replacedByJobId on the old job.",
	DescriptionViewFails:      "The DESCRIPTION view of a failed launch fails, as ALL does.",
	FullViewFails:             "The ALL view of every job fails, as it does once the job's staged files are deleted.",
	RestoreNotEchoed:          "A restored job does not show createdFromSnapshotId.",
	ReplacementNotEchoed:      "No job shows replaceJobId or replacedByJobId.",
	SnapshotNotDescribed:      "A snapshot does not show its description.",
	BoundsWithoutEngine:       "A streaming job without Streaming Engine reports runtimeUpdatableParams too.",
	ScalingShowsLate:          "An in-flight update shows in runtimeUpdatableParams three minutes late.",
	LaunchMaximumIgnored:      "A Streaming Engine job reports the default maximum, whichever it was launched with.",
	ArchivedNotListed:         "An archived job is in no list.",
	ScalingChangesPool:        "An in-flight maximum also shows in the worker pool.",
	ScalingAnswersWithJob:     "An in-flight update answers with the job, not a stub.",
	MinWorkersIgnoredAtLaunch: "The launch option min_num_workers=N has no effect.",
	LabelUpdateIgnored:        "An update that masks labels is ignored, not refused.",
	ListsCarryReplacementIDs:  "List items carry replaceJobId and replacedByJobId.",
	ListsLag:                  "A new job shows in lists two seconds late.",
	NameFilterPartial:         "The list's name filter matches substrings.",
	EngineNotEchoed:           "A template job does not show Streaming Engine among its experiments.",
	SubnetworkRewritten:       "A short subnetwork comes back as a full URL.",
	ValidateOnlyChecksName:    "validateOnly also refuses a name that is in use.",
	ValidateOnlySpendsQuota:   "validateOnly counts towards the launches per minute.",
	JobQuotaIs429:             "The jobs-per-project quota answers 429, not 400.",
	FlexRestoresSnapshot:      "A flex launch honours a createFromSnapshot option.",
	ExpiredSnapshotNotFound:   "An expired or deleted snapshot reads 404, not DELETED.",
	AnyRegexSuffices:          "A parameter needs to match only one of its patterns.",
	EmptyValueSkipsRegex:      "An empty parameter is not matched against its patterns.",
	ClassicNeedsGraphOption:   "A classic launch refuses a parameter that the metadata declares but the graph lacks.",
	LaunchReplacesDefaults:    "A flex launch's lists replace those of the spec's default environment.",
	DeletedScheduleKeepsName:  "The id of a deleted schedule cannot be used again.",
}

// AllSwitches lists the switches by name.
func AllSwitches() []Switch { return slices.Sorted(maps.Keys(SwitchDocs)) }
