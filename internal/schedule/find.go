package schedule

import (
	"context"
	"path"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

var nameForm = regexp.MustCompile(`^[\w-]{1,500}$`)

// CheckName refuses what Scheduler would.
func CheckName(name string) *problem.Problem {
	if nameForm.MatchString(name) {
		return nil
	}
	return problem.New("Invalid schedule name", "%q is not up to 500 letters, digits, `-` and `_`.", name)
}

// ParseRef reads projects/P/locations/R/jobs/NAME, P/R/NAME, R/NAME or NAME. It leaves out what the text does.
func ParseRef(text string) (gcp.Ref, error) {
	ref, err := lifecycle.ParseRef(text)
	if err != nil {
		return ref, problem.New("Invalid schedule", "%w.", err)
	} else if invalid := CheckName(ref.ID); invalid != nil {
		return ref, invalid
	}
	return ref, nil
}

// Found is a schedule that launches a template in its own project.
type Found struct {
	Ref  gcp.Ref
	Held *Held
}

const listsAtOnce = 16

// List finds those of a region, or with none given of every region.
func List(ctx context.Context, client *gcp.Client, in gcp.Location) (all []Found, err error) {
	regions := []string{in.Region}
	if in.Region == "" {
		if regions, err = client.SchedulerRegions(ctx, in.Project); err != nil {
			return nil, Unreadable(err, "Cannot list schedules")
		}
	}
	found := make([][]Found, len(regions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listsAtOnce)
	for i, region := range regions {
		group.Go(func() error {
			location := gcp.Location{Project: in.Project, Region: region}
			for page, err := range client.SchedulePages(ctx, location) {
				if err != nil {
					return Unreadable(err, "Cannot list schedules")
				}
				for _, held := range page {
					if runs := Decode(held).Runs(); runs.ID != "" && runs.Project == in.Project {
						found[i] = append(found[i], Found{gcp.Ref{Location: location, ID: path.Base(held.Name)}, held})
					}
				}
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.Concat(found...), err
}

// Locate finds a schedule to import. With no region it tries the likely one, then all.
func Locate(ctx context.Context, client *gcp.Client, ref gcp.Ref, likelyRegion string) (Found, error) {
	if ref.Region == "" && likelyRegion != "" {
		held, err := client.Schedule(ctx, gcp.Ref{Project: ref.Project, Region: likelyRegion, ID: ref.ID})
		if err != nil && !gcp.IsNoSchedulerRegion(err) {
			return Found{}, Unreadable(err, "Cannot read the schedule")
		} else if held != nil {
			ref.Region = likelyRegion
		}
	}
	if ref.Region != "" {
		held, err := Find(ctx, client, ref)
		return Found{ref, held}, err
	}
	all, err := List(ctx, client, ref.Location)
	switch all = slices.DeleteFunc(all, func(found Found) bool { return found.Ref.ID != ref.ID }); {
	case err != nil:
		return Found{}, err
	case len(all) == 0:
		return Found{}, problem.New("Schedule not found", "No region of project %s has a schedule %q that launches a template in it. "+
			"If there is one of that name, give it as REGION/%[2]s to learn what is wrong with it.", ref.Project, ref.ID)
	case len(all) > 1:
		return Found{}, problem.New("Schedule's name is ambiguous", "There are %s/%s and %s/%[2]s. Give one of those instead.",
			all[0].Ref.Region, ref.ID, all[1].Ref.Region)
	}
	return all[0], nil
}
