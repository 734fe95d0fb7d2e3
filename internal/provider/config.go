package provider

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/resources"
)

var connectionAttributes = []string{
	"credentials", "access_token", "impersonate_service_account", "impersonate_service_account_delegates",
	"billing_project", "dataflow_endpoint", "storage_endpoint",
}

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
		problems = append(problems, problem.New("Conflicting attributes", "`credentials` and `access_token` exclude each other. Keep one.").At("access_token"))
	}
	for _, name := range []string{"dataflow_endpoint", "storage_endpoint"} {
		if _, err := origin(config.Text(name), "https", "`"+name+"`"); err != nil {
			problems = append(problems, err.At(name))
		}
	}
	return problems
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
		Location:       gcp.Location{Project: d.setting(config, "project"), Region: d.setting(config, "region")},
		DefaultOptions: options.Values{}, DefaultLabels: config.Map("default_labels"), SkipRules: config.List("skip_rules"),
		Unknown: unknowns(config), Offline: slices.ContainsFunc(connectionAttributes, config.Unknown),
	}
	defaults := resources.ObjectOf(config["default_options"])
	for name := range defaults {
		settings.DefaultOptions.Put(name, defaults.Option(options.Lookup(name)))
	}
	return settings
}

func (d *dataflow) connection(config resources.Object) (gcp.Config, error) {
	connection := gcp.Config{Transport: d.Transport}
	names, scheme := [2]string{"DATAFLOW_EMULATOR_HOST", "STORAGE_EMULATOR_HOST"}, "http"
	endpoints := [2]string{strings.TrimSpace(d.Getenv(names[0])), strings.TrimSpace(d.Getenv(names[1]))}
	switch {
	case (endpoints[0] == "") != (endpoints[1] == ""):
		// Half an emulator would mix real jobs with fake templates, or the reverse.
		return connection, problem.New("Incomplete emulator settings", "Set both DATAFLOW_EMULATOR_HOST and STORAGE_EMULATOR_HOST, or neither.")
	case endpoints[0] != "":
		connection.Anonymous = true
	default:
		names, scheme = [2]string{"`dataflow_endpoint`", "`storage_endpoint`"}, "https"
		endpoints = [2]string{config.Text("dataflow_endpoint"), config.Text("storage_endpoint")}
		connection.Identity, connection.BillingProject = d.identity(config), d.setting(config, "billing_project")
	}
	for i, endpoint := range []*string{&connection.DataflowEndpoint, &connection.StorageEndpoint} {
		var invalid *problem.Problem
		if *endpoint, invalid = origin(endpoints[i], scheme, names[i]); invalid != nil {
			return connection, invalid
		}
	}
	return connection, nil
}

func (d *dataflow) identity(config resources.Object) gcp.Identity {
	identity := gcp.Identity{
		Credentials: config.Text("credentials"), AccessToken: config.Text("access_token"),
		Impersonate: d.setting(config, "impersonate_service_account"), Delegates: config.List("impersonate_service_account_delegates"),
	}
	// Either attribute outranks both variables, and a token in the environment outranks a key there.
	if identity.Credentials == "" && identity.AccessToken == "" {
		identity.Credentials, identity.AccessToken = d.setting(config, "credentials"), d.setting(config, "access_token")
	}
	return identity
}

var apiPath = regexp.MustCompile(`(/+(v1b3|storage/v1)(/.*)?|/+)$`)

// origin reduces an endpoint to where its API's paths start. People paste them with those paths, or as a bare host.
func origin(endpoint, defaultScheme, name string) (string, *problem.Problem) {
	if endpoint == "" {
		return "", nil
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = defaultScheme + "://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.RawQuery != "" || parsed.User != nil {
		return "", problem.New("Invalid endpoint", "%s must be a host or an HTTP URL, such as \"https://dataflow.googleapis.com\".", name)
	}
	return parsed.Scheme + "://" + parsed.Host + apiPath.ReplaceAllString(parsed.EscapedPath(), ""), nil
}
