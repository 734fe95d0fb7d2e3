package options

import (
	"maps"
	"slices"
	"strings"
)

// reservedFlags gives, for each flag that the provider sets or that could take over a job, what to use instead.
var reservedFlags = func() map[string]string {
	flags := map[string]string{}
	for names, advice := range map[string]string{
		"project":          "Use the `project` attribute.",
		"region":           "Use the `region` attribute.",
		"jobName job_name": "Use the `name` attribute.",
		"runner":           "Use `runner` on dataflow_batch_job.",
		"streaming":        "The resource or the template decides that.",
		"update":           "A change updates the job by its `update_strategy`.",
		"async execute_async no_wait_until_finish":      "With it, code after the pipeline would run before the job. Use `wait_until`.",
		"templateLocation template_location dry_run":    "With it, no job would start.",
		"transformNameMapping transform_name_mapping":   "Use the `transform_name_mapping` attribute.",
		"createFromSnapshot create_from_snapshot":       "Use `create_from_snapshot` on dataflow_streaming_job.",
		"dataflowEndpoint dataflow_endpoint apiRootUrl": "Use the provider's `dataflow_endpoint`.",
		"gcsEndpoint gcs_endpoint":                      "Use the provider's `storage_endpoint`.",
		"worker_binary":                                 "Use `go.worker_binary`.",
	} {
		for name := range strings.FieldsSeq(names) {
			flags[name] = advice
		}
	}
	return flags
}()

func reservedFlag(name string) string { return reservedFlags[name] }

// adviceOnReserved never sends the user to an attribute that the resource lacks.
func (r *Resolved) adviceOnReserved(name string) string {
	updatesJob := slices.Contains([]string{"update", "transformNameMapping", "transform_name_mapping"}, name)
	if (updatesJob && r.isBatchProgram()) || (name == "worker_binary" && r.Target != Go) {
		return "Remove it."
	}
	return reservedFlag(name)
}

func (r *Resolved) isBatchProgram() bool { return r.Target.IsProgram() && r.Mode == Batch }

// restates is true for a reserved flag that only repeats what the provider sends, as in a pasted command line.
// A project, region or name that is not yet known is compared before the launch.
func (r *Resolved) restates(name, value string) bool {
	same := func(own string) bool { return own == "" || own == value }
	switch name {
	case "project":
		return same(r.Project)
	case "region":
		return same(r.Region)
	case "jobName", "job_name":
		return same(r.Name)
	case "runner":
		return r.Runner == "" && strings.HasPrefix(strings.ToLower(value), "dataflow")
	case "streaming":
		return strings.EqualFold(value, map[Mode]string{Streaming: "true", Batch: "false"}[r.Mode])
	}
	return false
}

// reservedToggles are prefixes of the service options that update or replace a job, or start none.
var reservedToggles = []string{"create_or_update_job", "graph_validate_only", "update_strategy_", "parallel_replace_"}

func (r *Resolved) checkReservedToggles() {
	instead := " Use `update_strategy`."
	if r.isBatchProgram() {
		instead = ""
	}
	for _, item := range r.writtenToggles() {
		written, _ := splitToggle(item)
		for part := range strings.SplitSeq(item, ",") { // A template's launcher splits them again.
			name, _ := splitToggle(strings.TrimSpace(part))
			if slices.ContainsFunc(reservedToggles, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
				r.refuse(reservedOption, r.toggleOrigins[written],
					"`%s` lets the service replace a job, or start none, behind Terraform's back. Remove it.%s",
					name, instead)
			}
		}
	}
}

func (r *Resolved) checkReservedLabels() {
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		if strings.HasPrefix(key, LabelPrefix) {
			r.refuse(reservedOption, r.labelOrigins[key],
				"The label `%s` starts with `%s`, which is kept for the labels by which the provider finds its jobs.", key, LabelPrefix)
		}
	}
}

// LabelPrefix starts the provider's own labels.
const LabelPrefix = "tf-"

// ScheduleLabel is on each job that a schedule launches.
const ScheduleLabel = LabelPrefix + "schedule"

// OwnLabels is the most labels that the provider adds to a job.
const OwnLabels = 5
