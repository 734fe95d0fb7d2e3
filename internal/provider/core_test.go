package provider

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/resources"
)

// values is a block's attributes.
type values map[string]any

func (v values) with(changes values) values {
	merged := values{}
	maps.Copy(merged, v)
	maps.Copy(merged, changes)
	return merged
}

// core plays Terraform's part for one resource, over the plugin protocol, and holds the provider to Terraform's rules.
// It is a thousand times quicker than the CLI, and can run under a fake clock. The acceptance tests use the real one.
type core struct {
	*world
	kind             string
	provider, config values
	instance
	// ordinary leaves out the shortcut.
	ordinary bool
	// inFleet has each plan refresh enough other resources first for the provider to read ahead.
	inFleet bool
	// skipRefresh is -refresh=false.
	skipRefresh bool
	// forceReplace is -replace.
	forceReplace bool
	// knownAtApply names attributes whose values a plan does not have.
	knownAtApply []string
	// interrupt is Ctrl-C for the apply in progress, and killed discards what that apply returns.
	interrupt context.CancelFunc
	killed    bool
	// terminated makes an interrupt the provider's own, of which Terraform knows nothing.
	terminated bool
	// stopped is set if Terraform was interrupted in the last apply, and so started nothing more.
	stopped bool
}

// instance is the resource in the state file.
type instance struct {
	state   resources.Object
	private []byte
	tainted bool
}

var schemas = sync.OnceValue(func() *tfprotov6.GetProviderSchemaResponse {
	response, _ := NewServer(Environment{}).GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{})
	return response
})

var valueTypes = sync.OnceValue(func() map[string]tftypes.Type {
	kinds := map[string]tftypes.Type{"provider": schemas().Provider.ValueType()}
	for name, schema := range schemas().ResourceSchemas {
		kinds[name] = schema.ValueType()
	}
	for name, schema := range schemas().DataSourceSchemas {
		kinds["data."+name] = schema.ValueType()
	}
	for name, action := range schemas().ActionSchemas {
		kinds["action."+name] = action.Schema.ValueType()
	}
	return kinds
})

func (w *world) resource(kind string, config values) *core {
	return &core{world: w, kind: kind, config: config, provider: values{
		"project": project, "region": region, "default_options": values{"temp_location": "gs://bkt/tmp"},
	}}
}

func (c *core) set(changes values) *core {
	c.config = c.config.with(changes)
	return c
}

func (c *core) encode(kind string, object resources.Object) *tfprotov6.DynamicValue {
	value := tftypes.NewValue(valueTypes()[kind], nil)
	if object != nil {
		value = tftypes.NewValue(valueTypes()[kind], map[string]tftypes.Value(object))
	}
	encoded, err := tfprotov6.NewDynamicValue(valueTypes()[kind], value)
	require.NoError(c.t, err)
	return &encoded
}

func (c *core) decode(kind string, value *tfprotov6.DynamicValue) resources.Object {
	if value == nil {
		return nil
	}
	decoded, err := value.Unmarshal(valueTypes()[kind])
	require.NoError(c.t, err)
	return resources.ObjectOf(decoded)
}

func (c *core) parse(kind string, block values) resources.Object {
	text, err := json.Marshal(block)
	require.NoError(c.t, err)
	return c.decode(kind, &tfprotov6.DynamicValue{JSON: text})
}

// start is a new provider process, as each of Terraform's walks has.
func (c *core) start() tfprotov6.ProviderServer { return c.startIn(c.environment()) }

func (c *core) startIn(environment Environment) tfprotov6.ProviderServer {
	environment.Terminated = func() bool { return c.terminated }
	server := NewServer(environment)
	if c.ordinary {
		server = (&dataflow{Environment: environment}).frameworkServer()
	}
	response, err := server.ConfigureProvider(context.Background(),
		&tfprotov6.ConfigureProviderRequest{Config: c.encode("provider", c.parse("provider", c.provider))})
	require.NoError(c.t, err)
	require.Empty(c.t, response.Diagnostics)
	return server
}

// report is the diagnostics of a command, one a line.
type report struct{ errors, warnings string }

func (r *report) add(diagnostics []*tfprotov6.Diagnostic) (ok bool) {
	for _, d := range diagnostics {
		line := d.Summary + ": " + strings.Join(strings.Fields(d.Detail), " ") + "\n"
		if d.Attribute != nil {
			line = fmt.Sprintf("[%s] %s", d.Attribute, line)
		}
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			r.errors += line
		} else {
			r.warnings += line
		}
	}
	return r.errors == ""
}

type plan struct {
	report
	prior          instance
	config, values resources.Object
	private        []byte
	replace        bool
	refreshed      bool
	// finalConfig is the configuration once all of it is known.
	finalConfig resources.Object
}

func (p *plan) empty() bool {
	return !p.replace && maps.EqualFunc(p.values, p.prior.state, tftypes.Value.Equal)
}

// action is last_action, or "empty" for a plan with no changes.
func (p *plan) action() string {
	if p.empty() {
		return "empty"
	}
	return p.values.Text("last_action")
}

func (c *core) refresh(server tfprotov6.ProviderServer, r *report) (refreshed instance) {
	if refreshed = c.instance; c.state == nil || c.skipRefresh {
		return refreshed
	}
	response, err := server.ReadResource(context.Background(),
		&tfprotov6.ReadResourceRequest{TypeName: c.kind, CurrentState: c.encode(c.kind, c.state), Private: c.private})
	require.NoError(c.t, err)
	if r.add(response.Diagnostics) {
		refreshed.state, refreshed.private = c.decode(c.kind, response.NewState), response.Private
		require.True(c.t, refreshed.state != nil || strings.Contains(r.warnings, " is gone: Scheduler"), "a refresh dropped the resource")
	}
	return refreshed
}

func (c *core) planChange(
	server tfprotov6.ProviderServer, p *plan, prior instance,
) (planned resources.Object, private []byte, replace bool) {
	proposed := maps.Clone(p.config)
	for _, attribute := range schemas().ResourceSchemas[c.kind].Block.Attributes {
		if attribute.Computed && prior.state != nil && proposed != nil && proposed[attribute.Name].IsNull() {
			proposed[attribute.Name] = prior.state[attribute.Name]
		}
	}
	response, err := server.PlanResourceChange(context.Background(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: c.kind, Config: c.encode(c.kind, p.config), ProposedNewState: c.encode(c.kind, proposed),
		PriorState: c.encode(c.kind, prior.state), PriorPrivate: prior.private,
	})
	require.NoError(c.t, err)
	p.add(response.Diagnostics)
	return c.decode(c.kind, response.PlannedState), response.PlannedPrivate, len(response.RequiresReplace) > 0
}

// plan plans a destroy if the configuration is nil.
func (c *core) plan() *plan {
	server, p := c.start(), &plan{refreshed: !c.skipRefresh}
	if c.inFleet {
		c.refreshFleet(server)
	}
	if c.config != nil {
		p.finalConfig = c.parse(c.kind, c.config)
		p.config = maps.Clone(p.finalConfig)
		for _, name := range c.knownAtApply {
			p.config[name] = tftypes.NewValue(p.config[name].Type(), tftypes.UnknownValue)
		}
	}
	if p.prior = c.refresh(server, &p.report); p.errors != "" {
		return p
	}
	// A tainted resource is planned only as a new one, which is not shown the private state.
	if p.replace = p.prior.tainted && p.config != nil; !p.replace && (p.config != nil || p.prior.state != nil) {
		p.values, p.private, p.replace = c.planChange(server, p, p.prior)
		p.replace = p.replace || (c.forceReplace && p.config != nil && p.prior.state != nil)
	}
	if p.replace && p.errors == "" {
		p.values, p.private, _ = c.planChange(server, p, instance{private: p.private})
	}
	return p
}

func (c *core) requireKept(what string, promised, got resources.Object) {
	for name, value := range promised {
		if value.IsFullyKnown() {
			require.True(c.t, value.Equal(got[name]), "inconsistent %s: %s was %s and is %s", what, name, value, got[name])
		}
	}
}

// applyPlan returns the diagnostics of the apply alone.
func (c *core) applyPlan(p *plan) report {
	if c.stopped = false; p.errors != "" {
		return report{errors: p.errors}
	}
	c.instance = p.prior
	var r report
	if p.empty() {
		return r
	}
	server := c.start()
	if (p.replace || p.config == nil) && (!c.change(server, &r, nil, nil, p.private) || p.config == nil) {
		return r
	}
	second := &plan{config: p.finalConfig}
	if c.state == nil {
		c.private = nil
	}
	planned, private, replace := c.planChange(server, second, c.instance)
	if r.errors = second.errors; r.errors == "" {
		require.False(c.t, replace, "an update became a replacement")
		c.requireKept("final plan", p.values, planned)
		c.change(server, &r, p.finalConfig, planned, private)
	}
	return r
}

func (c *core) change(server tfprotov6.ProviderServer, r *report, config, planned resources.Object, private []byte) (ok bool) {
	var ctx context.Context
	ctx, c.interrupt = context.WithCancel(context.Background())
	defer func() { c.interrupt(); c.interrupt = nil }()
	response, err := server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: c.kind, Config: c.encode(c.kind, config), PlannedState: c.encode(c.kind, planned), PriorState: c.encode(c.kind, c.state),
		PlannedPrivate: private,
	})
	require.NoError(c.t, err)
	if c.killed {
		r.errors += "killed\n"
		return false
	}
	ok, state := r.add(response.Diagnostics), c.decode(c.kind, response.NewState)
	require.False(c.t, slices.ContainsFunc(slices.Collect(maps.Keys(state)), state.Unknown), "unknown values in state")
	if ok {
		c.requireKept("result", planned, state)
	}
	if ok || state != nil { // An error with no state leaves the old one.
		c.instance = instance{state: state, private: response.Private, tainted: !ok && (c.state == nil || c.tainted)}
	}
	c.stopped = ctx.Err() != nil && !c.terminated
	return ok && !c.stopped
}

func (c *core) apply() report { return c.applyPlan(c.plan()) }

// mustApply requires the plan to have that action, the apply to succeed, and the next plan to be empty and silent.
func (c *core) mustApply(action string) *plan {
	c.t.Helper()
	p := c.plan()
	require.Empty(c.t, p.errors)
	require.Equal(c.t, action, p.action(), p.warnings)
	require.Empty(c.t, c.applyPlan(p).errors)
	c.requireSettled()
	return p
}

func (c *core) requireSettled() {
	c.t.Helper()
	next := c.plan()
	require.Equal(c.t, report{}, next.report)
	require.Equal(c.t, "empty", next.action())
}

// mustFail requires the plan or the apply to fail with all of the texts.
func (c *core) mustFail(texts ...string) report {
	c.t.Helper()
	r := c.apply()
	require.NotEmpty(c.t, r.errors)
	for _, text := range texts {
		require.NotEmpty(c.t, text, "every error contains it")
		require.Contains(c.t, r.errors, text)
	}
	return r
}

func (c *core) destroy() report {
	config := c.config
	defer func() { c.config = config }()
	c.config = nil
	return c.apply()
}

func (c *core) refreshOnly() (r report) {
	c.instance = c.refresh(c.start(), &r)
	return r
}

func (c *core) importJob(id string) (r report) {
	server := c.start()
	response, err := server.ImportResourceState(context.Background(), &tfprotov6.ImportResourceStateRequest{TypeName: c.kind, ID: id})
	require.NoError(c.t, err)
	if r.add(response.Diagnostics) {
		c.instance = instance{state: c.decode(c.kind, response.ImportedResources[0].State), private: response.ImportedResources[0].Private}
		c.instance = c.refresh(server, &r)
	}
	return r
}

func (c *core) read(source string, config values) (state resources.Object, r report) {
	kind := "data." + source
	response, err := c.start().ReadDataSource(context.Background(),
		&tfprotov6.ReadDataSourceRequest{TypeName: source, Config: c.encode(kind, c.parse(kind, config))})
	require.NoError(c.t, err)
	r.add(response.Diagnostics)
	return c.decode(kind, response.State), r
}

func (c *core) jobID() string { return c.state.Text("job_id") }

// decodePrivate undoes the framework's encoding of private state.
func decodePrivate(private []byte) string {
	var keys map[string][]byte
	_ = json.Unmarshal(private, &keys) // There may be none.
	return fmt.Sprintf("%s", keys)
}
