package gcp

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/http"

	"google.golang.org/api/cloudscheduler/v1"
)

// A schedule is a job of Cloud Scheduler. Here "job" stays Dataflow's word.

const maxSchedulePages = 100

// Schedule reads a schedule, or returns nil if Scheduler itself says twice that there is none.
func (c *Client) Schedule(ctx context.Context, ref Ref) (*cloudscheduler.Job, error) {
	for range 2 {
		found, err := retriedAt(ctx, c, c.scheduler, func(ctx context.Context, s *services) (*cloudscheduler.Job, error) {
			return s.scheduler.Jobs.Get(ref.Path("jobs")).Context(ctx).Do()
		})
		if refusal, refused := errors.AsType[*Error](err); !refused || refusal.Status != "NOT_FOUND" {
			return found, err
		}
	}
	return nil, nil
}

type schedulePage struct {
	*cloudscheduler.ListJobsResponse
}

func (p schedulePage) GetNextPageToken() string { return p.NextPageToken }

// SchedulePages lists those of a region, each in full. It ends after an error.
func (c *Client) SchedulePages(ctx context.Context, in Location) iter.Seq2[[]*cloudscheduler.Job, error] {
	fetch := func(ctx context.Context, s *services, token string) (schedulePage, error) {
		page, err := s.scheduler.Jobs.List(in.path()).PageToken(token).Context(ctx).Do()
		return schedulePage{page}, err
	}
	return func(yield func([]*cloudscheduler.Job, error) bool) {
		for page, err := range pages(ctx, c, c.scheduler, maxSchedulePages, fetch) {
			if !yield(cmp.Or(page.ListJobsResponse, &cloudscheduler.ListJobsResponse{}).Jobs, err) {
				return
			}
		}
	}
}

// IsNoSchedulerRegion is a call to a region in which there is no Scheduler.
func IsNoSchedulerRegion(err error) bool {
	return refused(err, http.StatusBadRequest, "not a valid location")
}

type regionPage struct {
	*cloudscheduler.ListLocationsResponse
}

func (p regionPage) GetNextPageToken() string { return p.NextPageToken }

// SchedulerRegions lists the regions in which a project can have schedules.
func (c *Client) SchedulerRegions(ctx context.Context, project string) (regions []string, err error) {
	fetch := func(ctx context.Context, s *services, token string) (regionPage, error) {
		page, err := s.scheduler.List("projects/" + project).PageToken(token).Context(ctx).Do()
		return regionPage{page}, err
	}
	for page, err := range pages(ctx, c, c.scheduler, maxSchedulePages, fetch) {
		if err != nil {
			return nil, err
		}
		for _, location := range page.Locations {
			regions = append(regions, location.LocationId)
		}
	}
	return regions, nil
}

func (l Location) path() string { return "projects/" + l.Project + "/locations/" + l.Region }

type scheduleCalls = *cloudscheduler.ProjectsLocationsJobsService

// writeSchedule makes one call. Whether to repeat it depends on what a read then shows.
func writeSchedule[T any](ctx context.Context, c *Client, send func(context.Context, scheduleCalls) (T, error)) (T, error) {
	return attempt(ctx, c, c.scheduler, &watch{timeout: callTimeout}, func(ctx context.Context, s *services) (T, error) {
		return send(ctx, s.scheduler.Jobs)
	})
}

// CreateSchedule creates one, which is enabled from that moment.
func (c *Client) CreateSchedule(ctx context.Context, in Location, schedule *cloudscheduler.Job) (*cloudscheduler.Job, error) {
	return writeSchedule(ctx, c, func(ctx context.Context, calls scheduleCalls) (*cloudscheduler.Job, error) {
		return calls.Create(in.path(), schedule).Context(ctx).Do()
	})
}

// UpdateSchedule overwrites all that can be written of one.
func (c *Client) UpdateSchedule(ctx context.Context, schedule *cloudscheduler.Job) (*cloudscheduler.Job, error) {
	const mask = "description,schedule,timeZone,httpTarget,retryConfig,attemptDeadline"
	return writeSchedule(ctx, c, func(ctx context.Context, calls scheduleCalls) (*cloudscheduler.Job, error) {
		return calls.Patch(schedule.Name, schedule).UpdateMask(mask).Context(ctx).Do()
	})
}

// PauseSchedule pauses an enabled one.
func (c *Client) PauseSchedule(ctx context.Context, ref Ref) (*cloudscheduler.Job, error) {
	return writeSchedule(ctx, c, func(ctx context.Context, calls scheduleCalls) (*cloudscheduler.Job, error) {
		return calls.Pause(ref.Path("jobs"), &cloudscheduler.PauseJobRequest{}).Context(ctx).Do()
	})
}

// ResumeSchedule enables a paused one.
func (c *Client) ResumeSchedule(ctx context.Context, ref Ref) (*cloudscheduler.Job, error) {
	return writeSchedule(ctx, c, func(ctx context.Context, calls scheduleCalls) (*cloudscheduler.Job, error) {
		return calls.Resume(ref.Path("jobs"), &cloudscheduler.ResumeJobRequest{}).Context(ctx).Do()
	})
}

// RunSchedule has Scheduler send the schedule's request soon. The answer says nothing of how that went.
func (c *Client) RunSchedule(ctx context.Context, ref Ref) error {
	_, err := writeSchedule(ctx, c, func(ctx context.Context, calls scheduleCalls) (*cloudscheduler.Job, error) {
		return calls.Run(ref.Path("jobs"), &cloudscheduler.RunJobRequest{}).Context(ctx).Do()
	})
	return err
}

// DeleteSchedule deletes one.
func (c *Client) DeleteSchedule(ctx context.Context, ref Ref) error {
	_, err := writeSchedule(ctx, c, func(ctx context.Context, calls scheduleCalls) (*cloudscheduler.Empty, error) {
		return calls.Delete(ref.Path("jobs")).Context(ctx).Do()
	})
	return err
}
