// Package resources adapts the lifecycle to Terraform: the job and snapshot resources, the data sources, and listing.
package resources

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/schedule"
)

// Settings is the provider block as resources see it.
type Settings struct {
	gcp.Location
	DefaultOptions options.Values
	DefaultLabels  map[string]string
	SkipRules      []string
	// MaxRedeploys is 0 for no limit.
	MaxRedeploys int
	// Unknown names the provider's attributes that are not known yet.
	Unknown map[string]bool
	// Client is nil during validation, and Offline is set while what it connects with is not known.
	Client   *gcp.Client
	Offline  bool
	Launcher *launch.Launcher
	// Terminated is the provider's Environment.Terminated.
	Terminated func() bool

	engine    *lifecycle.Engine
	schedules *schedule.Refresher
	unplanned *unplanned
	halves    *halves
	// offers has an offer by its placement.
	offers *sync.Map
	// upcoming has the metadata that a template is planned with, by its path.
	upcoming *sync.Map
	paths    *templatePaths
}

// Shared hands the provider's settings to its resources. The framework's own way does not reach validation.
type Shared struct{ settings atomic.Pointer[Settings] }

// Set publishes the settings.
func (s *Shared) Set(settings Settings) {
	if settings.Client != nil {
		settings.engine = lifecycle.New(settings.Client, settings.Launcher)
		settings.engine.LimitRedeploys(settings.MaxRedeploys)
		settings.schedules = &schedule.Refresher{Client: settings.Client}
	}
	s.settings.Store(forNewRun(settings))
}

// forNewRun gives the settings an empty memory of what the run has planned.
func forNewRun(settings Settings) *Settings {
	settings.unplanned, settings.halves, settings.offers, settings.upcoming = &unplanned{}, &halves{}, &sync.Map{}, &sync.Map{}
	settings.paths = &templatePaths{}
	return &settings
}

func (s *Shared) get() *Settings {
	if settings := s.settings.Load(); settings != nil {
		return settings
	}
	return forNewRun(Settings{})
}

func (s *Settings) online() error {
	if s.Offline {
		return problem.New("Provider is not configured yet",
			"The provider's credentials or endpoints depend on values that are not known until apply.")
	}
	return nil
}

// locate completes a reference from a block's own project and region, and then from the provider's project.
func (s *Settings) locate(ref gcp.Ref, block Object) (gcp.Ref, error) {
	ref.Project, ref.Region = cmp.Or(ref.Project, block.Text("project"), s.Project), cmp.Or(ref.Region, block.Text("region"))
	switch {
	case s.Offline:
		return ref, s.online()
	case ref.Project == "":
		return ref, problem.New("No project", "Set `project` here or on the provider, or the variable GOOGLE_PROJECT.")
	case ref.Region != "" && !options.IsRegion(ref.Region):
		return ref, problem.New("Not a region", "%q is not a region. Write one such as \"europe-west1\".", ref.Region).At("region")
	}
	return ref, nil
}

// resolve is locate for a reference as text, which falls back to the provider's region too and must end up with one.
func (s *Settings) resolve(text string, block Object) (gcp.Ref, error) {
	ref, err := lifecycle.ParseRef(text)
	if err != nil {
		return ref, err
	}
	if block.Text("region") == "" {
		ref.Region = cmp.Or(ref.Region, s.Region)
	}
	if ref, err = s.locate(ref, block); err == nil && ref.Region == "" {
		err = problem.New("No region", "Set `region` here or on the provider, or give the full id: projects/PROJECT/locations/REGION/….")
	}
	return ref, err
}
