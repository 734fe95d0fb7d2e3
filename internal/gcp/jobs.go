package gcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/googleapis/gax-go/v2/callctx"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

// Fields selects parts of a job's full view, most of which is its graph.
type Fields string

// The selections. Each includes the one before it.
const (
	Status Fields = "id,name,type,currentState,currentStateTime,createTime,labels,replaceJobId,replacedByJobId," +
		"createdFromSnapshotId,runtimeUpdatableParams,jobMetadata.sdkVersion"
	Details Fields = Status + ",clientRequestId,environment,pipelineDescription.displayData"
)

// Job reads a job's summary, which is all that a wait needs.
func (c *Client) Job(ctx context.Context, ref Ref) (*pb.Job, error) {
	return c.getJob(ctx, ref, pb.JobView_JOB_VIEW_SUMMARY)
}

// JobWith reads chosen parts of the full view. That view fails for good for some jobs that exist, which then give what
// the lesser views have. An error that may pass is never taken for that when details are asked for, so that none seem absent.
func (c *Client) JobWith(ctx context.Context, ref Ref, fields Fields) (job *pb.Job, err error) {
	views := []pb.JobView{pb.JobView_JOB_VIEW_ALL}
	if fields == Details {
		views = append(views, pb.JobView_JOB_VIEW_DESCRIPTION)
	}
	for _, view := range views {
		job, err = c.getJob(callctx.SetHeaders(ctx, callctx.XGoogFieldMaskHeader, string(fields)), ref, view)
		if e, refused := errors.AsType[*Error](err); !refused || IsJobNotFound(err) || e.Code == http.StatusTooManyRequests {
			return job, err
		}
	}
	if fields == Details && IsTransient(err) {
		return nil, err
	}
	return c.Job(ctx, ref)
}

func (c *Client) getJob(ctx context.Context, ref Ref, view pb.JobView) (*pb.Job, error) {
	job, err := retried(ctx, c, func(ctx context.Context, s *services) (*pb.Job, error) {
		return s.jobs.GetJob(ctx, &pb.GetJobRequest{ProjectId: ref.Project, Location: ref.Region, JobId: ref.ID, View: view})
	})
	if err != nil {
		return nil, err
	}
	job.Id = ref.ID
	return job, nil
}

// Query selects jobs. With no region it covers the whole project.
type Query struct {
	Location
	Name   string
	Filter pb.ListJobsRequest_Filter
}

// Jobs lists every page. Its items carry no labels. A list that the service calls incomplete is an error.
func (c *Client) Jobs(ctx context.Context, query Query) (jobs []*pb.Job, _ error) {
	for page, err := range c.JobPages(ctx, query) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, page...)
	}
	return jobs, nil
}

// JobPages is Jobs a page at a time. It ends after an error.
func (c *Client) JobPages(ctx context.Context, query Query) iter.Seq2[[]*pb.Job, error] {
	request := &pb.ListJobsRequest{ProjectId: query.Project, Location: query.Region, Filter: max(query.Filter, pb.ListJobsRequest_ALL)}
	if query.Name != "" {
		request.Name = &query.Name
	}
	fetch := func(ctx context.Context, s *services, token string) (*pb.ListJobsResponse, error) {
		list := s.jobs.ListJobs
		if query.Region == "" {
			list = s.jobs.AggregatedListJobs
		}
		items := list(ctx, request)
		_, _, err := items.InternalFetch(pageSize, token)
		page, _ := items.Response.(*pb.ListJobsResponse)
		if failed := page.GetFailedLocation(); len(failed) > 0 {
			err = fmt.Errorf("the list of jobs is incomplete: %s did not respond", failed[0].GetName())
		}
		return page, err
	}
	return func(yield func([]*pb.Job, error) bool) {
		// The service may match names loosely or not at all, and a job that ends between two pages is on both.
		seen := map[string]bool{"": true}
		for page, err := range pages(ctx, c, c.dataflow, maxJobPages, fetch) {
			jobs := slices.DeleteFunc(page.GetJobs(), func(job *pb.Job) bool {
				repeated := seen[job.Id]
				seen[job.Id] = true
				return repeated || (query.Name != "" && job.Name != query.Name)
			})
			if !yield(jobs, err) {
				return
			}
		}
	}
}

// RequestState asks for a drain or a cancel. The answer says nothing true about the job, so it is dropped.
func (c *Client) RequestState(ctx context.Context, ref Ref, state pb.JobState) error {
	return c.updateJob(ctx, ref, &pb.Job{RequestedState: state}, nil)
}

// Scale sets in-flight settings, by the names of their fields.
func (c *Client) Scale(ctx context.Context, ref Ref, bounds map[string]string) error {
	params, mask := &pb.RuntimeUpdatableParams{}, &fieldmaskpb.FieldMask{}
	text, _ := json.Marshal(bounds) // Proto's JSON takes a number in quotes.
	if err := protojson.Unmarshal(text, params); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(bounds)) {
		mask.Paths = append(mask.Paths, "runtime_updatable_params."+name)
	}
	return c.updateJob(ctx, ref, &pb.Job{RuntimeUpdatableParams: params}, mask)
}

const archived = "archived"

// Archive moves an ended job to the console's page of archived ones. It is the one mark that such a job can be given.
func (c *Client) Archive(ctx context.Context, ref Ref) error {
	job := &pb.Job{JobMetadata: &pb.JobMetadata{UserDisplayProperties: map[string]string{archived: "true"}}}
	return c.updateJob(ctx, ref, job, &fieldmaskpb.FieldMask{Paths: []string{"job_metadata.user_display_properties." + archived}})
}

// ArchiveStatus is Status with what Archived goes by.
const ArchiveStatus = Status + ",jobMetadata.userDisplayProperties"

// Archived reports whether a job has that mark.
func Archived(job *pb.Job) bool {
	return job.GetJobMetadata().GetUserDisplayProperties()[archived] == "true"
}

func (c *Client) updateJob(ctx context.Context, ref Ref, job *pb.Job, mask *fieldmaskpb.FieldMask) error {
	_, err := once(ctx, c, func(ctx context.Context, s *services) (*pb.Job, error) {
		return s.jobs.UpdateJob(ctx, &pb.UpdateJobRequest{ProjectId: ref.Project, Location: ref.Region, JobId: ref.ID, Job: job,
			UpdateMask: mask})
	})
	return err
}

// LaunchClassic sends a classic template launch once. It has no idempotency key, so it is never retried here.
func (c *Client) LaunchClassic(ctx context.Context, request *pb.LaunchTemplateRequest) (*pb.Job, error) {
	return create(ctx, c, func(ctx context.Context, s *services) (*pb.Job, error) {
		answer, err := s.classic.LaunchTemplate(ctx, request)
		return answer.GetJob(), err
	})
}

// LaunchFlex is LaunchClassic for a flex template.
func (c *Client) LaunchFlex(ctx context.Context, request *pb.LaunchFlexTemplateRequest) (*pb.Job, error) {
	return create(ctx, c, func(ctx context.Context, s *services) (*pb.Job, error) {
		answer, err := s.flex.LaunchFlexTemplate(ctx, request)
		return answer.GetJob(), err
	})
}
