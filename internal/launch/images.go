package launch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// Image is a container image that a launch names.
type Image struct {
	Reference string
	// InSpec is set when a flex spec names it, rather than an option of the job.
	InSpec bool
}

// imageParameters are the names under which a flex template may take the workers' image as a parameter of its own.
var imageParameters = []string{options.Image, options.Lookup(options.Image).Java}

// WorkerImage is the one that the job's own options or parameters name, or "".
func (s *Spec) WorkerImage() string {
	if s.Runner != "" || s.Target == options.Classic { // The latter's is fixed when it is built.
		return ""
	}
	return cmp.Or(s.Values[options.Image], s.Values[options.LegacyImage], s.Parameters[imageParameters[0]], s.Parameters[imageParameters[1]])
}

// Images finds those of a launch. Google looks after the ones in its own templates.
func (l *Launcher) Images(ctx context.Context, spec *Spec) map[pipeline.Role]Image {
	images := map[pipeline.Role]Image{}
	if spec.Target == options.Flex && !options.IsGoogleTemplate(spec.templateURL()) {
		if file, _ := l.TemplateOf(ctx, spec.Source); file != nil && file.Kind == templatefile.Flex {
			images[pipeline.Launcher] = Image{strings.TrimSpace(file.Image), true}
			images[pipeline.Worker] = Image{cmp.Or(file.Stated(imageParameters[1])...), true}
		}
	}
	if own := spec.WorkerImage(); own != "" {
		images[pipeline.Worker] = Image{Reference: own}
	}
	maps.DeleteFunc(images, func(_ pipeline.Role, image Image) bool { return image.Reference == "" })
	return images
}

// ForgetImages drops what the tags of a launch were seen to stand for, since this apply may have pushed them.
func (l *Launcher) ForgetImages(ctx context.Context, spec *Spec) {
	for _, image := range l.Images(ctx, spec) {
		l.Registry.Forget(image.Reference)
	}
}

// InspectImages asks the registries about a launch's images, side by side.
func (l *Launcher) InspectImages(ctx context.Context, spec *Spec, facts *options.Facts) {
	var asking sync.WaitGroup
	asking.Go(func() { l.inspectImage(ctx, Image{Reference: spec.WorkerImage()}) }) // It need not wait for the spec.
	images := l.Images(ctx, spec)
	asking.Go(func() { facts.LauncherImage = l.inspectImage(ctx, images[pipeline.Launcher]) })
	if facts.WorkerImage = l.inspectImage(ctx, images[pipeline.Worker]); facts.WorkerImage.Java != "" && spec.Target == options.Java {
		facts.LaunchingJava = l.javaVersion(ctx, spec.Source)
	}
	asking.Wait()
	if container := spec.Source.Container; container != nil && container.UsernameSecret != "" && facts.LauncherImage.Missing {
		facts.LauncherImage.Missing, facts.LauncherImage.Problem = false, "its registry may show it only to the login in `container_spec`"
	}
}

func (l *Launcher) inspectImage(ctx context.Context, image Image) options.ImageFacts {
	facts := options.ImageFacts{Reference: image.Reference, InSpec: image.InSpec}
	if !l.Registry.Watches(image.Reference) {
		return facts
	}
	found, err := l.Registry.Describe(ctx, image.Reference)
	if facts.Missing = errors.Is(err, registry.ErrMissing); err != nil && !facts.Missing {
		facts.Problem = err.Error()
	}
	if facts.Platforms = found.Platforms; found.Config != nil {
		facts.Entrypoint, facts.Described = found.Config.Entrypoint, true
		facts.Python, facts.Java = found.Variable("PYTHON_VERSION"), found.Variable("JAVA_VERSION")
	}
	return facts
}

// Resolve returns the facts of a launch's images, as fields of a version. An image whose registry does not tell has none.
func (l *Launcher) Resolve(ctx context.Context, spec *Spec) pipeline.Version {
	facts := pipeline.Version{}
	for role, image := range l.Images(ctx, spec) {
		_, digest, _ := strings.Cut(image.Reference, "@")
		if digest == "" && l.Registry.Watches(image.Reference) {
			found, _ := l.Registry.Describe(ctx, image.Reference)
			digest = found.Digest
		}
		if facts.Put(role.Digest(), digest); digest != "" && image.InSpec && !isBuiltImage(spec.Source.Template, image.Reference) {
			facts.Put(role.InSpec(), image.Reference)
		}
	}
	return facts
}

// Pin makes the workers pull the digest that facts have, and the launched version record those. Autoscaling pulls a tag again.
func (p *Prepared) Pin(ctx context.Context, facts pipeline.Version) {
	p.images = maps.Clone(facts)
	maps.DeleteFunc(p.images, func(field string, _ pipeline.Value) bool {
		return !slices.ContainsFunc(pipeline.Roles, func(role pipeline.Role) bool { return field == role.Digest() || field == role.InSpec() })
	})
	image, digest := p.launcher.Images(ctx, &p.Spec)[pipeline.Worker], facts.Text(pipeline.Worker.Digest())
	if digest == "" || image.Reference == "" || strings.Contains(image.Reference, "@") {
		return
	}
	pinned := pipeline.Pinned(image.Reference, digest)
	if image.InSpec {
		p.specWorker = pinned
		return
	}
	p.Values, p.Parameters = maps.Clone(p.Values), maps.Clone(p.Parameters)
	for _, name := range []string{options.Image, options.LegacyImage} {
		if p.Values[name] == image.Reference {
			p.Values[name] = pinned
		}
	}
	for _, name := range imageParameters {
		if p.Parameters[name] == image.Reference && p.takes(ctx, name, pinned) {
			p.Parameters[name] = pinned
		}
	}
}

// takes is false if the template's patterns for a parameter may refuse a value.
func (p *Prepared) takes(ctx context.Context, name, value string) bool {
	file, _ := p.launcher.TemplateOf(ctx, p.Source)
	if file == nil {
		return false
	}
	declared, _ := file.Metadata.Parameter(name)
	failed, unusable := declared.Mismatches(value)
	return len(failed)+len(unusable) == 0
}
