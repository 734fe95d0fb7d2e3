package resources

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// scheduleShortcut does for schedules what shortcut does for jobs: it spares an unchanged one the framework's walks over the schema.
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
	if s.serves(request.TypeName) && s.silent(ctx, request) {
		return &tfprotov6.PlanResourceChangeResponse{
			PlannedState: request.PriorState, PlannedPrivate: request.PriorPrivate, PlannedIdentity: request.PriorIdentity,
		}, nil
	}
	return s.Server.PlanResourceChange(ctx, request)
}

// silent is true when there is nothing to do, and nothing to say.
func (s *scheduleShortcut) silent(ctx context.Context, request *tfprotov6.PlanResourceChangeRequest) bool {
	var keys map[string][]byte
	var record scheduleRecord
	if json.Unmarshal(request.PriorPrivate, &keys) != nil || json.Unmarshal(keys[scheduleKey], &record) != nil {
		return false
	}
	decoder, settings := typedJob{kind: s.kind}, s.schedules.shared.get()
	attributes, prior := decoder.object(request.Config), decoder.object(request.PriorState)
	if attributes == nil || prior == nil {
		return false
	}
	p := &schedulePlan{s.schedules.wanted(ctx, attributes, settings, true), prior, record, settings}
	if len(p.checkShape()) > 0 {
		return false
	}
	unchanged, warnings := p.unchanged(ctx)
	return unchanged && len(warnings) == 0
}
