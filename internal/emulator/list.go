package emulator

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/protobuf/proto"
)

const defaultPageSize = 100

// listJobs serves the regional list and, with no region in the path, the aggregated one.
func (e *Emulator) listJobs(req *request) (proto.Message, *apiError) {
	filter, failed := req.enum("filter", pb.ListJobsRequest_Filter(0))
	if failed != nil {
		return nil, failed
	}
	asked, err := strconv.Atoi(cmp.Or(req.query("pageSize"), "0"))
	if err != nil || asked < 0 {
		return nil, invalidValue("page_size", "TYPE_INT32", req.query("pageSize"))
	}
	after, err := base64.RawURLEncoding.DecodeString(req.query("pageToken"))
	if err != nil {
		return nil, invalidValue("page_token", "TYPE_STRING", req.query("pageToken"))
	}
	name := req.query("name")
	if e.strikes(IncompleteList, "", name) != nil {
		return &pb.ListJobsResponse{FailedLocation: []*pb.FailedLocation{{Name: cmp.Or(req.region, "us-central1")}}}, nil
	}

	type entry struct {
		position string
		job      *job
	}
	var entries []entry
	for _, j := range e.jobs {
		if !e.listed(j, req, pb.ListJobsRequest_Filter(filter), name) {
			continue
		}
		if position := listPosition(j); position > string(after) {
			entries = append(entries, entry{position, j})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.position, b.position) })

	page := &pb.ListJobsResponse{}
	if size := min(cmp.Or(asked, math.MaxInt), cmp.Or(e.settings.PageSize, defaultPageSize)); len(entries) > size {
		entries = entries[:size]
		page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(entries[size-1].position))
	}
	for _, entry := range entries {
		page.Jobs = append(page.Jobs, e.listItem(entry.job))
	}
	return page, nil
}

func (e *Emulator) listed(j *job, req *request, filter pb.ListJobsRequest_Filter, name string) bool {
	switch {
	case j.ProjectId != req.project,
		filter == pb.ListJobsRequest_ACTIVE && j.ended(),
		filter == pb.ListJobsRequest_TERMINATED && !j.ended(),
		e.on(ListsLag) && e.now.Sub(j.CreateTime.AsTime()) < listLag:
		return false
	case req.region == "":
		return true // The aggregated list ignores the name.
	}
	return j.Location == req.region && (name == "" || j.Name == name || (e.on(NameFilterPartial) && strings.Contains(j.Name, name)))
}

// listPosition sorts active jobs by newest creation, then ended ones by newest end.
func listPosition(j *job) string {
	group, at := "a", j.CreateTime
	if j.ended() {
		group, at = "b", j.CurrentStateTime
	}
	return fmt.Sprintf("%s%019d%s", group, math.MaxInt64-at.AsTime().UnixNano(), j.Id)
}
