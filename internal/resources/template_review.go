package resources

import (
	"context"
	"errors"
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/build"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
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
	switch {
	case c.Flex != nil && c.Flex.Image != "" && d.Renames:
		problems = append(problems, reviewExistingImage(ctx, c.Flex.Image, settings)...)
	case !d.Builds || c.Program == nil:
	case c.Flex == nil:
		problems = append(problems, c.reviewProgram(ctx, settings)...)
	case !c.attributes.Unknown("build") && !settings.Offline:
		problems = append(problems, c.placed(c.reviewImage(ctx, settings))...)
	}
	return problems
}

func reviewExistingImage(ctx context.Context, image string, settings *Settings) problem.List {
	if options.IsLatestImage(image) {
		return problem.List{problem.Warn("Image has no fixed tag", "Each push moves `latest`, and changes neither the spec nor "+
			"`versioned_gcs_path`. So a job cannot be rolled back. Use a tag for each release.").At("image")}
	}
	if images := settings.Launcher.Registry; !settings.Offline && images.Watches(image) {
		if _, err := images.Digest(ctx, image); errors.Is(err, registry.ErrMissing) {
			images.Forget(image) // This apply may push it before a job asks.
			return problem.List{problem.Warn("Image not found", "%s is not in its registry. No job can start from the template until it is "+
				"pushed.", image).At("image")}
		}
	}
	return nil
}

func (c *templateConfig) reviewImage(ctx context.Context, settings *Settings) problem.List {
	if file := c.Program.Lacks(); file != "" {
		return problem.List{problem.Warn("File not found", "%q does not exist. The build fails unless this apply creates it first.",
			file).At(c.Program.Attribute()...)}
	}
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
	return options.LookupRule("staging-lifecycle").Warn(c.job.skippedRules(settings), []string{options.StagingLocation},
		"The template's code is staged in a folder where a lifecycle rule of the bucket deletes objects at %d days. After that the template "+
			"is broken: no worker of a job from it can start. Set `staging_location` to a folder that the rule does not cover, or limit the "+
			"rule with `matches_prefix`. By default the code is staged in `temp_location`.", expiry.Days)
}
