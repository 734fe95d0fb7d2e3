package options

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// This file tells the values that may be shown from free text, which may be secret.

// Hidden stands for a value that is set and not shown.
const Hidden = "(hidden)"

const (
	networkTags = "network_tags"
	// anyRegion is narrower than regionShape, which a password could have.
	anyRegion = `(?:africa|asia|australia|europe|me|northamerica|southamerica|us)-(?:north|south|east|west|central)+\d\d?`
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

var (
	regionForm  = whole(anyRegion)
	zoneForm    = whole(anyRegion + `-(?:ai\d+)?[a-z]`)
	storageForm = whole(`gs://[a-z0-9][\w.-]+(?:/[^\s?]*)?`)
	machineForm = whole(`(?:[a-z]{1,3}\d[a-z]{0,2}-(?:standard|custom|micro|small|medium|[a-z]{4,5}(?:mem|cpu|gpu))|custom)` +
		`(?:-(?:\d+[gt]?|micro|small|medium|ext|metal|[a-z]{0,8}ssd))*`)
	acceleratorForm = whole(`(?:nvidia|tpu)[a-z0-9-]{1,30}|\d[\d.]*|(?i:default|latest|none|flex_start)`)
	toggleNameForm  = whole(`[A-Za-z][\w.]*`)
)

// placements are the machine types and locations. One that came through a map shows only if it has the form of one.
var placements = func() map[string]*regexp.Regexp {
	forms := map[string]*regexp.Regexp{
		MachineType: machineForm, "launcher_machine_type": machineForm, "cloud_build_machine_type": machineForm,
		WorkerRegion: regionForm, WorkerZone: zoneForm, Zone: zoneForm, "profile_location": storageForm,
	}
	for _, name := range storageOptions {
		forms[name] = storageForm
	}
	return forms
}()

// openChoices are choices that the catalog does not enforce, since an SDK or the service may add to them.
var openChoices = map[string]*regexp.Regexp{
	"default_sdk_harness_log_level": whole(`OFF|CRITICAL|FATAL|ERROR|WARN|INFO|DEBUG|TRACE|NOTSET|\d\d?`),
	"environment_type":              whole(`DOCKER|PROCESS|EXTERNAL|LOOPBACK|EMBEDDED`),
	"min_cpu_platform":              whole(`(?i)(?:Intel|AMD|Ampere|Google)(?: [a-z]+){1,2}|Automatic`),
	"prebuild_sdk_container_engine": whole(`cloud_build|local_docker`),
	"update_compatibility_version":  whole(`\d+(?:\.\d+){1,2}`),
}

// resourceNames name cloud resources. Any text could be one, so they show only from their own attribute or a default.
var resourceNames = []string{
	Network, Subnetwork, networkTags, ServiceAccount, "impersonate_service_account", KMSKey, Image, LegacyImage, DiskType,
}

// localFiles are named in errors, which would be of no use otherwise.
var localFiles = []string{"requirements_file", "requirements_cache", "setup_file", "extra_packages", "files_to_stage", "dataflow_job_file"}

// hasForm reports whether a normalized value is a number, a boolean, a choice, a machine type or a location.
func (o *Option) hasForm(value string) bool {
	switch {
	case o.Kind == Bool, o.Kind == Int, o.Kind == Float:
		return true
	case o.Name == accelerator:
		fields := DecodeMap(value)
		maps.DeleteFunc(fields, func(_, field string) bool { return acceleratorForm.MatchString(field) })
		return len(fields) == 0
	case placements[o.Name] != nil:
		return placements[o.Name].MatchString(value) && !holdsCredential(value)
	case openChoices[o.Name] != nil:
		return openChoices[o.Name].MatchString(value)
	}
	return slices.Contains(o.Choices, value)
}

// holdsCredential spares the usual name or path the search, since each plan of each job comes here.
func holdsCredential(value string) bool {
	return strings.ContainsAny(value, "=@%") && problem.LooksSecret("", value)
}

// shows reports whether a value may be shown as it is.
func (o *Option) shows(value string, private bool) bool {
	if !private && (placements[o.Name] != nil || slices.Contains(resourceNames, o.Name)) {
		return !holdsCredential(value)
	}
	return o.hasForm(value)
}

// ToggleName is the part of an experiment or a service option that may be shown.
func ToggleName(item string) string {
	if name, _ := splitToggle(item); toggleNameForm.MatchString(name) {
		return name
	}
	return Hidden
}

// show is a value as effective_options has it.
func (o *Option) show(value string, private bool) string {
	switch {
	case value == Hidden, o.shows(value, private):
		return value
	case o.isToggleSet():
		var names []string
		for _, item := range DecodeList(value) {
			names = append(names, ToggleName(item))
		}
		return Encode(slices.Compact(slices.Sorted(slices.Values(names))))
	case o.Kind == Map:
		return Encode(slices.Sorted(maps.Keys(DecodeMap(value))))
	}
	return Hidden
}

// WithoutFreeText is values as effective_options has them.
func WithoutFreeText(values Values) Values {
	shown := Values{}
	for name, value := range values {
		if option := byName[name]; option != nil {
			shown[name] = option.show(value, false)
		}
	}
	return shown
}

// MayBeSecret reports whether an option of the job's Meaning came through a map, and is not shown for that reason.
func (j *Job) MayBeSecret(name string) bool {
	return slices.ContainsFunc([]string{name, olderNames[name]}, func(name string) bool {
		return j.private[name] && !byName[name].hasForm(j.Values[name])
	})
}

// FreeText visits each text among the options that may be secret. key is its name in a map or a toggle, or "".
func (j *Job) FreeText(visit func(option, key, text string)) {
	for _, name := range slices.Sorted(maps.Keys(j.Values)) {
		switch option, value := byName[name], j.Values[name]; {
		case option == nil, option.shows(value, j.private[name]), slices.Contains(localFiles, name):
		case option.isToggleSet():
			for _, item := range DecodeList(value) {
				key, text, _ := strings.Cut(item, "=")
				if ToggleName(item) == Hidden {
					visit(name, "", item)
				} else if set, value := optionOfToggle(item); set == nil || set.Kind != Text || !set.hasForm(value) {
					visit(name, key, text)
				}
			}
		case option.Kind == List, option.Kind == Set:
			for _, item := range DecodeList(value) {
				visit(name, "", item)
			}
		case option.Kind == Object:
			for _, field := range DecodeMap(value) {
				visit(name, "", field)
			}
		case option.Kind == Map:
			entries := DecodeMap(value)
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				visit(name, key, entries[key])
			}
		case name == DiskType:
			visit(name, "", path.Base(value)) // The rest of the path may be the provider's own.
			fallthrough
		default:
			visit(name, "", value)
		}
	}
}
