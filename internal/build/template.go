// Package build makes classic and flex templates, publishes them in Cloud Storage, and keeps them there. It does not know Terraform.
package build

import (
	"maps"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/registry"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// Builder has the clients of one Terraform run.
type Builder struct {
	Client   *gcp.Client
	Launcher *launch.Launcher
	Registry *registry.Client
}

// Template is what a configuration asks for.
type Template struct {
	Path string
	// Metadata is nil for none.
	Metadata map[string]any
	// Program is nil for a flex template of an existing image. Version is what it is built from, by the table that serves jobs too.
	Program *launch.Bundle
	Version pipeline.Version
	// KeepsTags builds the workers' image in as it is written, and not by digest.
	KeepsTags bool
	// Flex is nil for a classic template.
	Flex *Flex
}

// Flex is what only a flex template has.
type Flex struct {
	// Image is "" if it is to be built.
	Image, Language string
	// Fields are the spec's other keys.
	Fields map[string]any
	Recipe Recipe
}

// Recipe is what goes into an image besides the program.
type Recipe struct {
	Repository, Base string
	Env              map[string]string
}

// spec is a flex template's file.
func (t *Template) spec(image string) []byte {
	fields := map[string]any{"image": image, "sdkInfo": map[string]any{"language": t.Flex.Language}, "defaultEnvironment": map[string]any{}}
	if maps.Copy(fields, t.Flex.Fields); t.Metadata != nil {
		fields["metadata"] = t.Metadata
	}
	return templatefile.Encode(fields)
}

// sideFile is the metadata file that goes beside a classic template, or nil.
func (t *Template) sideFile() []byte {
	if t.Flex != nil || t.Metadata == nil {
		return nil
	}
	return templatefile.Encode(t.Metadata)
}

// wrapping digests all that can change without the program being built again.
func (t *Template) wrapping() string {
	if t.Flex == nil {
		return launch.Hash(t.Path, string(t.sideFile()))
	}
	return launch.Hash(t.Path, string(t.spec(t.Flex.Image)))
}

// recipe digests the inputs of a build that a job's version does not have.
func (t *Template) recipe() string {
	if t.Program == nil {
		return ""
	} else if t.Flex == nil {
		return launch.Hash(t.Program.Project, t.Program.Region, t.Program.Mode)
	}
	r := t.Flex.Recipe
	return launch.Hash(r.Repository, BaseImage(r.Base), r.Env, t.Program.Architecture)
}
