package options

import (
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// EarlierRunRule is the name of the check for the job of a create that was killed.
const EarlierRunRule = "earlier-run"

// These rules concern the job that a resource has, or had, rather than its options. They are applied where that is known.
var (
	UnknownName = &Rule{
		Name: "unknown-name",
		Doc:  "The name of a resource that has a job is known at plan. Terraform would have to replace it, even if the name turned out the same.",
	}
	ReplacementSource = &Rule{
		Name: "replacement-source",
		Doc: "When a replacement stops a live job, the new template or program exists, and so does what runs it. " +
			"The template declares each parameter that the old job did not have.",
	}
	UntrackedContent = &Rule{
		Name: "untracked-content",
		Doc:  "Warns when a program without a `source_version` has content that cannot be read, so that no plan would show new code.",
	}
	ReplacementName = &Rule{
		Name: "replacement-name",
		Doc:  "When a rename stops a live job, no other job is active under the new name. One that this provider launched is a warning.",
	}
	MovedTag = &Rule{
		Name: "moved-tag",
		Doc:  "Workers are launched by their image's digest, and a streaming job is redeployed when the tag of one of its images moves.",
	}
	ScheduleStreaming = &Rule{
		Name: "schedule-streaming", Fixed: true, Doc: "A schedule's pipeline is not a streaming one, whose first run would block all others.",
	}
	ScheduleSecret = &Rule{
		Name: "schedule-secret",
		Doc:  "No parameter or option of a schedule holds a password, a token or a key: whoever can read the schedule can read its launch.",
	}
	ResourceRules = []*Rule{UnknownName, ReplacementSource, ReplacementName, UntrackedContent, MovedTag, ScheduleStreaming, ScheduleSecret, {
		Name: EarlierRunRule,
		Doc: "At apply: a new resource does not repeat a finished batch job that a killed apply, or hashicorp/google, launched from " +
			"the same configuration.",
	}}
)

// Refuse returns the rule's error at an attribute, unless the rule is among those skipped.
func (rule *Rule) Refuse(skipped, path []string, format string, args ...any) problem.List {
	if slices.Contains(skipped, rule.Name) {
		return nil
	}
	return problem.List{rule.finding(origin{path: path}, format, args...)}
}

// Warn is Refuse for a warning.
func (rule *Rule) Warn(skipped, path []string, format string, args ...any) problem.List {
	warnings := rule.Refuse(skipped, path, format, args...)
	for _, warning := range warnings {
		warning.Warning = true
	}
	return warnings
}
