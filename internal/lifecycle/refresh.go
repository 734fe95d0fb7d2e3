package lifecycle

import (
	"context"
	"maps"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Refresh reads what can drift: the job's state and scaling, what took over from it, and the content of its source.
// It never takes the service's echo of the options, which differs from what was sent.
func (e *Engine) Refresh(ctx context.Context, t *Tracked, deployed *Pipeline) (warnings problem.List, err error) {
	if t.ID == "" || t.Local || t.finishedBatch() && t.Adopted == nil {
		return nil, nil
	}
	observe := e.observeContent(ctx, t, deployed)
	wasPurged := t.Purged
	s, err := e.catchUp(ctx, t, deployed, false)
	if err == nil && t.Adopted != nil && t.Adopted.Unread {
		_, err = e.Adopt(ctx, t)
	}
	if warnings = observe(); err != nil {
		return nil, err
	}
	if t.Purged && !wasPurged && t.Type == pb.JobType_JOB_TYPE_UNKNOWN {
		warnings = append(warnings, problem.Warn("Job no longer exists", "The service has forgotten job %s, which was never seen to start. "+
			"It may have been a batch job, so it is not launched again. Change `triggers` to launch it.", t.ID))
	}
	return append(warnings, t.checkSDK(s.job)...), nil
}

// observeContent reads the source's digest while the job is being read. The result, once called, records it.
func (e *Engine) observeContent(ctx context.Context, t *Tracked, deployed *Pipeline) func() problem.List {
	if t.Type == typeBatch || deployed.SourceVersion != "" || deployed.Stopped {
		return func() problem.List { return nil }
	}
	var digest string
	read := make(chan error, 1)
	go func() {
		var err error
		digest, err = e.launcher.Digest(ctx, &deployed.Spec)
		read <- err
	}()
	return func() problem.List {
		if err := <-read; err != nil {
			return problem.List{problem.Warn("Cannot check the source for new content", "%w\n\nNew content under the same path goes unnoticed "+
				"until this works. Setting `source_version` turns the check off.", err).At(deployed.Attribute()...)}
		}
		// With nothing known of what the job was launched from, today's content is the baseline.
		if t.Observed = digest; t.Content == "" {
			t.Content = digest
		}
		return nil
	}
}

func (t *Tracked) checkSDK(job *pb.Job) problem.List {
	sdk := job.GetJobMetadata().GetSdkVersion()
	status := map[pb.SdkVersion_SdkSupportStatus]string{pb.SdkVersion_DEPRECATED: "deprecated", pb.SdkVersion_UNSUPPORTED: "unsupported"}[sdk.GetSdkSupportStatus()]
	if status == "" || !t.Live() || t.WarnedOfSDK == sdk.Version+" "+status {
		return nil
	}
	t.WarnedOfSDK = sdk.Version + " " + status
	return problem.List{problem.Warn("Beam SDK is "+status, "Job %s (%s) runs %s %s, which Dataflow reports as %s. Rebuild the pipeline with a current SDK.",
		t.ID, t.Name, sdk.VersionDisplayName, sdk.Version, status)}
}

// Adopt records what a job that the provider did not launch reports of itself, over what t already holds.
func (e *Engine) Adopt(ctx context.Context, t *Tracked) (Report, error) {
	job, err := e.find(ctx, t.Ref, t.Name, gcp.Details)
	if err != nil {
		return Report{}, err
	}
	t.Adopted = &Adopted{AllParameters: t.Adopted != nil && t.Adopted.AllParameters}
	if job == nil {
		return Report{}, nil
	}
	report := ReadReport(job)
	known := options.Values{}
	maps.Copy(known, t.Options)
	maps.Copy(known, report.Options)
	t.Options, t.StreamingEngine = known, known[options.StreamingEngine] == "true"
	if !HasSecrets(job.Labels) {
		t.Adopted.Parameters = report.parameterHashes(t.ID)
	}
	t.see(job)
	return report, nil
}
