package resources

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

func (j *job) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	response.Diagnostics.Append(j.apply(ctx, ObjectOf(request.Config.Raw), ObjectOf(request.Plan.Raw), nil,
		result{&response.State, response.Private, response.Identity})...)
}

// Update carries out every strategy. As a Terraform replacement, nothing could pass from the old job to the new.
func (j *job) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	if prior := j.loadState(ctx, request.State, request.Private, &response.Diagnostics); prior != nil {
		plan, fromConfig := ObjectOf(request.Plan.Raw), append([]string{pipeline.Secrets}, outputs...)
		if plan.given("name_prefix") {
			fromConfig = append(fromConfig, "name")
		}
		response.Diagnostics.Append(j.apply(ctx, asPlanned(ObjectOf(request.Config.Raw), plan, fromConfig), plan, prior,
			result{&response.State, response.Private, response.Identity})...)
	}
}

// asPlanned is the configuration that the plan was given: the one that comes with an apply has not been through ignore_changes.
// fromConfig names the attributes that a plan computes or leaves out.
func asPlanned(config, plan Object, fromConfig []string) Object {
	attributes := maps.Clone(config)
	for name, value := range plan {
		if value.IsKnown() && !slices.Contains(fromConfig, name) {
			attributes[name] = value
		}
	}
	return attributes
}

func (j *job) apply(ctx context.Context, attributes, plan Object, prior *stored, into result) diag.Diagnostics {
	settings, planned := j.shared.get(), pipeline.Action(plan.Text("last_action"))
	checking, cancel := context.WithTimeout(ctx, usualWait)
	defer cancel()
	if planned.Launches() {
		settings.Launcher.Forget(j.decode(attributes).Source)
	}
	wanted, isNew := j.wanted(checking, attributes, prior, settings, false), prior == nil
	if isNew {
		if offered, found := wanted.takeOffer(settings); found {
			prior, planned = offered.stored, offered.action
			wanted = j.wanted(checking, attributes, prior, settings, false)
		}
		wanted.readyForCreate()
	}
	wanted.RepeatsEarlierRun = slices.Contains(wanted.skippedRules(settings), options.EarlierRunRule)
	tracked, previous := &lifecycle.Tracked{Location: wanted.Location(), Name: wanted.Name}, (*lifecycle.Wanted)(nil)
	var changed problem.List
	if planned.Launches() {
		changed = wanted.checkReviewed(checking, plan, prior, settings)
	}
	var outcome lifecycle.Outcome
	if prior != nil {
		prior.Seen = "" // A plan without a refresh must read the content itself.
		tracked, previous = &prior.Tracked, &prior.previous(settings).Wanted
	}
	if settings.engine.IsStaged(tracked, planned) && attributes.Text("wait_until") == "" {
		wanted.WaitUntil = pipeline.WorkersReady // A job reads RUNNING before it has tried its image.
	}
	if refusals := changed.Errors(); len(refusals) > 0 && outcome.Err == nil {
		outcome.Err, changed = refusals[0], nil
	}
	if planned.Launches() && outcome.Err == nil {
		// The template may have been uploaded since the plan, and nothing has been stopped yet.
		problems := wanted.checkLaunch(checking, prior, occasion(planned, prior, settings), settings).Errors()
		if len(problems) > 0 && (!isNew || prior == nil) {
			return Diagnostics(problems...)
		} else if len(problems) > 0 { // The job that was handed over must reach the state.
			outcome.Err = problems[0]
		}
	}
	// last_change speaks of the job as it was before the change.
	before := prior.clone()
	if outcome.Err == nil {
		outcome = settings.engine.Apply(ctx, tracked, &wanted.Wanted, previous, planned)
	}

	diagnostics, saved := Diagnostics(append(changed, outcome.Warnings...)...), Object(nil)
	if outcome.Applied || (isNew && tracked.ID != "") {
		saved = (&proposal{prior: before, wanted: wanted, Decision: outcome.Decision}).applied(plan)
	} else if prior != nil {
		saved = prior.attributes
	}
	if outcome.Err != nil {
		failure := *problem.From(outcome.Err, "Apply failed")
		// An error would taint a new resource. Terraform starts no dependent once it has been interrupted itself.
		failure.Warning = outcome.Interrupted() && outcome.Applied && (settings.Terminated == nil || !settings.Terminated())
		if isNew && !failure.Warning && tracked.ID != "" {
			failure.Detail += wanted.markTainted(saved, tracked, outcome.Unfinished(), before != nil && tracked.ID == before.ID)
		}
		diagnostics.Append(Diagnostics(&failure)...)
	}
	if saved != nil {
		diagnostics.Append(into.write(ctx, saved, tracked)...)
	}
	if digest := plan.Text("source_digest"); saved != nil && digest != "" && planned.Launches() && !diagnostics.HasError() {
		// The job may be one that an earlier apply launched. Terraform would taint it for another digest, which a refresh then gives it.
		diagnostics.Append(into.state.SetAttribute(ctx, path.Root("source_digest"), digest)...)
	}
	return diagnostics
}

// readyForCreate gives a new resource its name and its timeouts.
func (c *config) readyForCreate() {
	if c.Name == "" {
		c.Name = c.NamePrefix + strings.ToLower(rand.Text()[:nameSuffixLength])
	}
	c.Timeout, c.NameTimeout = c.timeout("create"), timeoutOf(c.attributes, "create", c.timeout("delete"))
}

// clone keeps what describes the job as it is now.
func (s *stored) clone() *stored {
	if s == nil {
		return nil
	}
	clone := *s
	clone.Version = maps.Clone(s.Version)
	return &clone
}

// applied fills in what the plan could not know.
func (p *proposal) applied(plan Object) Object {
	applied, actual := maps.Clone(plan), maps.Clone(plan)
	p.putChange(actual)
	actual.putMap("effective_options", p.wanted.resolved.Effective())
	actual.putMap("effective_labels", p.wanted.Labels)
	for _, name := range applied.among(outputs) {
		if applied.Unknown(name) {
			applied[name] = actual[name]
		}
	}
	return applied
}

func (j *job) Delete(ctx context.Context, request resource.DeleteRequest, response *resource.DeleteResponse) {
	s := j.loadState(ctx, request.State, request.Private, &response.Diagnostics)
	if s == nil {
		return
	}
	settings := j.shared.get()
	var next successor
	text, _ := request.Private.GetKey(ctx, successorKey)
	// Only the destroy of a tainted resource lacks its private state: one with -replace is meant.
	own, _ := request.Private.GetKey(ctx, privateKey)
	switch unmeant := s.unfinished() && own == nil; {
	case json.Unmarshal(text, &next) != nil:
	case unmeant && next.Handover != nil && next.Handover.Job.ID == s.ID:
		response.Diagnostics.Append(Diagnostics(s.handOver(next.Handover, settings)...)...)
		return
	case unmeant && next.Reruns != s.ID && next.mayContinue(s) && s.needsKeeping():
		response.Diagnostics.Append(Diagnostics(mustUntaint(s.ID,
			"The plan could not tell what becomes of that job: it had no refresh, or the name was not known"))...)
		s.recall(ctx, settings) // Terraform keeps the private state that a failed destroy returns, and has withheld the old one.
		response.Diagnostics.Append(result{&response.State, response.Private, response.Identity}.write(ctx, s.attributes, &s.Tracked)...)
		return
	case next.hasNameOf(&s.Tracked):
		s.applied.Protected = s.applied.Protected && next.Protected // A tainted resource cannot be updated to say so.
	}
	ctx, cancel := context.WithTimeout(ctx, s.applied.timeout("delete"))
	defer cancel()
	if changed := next.checkReviewed(ctx, settings); changed != nil {
		response.Diagnostics.Append(Diagnostics(changed)...)
		response.Diagnostics.Append(response.Private.SetKey(ctx, successorKey, nil)...) // It must not hold up a later destroy.
		return
	}
	outcome := lifecycle.Outcome{Err: s.findRegion(ctx, settings)}
	if outcome.Err == nil {
		streamed := s.Live() && s.Streaming()
		if outcome = settings.engine.Destroy(ctx, &s.Tracked, &s.applied.Wanted); streamed && !s.Live() {
			settings.engine.Vacate(lifecycle.Placement{Location: next.Location, Name: next.Name})
		}
	}
	response.Diagnostics.Append(Diagnostics(outcome.Warnings...)...)
	if outcome.Err != nil {
		if errors.Is(outcome.Err, lifecycle.ErrProtected) && own == nil {
			outcome.Err = problem.Add(outcome.Err, "", untaintFirst)
		}
		response.Diagnostics.Append(failure(outcome.Err, "Destroy failed")...)
		response.Diagnostics.Append(result{&response.State, response.Private, response.Identity}.write(ctx, s.attributes, &s.Tracked)...)
	}
}
