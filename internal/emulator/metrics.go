package emulator

import (
	"maps"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

// userMetric is a counter or a distribution of an executed pipeline.
type userMetric struct {
	Namespace, Name, Step string
	Count                 float64
	Distribution          map[string]any
}

// getMetrics reports the time that a job has been up and, if it is executed, its own metrics.
func (e *Emulator) getMetrics(req *request) (proto.Message, *apiError) {
	j := e.find(req)
	if j == nil {
		return nil, jobNotFound(req.jobID)
	}
	answer := &pb.JobMetrics{MetricTime: e.timestamp()}
	if !j.ran {
		return answer, nil
	}
	if j.ended() {
		answer.MetricTime = j.CurrentStateTime
	}
	// The service sends a metric twice: tentative, then committed.
	add := func(origin, name string, context map[string]string, scalar, distribution *structpb.Value) {
		tentative := maps.Clone(context)
		tentative["tentative"] = "true"
		for _, context := range []map[string]string{tentative, context} {
			answer.Metrics = append(answer.Metrics, &pb.MetricUpdate{
				Name:   &pb.MetricStructuredName{Origin: origin, Name: name, Context: context},
				Scalar: scalar, Distribution: distribution, UpdateTime: answer.MetricTime,
			})
		}
	}
	seconds := answer.MetricTime.AsTime().Sub(j.CreateTime.AsTime()).Round(time.Second).Seconds()
	add("dataflow/v1b3", "TotalVcpuTime", map[string]string{"original_name": "Service-cpu_num_seconds"}, structpb.NewNumberValue(seconds), nil)
	for _, m := range j.userMetrics {
		context := map[string]string{"namespace": m.Namespace, "step": m.Step}
		if m.Distribution != nil {
			add("user", m.Name, context, nil, structpb.NewStructValue(newStruct(m.Distribution)))
		} else {
			add("user", m.Name, context, structpb.NewNumberValue(m.Count), nil)
		}
	}
	return answer, nil
}
