package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
)

// Rebuild makes the launch of the deployed version from previous, the configuration in state. If that launch would run anything
// else, it returns nil and a clause that says why.
func (e *Engine) Rebuild(ctx context.Context, deployed pipeline.Version, previous, wanted *Wanted) (*Wanted, string) {
	if previous == nil || deployed == nil {
		return nil, "no earlier version that this resource launched is on record"
	} else if unknown := pipeline.Diff(deployed, previous.Version).Paths(pipeline.Restart, pipeline.Rerun); len(unknown) > 0 {
		return nil, "state does not have the previous version's " + pipeline.List(unknown)
	}
	back := *previous
	back.Version, back.Policy, back.Timeout = maps.Clone(previous.Version), wanted.Policy, wanted.Timeout
	back.Health, back.Mapping, back.Stopped, back.WaitUntil = nil, inverse(wanted.Mapping, previous.Mapping), false, pipeline.WorkersReady
	obstacle := back.takeSecrets(deployed, wanted)
	checks := []func(context.Context, pipeline.Version, *Wanted) string{e.pinRelease, e.checkArtifact, e.checkImages, e.checkBeam}
	for _, check := range checks {
		if obstacle == "" {
			obstacle = check(ctx, deployed, &back)
		}
	}
	if obstacle == "" && wanted.Health != nil && !previous.FollowsLatest() {
		obstacle = e.checkDistinct(ctx, deployed, previous, wanted)
	}
	if obstacle != "" {
		return nil, obstacle
	}
	if !back.Target.IsProgram() {
		template, _ := e.launcher.TemplateOf(ctx, back.Source)
		back.Mode, back.Language = launch.Describe(template)
	}
	return &back, ""
}

// inverse undoes the renames of a mapping, but for those that an earlier release made.
func inverse(mapping, earlier map[string]string) map[string]string {
	undone := map[string]string{}
	for from, to := range mapping {
		if to != "" && earlier[from] != to {
			undone[to] = from
		}
	}
	return undone
}

// takeSecrets gives the previous version today's values, which are its own unless parameters_wo_version has changed.
func (w *Wanted) takeSecrets(deployed pipeline.Version, wanted *Wanted) (obstacle string) {
	names, namesKnown := deployed.SecretKeys(), deployed.Text(pipeline.SecretKeys) != ""
	w.Secrets = maps.Clone(wanted.Secrets)
	maps.DeleteFunc(w.Secrets, func(name, _ string) bool { return namesKnown && !slices.Contains(names, name) })
	w.PutSecretNames(w.Version)
	switch {
	case namesKnown && len(names) == 0:
	case pipeline.Differs(pipeline.SecretsVersion, deployed, wanted.Version):
		return "the previous version's secrets are gone: `parameters_wo_version` has changed"
	case len(w.Secrets) < len(names) && !wanted.Version[pipeline.Secrets].Unknown:
		return "one of the previous version's secrets is gone from `parameters_wo`"
	}
	return ""
}

// pinRelease keeps Google's `latest` from bringing the version that failed back under the old path.
func (e *Engine) pinRelease(ctx context.Context, deployed pipeline.Version, back *Wanted) (obstacle string) {
	release, digest := deployed.Text(pipeline.Release), deployed.Text(pipeline.ReleaseDigest)
	switch {
	case !back.FollowsLatest(), digest != "" && digest == e.launcher.Release(ctx, &back.Spec, ""):
		return ""
	case release == "" || release == "latest":
		return "Google's `latest` may have moved, and the previous job did not show which release it ran"
	}
	pinned := back.PinnedTo(release)
	if _, err := e.launcher.ObjectDigest(ctx, pinned); gcp.IsNotFound(err) {
		return "the previous release of Google's template, " + pinned + ", does not exist"
	} else if err != nil {
		return "the previous release of Google's template, " + pinned + ", cannot be read: " + err.Error()
	} else if back.Source.YAML != "" {
		back.Source.YAMLRelease = release
	} else {
		back.Source.Template = pinned
	}
	return ""
}

func (e *Engine) checkArtifact(ctx context.Context, deployed pipeline.Version, back *Wanted) (obstacle string) {
	if !back.HasContent() {
		return ""
	}
	source := "the previous version's " + pipeline.List(back.Attribute())
	switch content, err := e.launcher.Since(ctx, &back.Spec, deployed); {
	case content.IsIn(deployed):
		return ""
	case err != nil:
		return source + " cannot be read: " + err.Error()
	case content.Digest == "":
		return source + " no longer exists"
	case deployed.Text(pipeline.Content) == "":
		return source + " may have been overwritten: its content at launch is not on record"
	}
	return source + " has been overwritten with other content"
}

func (e *Engine) checkBeam(ctx context.Context, deployed pipeline.Version, back *Wanted) (obstacle string) {
	back.SDK = e.launcher.SDK(ctx, &back.Spec)
	switch then, now := deployed.Text(pipeline.Beam), back.SDK.Version; {
	case back.Target != options.Python || then == "" || then == now:
		return ""
	case now == "":
		return "the previous version ran Beam " + then + ", which its interpreter no longer has"
	default:
		return "the previous version ran Beam " + then + ", and its interpreter now has " + now
	}
}

// checkDistinct finds a change that lies in something which the provider cannot see, and so cannot undo.
func (e *Engine) checkDistinct(ctx context.Context, deployed pipeline.Version, previous, wanted *Wanted) (obstacle string) {
	next := maps.Clone(wanted.Version)
	if !wanted.KeepsTags {
		maps.Copy(next, e.launcher.Resolve(ctx, &wanted.Spec)) // This apply may have pushed a tag.
	}
	changes := pipeline.Diff(deployed, next).Paths(pipeline.InFlight, pipeline.Rerun)
	visible := slices.DeleteFunc(slices.Clone(changes), func(path string) bool {
		return path == pipeline.SourceVersion || strings.HasPrefix(path, "triggers.")
	})
	if len(visible) == 0 && previous.Name == wanted.Name && !wanted.Version.HasUnknowns() {
		return "the previous version would be launched from the same source with the same values"
	}
	images := e.launcher.Images(ctx, &wanted.Spec)
	// A new template, like a new trigger, suggests that an image has been built.
	rebuilt := len(visible) < len(changes) || (!wanted.Target.IsProgram() && previous.ContentKey() != wanted.ContentKey())
	earlier := e.launcher.Images(ctx, &previous.Spec)
	for _, role := range pipeline.Roles {
		image := earlier[role].Reference
		verified := deployed.Text(role.Digest()) != "" && (role == pipeline.Worker || next.Text(role.Digest()) != "")
		if rebuilt && !verified && image != "" && image == images[role].Reference && options.IsLatestImage(image) {
			return "both versions use the image " + image + ", whose tag may have moved"
		}
	}
	return ""
}
