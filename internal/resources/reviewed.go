package resources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// This file holds an apply to the local content that its plan saw, whose digest the plan has as source_digest.
//
// Terraform plans again during the apply, and tells that plan nothing of the first. So the plan goes by what the refresh saw, which
// is in state, and the apply compares. Where no refresh saw the source, as for a new resource, both plans read it, and it is
// Terraform that refuses if they differ.

// reviewedContent is local content as a plan saw it.
type reviewedContent struct {
	Origin launch.Origin
	Digest string
}

// tracksContent is false where source_version stands for the content, or may.
func (c *config) tracksContent() bool {
	return c.Target.IsProgram() && c.Version.Get(pipeline.SourceVersion) == pipeline.Value{} && !c.Stopped
}

// mayBeLocal reports whether the launch may come to be held to local content, once all is known and built.
func (c *config) mayBeLocal() bool {
	return c.IsLocal() && c.Version.Text(pipeline.SourceVersion) == "" && !c.Stopped
}

// originUnknown reports whether a value that is not known yet may lead to other files.
func (c *config) originUnknown() bool {
	a, program := c.attributes, ObjectOf(c.attributes[string(c.Target)])
	places := []string{"jar", "class_path", "file", "module", "binary", "package", "worker_binary", "working_dir"}
	namesPath := func(name string) bool { return slices.Contains(launch.PathOptions, options.Spelt(name)) }
	return slices.ContainsFunc(programSources, a.opaque) || slices.ContainsFunc(places, program.Unknown) ||
		program.opaque("env") || slices.ContainsFunc(program.unknownKeys("env"), c.IsSourceVariable) ||
		slices.ContainsFunc(launch.PathOptions, func(name string) bool { return c.facts.Unknown[name] }) ||
		a.opaque("parameters") || slices.ContainsFunc(c.facts.UnknownParameters, namesPath) ||
		a.opaque(options.Additional) || slices.ContainsFunc(a.unknownKeys(options.Additional), namesPath)
}

// localDigest is "" unless all of the content is on this machine now. What is absent, and was not for the running job, may be built yet.
func (c *config) localDigest(ctx context.Context, running pipeline.Version, settings *Settings) string {
	if !c.tracksContent() || !c.IsLocal() || c.originUnknown() {
		return ""
	}
	content, _ := settings.Launcher.Content(ctx, &c.Spec)
	if content.LacksMoreThan(running) {
		return ""
	}
	return content.Digest
}

// seeContent is a refresh's look at local content.
func (s *stored) seeContent(ctx context.Context, settings *Settings) problem.List {
	if s.Seen = s.applied.localDigest(ctx, s.Version, settings); s.Seen != "" || !s.Live() || s.Batch() {
		return nil
	}
	// An import has no source yet, and it is the engine that warns of what cannot be read.
	if !s.applied.tracksContent() || s.Version.Adopted() || settings.Offline {
		return nil
	}
	content, _ := settings.Launcher.Since(ctx, &s.applied.Spec, s.Version)
	if content.Digest != "" || content.Gap == "" {
		return nil
	}
	return s.applied.warnUntracked("New code goes unnoticed for job "+s.Name+", because "+content.Gap, settings)
}

// checkTracking warns, before a launch, of content whose changes later plans will not see.
func (c *config) checkTracking(ctx context.Context, settings *Settings) problem.List {
	if !c.tracksContent() || c.originUnknown() || settings.Offline || len(c.facts.MissingFiles) > 0 {
		return nil
	}
	switch content, err := settings.Launcher.Content(ctx, &c.Spec); {
	case err != nil:
		return c.warnUntracked("The program's content cannot be tracked: "+err.Error(), settings)
	case content.Gap == "":
		return nil
	case content.Digest == "":
		return c.warnUntracked("The program's content cannot be tracked, because "+content.Gap, settings)
	default:
		return c.warnUntracked("A part of the program's content cannot be tracked, because "+content.Gap, settings)
	}
}

func (c *config) warnUntracked(what string, settings *Settings) problem.List {
	return options.UntrackedContent.Warn(c.skippedRules(settings), c.Attribute(),
		"%s. Set `source_version` to something that changes with the code, such as a commit.", what)
}

// seenDigest is what the last refresh saw of the wanted content, or "".
func (c *config) seenDigest(prior *stored) string {
	if prior == nil || !c.tracksContent() || c.originUnknown() || c.ContentKey() != prior.applied.ContentKey() {
		return ""
	}
	return prior.Seen
}

// reviewedDigest is the digest that the plan's launch is held to, or "".
func (p *proposal) reviewedDigest(ctx context.Context, settings *Settings) string {
	wanted := p.wanted
	switch {
	case !p.Action.Launches() || p.Action == pipeline.Undecided || len(p.replacedBy) > 0 || !wanted.tracksContent():
		return ""
	case p.prior != nil:
		if seen := wanted.seenDigest(p.prior); seen != "" {
			return seen
		}
		return wanted.localDigest(ctx, p.prior.Version, settings)
	}
	if digest := settings.halves.digest(destroyed, wanted.successor()); digest != "" {
		return digest
	}
	return wanted.localDigest(ctx, nil, settings)
}

// check returns an error if the content is no longer what the plan saw.
func (r reviewedContent) check(ctx context.Context, settings *Settings) *problem.Problem {
	if r.Digest == "" {
		return nil
	}
	spec := r.Origin.Spec()
	settings.Launcher.Forget(spec.Source)
	content, err := settings.Launcher.Content(ctx, spec)
	now := "has the digest " + content.Digest
	switch {
	case content.Digest == r.Digest:
		return nil
	case err != nil:
		now = "cannot be read (" + err.Error() + ")"
	case content.Digest == "":
		now = "is gone (" + content.Gap + ")"
	}
	return problem.New("Program changed since the plan", "The plan was for local content with the digest %s, which now %s. No job was "+
		"touched. Plan again. If this apply builds the program, set `source_version`.", r.Digest, now).At(spec.Attribute()...)
}

// isRestored takes back the new content that the refresh saw in a template, if this apply has put the job's own back since.
func (c *config) isRestored(ctx context.Context, prior *stored, settings *Settings) bool {
	if prior == nil || prior.Observed == nil || c.Target.IsProgram() || !c.sameTemplate(prior) {
		return false
	}
	content, _ := settings.Launcher.Content(ctx, &c.Spec)
	if !content.IsIn(prior.Version) {
		return false
	}
	content.AddTo(c.Version)
	prior.Observed = nil
	return true
}

// checkReviewed is for a create or an update that may launch a job. prior is nil for a new resource.
func (c *config) checkReviewed(ctx context.Context, plan Object, prior *stored, settings *Settings) problem.List {
	if c.isRestored(ctx, prior, settings) {
		return problem.List{problem.Warn("Template of job "+prior.Name+" was restored", "It has the content that it was launched from again, "+
			"so job %s is not redeployed for that.", prior.ID)}
	}
	reviewed := reviewedContent{c.Origin(), cmp.Or(plan.Text("source_digest"), c.seenDigest(prior))}
	changed, next := reviewed.check(ctx, settings), c.successor()
	switch {
	case changed == nil && prior == nil:
		settings.halves.note(created, next, reviewed.Digest)
		fallthrough
	case changed == nil:
		return nil
	case prior == nil && settings.halves.digest(destroyed, next) != "":
		return problem.List{problem.Warn(changed.Summary, "The local content changed after the job that this one replaces was stopped. "+
			"So as not to leave the pipeline down, the new job runs it as it is now. If this apply builds the program, set `source_version`.")}
	}
	return problem.List{changed}
}

// checkReviewed is for the destroy of the resource that next replaces.
func (next successor) checkReviewed(ctx context.Context, settings *Settings) *problem.Problem {
	if next.Content == nil || settings.halves.digest(created, next) != "" {
		return nil
	}
	changed := next.Content.check(ctx, settings)
	if changed == nil {
		settings.halves.note(destroyed, next, next.Content.Digest)
	}
	return changed
}

// halves has the replacements of which one half has found the content as planned. The other must go ahead whatever it finds, or
// it would leave no job, or two.
type halves struct{ digests sync.Map }

type half int

const (
	created half = iota
	destroyed
)

func (first half) key(next successor) string {
	return fmt.Sprintln(first, next.Location, cmp.Or(next.Prefix, next.Name))
}

func (h *halves) note(first half, next successor, digest string) {
	h.digests.Store(first.key(next), digest)
}

func (h *halves) digest(first half, next successor) string {
	stored, _ := h.digests.Load(first.key(next))
	digest, _ := stored.(string)
	return digest
}
