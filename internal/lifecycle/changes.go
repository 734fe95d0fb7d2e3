package lifecycle

import (
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// changes lists, by attribute, how the wanted version departs from what the job runs.
type changes struct {
	// run also reruns a batch job; options only restarts a streaming one.
	run, options []string
	// unfinished is set when an apply that did not finish launched the job from some other configuration.
	unfinished bool
}

func compare(t *Tracked, deployed, wanted *Pipeline) changes {
	switch {
	case t.Adopted != nil:
		return compareAdopted(t, deployed, wanted)
	case t.Successor != nil && !t.foreign() && t.Type == typeBatch:
		return changes{unfinished: !strings.HasPrefix(t.Successor.Config, wanted.runFingerprint())}
	case t.Successor != nil && !t.foreign():
		return changes{unfinished: t.Successor.Config != wanted.fingerprint()}
	}
	c := changes{
		run: slices.Concat(
			options.DifferingKeys(deployed.Identity(), wanted.Identity()),
			within("parameters", options.DifferingKeys(deployed.Parameters, wanted.Parameters)),
			within("triggers", options.DifferingKeys(deployed.Triggers, wanted.Triggers))),
		options: append(options.Changed(&deployed.Job, &wanted.Job), options.DifferingKeys(deployed.Settings(), wanted.Settings())...),
	}
	// Without a version the content decides again, so removing one is no change.
	if wanted.SourceVersion != "" && wanted.SourceVersion != deployed.SourceVersion {
		c.run = append(c.run, "source_version")
	}
	if wanted.SecretsVersion != deployed.SecretsVersion {
		c.options = append(c.options, "parameters_wo_version")
	}
	return c
}

// compareAdopted counts only what both sides state: what an adopted job does not report is unknown, not different.
func compareAdopted(t *Tracked, deployed, wanted *Pipeline) changes {
	c := changes{run: disagreements(deployed.Identity(), wanted.Identity()), options: differingOptions(&deployed.Job, &wanted.Job)}
	parameters := differingParameters(t.ID, t.Adopted.Parameters, wanted.Parameters)
	if t.Adopted.AllParameters {
		parameters = slices.Compact(slices.Sorted(slices.Values(append(parameters, options.DifferingKeys(deployed.Parameters, wanted.Parameters)...))))
		// A parameter that moved to parameters_wo cannot be compared.
		parameters = slices.DeleteFunc(parameters, func(name string) bool { _, secret := wanted.Secrets[name]; return secret })
	}
	c.run = append(c.run, within("parameters", parameters)...)
	return c
}

// differingOptions lists the options that are both configured and reported, with different values.
func differingOptions(reported, configured *options.Job) []string {
	have, want := reported.Meaning(), configured.Meaning()
	return slices.DeleteFunc(disagreements(have, want), func(name string) bool {
		if name == options.Experiments { // The service adds its own.
			return !slices.ContainsFunc(options.DecodeList(want[name]), func(item string) bool {
				return !slices.Contains(options.DecodeList(have[name]), item)
			})
		}
		return slices.Contains(configured.Derived, name)
	})
}

func disagreements[M ~map[string]string](a, b M) []string {
	return slices.DeleteFunc(options.DifferingKeys(a, b), func(key string) bool { return a[key] == "" || b[key] == "" })
}

func within(attribute string, keys []string) []string {
	for i, key := range keys {
		keys[i] = attribute + "." + key
	}
	return keys
}

// newContent reports whether the source has changed under its path.
func newContent(t *Tracked, wanted *Pipeline) bool {
	return wanted.SourceVersion == "" && t.Content != "" && t.Observed != "" && t.Observed != t.Content
}

// asksForSnapshot reports whether create_from_snapshot names one that no launch has used yet.
func asksForSnapshot(t *Tracked, deployed, wanted *Pipeline) bool {
	used := t.Adopted != nil || wanted.FromSnapshot == deployed.FromSnapshot || wanted.FromSnapshot == t.StartedFrom
	return wanted.FromSnapshot != "" && !used
}
