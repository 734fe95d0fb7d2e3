package main

import (
	"cmp"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/metricsx"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

// metric is a counter or a distribution of the pipeline's own. Dataflow reports no gauges.
type metric struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Step is the transform's id, which is what Dataflow reports and the SDK looks up.
	Step         string           `json:"step"`
	Count        int64            `json:"count,omitempty"`
	Distribution map[string]int64 `json:"distribution,omitempty"`
}

// userMetrics reads what finished bundles have committed.
func userMetrics(pipeline *pipepb.Pipeline, results *jobpb.MetricResults) []metric {
	all := metricsx.FromMonitoringInfos(pipeline, nil, results.GetCommitted()).AllMetrics()
	var metrics []metric
	for _, c := range all.Counters() {
		metrics = append(metrics, metric{Namespace: c.Namespace(), Name: c.Name(), Step: c.Transform(), Count: c.Committed})
	}
	for _, d := range all.Distributions() {
		metrics = append(metrics, metric{Namespace: d.Namespace(), Name: d.Name(), Step: d.Transform(), Distribution: map[string]int64{
			"count": d.Committed.Count, "sum": d.Committed.Sum, "min": d.Committed.Min, "max": d.Committed.Max,
		}})
	}
	slices.SortFunc(metrics, func(a, b metric) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Step, b.Step))
	})
	return metrics
}
