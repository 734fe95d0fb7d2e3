package resources

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Terraform plans a replacement twice: as a change, and then as a new resource, which gets the old one's private state and whose
// warnings it drops. A tainted resource has only the second plan, without that state. The destroy gets what the second plan keeps private.

const successorKey = "successor"

// successor tells a destroy of the resource that replaces the destroyed one. What is not known of its placement is "".
type successor struct {
	gcp.Location
	Name, Prefix string
	Protected    bool
	Handover     *handover `json:",omitempty"`
	// Reruns is the batch job of an unfinished create, when the plan has said that it runs again.
	Reruns string `json:",omitempty"`
	// Content is the local program that the new resource is held to.
	Content *reviewedContent `json:",omitempty"`
}

func (c *config) successor() successor {
	return successor{
		Location: c.Location(), Name: c.Name, Prefix: c.NamePrefix, Protected: c.Protected || c.attributes.Unknown("deletion_protection"),
	}
}

func (next successor) hasNameOf(t *lifecycle.Tracked) bool {
	return t.Configured() == lifecycle.Placement{Location: next.Location, Name: next.Name}
}

// mayContinue is false only if the new resource is known to be for another name, prefix, project or region.
func (next successor) mayContinue(s *stored) bool {
	was := s.Configured()
	named := cmp.Or(next.Name, was.Name) == was.Name
	if next.Prefix != "" {
		named = next.Prefix == s.applied.NamePrefix
	}
	return named && cmp.Or(next.Project, was.Project) == was.Project && cmp.Or(next.Region, was.Region) == was.Region
}

// unplanned has the resources that were refreshed and have had no plan of their own. A tainted one never gets that.
// The plan of a destroy may come before the refresh.
type unplanned struct{ byJob, refreshed, planned sync.Map }

func (u *unplanned) add(s *stored) {
	u.refreshed.Store(s.ID, true)
	if _, planned := u.planned.Load(s.ID); s.ID != "" && !planned {
		u.byJob.Store(s.ID, s.clone())
	}
}

func (u *unplanned) remove(id string) {
	u.planned.Store(id, true)
	u.byJob.Delete(id)
}

// planLag is how long a resource that is not tainted may be between its refresh and its plan.
const planLag = 2 * time.Second

// tainted finds the resource that a new one replaces, by its name or its prefix.
func (u *unplanned) tainted(ctx context.Context, j *job, next successor) (found *stored) {
	if next.Name == "" && next.Prefix == "" {
		return nil // It could be any, so the destroy has to decide.
	}
	bounded, cancel := context.WithTimeout(ctx, planLag)
	defer cancel()
	_ = gcp.Poll(bounded, func() (bool, error) {
		found = nil
		for _, entry := range u.byJob.Range {
			old, _ := entry.(*stored)
			placed := next.Project != "" && next.Region != ""
			matches := old.job.descriptor == j.descriptor && next.mayContinue(old) && (placed || old.unfinished() || old.Local)
			if matches && (found == nil || old.unfinished() || old.applied.Protected) {
				found = old
			}
		}
		// Among the many that may share a prefix, only a refusal is worth the wait.
		return found == nil || (next.Prefix != "" && !found.unfinished() && !found.applied.Protected), nil
	})
	return found.clone()
}

// planNew reviews and completes the plan of a new resource, which may be the second half of a replacement.
func (j *job) planNew(ctx context.Context, p *proposal, planned Object, kept privateState, settings *Settings) problem.List {
	wanted := p.wanted
	leaveOpen := func() {
		planned.putUnknown(append(planned.among(jobOutputs), "last_action", "last_change", "loses_state")...)
	}
	if wanted.isOffered(settings) { // This is the apply, where an error would lose the job.
		leaveOpen()
		return nil
	}
	next := wanted.successor()
	if p.reviewed != "" {
		next.Content = &reviewedContent{wanted.Origin(), p.reviewed}
	}
	problems, old := j.review(ctx, p, settings), &private{}
	var tainted *stored
	if text, _ := kept.GetKey(ctx, privateKey); json.Unmarshal(text, old) != nil {
		if tainted = settings.unplanned.tainted(ctx, j, next); tainted != nil {
			old = &private{tainted.Tracked, tainted.applied.Protected, tainted.applied.OnDelete == pipeline.AbandonJob}
		}
	}
	if tainted != nil && tainted.unfinished() {
		problems = append(problems, wanted.planHandover(ctx, tainted, &next, settings)...)
	}
	text, _ := json.Marshal(next)
	kept.SetKey(ctx, successorKey, text)

	if next.Handover != nil {
		leaveOpen()
		return problems
	} else if old.ID != "" {
		planned.putUnknown("loses_state") // During the apply nothing tells this from a new resource, so true would not hold.
	}
	if len(problems.Errors()) == 0 {
		problems = append(problems, wanted.checkReplacement(ctx, old, next, tainted != nil, settings)...)
	}
	if len(problems.Errors()) > 0 {
		return problems
	} else if tainted != nil && next.Reruns == "" && next.hasNameOf(&old.Tracked) {
		problems = append(problems, p.announceTaint(ctx, tainted, settings)...)
	}
	return append(problems, p.announce(ctx, settings)...)
}

// checkReplacement refuses to stop a job that is protected, or that nothing could follow.
func (c *config) checkReplacement(ctx context.Context, old *private, next successor, tainted bool, settings *Settings) problem.List {
	if old.Abandons || !old.AnyLive() {
		return nil
	}
	// With create_before_destroy the destroy would refuse too late, when two copies run. One name allows no second copy.
	protected := pipeline.Policy{Protected: old.Protected && (next.Protected || !next.hasNameOf(&old.Tracked))}
	if refusal := lifecycle.Protection(&old.Tracked, protected); refusal != nil && tainted {
		return problem.List{problem.Add(refusal, "", untaintFirst)}
	} else if refusal != nil {
		return problem.List{refusal}
	} else if c.Stopped || c.sourceUnknown() || settings.Offline {
		return nil
	}
	if err := settings.engine.ForeseeMonitoring(ctx, &c.Wanted); err != nil { // The create would find out after the destroy.
		return problem.List{problem.From(err, "")}
	}
	return append(c.checkSourceExists(ctx, old.ID, settings), c.checkDeclared(&old.Tracked, settings)...)
}

const untaintFirst = "Terraform updates no tainted resource: run `terraform untaint ADDRESS` before that."

func (c *config) checkSourceExists(ctx context.Context, jobID string, settings *Settings) problem.List {
	lacking := c.Lacks()
	if file, err := settings.Launcher.TemplateOf(ctx, c.Source); file == nil && gcp.IsNotFound(err) {
		lacking = c.Source.Template
	}
	if url := cmp.Or(c.Source.Jar, c.Source.File); options.Bucket(url) != "" {
		if _, err := settings.Launcher.ObjectDigest(ctx, url); gcp.IsNotFound(err) {
			lacking = url
		}
	}
	if lacking == "" {
		return nil
	}
	return options.ReplacementSource.Refuse(c.skippedRules(settings), c.Attribute(),
		"The replacement would stop job %s and then fail, because %s does not exist. If this apply makes it, set `source_version` to a "+
			"value that is computed then, such as the upload's `crc32c`.", jobID, lacking)
}

// checkDeclared stands in for the check by the service, which an update gets before its stop and a replacement cannot.
func (c *config) checkDeclared(old *lifecycle.Tracked, settings *Settings) problem.List {
	facts, known := c.ruleFacts(settings)
	if !known || pipeline.Differs(pipeline.SourceVersion, old.Version, c.Version) { // This apply may upload the template.
		return nil
	}
	untried := slices.DeleteFunc(c.resolved.Undeclared(facts), func(name string) bool {
		return old.Version.Text(pipeline.Parameters+"."+name) != "" || slices.Contains(old.SecretNames, name)
	})
	if len(untried) == 0 {
		return nil
	}
	return options.ReplacementSource.Refuse(facts.Skip, []string{"parameters"}, "The replacement would stop job %s, and the service may "+
		"then refuse the launch, because the template does not declare %s. Apply the new parameters first, under the old name.",
		old.ID, pipeline.List(untried))
}

// checkRename is for a change that replaces the resource.
func (p *proposal) checkRename(ctx context.Context, settings *Settings) (problems problem.List) {
	prior, wanted := p.prior, p.wanted
	if refusal := lifecycle.Protection(&prior.Tracked, prior.applied.Policy); refusal != nil {
		return problem.List{refusal}
	}
	for _, name := range []string{"name", "name_prefix"} {
		if wanted.attributes.Unknown(name) && len(p.replacedBy) == 1 && (prior.AnyLive() || prior.Ran() || prior.Snapshot != "") {
			problems = append(problems, options.UnknownName.Refuse(wanted.skippedRules(settings), []string{name},
				"`%s` is not known until apply, and Terraform must choose now whether to replace the resource. That would stop job %s, or "+
					"run it again, even if the name turned out the same. Apply what the name depends on first, with `-target`.", name, prior.ID)...)
		}
	}
	return append(problems, p.checkNameFree(ctx, settings)...)
}

func (p *proposal) checkNameFree(ctx context.Context, settings *Settings) problem.List {
	prior, wanted := p.prior, p.wanted
	stops := prior.AnyLive() && prior.applied.OnDelete != pipeline.AbandonJob
	if !stops || wanted.Stopped || settings.Offline || wanted.Runner != "" ||
		slices.Contains([]string{wanted.Name, wanted.Project, wanted.Region}, "") {
		return nil
	}
	holder := settings.engine.NameHolder(ctx, &prior.Tracked, wanted.placement())
	if holder == nil {
		return nil
	}
	problems := options.ReplacementName.Refuse(wanted.skippedRules(settings), []string{"name"}, "Job %s is active under the name %q. "+
		"Unless this apply stops it too, the replacement would stop job %s and then fail.", holder.Id, wanted.Name, prior.ID)
	for _, finding := range problems {
		finding.Warning = lifecycle.Managed(holder.Labels) // It may be another resource's, as when a count shifts.
	}
	return problems
}

// unknownLocation lists what may yet turn an update into a replacement.
func (c *config) unknownLocation() []string {
	return slices.DeleteFunc([]string{"project", "region"}, func(name string) bool { return !c.facts.Unknown[name] })
}

// checkRelocation explains an error of Terraform's that cannot be prevented: the plan that an apply makes looks like
// one with -refresh=false, so it cannot be refused.
func (p *proposal) checkRelocation(settings *Settings) problem.List {
	_, refreshed := settings.unplanned.refreshed.Load(p.prior.ID)
	moved := slices.DeleteFunc(slices.Clone(p.replacedBy), func(name string) bool { return name != "project" && name != "region" })
	if refreshed || len(moved) == 0 {
		return nil
	}
	return problem.List{problem.Warn("Job "+p.prior.Name+" has a new "+strings.Join(moved, " and "), "If Terraform now reports an "+
		"inconsistent final plan, the cause is that the value was not known at plan, and an update cannot become a replacement. "+
		"The job was then not touched: plan again, and the plan shows the replacement.").At(moved[0])}
}
