package resources

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// scheduleShortcut does for schedules what shortcut does for jobs: it spares their plans the framework's walks over the schema.
type scheduleShortcut struct {
	Server
	schedules *scheduled
	kind      func() tftypes.Type
}

func withScheduleShortcut(server Server, shared *Shared) Server {
	schedules := newScheduled(shared)
	return &scheduleShortcut{server, schedules, sync.OnceValue(func() tftypes.Type {
		var response resource.SchemaResponse
		schedules.Schema(context.Background(), resource.SchemaRequest{}, &response)
		return response.Schema.Type().TerraformType(context.Background())
	})}
}

func (s *scheduleShortcut) serves(typeName string) bool {
	return typeName == scheduleType && s.schedules.shared.get().Client != nil
}

// ValidateResourceConfig has nothing to do once the provider is configured.
func (s *scheduleShortcut) ValidateResourceConfig(
	ctx context.Context, request *tfprotov6.ValidateResourceConfigRequest,
) (*tfprotov6.ValidateResourceConfigResponse, error) {
	if s.serves(request.TypeName) {
		return &tfprotov6.ValidateResourceConfigResponse{}, nil
	}
	return s.Server.ValidateResourceConfig(ctx, request)
}

func (s *scheduleShortcut) PlanResourceChange(
	ctx context.Context, request *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	codec, keys := typedJob{kind: s.kind}, privateKeys{}
	if !s.serves(request.TypeName) || (len(request.PriorPrivate) > 0 && json.Unmarshal(request.PriorPrivate, &keys) != nil) {
		return s.Server.PlanResourceChange(ctx, request)
	}
	attributes := codec.object(request.Config)
	if attributes == nil { // A destroy gives the framework little to walk.
		return s.Server.PlanResourceChange(ctx, request)
	}
	planned, replace, problems := s.schedules.plan(ctx, attributes, codec.object(request.PriorState), keys)
	state, err := codec.encode(planned)
	response := &tfprotov6.PlanResourceChangeResponse{
		PlannedState: state, PlannedPrivate: request.PriorPrivate, PlannedIdentity: request.PriorIdentity,
		Diagnostics: protocolDiagnostics(problems),
	}
	for _, name := range replace {
		response.RequiresReplace = append(response.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
	}
	return response, err
}
