package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// condition is how something that was published was found. What cannot be looked at counts as whole.
type condition struct {
	damage     string
	generation int64
	err        error
}

func (b *Builder) lookAtFile(ctx context.Context, url, checksum string) condition {
	switch object, err := b.Client.Stat(ctx, url); {
	case gcp.IsNotFound(err):
		return condition{damage: url + " has been deleted"}
	case err != nil:
		return condition{err: fmt.Errorf("%s: %w", url, err)}
	case checksum != "" && object.Checksum != "" && object.Checksum != checksum:
		return condition{damage: url + " has been altered", generation: object.Generation}
	default:
		return condition{generation: object.Generation}
	}
}

func (b *Builder) lookAtImage(ctx context.Context, a Artifact) condition {
	switch digest, err := b.Registry.Digest(ctx, a.Image); {
	case errors.Is(err, registry.ErrMissing):
		return condition{damage: "The image " + a.Image + " has been deleted"}
	case err != nil:
		return condition{err: fmt.Errorf("%s: %w", a.Image, err)}
	case digest != a.ImageDigest:
		return condition{damage: "The tag " + a.Image + " has been moved"}
	}
	return condition{}
}

// Refresh looks at all that was published and at the program, side by side, and notes its findings in the record.
// It returns the generation of the object at the path, or 0 if it did not see one.
func (b *Builder) Refresh(ctx context.Context, r *Record, t *Template) (generation int64, warnings problem.List) {
	var file, versioned, side, versionedSide, image, staged condition
	var unreadable error
	var worker string
	var looks sync.WaitGroup
	look := func(wanted bool, into *condition, url, checksum string) {
		if wanted {
			looks.Go(func() { *into = b.lookAtFile(ctx, url, checksum) })
		}
	}
	look(true, &file, r.Path, r.Checksum)
	look(true, &versioned, r.Copy, r.Checksum)
	look(r.SideChecksum != "", &side, r.Path+templatefile.MetadataSuffix, r.SideChecksum)
	look(r.SideChecksum != "", &versionedSide, r.Copy+templatefile.MetadataSuffix, r.SideChecksum)
	look(r.Staged != "", &staged, r.Staged, "")
	if r.ImageDigest != "" {
		looks.Go(func() { image = b.lookAtImage(ctx, r.Artifact) })
	}
	if r.WorkerDigest != "" && !t.KeepsTags && !strings.Contains(r.Worker, "@") {
		looks.Go(func() { worker, _ = b.Registry.Digest(ctx, r.Worker) })
	}
	if r.Findings = (Findings{}); t.Program != nil {
		r.Origin = t.origin()
		r.Content, unreadable = b.contentSince(ctx, r, t)
		r.Content.Files, r.Gap = nil, r.Content.Gap
	}
	looks.Wait()

	r.Damage = cmp.Or(image.damage, file.damage, versioned.damage, side.damage, versionedSide.damage)
	r.Lost = image.damage != "" || (t.Flex == nil && file.damage != "" && versioned.damage != "")
	r.Unstaged, r.Moved = staged.damage != "", worker != "" && worker != r.WorkerDigest
	if err := cmp.Or(file.err, versioned.err, side.err, versionedSide.err, image.err); err != nil {
		warnings = append(warnings, problem.Warn("Cannot check the template", "%w\n\nIt is taken to be as it was published.", err))
	}
	if unreadable != nil && t.Version.Text(pipeline.SourceVersion) == "" {
		warnings = append(warnings, problem.Warn("Cannot check the source for new content", "%w\n\nNew code goes unnoticed until this works. "+
			"Setting `source_version` turns the check off.", unreadable))
	}
	if r.Unstaged && !r.Lost {
		warnings = append(warnings, problem.Warn("Template's staged files are gone", "%s, so no worker of a job from %s can start. Any change "+
			"to the template, as to `triggers`, builds it again. Stage in a folder that nothing clears.", staged.damage, r.Path))
	}
	return file.generation, warnings
}
