package launch

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// StaticFacts fills in what the rules can know of a source without reading anything.
func (s *Spec) StaticFacts(facts *options.Facts) {
	facts.SourcePath, facts.TemplateURL, facts.Secrets = s.Attribute(), s.Source.Template, s.Secrets
	facts.LaunchOptions, facts.Args = s.Source.LaunchOptions, s.Source.Args
	if s.Source.Container != nil {
		facts.InlineImage = s.Source.Container.Image
	}
	if inStorage(s.Source.YAML) {
		facts.TemplateURL = s.Source.YAML
	} else {
		facts.YAML, facts.Jinja = plainText(s.Source.YAML), len(s.Source.Jinja) > 0
	}
	if !s.Target.IsProgram() {
		facts.RequestBytes = len(options.Encode(s.templateParameters()))
	} else {
		facts.CommandLine, facts.RemoteFiles = s.commandLine(runtime.GOOS), s.remoteFiles()
	}
}

// remoteFiles lists the attributes with a URL that neither the provider nor Beam would fetch.
func (s *Spec) remoteFiles() (attributes []string) {
	source, program := s.Source, string(s.Target)+"."
	for attribute, file := range map[string]string{
		program + "jar": strings.TrimPrefix(source.Jar, "gs://"), program + "file": strings.TrimPrefix(source.File, "gs://"),
		program + "binary": source.Binary, program + "worker_binary": source.WorkerBinary, program + "working_dir": source.WorkingDir,
		"setup_file": s.Values["setup_file"], "requirements_file": s.Values["requirements_file"],
	} {
		if strings.Contains(file, "://") {
			attributes = append(attributes, attribute)
		}
	}
	slices.Sort(attributes)
	return attributes
}

// Inspect adds what the buckets and the local files show. What cannot be read stays unknown.
func (l *Launcher) Inspect(ctx context.Context, spec *Spec, facts *options.Facts) {
	facts.MissingFiles = spec.missingFiles()
	if spec.Runner != "" {
		return
	}
	for _, bucket := range spec.WorkBuckets() {
		found, err := l.bucket(ctx, bucket)
		if gcp.IsNotFound(err) {
			facts.MissingBuckets = append(facts.MissingBuckets, bucket)
		} else if found.SoftDeletes {
			facts.SoftDeleteBuckets = append(facts.SoftDeleteBuckets, bucket)
		}
	}
	facts.StagingExpiry = l.stagingExpiry(ctx, spec)
}

func (l *Launcher) bucket(ctx context.Context, name string) (gcp.Bucket, error) {
	return l.buckets.Get(ctx, name, func() (gcp.Bucket, error) { return l.client.Bucket(ctx, name) })
}

// stagingExpiry finds the first lifecycle rule to delete the job's staged files, if one does.
func (l *Launcher) stagingExpiry(ctx context.Context, spec *Spec) *options.StagingExpiry {
	template, _ := l.TemplateOf(ctx, spec.Source)
	return l.ExpiryAt(ctx, spec, spec.StagedAt(template, spec.templateParameters()))
}

// ExpiryAt is stagingExpiry for a folder.
func (l *Launcher) ExpiryAt(ctx context.Context, spec *Spec, location string) (first *options.StagingExpiry) {
	if options.Bucket(location) == "" || options.IsGoogleTemplate(location) {
		return nil
	}
	bucket, _ := l.bucket(ctx, options.Bucket(location))
	for _, rule := range bucket.Expiries {
		if spec.MatchesStaged(location, rule.Prefixes, rule.Suffixes) && (first == nil || rule.Days < first.Days) {
			first = &options.StagingExpiry{Location: location, Days: rule.Days}
		}
	}
	return first
}

// missingFiles maps attributes to the local files that they name and that do not exist.
func (s *Spec) missingFiles() map[string]string {
	missing := map[string]string{}
	for attribute, files := range map[string][]string{
		"working_dir": {"."}, "jar": {s.Source.Jar}, "file": {s.Source.File}, "binary": {s.Source.Binary},
		"worker_binary":     {s.Source.WorkerBinary},
		"requirements_file": {s.Values["requirements_file"]}, "setup_file": {s.Values["setup_file"]},
		"extra_packages": options.DecodeList(s.Values["extra_packages"]),
	} {
		for _, file := range files {
			if _, err := os.Stat(s.Source.Path(file)); os.IsNotExist(err) && file != "" && !strings.Contains(file, "://") {
				missing[string(s.Target)+"."+attribute] = strconv.Quote(s.Source.Path(file))
			}
		}
	}
	return missing
}

// Lacks names a local file or a command without which the program cannot be launched from this machine, or returns "".
func (s *Spec) Lacks() string {
	missing := s.missingFiles()
	if attributes := slices.Sorted(maps.Keys(missing)); len(attributes) > 0 {
		return missing[attributes[0]]
	}
	command := ""
	switch {
	case s.Target == options.Java:
		command = cmp.Or(s.Source.Executable, "java")
	case s.Target == options.Python:
		command = s.Source.interpreter()
	case s.Source.Package != "":
		command = "go"
		if dir := s.Source.Package; strings.HasPrefix(dir, ".") || filepath.IsAbs(dir) {
			if _, err := os.Stat(s.Source.Path(dir)); os.IsNotExist(err) {
				return strconv.Quote(s.Source.Path(dir))
			}
		}
	}
	if _, err := exec.LookPath(s.Source.executable(command)); err != nil && command != "" {
		return "the command " + strconv.Quote(command)
	}
	return ""
}
