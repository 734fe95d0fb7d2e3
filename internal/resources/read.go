package resources

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Read never removes the resource: a job that has ended stays, with its real state, and the plan says what follows.
func (j *job) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	s, done := ctx.Value(refreshedKey{}).(refreshed)
	if !done {
		if s.stored = j.loadState(ctx, request.State, request.Private, &response.Diagnostics); s.stored == nil {
			return
		}
		s.problems = s.refresh(ctx, j.shared.get())
	}
	if response.Diagnostics.Append(Diagnostics(s.problems...)...); !response.Diagnostics.HasError() {
		response.Diagnostics.Append(result{&response.State, response.Private, response.Identity}.write(ctx, s.attributes, &s.Tracked)...)
	}
}

func (s *stored) refresh(ctx context.Context, settings *Settings) problem.List {
	if settings.Offline {
		return nil
	}
	before, settled := s.Options, s.ID
	if s.Starting {
		settled = ""
	}
	err := s.findRegion(ctx, settings)
	var warnings problem.List
	if err == nil {
		warnings, err = settings.engine.Refresh(ctx, &s.Tracked, &s.deployed.Pipeline)
	}
	if err != nil {
		return problem.List{problem.From(err, "Cannot read job "+s.ID)}
	}
	if s.Adopted != nil {
		return warnings
	}
	for _, name := range options.DifferingKeys(before, s.Options) {
		if s.Options[name] == "" || before[name] == "" {
			continue
		}
		s.landBound(name)
		if s.ID == settled {
			warnings = append(warnings, problem.Warn("Job "+s.Name+" was rescaled outside Terraform", "Its `%s` went from %s to %s.", name, before[name], s.Options[name]))
		}
	}
	return warnings
}

// landBound shows a bound that drifted in the attributes that hold it, so that ignore_changes can accept it.
func (s *stored) landBound(name string) {
	s.attributes = maps.Clone(s.attributes)
	if s.deployed.written[name] != "" {
		s.attributes.put(name, s.Options[name])
	}
	if effective := s.attributes.Map("effective_options"); effective[name] != "" {
		effective[name] = s.Options[name]
		s.attributes.putMap("effective_options", effective)
	}
}

// findRegion completes state that came from hashicorp/google, which may not record the region.
func (s *stored) findRegion(ctx context.Context, settings *Settings) error {
	if s.ID == "" || s.Local || s.Region != "" {
		return nil
	}
	s.Project = cmp.Or(s.Project, settings.Project)
	likely := cmp.Or(options.RegionOf(s.Options[options.Zone]), settings.Region)
	ref, _, err := settings.engine.Locate(ctx, s.Ref, likely, true)
	if errors.Is(err, lifecycle.ErrNoSuchJob) && likely != "" {
		ref.Region, err = likely, nil // It was purged, which the refresh finds out next.
	}
	s.Region = ref.Region
	return err
}
