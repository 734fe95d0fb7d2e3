package lifecycle

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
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

	typeUnknown   = pb.JobType_JOB_TYPE_UNKNOWN
	typeBatch     = pb.JobType_JOB_TYPE_BATCH
	typeStreaming = pb.JobType_JOB_TYPE_STREAMING
)

// Tracked is the job that a resource stands for. Operations change it in place, so that it is right however they end.
// Its JSON is a state format.
type Tracked struct {
	pipeline.Record
	gcp.Location
	Name string `json:"name,omitempty"`
	// Asked is where the configuration puts the pipeline, if its job is elsewhere: by its program's choice, or under the second name.
	Asked *Placement `json:"asked,omitempty"`
	// Candidate is the job that the parallel strategy has launched beside this one.
	Candidate *Tracked `json:"candidate,omitempty"`
	// Local is set for a run on Terraform's machine, of which the service knows nothing.
	Local bool `json:"local,omitempty"`
	// Follows is the job before this one, or the token of a resource that was created stopped.
	Follows string `json:"follows,omitempty"`
	// Observed is the content at the configured source when a refresh last read it, if the job runs another.
	Observed *launch.Content `json:"observed,omitempty"`
	// Moved has the digests that the tags of the job's images stood for when a refresh last read them, if it was launched with others.
	Moved map[pipeline.Role]string `json:"moved,omitempty"`
	// Seen is the digest of a local source when a refresh last read it. An apply forgets it.
	Seen string `json:"seen,omitempty"`
	// SecretNames are the job's write-only parameters.
	SecretNames []string `json:"secret_names,omitempty"`
	Scaling     scaling  `json:"scaling,omitzero"`
	// Restoring is set when the job was to start from Snapshot, rather than stopped into it.
	Restoring      bool      `json:"restoring,omitempty"`
	SnapshotExpiry time.Time `json:"snapshot_expiry,omitzero"`
	// WarnedOfSDK is the version whose lack of support has been reported.
	WarnedOfSDK string `json:"warned_of_sdk,omitempty"`
}

// Placement is a job's project, region and name.
type Placement struct {
	gcp.Location
	Name string `json:"name"`
}

func placementOf(job *pb.Job) Placement {
	return Placement{gcp.Location{Project: job.ProjectId, Region: job.Location}, job.Name}
}

// Configured is the placement that the resource stands for, wherever its job is.
func (t *Tracked) Configured() Placement { return *cmp.Or(t.Asked, &Placement{t.Location, t.Name}) }

// Place notes where the job really is.
func (t *Tracked) Place(actual Placement) {
	asked := t.Configured()
	if t.Location, t.Name, t.Asked = actual.Location, actual.Name, &asked; asked == actual {
		t.Asked = nil
	}
}

// Ref names the job.
func (t *Tracked) Ref() gcp.Ref { return t.refTo(t.ID) }

func (t *Tracked) refTo(id string) gcp.Ref { return gcp.Ref{Location: t.Location, ID: id} }

// ModeOf is "" for a job that has no type yet.
func ModeOf(jobType pb.JobType) options.Mode {
	switch jobType {
	case typeBatch:
		return options.Batch
	case typeStreaming:
		return options.Streaming
	default:
		return ""
	}
}

// link is what the next launch names as the one that it follows.
func (t *Tracked) link() string { return cmp.Or(t.ID, t.Follows) }

// follow moves on to the next job, which runs that version, and keeps only what belongs to the pipeline.
func (t *Tracked) follow(job *pb.Job, version pipeline.Version, replaces bool) {
	next := Tracked{Location: t.Location, Name: t.Name, Asked: t.Asked, Follows: t.link(), Observed: t.Observed, WarnedOfSDK: t.WarnedOfSDK}
	next.ID, next.Version, next.Completed, next.Restored = job.Id, version, t.Completed, t.Restored
	next.Previous, next.Candidate = t.WayBack(), t.Candidate
	next.Others = slices.DeleteFunc(t.LiveOthers(), func(o pipeline.Other) bool { return o.ID == job.Id })
	if t.Ran() {
		next.Completed = t.Version
	}
	if replaces {
		next.Type = t.Type
		next.inheritScaling(t)
	}
	*t = next
	t.see(job)
}

// restoreFrom notes that the job was launched from a snapshot, which needs Streaming Engine.
func (t *Tracked) restoreFrom(snapshot string) {
	if snapshot != "" {
		t.Snapshot, t.Restoring, t.Restored = snapshot, true, append(slices.Clone(t.Restored), snapshot)
		t.Version.Put(pipeline.Engine, "true")
	}
}

// forgetSecretEchoes drops what jobs without our labels have reported of the write-only parameters. A hash gives a weak secret away.
func (t *Tracked) forgetSecretEchoes() {
	for _, version := range []pipeline.Version{t.Outside, t.Completed} {
		for _, name := range t.SecretNames {
			if version.Partial() {
				delete(version, pipeline.Parameters+"."+name)
			}
		}
	}
}

// see takes what any answer says of the job. A field that an answer leaves out keeps its last value.
func (t *Tracked) see(job *pb.Job) {
	t.Missing, t.State, t.Type = false, cmp.Or(job.CurrentState, t.State), cmp.Or(job.Type, t.Type)
	if release := job.Labels[labelRelease]; release != "" {
		t.Version.Put(pipeline.Release, release)
	}
	if t.Version.Text(pipeline.Interpreter) != "" && t.Version.Text(pipeline.Beam) == "" {
		t.Version.Put(pipeline.Beam, job.GetJobMetadata().GetSdkVersion().GetVersion())
	}
}

// fields is how much of the job there is still something to learn from.
func (t *Tracked) fields() gcp.Fields {
	engineUnknown := !t.Batch() && !t.Version.OnEngine() && t.Version.Text(pipeline.Engine) == ""
	if engineUnknown || t.Restoring || t.Version.Adopted() {
		return gcp.Details
	}
	return gcp.Status
}

// observe is see for an answer with t.fields().
func (t *Tracked) observe(job *pb.Job) {
	if t.see(job); t.Version.Adopted() {
		ReadReport(job).overlay(t.Version, t.Project)
	}
	if t.seeWorkerImage(job); t.State != stateRunning || !t.Streaming() {
		return
	}
	if onEngine, shown := reportedEngine(job); shown && !t.Version.OnEngine() {
		t.Version.Put(pipeline.Engine, strconv.FormatBool(onEngine))
	}
	if t.Version.OnEngine() {
		t.observeBounds(reportedBounds(job))
	}
}
