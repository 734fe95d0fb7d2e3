package launch

import (
	"context"
	"os"
	"os/exec"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/memo"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// maxPrograms bounds the programs and builds that run at once; a JVM that builds a graph can take gigabytes.
const maxPrograms = 4

// Launcher is shared by the resources of one Terraform run, which read each template and file once between them.
type Launcher struct {
	Registry *registry.Client

	client       *gcp.Client
	standIn      StandIn
	slots        semaphore
	setupFolders memo.Map[string, semaphore]

	objects   memo.Map[string, gcp.Object]
	templates memo.Map[gcp.Object, *templatefile.File]
	buckets   memo.Map[string, gcp.Bucket]
	digests   memo.Map[string, string]
	packages  memo.Map[string, Content]
	contents  memo.Map[string, Content]
	sdks      memo.Map[string, options.SDK]

	javaVersions memo.Map[string, string]
}

// StandIn takes the place of running a command. The end of ctx takes the place of a kill.
type StandIn func(ctx context.Context, cmd *exec.Cmd) error

// New returns a launcher that has read nothing yet. With a nil standIn, it runs real processes.
func New(client *gcp.Client, standIn StandIn) *Launcher {
	return &Launcher{Registry: registry.New(client), client: client, standIn: standIn, slots: make(semaphore, maxPrograms)}
}

// Forget drops what was seen of a source, which this apply may have uploaded or built since.
// Content stays cached by version, so an unchanged file is not read again.
func (l *Launcher) Forget(source Source) {
	for _, url := range []string{source.Template, source.Template + templatefile.MetadataSuffix, source.YAML, source.Jar, source.File} {
		l.objects.Forget(url)
	}
	l.packages.Forget(source.packageKey())
	l.contents.Clear()
	l.sdks.Forget(source.sdkKey())
}

func (l *Launcher) stat(ctx context.Context, url string) (gcp.Object, error) {
	return l.objects.Get(ctx, url, func() (gcp.Object, error) { return l.client.Stat(ctx, url) })
}

// Prepared is a spec that is ready to submit: its program is built or downloaded, and its files exist.
type Prepared struct {
	Spec
	// Content is what will be launched.
	Content Content
	// release is the digest of the file behind Google's `latest`.
	release string
	// images are the facts that Pin was given, and specWorker what it has put in the place of a flex spec's image for the workers.
	images     pipeline.Version
	specWorker string

	launcher *Launcher
	// dir holds a program's temporary files, and command starts it.
	dir     string
	command []string
	guard   *guard
}

// Prepare does all that can be done before anything is stopped. The caller closes the result.
func (l *Launcher) Prepare(ctx context.Context, spec Spec) (*Prepared, error) {
	p := &Prepared{Spec: spec, launcher: l}
	// The service may be able to read a template that the provider cannot, so a missing digest stops nothing.
	p.Content, _ = l.Content(ctx, &spec)
	p.release = l.Release(ctx, &spec, "")
	if !spec.Target.IsProgram() {
		return p, nil
	}
	if err := p.prepareProgram(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close removes the temporary files.
func (p *Prepared) Close() {
	if p.guard != nil {
		p.guard.close()
	}
	if p.dir != "" {
		_ = os.RemoveAll(p.dir)
	}
}

// Validate asks the service whether it would accept the launch of a template.
func (p *Prepared) Validate(ctx context.Context) error {
	_, err := p.launchTemplate(ctx, Submission{}, true)
	return err
}

// Submit launches a template once.
func (p *Prepared) Submit(ctx context.Context, submission Submission) (*pb.Job, error) {
	return p.launchTemplate(ctx, submission, false)
}

// render spells the options of one submission.
func (p *Prepared) render(submission Submission) (options.Rendered, error) {
	job := p.Job
	job.Values = p.absolutePaths()
	// The service refuses an option that is also one of the template's parameters.
	_, isParameter := job.Parameters[options.Lookup(options.StreamingEngine).Java]
	if submission.StreamingEngine && !job.UsesStreamingEngine() && !isParameter {
		job.Values[options.StreamingEngine] = "true"
	}
	if p.Runner == "" && options.Lookup(jobFile).Supports(p.Target) && submission.jobFile != "" {
		job.Values[jobFile] = submission.jobFile
	}
	if p.impersonatesForProgram() {
		delete(job.Values, impersonation)
	}
	rendered, err := job.Render()
	if p.specWorker != "" && err == nil {
		rendered.Environment[options.Lookup(options.Image).Flex] = p.specWorker
	}
	return rendered, err
}
