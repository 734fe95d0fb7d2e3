package resources

import (
	"context"
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
)

// tags lists the images of the running job that go by a tag which the configuration in state still names.
func (s *stored) tags(settings *Settings) lifecycle.Tags {
	if !s.FollowsTags() || s.applied.Stopped || s.applied.keepsTags(settings) {
		return nil
	}
	tags := lifecycle.Tags{}
	if s.applied.Version.Text(pipeline.SourceVersion) == "" { // It stands for all that is in the spec.
		for _, role := range pipeline.Roles {
			tags[role] = s.Version.Text(role.InSpec())
		}
	}
	if slices.ContainsFunc(pipeline.WorkerImages, func(path string) bool { return s.Version.Text(path) != "" }) {
		if previous := s.previous(settings); !namesOtherImage(s.Version, previous.Version) {
			tags[pipeline.Worker] = previous.WorkerImage()
		}
	}
	return tags
}

func namesOtherImage(running, wanted pipeline.Version) bool {
	return slices.ContainsFunc(pipeline.WorkerImages, func(path string) bool { return pipeline.Differs(path, running, wanted) })
}

// keepsTags is true where images are launched as they are written, and a moved tag is no drift.
func (c *config) keepsTags(settings *Settings) bool {
	return slices.Contains(c.skippedRules(settings), options.MovedTag.Name)
}

// addImages goes by what the refresh saw, since Terraform plans again during the apply, and the two must agree.
func (c *config) addImages(ctx context.Context, prior *stored, settings *Settings) {
	running, worker := prior.Version, pipeline.Worker.Digest()
	for role, digest := range prior.Moved {
		inSpec := running.Text(role.InSpec()) != ""
		switch {
		case inSpec && (!c.sameTemplate(prior) || c.Version.Text(pipeline.SourceVersion) != ""):
		case role == pipeline.Worker && namesOtherImage(running, c.Version):
		case settings.Unknown["skip_rules"] || c.attributes.Unknown("skip_rules"):
			c.Version.PutUnknown(role.Digest())
		case !c.keepsTags(settings):
			c.Version.Put(role.Digest(), digest)
		}
	}
	// An imported job shows the digest that its tag stood for. Only the registry can tell that the configured tag is another image.
	showsPinned := func(path string) bool { return pipeline.ShowsPinned(path, running, c.Version) }
	if !running.Adopted() || !slices.ContainsFunc(pipeline.WorkerImages, showsPinned) {
		return
	} else if settings.Offline {
		c.Version.PutUnknown(worker)
		return
	}
	c.Version.Put(worker, running.Text(worker))
	if registry := settings.Launcher.Registry; registry.Watches(c.WorkerImage()) {
		if digest, err := registry.Digest(ctx, c.WorkerImage()); err == nil {
			c.Version.Put(worker, digest)
		}
	}
}

// imagesMayChange is true where a plan must not be refused for an image: the apply may push it, or nobody has asked for the launch,
// and an error would also block a destroy.
func (c *config) imagesMayChange(prior *stored) bool {
	unedited := prior != nil && !(&proposal{prior: prior, wanted: c}).edited()
	return c.planning && (c.sourceUnknown() || c.sourceAnnounced(prior) || unedited)
}
