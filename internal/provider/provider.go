// Package provider is the provider block: its schema, its credentials, and what it registers.
package provider

import (
	"context"
	"net/http"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/resources"
)

// Address is the provider's source address.
const Address = "registry.terraform.io/terraformproviderdataflow/dataflow"

// Environment is what the provider takes from its process.
type Environment struct {
	Version string
	Getenv  func(string) string
	// RunCommand replaces processes; nil means real ones.
	RunCommand launch.StandIn
	// Terminated reports whether the process has stopped its operations by itself, so that Terraform may be going on. It may be nil.
	Terminated func() bool
	// Transport replaces the network; nil means the real one.
	Transport http.RoundTripper
}

type dataflow struct {
	Environment
	shared resources.Shared
}

// NewServer returns the provider as Terraform talks to it.
func NewServer(environment Environment) tfprotov6.ProviderServer {
	d := &dataflow{Environment: environment}
	return resources.WithShortcut(d.frameworkServer(), &d.shared)
}

func (d *dataflow) frameworkServer() resources.Server {
	return providerserver.NewProtocol6(d)().(resources.Server) //nolint:forcetypeassert // The framework serves lists.
}

func (d *dataflow) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName, response.Version = "dataflow", d.Version
}

func (d *dataflow) Resources(context.Context) []func() resource.Resource {
	return resources.Resources(&d.shared)
}

func (d *dataflow) DataSources(context.Context) []func() datasource.DataSource {
	return resources.DataSources(&d.shared)
}

func (d *dataflow) ListResources(context.Context) []func() list.ListResource {
	return resources.ListResources(&d.shared)
}

func (d *dataflow) Actions(context.Context) []func() action.Action {
	return resources.Actions(&d.shared)
}

// ValidateConfig also passes skip_rules on, since resources are validated before the provider is configured.
func (d *dataflow) ValidateConfig(_ context.Context, request provider.ValidateConfigRequest, response *provider.ValidateConfigResponse) {
	config := resources.ObjectOf(request.Config.Raw)
	d.shared.Set(resources.Settings{SkipRules: config.List("skip_rules"), Unknown: unknowns(config)})
	response.Diagnostics.Append(resources.Diagnostics(validate(config)...)...)
}

func (d *dataflow) Configure(_ context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	config := resources.ObjectOf(request.Config.Raw)
	connection, err := d.connection(config)
	connection.UserAgent = d.userAgent(request.TerraformVersion)
	settings := d.settings(config)
	settings.Client, settings.Terminated = gcp.New(connection), d.Terminated
	settings.Launcher = launch.New(settings.Client, d.RunCommand) //nolint:contextcheck // New makes no call.
	// Default credentials are looked for only when needed, since a local run needs none.
	if err == nil && connection.Credentials != "" && !settings.Offline {
		if err = settings.Client.Ready(); err != nil && config.Text("credentials") != "" {
			err = problem.From(err, "Unusable credentials").At("credentials")
		}
	}
	if err != nil {
		response.Diagnostics.Append(resources.Diagnostics(problem.From(err, "Cannot configure the provider"))...)
		return
	}
	response.Diagnostics.Append(resources.Diagnostics(d.checkBilling(config)...)...)
	d.shared.Set(settings)
}
