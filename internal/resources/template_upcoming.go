package resources

import (
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/build"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// noteMetadata is for the jobs that are planned after the template, and cannot read a copy that is yet to be written.
func (c *templateConfig) noteMetadata(record build.Record, settings *Settings) {
	if record.Path != "" && c.Metadata != nil {
		settings.upcoming.Store(record.Path, c.attributes.Text("metadata"))
	}
}

// checkUpcoming checks the parameters of a job whose template is not known against the next version of the one that it runs.
// It only warns, since the path may turn out to be another template's. The apply checks the real one.
func (c *config) checkUpcoming(prior *stored, settings *Settings) (warnings problem.List) {
	if prior == nil || !c.attributes.Unknown(c.Attribute()[0]) {
		return nil
	}
	path, _, isCopy := strings.Cut(prior.applied.Source.Template, templatefile.CopiesSuffix)
	noted, _ := settings.upcoming.Load(path)
	text, _ := noted.(string)
	next, err := templatefile.Parse([]byte(text))
	if !isCopy || err != nil {
		return nil
	}
	facts, _ := c.ruleFacts(settings) // A template's are always known.
	reported := c.resolved.Check(facts)
	if next.Kind = templatefile.Flex; c.Target == options.Classic { // Its graph, yet to be built, may know undeclared parameters.
		next.Kind, facts.Skip = templatefile.Classic, append(facts.Skip, "unknown-parameter")
	}
	facts.Template, facts.TemplateMayChange = next, true
	for _, p := range c.resolved.Check(facts) {
		isNew := !slices.ContainsFunc(reported, func(other *problem.Problem) bool { return other.Error() == p.Error() })
		if isNew && len(p.Path) > 0 && (p.Path[0] == pipeline.Parameters || p.Path[0] == pipeline.Secrets) {
			p.Warning, p.Detail = true, "This goes by the `metadata` that the apply publishes for "+path+". "+p.Detail
			warnings = append(warnings, p)
		}
	}
	return warnings
}
