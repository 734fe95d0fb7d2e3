package resources

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/pipeline"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// Read never removes the resource: a job that has ended stays, with its real state, and the plan says what follows.
func (j *job) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	s := j.loadState(ctx, request.State, request.Private, &response.Diagnostics)
	if s == nil {
		return
	}
	if response.Diagnostics.Append(Diagnostics(s.refresh(ctx, j.shared.get())...)...); !response.Diagnostics.HasError() {
		response.Diagnostics.Append(result{&response.State, response.Private, response.Identity}.write(ctx, s.attributes, &s.Tracked)...)
	}
}

func (s *stored) refresh(ctx context.Context, settings *Settings) problem.List {
	if settings.Offline {
		warnings := s.seeContent(ctx, settings)
		settings.unplanned.add(s)
		return warnings
	}
	before, settled := maps.Clone(s.Version), s.ID
	err := s.findRegion(ctx, settings)
	var warnings problem.List
	if err == nil {
		settings.engine.AskAbout(ctx, s.tags(settings))
		warnings, err = settings.engine.Refresh(ctx, &s.Tracked, &s.applied.Wanted)
	}
	if err != nil {
		return problem.List{problem.From(err, "Cannot read job "+s.ID)}
	}
	warnings = slices.Concat(warnings, s.seeContent(ctx, settings), settings.engine.SeeTags(ctx, &s.Tracked, s.tags(settings)))
	settings.unplanned.add(s)
	for _, name := range pipeline.Bounds {
		was, is := before[name], s.Version[name]
		if was.Text == "" || is.Text == "" || was.Text == is.Text || s.Version.Partial() {
			continue
		}
		// Until its launch is seen through, a job may have the bounds of the one that it replaced.
		if s.landBound(name); s.ID == settled && s.Owed == "" && !was.Soft {
			warnings = append(warnings, problem.Warn("Job "+s.Name+" was rescaled outside Terraform",
				"Its `%s` went from %s to %s.", name, was.Text, is.Text))
		}
	}
	return warnings
}

// landBound shows a bound that drifted in the attributes that hold it, so that ignore_changes can accept it.
func (s *stored) landBound(name string) {
	s.attributes = maps.Clone(s.attributes)
	if s.applied.written[name] != "" {
		s.attributes.put(name, s.Version.Text(name))
	}
	if effective := s.attributes.Map("effective_options"); effective[name] != "" {
		effective[name] = s.Version.Text(name)
		s.attributes.putMap("effective_options", effective)
	}
}

// findRegion completes state that came from hashicorp/google, which may not record the region.
func (s *stored) findRegion(ctx context.Context, settings *Settings) error {
	if s.ID == "" || s.Local || s.Region != "" {
		return nil
	}
	s.Project = cmp.Or(s.Project, settings.Project)
	likely := cmp.Or(options.RegionOf(s.applied.written[options.Zone]), settings.Region)
	ref, _, err := settings.engine.Locate(ctx, s.Ref(), likely, true)
	if errors.Is(err, lifecycle.ErrNoSuchJob) && likely != "" {
		ref.Region, err = likely, nil // It was purged, which the refresh finds out next.
	}
	s.Region = ref.Region
	return err
}
