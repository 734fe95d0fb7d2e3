package lifecycle

import (
	"maps"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

const (
	stateUnknown    = pb.JobState_JOB_STATE_UNKNOWN
	stateRunning    = pb.JobState_JOB_STATE_RUNNING
	stateDraining   = pb.JobState_JOB_STATE_DRAINING
	stateCancelling = pb.JobState_JOB_STATE_CANCELLING
	stateDone       = pb.JobState_JOB_STATE_DONE
	stateFailed     = pb.JobState_JOB_STATE_FAILED
	stateCancelled  = pb.JobState_JOB_STATE_CANCELLED
	stateDrained    = pb.JobState_JOB_STATE_DRAINED
	stateUpdated    = pb.JobState_JOB_STATE_UPDATED

	typeBatch     = pb.JobType_JOB_TYPE_BATCH
	typeStreaming = pb.JobType_JOB_TYPE_STREAMING
)

// Tracked is the job that a resource stands for. Operations change it in place, so that it is right however they end.
// Its ID is "" until there has been a job.
type Tracked struct {
	gcp.Ref
	Name  string
	State pb.JobState
	Type  pb.JobType
	// Content is the digest of the source that the job was launched from; "" if not known.
	Content string
	Record
}

// Record is the part of Tracked that has no attribute. Its JSON is a state format.
type Record struct {
	// Options are as last applied, defaults included. In-flight ones are as the job has them now.
	Options  options.Values `json:"options,omitempty"`
	Declared []string       `json:"declared,omitempty"`
	// Observed is the digest of the source as the last refresh saw it.
	Observed        string `json:"observed,omitempty"`
	StreamingEngine bool   `json:"streaming_engine,omitempty"`
	// Starting is set until the job has been seen running.
	Starting bool `json:"starting,omitempty"`
	Purged   bool `json:"purged,omitempty"`
	Local    bool `json:"local,omitempty"`
	// Outdated is set when a batch job's input changed while the resource was stopped.
	Outdated bool `json:"outdated,omitempty"`
	// Follows is the job before this one, and Replacement one that has yet to take over from it.
	Follows     string `json:"follows,omitempty"`
	Replacement string `json:"replacement,omitempty"`
	// Snapshot holds the pipeline's state: no running job is known to have it.
	Snapshot string `json:"snapshot,omitempty"`
	// StartedFrom is the snapshot of a launch whose version is not recorded yet.
	StartedFrom string `json:"started_from,omitempty"`
	// Successor is set when the job was not launched from the configuration that is in state.
	Successor *Successor `json:"successor,omitempty"`
	// Adopted is set from an import or a move until the first apply.
	Adopted *Adopted `json:"adopted,omitempty"`
	// WarnedOfSDK is the version whose lack of support has been reported.
	WarnedOfSDK string `json:"warned_of_sdk,omitempty"`
}

// Successor says where a job that took over came from.
type Successor struct {
	// Config is the fingerprint of a job that an unfinished apply launched; "" for one from outside Terraform.
	Config string `json:"config,omitempty"`
	// Differences describes how a job from outside departs from the configuration.
	Differences []string `json:"differences,omitempty"`
}

// Adopted is what is known of a job that the provider did not launch, besides Record.Options.
type Adopted struct {
	// Parameters holds a hash of each value that the job reports, since one may be a secret.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Unread is set until the job has been asked what it reports.
	Unread bool `json:"unread,omitempty"`
	// AllParameters is set when the state's own parameters are complete.
	AllParameters bool `json:"all_parameters,omitempty"`
}

// Live reports whether the job may still be doing something.
func (t *Tracked) Live() bool { return t.ID != "" && !t.Purged && !gcp.Ended(t.State) }

// Unrecorded reports whether state has yet to take in the version that the job runs.
func (t *Tracked) Unrecorded() bool { return t.Adopted != nil || (t.Successor != nil && !t.foreign()) }

func (t *Tracked) stopping() bool { return t.State == stateDraining || t.State == stateCancelling }

func (t *Tracked) foreign() bool { return t.Successor != nil && t.Successor.Config == "" }

func (t *Tracked) ref(id string) gcp.Ref { return gcp.Ref{Location: t.Location, ID: id} }

// started is false while a job is on its way up. STOPPED means "not started yet".
func started(state pb.JobState) bool {
	return !slices.Contains([]pb.JobState{
		stateUnknown, pb.JobState_JOB_STATE_STOPPED, pb.JobState_JOB_STATE_QUEUED, pb.JobState_JOB_STATE_PENDING,
	}, state)
}

// follow moves on to the next job, keeping only what belongs to the pipeline.
func (t *Tracked) follow(job *pb.Job, successor *Successor, deployed *Pipeline) {
	if t.Adopted == nil && successor != nil && successor.Config == deployed.fingerprint() {
		successor = nil
	}
	t.Record = Record{
		Options: t.Options, Declared: t.Declared, Observed: t.Observed, WarnedOfSDK: t.WarnedOfSDK,
		StreamingEngine: t.StreamingEngine && job.ReplaceJobId != "", Starting: true, Follows: t.ID, Successor: successor,
	}
	if job.ReplaceJobId == "" {
		t.Type = pb.JobType_JOB_TYPE_UNKNOWN
	}
	t.ID, t.State = job.Id, stateUnknown
	t.see(job)
}

// see takes a job's state and type. A field that an answer leaves out keeps its last value.
func (t *Tracked) see(job *pb.Job) {
	if job.CurrentState != stateUnknown {
		t.State = job.CurrentState
	}
	if job.Type != pb.JobType_JOB_TYPE_UNKNOWN {
		t.Type = job.Type
	}
}

// fields is how much of the job observe needs.
func (t *Tracked) fields() gcp.Fields {
	if t.Starting {
		return gcp.Experiments
	}
	return gcp.Status
}

// observe is see for an answer with t.fields(), which also tells of scaling and snapshots.
func (t *Tracked) observe(job *pb.Job) {
	if t.see(job); job.CurrentState != stateRunning {
		return
	}
	if job.CreatedFromSnapshotId == t.Snapshot {
		t.Snapshot = ""
	}
	t.StreamingEngine = t.Type == typeStreaming && (t.StreamingEngine || onStreamingEngine(job))
	if t.StreamingEngine {
		t.observeScaling(reportedBounds(job))
	}
	t.Starting = false
}

// observeScaling follows the bounds that the configuration sets, and takes stock of all when a job of ours starts:
// it inherits the in-flight settings of one that it replaced, and of its launch options only the maximum is sure to hold.
func (t *Tracked) observeScaling(reported options.Values) {
	own := t.Starting && !t.foreign()
	current := options.Values{}
	maps.Copy(current, t.Options)
	for _, name := range boundNames {
		if reported[name] != "" && (own || current[name] != "") {
			current[name] = reported[name]
		} else if own && name != options.MaxWorkers {
			delete(current, name)
		}
	}
	t.Options = current
}

func onStreamingEngine(job *pb.Job) bool {
	return len(reportedBounds(job)) > 0 || slices.Contains(job.GetEnvironment().GetExperiments(), "enable_streaming_engine")
}
