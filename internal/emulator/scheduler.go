package emulator

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/api/cloudscheduler/v1"
	"google.golang.org/protobuf/proto"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/cron"
)

// This file is Cloud Scheduler's API, for jobs with an HTTP target. firing.go sends their requests.

const (
	scheduleEnabled      = "ENABLED"
	schedulePaused       = "PAUSED"
	scheduleUpdateFailed = "UPDATE_FAILED"
)

type schedule struct {
	cloudscheduler.Job
	// timer counts the changes of the next run, so that one cancels what was planned before it.
	timer int
}

func (e *Emulator) addSchedulerRoutes(mux *http.ServeMux) {
	route := func(method, path string, call Call, handle handler) {
		mux.HandleFunc(method+" /v1/projects/{project}/locations"+path, func(w http.ResponseWriter, r *http.Request) {
			e.serveCall(w, r, call, func(req *request) (proto.Message, *apiError) {
				if asked := r.PathValue("region"); asked != req.region {
					return nil, failure(http.StatusBadRequest, "Location '%s' is not a valid location. Use ListLocations to list valid locations.", asked)
				}
				return handle(req)
			})
		})
	}
	route("GET", "", CallScheduleRead, listLocations)
	route("GET", "/{region}/jobs", CallScheduleRead, e.listSchedules)
	route("POST", "/{region}/jobs", CallScheduleWrite, e.createSchedule)
	route("GET", "/{region}/jobs/{schedule}", CallScheduleRead, e.onSchedule(func(*request, *schedule) *apiError { return nil }))
	route("PATCH", "/{region}/jobs/{schedule}", CallScheduleWrite, e.onSchedule(e.updateSchedule))
	route("POST", "/{region}/jobs/{schedule}", CallScheduleWrite, e.onSchedule(e.commandSchedule))
	route("DELETE", "/{region}/jobs/{schedule}", CallScheduleWrite, e.deleteSchedule)
}

// schedule returns the id in a request's path, and the verb after it.
func (r *request) schedule() (id, verb string) {
	id, verb, _ = strings.Cut(r.PathValue("schedule"), ":")
	return id, verb
}

func (r *request) schedulePrefix() string {
	return "projects/" + r.project + "/locations/" + r.region + "/jobs/"
}

func (e *Emulator) findSchedule(req *request) (*schedule, *apiError) {
	id, _ := req.schedule()
	if s := e.schedules[req.schedulePrefix()+id]; s != nil {
		return s, nil
	}
	return nil, failure(http.StatusNotFound, "Job not found.")
}

// onSchedule makes the handler of a call that answers with the schedule that it names.
func (e *Emulator) onSchedule(act func(*request, *schedule) *apiError) handler {
	return func(req *request) (proto.Message, *apiError) {
		s, err := e.findSchedule(req)
		if err != nil {
			return nil, err
		}
		err = act(req, s)
		return asMessage(&s.Job), err
	}
}

// asMessage carries one of the types of a discovery document.
func asMessage(value any) proto.Message {
	var fields map[string]any
	text, _ := json.Marshal(value)
	_ = json.Unmarshal(text, &fields)
	return newStruct(fields)
}

func listLocations(req *request) (proto.Message, *apiError) {
	var answer cloudscheduler.ListLocationsResponse
	for _, region := range regions {
		answer.Locations = append(answer.Locations,
			&cloudscheduler.Location{Name: "projects/" + req.project + "/locations/" + region, LocationId: region})
	}
	return asMessage(answer), nil
}

func (e *Emulator) listSchedules(req *request) (proto.Message, *apiError) {
	const largestPage = 500
	asked, _ := strconv.Atoi(req.query("pageSize"))
	size := min(cmp.Or(max(asked, 0), largestPage), cmp.Or(e.settings.PageSize, largestPage), largestPage)
	var page cloudscheduler.ListJobsResponse
	for _, name := range slices.Sorted(maps.Keys(e.schedules)) {
		id, inRegion := strings.CutPrefix(name, req.schedulePrefix())
		if !inRegion || id < req.query("pageToken") || e.schedules[name] == nil {
			continue
		}
		if len(page.Jobs) == size {
			page.NextPageToken = id
			break
		}
		page.Jobs = append(page.Jobs, &e.schedules[name].Job)
	}
	return asMessage(page), nil
}

var scheduleID = regexp.MustCompile(`^[\w-]{1,500}$`)

func (e *Emulator) createSchedule(req *request) (proto.Message, *apiError) {
	var given cloudscheduler.Job
	if err := json.Unmarshal(req.body, &given); err != nil {
		return nil, failure(http.StatusBadRequest, "Invalid JSON payload received. %v", err)
	}
	if id, within := strings.CutPrefix(given.Name, req.schedulePrefix()); !within || !scheduleID.MatchString(id) {
		return nil, failure(http.StatusBadRequest, `Job name must be formatted: "projects/<PROJECT_ID>/locations/<LOCATION_ID>/jobs/<JOB_ID>".`)
	}
	if err := completeSchedule(&given); err != nil {
		return nil, err
	}
	if held, used := e.schedules[given.Name]; held != nil || (used && e.on(DeletedScheduleKeepsName)) {
		return nil, failure(http.StatusConflict, "Job %s already exists.", given.Name)
	}
	s := &schedule{Job: given}
	s.UserUpdateTime, s.LastAttemptTime, s.Status = e.now.UTC().Format(time.RFC3339), "", &cloudscheduler.Status{Code: -1}
	e.schedules[s.Name] = s
	e.setState(s, scheduleEnabled)
	return asMessage(&s.Job), nil
}

// completeSchedule checks what a caller can write, and adds the service's defaults.
func completeSchedule(job *cloudscheduler.Job) *apiError {
	_, badTimes := cron.Parse(job.Schedule)
	_, badZone := cron.Zone(job.TimeZone)
	job.TimeZone, job.AttemptDeadline = cmp.Or(job.TimeZone, "Etc/UTC"), cmp.Or(job.AttemptDeadline, "180s")
	deadline, _ := time.ParseDuration(job.AttemptDeadline)
	target, retry := job.HttpTarget, cmp.Or(job.RetryConfig, &cloudscheduler.RetryConfig{})
	switch {
	case badTimes != nil || badZone != nil:
		return failure(http.StatusBadRequest, "Schedule or time zone is invalid.")
	case target == nil:
		return failure(http.StatusBadRequest, "The emulator takes only jobs with an httpTarget.")
	case len(target.Uri) > 2083 || (!strings.HasPrefix(target.Uri, "https://") && !strings.HasPrefix(target.Uri, "http://")):
		return failure(http.StatusBadRequest, "The uri must start with http:// or https://, and have at most 2083 characters.")
	case deadline < 15*time.Second || deadline > 30*time.Minute:
		return failure(http.StatusBadRequest, "The attempt deadline must be from 15 seconds to 30 minutes.")
	case retry.RetryCount < 0 || retry.RetryCount > 5:
		return failure(http.StatusBadRequest, "The retry count must be from 0 to 5.")
	case utf8.RuneCountInString(job.Description) > 500:
		return failure(http.StatusBadRequest, "The description must have at most 500 characters.")
	}
	body, err := base64.StdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(target.Body))
	if err != nil {
		return invalidValue("job.http_target.body", "TYPE_BYTES", "Base64 decoding failed")
	}
	target.Body, target.HttpMethod = base64.StdEncoding.EncodeToString(body), cmp.Or(target.HttpMethod, http.MethodPost)
	headers := map[string]string{}
	if len(body) > 0 {
		headers["Content-Type"] = "application/octet-stream"
	}
	for name, value := range target.Headers {
		headers[http.CanonicalHeaderKey(name)] = value
	}
	target.Headers, headers["User-Agent"] = headers, "Google-Cloud-Scheduler"
	if token := target.OauthToken; token != nil {
		token.Scope = cmp.Or(token.Scope, "https://www.googleapis.com/auth/cloud-platform")
	}
	retry.MaxRetryDuration, retry.MaxDoublings = cmp.Or(retry.MaxRetryDuration, "0s"), cmp.Or(retry.MaxDoublings, 5)
	retry.MinBackoffDuration, retry.MaxBackoffDuration = cmp.Or(retry.MinBackoffDuration, "5s"), cmp.Or(retry.MaxBackoffDuration, "3600s")
	return nil
}

var (
	writableFields = []string{"description", "schedule", "timeZone", "httpTarget", "retryConfig", "attemptDeadline"}
	snakeJoint     = regexp.MustCompile(`_[a-z]`)
)

func (e *Emulator) updateSchedule(req *request, s *schedule) *apiError {
	var stored, given map[string]any
	text, _ := json.Marshal(&s.Job)
	if err := cmp.Or(json.Unmarshal(text, &stored), json.Unmarshal(req.body, &given)); err != nil {
		return failure(http.StatusBadRequest, "Invalid JSON payload received. %v", err)
	}
	mask := snakeJoint.ReplaceAllStringFunc(req.query("updateMask"), func(joint string) string { return strings.ToUpper(joint[1:]) })
	for field := range strings.SplitSeq(cmp.Or(mask, strings.Join(writableFields, ",")), ",") {
		if path := strings.Split(field, "."); slices.Contains(writableFields, path[0]) {
			copyField(stored, given, path)
		} else if field != "name" {
			return failure(http.StatusBadRequest, "The update mask has a field that cannot be updated: %s.", field)
		}
	}
	var updated cloudscheduler.Job
	text, _ = json.Marshal(stored)
	if err := json.Unmarshal(text, &updated); err != nil {
		return failure(http.StatusBadRequest, "Invalid JSON payload received. %v", err)
	}
	if err := completeSchedule(&updated); err != nil {
		return err
	}
	id, _ := req.schedule()
	if e.strikes(FailScheduleUpdate, "", id) != nil {
		e.setState(s, scheduleUpdateFailed)
		return failure(http.StatusInternalServerError, "Internal error encountered.")
	}
	s.Job = updated
	s.UserUpdateTime = e.now.UTC().Format(time.RFC3339)
	e.setState(s, strings.Replace(s.State, scheduleUpdateFailed, scheduleEnabled, 1))
	return nil
}

func copyField(into, from map[string]any, path []string) {
	if len(path) == 1 {
		into[path[0]] = from[path[0]]
		return
	}
	if nestedMap(into, path[0]) == nil {
		into[path[0]] = map[string]any{}
	}
	copyField(nestedMap(into, path[0]), nestedMap(from, path[0]), path[1:])
}

func (e *Emulator) commandSchedule(req *request, s *schedule) *apiError {
	_, verb := req.schedule()
	needed := map[string]string{"pause": scheduleEnabled, "resume": schedulePaused, "run": scheduleEnabled}[verb]
	switch {
	case needed == "":
		return failure(http.StatusNotFound, "The emulator does not serve %s %s.", req.Method, req.URL.Path)
	case s.State != needed:
		err := failure(http.StatusBadRequest, "Job.state must be %s for %sJob.", needed, strings.ToUpper(verb[:1])+verb[1:])
		err.Status = "FAILED_PRECONDITION"
		return err
	case verb == "pause":
		e.setState(s, schedulePaused)
	case verb == "resume":
		e.setState(s, scheduleEnabled)
	default:
		e.after(e.settings.Dispatch, func() { e.fire(s, 0) })
	}
	return nil
}

func (e *Emulator) deleteSchedule(req *request) (proto.Message, *apiError) {
	s, err := e.findSchedule(req)
	if err != nil {
		return nil, err
	}
	e.setState(s, "")
	e.schedules[s.Name] = nil
	return newStruct(nil), nil
}
