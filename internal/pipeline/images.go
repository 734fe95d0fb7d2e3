package pipeline

import (
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// Role is what an image is for.
type Role string

// The roles.
const (
	Worker   Role = "worker"
	Launcher Role = "launcher"
)

// Roles lists them.
var Roles = []Role{Worker, Launcher}

// Digest is the field that has what the image's tag stood for at the launch. In a wanted version, it has what the tag has moved to.
func (r Role) Digest() string { return ImageDigests + "." + string(r) }

// InSpec is the field that names the image, where a flex spec does and the configuration does not.
func (r Role) InSpec() string { return SpecImages + "." + string(r) }

// WorkerImages are the fields by which a configuration can name the workers' image.
var WorkerImages = []string{options.Image, Parameters + "." + options.Image, Parameters + "." + options.Lookup(options.Image).Java}

func isImageDigest(path string) bool { return strings.HasPrefix(path, ImageDigests+".") }

// Repository is an image's reference without its tag and its digest.
func Repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		return image[:colon]
	}
	return image
}

// Pinned is the reference to a digest in an image's repository.
func Pinned(image, digest string) string { return Repository(image) + "@" + digest }

// ShowsPinned reports whether a job's version names its workers' image by digest in a field where the wanted one has a tag.
// That is how a job that was launched by a tag reports it.
func ShowsPinned(path string, running, wanted Version) bool {
	digest, image := running.Text(Worker.Digest()), wanted.Text(path)
	return digest != "" && image != "" && !strings.Contains(image, "@") && running.has(path, Pinned(image, digest))
}

// sameImage reports whether one of WorkerImages only goes between a tag and the digest that the job's workers have.
func sameImage(path string, running, wanted Version) bool {
	digest, image := running.Text(Worker.Digest()), wanted.Text(path)
	if digest != "" && strings.HasSuffix(image, "@"+digest) {
		return Repository(image) == Repository(running.Text(path))
	}
	return ShowsPinned(path, running, wanted) && wanted.Text(Worker.Digest()) == digest
}

// movedTag is the cause for a field of ImageDigests.
func movedTag(path string, running, wanted Version) string {
	image := "its workers' image"
	if path == Launcher.Digest() {
		image = "its launcher's image"
	}
	return "the tag of " + image + " has moved from " + running.Text(path) + " to " + wanted.Text(path)
}
