package emulator

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// The service's limits on a request body.
const (
	maxTemplateBody = 1 << 20
	maxJobBody      = 10 << 20
)

func (e *Emulator) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	route := func(method, path string, call Call, handle handler) {
		mux.HandleFunc(method+" /v1b3/projects/{project}"+path, func(w http.ResponseWriter, r *http.Request) {
			e.serveCall(w, r, call, handle)
		})
	}
	const in = "/locations/{region}"
	route("POST", in+"/flexTemplates:launch", CallLaunch, e.launchFlex)
	route("POST", in+"/templates:launch", CallLaunch, e.launchClassic)
	route("POST", in+"/templates", CallLaunch, e.createFromClassic)
	route("GET", in+"/templates:get", CallTemplate, e.getTemplate)
	route("POST", in+"/jobs", CallLaunch, e.createJob)
	route("GET", in+"/jobs", CallList, e.listJobs)
	route("GET", "/jobs:aggregated", CallList, e.listJobs)
	route("GET", in+"/jobs/{job}", CallGet, e.getJob)
	route("PUT", in+"/jobs/{job}", CallStop, e.updateJob)
	route("GET", in+"/jobs/{job}/messages", CallMessages, e.listMessages)
	route("GET", in+"/jobs/{job}/metrics", CallMetrics, e.getMetrics)
	route("POST", in+"/jobs/{job}", CallSnapshot, e.takeSnapshot)
	route("GET", in+"/jobs/{job}/snapshots", CallSnapRead, e.listSnapshots)
	route("GET", in+"/snapshots", CallSnapRead, e.listSnapshots)
	route("GET", in+"/snapshots/{snapshot}", CallSnapRead, e.getSnapshot)
	route("DELETE", in+"/snapshots/{snapshot}", CallSnapDrop, e.deleteSnapshot)
	mux.HandleFunc("GET /v3/projects/{project}/timeSeries", func(w http.ResponseWriter, r *http.Request) {
		e.serveCall(w, r, CallSeries, e.listTimeSeries)
	})
	mux.Handle("/v2/", e.newRegistry())
	e.addSchedulerRoutes(mux)
	e.addControlRoutes(mux)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeError(w, failure(http.StatusNotFound, "The emulator does not serve %s %s.", r.Method, r.URL.Path))
	})
	return mux
}

// handler answers one call, with the emulator locked.
type handler func(*request) (proto.Message, *apiError)

type request struct {
	*http.Request
	project, region, jobID string
	values                 url.Values
	body                   []byte
}

func (e *Emulator) serveCall(w http.ResponseWriter, r *http.Request, call Call, handle handler) {
	limit := int64(maxTemplateBody)
	if call == CallLaunch && strings.HasSuffix(r.URL.Path, "/jobs") {
		limit = maxJobBody
	}
	body, err := readBody(w, r, limit)
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		writeError(w, failure(http.StatusBadRequest, "Request payload size exceeds the limit: %d bytes.", limit))
		return
	} else if err != nil {
		writeError(w, failure(http.StatusBadRequest, "The request body cannot be read: %v.", err))
		return
	}
	req := &request{
		Request: r, values: r.URL.Query(), body: body, project: r.PathValue("project"), region: servedRegion(r.PathValue("region")),
		jobID: strings.TrimSuffix(r.PathValue("job"), ":snapshot"),
	}

	reply := e.answer(req, call, handle)
	var latency <-chan time.Time
	if !reply.hangs {
		latency = time.After(reply.latency)
	}
	select {
	case <-latency:
	case <-r.Context().Done():
		reply.dropped = true
	}
	switch {
	case reply.dropped:
		panic(http.ErrAbortHandler)
	case reply.err != nil:
		writeError(w, reply.err)
	default:
		writeJSON(w, http.StatusOK, reply.body)
	}
}

// readBody also undoes the compression that Google's Java client applies to every body.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) (content []byte, err error) {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	return io.ReadAll(http.MaxBytesReader(w, body, limit))
}

type reply struct {
	body           []byte
	err            *apiError
	latency        time.Duration
	dropped, hangs bool
}

func (e *Emulator) answer(req *request, call Call, handle handler) reply {
	defer e.lock()()
	return e.carryOut(req, call, handle)
}

func (e *Emulator) carryOut(req *request, call Call, handle handler) reply {
	call, name := e.classify(req, call)
	e.requests.add(Request{
		Call: call, Method: req.Method, URL: req.URL.RequestURI(), Body: string(req.body),
		Authorized: req.Header.Get("Authorization") != "",
	})

	result := reply{latency: time.Duration(e.settings.Latency)}
	if fault := e.strikes(Refuse, call, name); fault != nil {
		result.err = fault.asError()
		return result
	}
	if result.err = e.spendQuota(call); result.err != nil {
		return result
	}
	var message proto.Message
	if message, result.err = handle(req); result.err == nil {
		result.body, result.err = req.encode(message)
	}
	if fault := e.strikes(LoseAnswer, call, name); fault != nil {
		result.err, result.dropped = fault.asError(), fault.Status == 0
	}
	result.hangs = e.strikes(Hang, call, name) != nil
	return result
}

func (f *Fault) asError() *apiError {
	status := cmp.Or(f.Status, http.StatusServiceUnavailable)
	return failure(status, "%s", cmp.Or(f.Message, http.StatusText(status)))
}

// classify tells apart the calls that share a route, and finds the name of the job concerned.
func (e *Emulator) classify(req *request, call Call) (Call, string) {
	if mask := req.query("updateMask"); call == CallStop && strings.HasSuffix(mask, ".archived") {
		call = CallArchive
	} else if call == CallStop && mask != "" {
		call = CallScale
	}
	if j := e.jobsByID[req.jobID]; j != nil {
		return call, j.Name
	}
	if id, verb := req.schedule(); verb == "run" {
		return CallScheduleRun, id
	} else if id != "" {
		return call, id
	}
	var body struct {
		Name, JobName   string
		ValidateOnly    bool
		LaunchParameter struct{ JobName string }
	}
	_ = json.Unmarshal(req.body, &body) // The handler reports a bad body.
	if call == CallScheduleWrite {
		return call, path.Base(body.Name)
	}
	if body.ValidateOnly || req.flag("validateOnly") {
		call = CallValidate
	}
	return call, cmp.Or(body.Name, body.JobName, body.LaunchParameter.JobName, req.query("name"))
}

func (e *Emulator) spendQuota(call Call) *apiError {
	switch {
	case e.settings.WritesPerMinute == 0:
		return nil
	case call == CallLaunch, call == CallValidate && e.on(ValidateOnlySpendsQuota):
		call = CallLaunch
	case call == CallStop, call == CallScale, call == CallArchive:
		call = CallStop
	default:
		return nil
	}
	e.writes[call] = slices.DeleteFunc(e.writes[call], func(at time.Time) bool { return e.now.Sub(at) >= time.Minute })
	if len(e.writes[call]) >= e.settings.WritesPerMinute {
		return rateLimited(call)
	}
	e.writes[call] = append(e.writes[call], e.now)
	return nil
}

func (r *request) query(name string) string { return r.values.Get(name) }

func (r *request) flag(name string) bool { return strings.EqualFold(r.query(name), "true") }

// enum reads a query parameter given by name, as gcloud does, or by number, as the Go client does.
func (r *request) enum(name string, enum protoreflect.Enum) (protoreflect.EnumNumber, *apiError) {
	text := cmp.Or(r.query(name), "0")
	values := enum.Descriptor().Values()
	value := values.ByName(protoreflect.Name(text))
	if number, err := strconv.ParseInt(text, 10, 32); err == nil {
		value = values.ByNumber(protoreflect.EnumNumber(number))
	}
	if value == nil {
		return 0, invalidValue(name, "type.googleapis.com/"+string(enum.Descriptor().FullName()), text)
	}
	return value.Number(), nil
}

// Clients built from the discovery document send fields that the Go types lack.
var lenient = protojson.UnmarshalOptions{DiscardUnknown: true}

func (r *request) decode(into proto.Message) *apiError {
	if len(r.body) == 0 {
		return nil
	}
	if err := lenient.Unmarshal(r.body, into); err != nil {
		return failure(http.StatusBadRequest, "Invalid JSON payload received. %v", err)
	}
	return nil
}

func (r *request) encode(message proto.Message) ([]byte, *apiError) {
	if mask := cmp.Or(r.query("fields"), r.query("$fields"), r.Header.Get("X-Goog-Fieldmask")); mask != "" {
		var failed *apiError
		if message, failed = applyFieldMask(message, mask); failed != nil {
			return nil, failed
		}
	}
	format := protojson.MarshalOptions{UseEnumNumbers: strings.Contains(r.query("$alt"), "enum-encoding=int")}
	body, err := format.Marshal(message)
	if err != nil {
		return nil, failure(http.StatusInternalServerError, "%v", err)
	}
	return body, nil
}

func writeError(w http.ResponseWriter, err *apiError) {
	body, _ := json.Marshal(map[string]any{"error": err})
	writeJSON(w, err.Code, body)
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
