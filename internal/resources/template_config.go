package resources

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/build"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// templateConfig is a template resource's attributes, from a configuration or from state, decoded once.
type templateConfig struct {
	build.Template
	attributes Object
	// job is the program as a job resource would have it. It is nil without one.
	job *config
	// environment is a flex template's default one.
	environment *options.Resolved
	problems    problem.List
	// unknown is set while anything that bears on the template is not known.
	unknown bool
}

// programJob decodes a template's program as a job resource decodes its own.
var programJob = sync.OnceValue(func() *job {
	d := &descriptor{targets: options.SDKs, sources: programSources}
	return &job{descriptor: d, offered: d.offeredOptions()}
})

// maxPathBytes leaves room for the name of a copy's metadata file in the 1,024 bytes of an object's name.
const maxPathBytes = 960

func (t *template) decode(attributes Object, settings *Settings) *templateConfig {
	c := &templateConfig{attributes: attributes, Template: build.Template{Path: attributes.Text("gcs_path")}}
	c.unknown = slices.ContainsFunc(attributes.unknownAttributes(), func(name string) bool { return !slices.Contains(templateSettings, name) })
	c.checkPath()
	c.decodeMetadata()
	if t.kind == templatefile.Flex {
		c.decodeFlex()
	} else {
		c.decodeClassic(settings)
	}
	return c
}

func (c *templateConfig) refuse(path, summary, format string, args ...any) {
	c.problems = append(c.problems, problem.New(summary, format, args...).At(strings.Split(path, ".")...))
}

func (c *templateConfig) checkPath() {
	_, object := gcp.SplitURL(c.Path)
	switch {
	case c.attributes.Unknown("gcs_path"):
	case options.Bucket(c.Path) == "" || object == "" || strings.HasSuffix(object, "/") || object == "." || object == "..":
		c.refuse("gcs_path", "Invalid gcs_path", "%q is not a file in Cloud Storage. Write gs://BUCKET/PATH, with a name after the last slash.",
			problem.Redactor{}.Redact(c.Path))
	case len(object) > maxPathBytes:
		c.refuse("gcs_path", "Invalid gcs_path", "The object's name is over %d bytes, which leaves no room for its copies' names.", maxPathBytes)
	case strings.Contains(object, templatefile.CopiesSuffix):
		c.refuse("gcs_path", "Invalid gcs_path", "A folder whose name ends in %q holds the copies of another template.",
			templatefile.CopiesSuffix)
	}
}

const maxRemarks = 10

func (c *templateConfig) decodeMetadata() {
	if c.attributes.Text("metadata") == "" {
		return
	}
	metadata, remarks, err := templatefile.CheckMetadata(c.attributes.Text("metadata"))
	if c.Metadata = metadata; err != nil {
		c.refuse("metadata", "Unusable metadata", "This must be the text of a template metadata file, but %w.", err)
	} else if len(remarks) > 0 {
		shown := strings.Join(remarks[:min(len(remarks), maxRemarks)], "\n")
		c.problems = append(c.problems, problem.Warn("Doubtful metadata", "%s", shown).At("metadata"))
	}
}

// checkBlankMetadata takes "" for none, as modules mean it, unless that would drop the metadata as an emptied file does.
func (c *templateConfig) checkBlankMetadata(prior Object) problem.List {
	if !present(c.attributes["metadata"]) || c.attributes.Text("metadata") != "" || prior.Text("metadata") == "" {
		return nil
	}
	return problem.List{problem.New("Unusable metadata", "It is empty. To publish the template without its metadata, leave `metadata` out "+
		"or set it to null.").At("metadata")}
}

func (c *templateConfig) skippedRules(settings *Settings) []string {
	return (&config{attributes: c.attributes}).skippedRules(settings)
}

var notInJobName = regexp.MustCompile(`[^a-z0-9]+`)

func (c *templateConfig) decodeClassic(settings *Settings) {
	j := programJob().decode(c.attributes)
	// The name only labels the staged files, since each launch gives its own.
	j.Name = notInJobName.ReplaceAllString(strings.ToLower("template-"+path.Base(c.Path)), "-")
	j.Name = strings.TrimRight(j.Name[:min(len(j.Name), 40)], "-")
	stated := strings.ToLower(cmp.Or(c.attributes.Text("streaming"), j.Parameters["streaming"]))
	j.Mode = map[string]options.Mode{"true": options.Streaming, "false": options.Batch}[stated]
	// Labels, and defaults for one kind of job, are left to the launch.
	inherited := Settings{
		Location: settings.Location, Unknown: maps.Clone(settings.Unknown), DefaultOptions: maps.Clone(settings.DefaultOptions),
	}
	delete(inherited.Unknown, "default_labels")
	maps.DeleteFunc(inherited.DefaultOptions, func(name, _ string) bool { return j.Mode == "" && options.Lookup(name).Mode != "" })
	j.inherit(&inherited)
	j.resolve(&inherited, nil)
	c.setProgram(j, &launch.Bundle{})
	c.unknown, c.KeepsTags = c.unknown || j.optionsUnknown, j.keepsTags(settings)
	c.problems = append(c.problems, programJob().checkShape(j)...)
}

func (c *templateConfig) setProgram(j *config, bundle *launch.Bundle) {
	c.job, c.Program, c.Version, bundle.Spec = j, bundle, j.Version, j.Spec
}

var specFields = map[string]string{
	"image_repository_username_secret_id": "imageRepositoryUsernameSecretId",
	"image_repository_password_secret_id": "imageRepositoryPasswordSecretId", "image_repository_cert_path": "imageRepositoryCertPath",
}

func (c *templateConfig) decodeFlex() {
	a := c.attributes
	c.Flex = &build.Flex{Image: a.Text("image"), Language: strings.ToUpper(a.Text("sdk_language")), Fields: map[string]any{}}
	for attribute, field := range specFields {
		if a.Text(attribute) != "" {
			c.Flex.Fields[field] = a.Text(attribute)
		}
	}
	c.decodeEnvironment()
	for operation, text := range a.Map("timeouts") {
		duration(&c.problems, text, 0, "timeouts", operation)
	}
	c.problems = slices.Concat(c.problems, exactlyOne(a, nil, "image", "build"), CheckRuleNames(a.List("skip_rules")))
	if c.Flex.Image != "" && !options.IsImage(c.Flex.Image) {
		c.refuse("image", "Invalid image", "%q is not an image reference, such as \"HOST/PATH:TAG\".", problem.Redactor{}.Redact(c.Flex.Image))
	}
	switch language := c.Flex.Language; {
	case language != "" && !slices.Contains([]string{"JAVA", "PYTHON", "GO", "YAML"}, language):
		c.refuse("sdk_language", "Invalid sdk_language", "%q is not one of JAVA, PYTHON, GO, YAML.", a.Text("sdk_language"))
	case present(a["build"]):
		c.decodeBuild(ObjectOf(a["build"]))
	case c.Flex.Image != "" && !a.given("sdk_language"):
		c.refuse("image", "Missing sdk_language", "Set `sdk_language` to the language of the image's launcher: JAVA, PYTHON, GO or YAML.")
	}
}

func (c *templateConfig) decodeBuild(b Object) {
	program := maps.Clone(b)
	program["triggers"], program[pipeline.SourceVersion] = c.attributes["triggers"], c.attributes[pipeline.SourceVersion]
	j := programJob().decode(program)
	j.Mode = options.Batch
	j.resolve(&Settings{}, nil)
	c.Flex.Recipe = build.Recipe{Repository: strings.TrimRight(b.Text("repository"), "/"), Base: b.Text("base_image"), Env: b.Map("env")}
	var problems problem.List
	c.setProgram(j, &launch.Bundle{Architecture: choiceAt(&problems, b, []string{"architecture"}, "amd64", "arm64")})
	for _, item := range ObjectOf(b["python"]).List("paths") {
		if item = strings.TrimSpace(item); item != "" { // A module's "" for nothing must not stand for the whole folder.
			c.Program.Paths = append(c.Program.Paths, item)
		}
	}
	language := j.Target
	if !present(b[string(language)]) || slices.ContainsFunc(programSources, b.opaque) {
		language = ""
	}
	problems = slices.Concat(problems, exactlyOne(b, nil, "repository"), exactlyOne(b, nil, "base_image"), c.Flex.Recipe.Check(language),
		exactlyOne(b, nil, programSources...))
	if language != "" {
		sources := map[options.Target][]string{options.Java: {"jar"}, options.Python: {"file"}, options.Go: {"binary", "package"}}
		problems = append(problems, exactlyOne(ObjectOf(b[string(language)]), []string{string(language)}, sources[language]...)...)
	}
	for _, file := range append([]string{j.Source.File, j.Source.Binary, j.Values["setup_file"]}, c.Program.Paths...) {
		if strings.Contains(file, "://") {
			problems = append(problems, problem.New("File is not local", "Only `java.jar` may be a URL.").At(string(j.Target)))
		}
	}
	c.problems = append(c.problems, c.placed(problems)...)
	if built := strings.ToUpper(string(language)); built != "" && cmp.Or(c.Flex.Language, built) != built {
		c.refuse("sdk_language", "Conflicting attributes", "`sdk_language` is %s, and `build` is for %s. Leave it out.", c.Flex.Language, built)
	} else if built != "" {
		c.Flex.Language = built
	}
}

// placed points the problems of an image's build into the attribute that describes it.
func (c *templateConfig) placed(problems problem.List) problem.List {
	for _, p := range problems {
		if c.Flex != nil && (len(p.Path) == 0 && c.Program != nil || len(p.Path) > 0 && c.attributes[p.Path[0]].Type() == nil) {
			p.Path = append([]string{"build"}, p.Path...)
		}
	}
	return problems
}

// environmentOptions are those that a spec can hold defaults for.
func environmentOptions() []*options.Option {
	return slices.DeleteFunc(slices.Clone(options.Catalog), func(option *options.Option) bool {
		return option.Flex == "" || option.Name == options.Additional
	})
}

func (c *templateConfig) decodeEnvironment() {
	written := ObjectOf(c.attributes["default_environment"])
	gathered := options.Config{Target: options.Flex, Values: options.Values{}}
	for _, option := range environmentOptions() {
		gathered.Values.Put(option.Name, written.Option(option))
	}
	resolved := gathered.Resolve()
	if c.environment = resolved; written == nil {
		return
	}
	for _, p := range resolved.Problems {
		c.problems = append(c.problems, p.At("default_environment", p.Path[len(p.Path)-1]))
	}
	rendered, err := resolved.Render()
	if err != nil {
		c.refuse("default_environment", "Cannot spell an option", "%w.", err)
		return
	}
	if labels := written.Map("labels"); len(labels) > 0 {
		rendered.Environment["additionalUserLabels"] = labels
	}
	c.Flex.Fields["defaultEnvironment"] = rendered.Environment
}
