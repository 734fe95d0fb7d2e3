package resources

import (
	"context"
	"encoding/json"
	"maps"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Server is every interface that the framework serves. The plugin server looks for each at run time, so a wrapper must keep them.
type Server interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
	tfprotov6.StateStoreServer
}

// shortcut answers the reads and plans of jobs and schedules. It calls the same refresh and the same plan as the framework's path, and
// skips only the framework's walks over the schema, which cost ten times as much and find nothing to do. All else goes on to the framework.
type shortcut struct {
	Server
	shared    *Shared
	resources map[string]*typed
}

// direct is a resource that can be read and planned below the framework. Both may change the keys, and return nil to leave it to the
// framework. state is nil for a new resource.
type direct interface {
	resource.Resource
	readDirectly(ctx context.Context, kind tftypes.Type, state Object, keys privateKeys) *resourceRead
	planDirectly(ctx context.Context, config, state Object, keys privateKeys) *resourcePlan
}

type resourceRead struct {
	// attributes is nil for a resource that is gone.
	attributes Object
	identity   tftypes.Value
	problems   problem.List
}

// typed is a resource with what its schema says.
type typed struct {
	direct
	schema func() schema.Schema
	kind   func() tftypes.Type
}

// WithShortcut wraps the framework's server.
func WithShortcut(server Server, shared *Shared) Server {
	s := &shortcut{&patientStop{Server: server}, shared, map[string]*typed{scheduleType: newTyped(newScheduled(shared))}}
	for _, j := range newJobs(shared) {
		s.resources[j.name] = newTyped(j)
	}
	return s
}

func newTyped(r direct) *typed {
	of := sync.OnceValue(func() schema.Schema {
		var response resource.SchemaResponse
		r.Schema(context.Background(), resource.SchemaRequest{}, &response)
		return response.Schema
	})
	return &typed{r, of, sync.OnceValue(func() tftypes.Type { return of().Type().TerraformType(context.Background()) })}
}

// object is nil for a null value too. The framework reports what cannot be decoded.
func (t *typed) object(value *tfprotov6.DynamicValue) (_ Object, decodes bool) {
	if value == nil {
		return nil, false
	}
	decoded, err := value.Unmarshal(t.kind())
	return ObjectOf(decoded), err == nil
}

func (t *typed) encode(attributes Object) (*tfprotov6.DynamicValue, error) {
	value := tftypes.NewValue(t.kind(), nil)
	if attributes != nil {
		value = attributes.value(t.kind())
	}
	encoded, err := tfprotov6.NewDynamicValue(t.kind(), value)
	return &encoded, err
}

// privateKeys is private state as the framework encodes it.
type privateKeys map[string][]byte

func (p privateKeys) GetKey(_ context.Context, key string) ([]byte, diag.Diagnostics) {
	return p[key], nil
}

func (p privateKeys) SetKey(_ context.Context, key string, value []byte) diag.Diagnostics {
	if p[key] = value; value == nil {
		delete(p, key)
	}
	return nil
}

func (p privateKeys) encode() []byte {
	text, _ := json.Marshal(p) // It has nothing that cannot be encoded.
	return text
}

// only is false if there is another key. That may be the framework's, such as its mark of an import, which only its own read takes off.
func (p privateKeys) only(key string) bool { return len(p) == 1 && p[key] != nil }

// open returns no resource for another type, a provider that is not configured, or a state that cannot be decoded.
func (s *shortcut) open(typeName string, state *tfprotov6.DynamicValue, private []byte) (*typed, Object, privateKeys) {
	t, keys := s.resources[typeName], privateKeys{}
	if t == nil || s.shared.get().Client == nil || (len(private) > 0 && json.Unmarshal(private, &keys) != nil) {
		return nil, nil, nil
	} else if keys == nil { // It was `null`.
		keys = privateKeys{}
	}
	if attributes, decodes := t.object(state); decodes {
		return t, attributes, keys
	}
	return nil, nil, nil
}

// UpgradeResourceState is called for every resource in state, and only recodes one of today's schema.
func (s *shortcut) UpgradeResourceState(
	ctx context.Context, request *tfprotov6.UpgradeResourceStateRequest,
) (*tfprotov6.UpgradeResourceStateResponse, error) {
	if t := s.resources[request.TypeName]; t != nil && request.Version == t.schema().Version && request.RawState != nil {
		if value, err := request.RawState.Unmarshal(t.kind()); err == nil {
			state, err := tfprotov6.NewDynamicValue(t.kind(), value)
			return &tfprotov6.UpgradeResourceStateResponse{UpgradedState: &state}, err
		}
	}
	return s.Server.UpgradeResourceState(ctx, request)
}

// ValidateResourceConfig has nothing to do once the provider is configured: see job.ValidateConfig.
func (s *shortcut) ValidateResourceConfig(
	ctx context.Context, request *tfprotov6.ValidateResourceConfigRequest,
) (*tfprotov6.ValidateResourceConfigResponse, error) {
	capable := request.ClientCapabilities != nil && request.ClientCapabilities.WriteOnlyAttributesAllowed
	if s.resources[request.TypeName] != nil && capable && s.shared.get().Client != nil {
		return &tfprotov6.ValidateResourceConfigResponse{}, nil
	}
	return s.Server.ValidateResourceConfig(ctx, request)
}

func (s *shortcut) ReadResource(ctx context.Context, request *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	t, before, keys := s.open(request.TypeName, request.CurrentState, request.Private)
	var read *resourceRead
	if before != nil {
		read = t.readDirectly(ctx, t.kind(), maps.Clone(before), keys)
	}
	if read == nil {
		return s.Server.ReadResource(ctx, request)
	}
	response := &tfprotov6.ReadResourceResponse{
		NewState: request.CurrentState, Private: request.Private, NewIdentity: request.CurrentIdentity,
		Diagnostics: protocolDiagnostics(read.problems),
	}
	if len(read.problems.Errors()) > 0 {
		return response, nil
	}
	identity, err := tfprotov6.NewDynamicValue(read.identity.Type(), read.identity)
	response.Private, response.NewIdentity = keys.encode(), &tfprotov6.ResourceIdentityData{IdentityData: &identity}
	if err == nil && !maps.EqualFunc(before, read.attributes, same) {
		response.NewState, err = t.encode(read.attributes)
	}
	return response, err
}

func (s *shortcut) PlanResourceChange(
	ctx context.Context, request *tfprotov6.PlanResourceChangeRequest,
) (response *tfprotov6.PlanResourceChangeResponse, err error) {
	t, prior, keys := s.open(request.TypeName, request.PriorState, request.PriorPrivate)
	var planned *resourcePlan
	if t != nil {
		if config, _ := t.object(request.Config); config != nil { // A destroy gives the framework little to walk.
			planned = t.planDirectly(ctx, config, prior, keys)
		}
	}
	if planned == nil {
		return s.Server.PlanResourceChange(ctx, request)
	}
	response = &tfprotov6.PlanResourceChangeResponse{
		PlannedState: request.PriorState, PlannedPrivate: keys.encode(), PlannedIdentity: request.PriorIdentity,
		Diagnostics: protocolDiagnostics(planned.problems),
	}
	for _, name := range planned.replace {
		response.RequiresReplace = append(response.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
	}
	if planned.attributes != nil {
		response.PlannedState, err = t.encode(planned.attributes)
	}
	return response, err
}

// loadDirectly is nil unless the state is ordinary.
func (j *job) loadDirectly(state Object, keys privateKeys) (s *stored) {
	if state != nil && keys.only(privateKey) {
		s, _ = j.load(state, func(key string) []byte { return keys[key] })
	}
	return s
}

func (j *job) readDirectly(ctx context.Context, _ tftypes.Type, state Object, keys privateKeys) *resourceRead {
	prior := j.loadDirectly(state, keys)
	if prior == nil {
		return nil
	}
	read := &resourceRead{problems: prior.refresh(ctx, j.shared.get())}
	read.attributes, keys[privateKey] = save(prior.attributes, &prior.Tracked)
	read.identity = identityOf(prior.Ref())
	return read
}

func (j *job) planDirectly(ctx context.Context, config, state Object, keys privateKeys) *resourcePlan {
	prior := j.loadDirectly(state, keys)
	if prior == nil && (state != nil || len(keys) > 0) {
		return nil
	}
	return new(j.plan(ctx, config, prior, keys))
}

func (s *scheduled) readDirectly(ctx context.Context, kind tftypes.Type, state Object, keys privateKeys) *resourceRead {
	if !keys.only(scheduleKey) {
		return nil
	}
	record := loadScheduleRecord(ctx, keys)
	attributes, problems := s.refresh(ctx, kind, state, &record)
	keys[scheduleKey] = record.encode()
	return &resourceRead{attributes, scheduleIdentity(scheduleRef(state)), problems}
}

func (s *scheduled) planDirectly(ctx context.Context, config, state Object, keys privateKeys) *resourcePlan {
	return new(s.plan(ctx, config, state, keys))
}
