package options

import (
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// Job is a job's options with what is needed to interpret them.
type Job struct {
	Target Target
	// Language is the SDK of a program or of a flex template's launcher; "" if not known.
	Language Target
	Mode     Mode
	SDK      SDK
	// Runner is where a program runs; "" means Dataflow.
	Runner                Runner
	Project, Region, Name string
	Values                Values
	Parameters, Labels    map[string]string
	// Lifted holds the parameters that were taken as standard options, as they were written.
	Lifted map[string]string
	// Derived lists the options that nobody wrote, but that fall back to another.
	Derived []string

	// private options came through a map, whose values may be sensitive.
	private map[string]bool
}

// Runner is a way to run a batch program on the machine that runs Terraform.
type Runner string

// The local runners.
const (
	Direct   Runner = "direct"
	Prism    Runner = "prism"
	Portable Runner = "portable"
)

// SDK is what could be read of a program's Beam SDK. An empty field is unknown.
type SDK struct {
	Version string
	// LanguageVersion is, for Python, the interpreter's: 3.11.
	LanguageVersion string
	// OAuth2 is, for Go, the version of the library that reads credentials.
	OAuth2 string
	// Worker is, for Go, the binary that was built for the workers beforehand.
	Worker Binary
}

// Binary is what a Go executable says of its build.
type Binary struct {
	// Attribute names it, and Platform is such as linux/amd64.
	Attribute, Platform string
	NeedsLibc           bool
}

// AtLeast reports whether the SDK is known to be of that version or later.
func (s SDK) AtLeast(minimum string) bool {
	order, known := s.compare(minimum)
	return known && order >= 0
}

// Before reports whether the SDK is known to be older than that version.
func (s SDK) Before(minimum string) bool {
	order, known := s.compare(minimum)
	return known && order < 0
}

func (s SDK) compare(other string) (order int, known bool) {
	// Python writes a development build as 2.80.0.dev.
	release, _, _ := strings.Cut(s.Version, ".dev")
	own, err := version.NewVersion(release)
	if err != nil {
		return 0, false
	}
	return own.Core().Compare(version.Must(version.NewVersion(other))), true
}

// Toggles returns the job's experiments and service options, with the options that travel as one of those.
// Templates take both as experiments.
func (j *Job) Toggles() (experiments, serviceOptions []string) {
	experiments, serviceOptions = DecodeList(j.Values[Experiments]), DecodeList(j.Values[ServiceOptions])
	for name, value := range j.Values {
		option := byName[name]
		if item := j.toggleItem(option, value); item != "" && option.Toggle.Experiment {
			experiments = append(experiments, item)
		} else if item != "" {
			serviceOptions = append(serviceOptions, item)
		}
	}
	if !j.Target.IsProgram() {
		experiments, serviceOptions = append(experiments, serviceOptions...), nil
	}
	slices.Sort(experiments)
	slices.Sort(serviceOptions)
	return slices.Compact(experiments), slices.Compact(serviceOptions)
}

// toggleValues indexes Toggles by name.
func (j *Job) toggleValues() map[string]string {
	values := map[string]string{}
	experiments, serviceOptions := j.Toggles()
	for _, item := range append(experiments, serviceOptions...) {
		name, value := splitToggle(item)
		values[name] = value
	}
	return values
}

// splitToggle gives a bare toggle the value "true".
func splitToggle(item string) (name, value string) {
	name, value, hasValue := strings.Cut(item, "=")
	if !hasValue {
		value = "true"
	}
	return name, value
}

// toggleItem is the service option or experiment that a value of the option travels as, or "".
func (j *Job) toggleItem(option *Option, value string) string {
	if option == nil || value == "" || !option.toggles(j.Target) || option.Toggle.item == nil {
		return ""
	}
	return option.Toggle.item(value, j)
}

// UsesStreamingEngine reports whether the options alone put a streaming job on Streaming Engine.
// On the Portable Runner, Java's SDK turns the engine on by itself.
func (j *Job) UsesStreamingEngine() bool {
	toggles := j.toggleValues()
	given := func(name string) bool { return toggles[name] != "" }
	return j.Language == Python || j.Language == Go || j.Values[StreamingEngine] == "true" || j.Values[StreamingMode] == "AT_LEAST_ONCE" ||
		given("enable_streaming_engine") || given("streaming_mode_at_least_once") || slices.ContainsFunc(portableOn, given) ||
		j.needsPortableRunner()
}

// LaunchMinimum is the fewest workers that the launch asks for, by the attribute or as a toggle, or "".
func (j *Job) LaunchMinimum() string {
	minimum, err := byName[MinWorkers].Normalize(j.toggleValues()[MinWorkers])
	if err != nil {
		return ""
	}
	return minimum
}

// UsesFlexRS reports whether the job may be queued for hours.
func (j *Job) UsesFlexRS() bool {
	return j.Values[FlexRSGoal] == "COST_OPTIMIZED" || j.toggleValues()["flexible_resource_scheduling"] != ""
}

// OnArm reports whether the workers have Arm processors.
func (j *Job) OnArm() bool { return isArm(j.Values[MachineType]) }

func isArm(machineType string) bool {
	family, _, _ := strings.Cut(machineType, "-")
	return slices.Contains([]string{"t2a", "c4a", "n4a", "a4x"}, family)
}
