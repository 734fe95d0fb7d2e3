package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Refresh reads what can drift: the job's state and bounds, what took over from it, and the content of its source.
// It never takes the service's echo of the options of a launch that is on record. applied is the configuration in state.
func (e *Engine) Refresh(ctx context.Context, t *Tracked, applied *Wanted) (warnings problem.List, err error) {
	if t.awaitsFirstJob() {
		if _, err := e.findFirstJob(ctx, t); err != nil {
			return problem.List{problem.Warn("Cannot check for a first run of "+t.Name,
				"A job that an unfinished apply launched goes unnoticed until this works: %w", err)}, nil
		}
	}
	if t.ID == "" || t.Local {
		return nil, nil
	}
	observe, wasMissing := e.observeContent(ctx, t, applied), t.Missing
	hadRun := t.State == stateDone && !t.AnyLive() && !t.Version.Adopted()
	s := sighting{job: e.listedAsItWas(ctx, t, applied)}
	if s.job == nil {
		s, err = e.catchUpAnyName(ctx, t, applied, reach{guesses: applied.KeepsOutsideUpdates, ahead: true})
	}
	if err == nil {
		err = e.catchUpOthers(ctx, t, applied)
	}
	warnings = slices.Concat(observe(), t.checkOthers(applied), s.guesses, t.checkLeftAlone(s.sameName))
	switch {
	case err != nil && hadRun:
		return append(warnings, problem.Warn("Cannot check for a later run of "+t.Name,
			"Job %s has finished. A job that an unfinished apply launched after it goes unnoticed until this works: %w", t.ID, err)), nil
	case err != nil:
		return nil, err
	case t.Missing && !wasMissing && t.Type == typeUnknown:
		warnings = append(warnings, problem.Warn("Job no longer exists", "The service has forgotten job %s, which was never seen to start. "+
			"It may have been a batch job, so it is not launched again. Change `triggers` to launch it.", t.ID))
	}
	e.refreshProgress(ctx, t, applied)
	return append(warnings, t.checkSDK(s.job)...), nil
}

// refreshProgress only makes the plan more exact. An apply looks again, and reports what cannot be read.
func (e *Engine) refreshProgress(ctx context.Context, t *Tracked, applied *Wanted) {
	if t.State == stateRunning && !t.Restoring && t.Awaited(applied.Policy) == pipeline.WorkersReady {
		if startup, _ := e.client.Workers(ctx, t.Ref()); startup.Stage == gcp.WorkersReady {
			t.Owed = ""
		}
	}
	if t.Streaming() && pipeline.Ended(t.State) && t.Snapshot == "" && applied.Target.IsProgram() {
		t.Snapshot, _ = e.lastSnapshot(ctx, t, applied.Policy)
	}
	if t.Snapshot != "" && t.SnapshotExpiry.IsZero() {
		snapshot, _ := e.client.Snapshot(ctx, t.refTo(t.Snapshot))
		t.SnapshotExpiry = Expiry(snapshot)
	}
}

// observeContent reads the source while the job is being read. The result, once called, records it.
func (e *Engine) observeContent(ctx context.Context, t *Tracked, applied *Wanted) func() problem.List {
	t.Observed = nil
	if t.Batch() || applied.Version.Text(pipeline.SourceVersion) != "" || applied.Stopped {
		return func() problem.List { return nil }
	}
	var content launch.Content
	read := make(chan error, 1)
	go func() {
		var err error
		content, err = e.launcher.Content(ctx, &applied.Spec)
		read <- err
	}()
	return func() problem.List {
		err, running := <-read, t.Version
		if err == nil && applied.Target.IsProgram() { // The job may be another by now, and the content has been read already.
			content, err = e.launcher.Since(ctx, &applied.Spec, running)
		}
		switch {
		case err != nil:
			return problem.List{problem.Warn("Cannot check the source for new content", "%w\n\nNew content under the same path goes "+
				"unnoticed until this works. Setting `source_version` turns the check off.", err).At(applied.Attribute()...)}
		case content.Digest == "":
		case running.Text(pipeline.Content) == "" && running.Text(pipeline.RunPrint) == "":
			content.AddTo(running) // With nothing known of what the job was launched from, today's content is the baseline.
		case content.IsIn(running):
			content.AddTo(running) // A label has the digest without the files, and an earlier release's digest covers less.
		default:
			t.Observed = &content
		}
		return nil
	}
}

func (t *Tracked) checkSDK(job *pb.Job) problem.List {
	sdk := job.GetJobMetadata().GetSdkVersion()
	support := sdk.GetSdkSupportStatus()
	status := strings.ToLower(support.String())
	supported := support != pb.SdkVersion_DEPRECATED && support != pb.SdkVersion_UNSUPPORTED
	if supported || !t.Live() || t.WarnedOfSDK == sdk.Version+" "+status {
		return nil
	}
	t.WarnedOfSDK = sdk.Version + " " + status
	return problem.List{problem.Warn("Beam SDK is "+status, "Job %s (%s) runs %s %s, which Dataflow reports as %s. "+
		"Rebuild the pipeline with a current SDK.", t.ID, t.Name, sdk.VersionDisplayName, sdk.Version, status)}
}

// killedCreateAge is how young a job must be for an import to finish the health check that its create may have been killed in.
const killedCreateAge = 24 * time.Hour

// Adopt tracks a job that is in no state, or the last that took over from it, with what it reports of itself.
// Whichever job follows that one with this provider's labels was then launched by the resource that adopts it.
func (e *Engine) Adopt(ctx context.Context, ref gcp.Ref, name string) (*Tracked, Report, error) {
	last := &Tracked{Location: ref.Location, Name: name, ID: ref.ID, Version: pipeline.Unknown()}
	job := e.region(ref.Location).job(ctx, ref.ID, gcp.Details, true)
	if job.GetCurrentState() != stateRunning {
		s, err := e.catchUp(ctx, last, reach{})
		if job = s.job; err == nil && job.GetId() != last.ID {
			job, err = e.find(ctx, last.Ref(), name, gcp.Details)
		}
		if err != nil || job == nil {
			return nil, Report{}, cmp.Or(err, ErrNoSuchJob)
		}
	}
	t := &Tracked{Location: ref.Location, Name: name, ID: last.ID, Version: pipeline.Unknown(), Owed: pipeline.Done}
	t.observe(job)
	t.Unproven = isChecked(job) && time.Since(job.CreateTime.AsTime()) < killedCreateAge
	return t, ReadReport(job), nil
}
