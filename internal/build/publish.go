package build

import (
	"context"
	"maps"
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

const maxEarlier = 10

// Outcome is what an apply leaves.
type Outcome struct {
	Record Record
	// Generation is that of the object at the path, if it was written.
	Generation int64
	// StagedAt is where a classic template that was just built has its files.
	StagedAt string
	Warnings problem.List
}

// operation is one apply. Its record starts as a copy of the prior one.
type operation struct {
	*Builder
	Outcome
	template *Template
	decision Decision
}

// Apply carries a decision out. The object at the path is written last, so a failure leaves it as it was.
func (b *Builder) Apply(ctx context.Context, prior Record, t *Template, d Decision) (Outcome, error) {
	op := &operation{Builder: b, Outcome: Outcome{Record: prior}, template: t, decision: d}
	r := &op.Record
	r.Findings = Findings{}
	if r.note(t); !d.Writes {
		return op.Outcome, nil
	}
	if d.Changes {
		r.Artifact, r.Earlier = Artifact{}, slices.DeleteFunc(append([]Artifact{prior.Artifact}, prior.Earlier...), func(a Artifact) bool {
			return a.Inputs == ""
		})
	}
	var content []byte
	var err error
	if t.Flex != nil {
		content, err = op.flexSpec(ctx)
	} else {
		content, err = op.classicFile(ctx, prior)
	}
	if err == nil {
		err = op.publish(ctx, content, prior)
	}
	r.Earlier = slices.DeleteFunc(slices.Clone(r.Earlier), func(a Artifact) bool { return a.Inputs == r.Inputs })
	r.Earlier = r.Earlier[:min(len(r.Earlier), maxEarlier)]
	return op.Outcome, err
}

// readInputs comes before each build. A repair keeps the names that jobs go by, so it must not put other code under them.
func (op *operation) readInputs(ctx context.Context) error {
	t, r := op.template, &op.Record
	if err := op.checkFiles(); err != nil {
		return err
	}
	content, _ := op.freshContent(ctx, t)
	expected := r.Version.Text(pipeline.Content)
	if op.decision.Changes {
		expected = op.decision.Content.Digest
	}
	held := t.IsHeld() || (!op.decision.Changes && t.Version.Text(pipeline.SourceVersion) == "")
	if held && expected != "" && content.Digest != "" && content.Digest != expected {
		return problem.New("Program changed since the plan", "The plan was for content with the digest %s, which now has the digest %s. "+
			"Nothing was published. Plan again. If this apply builds the program, set `source_version`.", expected, content.Digest)
	}
	if op.decision.Changes {
		r.Version = t.Version.Asked()
		r.Libraries, _ = t.Program.Source.Libraries()
		op.noteContent(content)
		if t.Flex == nil && t.Version.Text(pipeline.Interpreter) != "" {
			r.Version.Put(pipeline.Beam, op.Launcher.SDK(ctx, &t.Program.Spec).Version)
		}
		r.Inputs = r.inputs()
	}
	return nil
}

func (op *operation) checkFiles() error {
	t := op.template
	if t.Flex != nil {
		if err := t.Program.CheckFiles(); err != nil {
			return err
		}
	}
	if library := op.Record.LostLibrary(t); library != "" {
		return problem.New("File not found", "The last build had a dependency at %q, where nothing is left. If the program no longer needs "+
			"it, take it out of `class_path` or the JAR's manifest, or apply with `-replace`.", library).At(t.Program.Attribute()...)
	}
	return nil
}

func (op *operation) noteContent(content launch.Content) {
	content.Files = nil
	op.Record.Version = maps.Clone(op.Record.Version)
	content.AddTo(op.Record.Version)
}

// earlier finds a build of the same inputs.
func (op *operation) earlier() (Artifact, bool) {
	r := &op.Record
	if i := slices.IndexFunc(r.Earlier, func(a Artifact) bool { return a.Inputs == r.Inputs }); i >= 0 && op.decision.Changes {
		return r.Earlier[i], true
	}
	return Artifact{}, false
}

func (op *operation) publish(ctx context.Context, content []byte, prior Record) error {
	t, r, side := op.template, &op.Record, op.template.sideFile()
	if r.Checksum, r.SideChecksum = gcp.Checksum(content), ""; side != nil {
		r.SideChecksum = gcp.Checksum(side)
	}
	if op.decision.Renames {
		r.Copy = launch.CopyPath(t.Path, content, side)
	}
	defer op.Launcher.Forget(launch.Source{Template: r.Copy})
	defer op.Launcher.Forget(launch.Source{Template: t.Path})
	for _, file := range []struct {
		url     string
		content []byte
	}{{r.Copy + templatefile.MetadataSuffix, side}, {r.Copy, content}, {t.Path + templatefile.MetadataSuffix, side}} {
		if file.content == nil {
			continue
		} else if found, _ := op.Client.Stat(ctx, file.url); found.Checksum == gcp.Checksum(file.content) {
			continue
		}
		if _, err := op.Client.WriteJSON(ctx, file.url, file.content); err != nil {
			return cannotWrite(file.url, err)
		}
	}
	// Even the same bytes are written: the new generation keeps the destroy of a replaced resource from removing them.
	written, err := op.Client.WriteJSON(ctx, t.Path, content)
	if op.Generation = written.Generation; err != nil {
		return cannotWrite(t.Path, err)
	}
	if prior.SideChecksum != "" && side == nil && prior.Path == t.Path {
		if err := op.RemoveMetadata(ctx, t.Path); err != nil {
			return problem.New("Cannot delete the metadata", "%s%s: %w", prior.Path, templatefile.MetadataSuffix, err)
		}
	}
	return nil
}

func cannotWrite(url string, err error) error {
	advice := ""
	if bucket, _ := gcp.SplitURL(url); gcp.IsNotFound(err) {
		advice = "\n\nThe bucket " + bucket + " does not exist."
	} else if gcp.IsDenied(err) {
		advice = "\n\nThe provider's caller needs roles/storage.objectUser on the bucket " + bucket + "."
	}
	return problem.New("Cannot write the template", "%s: %w%s", url, err, advice).At("gcs_path")
}

// Remove deletes a template, and its metadata file if it is described by one. One of another generation is another resource's by now.
func (b *Builder) Remove(ctx context.Context, path string, described bool, generation int64) error {
	object, err := b.Client.Stat(ctx, path)
	switch {
	case gcp.IsNotFound(err):
		err = nil
	case err != nil || object.Generation != generation:
		return err
	default:
		err = b.Client.Delete(ctx, object)
	}
	if err != nil || !described {
		return err
	}
	return b.RemoveMetadata(ctx, path)
}

// RemoveMetadata deletes the file beside a classic template.
func (b *Builder) RemoveMetadata(ctx context.Context, path string) error {
	return b.removeFile(ctx, path+templatefile.MetadataSuffix)
}

func (b *Builder) removeFile(ctx context.Context, url string) error {
	object, err := b.Client.Stat(ctx, url)
	if gcp.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return b.Client.Delete(ctx, object)
}
