// Package options is the catalog of pipeline options: what each means, how it is spelt for each SDK and
// template kind, and the rules that a job's options must keep.
package options

import (
	"slices"
)

// Target is a way of launching a job.
type Target string

// The targets. The last three are Beam programs, and also the languages of a flex template.
const (
	Classic Target = "classic"
	Flex    Target = "flex"
	Java    Target = "java"
	Python  Target = "python"
	Go      Target = "go"
)

// SDKs lists the targets that are programs.
var SDKs = []Target{Java, Python, Go}

// IsProgram reports whether the target is a Beam program rather than a template.
func (t Target) IsProgram() bool { return slices.Contains(SDKs, t) }

// Title names the target in a sentence.
func (t Target) Title() string {
	return map[Target]string{Classic: "classic templates", Flex: "flex templates", Java: "Java", Python: "Python", Go: "Go"}[t]
}

// Mode is batch or streaming. The zero value is both for an option, and unknown for a job.
type Mode string

// The modes.
const (
	Batch     Mode = "batch"
	Streaming Mode = "streaming"
)

// Kind is an option's type.
type Kind int

// The kinds.
const (
	Text Kind = iota
	Bool
	Int
	Float
	List
	// Set is a list whose order does not matter.
	Set
	Map
	// Object is a map with the fixed keys in Option.Fields.
	Object
)

// Change is what a running streaming job needs when the option changes.
type Change int

// The change classes, least disruptive first.
const (
	// InFlight options are set on the running job if it uses Streaming Engine.
	InFlight Change = iota - 1
	// Redeploy options need the update strategy.
	Redeploy
	// Incompatible options cannot be carried by a replacement job.
	Incompatible
)

// Option is one pipeline option. Its attribute, documentation and every spelling derive from this.
type Option struct {
	Name, Doc string
	Kind      Kind
	Fields    []*Option
	// Choices are the values of an enumeration, which are accepted in any letter case.
	Choices []string
	// Default is what the SDK or the service documents, if that is one value. It is never sent.
	Default string
	Mode    Mode
	Change  Change
	// Flat options are top-level attributes; the rest are in advanced_options or an SDK's object.
	Flat bool
	// OnLauncher options name files or tools of the machine that runs the program, so templates cannot take them.
	OnLauncher bool

	// Java, Python and Go are flag names, and Classic and Flex fields of the launch environment.
	Java, Python, Go, Classic, Flex string
	// Aliases are other names under which people write the option among their parameters.
	Aliases []string
	// Toggle is set for an option that travels as a service option or an experiment.
	Toggle *Toggle

	// normalize maps the spellings that people use to one.
	normalize func(string) string
	// spell converts the value for targets that want another form.
	spell func(target Target, value string) string
	// off is the bare flag that means false in Python and Go.
	off string
}

// Toggle says how an option is written as a service option or an experiment. Either is a toggle: a name, with or without a value.
type Toggle struct {
	Experiment bool
	Targets    []Target
	// item returns "" if nothing is to be sent.
	item func(value string, job *Job) string
}

// flag is the option's own flag in an SDK, or "".
func (o *Option) flag(sdk Target) string {
	return map[Target]string{Java: o.Java, Python: o.Python, Go: o.Go}[sdk]
}

// hasFlag reports whether an SDK, rather than only the launch API, calls the option by that name.
func (o *Option) hasFlag(name string) bool {
	return slices.Contains([]string{o.Java, o.Python, o.Go, o.off}, name) || slices.Contains(o.Aliases, name)
}

func (o *Option) isToggleSet() bool { return o.Name == Experiments || o.Name == ServiceOptions }

func (o *Option) field(target Target) string {
	return map[Target]string{Classic: o.Classic, Flex: o.Flex}[target]
}

func (o *Option) toggles(target Target) bool {
	return o.Toggle != nil && slices.Contains(o.Toggle.Targets, target)
}

// Supports reports whether a target can carry the option.
func (o *Option) Supports(target Target) bool {
	switch {
	case o.toggles(target), o.flag(target) != "", o.field(target) != "":
		return true
	case target == Go && o.Name == StreamingEngine, !target.IsProgram() && o.Change == InFlight:
		return true // Go always uses the engine, and in-flight settings reach any job.
	case target == Flex:
		return !o.OnLauncher && (o.Name == LauncherTimeout || o.Java+o.Python+o.Go != "")
	}
	return false
}

// Applies reports whether the option means anything to a job of that mode.
func (o *Option) Applies(mode Mode) bool { return o.Mode == "" || mode == "" || o.Mode == mode }

// Defaultable reports whether the provider's default_options takes the option. FlexRS would break the
// streaming templates among an organisation's jobs, whose mode often cannot be known before they run.
func (o *Option) Defaultable() bool { return o.Flat && o.Name != FlexRSGoal }

// IsFreeText reports whether a value may be any text, and so a secret. The flat options of text name places and resources.
func (o *Option) IsFreeText() bool {
	return o.Kind != Bool && o.Kind != Int && o.Kind != Float && o.Choices == nil && (!o.Flat || o.Kind != Text)
}

// Advanced is the attribute that holds the options which are neither flat nor one SDK's own.
const Advanced = "advanced_options"

// Parent is the attribute that holds the option on a resource of that target, or "" for the top level.
func (o *Option) Parent(target Target) string {
	if o.Flat {
		return ""
	}
	sdks := slices.DeleteFunc(slices.Clone(SDKs), func(sdk Target) bool { return !o.Supports(sdk) })
	if target.IsProgram() && len(sdks) == 1 {
		return string(sdks[0])
	}
	return Advanced
}

// Path leads to the option's attribute.
func (o *Option) Path(target Target) []string {
	if parent := o.Parent(target); parent != "" {
		return []string{parent, o.Name}
	}
	return []string{o.Name}
}

// Catalog lists every option.
var Catalog = slices.Concat(flatOptions, sharedOptions, javaOptions, pythonOptions, otherOptions)

var byName = func() map[string]*Option {
	index := map[string]*Option{}
	for _, option := range Catalog {
		index[option.Name] = option
	}
	return index
}()

// Lookup returns the option of that name, or nil.
func Lookup(name string) *Option { return byName[name] }

// Options that other code refers to.
const (
	TempLocation    = "temp_location"
	StagingLocation = "staging_location"
	NumWorkers      = "num_workers"
	MinWorkers      = "min_num_workers"
	MaxWorkers      = "max_num_workers"
	UtilizationHint = "worker_utilization_hint"
	Autoscaling     = "autoscaling_algorithm"
	FlexRSGoal      = "flexrs_goal"
	MachineType     = "machine_type"
	DiskSize        = "disk_size_gb"
	DiskType        = "worker_disk_type"
	WorkerRegion    = "worker_region"
	WorkerZone      = "worker_zone"
	Zone            = "zone"
	Network         = "network"
	Subnetwork      = "subnetwork"
	PublicIPs       = "use_public_ips"
	ServiceAccount  = "service_account_email"
	KMSKey          = "kms_key_name"
	Image           = "sdk_container_image"
	StreamingEngine = "enable_streaming_engine"
	StreamingMode   = "streaming_mode"
	Experiments     = "experiments"
	ServiceOptions  = "service_options"
	Additional      = "additional_pipeline_options"
	LauncherTimeout = "launcher_timeout_seconds"
	PortableRunner  = "portable_runner"
	ResourceHints   = "resource_hints"
	LegacyImage     = "worker_harness_container_image"
)
