package resources

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Server is every interface that the framework serves. The plugin server looks for each at run time, so a wrapper must keep them.
type Server interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
	tfprotov6.StateStoreServer
}

// shortcut answers the reads and plans of jobs. It calls the same refresh and the same plan as the framework's path, and skips only the
// framework's walks over the schema, which cost ten times as much and find nothing to do. All else goes on to the framework.
type shortcut struct {
	Server
	shared *Shared
	jobs   map[string]typedJob
}

type typedJob struct {
	*job
	kind func() tftypes.Type
}

// WithShortcut wraps the framework's server.
func WithShortcut(server Server, shared *Shared) Server {
	s := &shortcut{Server: withScheduleShortcut(&patientStop{Server: server}, shared), shared: shared, jobs: map[string]typedJob{}}
	for _, j := range newJobs(shared) {
		s.jobs[j.name] = typedJob{j, sync.OnceValue(func() tftypes.Type {
			return j.schema(context.Background()).Type().TerraformType(context.Background())
		})}
	}
	return s
}

func (j typedJob) object(value *tfprotov6.DynamicValue) Object {
	if value == nil {
		return nil
	}
	decoded, _ := value.Unmarshal(j.kind()) // The framework reports what cannot be decoded.
	return ObjectOf(decoded)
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

// open is for the ordinary state of a job, or none, and a configured provider. Another private key may be the framework's, such as its
// mark of an import, which only its own read takes off.
func (j typedJob) open(state *tfprotov6.DynamicValue, private []byte) (s *stored, keys privateKeys, ordinary bool) {
	keys = privateKeys{}
	if j.job == nil || j.shared.get().Client == nil || (len(private) > 0 && json.Unmarshal(private, &keys) != nil) {
		return nil, nil, false
	} else if len(keys) == 0 {
		isNull, _ := cmp.Or(state, &tfprotov6.DynamicValue{}).IsNull()
		return nil, privateKeys{}, isNull
	}
	if attributes := j.object(state); attributes != nil && len(keys) == 1 && keys[privateKey] != nil {
		s, _ = j.load(attributes, func(key string) []byte { return keys[key] })
	}
	return s, keys, s != nil
}

func (j typedJob) encode(attributes Object) (*tfprotov6.DynamicValue, error) {
	value, err := tfprotov6.NewDynamicValue(j.kind(), attributes.value(j.kind()))
	return &value, err
}

// UpgradeResourceState is called for every resource in state, and only recodes one of today's schema.
func (s *shortcut) UpgradeResourceState(
	ctx context.Context, request *tfprotov6.UpgradeResourceStateRequest,
) (*tfprotov6.UpgradeResourceStateResponse, error) {
	if j, isJob := s.jobs[request.TypeName]; isJob && request.Version == schemaVersion && request.RawState != nil {
		if value, err := request.RawState.Unmarshal(j.kind()); err == nil {
			state, err := tfprotov6.NewDynamicValue(j.kind(), value)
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
	if _, isJob := s.jobs[request.TypeName]; isJob && capable && s.shared.get().Client != nil {
		return &tfprotov6.ValidateResourceConfigResponse{}, nil
	}
	return s.Server.ValidateResourceConfig(ctx, request)
}

func (s *shortcut) ReadResource(ctx context.Context, request *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	j := s.jobs[request.TypeName]
	prior, keys, _ := j.open(request.CurrentState, request.Private)
	if prior == nil {
		return s.Server.ReadResource(ctx, request)
	}
	before := prior.asStored
	problems := prior.refresh(ctx, s.shared.get())
	response := &tfprotov6.ReadResourceResponse{
		NewState: request.CurrentState, Private: request.Private, NewIdentity: request.CurrentIdentity,
		Diagnostics: protocolDiagnostics(problems),
	}
	if len(problems.Errors()) > 0 {
		return response, nil
	}
	after, privateJSON := save(prior.attributes, &prior.Tracked)
	keys[privateKey] = privateJSON
	identity, err := tfprotov6.NewDynamicValue(identityType, identityOf(prior.Ref()))
	response.Private, response.NewIdentity = keys.encode(), &tfprotov6.ResourceIdentityData{IdentityData: &identity}
	if err == nil && !maps.EqualFunc(before, after, same) {
		response.NewState, err = j.encode(after)
	}
	return response, err
}

func (s *shortcut) PlanResourceChange(
	ctx context.Context, request *tfprotov6.PlanResourceChangeRequest,
) (response *tfprotov6.PlanResourceChangeResponse, err error) {
	j := s.jobs[request.TypeName]
	prior, keys, ordinary := j.open(request.PriorState, request.PriorPrivate)
	if !ordinary {
		return s.Server.PlanResourceChange(ctx, request)
	}
	attributes := j.object(request.Config)
	if attributes == nil { // A destroy gives the framework little to walk.
		return s.Server.PlanResourceChange(ctx, request)
	}
	planned := j.plan(ctx, attributes, prior, keys)
	response = &tfprotov6.PlanResourceChangeResponse{
		PlannedState: request.PriorState, PlannedPrivate: keys.encode(), PlannedIdentity: request.PriorIdentity,
		Diagnostics: protocolDiagnostics(planned.problems),
	}
	for _, name := range planned.replace {
		response.RequiresReplace = append(response.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
	}
	if planned.attributes != nil {
		response.PlannedState, err = j.encode(planned.attributes)
	}
	return response, err
}
