//go:build live

package live_test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// standIns are what the tests need of Google's templates.
var standIns = map[string]string{
	flexTemplate: `{"image": "example.com/a:1", "sdkInfo": {"language": "JAVA"}, "metadata": {"streaming": true,
		"parameters": [{"name": "inputTopic"}, {"name": "outputDirectory"}, {"name": "outputFilenamePrefix"}]}}`,
	classicTemplate: `{"type": "JOB_TYPE_STREAMING",
		"environment": {"sdkPipelineOptions": {"options": {"inputTopic": null, "outputDirectory": null, "outputFilenamePrefix": null}}}}`,
	batchTemplate: `{"type": "JOB_TYPE_BATCH", "environment": {"sdkPipelineOptions": {"options": {"inputFile": null, "output": null}}}}`,
}

// onLoopback is an emulator that Terraform and programs can reach.
func onLoopback(t *testing.T, switches []emulator.Switch) *project {
	settings := emulator.DefaultSettings()
	settings.Switches = switches
	server := testenv.Emulator(t, settings)
	p := newProject(t, gcp.Config{
		Anonymous: true, DataflowEndpoint: "http://" + server.DataflowHost, StorageEndpoint: "http://" + server.StorageHost,
		MonitoringEndpoint: "http://" + server.DataflowHost, SchedulerEndpoint: "http://" + server.DataflowHost,
	})
	p.environ = server.Environ()
	return p.emulatedBy(server.Emulator)
}

// inProcess is an emulator for a fake clock, with Google's pace and quotas.
func inProcess(t *testing.T, switches []emulator.Switch) *project {
	const phase = emulator.Duration(30 * time.Second)
	e, err := emulator.New(emulator.Settings{
		Queued: phase, Pending: phase, WorkerStart: phase, Cancelling: phase, Draining: phase, Snapshot: phase, BatchRun: 6 * phase,
		MaxActiveJobs: usualJobQuota, WritesPerMinute: usualLaunchesPerMinute, Switches: switches,
		MetricPeriod: emulator.DefaultSettings().MetricPeriod, MetricDelay: emulator.DefaultSettings().MetricDelay,
	}, "storage.invalid")
	require.NoError(t, err)
	return newProject(t, gcp.Config{
		Anonymous: true, DataflowEndpoint: "http://dataflow.invalid", StorageEndpoint: "http://storage.invalid",
		MonitoringEndpoint: "http://dataflow.invalid", SchedulerEndpoint: "http://dataflow.invalid",
		Transport: handlers{"dataflow.invalid": e.DataflowHandler(), "storage.invalid": e.StorageHandler()},
	}).emulatedBy(e)
}

func (p *project) emulatedBy(e *emulator.Emulator) *project {
	p.emulator, p.Project, p.Region = e, "test-project", "europe-west1"
	p.temp, p.topic = "gs://bkt/tmp", "projects/test-project/topics/t"
	require.NoError(p.t, e.PutObject(p.temp+"/README", nil))
	for path, content := range standIns {
		require.NoError(p.t, e.PutObject(p.template(path), []byte(content)))
	}
	return p
}

// doom tells the emulator what Google finds out by itself: that the next job of that name cannot start.
func (p *project) doom(name string, effect emulator.Effect) {
	if p.emulator != nil {
		require.NoError(p.t, p.emulator.AddFault(emulator.Fault{Effect: effect, Job: name, Times: 1}))
	}
}

// handlers serves each host without a network.
type handlers map[string]http.Handler

func (h handlers) RoundTrip(request *http.Request) (*http.Response, error) {
	served, recorder := request.Clone(request.Context()), httptest.NewRecorder()
	served.Body, served.Host, served.Header = cmp.Or[io.ReadCloser](request.Body, http.NoBody), request.URL.Host, http.Header{}
	for name, values := range request.Header {
		served.Header[http.CanonicalHeaderKey(name)] = values
	}
	h[request.URL.Host].ServeHTTP(recorder, served)
	return recorder.Result(), nil
}
