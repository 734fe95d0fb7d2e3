package build

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
)

// CheckImage finds at plan what would fail a build of files that exist, or a launch from it.
func (b *Builder) CheckImage(ctx context.Context, t *Template) problem.List {
	layout, err := b.Launcher.Lay(ctx, t.Program)
	if err != nil {
		return problem.List{problem.From(err, "Cannot read the program")}
	}
	return append(layout.Warnings, t.Flex.Recipe.checkGoogleBase(layout)...)
}

// flexSpec returns the spec, once its image is in the registry.
func (op *operation) flexSpec(ctx context.Context) ([]byte, error) {
	t, r := op.template, &op.Record
	if t.Program == nil {
		r.Image = t.Flex.Image
	} else if op.decision.Builds {
		if err := op.provideImage(ctx); err != nil {
			return nil, err
		}
		op.Registry.Forget(r.Image)
	}
	return t.spec(r.Image), nil
}

func (op *operation) provideImage(ctx context.Context) error {
	r := &op.Record
	if !op.decision.Changes {
		if kept, err := op.retag(ctx, r.Artifact); kept || err != nil {
			return err
		}
	}
	if err := op.readInputs(ctx); err != nil {
		return err
	}
	if a, found := op.earlier(); found {
		if kept, err := op.retag(ctx, a); kept || err != nil {
			r.Artifact = a
			return err
		}
	}
	return op.buildImage(ctx)
}

// retag reports whether an image is in the registry still, and gives it its tag back if it has lost that.
// Only the registry's word counts against it, since a new build may be another image, and restart jobs.
func (op *operation) retag(ctx context.Context, a Artifact) (kept bool, err error) {
	tag, err := name.NewTag(a.Image)
	if err != nil {
		return false, err
	}
	found, err := remote.Get(tag.Digest(a.ImageDigest), op.Registry.Options(ctx)...)
	if hasStatus(err, http.StatusNotFound) {
		return false, nil
	} else if err == nil {
		err = remote.Push(tag, found, op.Registry.Options(ctx)...)
	}
	return err == nil, cannotPush(a.Image, err)
}

func cannotPush(image string, err error) error {
	if err == nil {
		return nil
	}
	return problem.New("Cannot push the image", "%s: %w%s", image, err, adviceOn(err, "Writer")).At("repository")
}

// buildImage makes a lost image again on the base that it had, and under its tag, which the spec and so the jobs go by.
func (op *operation) buildImage(ctx context.Context) error {
	t, r := op.template, &op.Record
	packed, err := op.Launcher.Pack(ctx, t.Program)
	if err != nil {
		return err
	}
	defer packed.Close()
	if r.Version.Text(pipeline.Content) == "" { // A Go package may have been listable only since its build.
		content, _ := op.freshContent(ctx, t)
		op.noteContent(content)
	}
	if refusals := t.Flex.Recipe.checkGoogleBase(packed.Layout).Errors(); len(refusals) > 0 {
		return refusals[0]
	}
	base, pinned, err := op.openBase(ctx, cmp.Or(r.Base, BaseImage(t.Flex.Recipe.Base)))
	if hasStatus(err, http.StatusNotFound) && r.Base != "" {
		base, pinned, err = op.openBase(ctx, BaseImage(t.Flex.Recipe.Base))
	}
	if err != nil {
		return err
	}
	image, err := assemble(ctx, base, packed, t.Flex.Recipe)
	if err != nil {
		return problem.From(err, "Cannot build the image")
	}
	digest, err := image.Digest()
	if err != nil {
		return problem.From(err, "Cannot build the image")
	}
	r.Image, r.ImageDigest, r.Base = cmp.Or(r.Image, t.Flex.Recipe.Repository+":"+digest.Hex[:launch.BuiltTagLength]), digest.String(), pinned
	tag, err := name.NewTag(r.Image)
	if err == nil {
		err = remote.Write(tag, image, op.Registry.Options(ctx)...)
	}
	return cannotPush(r.Image, err)
}

func (op *operation) openBase(ctx context.Context, base string) (image v1.Image, pinned string, err error) {
	platform := v1.Platform{OS: "linux", Architecture: op.template.Program.Architecture}
	ref, err := name.ParseReference(base)
	var found *remote.Descriptor
	var config *v1.ConfigFile
	if err == nil {
		found, err = remote.Get(ref, append(op.Registry.Options(ctx), remote.WithPlatform(platform))...)
	}
	if err == nil {
		image, err = found.Image()
	}
	if err == nil {
		config, err = image.ConfigFile()
	}
	if err != nil {
		return nil, "", problem.New("Cannot read the base image", "%s: %w%s", base, err, adviceOn(err, "Reader")).At("base_image")
	}
	if has := cmp.Or(config.OS, platform.OS) + "/" + cmp.Or(config.Architecture, platform.Architecture); has != platform.String() {
		return nil, "", problem.New("Base image is for another platform", "%s is for %s, and the image is to be for %s. Choose another base, "+
			"or set `architecture`.", base, has, platform).At("base_image")
	}
	return image, ref.Context().Digest(found.Digest.String()).String(), nil
}

func hasStatus(err error, statuses ...int) bool {
	refusal, refused := errors.AsType[*transport.Error](err)
	return refused && slices.Contains(statuses, refusal.StatusCode)
}

func adviceOn(err error, role string) string {
	switch {
	case hasStatus(err, http.StatusUnauthorized, http.StatusForbidden):
		return "\n\nIn Artifact Registry the provider's caller needs the role Artifact Registry " + role + ". Any other registry is called " +
			"as `docker login` has set up, and with no login if the credential helper in Docker's configuration is not installed."
	case hasStatus(err, http.StatusNotFound):
		return "\n\nCheck the name, and that the repository exists."
	}
	return ""
}

// assemble follows gcloud's recipe: files and variables are added, and all else is the base's. Libraries get a layer of their own.
func assemble(ctx context.Context, base v1.Image, packed *launch.Packed, recipe Recipe) (v1.Image, error) {
	file, err := base.ConfigFile()
	if err != nil {
		return nil, err
	}
	config, inherited := *file.Config.DeepCopy(), registry.Image{Config: &file.Config}
	if err := checkJava(packed.Layout, recipe.Base, inherited.Variable("JAVA_VERSION")); err != nil {
		return nil, err
	}
	variables := maps.Clone(packed.Env)
	if own, further := variables["PYTHONPATH"], inherited.Variable("PYTHONPATH"); own != "" && further != "" {
		variables["PYTHONPATH"] = own + ":" + further
	}
	maps.Copy(variables, recipe.Env)
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		config.Env = slices.DeleteFunc(config.Env, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })
		config.Env = append(config.Env, variable+"="+variables[variable])
	}
	mediaType := types.DockerLayer
	if kind, _ := base.MediaType(); kind == types.OCIManifestSchema1 {
		mediaType = types.OCILayer
	}
	var additions []mutate.Addendum
	for _, libraries := range []bool{true, false} {
		files := slices.DeleteFunc(slices.Clone(packed.Files), func(file launch.File) bool { return file.Library != libraries })
		if len(files) == 0 {
			continue
		}
		layer, err := writeLayer(ctx, packed, files, mediaType)
		if err != nil {
			return nil, err
		}
		additions = append(additions, mutate.Addendum{
			Layer: layer, History: v1.History{Created: v1.Time{Time: epoch}, CreatedBy: "terraform-provider-dataflow"},
		})
	}
	image, err := mutate.Append(base, additions...)
	if err != nil {
		return nil, err
	}
	return mutate.Config(image, config)
}
