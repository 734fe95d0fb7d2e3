package resources

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/build"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

func required(doc string) schema.Attribute {
	return schema.StringAttribute{Required: true, MarkdownDescription: doc}
}

func (t *template) Schema(ctx context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	doc, attributes := "Runs a Java, Python or Go Beam program to stage a classic template. A change to the program, its parameters or "+
		"its options builds it again.", classicTemplateAttributes
	if t.kind == templatefile.Flex {
		doc, attributes = "Writes a flex template's spec, for an existing image or for one that it builds and pushes without Docker.",
			flexTemplateAttributes
	}
	all := attributes()
	maps.Copy(all, map[string]schema.Attribute{
		"gcs_path": required("Where the template is published, as `gs://BUCKET/PATH`. An object that is there is overwritten."),
		"metadata": text("The text of a metadata file, which declares the template's parameters. A change builds nothing, and gives a new " +
			"`versioned_gcs_path`."),
		"triggers": textMap("Any values. A change builds the program again, if there is one."),
		"source_version": text("Stands for the program's content, such as a commit or the hash of a file that the same apply builds. Unset, " +
			"new content builds the template again. Set, it alone decides."),
		"skip_rules": commonAttributes("")["skip_rules"],
		"id":         computed("The same as `gcs_path`."),
		"versioned_gcs_path": computed("An immutable copy, named by its content. A job that uses it is redeployed by the apply that changes " +
			"the template, and can be rolled back. A destroy leaves it."),
		"generation":    computed("The Cloud Storage generation of the object at `gcs_path`."),
		"source_digest": computed("Digest of the program's content. A plan that builds a local program shows it, and the apply refuses other."),
	})
	const usual = "Defaults to `30m`."
	response.Schema = schema.Schema{MarkdownDescription: doc, Attributes: all, Blocks: map[string]schema.Block{
		"timeouts": timeoutsBlock(ctx, timeouts.Opts{
			Create: true, CreateDescription: usual, Update: true, UpdateDescription: usual, Delete: true, DeleteDescription: usual,
		}),
	}}
}

func classicTemplateAttributes() map[string]schema.Attribute {
	attributes := programAttributes()
	delete(attributes, "rehearse")
	programJob().addOptions(attributes)
	attributes["parameters_wo_version"] = commonAttributes("")["parameters_wo_version"]
	maps.Copy(attributes, map[string]schema.Attribute{
		"project": text("Project ID. Defaults to the provider's."),
		"region":  text("Region. Defaults to the provider's."),
		"streaming": schema.BoolAttribute{Optional: true, MarkdownDescription: "Whether the pipeline streams. Unset, the SDK goes by the " +
			"pipeline's sources; Python may need it set."},
		"parameters": textMap("The pipeline's own options, fixed when the template is built. Leave out those that each launch gives."),
		"parameters_wo": schema.MapAttribute{
			Optional: true, WriteOnly: true, Sensitive: true, ElementType: types.StringType,
			MarkdownDescription: "Secret parameters, kept out of plans, state and diagnostics. Whoever can read the template or its copies " +
				"can still see them. Terraform cannot see a change: raise `parameters_wo_version`.",
		},
		"labels":            textMap("Labels that are built in. The provider's `default_labels` are not: each launch gives those."),
		"effective_options": computedAttributes()["effective_options"],
	})
	return attributes
}

func flexTemplateAttributes() map[string]schema.Attribute {
	environment := map[string]schema.Attribute{"labels": textMap("Job labels.")}
	for _, option := range environmentOptions() {
		environment[option.Name] = OptionAttribute(option, Describe(option))
	}
	attributes := map[string]schema.Attribute{
		"image":        resolved("The launcher image. Give this with `sdk_language`, or `build`, which fills both in."),
		"sdk_language": resolved("`JAVA`, `PYTHON`, `GO` or `YAML`."),
		"build":        nested("Builds the image, and pushes it. Give one of `java`, `python` and `go`.", buildAttributes()),
		"default_environment": nested("Defaults for whoever launches the template. The provider's `default_options` are not put in.",
			environment),
		"image_digest":      computed("The digest of the image that was built."),
		"base_image_digest": computed("The digest that `base_image` had at that build."),
	}
	inline, _ := flexAttributes()["container_spec"].(schema.SingleNestedAttribute)
	for name := range specFields {
		attributes[name] = inline.Attributes[name]
	}
	return attributes
}

func buildAttributes() map[string]schema.Attribute {
	workingDir := text("Folder that the relative paths start from. Defaults to the folder that Terraform runs in.")
	return map[string]schema.Attribute{
		"repository": required("Where the image goes, as `HOST/PATH` with no tag. The tag is the start of the image's digest."),
		"base_image": required("A reference, or one of gcloud's names: " + build.BaseNames + ". It is looked up at each build, and a tag " +
			"that moves starts none."),
		"architecture": text("`amd64` (default) or `arm64`: that of the launcher's machine, and for Go of the workers too."),
		"env":          textMap("Further variables of the image, such as `FLEX_TEMPLATE_JAVA_OPTIONS`. They override the provider's."),
		"java": nested("A Java program.", map[string]schema.Attribute{
			"jar":         required("The JAR: a local file or a `gs://` path."),
			"main_class":  text("Class to run. Defaults to the one in the JAR's manifest."),
			"class_path":  textList("Further local JARs, or `dir/*` patterns. Those that the JAR's manifest names come by themselves."),
			"working_dir": workingDir,
		}),
		"python": nested("Python code. Nothing is installed, so the base must have its dependencies.", map[string]schema.Attribute{
			"file":        required("Script to run. The local modules that it imports come with it."),
			"paths":       textList("Further files and folders."),
			"setup_file":  text("A `setup.py` or `pyproject.toml`, by which the program's own modules reach the workers."),
			"working_dir": workingDir,
		}),
		"go": nested("A Go program.", map[string]schema.Attribute{
			"binary":      text("Program compiled for Linux. Give this or `package`."),
			"package":     text("Folder or import path of a main package, which the provider builds with the `go` on the `PATH`."),
			"env":         textMap("Variables for `go build`, such as `GOFLAGS`."),
			"working_dir": workingDir,
		}),
	}
}
