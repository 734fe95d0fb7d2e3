package resources

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

const nameSuffixLength = 8

// wanted reads a configuration with the provider's defaults. prior is nil for a new resource.
func (j *job) wanted(ctx context.Context, attributes Object, prior *stored, settings *Settings, planning bool) *config {
	c := j.decode(attributes)
	c.planning, c.KeepsTags = planning, c.keepsTags(settings)
	if c.Runner == "" {
		c.inherit(settings)
	}
	if prior != nil && c.NamePrefix != "" && strings.HasPrefix(prior.Configured().Name, c.NamePrefix) {
		if earlier := prior.applied.NamePrefix; earlier == c.NamePrefix || earlier == "" {
			c.Name = prior.Configured().Name
		}
	}
	var declares func(string) bool
	if !c.Target.IsProgram() {
		declares = func(name string) bool { return c.declares(ctx, name, prior, settings) }
	}
	c.resolve(settings, declares)
	if prior != nil && prior.ID != "" && !c.Stopped {
		prior.readAdopted(ctx, c, settings)
		prior.oweNewWait(c)
		c.addFacts(ctx, prior, settings)
		c.Version.Put(pipeline.FirstFingerprint, c.firstFingerprint())
	}
	return c
}

// oweNewWait makes wait_until = "done" count for a batch job that was launched without it, and is still running.
func (s *stored) oweNewWait(wanted *config) {
	mayWait := wanted.WaitUntil == pipeline.Done || wanted.attributes.Unknown("wait_until")
	if mayWait && s.applied.WaitUntil != pipeline.Done && s.AnyLive() && !s.Streaming() {
		s.Owed = pipeline.Done
	}
}

// inherit takes the provider's location, and notes what of the provider's configuration is not known yet.
func (c *config) inherit(settings *Settings) {
	inherit := func(name string, own *string, providers string) {
		if *own == "" && !c.attributes.opaque(name) {
			if *own = providers; settings.Unknown[name] {
				c.facts.Unknown[name], c.optionsUnknown = true, true
				c.Version.PutUnknown(name)
			}
		}
	}
	inherit("project", &c.Project, settings.Project)
	inherit("region", &c.Region, settings.Region)
	if settings.Unknown["default_options"] {
		c.facts.DefaultsUnknown, c.optionsUnknown = true, true
		c.Version.PutUnknown("default_options")
	}
	if c.labelsUnknown = c.labelsUnknown || settings.Unknown["default_labels"]; c.labelsUnknown {
		c.Version.PutUnknown("labels")
	}
}

// declares reports whether the template claims a parameter that looks like a standard option.
// What the running job's template said holds while that is unchanged, so that a plan with no changes reads nothing.
func (c *config) declares(ctx context.Context, name string, prior *stored, settings *Settings) bool {
	if prior != nil && prior.Version != nil && !prior.Version.Partial() && prior.Observed == nil && c.sameTemplate(prior) {
		if _, given := prior.applied.Parameters[name]; given && prior.Takes(&prior.applied.Goal) {
			return prior.declares(name)
		}
	}
	if !settings.Offline && !c.sourceUnknown() {
		if file, _ := settings.Launcher.TemplateOf(ctx, c.Source); file != nil && !c.templateMayChange(prior) {
			_, declared := file.Metadata.Parameter(name)
			return declared
		}
	}
	if c.planning && prior != nil && c.sameTemplate(prior) && !prior.Takes(&c.Goal) {
		return true // Nothing is launched or recorded, so the answer does not matter.
	}
	if c.planning { // The answer may be another by the time of the apply.
		c.optionsUnknown, c.labelsUnknown = true, true
		c.Version.PutUnknown(options.Additional)
		c.facts.UnknownParameters = append(c.facts.UnknownParameters, name)
	}
	return true // Passed on as written, it is the service's to judge.
}

func (c *config) sameTemplate(prior *stored) bool {
	return !c.sourceUnknown() && !slices.ContainsFunc(
		[]string{"template_gcs_path", "container_spec_gcs_path", "container_spec", "yaml_pipeline", pipeline.SourceVersion},
		func(name string) bool { return !same(c.attributes[name], prior.attributes[name]) })
}

// templateMayChange is true when a new source_version says that this apply uploads the template.
func (c *config) templateMayChange(prior *stored) bool {
	return c.planning && prior != nil && c.Version.Text(pipeline.SourceVersion) != "" && prior.Version.Text(pipeline.SourceVersion) != "" &&
		pipeline.Differs(pipeline.SourceVersion, prior.Version, c.Version)
}

// sourceAnnounced is templateMayChange for the rules, to which a first source_version says the same.
func (c *config) sourceAnnounced(prior *stored) bool {
	return c.planning && prior != nil && c.Version.Text(pipeline.SourceVersion) != "" &&
		!same(c.attributes[pipeline.SourceVersion], prior.attributes[pipeline.SourceVersion])
}

// addFacts finds out what tells a change from a respelling. It reads nothing unless a field differs.
func (c *config) addFacts(ctx context.Context, prior *stored, settings *Settings) {
	if c.sourceUnknown() {
		return
	}
	running := prior.Version
	c.addContent(ctx, prior, settings)
	c.addImages(ctx, prior, settings)
	c.addImplied(ctx, prior, settings)
	if pipeline.Differs(pipeline.Interpreter, running, c.Version) && running.Text(pipeline.Beam) != "" {
		beam := settings.Launcher.SDK(ctx, &c.Spec).Version
		c.Version.Put(pipeline.Beam, beam)
		if beam == "" && c.planning && c.Source.Executable != prior.applied.Source.Executable {
			c.Version.PutUnknown(pipeline.Interpreter) // This apply may install it.
		}
	}
	if pipeline.Differs(options.StreamingEngine, running, c.Version) && running.OnEngine() {
		var template *templatefile.File
		if !settings.Offline {
			template, _ = settings.Launcher.TemplateOf(ctx, c.Source)
		}
		if c.GetsEngine(template) || c.Strategy == pipeline.Snapshot {
			c.Version.Put(pipeline.Engine, "true")
		}
	}
}

// addContent goes by what the refresh saw where it can, since Terraform plans again during the apply, and the two must agree.
func (c *config) addContent(ctx context.Context, prior *stored, settings *Settings) {
	running := prior.Version
	if prior.Completed != nil && !prior.Ran() && pipeline.NeedsContent(prior.Completed, c.Version) {
		running = prior.Completed
	}
	decides := pipeline.NeedsContent(running, c.Version)
	elsewhere := c.ContentKey() != prior.applied.ContentKey() && (c.Target.IsProgram() || running.Partial())
	unpinned := c.Version.Text(pipeline.SourceVersion) == "" && prior.applied.Version.Text(pipeline.SourceVersion) != ""
	switch {
	case settings.Offline && decides:
		c.Version.PutUnknown(pipeline.Content)
	case !settings.Offline && (decides || elsewhere || unpinned):
		if decides {
			settings.Launcher.Forget(c.Source) // This apply may have uploaded or built it.
		}
		content, _ := settings.Launcher.Since(ctx, &c.Spec, running)
		if content.AddTo(c.Version); content.Digest == "" && decides && c.planning && running.Text(pipeline.Content) != "" {
			c.Version.PutUnknown(pipeline.Content)
		}
	case prior.Observed != nil && c.ContentKey() == prior.applied.ContentKey():
		prior.Observed.AddTo(c.Version)
	}
}

// inspect reads the template or the program, its images and its buckets, for the rules and for the launch.
func (c *config) inspect(ctx context.Context, prior *stored, settings *Settings) {
	if settings.Offline {
		return
	}
	c.facts.Planning, c.facts.ImagesMayChange = c.planning, c.imagesMayChange(prior)
	spec, launcher := c.Spec, settings.Launcher
	if c.sourceUnknown() {
		spec.Source = launch.Source{Executable: c.Source.Executable, WorkingDir: c.Source.WorkingDir}
	}
	var beside sync.WaitGroup // Each sets other facts.
	defer beside.Wait()
	beside.Go(func() {
		if !c.planning {
			launcher.ForgetImages(ctx, &spec)
		}
		launcher.InspectImages(ctx, &spec, &c.facts)
	})
	if c.sourceUnknown() {
		return
	} else if c.planning {
		beside.Go(func() { launcher.Inspect(ctx, &spec, &c.facts) })
	}
	if c.Target.IsProgram() {
		c.SDK, c.facts.LendsCredentials = launcher.SDK(ctx, &spec), launcher.LendsCredentials(&spec)
		return
	}
	file, err := launcher.TemplateOf(ctx, c.Source)
	if c.facts.Template = file; err != nil && c.Source.Container == nil {
		c.facts.TemplateProblem = strings.TrimSuffix(err.Error(), ".")
	}
	c.Mode, c.Language = launch.Describe(file)
	c.facts.TemplateMayChange = c.templateMayChange(prior) || c.sourceAnnounced(prior)
}

// checkLaunch finds all that is wrong with a launch of the configuration.
func (c *config) checkLaunch(ctx context.Context, prior *stored, on options.Occasion, settings *Settings) problem.List {
	if c.Runner == "" && !c.facts.Unknown["runner"] && !settings.Offline {
		if err := settings.Client.Ready(); err != nil {
			return append(c.checkRules(on, settings), problem.From(err, "No Google credentials"))
		}
	}
	c.inspect(ctx, prior, settings)
	return c.checkRules(on, settings)
}
