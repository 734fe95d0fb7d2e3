package options

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	packageFile = regexp.MustCompile(`\.(tar|tar\.gz|whl|zip)$`)
	valueInKey  = regexp.MustCompile(`(?s)([=\s]).+`)
	flagName    = regexp.MustCompile(`^[^-=\s\x00][^=\s\x00]*$`)
)

// minimumVersions gives, for Java, Python and Go, the first Beam version with a feature.
var minimumVersions = []struct {
	name, feature string
	versions      [3]string
	used          func(*checker) bool
}{
	{ServiceOptions, "Service options", [3]string{"2.29", "2.29"}, func(c *checker) bool { _, items := c.Toggles(); return len(items) > 0 }},
	{StreamingEngine, "Streaming Engine", [3]string{"2.10", "2.16", "2.33"},
		func(c *checker) bool { return c.Values[StreamingEngine] == "true" }},
	{FlexRSGoal, "FlexRS", [3]string{"2.12", "2.12"}, func(c *checker) bool { return c.UsesFlexRS() }},
	{KMSKey, "A customer-managed key", [3]string{"2.13", "2.13", "2.40"}, func(c *checker) bool { return c.set(KMSKey) }},
	{PortableRunner, "The Portable Runner", [3]string{"2.30", "2.21"}, func(c *checker) bool { return c.on(portableOn...) }},
	{Image, "A custom container", [3]string{"2.30", "2.25"}, func(c *checker) bool { return c.set(Image) }},
	{prime, "Prime", [3]string{"2.30", "2.21", "2.44"}, func(c *checker) bool { return c.on(prime) }},
	{ResourceHints, "Resource hints", [3]string{"2.31", "2.31"}, func(c *checker) bool { return c.set(ResourceHints) }},
	{MachineType, "An Arm machine", [3]string{"2.50", "2.50", "2.50"}, func(c *checker) bool { return c.OnArm() }},
	{"enable_data_sampling", "Data sampling", [3]string{"2.47", "2.46", "2.53"},
		func(c *checker) bool { return c.on("enable_data_sampling") }},
	{DiskType, "Provisioned disk performance", [3]string{"2.74", "2.74", "2.74"}, (*checker).provisionsDisk},
}

var sdkRules = []*Rule{
	{Name: "unsupported-option", Fixed: true, Doc: "The pipeline's SDK has every option that is set.", check: func(c *checker) {
		c.each(func(option *Option, value string) {
			carried := option.Supports(c.Target)
			if c.Target == Flex && c.Language != "" && option.Flex == "" && option.Toggle == nil && option.Name != LauncherTimeout {
				carried = option.flag(c.Language) != ""
			}
			switch {
			case carried, option.saysNothing(Java, value), c.at(option.Name).provider:
			case c.Target == Classic:
				c.forbid(option.Name, "The launch of a classic template cannot carry `%s`. Give it when the template is built.", option.Name)
			default:
				c.failAt(c.Target.IsProgram(), c.at(option.Name), "Beam's %s SDK has no `%s`. Remove it.", c.Language.Title(), option.Name)
			}
		})
	}},
	{Name: "flag-text", Fixed: true, Doc: "Names and list elements can be written as flags: no leading dash, `=` or space in a name, and no " +
		"comma in an element.", check: checkFlagText},
	{Name: "portable-runner", Doc: "The Portable Runner is not turned off where the SDK or a feature needs it. Turning off Streaming " +
		"Engine where the runner needs it is a warning.",
		check: checkPortableRunner},
	{Name: "sdk-version", Doc: "The program's Beam version has every feature that is used.", check: func(c *checker) {
		for _, minimum := range minimumVersions {
			if i := slices.Index(SDKs, c.Target); i >= 0 && minimum.versions[i] != "" && c.SDK.Before(minimum.versions[i]) && minimum.used(c) {
				c.fail(minimum.name, "%s: Beam %s or later is needed, and the program has %s.", minimum.feature, minimum.versions[i], c.SDK.Version)
			}
		}
	}},
	{Name: "python-options", Doc: "Extra packages are archives, profilers are not mixed, the buffers are not empty, that for writes is a " +
		"multiple of 256 KiB, and `use_gbek` is not set by hand.", check: func(c *checker) {
		if slices.ContainsFunc(DecodeList(c.Values["extra_packages"]), func(file string) bool { return !packageFile.MatchString(file) }) {
			c.fail("extra_packages", "Each package must end in .tar, .tar.gz, .whl or .zip.")
		}
		if c.set("profiler_agent") && (c.Values["profile_cpu"] == "true" || c.Values["profile_memory"] == "true") {
			c.fail("profiler_agent", "This cannot be combined with `profile_cpu` or `profile_memory`.")
		}
		const writeBuffer, readBuffer = "gcs_upload_buffer_size_bytes", "gcs_read_buffer_size_bytes"
		if c.Language == Python && (c.Values[writeBuffer] == "0" || int(c.Values.Number(writeBuffer))%(256<<10) > 0) {
			c.fail(writeBuffer, "Python needs a positive multiple of 262144.")
		}
		if c.Values[readBuffer] == "0" {
			c.fail(readBuffer, "Python needs a positive size. Leave it out to get the default.")
		}
		if c.Language == Python && c.on("use_gbek") {
			c.fail("use_gbek", "The SDK sets `use_gbek` itself. Remove it and set `advanced_options.gbek`.")
		}
	}},
	{Name: "audit-entries", Doc: "At most three audit entries besides `job`, with keys of 64 and values of 1,200 characters.",
		check: func(c *checker) {
			entries := DecodeMap(c.Values["gcs_custom_audit_entries"])
			delete(entries, "job")
			tooLong := slices.ContainsFunc(slices.Collect(maps.Keys(entries)),
				func(key string) bool { return len([]rune(key)) > 64 || len([]rune(entries[key])) > 1200 })
			if len(entries) > 3 || tooLong {
				c.fail("gcs_custom_audit_entries", "The SDK takes at most 3 entries, with keys of up to 64 characters and values of up to 1200.")
			}
		}},
	{Name: "log-level", Doc: "Log levels are ones that the SDK has. Python falls back to INFO, so there this is a warning.",
		check: checkLogLevels},
	{Name: "local-runner", Fixed: true, Doc: "The portable runner has a `job_endpoint`.", check: func(c *checker) {
		if c.Runner == Portable && c.unset("job_endpoint") {
			c.forbid("runner",
				"The portable runner needs a job server. Set `advanced_options.job_endpoint`, or use \"prism\", which starts its own.")
		}
	}},
}

func checkFlagText(c *checker) {
	c.each(func(option *Option, value string) {
		splits := option.Kind == Set || (option.Kind == List && c.Language != Python)
		if splits && c.Target.IsProgram() && option.Name != "network_tags" && strings.Contains(strings.Join(DecodeList(value), ""), ",") {
			c.fail(option.Name, "The SDK splits `%s` at commas, so no element can hold one. Give each as an element of its own.", option.Name)
		}
	})
	for pattern, image := range DecodeMap(c.Values[imageOverrides]) {
		if strings.Contains(pattern+image, ",") {
			c.fail(imageOverrides, "The SDK splits each override at its comma, so neither the expression nor the image can hold one.")
			break
		}
	}
	names := map[string][]string{Additional: slices.Collect(maps.Keys(DecodeMap(c.Values[Additional])))}
	if c.Target.IsProgram() {
		names["parameters"], names["parameters_wo"] = slices.AppendSeq(slices.Clone(c.UnknownParameters), maps.Keys(c.Parameters)), c.SecretNames
	}
	for _, attribute := range slices.Sorted(maps.Keys(names)) {
		for _, key := range slices.Sorted(slices.Values(names[attribute])) {
			if !flagName.MatchString(key) {
				c.fail(attribute, "%q cannot be the name of a flag. Write the name alone, without dashes in front, `=` or spaces.",
					valueInKey.ReplaceAllString(key, "$1…"))
			}
		}
	}
}

func checkPortableRunner(c *checker) {
	off, feature := c.disablesPortableRunner(), c.portableFeature(c.toggles)
	alwaysOn := c.Language == Go || (c.Language == Python && !c.SDK.Before("2.45"))
	switch {
	case c.Target == Classic:
		checkBuiltInRunner(c)
	case off != "" && alwaysOn:
		c.fail(off, "%s pipelines always use the Portable Runner, and the SDK refuses `%s`.", c.Language.Title(), off)
	case off != "" && c.on(portableOn...):
		c.fail(off, "The Portable Runner is both turned on and turned off. Keep one.")
	case off != "" && feature != "":
		c.fail(off, "The job uses %s, which needs the Portable Runner. Do not turn it off.", feature)
	case c.turnsEngineOff() && c.Mode != Batch && (alwaysOn || c.on(portableOn...) || c.needsPortableRunner()):
		c.warn(StreamingEngine,
			"This has no effect: on the Portable Runner, which this job uses, the SDK turns Streaming Engine on. Remove this setting.")
	case c.on("enable_portable_runner") && c.SDK.Before("2.74"):
		c.warn("enable_portable_runner",
			"Beam %s does not know this name. Remove it and set `advanced_options.portable_runner`, which picks the right one.", c.SDK.Version)
	}
}

// checkBuiltInRunner warns of an experiment that asks a classic template for the runner that it was not built with.
func checkBuiltInRunner(c *checker) {
	if c.Template == nil {
		return
	}
	contrary := portableOn
	if slices.ContainsFunc(portableOn, func(name string) bool { return bytes.Contains(c.Template.Environment, []byte(`"`+name+`"`)) }) {
		contrary = portableOff
	}
	if i := slices.IndexFunc(contrary, func(name string) bool { return c.on(name) && !c.at(name).provider }); i >= 0 {
		c.warn(contrary[i], "A classic template's runner was chosen when it was built, and `%s` asks for the other one. Remove it.", contrary[i])
	}
}

func checkLogLevels(c *checker) {
	levels := map[Target][]string{Java: javaLogLevels, Python: {"CRITICAL", "FATAL", "ERROR", "WARN", "INFO", "DEBUG", "NOTSET"}}[c.Language]
	for _, option := range []string{"default_sdk_harness_log_level", "sdk_harness_log_level_overrides", "worker_log_level_overrides"} {
		given := []string{c.Values[option]}
		if byName[option].Kind == Map {
			given = slices.Collect(maps.Values(DecodeMap(c.Values[option])))
		}
		if levels != nil && slices.ContainsFunc(given, func(level string) bool {
			_, err := strconv.Atoi(level)
			return level != "" && !slices.Contains(levels, level) && (err != nil || c.Language == Java)
		}) {
			c.report(c.Language == Java, c.at(option), "%s's log levels are %s.", c.Language.Title(), strings.Join(levels, ", "))
		}
	}
}
