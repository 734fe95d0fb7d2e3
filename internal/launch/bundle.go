package launch

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// BundleRoot is the folder of a flex template's image that holds the program, as in gcloud's recipe.
const BundleRoot = "/template"

// Bundle is a program that is to go into a flex template's image.
type Bundle struct {
	Spec
	// Paths are Python's further files and folders.
	Paths []string
	// Architecture is the image's, as Go names it.
	Architecture string
}

// Layout is a bundle as the image has it.
type Layout struct {
	Files []File
	// Env has the variables by which Google's launcher finds the program.
	Env map[string]string
	// JavaRelease is the oldest Java that can load the main class, or 0.
	JavaRelease int
	// Warnings are of what may fail at the launch.
	Warnings problem.List
	// Dependencies names a file by which Python asks for packages, or is "".
	Dependencies string
}

// File is one file of a layout.
type File struct {
	// Name is its path below BundleRoot, and Source its local path or its URL.
	Name, Source string
	// Library is set for what seldom changes with the program.
	Library, Executable bool
}

// BundleContent is Content for a bundle.
func (l *Launcher) BundleContent(ctx context.Context, b *Bundle) (Content, error) {
	if b.Source.Package != "" && b.Architecture == "arm64" {
		return armContent(ctx, b.Source)
	} else if b.Target != options.Python {
		return l.Content(ctx, &b.Spec)
	}
	tree := l.pythonBundle(ctx, b)
	content, err := withGap(l.read(ctx, tree.inventory))
	if content.Digest != "" { // The same files may hold several scripts.
		content.Digest = programDigest(Hash(content.Digest, tree.main, tree.setup))
	}
	return content, err
}

// Lacks names a file of the bundle that does not exist, or returns "".
func (b *Bundle) Lacks() string {
	source := b.Source
	files := slices.Concat([]string{".", source.Jar, source.File, source.Binary, b.Values["setup_file"]}, source.ClassPath, b.Paths)
	if strings.HasPrefix(source.Package, ".") || filepath.IsAbs(source.Package) {
		files = append(files, source.Package)
	}
	for _, file := range files {
		if file = source.Path(strings.TrimSuffix(file, "*")); file != "" && !inStorage(file) {
			if _, err := os.Stat(file); os.IsNotExist(err) {
				return file
			}
		}
	}
	return ""
}

// CheckFiles is Lacks as an error.
func (b *Bundle) CheckFiles() error {
	if file := b.Lacks(); file != "" {
		return problem.New("File not found", "%q does not exist. "+relativePaths, file).At(b.Attribute()...)
	}
	return nil
}

// Lay checks a bundle whose files exist, and places them. It leaves out a Go package, which only Pack compiles.
func (l *Launcher) Lay(ctx context.Context, b *Bundle) (layout *Layout, err error) {
	switch {
	case b.Target == options.Java:
		layout, err = l.layJava(ctx, b)
	case b.Target == options.Python:
		layout, err = l.layPython(ctx, b)
	case b.Source.Package == "":
		layout, err = layGo(b, b.Source.Path(b.Source.Binary))
	default:
		layout = &Layout{}
	}
	if err != nil {
		return nil, err
	}
	return layout, layout.dropRepeats(b.Attribute())
}

func (layout *Layout) dropRepeats(attribute []string) (err error) {
	sources := map[string]string{}
	layout.Files = slices.DeleteFunc(layout.Files, func(file File) bool {
		earlier, repeated := sources[file.Name]
		if sources[file.Name] = (Source{}).absolute(file.Source); repeated && earlier != sources[file.Name] {
			err = problem.New("Two files have one name", "%s and %s would both be %s/%s in the image. Rename one, or leave it out.",
				earlier, sources[file.Name], BundleRoot, file.Name).At(attribute...)
		}
		return repeated
	})
	return err
}

// Packed is a layout whose files are all at hand until it is closed.
type Packed struct {
	*Layout
	prepared *Prepared
}

// Pack is Lay with a Go package compiled. The caller closes the result.
func (l *Launcher) Pack(ctx context.Context, b *Bundle) (_ *Packed, err error) {
	p := &Packed{prepared: &Prepared{Spec: b.Spec, launcher: l}}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if err := b.CheckFiles(); err != nil {
		return nil, err
	}
	if err := p.prepared.prepareFolder(ctx); err != nil {
		return nil, err
	}
	if b.Source.Package == "" {
		p.Layout, err = l.Lay(ctx, b)
		return p, err
	}
	binary, err := p.prepared.build(ctx, "linux", b.Architecture)
	if err == nil {
		p.Layout, err = layGo(b, binary)
	}
	return p, err
}

// Dir is a folder for temporary files, which goes even if the provider is killed.
func (p *Packed) Dir() string { return p.prepared.dir }

// Close removes the temporary files.
func (p *Packed) Close() { p.prepared.Close() }

// Read lends a file's content to read, without holding it in memory.
func (p *Packed) Read(ctx context.Context, file File, read func(*io.SectionReader) error) error {
	return p.prepared.launcher.withFile(ctx, file.Source, read)
}

func (l *Launcher) withFile(ctx context.Context, path string, read func(*io.SectionReader) error) error {
	if inStorage(path) {
		object, err := l.stat(ctx, path)
		if err != nil {
			return err
		}
		return read(io.NewSectionReader(l.openObject(ctx, object), 0, object.Size))
	}
	info, err := statWithin(path, maxFileBytes)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(read(io.NewSectionReader(file, 0, info.Size())), file.Close())
}
