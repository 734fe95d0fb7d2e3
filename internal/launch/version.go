package launch

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// Fields is the version that a launch of the spec would run, as far as the spec alone says.
func (s *Spec) Fields() pipeline.Version {
	v := pipeline.Version{}
	s.putSource(v)
	s.putOptions(v)
	for path, value := range v {
		value.Private = s.MayBeSecret(path)
		v[path] = value
	}
	v.PutMap(pipeline.Parameters, s.Parameters)
	v.PutMap("labels", s.Labels)
	s.PutSecretNames(v)
	return v
}

// PutSecretNames lists the write-only parameters in a wanted version.
func (s *Spec) PutSecretNames(v pipeline.Version) {
	for name, text := range s.Secrets {
		v.PutSecret(name, text)
	}
}

func (s *Spec) putSource(v pipeline.Version) {
	source, program := s.Source, string(s.Target)+"."
	v.Put(s.Attribute()[0], cmp.Or(options.CanonicalTemplate(source.Template), pipeline.Canonical(source.YAML)))
	v.Put("jinja_variables", canonicalMap(source.Jinja))
	if release := ReleaseName(source.YAMLRelease); release != "latest" {
		v.Put(pipeline.YAMLRelease, release)
	}
	if c := source.Container; c != nil {
		v.Put("container_spec.image", c.Image)
		v.Put("container_spec.sdk_language", strings.ToUpper(c.Language))
	}
	if !s.Target.IsProgram() {
		return
	}
	v.Put(program+"main_class", source.MainClass)
	v.Put(program+"args", options.Encode(mapped(source.Args, pipeline.Canonical)))
	v.Put(program+"jvm_args", options.Encode(mapped(source.JVMArgs, pipeline.Canonical)))
	v.Put(program+"env", canonicalMap(source.Env))
	v.Put(program+"worker_binary", baseName(source.WorkerBinary))
	here, _ := os.Getwd()
	relative := func(file string) string {
		if within, err := filepath.Rel(here, file); err == nil {
			return filepath.ToSlash(within)
		}
		return filepath.ToSlash(file)
	}
	if s.Target == options.Python {
		v.Put(pipeline.Interpreter, relative(source.executable(source.interpreter())))
	}
	relatives := map[string]string{}
	for field, files := range s.localPaths() {
		v.Put(field, strings.Join(mapped(files, filepath.ToSlash), "\n"))
		relatives[field] = options.Encode(mapped(files, relative))
	}
	v.Put(pipeline.Folder, Hash(options.Encode(relatives))[:12])
}

// localPaths has, by field, the files that a program's content is read from.
func (s *Spec) localPaths() map[string][]string {
	source, program, paths := s.Source, string(s.Target)+".", map[string][]string{}
	for field, files := range map[string][]string{
		program + "jar": {source.Jar}, program + "class_path": source.ClassPath, program + "file": {source.File},
		program + "module": {source.Module}, program + "binary": {source.Binary}, program + "package": {source.Package},
		"requirements_file": {s.Values["requirements_file"]}, "setup_file": {s.Values["setup_file"]},
		"extra_packages": options.DecodeList(s.Values["extra_packages"]),
	} {
		if len(files) > 0 && files[0] != "" {
			paths[field] = mapped(files, source.Path)
		}
	}
	return paths
}

// baseName drops the folder of a local file.
func baseName(file string) string {
	if file == "" || strings.Contains(file, "://") {
		return file
	}
	return filepath.Base(file)
}

func canonicalMap(entries map[string]string) string {
	canonical := map[string]string{}
	for key, text := range entries {
		canonical[key] = pipeline.Canonical(text)
	}
	return options.Encode(canonical)
}

func (s *Spec) putOptions(v pipeline.Version) {
	for name, value := range s.Meaning() {
		switch {
		case name == options.Experiments, name == options.ServiceOptions:
			v.PutMap(name, toggleValues(value))
		case name == options.Additional:
			v.Put(name, canonicalMap(options.DecodeMap(value)))
		case name == filesToStage: // Their folder is the checkout's.
			v.Put(name, options.Encode(mapped(options.DecodeList(value), baseName)))
		case !pipeline.Lookup(name).Local:
			v[name] = pipeline.Value{Text: value, Soft: slices.Contains(s.Derived, name)}
		}
	}
	// A template's language is not read for a plan with no changes, so it must not count here.
	asked := s.Job
	if !s.Target.IsProgram() {
		asked.Language = ""
	}
	if delete(v, options.StreamingEngine); s.Mode != options.Batch && asked.UsesStreamingEngine() {
		v[options.StreamingEngine] = pipeline.Value{Text: "true", Soft: s.Values[options.StreamingEngine] == ""}
	}
}

// toggleValues indexes experiments or service options by name. Streaming Engine is a field of its own.
func toggleValues(list string) map[string]string {
	values := map[string]string{}
	for _, item := range options.DecodeList(list) {
		if name := options.ToggleName(item); name != "enable_streaming_engine" {
			values[name] += item + ","
		}
	}
	return values
}

// Launched is the version that a job submitted from p runs: the wanted one, with what was found out on the way.
func (p *Prepared) Launched(wanted pipeline.Version) pipeline.Version {
	v := wanted.Asked()
	v.ForgetLaunch()
	v.PutSecretKeys(wanted)
	p.Content.AddTo(v)
	maps.Copy(v, p.images)
	v.Put(pipeline.ReleaseDigest, p.release)
	if p.Target == options.Python {
		v.Put(pipeline.Beam, p.SDK.Version)
	}
	if p.Mode != options.Batch && p.UsesStreamingEngine() {
		v.Put(pipeline.Engine, "true")
	}
	return v
}

// GetsEngine reports whether a streaming job from the spec's template is on Streaming Engine without asking for it.
func (s *Spec) GetsEngine(template *templatefile.File) bool {
	job, builtIn := s.Job, template.BuiltIn()
	if template != nil {
		_, job.Language = Describe(template)
	}
	inherited := options.Job{Target: s.Target, Values: options.Values{options.Experiments: options.Encode(builtIn.Experiments)}}
	return job.UsesStreamingEngine() || builtIn.StreamingEngine || inherited.UsesStreamingEngine()
}
