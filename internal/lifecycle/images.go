package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
)

// Tags has the images whose tags a job is to follow.
type Tags map[pipeline.Role]string

// FollowsTags is true for a job that a moved tag would redeploy.
func (t *Tracked) FollowsTags() bool { return t.Live() && !t.Batch() && !t.Version.Partial() }

// AskAbout starts to read tags, so that SeeTags finds the answers ready.
func (e *Engine) AskAbout(ctx context.Context, tags Tags) {
	for _, image := range e.watched(tags) {
		go e.launcher.Registry.Digest(ctx, image) //nolint:errcheck // SeeTags reports it.
	}
}

func (e *Engine) watched(tags Tags) Tags {
	tags = maps.Clone(tags)
	maps.DeleteFunc(tags, func(_ pipeline.Role, image string) bool {
		return image == "" || strings.Contains(image, "@") || !e.launcher.Registry.Watches(image)
	})
	return tags
}

// SeeTags notes the tags that have moved since the launch. Only a registry's answer can show that.
func (e *Engine) SeeTags(ctx context.Context, t *Tracked, tags Tags) (warnings problem.List) {
	t.Moved, tags = nil, e.watched(tags)
	for _, role := range pipeline.Roles {
		if tags[role] == "" {
			continue
		}
		digest, err := e.launcher.Registry.Digest(ctx, tags[role])
		switch launched := t.Version.Text(role.Digest()); {
		case launched == "": // With nothing known of what the job pulled, today's image is the baseline.
			t.Version.Put(role.Digest(), digest)
		case errors.Is(err, registry.ErrMissing):
			warnings = append(warnings, problem.Warn("An image of job "+t.Name+" has lost its tag", "The tag of its %s image no longer "+
				"exists, so the next launch would fail. The job runs on with %s, which new workers can pull only while the registry keeps it.",
				role, launched))
		case err != nil:
			warnings = append(warnings, problem.Warn("Cannot check an image for a moved tag", "%w. A new %s image for job %s goes unnoticed "+
				"until this works. Adding %q to `skip_rules` turns the check off.", err, role, t.Name, options.MovedTag.Name))
		case digest != launched:
			if t.Moved == nil {
				t.Moved = map[pipeline.Role]string{}
			}
			t.Moved[role] = digest
		}
	}
	return warnings
}

// seeWorkerImage learns the digest that a launch which is not on record gave its workers.
func (t *Tracked) seeWorkerImage(job *pb.Job) {
	if !t.Version.Partial() {
		return
	}
	echo, image, older := ReadReport(job).Echo, options.Lookup(options.Image), options.Lookup(options.LegacyImage)
	if _, digest, pinned := strings.Cut(cmp.Or(echo[image.Java], echo[image.Python], echo[older.Java], echo[older.Python]), "@"); pinned {
		t.Version.Put(pipeline.Worker.Digest(), digest)
	}
}

// checkImages holds the previous version to the images that it ran. Only its workers' can be asked for by digest.
func (e *Engine) checkImages(ctx context.Context, deployed pipeline.Version, back *Wanted) (obstacle string) {
	back.images = maps.Clone(deployed)
	images := e.launcher.Images(ctx, &back.Spec)
	for _, role := range pipeline.Roles {
		image, launched := images[role].Reference, deployed.Text(role.Digest())
		if launched == "" || !e.launcher.Registry.Watches(image) {
			continue
		} else if role == pipeline.Worker {
			image = pipeline.Pinned(image, launched)
		}
		switch digest, err := e.launcher.Registry.Digest(ctx, image); {
		case errors.Is(err, registry.ErrMissing):
			return "the previous version's " + string(role) + " image no longer exists"
		case err == nil && digest != launched:
			return "the tag of the previous version's launcher image, " + image + ", has moved"
		}
	}
	return ""
}
