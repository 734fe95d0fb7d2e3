package launch

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const beamModule = "github.com/apache/beam/sdks/v2"

func (p *Prepared) goCommand(ctx context.Context) (command []string, err error) {
	source := p.Source
	architecture := "amd64"
	if p.Runner != "" {
		architecture = runtime.GOARCH
	} else if p.OnArm() {
		architecture = "arm64"
	}
	binary, worker := source.absolute(source.Binary), ""
	if source.Package != "" {
		if binary, err = p.build(ctx, runtime.GOOS, runtime.GOARCH); err != nil {
			return nil, err
		}
	}
	switch {
	case source.WorkerBinary != "":
		worker = source.absolute(source.WorkerBinary)
	case p.isOwnWorker():
	case builtFor(binary, "linux", architecture):
		worker = binary // Otherwise the SDK compiles the source again, which this machine may not have.
	case source.Package != "":
		if worker, err = p.build(ctx, "linux", architecture); err != nil {
			return nil, err
		}
	}
	if worker == "" {
		return []string{binary}, nil
	}
	return []string{binary, "--worker_binary=" + worker}, nil
}

// isOwnWorker is true for a local run that executes user code in the program's own process.
func (p *Prepared) isOwnWorker() bool {
	environment := p.Values["environment_type"]
	return p.Runner == options.Direct || (p.Runner == options.Prism && environment == "") || (p.Runner != "" && environment == "LOOPBACK")
}

func buildInfo(binary string) (*buildinfo.BuildInfo, error) {
	if _, err := statWithin(binary, maxFileBytes); err != nil {
		return nil, err
	}
	return buildinfo.ReadFile(binary)
}

// platformOf is such as linux/amd64, or "" for what is no Go binary.
func platformOf(binary string) string {
	info, err := buildInfo(binary)
	if err != nil {
		return ""
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	return strings.Trim(settings["GOOS"]+"/"+settings["GOARCH"], "/")
}

func builtFor(binary, system, architecture string) bool {
	return platformOf(binary) == system+"/"+architecture
}

// worker describes the binary that the workers get, unless the launch builds it.
func (s Source) worker() options.Binary {
	attribute, binary := "go.worker_binary", s.Path(s.WorkerBinary)
	if binary == "" {
		attribute, binary = "go.binary", s.Path(s.Binary)
	}
	worker := options.Binary{Attribute: attribute, Platform: platformOf(binary)}
	if worker.Platform == "" {
		return options.Binary{}
	}
	// CGO_ENABLED=1 alone does no harm: the binary may use no C, or be linked statically.
	if file, err := elf.Open(binary); err == nil {
		defer file.Close() //nolint:errcheck // It was only read.
		libraries, _ := file.ImportedLibraries()
		worker.NeedsLibc = len(libraries) > 0
	}
	return worker
}

// goTool runs a go command on the package. A folder is entered first, so that it may be in any module.
func (s Source) goTool(ctx context.Context, system, architecture string, args ...string) *exec.Cmd {
	dir, target := s.WorkingDir, s.Package
	if info, err := os.Stat(s.Path(s.Package)); err == nil && info.IsDir() {
		dir, target = s.Path(s.Package), "."
	}
	cmd := s.tool(ctx, "go", append(args, "--", target)...)
	cmd.Dir = dir
	// The workers' image has its own C library. The program's own variables still win.
	cmd.Env = slices.Concat(os.Environ(), []string{"CGO_ENABLED=0"}, s.environ(), []string{"GOOS=" + system, "GOARCH=" + architecture})
	return cmd
}

func (p *Prepared) build(ctx context.Context, system, architecture string) (string, error) {
	release, err := p.launcher.slots.take(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	binary := filepath.Join(p.dir, "pipeline-"+system+"-"+architecture+map[string]string{"windows": ".exe"}[system])
	cmd := p.Source.goTool(ctx, system, architecture, "build", "-trimpath", "-buildvcs=false", "-o", binary)
	cmd.Env = append(cmd.Env, "GOTMPDIR="+p.dir)
	if output, err := p.run(ctx, cmd); ctx.Err() != nil {
		return "", ctx.Err()
	} else if err != nil {
		return "", problem.New("Cannot build the program", "go build: %w\n\n%s", err, output).At("go", "package")
	}
	return binary, nil
}

type goPackage struct {
	ImportPath, Dir                                       string
	GoFiles, CgoFiles, CFiles, HFiles, SFiles, EmbedFiles []string
	Module                                                *struct {
		Path, Version, GoMod string
		Main                 bool
		Replace              *struct{ Version string }
	}
}

// local is true for source in the user's own tree; go.mod pins the rest.
func (p goPackage) local() bool {
	return p.Module != nil && (p.Module.Main || (p.Module.Replace != nil && p.Module.Replace.Version == ""))
}

func (p goPackage) files() []string {
	names := slices.Concat(p.GoFiles, p.CgoFiles, p.CFiles, p.HFiles, p.SFiles, p.EmbedFiles)
	return append(mapped(names, func(name string) string { return filepath.Join(p.Dir, name) }), p.Module.GoMod)
}

// listPackages downloads nothing, so that a refresh stays quick on a machine that has never built the program.
func (s Source) listPackages(ctx context.Context, architecture string) (packages []goPackage, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	cmd := s.goTool(ctx, "linux", architecture, "list", "-e", "-deps", "-buildvcs=false",
		"-json=ImportPath,Dir,GoFiles,CgoFiles,CFiles,HFiles,SFiles,EmbedFiles,Module")
	cmd.Env = append(cmd.Env, "GOPROXY=off")
	output, err := outputWithin(cmd, maxListBytes)
	if err != nil && (errors.Is(err, errTooMuchOutput) || ctx.Err() != nil) {
		return nil, fmt.Errorf("go list: %w", cmp.Or(ctx.Err(), err))
	} else if err != nil {
		return nil, absentError(fmt.Sprintf("`go list` fails for %q (%v)", s.Package, err))
	}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var listed goPackage
		if err := decoder.Decode(&listed); err != nil {
			return nil, err
		}
		packages = append(packages, listed)
	}
	return packages, nil
}

func (s Source) packageKey() string { return fmt.Sprintf("%q", []any{s.Package, s.WorkingDir, s.Env}) }

func (l *Launcher) goContent(ctx context.Context, source Source) (Content, error) {
	content, err := l.goSources(ctx, source)
	worker := ""
	if err == nil && source.Package != "" && source.WorkerBinary != "" {
		worker, err = l.versionedDigest(ctx, "bytes", source.Path(source.WorkerBinary), bytesDigest)
	}
	if err != nil {
		return Content{}, err
	}
	if worker != "" {
		content.Files = merged(content.Files, map[string]string{filepath.Base(source.WorkerBinary): worker[:8]})
	}
	content.Digest = programDigest(Hash(content.Digest, worker))
	return content, nil
}

// goSources is the binaries, or the package's local source.
func (l *Launcher) goSources(ctx context.Context, source Source) (Content, error) {
	if source.Package == "" {
		binaries := slices.DeleteFunc([]string{source.Path(source.Binary), source.Path(source.WorkerBinary)},
			func(path string) bool { return path == "" })
		return combined(binaries, func(path string) (string, error) { return l.versionedDigest(ctx, "bytes", path, bytesDigest) })
	}
	return l.packages.Get(ctx, source.packageKey(), func() (Content, error) { return source.packageSources(ctx, "amd64") })
}

// packageSources is the local source that a build for Linux on an architecture compiles.
func (s Source) packageSources(ctx context.Context, architecture string) (Content, error) {
	packages, err := s.listPackages(ctx, architecture)
	// The order of the list depends on which dependencies happen to be downloaded.
	slices.SortFunc(packages, func(a, b goPackage) int { return strings.Compare(a.ImportPath, b.ImportPath) })
	var files []string
	for _, listed := range packages {
		if listed.local() {
			files = append(files, listed.files()...)
		}
	}
	if len(files) == 0 {
		return Content{}, cmp.Or[error](err, absentError(fmt.Sprintf("`go list` finds no local source for %q", s.Package)))
	}
	return combined(files, textDigest)
}

// armContent is goContent for a package that is compiled only for Arm.
func armContent(ctx context.Context, source Source) (Content, error) {
	content, err := source.packageSources(ctx, "arm64")
	if err == nil {
		content.Digest = programDigest(Hash(content.Digest, ""))
	}
	return withGap(content, err)
}

// StagedContent is Content for a classic template, with the files of a Go package that only its Arm workers get.
func (l *Launcher) StagedContent(ctx context.Context, spec *Spec) (Content, error) {
	content, err := l.Content(ctx, spec)
	if content.Digest == "" || spec.Source.Package == "" || spec.Source.WorkerBinary != "" || !spec.OnArm() {
		return content, err
	}
	workers, err := armContent(ctx, spec.Source)
	if workers.Digest != "" && workers.Digest != content.Digest {
		workers.Digest = programDigest(Hash(content.Digest, workers.Digest))
	}
	return workers, err
}

const oauth2Module = "golang.org/x/oauth2"

func goSDK(ctx context.Context, source Source) options.SDK {
	versions := map[string]string{}
	if source.Package != "" {
		versions = packageModules(ctx, source)
	} else if info, err := buildInfo(source.Path(source.Binary)); err == nil {
		for _, dependency := range info.Deps {
			versions[dependency.Path] = dependency.Version
		}
	}
	return options.SDK{
		Version: strings.TrimPrefix(versions[beamModule], "v"), OAuth2: strings.TrimPrefix(versions[oauth2Module], "v"), Worker: source.worker(),
	}
}

var requirement = regexp.MustCompile(`(?m)^(?:require)?[ \t]*(\S+)[ \t]+(v\d\S*)`)

// packageModules gives versions by module. It falls back to go.mod, since the list has none for a module that is not downloaded.
func packageModules(ctx context.Context, source Source) map[string]string {
	packages, _ := source.listPackages(ctx, "amd64")
	required, listedVersions, lastRead := map[string]string{}, map[string]string{}, ""
	for _, listed := range packages {
		switch {
		case listed.Module == nil:
		case !listed.Module.Main:
			listedVersions[listed.Module.Path] = listed.Module.Version
		case listed.Module.GoMod != lastRead:
			lastRead = listed.Module.GoMod
			requirements, _ := readText(lastRead)
			for _, match := range requirement.FindAllStringSubmatch(string(requirements), -1) {
				required[match[1]] = match[2]
			}
		}
	}
	return merged(required, listedVersions)
}
