package build

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

const (
	maxClassicBytes = 32 << 20
	// lingering is how long a program may go on once it has written the template.
	lingering = 30 * time.Second
)

// classicFile returns the template's bytes. No two runs of a program give the same, so it is run only if none are left.
func (op *operation) classicFile(ctx context.Context, prior Record) ([]byte, error) {
	// Jobs move to a new copy, so it must be one whose workers can start.
	if !op.decision.Changes && (!op.decision.Renames || op.isStaged(ctx, prior.Artifact)) {
		if content, err := op.fetch(ctx, prior.Checksum, prior.Copy, prior.Path); content != nil || err != nil {
			return content, err
		}
	}
	if err := op.readInputs(ctx); err != nil {
		return nil, err
	}
	if a, found := op.earlier(); found && op.isStaged(ctx, a) {
		if content, err := op.fetch(ctx, a.Checksum, a.Copy); content != nil || err != nil {
			op.Record.Artifact = a
			return content, err
		}
	}
	return op.stage(ctx)
}

func (op *operation) isStaged(ctx context.Context, a Artifact) bool {
	return a.Staged == "" || op.lookAtFile(ctx, a.Staged, "").damage == ""
}

// fetch returns nil if none of the objects has that content.
func (op *operation) fetch(ctx context.Context, checksum string, urls ...string) ([]byte, error) {
	for _, url := range urls {
		content, err := op.read(ctx, url)
		if err == nil && gcp.Checksum(content) == checksum {
			return content, nil
		} else if err != nil && !gcp.IsNotFound(err) && !errors.Is(err, errTooLarge) {
			return nil, problem.New("Cannot read the template", "%s: %w", url, err)
		}
	}
	return nil, nil
}

var errTooLarge = fmt.Errorf("it is over the %d MB that the provider reads of a template", maxClassicBytes>>20)

func (op *operation) read(ctx context.Context, url string) ([]byte, error) {
	object, err := op.Client.Stat(ctx, url)
	if err != nil {
		return nil, err
	} else if object.Size > maxClassicBytes {
		return nil, errTooLarge
	}
	return op.Client.Read(ctx, object, maxClassicBytes)
}

// stage has the program write to a path of its own, so that neither an old object nor a broken one is taken for the result.
func (op *operation) stage(ctx context.Context) ([]byte, error) {
	t := op.template
	prepared, err := op.Launcher.Prepare(ctx, t.Program.Spec)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	if op.Record.Version.Text(pipeline.Content) == "" {
		op.noteContent(prepared.Content)
	}
	op.pinWorker(ctx, prepared)
	draft := t.Path + templatefile.CopiesSuffix + "draft-" + strings.ToLower(rand.Text())
	run, err := prepared.Start(ctx, launch.Submission{Template: draft})
	if err != nil {
		return nil, err
	}
	defer func() {
		longer, end := gcp.Outlast(ctx, 3*time.Second)
		defer end()
		_ = op.removeFile(longer, draft) // A leftover does no harm.
	}()
	op.follow(run, draft) //nolint:contextcheck // The run ends with ctx.
	ended := run.Kill()
	exit, ran := errors.AsType[*launch.Exit](ended)
	switch job := submitted(run); {
	case job != "":
		return nil, problem.New("Program launched a job", "It submitted job %s instead of writing a template, and was stopped. Terraform "+
			"does not track that job: cancel or drain it. The program must pass its command line on to Beam.", job).At(prepared.Attribute()...)
	case ctx.Err() != nil:
		return nil, problem.New("No template was built", "The build ended early: %w. %w", ctx.Err(), ended)
	case !ran:
		return nil, ended
	}
	content, err := op.read(ctx, draft)
	if gcp.IsNotFound(err) {
		advice := ""
		if exit.Status == nil {
			advice = "It must pass its command line on to Beam, and run a pipeline. Check that it has not launched a job instead. "
		}
		return nil, problem.New("Program wrote no template", "%s%w", advice, exit).At(prepared.Attribute()...)
	} else if err != nil {
		return nil, problem.New("Cannot read what the program wrote", "%s: %w", draft, err)
	}
	return content, op.accept(ctx, content, exit)
}

// pinWorker keeps a job's workers on one image, and a repair on the one that the template had.
func (op *operation) pinWorker(ctx context.Context, prepared *launch.Prepared) {
	r, field := &op.Record, pipeline.Worker.Digest()
	if op.decision.Changes && !op.template.KeepsTags {
		op.Launcher.ForgetImages(ctx, &prepared.Spec)
		r.Worker, r.WorkerDigest = prepared.WorkerImage(), op.Launcher.Resolve(ctx, &prepared.Spec).Text(field)
	}
	prepared.Pin(ctx, pipeline.Version{field: {Text: r.WorkerDigest}})
}

// follow returns once the program has ended, has submitted a job, or has lingered after its template.
func (op *operation) follow(run *launch.Run, draft string) {
	var written time.Time
	for tick := 1; gax.Sleep(run.Running, time.Second) == nil && submitted(run) == ""; tick++ {
		if !written.IsZero() && time.Since(written) > lingering {
			return
		} else if written.IsZero() && tick%5 == 0 && op.lookAtFile(run.Running, draft, "").generation != 0 {
			written = time.Now()
		}
	}
}

func submitted(run *launch.Run) (id string) {
	announced := run.Announcements()
	if i := slices.IndexFunc(announced, func(a launch.Announcement) bool { return a.ID != "" }); i >= 0 {
		return announced[i].ID
	}
	return ""
}

// javaCannotWait is how waitUntilFinish fails in a good program.
const javaCannotWait = "The result of template creation should not be used"

// accept judges by the object, since a good program may fail after it and a bad one exit normally.
func (op *operation) accept(ctx context.Context, content []byte, exit *launch.Exit) error {
	attribute := op.template.Program.Attribute()
	file, err := templatefile.Parse(content)
	if err == nil && file.Kind != templatefile.Classic {
		err = fmt.Errorf("it is a %s", file.Kind)
	}
	if err != nil {
		if exit.Output != "" {
			err = fmt.Errorf("%w. %w", err, exit)
		}
		return problem.New("Program wrote no usable template", "What it wrote cannot be used: %w", err).At(attribute...)
	}
	if exit.Killed {
		op.Warnings = append(op.Warnings, problem.Warn("Program was stopped after it wrote the template",
			"It was still running %s later. The template was published.", lingering).At(attribute...))
	} else if exit.Status != nil && !strings.Contains(exit.Output, javaCannotWait) {
		op.Warnings = append(op.Warnings, problem.Warn("Program failed after it wrote the template",
			"The template was published. %w", exit).At(attribute...))
	}
	if op.Record.Staged = file.StagedFile(); op.Record.Staged != "" && op.lookAtFile(ctx, op.Record.Staged, "").generation == 0 {
		op.Record.Staged = "" // Only one that was seen can be missed.
	}
	op.StagedAt = file.BuiltIn().StagingLocation
	return nil
}
