package provider

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/resources"
)

var endpointAttributes = []string{"dataflow_endpoint", "storage_endpoint", "monitoring_endpoint", "scheduler_endpoint"}

var connectionAttributes = append([]string{
	"credentials", "access_token", "impersonate_service_account", "impersonate_service_account_delegates",
	"billing_project", "user_project_override", "request_reason", "universe_domain",
}, endpointAttributes...)

func unknowns(config resources.Object) map[string]bool {
	unknown := map[string]bool{}
	for name := range config {
		unknown[name] = config.Unknown(name)
	}
	return unknown
}

func validate(config resources.Object) problem.List {
	problems := resources.CheckRuleNames(config.List("skip_rules"))
	if config.Text("credentials") != "" && config.Text("access_token") != "" {
		problems = append(problems, problem.New("Conflicting attributes",
			"`credentials` and `access_token` exclude each other. Keep one.").At("access_token"))
	}
	for _, name := range endpointAttributes {
		if _, err := origin(config.Text(name), "https", "`"+name+"`"); err != nil {
			problems = append(problems, err.At(name))
		}
	}
	if _, err := redeployLimit(config); err != nil {
		problems = append(problems, err)
	}
	if err := gcp.CheckUniverse(config.Text("universe_domain"), "`universe_domain`"); err != nil {
		problems = append(problems, err.At("universe_domain"))
	}
	return problems
}

// redeployLimit is 0 for none.
func redeployLimit(config resources.Object) (int, *problem.Problem) {
	const name = "max_concurrent_redeploys"
	limit, err := strconv.Atoi(config.Text(name))
	if config.Text(name) != "" && (err != nil || limit < 1) {
		return 0, problem.New("Invalid "+name, "%s is not a whole number of at least 1. Leave it out for no limit.", config.Text(name)).At(name)
	}
	return limit, nil
}

// sources names the places that a setting may have come from.
func sources(name string) string {
	return "`" + name + "` (or " + strings.Join(variables[name], ", ") + ")"
}

// setting is an attribute's value, or else that of its variable.
func (d *dataflow) setting(config resources.Object, name string) string {
	value := config.Text(name)
	for _, variable := range variables[name] {
		if !config.Unknown(name) {
			value = cmp.Or(value, strings.TrimSpace(d.Getenv(variable)))
		}
	}
	return value
}

func (d *dataflow) settings(config resources.Object) resources.Settings {
	settings := resources.Settings{
		Project: d.setting(config, "project"), Region: d.setting(config, "region"),
		DefaultOptions: options.Values{}, DefaultLabels: config.Map("default_labels"), SkipRules: config.List("skip_rules"),
		Unknown: unknowns(config), Offline: slices.ContainsFunc(connectionAttributes, config.Unknown),
	}
	settings.MaxRedeploys, _ = redeployLimit(config) // Validation reports it.
	defaults := resources.ObjectOf(config["default_options"])
	for name := range defaults {
		settings.DefaultOptions.Put(name, defaults.Option(options.Lookup(name)))
	}
	return settings
}

func (d *dataflow) connection(config resources.Object) (gcp.Config, error) {
	connection := gcp.Config{Transport: d.Transport}
	names, scheme := [...]string{"DATAFLOW_EMULATOR_HOST", "STORAGE_EMULATOR_HOST", "DATAFLOW_EMULATOR_HOST", "DATAFLOW_EMULATOR_HOST"}, "http"
	var endpoints [len(names)]string
	for i, name := range names {
		endpoints[i] = strings.TrimSpace(d.Getenv(name))
	}
	switch {
	case (endpoints[0] == "") != (endpoints[1] == ""):
		// Half an emulator would mix real jobs with fake templates, or the reverse.
		return connection, problem.New("Incomplete emulator settings", "Set both DATAFLOW_EMULATOR_HOST and STORAGE_EMULATOR_HOST, or neither.")
	case endpoints[0] != "":
		connection.Anonymous = true
	default:
		for i, attribute := range endpointAttributes {
			names[i], endpoints[i], scheme = sources(attribute), d.setting(config, attribute), "https"
		}
		if err := d.addCaller(&connection, config); err != nil {
			return connection, err
		}
	}
	for i, endpoint := range []*string{
		&connection.DataflowEndpoint, &connection.StorageEndpoint, &connection.MonitoringEndpoint, &connection.SchedulerEndpoint,
	} {
		var invalid *problem.Problem
		if *endpoint, invalid = origin(endpoints[i], scheme, names[i]); invalid != nil {
			return connection, invalid
		}
	}
	connection.SchedulerEndpoint = strings.TrimSuffix(connection.SchedulerEndpoint, "/v1")
	return connection, nil
}

// addCaller adds what Google is told of who calls, why, and at whose expense.
func (d *dataflow) addCaller(connection *gcp.Config, config resources.Object) error {
	if err := gcp.CheckUniverse(d.setting(config, "universe_domain"), sources("universe_domain")); err != nil {
		return err
	}
	override, err := strconv.ParseBool(cmp.Or(d.setting(config, "user_project_override"), "false"))
	if err != nil {
		return problem.New("Invalid variable", "USER_PROJECT_OVERRIDE must be true or false.")
	}
	if override {
		connection.BillingProject = d.setting(config, "billing_project")
	}
	connection.Caller, connection.RequestReason = d.caller(config), d.setting(config, "request_reason")
	for name, header := range map[string]string{"billing_project": connection.BillingProject, "request_reason": connection.RequestReason} {
		if strings.ContainsFunc(header, unicode.IsControl) {
			return problem.New("Invalid setting", "%s is sent as a header, so it must be one line of text.", sources(name))
		}
	}
	return nil
}

// checkBilling warns of a billing_project that is written out and has no effect, unless the override was turned off on purpose.
func (d *dataflow) checkBilling(config resources.Object) problem.List {
	if config.Text("billing_project") == "" || d.setting(config, "user_project_override") != "" || config.Unknown("user_project_override") {
		return nil
	}
	return problem.List{problem.Warn("`billing_project` has no effect", "As in hashicorp/google, it is sent only with "+
		"`user_project_override = true`. Set that, or remove `billing_project`.").At("billing_project")}
}

func (d *dataflow) userAgent(terraformVersion string) string {
	return strings.Join(strings.Fields("Terraform/"+terraformVersion+" terraform-provider-dataflow/"+d.Version+" "+
		d.Getenv("TF_APPEND_USER_AGENT")+" "+d.Getenv("GOOGLE_TERRAFORM_USERAGENT_EXTENSION")), " ")
}

func (d *dataflow) caller(config resources.Object) gcp.Caller {
	caller := gcp.Caller{
		Credentials: config.Text("credentials"), AccessToken: config.Text("access_token"),
		Impersonate: d.setting(config, "impersonate_service_account"), Delegates: config.List("impersonate_service_account_delegates"),
	}
	// Either attribute outranks both variables, and a token in the environment outranks a key there.
	if caller.Credentials == "" && caller.AccessToken == "" {
		caller.Credentials, caller.AccessToken = d.setting(config, "credentials"), d.setting(config, "access_token")
	}
	return caller
}

var apiPath = regexp.MustCompile(`(/+(v1b3|storage/v1)(/.*)?|/+v3/*|/+)$`)

// origin reduces an endpoint to where its API's paths start. People paste them with those paths, or as a bare host.
func origin(endpoint, defaultScheme, name string) (string, *problem.Problem) {
	if endpoint == "" {
		return "", nil
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = defaultScheme + "://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.RawQuery != "" ||
		parsed.User != nil {
		return "", problem.New("Invalid endpoint", "%s must be a host or an HTTP URL, such as \"https://dataflow.googleapis.com\".", name)
	}
	return parsed.Scheme + "://" + parsed.Host + apiPath.ReplaceAllString(parsed.EscapedPath(), ""), nil
}
