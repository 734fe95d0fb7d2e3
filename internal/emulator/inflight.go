package emulator

import (
	"cmp"
	"net/http"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/protobuf/proto"
)

// updateInFlight applies a masked update. A masked field that the body leaves out is reset.
func (e *Emulator) updateInFlight(j *job, body *pb.Job, mask string) (proto.Message, *apiError) {
	if body.RequestedState != pb.JobState_JOB_STATE_UNKNOWN {
		return nil, marked(http.StatusBadRequest, "An update mask cannot be combined with a requested state.")
	}
	params := cmp.Or(proto.CloneOf(j.RuntimeUpdatableParams), &pb.RuntimeUpdatableParams{})
	sent := cmp.Or(body.RuntimeUpdatableParams, &pb.RuntimeUpdatableParams{})
	for path := range strings.SplitSeq(mask, ",") {
		// The Go client sends camelCase and gcloud snake_case.
		switch strings.ToLower(strings.ReplaceAll(path, "_", "")) {
		case "runtimeupdatableparams.minnumworkers":
			params.MinNumWorkers = sent.MinNumWorkers
		case "runtimeupdatableparams.maxnumworkers":
			params.MaxNumWorkers = sent.MaxNumWorkers
		case "runtimeupdatableparams.workerutilizationhint":
			params.WorkerUtilizationHint = sent.WorkerUtilizationHint
		case "jobmetadata.userdisplayproperties.archived":
			j.JobMetadata.UserDisplayProperties = body.GetJobMetadata().GetUserDisplayProperties()
			return stubAnswer(), nil
		default:
			if path == "labels" && e.on(LabelUpdateIgnored) {
				return stubAnswer(), nil
			}
			return nil, marked(http.StatusBadRequest, "Field %s cannot be updated.", path)
		}
	}
	if err := checkScaling(j, params); err != nil {
		return nil, err
	}

	j.RuntimeUpdatableParams = params
	if e.on(ScalingChangesPool) && params.MaxNumWorkers != nil {
		j.pool().AutoscalingSettings.MaxNumWorkers = *params.MaxNumWorkers
	}
	if e.on(ScalingAnswersWithJob) {
		return e.view(j, pb.JobView_JOB_VIEW_SUMMARY), nil
	}
	return stubAnswer(), nil
}

func checkScaling(j *job, params *pb.RuntimeUpdatableParams) *apiError {
	outOfRange := func(workers *int32) bool { return workers != nil && (*workers < 1 || *workers > 1000) }
	hint := params.WorkerUtilizationHint
	switch {
	case !j.in(stateRunning) || !j.streaming() || !j.streamingEngine:
		return modificationFailed("Job %s is not a running Streaming Engine job, so it cannot be updated in flight.", j.Id)
	case outOfRange(params.MinNumWorkers), outOfRange(params.MaxNumWorkers):
		return marked(http.StatusBadRequest, "The number of workers must be between 1 and 1000.")
	case params.MaxNumWorkers != nil && params.GetMinNumWorkers() > *params.MaxNumWorkers:
		return marked(http.StatusBadRequest, "The minimum number of workers must not exceed the maximum.")
	case hint != nil && (*hint < 0.1 || *hint > 0.9):
		return marked(http.StatusBadRequest, "The worker utilization hint must be between 0.1 and 0.9.")
	}
	return nil
}
