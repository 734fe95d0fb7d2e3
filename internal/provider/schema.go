package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/resources"
)

// variables are those that hashicorp/google reads for the same settings, first one first.
// For the universe it reads none, but its client libraries and gcloud do.
var variables = map[string][]string{
	"project":                     {"GOOGLE_PROJECT", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "CLOUDSDK_CORE_PROJECT"},
	"region":                      {"GOOGLE_REGION", "GCLOUD_REGION", "CLOUDSDK_COMPUTE_REGION"},
	"credentials":                 {"GOOGLE_CREDENTIALS", "GOOGLE_CLOUD_KEYFILE_JSON", "GCLOUD_KEYFILE_JSON"},
	"access_token":                {"GOOGLE_OAUTH_ACCESS_TOKEN"},
	"impersonate_service_account": {"GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"},
	"billing_project":             {"GOOGLE_BILLING_PROJECT"},
	"user_project_override":       {"USER_PROJECT_OVERRIDE"},
	"request_reason":              {"CLOUDSDK_CORE_REQUEST_REASON"},
	"dataflow_endpoint":           {"GOOGLE_DATAFLOW_CUSTOM_ENDPOINT"},
	"storage_endpoint":            {"GOOGLE_STORAGE_CUSTOM_ENDPOINT"},
	"monitoring_endpoint":         {"GOOGLE_MONITORING_CUSTOM_ENDPOINT"},
	"scheduler_endpoint":          {"GOOGLE_CLOUD_SCHEDULER_CUSTOM_ENDPOINT"},
	"universe_domain":             {"GOOGLE_CLOUD_UNIVERSE_DOMAIN", "CLOUDSDK_CORE_UNIVERSE_DOMAIN"},
}

func (*dataflow) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	defaults := map[string]schema.Attribute{}
	for _, option := range options.Catalog {
		if option.Defaultable() {
			defaults[option.Name] = resources.OptionAttribute(option, resources.Describe(option))
		}
	}
	attributes := map[string]schema.Attribute{
		"impersonate_service_account_delegates": schema.ListAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "The chain of accounts that leads to `impersonate_service_account`.",
		},
		"user_project_override": schema.BoolAttribute{
			Optional: true, MarkdownDescription: "Whether to send `billing_project` with each call." + describeVariables("user_project_override"),
		},
		"default_labels": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: "Labels for every job. A change waits for each job's next launch.",
		},
		"default_options": schema.SingleNestedAttribute{
			Optional: true, Attributes: defaults,
			MarkdownDescription: "Options for every job that does not set them; one that a job cannot take is skipped. A change counts as a " +
				"change of that option on each job.",
		},
		"max_concurrent_redeploys": schema.NumberAttribute{
			Optional: true, MarkdownDescription: "How many running streaming jobs one apply redeploys at once. Once one fails, those still " +
				"waiting are not started. Defaults to no limit.",
		},
		"skip_rules": schema.SetAttribute{Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Names of plan-time rules to skip for every job."},
	}
	for name, doc := range map[string]string{ //nolint:gosec // These are descriptions.
		"project": "Project ID of the jobs that give none.",
		"region":  "Region of the jobs that give none.",
		"credentials": "Path or content of a credentials file. Without this or `access_token`, application default credentials " +
			"are used.",
		"access_token":                "An OAuth access token, or a file with one. It cannot be renewed, so it must outlast the apply.",
		"impersonate_service_account": "Service account to act as.",
		"billing_project":             "Project whose quota the calls of the provider and its programs use. Needs `user_project_override`.",
		"request_reason":              "A justification that is sent with the provider's own calls, for audit logs.",
		"universe_domain":             "Only `googleapis.com` is supported; any other is refused.",
		"dataflow_endpoint":           "URL of the Dataflow API, such as a regional or private one. `DATAFLOW_EMULATOR_HOST` overrides it.",
		"storage_endpoint":            "URL of Cloud Storage. `STORAGE_EMULATOR_HOST` overrides it.",
		"monitoring_endpoint":         "URL of Cloud Monitoring, which only health checks call. `DATAFLOW_EMULATOR_HOST` overrides it.",
		"scheduler_endpoint":          "URL of Cloud Scheduler, which only schedules call. `DATAFLOW_EMULATOR_HOST` overrides it.",
	} {
		doc += describeVariables(name)
		attributes[name] = schema.StringAttribute{Optional: true, Sensitive: name == "credentials" ||
			name == "access_token", MarkdownDescription: doc}
	}
	response.Schema = schema.Schema{MarkdownDescription: "Launches, updates and stops Google Cloud Dataflow jobs.", Attributes: attributes}
}

func describeVariables(attribute string) string {
	return " Defaults to the variable `" + strings.Join(variables[attribute], "`, then `") + "`."
}
