package options

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// ImageFacts is what a registry shows of an image. A zero field is not known.
type ImageFacts struct {
	Reference string
	// InSpec is set when a flex spec names it, rather than an option of the job.
	InSpec bool
	// Missing is the registry's own word. Problem says why it gave none.
	Missing bool
	Problem string
	// Platforms are such as linux/amd64.
	Platforms []string
	// Described is set when the rest was read. Python and Java are as the image's variables give their versions.
	Described    bool
	Entrypoint   []string
	Python, Java string
}

// usedImage is one of a launch, with the words for it and the place that names it.
type usedImage struct {
	ImageFacts
	title string
	from  origin
}

func (c *checker) workerImage() usedImage {
	image := usedImage{c.WorkerImage, "The workers' image", c.at(c.imageOption())}
	switch {
	case image.InSpec:
		image.title, image.from = "The spec's image for the workers, "+image.Reference+",", origin{path: c.SourcePath}
	case !c.set(c.imageOption()):
		image.from = origin{path: []string{"parameters"}}
	case !c.private[c.imageOption()] && !holdsCredential(image.Reference):
		image.title += " " + image.Reference
	}
	return image
}

func (c *checker) launcherImage() usedImage {
	return usedImage{c.LauncherImage, "The launcher's image " + c.LauncherImage.Reference, origin{path: c.SourcePath}}
}

// failImage reports what would keep a launch from starting, unless the image may yet be pushed.
func (c *checker) failImage(certain bool, image usedImage, format string, args ...any) {
	advice := " If this apply pushes it, set `source_version` to a value that the push computes, such as its digest."
	if c.ImagesMayChange {
		advice = " The apply looks again, and stops no job unless that has changed."
	} else if !c.Planning {
		advice = ""
	}
	c.report(certain && !c.ImagesMayChange, image.from, "%s "+format+advice, append([]any{image.title}, args...)...)
}

const bootProgram = "/opt/apache/beam/boot"

var (
	officialImage = regexp.MustCompile(`(?:^|/)beam_(java|python|go)([0-9.]*)_sdk:(\d+\.\d+\.\d+)(?:@.*)?$`)
	pythonRelease = regexp.MustCompile(`^(\d+\.\d+)`)
	// Images write jdk-21.0.1+12, 17.0.2 or jdk8u392, and the command 1.8.0_392.
	javaRelease = regexp.MustCompile(`^\D*(?:1\.)?(\d+)`)
)

var imageRules = []*Rule{
	{Name: "image", Doc: "The worker image is one well-formed reference.", check: func(c *checker) {
		if c.set(Image) && c.set(LegacyImage) && c.Values[Image] != c.Values[LegacyImage] {
			c.fail(LegacyImage, "This is the older name of `sdk_container_image`, which has another value. Remove it.")
		}
		if c.set(Image) && !IsImage(c.Values[Image]) {
			c.forbid(Image, "`%s` is %s, which is not an image reference. Write `HOST/PATH:TAG` or `HOST/PATH@sha256:DIGEST`, without a scheme.",
				Image, c.shown(Image))
		}
	}},
	{Name: "image-tag", Doc: "Warns when a job that may run for weeks has an image with the tag `latest`, or with no tag or digest.",
		check: func(c *checker) {
			if IsLatestImage(c.Values[c.imageOption()]) && c.Mode != Batch {
				c.warn(c.imageOption(), "Each push to `latest` plans a redeploy. Where the provider cannot read the registry, each new worker "+
					"pulls whatever `latest` is at that moment instead, and Terraform sees no change. Use a version tag or a digest.")
			}
			if IsLatestImage(c.InlineImage) && c.Mode != Batch {
				c.warn("container_spec.image", "Each launch runs whatever `latest` is at that moment, so a push changes the pipeline's code "+
					"with no change to the configuration, and leaves no version to go back to. Use a version tag.")
			}
		}},
	{Name: "image-exists", everyLaunch: true, Doc: "The workers' image and a flex template's are in their registries.",
		check: func(c *checker) {
			for _, image := range []usedImage{c.workerImage(), c.launcherImage()} {
				if image.Missing {
					c.failImage(true, image, "does not exist: its registry has no such repository, tag or digest.")
				}
			}
		}},
	{Name: "image-unreadable", Doc: "Warns when a registry cannot be reached or refuses the provider, so that an image goes unchecked.",
		check: func(c *checker) {
			for _, image := range []usedImage{c.workerImage(), c.launcherImage()} {
				if image.Problem != "" {
					c.report(false, image.from, "%s was not checked: %s. The launch goes ahead with it as it is written.", image.title, image.Problem)
				}
			}
		}},
	{Name: "image-architecture", everyLaunch: true, Doc: "Each image is built for the processor of its machine type.",
		check: checkArchitectures},
	{Name: "image-entrypoint", Doc: "Warns when the workers' image does not start Beam's `" + bootProgram + "`.", check: func(c *checker) {
		image := c.workerImage()
		startsBeam := slices.ContainsFunc(image.Entrypoint, func(word string) bool { return strings.Contains(word, bootProgram) })
		if image.Described && len(image.Entrypoint) == 0 {
			c.report(false, image.from, "%s has no entrypoint, so its workers will not start. Make it `%s`.", image.title, bootProgram)
		} else if image.Described && !startsBeam {
			c.report(false, image.from, "%s has the entrypoint `%s`. Workers start only if that ends by running `%s` with its arguments.",
				image.title, image.Entrypoint[0], bootProgram)
		}
	}},
	{Name: "image-version", check: checkImageVersions,
		Doc: "Warns when the workers' image has another Python or Java than the launch, or is a standard one for another SDK or Beam version."},
	{Name: "image-streaming", Doc: "Warns of image streaming on a program without a custom image.", check: func(c *checker) {
		if c.on("enable_image_streaming") && c.Target.IsProgram() && c.hasNoImage() && !c.at("enable_image_streaming").provider {
			c.warn("enable_image_streaming", "Image streaming helps only with a custom image. Set `sdk_container_image`.")
		}
	}},
}

// CheckImages applies only the rules on whether the images can start at all. It is for a template that is about to be published.
func (r *Resolved) CheckImages(facts Facts) (problems problem.List) {
	c := &checker{Resolved: r, Facts: facts}
	for _, name := range []string{"image-exists", "image-architecture"} {
		if c.rule = LookupRule(name); !slices.Contains(facts.Skip, name) {
			c.rule.check(c)
		}
	}
	for _, found := range c.findings {
		problems = append(problems, found.Problem)
	}
	return problems
}

// IsImage reports whether text is an image reference. The library takes a URL's scheme for a host.
func IsImage(text string) bool {
	_, err := name.ParseReference(text)
	return err == nil && !strings.Contains(text, "://")
}

// IsLatestImage reports whether an image goes by the tag that each push moves.
func IsLatestImage(image string) bool {
	tag, err := name.NewTag(image)
	return err == nil && tag.TagStr() == name.DefaultTag
}

func checkArchitectures(c *checker) {
	const launcherType = "launcher_machine_type"
	check := func(image usedImage, option string, certain bool) {
		if len(image.Platforms) == 0 || (!c.set(option) && !c.unset(option)) {
			return
		}
		machine, unread := c.Values[option], c.Target == Flex && c.Template == nil
		if machine == "" && c.Template != nil {
			machine = cmp.Or(c.Template.Stated(byName[option].Flex)...)
		}
		needed, machines := "linux/amd64", "the default machine type"
		if isArm(machine) {
			needed = "linux/arm64"
		}
		if machine != "" {
			machines = "`" + option + "`"
		}
		if !slices.Contains(image.Platforms, needed) {
			c.failImage(certain && (machine != "" || !unread), image, "is built for %s, and the architecture of %s needs %s. Build it with "+
				"`--platform %[4]s`, or change the machine type.", strings.Join(image.Platforms, " and "), machines, needed)
		}
	}
	check(c.workerImage(), MachineType, true)
	// No document says which launcher a job with Arm workers gets by default.
	check(c.launcherImage(), launcherType, c.set(launcherType) || (!c.OnArm() && (c.set(MachineType) || c.unset(MachineType))))
}

func checkImageVersions(c *checker) {
	option, image := c.imageOption(), c.workerImage()
	switch match := officialImage.FindStringSubmatch(c.Values[option]); {
	case match == nil:
	case c.Language != "" && Target(match[1]) != c.Language:
		c.warn(option, "The image is for %s, but the pipeline is in %s.", Target(match[1]).Title(), c.Language.Title())
		return
	case c.SDK.Version != "" && match[3] != c.SDK.Version:
		c.warn(option, "The image has Beam %s, but the program has %s. They must match.", match[3], c.SDK.Version)
		return
	case c.Language == Python:
		image.Python = cmp.Or(image.Python, match[2])
	}
	differ := func(form *regexp.Regexp, own, launching, advice string) {
		a, b := form.FindStringSubmatch(own), form.FindStringSubmatch(launching)
		if a != nil && b != nil && a[1] != b[1] {
			c.report(false, image.from, "%s has %s %s, but the program runs on %s. %s", image.title, c.Language.Title(), a[1], b[1], advice)
		}
	}
	switch c.Language {
	case Python:
		differ(pythonRelease, image.Python, cmp.Or(c.SDK.LanguageVersion, c.LauncherImage.Python), "They must match.")
	case Java:
		differ(javaRelease, image.Java, cmp.Or(c.LaunchingJava, c.LauncherImage.Java), "A worker cannot load classes for a later Java.")
	default:
	}
}

// imageOption is the one of the two that names the worker image.
func (c *checker) imageOption() string {
	if c.set(LegacyImage) && !c.set(Image) {
		return LegacyImage
	}
	return Image
}

func (c *checker) hasNoImage() bool { return c.unset(Image) && c.unset(LegacyImage) }
