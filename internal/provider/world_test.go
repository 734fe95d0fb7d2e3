package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	require.TestingT
	Helper()
	Logf(string, ...any)
}

// world is an emulator without sockets, for tests that run under synctest's clock, and a stand-in for Beam programs.
type world struct {
	t tester
	*emulator.Emulator

	mu sync.Mutex
	// intercept may answer a Dataflow call itself, or pass it on with send.
	intercept func(request *http.Request, send func() (*http.Response, error)) (*http.Response, error)
	// storageRefusal gives the status with which to refuse a call to Cloud Storage, or 0.
	storageRefusal func(*http.Request) int
	// commands are the programs that were run, and storageCalls the URLs asked of Cloud Storage.
	commands     []*exec.Cmd
	storageCalls []string
	// tamper changes the job that a program is about to submit.
	tamper func(job map[string]any)
	// furtherJobs are the names of those that a program submits after its first.
	furtherJobs []string
	// script is the code of a program that does more than submit.
	script func(*scripted) error
}

const phase = emulator.Duration(400 * time.Millisecond)

func newWorld(t tester, switches ...emulator.Switch) *world {
	e, err := emulator.New(emulator.Settings{
		Queued: phase, Pending: phase, WorkerStart: phase, Cancelling: phase, Draining: phase, Snapshot: phase,
		BatchRun: emulator.Duration(time.Minute), FlexRSDelay: emulator.Duration(5 * time.Hour), Switches: switches,
		MetricPeriod: emulator.Duration(time.Minute), MetricDelay: emulator.Duration(7 * time.Minute),
	}, "storage")
	require.NoError(t, err)
	w := &world{t: t, Emulator: e}
	for url, content := range templates {
		w.put(url, content)
	}
	return w
}

func (w *world) put(url, content string) { require.NoError(w.t, w.PutObject(url, []byte(content))) }

func (w *world) fault(fault emulator.Fault) { require.NoError(w.t, w.AddFault(fault)) }

func (w *world) environment() Environment {
	variables := map[string]string{"DATAFLOW_EMULATOR_HOST": "dataflow", "STORAGE_EMULATOR_HOST": "storage"}
	return Environment{Getenv: func(name string) string { return variables[name] }, Transport: w, RunCommand: w.runScript}
}

var errDropped = errors.New("connection reset")

func serve(handler http.Handler, request *http.Request) (response *http.Response, err error) {
	defer func() {
		if recovered := recover(); recovered == http.ErrAbortHandler { //nolint:errorlint // It is panicked as it is.
			err = errDropped
		} else if recovered != nil {
			panic(recovered)
		}
	}()
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	served, recorder := request.Clone(request.Context()), httptest.NewRecorder()
	served.Body, served.Host = cmp.Or[io.ReadCloser](request.Body, http.NoBody), request.URL.Host
	served.Header = canonical(request.Header)
	handler.ServeHTTP(recorder, served)
	response = recorder.Result()
	response.Request = request
	return response, nil
}

// canonical does to header names what the wire would.
func canonical(sent http.Header) http.Header {
	header := http.Header{}
	for name, values := range sent {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}

func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	w.mu.Lock()
	intercept := w.intercept
	if request.URL.Host == "storage" {
		w.storageCalls = append(w.storageCalls, request.URL.String())
	}
	w.mu.Unlock()
	send := func() (*http.Response, error) { return serve(w.DataflowHandler(), request) }
	switch {
	case request.URL.Host == "storage":
		if w.storageRefusal != nil {
			if status := w.storageRefusal(request); status != 0 {
				return refusal(status, http.StatusText(status)), nil
			}
		}
		return serve(w.StorageHandler(), request)
	case intercept != nil:
		return intercept(request, send)
	}
	return send()
}

func answer(status int, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
}

func refusal(status int, message string) *http.Response {
	return answer(status, fmt.Sprintf(`{"error": {"code": %d, "message": %q}}`, status, message))
}

const regionURL = "http://dataflow/v1b3/projects/" + project + "/locations/" + region

func call(transport func(*http.Request) (*http.Response, error), method, url string, body any) (result map[string]any, err error) {
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(string(text)))
	response, err := transport(request)
	if err != nil {
		return nil, err
	}
	if err = json.NewDecoder(response.Body).Decode(&result); response.StatusCode != http.StatusOK {
		err = fmt.Errorf("Error %d: %v", response.StatusCode, result) //nolint:staticcheck // As Google's clients print it.
	}
	return result, err
}

// outside makes a call as someone other than Terraform.
func (w *world) outside(method, path string, body any) (map[string]any, error) {
	return call(func(r *http.Request) (*http.Response, error) { return serve(w.DataflowHandler(), r) }, method, regionURL+path, body)
}

func (w *world) mustOutside(method, path string, body any) map[string]any {
	result, err := w.outside(method, path, body)
	require.NoError(w.t, err)
	return result
}

// launchOutside starts, or updates, a streaming classic job, and waits until it runs.
func (w *world) launchOutside(name string, fields values) string {
	launch := values{"jobName": name, "environment": values{"enableStreamingEngine": true}}.with(fields)
	w.mustOutside("POST", "/templates:launch?gcsPath=gs://bkt/classic-streaming", launch)
	time.Sleep(5 * time.Second)
	return w.newest().Id
}

func (w *world) scaleOutside(id string, workers int) error {
	_, err := w.outside("PUT", "/jobs/"+id+"?updateMask=runtime_updatable_params.max_num_workers",
		values{"runtimeUpdatableParams": values{"maxNumWorkers": workers}})
	return err
}

func (w *world) newest() *pb.Job { jobs := w.Jobs(); return jobs[len(jobs)-1] }

// states lists every job's state, oldest job first, without the prefix.
func (w *world) states() string {
	var states []string
	for _, job := range w.Jobs() {
		states = append(states, strings.TrimPrefix(job.CurrentState.String(), "JOB_STATE_"))
	}
	return strings.Join(states, " ")
}

// calls counts the requests of some kinds, or of all.
func (w *world) calls(kinds ...emulator.Call) int {
	return len(slices.DeleteFunc(w.Requests(), func(r emulator.Request) bool { return len(kinds) > 0 && !slices.Contains(kinds, r.Call) }))
}

func (w *world) lastBody(kind emulator.Call) string {
	requests := slices.DeleteFunc(w.Requests(), func(r emulator.Request) bool { return r.Call != kind })
	require.NotEmpty(w.t, requests)
	return requests[len(requests)-1].Body
}

// runProgram submits what a Beam SDK would for the command line. The real SDKs are tested in test/sdks.
//
//nolint:contextcheck // A request that has been sent outlives its sender.
func (w *world) runProgram(ctx context.Context, cmd *exec.Cmd) error {
	flags := map[string]string{}
	for _, arg := range cmd.Args {
		if name, value, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") {
			flags[name[2:]] = cmp.Or(value, "true")
		}
	}
	endpoint := strings.TrimSuffix(cmp.Or(flags["dataflowEndpoint"], flags["dataflow_endpoint"], "http://dataflow"), "/")
	rehearsal := endpoint != "http://dataflow"
	if w.mu.Lock(); !rehearsal {
		w.commands = append(w.commands, cmd)
	}
	w.mu.Unlock()
	if !strings.HasPrefix(strings.ToLower(flags["runner"]), "dataflow") {
		return nil
	}
	name := cmp.Or(flags["jobName"], flags["job_name"])
	job := values{
		"name": name, "type": "JOB_TYPE_BATCH", "labels": json.RawMessage(flags["labels"]),
		"createdFromSnapshotId": cmp.Or(flags["createFromSnapshot"], flags["create_from_snapshot"]),
	}
	environment := values{"sdkPipelineOptions": values{"options": flags}}
	if flags["streaming"] != "" || flags["unbounded"] != "" {
		job["type"] = "JOB_TYPE_STREAMING"
	}
	if flags["enableStreamingEngine"] == "true" || flags["job_name"] != "" {
		environment["experiments"] = []string{"enable_streaming_engine"}
	}
	job["environment"] = environment
	err := w.aim(job, flags["update"] != "")
	if rehearsal && err == nil {
		return rehearse(ctx, strings.Replace(regionURL, "http://dataflow", endpoint, 1)+"/jobs", job)
	} else if !rehearsal && w.tamper != nil {
		w.tamper(job)
	}
	for i := 0; err == nil && i <= len(w.furtherJobs); i++ {
		if i > 0 {
			job["name"], job["replaceJobId"] = w.furtherJobs[i-1], nil
			err = w.aim(job, flags["update"] != "")
		}
		var created values
		if err == nil {
			created, err = call(w.RoundTrip, "POST", regionURL+"/jobs", job)
		}
		if err == nil && w.furtherJobs != nil { // Otherwise it is the quiet kind of program, which only its labels give away.
			_, _ = fmt.Fprintln(cmd.Stderr, "Submitted job:", created["id"])
		}
	}
	if err != nil {
		_, _ = fmt.Fprintln(cmd.Stderr, err)
		return errors.New("exit status 1")
	}
	return nil
}

// rehearse sends a job to the provider's stub, which never answers.
//
//nolint:contextcheck // The transport adds ctx.
func rehearse(ctx context.Context, url string, job values) error {
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	send := func(request *http.Request) (*http.Response, error) {
		return transport.RoundTrip(request.WithContext(ctx))
	}
	_, err := call(send, "POST", strings.Replace(url, "localhost", "127.0.0.1", 1), job)
	return err
}

// aim picks the job that an update replaces by its name, as the SDKs do.
func (w *world) aim(job values, update bool) error {
	for _, other := range w.Jobs() {
		if update && other.Name == job["name"] && other.Location == region && other.CurrentState == pb.JobState_JOB_STATE_RUNNING {
			job["replaceJobId"] = other.Id
		}
	}
	if update && job["replaceJobId"] == nil {
		return fmt.Errorf("Could not find running job named %s", job["name"]) //nolint:staticcheck // As Java words it.
	}
	return nil
}
