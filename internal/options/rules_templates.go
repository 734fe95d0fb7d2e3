package options

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

var googleBucket = regexp.MustCompile(`^gs://dataflow-templates(-[a-z]+(-[a-z]+)+\d+)?/`)

// IsGoogleTemplate reports whether a path is in one of the buckets of Google's own templates.
func IsGoogleTemplate(url string) bool { return googleBucket.MatchString(url) }

// CanonicalTemplate is the same for every regional copy of one of Google's templates.
func CanonicalTemplate(url string) string {
	return googleBucket.ReplaceAllString(url, "gs://dataflow-templates/")
}

var templateKinds = map[Target]templatefile.Kind{Classic: templatefile.Classic, Flex: templatefile.Flex}

// declared returns the template's parameters, unless it is not known or is of the wrong kind.
func (c *checker) declared() []templatefile.Parameter {
	if c.Template == nil || c.Template.Kind != templateKinds[c.Target] {
		return nil
	}
	return c.Template.Metadata.Parameters
}

func (c *checker) givenParameters() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Concat(c.SecretNames, c.UnknownParameters), maps.Keys(c.Parameters))))
}

func (c *checker) atParameter(name string) origin {
	if _, secret := slices.BinarySearch(c.SecretNames, name); secret {
		return origin{path: []string{"parameters_wo"}}
	}
	return origin{path: []string{"parameters"}, key: name}
}

// strayParameters maps each parameter that the template does not declare to the absent one that it resembles, or to "".
func (c *checker) strayParameters() map[string]string {
	given, declared := c.givenParameters(), map[string]bool{}
	var absent []string
	for _, parameter := range c.declared() {
		declared[parameter.Name] = true
		if _, present := slices.BinarySearch(given, parameter.Name); !present {
			absent = append(absent, parameter.Name)
		}
	}
	strays, pairsLeft := map[string]string{}, maxNamePairs
	for _, name := range given {
		// A flex launch takes many standard options undeclared, but is on record as refusing this one.
		standard := MayBeDeclared(name) && (name != "streaming" || c.Target != Flex)
		if !standard && !declared[name] && c.builtIn().Options[name] == nil {
			strays[name] = ""
			if pairsLeft -= len(absent); pairsLeft >= 0 {
				strays[name] = NearMiss(name, absent)
			}
		}
	}
	return strays
}

// Undeclared lists the parameters of which unknown-parameter warns that the service may refuse them.
func (r *Resolved) Undeclared(facts Facts) []string {
	c := r.run(facts)
	if len(c.declared()) == 0 || slices.Contains(facts.Skip, unknownParameter) {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.strayParameters())), c.explainsParameter)
}

func (c *checker) adviceOnStray(name string) string {
	_, secret := slices.BinarySearch(c.SecretNames, name)
	if c.Target == Classic || secret || name == "streaming" { // None of these can go where a pipeline option does.
		return "Remove it, or declare it in the template's metadata."
	}
	return "A pipeline option belongs in `" + Additional + "`."
}

// failTemplate reports what the template, as it is now, would refuse.
func (c *checker) failTemplate(certain bool, from origin, format string, args ...any) {
	c.report(certain && !c.TemplateMayChange, from, format+"%s", append(args, c.uploadAdvice())...)
}

// uploadAdvice is for a plan that cannot know whether its apply replaces the template that it has read.
func (c *checker) uploadAdvice() string {
	if !c.Planning || c.TemplateMayChange || Bucket(c.TemplateURL) == "" || IsGoogleTemplate(c.TemplateURL) {
		return ""
	} else if strings.Contains(c.TemplateURL, templatefile.CopiesSuffix) { // A versioned copy never changes.
		return ""
	}
	return "\n\nIf another resource uploads the template in this apply, set `source_version` to a value that the upload computes, " +
		"such as its `crc32c`."
}

const unknownParameter = "unknown-parameter"

// UnreadableRule is the name of the warning of a template that cannot be read.
const UnreadableRule = "template-unreadable"

var templateRules = []*Rule{
	{Name: UnreadableRule, Doc: "Warns when the template cannot be read or is over 32 MB, so that its parameters go unchecked.",
		check: func(c *checker) {
			if c.TemplateProblem != "" {
				c.report(false, origin{path: c.SourcePath},
					"%s. The parameters are not checked now; they are checked before the launch if it can be read then.%s", c.TemplateProblem,
					c.uploadAdvice())
			}
		}},
	{Name: "template-kind", Doc: "The file is the kind of template that the resource launches.", check: func(c *checker) {
		if c.Template != nil && c.Template.Kind != templateKinds[c.Target] {
			advice := map[templatefile.Kind]string{
				templatefile.Classic:      "Launch it with dataflow_classic_template_job.",
				templatefile.Flex:         "Launch it with dataflow_flex_template_job.",
				templatefile.MetadataOnly: "Give the path of the template that it describes.",
			}
			if c.Scheduled {
				advice[templatefile.Classic], advice[templatefile.Flex] = "Give it as `template_gcs_path`.", "Give it as `container_spec_gcs_path`."
			}
			c.failTemplate(true, origin{path: c.SourcePath}, "%s is a %s, not a %s. %s", c.TemplateURL, c.Template.Kind,
				templateKinds[c.Target], advice[c.Template.Kind])
		}
	}},
	{Name: "missing-parameter", Doc: "Every required parameter is given, also one that another's value calls for. One that has a " +
		"default is a warning.", check: func(c *checker) {
		if len(c.declared()) == 0 || c.Unknown["parameters"] || c.Unknown["parameters_wo"] {
			return
		}
		given := c.givenParameters()
		misspelt := map[string]bool{} // The rule that suggests them says enough.
		if !slices.Contains(c.Skip, unknownParameter) {
			for _, meant := range c.strayParameters() {
				misspelt[meant] = true
			}
		}
		for _, declared := range c.declared() {
			_, present := slices.BinarySearch(given, declared.Name)
			if present || declared.Optional || misspelt[declared.Name] {
				continue
			}
			if applies, certain, because := c.condition(declared, given); applies {
				c.failTemplate(certain && declared.Default == "", origin{path: []string{"parameters"}},
					"The template requires the parameter `%s`%s. %s", declared.Name, because, strings.TrimSpace(declared.HelpText))
			}
		}
	}},
	{Name: "parameter-pattern", Doc: "Each parameter matches the template's pattern for it.", check: func(c *checker) {
		steps := int64(maxPatternSteps)
		for _, declared := range c.declared() {
			value, given := c.Parameters[declared.Name]
			if !given {
				value, given = c.Secrets[declared.Name]
			}
			// Modules pass "" for what is not set, and Google's own validator lets that through.
			if !given || (value == "" && declared.Optional) {
				continue
			}
			if !declared.Affords(value, &steps) {
				c.report(false, c.atParameter(declared.Name), "The template's patterns are too large to check `%s` against. The service checks it.",
					declared.Name)
				continue
			}
			// The value is never quoted: it may be sensitive.
			if failed, unusable := declared.Mismatches(value); len(failed) > 0 {
				c.failTemplate(value != "" && len(failed) == len(declared.Regexes), c.atParameter(declared.Name),
					"The value of `%s` does not match the template's pattern `%s`. %s", declared.Name, failed[0], strings.TrimSpace(declared.HelpText))
			} else if len(unusable) > 0 {
				c.report(false, c.atParameter(declared.Name),
					"The template's pattern `%s` for `%s` is not valid RE2, so the service may refuse any value.", unusable[0], declared.Name)
			}
		}
	}},
	{Name: unknownParameter, Doc: "A parameter that nearly matches a declared one is an error; any other undeclared one is a warning.",
		check: func(c *checker) {
			if len(c.declared()) == 0 {
				return
			}
			strays := c.strayParameters()
			for _, name := range slices.Sorted(maps.Keys(strays)) {
				if strays[name] != "" {
					c.failTemplate(true, c.atParameter(name), "The template has no parameter `%s`. Did you mean `%s`?", name, strays[name])
				} else if !c.explainsParameter(name) {
					c.report(false, c.atParameter(name), "The template does not declare `%s`, so the service may refuse it. %s%s", name,
						c.adviceOnStray(name), c.uploadAdvice())
				}
			}
		}},
	{Name: "declared-option", Doc: "A standard option that a flex template declares is not given both as that parameter and as its attribute.",
		check: func(c *checker) {
			c.each(func(option *Option, _ string) {
				name := c.travelsAsParameter(option)
				if name != "" && slices.ContainsFunc(c.declared(), func(declared templatefile.Parameter) bool { return declared.Name == name }) {
					c.failTemplate(true, c.at(option.Name),
						"The template takes this option as its parameter `%s`, and the service refuses a launch that has both. Keep the parameter.", name)
				}
			})
		}},
	{Name: "request-size", Doc: "A template launch is at most 1 MB.", check: func(c *checker) {
		if c.RequestBytes > maxRequestBytes {
			c.report(true, origin{path: c.SourcePath}, "The launch would be over %d bytes, and the service takes %d. Put the large text in Cloud "+
				"Storage and pass its path.", c.RequestBytes, maxRequestBytes)
		}
	}},
	{Name: "yaml-pipeline", Doc: "A YAML pipeline without Jinja parses, and names no other region.", check: checkYAML},
}

var (
	jinjaMark = regexp.MustCompile(`\{[{%#]`)
	// quotedAnchor is the one part of a pipeline that the parser's errors quote. It may be a password that starts with `*`.
	quotedAnchor = regexp.MustCompile(` '[\w-]{2,}'`)
)

func checkYAML(c *checker) {
	if c.YAML == "" || c.Jinja || c.RequestBytes > maxRequestBytes || jinjaMark.MatchString(c.YAML) {
		return
	}
	// A node takes what Beam's parser takes and Go's maps do not, such as a repeated key.
	var document yaml.Node
	err := yaml.Unmarshal([]byte(c.YAML), &document)
	switch region := yamlText(yamlValue(yamlValue(&document, "options"), "region")); {
	case err != nil:
		c.fail("yaml_pipeline", "The text is not valid YAML: %s.", quotedAnchor.ReplaceAllString(err.Error(), ""))
	case len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode:
		c.fail("yaml_pipeline", "This must be the pipeline's text or a gs:// path. For a local file, write `file(\"pipeline.yaml\")`.")
	case region != "" && !strings.Contains(region, "{") && c.Region != "" && region != c.Region:
		c.fail("yaml_pipeline", "The YAML's `options.region` is %s, but the job's region is %s. Make them agree.",
			shownLocation(region), c.Region)
	}
}

// StreamingYAML reports whether a pipeline's text asks for a streaming job.
func StreamingYAML(text string) bool {
	var document yaml.Node
	if len(text) > maxRequestBytes || yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 {
		return false
	}
	streaming := yamlValue(yamlValue(&document, "options"), "streaming")
	return streaming != nil && slices.Contains([]string{"true", "yes"}, strings.ToLower(streaming.Value))
}

// yamlValue finds a key's value, or nil. Decoding instead would expand aliases, and compare every key with every other.
func yamlValue(mapping *yaml.Node, key string) *yaml.Node {
	if mapping != nil && mapping.Kind == yaml.DocumentNode {
		mapping = mapping.Content[0]
	}
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 { // Beam takes the last of a repeated key.
		if value := mapping.Content[i+1]; mapping.Content[i].Value == key {
			return cmp.Or(value.Alias, value)
		}
	}
	return nil
}

func yamlText(node *yaml.Node) string {
	if node == nil || node.ShortTag() != "!!str" {
		return ""
	}
	return node.Value
}
