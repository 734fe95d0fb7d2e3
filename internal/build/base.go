package build

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// BaseNames are gcloud's names for Google's launcher images.
const BaseNames = "`JAVA11`, `JAVA17`, `JAVA21`, `JAVA25` and `GO`, each also with `_DISTROLESS`, and `PYTHON3`"

var (
	baseName   = regexp.MustCompile(`(?i)^(?:(java(?:11|17|21|25)|go)(_distroless)?|(python3))$`)
	googleBase = regexp.MustCompile(`^gcr\.io/dataflow-templates-base/(java|go|python)(\d*)-template-launcher-base`)
)

// BaseImage turns one of gcloud's names into its reference, and leaves any other text alone.
func BaseImage(base string) string {
	if strings.EqualFold(base, "JAVA8") {
		base = "JAVA11" // As gcloud does.
	}
	match := baseName.FindStringSubmatch(strings.ToLower(base))
	if match == nil {
		return base
	}
	variant := strings.ReplaceAll(match[2], "_", "-")
	return "gcr.io/dataflow-templates-base/" + match[1] + match[3] + "-template-launcher-base" + variant + ":latest"
}

// Check finds what is wrong with a recipe for a language. It passes over what is empty.
func (r Recipe) Check(language options.Target) (problems problem.List) {
	base := BaseImage(r.Base)
	if match := googleBase.FindStringSubmatch(base); match != nil && language != "" && match[1] != string(language) {
		problems = append(problems, problem.New("Base image is for another language", "%s has no launcher for %s.", r.Base,
			language.Title()).At("base_image"))
	} else if base != "" && (!options.IsImage(base) || !strings.ContainsAny(base, "/:")) {
		problems = append(problems, problem.New("Invalid base_image", "%q is no image reference, and none of gcloud's names: %s.", r.Base,
			BaseNames).At("base_image"))
	}
	// Without a host the library would push the code to Docker Hub.
	_, err := name.NewRepository(r.Repository, name.StrictValidation)
	if r.Repository != "" && (err != nil || !options.IsImage(r.Repository)) {
		problems = append(problems, problem.New("Invalid repository", "%q is not of the form HOST/PATH, such as "+
			"\"europe-west1-docker.pkg.dev/PROJECT/REPOSITORY/NAME\". Write it in lower case, with no scheme and no tag: the tag is made "+
			"from the content.", r.Repository).At("repository"))
	}
	for variable := range r.Env {
		if variable == "" || strings.Contains(variable, "=") {
			problems = append(problems, problem.New("Invalid env", "%q cannot be the name of a variable.", variable).At("env"))
		}
	}
	return problems
}

var googleLauncher = regexp.MustCompile(`\b(java|go|python)_template_launcher\b`)

// CheckLauncher only warns, since Google's documents disagree on whether the entrypoint counts.
func (b *Builder) CheckLauncher(ctx context.Context, t *Template) problem.List {
	base := BaseImage(t.Flex.Recipe.Base)
	if !b.Registry.Watches(base) {
		return nil
	}
	found, _ := b.Registry.Describe(ctx, base) // The build reports a base that cannot be read.
	if found.Config == nil {
		return nil
	}
	match := googleLauncher.FindStringSubmatch(strings.Join(found.Config.Entrypoint, " "))
	if match == nil || options.Target(match[1]) == t.Program.Target {
		return nil
	}
	return problem.List{problem.Warn("Base image is for another language", "The entrypoint of %s is Google's launcher for %s, which cannot "+
		"start a program in %s.", base, options.Target(match[1]).Title(), t.Program.Target.Title()).At("base_image")}
}

// checkJava refuses a class that the base's Java cannot load. version is such as 17, or jdk-17.0.9+9.
func checkJava(layout *launch.Layout, base, version string) error {
	major, _, _ := strings.Cut(strings.TrimPrefix(version, "jdk-"), ".")
	if release, _ := strconv.Atoi(major); release > 1 && release < layout.JavaRelease {
		return problem.New("Base image's Java is too old", "The main class is compiled for Java %d, and %s has Java %d. Choose a later base, "+
			"or compile with `--release %[3]d`.", layout.JavaRelease, base, release).At("base_image")
	}
	return nil
}

// checkGoogleBase goes by the name of one of Google's bases, which hold Beam at most.
func (r Recipe) checkGoogleBase(layout *launch.Layout) (problems problem.List) {
	match := googleBase.FindStringSubmatch(BaseImage(r.Base))
	if match == nil {
		return nil
	}
	if err := checkJava(layout, r.Base, match[2]); err != nil {
		problems = append(problems, problem.From(err, ""))
	}
	if layout.Dependencies != "" {
		problems = append(problems, problem.Warn("Dependencies are not installed", "%s asks for packages, and this build runs no pip. The "+
			"launch fails if the program imports one that %s lacks. Set `base_image` to an image of your own that has them.",
			layout.Dependencies, r.Base).At("base_image"))
	}
	return problems
}
