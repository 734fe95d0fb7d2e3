package schedule

import (
	"strings"
	"testing"
	"testing/synctest"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
)

// In recordings, a new schedule has no scheduleTime for a while.
func TestTheNextRunIsKnownBeforeSchedulerTellsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		held := &Held{State: Enabled, Schedule: "0 2 * * *", TimeZone: "EST"}
		assert.Equal(t, "2000-01-01T07:00:00Z", Stamp(NextRun(held)))
		held.ScheduleTime = "2000-01-01T00:00:05.123Z" // A retry.
		assert.Equal(t, "2000-01-01T00:00:05Z", Stamp(NextRun(held)))
		held.State = Paused
		assert.Zero(t, NextRun(held))
	})
}

func TestOnlyGooglesOwnEndpointsAreSentSchedulersToken(t *testing.T) {
	const usual, regional = "https://dataflow.googleapis.com", "https://dataflow.europe-west1.rep.googleapis.com"
	request := &pb.LaunchTemplateRequest{
		ProjectId: "example.com:acme", Location: "europe-west1", LaunchParameters: &pb.LaunchTemplateParameters{JobName: "nightly"},
		Template: &pb.LaunchTemplateRequest_GcsPath{GcsPath: "gs://bkt/a b&validateOnly=true#é"},
	}
	for endpoint, called := range map[string]string{
		"": usual, regional: regional, "https://dataflow-psc.p.googleapis.com": usual, "https://proxy.example.com": usual,
	} {
		held, err := Definition{Launch: launch.Request{Classic: request}}.Encode(gcp.Ref{}, endpoint)
		require.NoError(t, err)
		assert.True(t, strings.HasPrefix(held.HttpTarget.Uri, called+"/v1b3/"), held.HttpTarget.Uri)
		assert.True(t, proto.Equal(request, Decode(held).Launch.Classic), "the path stays text")
	}
}
