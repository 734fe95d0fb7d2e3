package launch

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// maxTemplateBytes is three times the largest job that the service takes.
const maxTemplateBytes = 32 << 20

// Template reads a classic template with its metadata, or a flex spec. If only the metadata file is
// unusable, it returns the template as well as the error.
func (l *Launcher) Template(ctx context.Context, url string) (*templatefile.File, error) {
	// Asked for at once, since a round trip costs more than the request that a flex spec wastes.
	metadataSeen := make(chan struct{})
	go func() {
		defer close(metadataSeen)
		_, _ = l.stat(ctx, url+templatefile.MetadataSuffix)
	}()
	file, err := l.readTemplate(ctx, url)
	<-metadataSeen
	if err != nil || file.Kind != templatefile.Classic {
		return file, err
	}
	side, err := l.readTemplate(ctx, url+templatefile.MetadataSuffix)
	switch {
	case gcp.IsNotFound(err):
		return file, nil
	case err != nil:
		return file, err
	}
	described := *file
	described.Metadata = side.Metadata
	return &described, nil
}

func (l *Launcher) readTemplate(ctx context.Context, url string) (*templatefile.File, error) {
	object, err := l.stat(ctx, url)
	switch {
	case gcp.IsNotFound(err):
		return nil, fmt.Errorf("%s does not exist%.0w", url, err)
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read: %w", url, err)
	case IsAlteredCopy(object):
		return nil, fmt.Errorf("%s has been altered since it was built", url)
	}
	return l.templates.Get(ctx, object, func() (*templatefile.File, error) {
		var content []byte
		if object.Size <= maxTemplateBytes {
			if content, err = l.client.Read(ctx, object, maxTemplateBytes+1); err != nil {
				return nil, fmt.Errorf("%s cannot be read: %w", url, err)
			}
		}
		if max(object.Size, int64(len(content))) > maxTemplateBytes {
			return nil, fmt.Errorf("%s is over the %d MB that the provider reads of a template", url, maxTemplateBytes>>20)
		}
		file, err := templatefile.Parse(content)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be used: %w", url, err)
		}
		file.Steps = nil // The graph is most of the file, and no rule reads it.
		return file, nil
	})
}

// File is the inline spec as a spec file would have it.
func (c *Container) File() (*templatefile.File, error) {
	file := &templatefile.File{Kind: templatefile.Flex, Language: strings.ToUpper(c.Language), Image: c.Image}
	if c.Metadata == "" {
		return file, nil
	}
	parsed, err := templatefile.Parse([]byte(c.Metadata))
	if err != nil {
		return nil, problem.New("Unusable metadata", "This must be the text of a template metadata file, but %w.", err).At("container_spec",
			"metadata")
	}
	file.Metadata = parsed.Metadata
	return file, nil
}

// TemplateOf returns what is known of a source's template; nil for a program.
func (l *Launcher) TemplateOf(ctx context.Context, source Source) (*templatefile.File, error) {
	switch {
	case source.Container != nil:
		return source.Container.File()
	case source.YAML != "":
		return &templatefile.File{Kind: templatefile.Flex, Language: "YAML"}, nil
	case options.Bucket(source.Template) != "":
		return l.Template(ctx, source.Template)
	}
	return nil, nil
}

// LaunchedTemplate returns the template whose defaults a running job has, or nil if that cannot be read any more.
// The spec must name the same one. New content at its path is a change by itself, unless source_version stands for it.
func (l *Launcher) LaunchedTemplate(ctx context.Context, spec *Spec, running pipeline.Version) *templatefile.File {
	if spec.Source.Container != nil {
		file, _ := spec.Source.Container.File()
		return file
	}
	url, launched := spec.templateURL(), ""
	switch release := running.Text(pipeline.Release); {
	case spec.FollowsLatest() && release != "":
		url = spec.PinnedTo(release)
	case spec.FollowsLatest():
		launched = cmp.Or(running.Text(pipeline.ReleaseDigest), "unknown")
	case !options.IsGoogleTemplate(url) && running.Text(pipeline.SourceVersion) != "":
		launched = cmp.Or(running.Text(pipeline.Content), "unknown")
	}
	if digest, _ := l.ObjectDigest(ctx, url); launched != "" && digest != launched {
		return nil
	}
	file, _ := l.Template(ctx, url)
	return file
}

// Describe returns a template's mode and language, as far as it states them.
func Describe(file *templatefile.File) (mode options.Mode, language options.Target) {
	if file == nil {
		return "", ""
	}
	mode = map[string]options.Mode{"JOB_TYPE_BATCH": options.Batch, "JOB_TYPE_STREAMING": options.Streaming}[file.JobType]
	if mode == "" && file.Metadata.Streaming {
		mode = options.Streaming
	}
	return mode, map[string]options.Target{"JAVA": options.Java, "PYTHON": options.Python, "YAML": options.Python,
		"GO": options.Go}[file.Language]
}
