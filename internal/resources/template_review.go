package resources

import (
	"cmp"
	"context"
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/build"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// validate returns only what no template can be built with.
func (c *templateConfig) validate(settings *Settings) problem.List {
	problems := c.problems.Errors()
	if c.Flex == nil {
		c.job.facts.DefaultsUnknown = true
		if facts, known := c.job.ruleFacts(settings); known {
			problems = append(problems, c.job.resolved.Validate(facts)...)
		}
	}
	return problems
}

// review is for a plan that writes, of a configuration that has no errors of its own.
func (c *templateConfig) review(ctx context.Context, record build.Record, d build.Decision, settings *Settings) (problems problem.List) {
	if d.Renames {
		problems = append(problems, c.problems...)
	} else {
		repair := "It is written again"
		if d.Builds {
			repair = "It is built again from the same inputs"
		}
		problems = append(problems, problem.Warn("Template will be restored", "%s outside Terraform. %s, under the same names, so no job "+
			"that uses `versioned_gcs_path` restarts.", record.Damage, repair))
	}
	if c.Flex != nil && d.Renames {
		problems = append(problems, c.reviewSpec(ctx, settings)...)
	}
	switch {
	case !d.Builds || c.Program == nil:
	case c.Flex == nil:
		problems = slices.Concat(problems, c.reviewProgram(ctx, settings), c.warnOfAbsent(record.LostLibrary(&c.Template)))
	case !c.attributes.Unknown("build") && !settings.Offline:
		found := c.warnOfAbsent(cmp.Or(c.Program.Lacks(), record.LostLibrary(&c.Template)))
		if found == nil {
			found = c.reviewImage(ctx, settings)
		}
		problems = append(problems, c.placed(append(found, settings.builder().CheckLauncher(ctx, &c.Template)...))...)
	}
	return problems
}

func (c *templateConfig) warnOfAbsent(file string) problem.List {
	if file == "" {
		return nil
	}
	return problem.List{problem.Warn("File not found", "%q does not exist. The build fails unless this apply creates it first.",
		file).At(c.Program.Attribute()...)}
}

// reviewKept says what a template that is not built for new inputs may be missing.
func (c *templateConfig) reviewKept(record build.Record, d build.Decision, settings *Settings) (warnings problem.List) {
	if d.Changes || c.Program == nil {
		return nil
	}
	if d.Content.Digest == "" && d.Content.Gap != "" && c.Version.Text(pipeline.SourceVersion) == "" {
		warnings = c.placed(options.UntrackedContent.Warn(c.skippedRules(settings), c.Program.Attribute(), "New code goes unnoticed for the "+
			"template %s, because %s. Set `source_version` to something that changes with the code, such as a commit.", c.Path, d.Content.Gap))
	}
	if record.Moved && !c.KeepsTags {
		warnings = append(warnings, problem.Warn("Template keeps an earlier image", "The tag of `sdk_container_image` has moved since %s was "+
			"built, and its workers still pull %s. Change `triggers` to build it with the new image.", record.Path, record.WorkerDigest))
	}
	return warnings
}

// reviewSpec only warns, since this apply may push the images before it publishes the spec.
func (c *templateConfig) reviewSpec(ctx context.Context, settings *Settings) (warnings problem.List) {
	if !settings.Offline {
		warnings = c.checkImages(ctx, true, settings)
	}
	for _, p := range warnings {
		if !p.Warning {
			p.Warning, p.Detail = true, "The apply publishes nothing unless this has changed by then. "+p.Detail
		}
	}
	if options.IsLatestImage(c.Flex.Image) {
		warnings = append(warnings, problem.Warn("Image has no fixed tag", "Each push moves `latest`, and changes neither the spec nor "+
			"`versioned_gcs_path`. So a job cannot be rolled back. Use a tag for each release.").At("image"))
	}
	return warnings
}

// checkImages holds the images that the template names to the rules of a launch that overrides nothing.
func (c *templateConfig) checkImages(ctx context.Context, planning bool, settings *Settings) problem.List {
	facts, resolved := options.Facts{Skip: c.skippedRules(settings), SourcePath: []string{"image"}}, c.environment
	var spec launch.Spec
	if c.Flex == nil {
		spec, resolved = c.job.Spec, c.job.resolved
	} else {
		spec.Job, spec.Source.Container = resolved.Job, &launch.Container{
			Image: c.Flex.Image, Language: c.Flex.Language, UsernameSecret: c.attributes.Text("image_repository_username_secret_id"),
		}
		facts.Template, facts.DefaultsUnknown = &templatefile.File{Kind: templatefile.Flex}, c.attributes.Unknown("default_environment")
	}
	if !planning {
		settings.Launcher.ForgetImages(ctx, &spec)
	}
	if settings.Launcher.InspectImages(ctx, &spec, &facts); facts.LauncherImage.Missing || facts.WorkerImage.Missing {
		settings.Launcher.ForgetImages(ctx, &spec) // This apply may push it before a job asks.
	}
	problems := resolved.CheckImages(facts)
	for _, p := range problems {
		if c.Flex != nil && p.Path[0] != "image" {
			p.Path = []string{"default_environment", options.Image}
		}
	}
	return problems
}

func (c *templateConfig) reviewImage(ctx context.Context, settings *Settings) problem.List {
	problems := settings.builder().CheckImage(ctx, &c.Template)
	if c.IsHeld() && !c.attributes.Unknown(pipeline.SourceVersion) {
		return problems
	}
	// This apply may replace the files, and the build checks them again.
	return slices.DeleteFunc(problems, func(p *problem.Problem) bool { return !p.Warning })
}

// reviewProgram applies the rules of a program's job. The one for staged files is stricter, since a template outlives any job.
func (c *templateConfig) reviewProgram(ctx context.Context, settings *Settings) problem.List {
	j := c.job
	if !settings.Offline {
		if err := settings.Client.Ready(); err != nil {
			return problem.List{problem.From(err, "No Google credentials")}
		}
	}
	j.planning = true
	j.inspect(ctx, nil, settings)
	expiry := j.facts.StagingExpiry
	j.facts.StagingExpiry = nil
	problems := append(j.checkRules(options.Occasion{}, settings), j.checkTracking(ctx, settings)...)
	return append(problems, c.warnOfExpiry(expiry, settings)...)
}

// checkStaged covers a staging location that the program or its SDK chose.
func (c *templateConfig) checkStaged(ctx context.Context, location string, settings *Settings) problem.List {
	if location == "" || options.Bucket(location) == options.Bucket(c.job.Values[options.StagingLocation]) {
		return nil
	}
	return c.warnOfExpiry(settings.Launcher.ExpiryAt(ctx, &c.job.Spec, location), settings)
}

func (c *templateConfig) warnOfExpiry(expiry *options.StagingExpiry, settings *Settings) problem.List {
	if expiry == nil {
		return nil
	}
	return options.LookupRule("staging-lifecycle").Warn(c.skippedRules(settings), []string{options.StagingLocation},
		"The template's code is staged in a folder where a lifecycle rule of the bucket deletes objects at %d days. After that the template "+
			"is broken: no worker of a job from it can start. Set `staging_location` to a folder that the rule does not cover, or limit the "+
			"rule with `matches_prefix`. By default the code is staged in `temp_location`.", expiry.Days)
}
