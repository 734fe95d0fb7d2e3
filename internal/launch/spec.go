// Package launch submits jobs: from classic and flex templates, and by running Java, Python and Go programs.
package launch

import (
	"maps"
	"path/filepath"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// Spec is all that a launch is made from.
type Spec struct {
	options.Job
	Source Source
	// Secrets are parameters that must never be stored or shown.
	Secrets map[string]string
}

// Location is where the job runs.
func (s *Spec) Location() gcp.Location { return gcp.Location{Project: s.Project, Region: s.Region} }

// Source says where the pipeline comes from. Which fields apply depends on the target.
type Source struct {
	// Template is the path of a classic template or a flex spec.
	Template  string
	Container *Container
	// YAML is a pipeline's text, or its gs:// path.
	YAML  string
	Jinja map[string]string
	// YAMLRelease is the release of Google's template that runs it; "" means the latest.
	YAMLRelease string
	// LaunchOptions steer only a flex launcher.
	LaunchOptions map[string]string

	Jar, MainClass     string
	ClassPath, JVMArgs []string
	File, Module       string
	Binary, Package    string
	WorkerBinary       string
	// Executable is the java command or the Python interpreter.
	Executable string
	WorkingDir string
	Env        map[string]string
	Args       []string
}

// Container is an inline flex spec.
type Container struct {
	Image, Language string
	// Metadata is the text of a metadata file.
	Metadata                                        string
	UsernameSecret, PasswordSecret, CertificatePath string
}

// Attribute leads to the attribute that names the pipeline.
func (s *Spec) Attribute() []string {
	switch source := s.Source; {
	case s.Target == options.Classic:
		return []string{"template_gcs_path"}
	case source.Container != nil:
		return []string{"container_spec"}
	case source.YAML != "":
		return []string{"yaml_pipeline"}
	case s.Target == options.Flex:
		return []string{"container_spec_gcs_path"}
	}
	return []string{string(s.Target)}
}

func inStorage(path string) bool { return strings.HasPrefix(path, "gs://") }

// Path resolves a program's file against its working directory.
func (s Source) Path(file string) string {
	switch {
	case file == "" || strings.Contains(file, "://"):
		return file
	case filepath.IsAbs(file):
		return filepath.Clean(file)
	}
	return filepath.Join(s.WorkingDir, file)
}

// absolute is Path for a command that runs in the working directory. It also keeps a name from being read as a flag.
func (s Source) absolute(file string) string {
	if strings.Contains(file, "://") {
		return file
	}
	absolute, _ := filepath.Abs(s.Path(file)) // It fails only without a current directory, and then so does the launch.
	return absolute
}

func mapped(items []string, convert func(string) string) []string {
	converted := make([]string, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Submission is what distinguishes one launch of a spec from another.
type Submission struct {
	// Labels are the provider's own.
	Labels map[string]string
	// Update replaces the running job of the same name, and Snapshot restores from one.
	Update   bool
	Snapshot string
	Mapping  map[string]string
	// Running names the jobs that an update may replace.
	Running []string
	// StreamingEngine turns the engine on although the options do not.
	StreamingEngine bool
	// Template is where a program is to write its job as a classic template, instead of submitting it.
	Template string

	// jobFile is where a program is to describe its job. A rehearsal has the stub's URL, and a stand-in for Go's worker.
	jobFile, stub, worker string
}

// merged returns the union of maps; later ones win.
func merged(all ...map[string]string) map[string]string {
	union := map[string]string{}
	for _, entries := range all {
		maps.Copy(union, entries)
	}
	return union
}

// plainText undoes what an editor or a checkout on Windows does to a file.
func plainText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}
