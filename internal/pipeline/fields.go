// Package pipeline records what a job runs, compares that with what it should run, and decides what follows.
// It is pure: it knows neither Terraform nor the network.
package pipeline

import (
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// Class is what a change to a field needs.
type Class int

// The classes, least disruptive first.
const (
	// Setting is for the provider or the launcher. No job runs it.
	Setting Class = iota
	// Fact is something found out about a launch, rather than asked of it. It only qualifies the other fields.
	Fact
	// NextLaunch is fixed at launch, and not worth a restart.
	NextLaunch
	// InFlight is set on a running Streaming Engine job. Any other job treats it as Restart.
	InFlight
	// Restart redeploys a streaming job. A batch job keeps it for its next run.
	Restart
	// Incompatible is a Restart that a replacement job cannot carry.
	Incompatible
	// Rerun is a Restart that also runs a batch job again.
	Rerun
	// Replace makes the resource another pipeline.
	Replace
)

// Field says how one path of a Version is treated.
type Field struct {
	Class Class
	// Private is free text that may be secret, and so is stored as a hash.
	Private bool
	// Local is a path on Terraform's machine. It only says where to find the Content.
	Local bool
}

// Paths that code refers to. Those with a space are no attribute.
//
//nolint:gosec // They name attributes, and hold no credentials.
const (
	Parameters     = "parameters"
	Secrets        = "parameters_wo"
	SecretsVersion = "parameters_wo_version"
	SourceVersion  = "source_version"
	FromSnapshot   = "create_from_snapshot"
	Interpreter    = "python.interpreter"
	YAMLRelease    = "yaml_release"
	DesiredState   = "desired_state"

	// Content is the digest of the source, and Files has one for each of its parts.
	Content = "source content"
	Files   = "source files"
	// FormerContent is the same content's digest by the method of an earlier release, if that launched the job.
	FormerContent = "former digest"
	// AbsentParts counts the optional parts of the content that did not exist.
	AbsentParts = "absent parts"
	// Folder holds the Local fields relative to the configuration, and so is the same in every checkout.
	Folder = "relative paths"
	// Engine is "true" or "false" once it is known whether the job is on Streaming Engine. In a wanted version it is
	// "true" if the job gets the engine without asking.
	Engine = "on engine"
	// Release is the one of Google's templates that `latest` stood for, and ReleaseDigest that file's digest.
	Release       = "template release"
	ReleaseDigest = "template digest"
	// Beam is the version of a Python interpreter's SDK.
	Beam = "beam version"
	// ImageDigests and SpecImages are maps by Role.
	ImageDigests = "image digests"
	SpecImages   = "spec images"
	// SecretKeys lists the write-only parameters that the job was given, where that is known.
	SecretKeys = "write-only names"
	// OptionsDeferred is set once the recorded additional_pipeline_options wait for the next launch.
	OptionsDeferred = "options deferred"
	// Implied is, in a wanted version, a map of the values that the job is known to get for options that are left unset.
	Implied = "implied values"

	// RunPrint and RestartPrint are all that is known of a launch whose apply did not finish. See Fingerprint.
	RunPrint     = "run fingerprint"
	RestartPrint = "restart fingerprint"
	// FirstFingerprint is a wanted version's fingerprint as release 0.1.0 computed it.
	FirstFingerprint = "first fingerprint"
)

// fields has every path that is not a Setting or in the catalog of options. A map's entries are under its path and a dot.
// The attributes of a program are here without their `java.`, `python.` or `go.`.
var fields = map[string]Field{
	"name":        {Class: Replace},
	"name_prefix": {Class: Replace},
	"project":     {Class: Replace},
	"region":      {Class: Replace},
	"runner":      {Class: Replace},

	// A whole object is a field only while it is unknown.
	"java":            {Class: Rerun},
	"python":          {Class: Rerun},
	"go":              {Class: Rerun},
	options.Advanced:  {Class: Restart},
	"default_options": {Class: Restart},

	"template_gcs_path":       {Class: Rerun},
	"container_spec_gcs_path": {Class: Rerun},
	"container_spec.image":    {Class: Rerun},
	"yaml_pipeline":           {Class: Rerun, Private: true},
	YAMLRelease:               {Class: Rerun},
	"jinja_variables":         {Class: Rerun, Private: true},
	"jar":                     {Class: Rerun, Local: true},
	"class_path":              {Class: Rerun, Local: true},
	"file":                    {Class: Rerun, Local: true},
	"module":                  {Class: Rerun, Local: true},
	"binary":                  {Class: Rerun, Local: true},
	"package":                 {Class: Rerun, Local: true},
	"working_dir":             {Class: Rerun, Local: true},
	"main_class":              {Class: Rerun},
	"args":                    {Class: Rerun, Private: true},
	Parameters:                {Class: Rerun, Private: true},
	"triggers":                {Class: Rerun, Private: true},
	SourceVersion:             {Class: Rerun, Private: true},
	RunPrint:                  {Class: Rerun},

	"container_spec.sdk_language": {Class: Restart},
	"jvm_args":                    {Class: Restart, Private: true},
	"env":                         {Class: Restart, Private: true},
	"interpreter":                 {Class: Restart},
	"worker_binary":               {Class: Restart},
	"requirements_file":           {Class: Restart, Local: true},
	"setup_file":                  {Class: Restart, Local: true},
	"extra_packages":              {Class: Restart, Local: true},
	SecretsVersion:                {Class: Restart, Private: true},
	FromSnapshot:                  {Class: Restart},
	Content:                       {Class: Restart},
	ImageDigests:                  {Class: Restart},
	RestartPrint:                  {Class: Restart},

	"labels":                {Class: NextLaunch, Private: true},
	"launcher_machine_type": {Class: NextLaunch},

	// These options steer only the launch.
	options.LauncherTimeout: {Class: Setting},
	"requirements_cache":    {Class: Setting},
	"dataflow_job_file":     {Class: Setting},

	Files:         {Class: Fact},
	FormerContent: {Class: Fact},
	AbsentParts:   {Class: Fact},
	Engine:        {Class: Fact},
	Release:       {Class: Fact},
	ReleaseDigest: {Class: Fact},
	Beam:          {Class: Fact},
	Folder:        {Class: Fact},
	SpecImages:    {Class: Fact},

	SecretKeys:      {Class: Fact},
	OptionsDeferred: {Class: Fact},
}

var optionClasses = map[options.Change]Class{options.InFlight: InFlight, options.Redeploy: Restart, options.Incompatible: Incompatible}

// Lookup returns how a path of a Version, or of a resource's attribute, is treated.
func Lookup(path string) Field {
	head, rest, nested := strings.Cut(path, ".")
	if nested && (options.Target(head).IsProgram() || head == options.Advanced) {
		return Lookup(rest)
	}
	if field, found := fields[head]; found {
		return field
	}
	if option := options.Lookup(head); option != nil {
		return Field{Class: optionClasses[option.Change], Private: option.IsFreeText()}
	}
	return fields[path]
}

// Effect is the sentence by which the documentation says what a change to an attribute does. mode is "" where a template decides.
func Effect(path string, mode options.Mode) string {
	field, effect := Lookup(path), ""
	batch, streaming := mode != options.Streaming, mode != options.Batch
	switch {
	case path == "name" && mode == options.Streaming:
		return "A change replaces the resource, which does not carry the pipeline's state, except under the `snapshot` strategy."
	case field.Class == Replace:
		return "A change replaces the resource, which does not carry the pipeline's state."
	case field.Class == NextLaunch:
		return "A change waits for the next launch."
	case field.Class < InFlight:
		return "A change restarts nothing."
	case field.Class == Rerun && batch && streaming:
		effect = "redeploys a streaming job and runs a batch job again"
	case field.Class == Rerun && batch:
		effect = "runs the job again"
	case !streaming:
		return "A change is kept for the next run."
	case field.Class == Incompatible:
		return "An update cannot change it on a streaming job: see `on_incompatible_update`."
	case field.Class == InFlight:
		effect = "reaches a Streaming Engine job in flight, and redeploys any other streaming job"
	case batch:
		effect = "redeploys a streaming job; a batch job keeps it for its next run"
	default:
		effect = "redeploys the job"
	}
	switch {
	case field.Local:
		return "A change that leads to other content " + effect + "."
	case path == Interpreter:
		return "A change to one with another Beam version " + effect + "."
	}
	return "A change " + effect + "."
}

// Bounds are the InFlight fields. The API has the same names for them.
var Bounds = []string{options.MinWorkers, options.MaxWorkers, options.UtilizationHint}
