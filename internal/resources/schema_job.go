package resources

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
)

// schemaVersion goes up, with an upgrader, when an attribute is removed or changes its type.
const schemaVersion = 0

// schema has no defaults, validators or plan modifiers: the framework walks the whole object for each.
// One pass in ValidateConfig and one in ModifyPlan do their work.
func (d *descriptor) schema(ctx context.Context) schema.Schema {
	attributes := d.attributes()
	maps.Copy(attributes, commonAttributes(d.mode))
	if d.mode == options.Batch {
		attributes["runner"] = text("`dataflow` (default), or `direct`, `prism` or `portable` to run the pipeline to its end on this machine, " +
			"with no project, region or credentials. A change to or from `dataflow` replaces the resource.")
	} else {
		maps.Copy(attributes, streamingAttributes(d.targets[0].IsProgram()))
	}
	if d.mode != options.Streaming {
		attributes["rerun_on"] = textSet("The ends after which a batch job runs again: `failed` and `cancelled`. Defaults to both. " +
			"With `[\"failed\"]`, a job that someone cancelled on purpose stays so.")
	}
	d.addOptions(attributes)
	d.addEffects("", attributes)
	if maps.Copy(attributes, computedAttributes()); !d.targets[0].IsProgram() {
		attributes["snapshot_id"] = computed("Always null for a template's job.")
		attributes["snapshot_expires_at"] = attributes["snapshot_id"]
	}
	attributes["other_jobs"] = schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The jobs that a " +
		"program submitted after its first, and one that the `parallel` strategy has launched and that has not taken over, each as " +
		"`projects/P/locations/R/jobs/ID`. A destroy stops them too."}
	return schema.Schema{Version: schemaVersion, MarkdownDescription: d.doc, Attributes: attributes, Blocks: map[string]schema.Block{
		"timeouts": timeoutsBlock(ctx, timeouts.Opts{
			Create: true,
			CreateDescription: "Defaults to `30m`, or to `24h` for a local run, FlexRS, a batch program that runs to its end, or `wait_until = " +
				"\"done\"`. A `health_check` adds its `observe_for`, and 10 minutes if it reads metrics.",
			Update: true, UpdateDescription: "Defaults to the defaults of `create` and `delete` together.",
			Delete: true, DeleteDescription: "Defaults to `drain_timeout` plus 30 minutes.",
		}),
	}}
}

// ownEffects are the attributes whose description says what a change does, since no class of field would.
var ownEffects = []string{"runner", "parameters_wo", "desired_state", "on_outside_update", "create_from_snapshot"}

// addEffects ends each description with what a change does, from the same table that decides it.
func (d *descriptor) addEffects(parent string, attributes map[string]schema.Attribute) {
	for name, attribute := range attributes {
		mode := d.mode
		if option := options.Lookup(name); option != nil {
			mode = cmp.Or(option.Mode, mode)
		}
		if object, isObject := attribute.(schema.SingleNestedAttribute); isObject && options.Lookup(name) == nil {
			d.addEffects(name+".", object.Attributes)
		} else if !slices.Contains(ownEffects, name) {
			// Each kind of attribute is a struct of its own, and none has a setter.
			described := reflect.New(reflect.TypeOf(attribute)).Elem()
			described.Set(reflect.ValueOf(attribute))
			described.FieldByName("MarkdownDescription").SetString(attribute.GetMarkdownDescription() + " " + pipeline.Effect(parent+name, mode))
			attributes[name], _ = described.Interface().(schema.Attribute)
		}
	}
}

func resolved(doc string) schema.Attribute {
	return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: doc}
}

func commonAttributes(mode options.Mode) map[string]schema.Attribute {
	onDelete := "What a destroy does to a live job: `drain` (default; a batch job cannot, and is cancelled), `cancel` or `abandon`."
	waitUntil := "`launched`, `running` (default; `launched` for FlexRS), `workers_ready` or `done`. " +
		"An update, a restore, `min_num_workers` and `worker_utilization_hint` always wait for a streaming job to run."
	if mode == options.Batch {
		onDelete = "What a destroy does to a live job: `cancel` (default) or `abandon`."
		waitUntil = "`launched`, `running`, `workers_ready` or `done` (default). With `done` the program runs to its end, and it and each " +
			"of its jobs must succeed. The others kill it, so that its later code does not run."
	}
	return map[string]schema.Attribute{
		"name":        resolved("The job's name, unique among the region's active jobs. Give this or `name_prefix`."),
		"name_prefix": text("Start of a unique name, for `create_before_destroy`. Eight random characters follow it."),
		"project":     resolved("Project ID. Defaults to the provider's."),
		"region":      resolved("Region. Defaults to the provider's."),
		"parameters": textMap("The pipeline's own options. A null one is left out. A standard option written here counts as that option, " +
			"unless the template declares its name."),
		"parameters_wo": schema.MapAttribute{
			Optional: true, WriteOnly: true, Sensitive: true, ElementType: types.StringType,
			MarkdownDescription: "Secret parameters, kept out of plans, state and diagnostics. Whoever can read the job in Dataflow can still see " +
				"them. Terraform cannot see a change: raise `parameters_wo_version`.",
		},
		"parameters_wo_version": text("Any text or number that stands for the values in `parameters_wo`."),
		"labels":                textMap("Job labels, over the provider's `default_labels`. The service fixes them at launch."),
		"triggers":              textMap("Any values that should count as the pipeline's input."),
		"source_version": text("Stands for the content of the template or program, such as a commit or the hash of an object that the same " +
			"apply uploads. Unset, new content under the same path redeploys a streaming job. Set, it alone decides. Setting it for the first " +
			"time is a change only if the content is new."),
		"wait_until": text("How far a new job must get before the apply returns: " + waitUntil),
		"on_delete":  text(onDelete),
		"deletion_protection": schema.BoolAttribute{
			Optional: true, MarkdownDescription: "Refuses to stop a live job by a destroy or a replacement. Defaults to `false`.",
		},
		"skip_rules": textSet("Names of plan-time rules to skip, besides the provider's."),
	}
}

func streamingAttributes(program bool) map[string]schema.Attribute {
	forPrograms := func(doc string) string {
		if program {
			return doc
		}
		return ""
	}
	attributes := map[string]schema.Attribute{
		"desired_state": text("`running` (default) or `stopped`. Stopping drains the job; the `cancel` strategy cancels it" +
			forPrograms(", and the `snapshot` strategy stops it into a snapshot and later resumes from that") + "."),
		"update_strategy": text("How a streaming job is redeployed: `update` (default; the service's replacement job keeps the state), " +
			forPrograms("`snapshot` (Java and Python; keeps the state), ") + "`parallel` (the old job is drained once the new one works " +
			"beside it), `drain` or `cancel`."),
		healthCheck: healthCheckAttribute(),
		"on_incompatible_update": text("What follows when the new version cannot take over the state: `fail` (default), `drain` or `cancel`. " +
			"The last two start it without the state."),
		"drain_timeout": text("How long to wait for a drain. Defaults to `1h`."),
		"on_drain_timeout": text("What follows after `drain_timeout`: `fail` (default; the job stays in state, draining), `cancel`, or " +
			"`abandon` (on destroy; otherwise as `fail`)."),
		"on_outside_update": text("What follows when someone else updates the job: `redeploy` (default) or `keep`. A change to `redeploy` " +
			"redeploys a job that was kept."),
		"transform_name_mapping": textMap("Old step names to new ones; `\"\"` marks a deleted step. Sent with updates" +
			forPrograms(", and with restores of Java programs") + "."),
		"create_from_snapshot": text("Id of a snapshot to start from, for Java and Python programs. It is used by the launch that creates the " +
			"resource, and by one after each change of this value, which stops the running job by the strategy (`update` and `parallel` drain)."),
		"snapshot": nested("Settings of the snapshots for the `snapshot` strategy, and for a rollback.", map[string]schema.Attribute{
			"ttl":     text("How long a snapshot lasts, from `1h` to `30d`. Defaults to `7d`."),
			"sources": schema.BoolAttribute{Optional: true, MarkdownDescription: sourcesDoc},
		}),
	}
	if !program { // They stay, so that state and configurations which have them go on working.
		const unused = "Has no effect on a template's job."
		attributes["create_from_snapshot"] = text("Must be left out: only Java and Python programs can be restored.")
		attributes["snapshot"] = nested(unused, map[string]schema.Attribute{
			"ttl": text(unused), "sources": schema.BoolAttribute{Optional: true, MarkdownDescription: unused},
		})
	}
	return attributes
}

const sourcesDoc = "Also snapshots Pub/Sub sources. Defaults to `true`: without it, messages acknowledged after the snapshot are lost on " +
	"a restore."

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
		"effective_options": computedMap("Each option's value, with the provider's defaults and, for programs, the service's (shown, never " +
			"sent). Numbers, booleans, choices, machine types and locations show by whichever route they arrived, and names of cloud resources " +
			"from their own attribute or a default. Experiments, service options and maps show as a JSON list of their names. Any other value may " +
			"be sensitive, and is `(hidden)`."),
		"effective_labels": computedMap("`labels` over the provider's `default_labels`."),
		"source_digest": computed("Digest of the content that the job was launched from; null where content is not tracked. " +
			"A plan that launches a local program shows it, and the apply refuses other content."),
		"last_action": computed("What the last change needed: `launch`, `scale`, `stop`, `wait`, `none`, or a strategy. " +
			"It is `unfinished` after a create that could not watch its job."),
		"last_change": computed("One sentence: what happens to which job, why, and what becomes of its state. It shows in every plan that acts."),
		"loses_state": schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether that change drops pipeline state or data in flight, " +
			"or runs a batch job again. A policy should take unknown for true: it is unknown in a replacement, and when it depends on " +
			"unknown values."},
		"job_name":            computed("The current job's name."),
		"snapshot_id":         computed("The snapshot that holds the pipeline's state, while no running job does."),
		"snapshot_expires_at": computed("When that snapshot expires, in RFC 3339."),
	}
}
