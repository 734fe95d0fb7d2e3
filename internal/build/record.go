package build

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
)

// Record is what has been published, and from what. Its JSON is a state format. The zero value is a template yet to be built.
type Record struct {
	Artifact
	Path string `json:"path"`
	// SideChecksum is that of a classic template's metadata file, if it has one.
	SideChecksum string `json:"side_checksum,omitempty"`

	Version  pipeline.Version `json:"version,omitempty"`
	Recipe   string           `json:"recipe,omitempty"`
	Wrapping string           `json:"wrapping"`
	Paths    []string         `json:"paths,omitempty"`
	// Libraries names the entries of the class path and of the manifest that the last build found.
	Libraries []string `json:"libraries,omitempty"`
	// Earlier builds are taken up again when their inputs come back, so that a revert restarts no job that never left them.
	Earlier []Artifact `json:"earlier,omitempty"`

	Findings `json:"findings"`
}

// Artifact is the result of one build.
type Artifact struct {
	// Inputs digests all that it was built from. It is "" if that is not known.
	Inputs string `json:"inputs,omitempty"`
	// Copy is the versioned path, and Checksum that of the template there.
	Copy     string `json:"copy"`
	Checksum string `json:"checksum"`
	// Staged is one of the files that a classic template needs.
	Staged string `json:"staged,omitempty"`
	// Worker is the tag of a classic template's image for the workers, and WorkerDigest what they pull in its place.
	Worker       string `json:"worker,omitempty"`
	WorkerDigest string `json:"worker_digest,omitempty"`
	// Image is by tag, and Base by digest.
	Image       string `json:"image,omitempty"`
	ImageDigest string `json:"image_digest,omitempty"`
	Base        string `json:"base,omitempty"`
}

// BaseDigest is that of the base image, or "".
func (a Artifact) BaseDigest() string {
	_, digest, _ := strings.Cut(a.Base, "@")
	return digest
}

// Findings are those of the last refresh. Terraform plans again during the apply, and both plans must go by the same.
type Findings struct {
	// Damage says what has happened to the published files, and Lost that only a build can undo it.
	Damage string `json:"damage,omitempty"`
	Lost   bool   `json:"lost,omitempty"`
	// Unstaged is set if a classic template's staged files are gone, and Moved if the tag of its workers' image has moved.
	Unstaged bool `json:"unstaged,omitempty"`
	Moved    bool `json:"moved,omitempty"`
	// Content is what was at the places that Origin stands for. Gap is its own, which its JSON leaves out.
	Gap     string         `json:"gap,omitempty"`
	Origin  string         `json:"origin,omitempty"`
	Content launch.Content `json:"content,omitzero"`
}

// Decision is what a change needs.
type Decision struct {
	// Builds is set if the program is built, and Changes if that is for new inputs rather than for a repair.
	Builds, Changes bool
	// Renames is set if there may be a new versioned copy, which jobs then follow. Writes is set if anything is written.
	Renames, Writes bool
	// Content is the program's, as far as it is at hand.
	Content launch.Content
}

// Decide is the one place that chooses, for plan and apply.
func (b *Builder) Decide(ctx context.Context, r *Record, t *Template) Decision {
	d := Decision{Changes: r.Copy == "" || t.recipe() != r.Recipe}
	if t.Program != nil {
		d.Content = r.Content
		if d.Content.Gap = r.Gap; r.Origin != t.origin() || r.GetsSourceVersion(t) {
			d.Content, _ = b.contentSince(ctx, r, t) // What cannot be read is as good as absent, until a build needs it.
		}
		// A first source_version hides all later content, so it must not be recorded for a build that cannot be shown to be its own.
		unproven := r.GetsSourceVersion(t) && r.Version.Text(pipeline.Content) != "" && d.Content.Digest == ""
		d.Changes = d.Changes || unproven || b.hasNewInputs(ctx, r, t, d.Content)
	}
	d.Renames = d.Changes || t.wrapping() != r.Wrapping
	d.Builds = t.Program != nil && (d.Changes || r.Lost || (d.Renames && r.Unstaged))
	d.Writes = d.Renames || r.Damage != ""
	return d
}

func (b *Builder) hasNewInputs(ctx context.Context, r *Record, t *Template, content launch.Content) bool {
	wanted := maps.Clone(t.Version)
	content.AddTo(wanted)
	if pipeline.Differs(pipeline.Interpreter, r.Version, wanted) && r.Version.Text(pipeline.Beam) != "" {
		wanted.Put(pipeline.Beam, b.Launcher.SDK(ctx, &t.Program.Spec).Version)
	}
	return len(pipeline.Diff(r.Version, wanted).Paths(pipeline.NextLaunch, pipeline.Rerun)) > 0 ||
		(!slices.Equal(r.Paths, t.pathNames()) && !content.IsIn(r.Version))
}

// GetsSourceVersion is true for a template's first one. This apply may build what it stands for, so only the apply can compare that.
func (r *Record) GetsSourceVersion(t *Template) bool {
	return t.Version.Text(pipeline.SourceVersion) != "" && r.Version.Text(pipeline.SourceVersion) == ""
}

// IsHeld reports whether a build must find the content that its plan saw.
func (t *Template) IsHeld() bool {
	return t.Program != nil && t.Program.IsLocal() && t.Version.Text(pipeline.SourceVersion) == ""
}

func (t *Template) origin() string {
	return launch.Hash(t.Program.ContentKey(), options.Encode(t.Program.Paths), t.Program.Architecture, t.Program.OnArm())
}

// pathNames leaves out the folders, which are the checkout's.
func (t *Template) pathNames() (names []string) {
	for _, path := range t.Program.Paths {
		names = append(names, filepath.Base(filepath.Clean(path)))
	}
	slices.Sort(names)
	return names
}

func (b *Builder) content(ctx context.Context, t *Template) (launch.Content, error) {
	if t.Flex != nil {
		return b.Launcher.BundleContent(ctx, t.Program)
	}
	return b.Launcher.StagedContent(ctx, &t.Program.Spec)
}

// contentSince has no digest if a part that the last build had is absent: it may only not have been built on this machine.
func (b *Builder) contentSince(ctx context.Context, r *Record, t *Template) (launch.Content, error) {
	content, err := b.content(ctx, t)
	if r.Copy != "" && content.LacksMoreThan(r.Version) {
		return launch.Content{Gap: content.Gap}, nil
	} else if library := r.LostLibrary(t); library != "" {
		return launch.Content{Gap: fmt.Sprintf("nothing is left at %q", library)}, nil
	}
	return content, err
}

// LostLibrary is the path of one that the last build had, that the program still names, and that is gone; or "".
func (r *Record) LostLibrary(t *Template) string {
	if len(r.Libraries) == 0 {
		return ""
	}
	_, absent := t.Program.Source.Libraries()
	for _, name := range r.Libraries {
		if absent[name] != "" {
			return absent[name]
		}
	}
	return ""
}

// freshContent sees what this apply has built or uploaded so far.
func (b *Builder) freshContent(ctx context.Context, t *Template) (launch.Content, error) {
	b.Launcher.Forget(t.Program.Source)
	return b.content(ctx, t)
}

// note records the inputs as they are now spelt, with what the build that stands found out.
func (r *Record) note(t *Template) {
	built := r.Version
	r.Path, r.Recipe, r.Wrapping, r.Version, r.Paths = t.Path, t.recipe(), t.wrapping(), nil, nil
	if t.Program == nil {
		return
	}
	r.Version, r.Paths = t.Version.Asked(), t.pathNames()
	for _, fact := range []string{pipeline.Content, pipeline.AbsentParts, pipeline.Beam} {
		r.Version.Put(fact, built.Text(fact))
	}
}

// inputs is equal for two builds that nothing known sets apart.
func (r *Record) inputs() string {
	if r.Version.Text(pipeline.Content) == "" {
		return ""
	}
	fields := []string{r.Recipe, r.Version.Text(pipeline.Beam)}
	for path, value := range r.Version {
		if field := pipeline.Lookup(path); field.Class > pipeline.Fact && !field.Local && path != pipeline.Interpreter {
			fields = append(fields, fmt.Sprintf("%q=%q", path, value.Text))
		}
	}
	slices.Sort(fields)
	return launch.Hash(strings.Join(fields, "\n"))
}
