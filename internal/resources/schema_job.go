package resources

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// schemaVersion goes up, with an upgrader, when an attribute is removed or changes its type.
const schemaVersion = 0

// schema has no defaults, validators or plan modifiers: the framework walks the whole object for each.
// One pass in ValidateConfig and one in ModifyPlan do their work.
func (d *descriptor) schema(ctx context.Context) schema.Schema {
	attributes := d.attributes()
	maps.Copy(attributes, commonAttributes(d.mode))
	maps.Copy(attributes, computedAttributes())
	if d.mode == options.Batch {
		attributes["runner"] = text("`dataflow` (default), or `direct`, `prism` or `portable` to run the pipeline to its end on this machine, " +
			"with no project, region or credentials. A change to or from `dataflow` replaces the resource.")
	} else {
		maps.Copy(attributes, streamingAttributes())
	}
	d.addOptions(attributes)
	return schema.Schema{Version: schemaVersion, MarkdownDescription: d.doc, Attributes: attributes, Blocks: map[string]schema.Block{
		"timeouts": timeouts.Block(ctx, timeouts.Opts{
			Create: true, CreateDescription: "Defaults to `30m`, or to `24h` for a local run, FlexRS or `wait_until = \"done\"`.",
			Update: true, UpdateDescription: "Defaults to the defaults of `create` and `delete` together.",
			Delete: true, DeleteDescription: "Defaults to `drain_timeout` plus 30 minutes.",
		}),
	}}
}

func resolved(doc string) schema.Attribute {
	return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: doc}
}

func commonAttributes(mode options.Mode) map[string]schema.Attribute {
	onDelete := "What a destroy does to a live job: `drain` (default; a batch job cannot, and is cancelled), `cancel` or `abandon`."
	if mode == options.Batch {
		onDelete = "What a destroy does to a live job: `cancel` (default) or `abandon`."
	}
	return map[string]schema.Attribute{
		"name":        resolved("The job's name, unique among the region's active jobs. Give this or `name_prefix`." + changeReplaces),
		"name_prefix": text("Start of a unique name, for `create_before_destroy`. Eight random characters follow it." + changeReplaces),
		"project":     resolved("Project ID. Defaults to the provider's." + changeReplaces),
		"region":      resolved("Region. Defaults to the provider's." + changeReplaces),
		"parameters":  textMap("The pipeline's own options. A null one is left out. A standard option written here counts as that option, unless the template declares its name." + changeReruns),
		"parameters_wo": schema.MapAttribute{
			Optional: true, WriteOnly: true, Sensitive: true, ElementType: types.StringType,
			MarkdownDescription: "Secret parameters, kept out of plans, state and diagnostics. Whoever can read the job in Dataflow can still see them. Terraform cannot see a change: raise `parameters_wo_version`.",
		},
		"parameters_wo_version": text("Any text or number that stands for the values in `parameters_wo`." + changeRestarts),
		"labels":                textMap("Job labels, over the provider's `default_labels`. The service fixes them at launch, so a change waits for the next one."),
		"triggers":              textMap("Any values that should count as the pipeline's input." + changeReruns),
		"source_version": text("Stands for the content of the template or program, such as a commit or the hash of an object that the same apply uploads. " +
			"Unset, new content under the same path redeploys a streaming job. Set, it alone decides." + changeReruns),
		"wait_until": text("How far a new job must get before the apply returns: `launched`, `running` (default; `launched` for FlexRS), `workers_ready` or `done`. " +
			"An update, a restore, `min_num_workers` and `worker_utilization_hint` always wait for a streaming job to run." + changeNothing),
		"on_delete": text(onDelete + changeNothing),
		"deletion_protection": schema.BoolAttribute{
			Optional: true, MarkdownDescription: "Refuses to stop a live job by a destroy or a replacement. Defaults to `false`." + changeNothing,
		},
		"skip_rules": schema.SetAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "Names of plan-time rules to skip, besides the provider's." + changeNothing,
		},
	}
}

func streamingAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"desired_state": text("`running` (default) or `stopped`. Stopping drains the job; the `cancel` strategy cancels it, and the `snapshot` strategy stops it into a snapshot and later resumes from that."),
		"update_strategy": text("How a streaming job is redeployed: `update` (default; the service's replacement job keeps the state), " +
			"`snapshot` (Java and Python programs; keeps the state), `drain` or `cancel`." + changeNothing),
		"on_incompatible_update": text("What follows when the new version cannot take over the state: `fail` (default), `drain` or `cancel`. The last two start it without the state." + changeNothing),
		"drain_timeout":          text("How long to wait for a drain. Defaults to `1h`." + changeNothing),
		"on_drain_timeout":       text("What follows after `drain_timeout`: `fail` (default; the job stays in state, draining), `cancel`, or `abandon` (on destroy; otherwise as `fail`)." + changeNothing),
		"on_outside_update":      text("What follows when someone else updates the job: `redeploy` (default) or `keep`. A change to `redeploy` redeploys a job that was kept."),
		"transform_name_mapping": textMap("Old step names to new ones; `\"\"` marks a deleted step. Sent with updates, and with restores of Java programs." + changeNothing),
		"create_from_snapshot": text("Id of a snapshot to start from, for Java and Python programs. It is used by the launch that creates the resource, " +
			"and by one after each change of this value, which stops the running job by the strategy (`update` drains)."),
		"snapshot": nested("Settings of the `snapshot` strategy."+changeNothing, map[string]schema.Attribute{
			"ttl":     text("How long a snapshot lasts, from `1h` to `30d`. Defaults to `7d`."),
			"sources": schema.BoolAttribute{Optional: true, MarkdownDescription: sourcesDoc},
		}),
	}
}

const sourcesDoc = "Also snapshots Pub/Sub sources. Defaults to `true`: without it, messages acknowledged after the snapshot are lost on a restore."

func computed(doc string) schema.Attribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: doc}
}

func computedAttributes() map[string]schema.Attribute {
	computedMap := func(doc string) schema.Attribute {
		return schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: doc}
	}
	return map[string]schema.Attribute{
		"id":          computed("The current job, as `projects/P/locations/R/jobs/ID`."),
		"job_id":      computed("The current job's id. It changes with each launch."),
		"state":       computed("The job's state, such as `JOB_STATE_RUNNING`."),
		"type":        computed("`JOB_TYPE_BATCH` or `JOB_TYPE_STREAMING`; null while a flex job is queued."),
		"console_url": computed("The job's page in the Google Cloud console."),
		"effective_options": computedMap("Each option's value, with the provider's defaults and, for programs, the service's (shown, never sent). " +
			"Lists and maps are JSON. It leaves out whatever came through `parameters` or `additional_pipeline_options`, which may be sensitive."),
		"effective_labels": computedMap("`labels` over the provider's `default_labels`."),
		"source_digest":    computed("Digest of the content that the job was launched from; null where content is not tracked."),
		"last_action":      computed("What the last change needed: `launch`, `scale`, `stop`, `none`, or a strategy."),
	}
}
