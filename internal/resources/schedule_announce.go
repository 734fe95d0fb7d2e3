package resources

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

// announce says what the attributes in the plan do not. wanted is nil while the request is not known.
func (p *schedulePlan) announce(wanted *schedule.Held) (warnings problem.List) {
	name, record := "Schedule "+p.launch.Name, p.record
	if record.Parked {
		return problem.List{problem.Warn(name+" is unfinished", "An apply was cut short, and left a stand-in that launches nothing. "+
			"This one writes it in full.")}
	}
	say := func(summary, format string, parts []string, after schedule.Fields) {
		if len(parts) > 0 {
			warnings = append(warnings, problem.Warn(name+summary, "%s", describeWrite(format, parts, after)))
		}
	}
	const fromNextRun = "From its next run, %s will be as configured."
	before, after := record.Edited, record.Written
	if wanted != nil {
		before, after = record.parts(), schedule.PartsOf(wanted)
	}
	var undone, others []string
	if before != nil {
		for _, part := range before.Differing(after) {
			if field := schedule.FieldOf(part); record.Edited != nil && record.Edited[field] != record.Written[field] {
				undone = append(undone, part)
			} else {
				others = append(others, part)
			}
		}
	}
	switch {
	case record.Written != nil:
		if paused := p.prior.Text("paused") == "true"; paused != record.Paused && paused != p.paused() {
			undone, after = append(undone, "paused"), after.With(schedule.Fields{"paused": "set"})
		}
		say(" was changed outside Terraform", "The apply sets %s as configured.", undone, after)
		if wanted != nil && schedule.FieldsOf(wanted).Digest() != record.Sent && (record.Defaults != defaultsDigest(p.settings) || !p.edited()) {
			say(" follows the provider's defaults and its template", fromNextRun, p.unseen(others), after)
		}
	case wanted != nil:
		say(" differs from its configuration", fromNextRun, slices.DeleteFunc(before.Differing(after), func(part string) bool {
			return strings.HasSuffix(part, "."+options.ScheduleLabel)
		}), after)
	default:
		say(" differs from its configuration", fromNextRun, p.surelyRemoved(), nil)
	}
	if runs := p.runs(); runs.Region != "" && runs.Project != "" && record.Runs.ID != "" && runs != record.Runs {
		warnings = append(warnings, problem.Warn(name+" launches under another name or region", "Its jobs were named %s, in %s. One of those "+
			"that is still active would not hold back the next run.", record.Runs.ID, record.Runs.Region))
	}
	if state := p.prior.Text("state"); state != schedule.Enabled && state != schedule.Paused && state != "" {
		warnings = append(warnings, problem.Warn(name+" does not run", "Its state is %s. The apply writes it again.", state))
	}
	return warnings
}

func (p *schedulePlan) runs() gcp.Ref {
	return gcp.Ref{Location: p.launch.Location(), ID: p.launch.Name}
}

// describeWrite names the parts that a write sets, by the format, apart from those that it removes.
func describeWrite(format string, parts []string, after schedule.Fields) string {
	var set, removed, sentences []string
	for _, part := range parts {
		if after[part] == "" {
			removed = append(removed, part)
		} else {
			set = append(set, part)
		}
	}
	if len(set) > 0 {
		sentences = append(sentences, fmt.Sprintf(format, pipeline.List(schedule.Shown(set))))
	}
	if len(removed) > 0 { // All are named: the plan may show them nowhere else.
		sentences = append(sentences, "The apply removes `"+strings.Join(schedule.Shown(removed), "`, `")+
			"`, which the configuration does not give.")
	}
	return strings.Join(sentences, "\n\n")
}

// unseen leaves out the parts whose change shows in an attribute of the plan.
func (p *schedulePlan) unseen(parts []string) []string {
	planned := p.planned()
	shown := options.DifferingKeys(planned.Map("effective_options"), p.prior.Map("effective_options"))
	return slices.DeleteFunc(parts, func(part string) bool {
		name, key := schedule.AttributeOf(part)
		if key != "" {
			return name == "labels" || !same(ObjectOf(planned[name])[key], ObjectOf(p.prior[name])[key])
		}
		return slices.Contains(shown, name) || !same(planned[name], p.prior[name])
	})
}

// surelyRemoved is what a takeover drops, whatever the unknown values turn out to be.
func (p *schedulePlan) surelyRemoved() (parts []string) {
	for part := range p.record.parts() {
		name, key := schedule.AttributeOf(part)
		// An import has left null each entry that holds a credential.
		imported, wasThere := ObjectOf(p.prior[name])[key]
		configured := ObjectOf(p.filled[name])[key]
		if schedule.IsUnwritable(part) || (wasThere && !present(imported) && !p.filled.opaque(name) && configured.IsNull()) {
			parts = append(parts, part)
		}
	}
	return parts
}
