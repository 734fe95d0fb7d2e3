# Judges the output of `terraform show -json PLAN`.
package dataflow

plan := object.get(input, "plan", input) # HCP Terraform wraps it.

worker_limit := 100

managed contains resource if {
	some resource in plan.resource_changes
	resource.mode == "managed"
}

jobs contains resource if {
	some resource in managed
	regex.match(`^dataflow_\w+_job$`, resource.type)
}

# A job that stays as it is still has the attributes of its last change. A schedule launches jobs too, but holds no state.
changed contains job if {
	some job in managed
	regex.match(`^dataflow_(\w+_job|schedule)$`, job.type)
	some action in job.change.actions
	action in {"create", "update"}
}

deny contains sprintf("%s is destroyed or replaced", [job.address]) if {
	some job in jobs
	"delete" in job.change.actions
}

deny contains sprintf("%s loses state: %s", [job.address, object.get(job.change.after, "last_change", "")]) if {
	some job in changed
	job.change.after.loses_state
}

deny contains sprintf("%s may lose state", [job.address]) if {
	some job in changed
	job.change.after_unknown.loses_state
}

deny contains sprintf("%s needs a known max_num_workers of at most %d", [job.address, worker_limit]) if {
	some job in changed
	not within_limit(job)
}

within_limit(job) if to_number(job.change.after.effective_options.max_num_workers) <= worker_limit
