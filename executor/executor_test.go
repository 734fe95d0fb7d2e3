package main

import (
	"reflect"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/metricsx"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// Whole jobs are run in the main module's test/clients, through the emulator and the SDK.

func TestUserMetricsAreCountersAndDistributions(t *testing.T) {
	info := func(urn metricsx.Urn, name string, varints ...byte) *pipepb.MonitoringInfo {
		return &pipepb.MonitoringInfo{
			Urn: metricsx.UrnToString(urn), Payload: varints, Labels: map[string]string{"PTRANSFORM": "e1", "NAMESPACE": "n", "NAME": name},
		}
	}
	got := userMetrics(&pipepb.Pipeline{}, &jobpb.MetricResults{Committed: []*pipepb.MonitoringInfo{
		info(metricsx.UrnUserSumInt64, "words", 7),
		info(metricsx.UrnUserDistInt64, "sizes", 2, 8, 3, 5),
		info(metricsx.UrnProcessBundle, "", 9),
	}})
	want := []metric{
		{Namespace: "n", Name: "sizes", Step: "e1", Distribution: map[string]int64{"count": 2, "sum": 8, "min": 3, "max": 5}},
		{Namespace: "n", Name: "words", Step: "e1", Count: 7},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFolderWithNoJobIsRefused(t *testing.T) {
	if _, err := loadJob(t.TempDir()); err == nil {
		t.Error("an empty folder was taken for a job, and would be deleted")
	}
}

func TestCrossLanguagePipelineIsRefused(t *testing.T) {
	j := &job{pipeline: &pipepb.Pipeline{Components: &pipepb.Components{
		Environments: map[string]*pipepb.Environment{"go": {}, "java": {}},
	}}}
	if err := j.useWorkerPool("127.0.0.1:1"); err == nil || !strings.Contains(err.Error(), `"java"`) {
		t.Errorf("got %v, want an error that names the environment", err)
	}
}
