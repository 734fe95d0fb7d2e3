package provider

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

var nameField = regexp.MustCompile(`"name":"[^"]*"`)

// standingFor is the resource as it would be with another job.
func (c *core) standingFor(id, name string) *core {
	other, keys := *c, map[string][]byte{}
	require.NoError(c.t, json.Unmarshal(c.private, &keys))
	keys["pipeline"] = bytes.ReplaceAll(keys["pipeline"], []byte(c.jobID()), []byte(id))
	keys["pipeline"] = nameField.ReplaceAll(keys["pipeline"], []byte(`"name":"`+name+`"`))
	other.private, _ = json.Marshal(keys)
	return &other
}

// refreshFleet refreshes others like the resource, and lets what is then read ahead arrive.
func (c *core) refreshFleet(server tfprotov6.ProviderServer) {
	if c.jobID() == "" || c.private == nil {
		return
	}
	other := c.standingFor("2020-01-01_00_00_00-1", "another")
	for range 8 {
		other.refresh(server, &report{})
	}
	synctest.Wait()
}

// fleetOf returns some resources, in a region that has a number of jobs in all.
func (w *world) fleetOf(resources, jobs int, start operation, template string) (fleet []*core) {
	c := start(w).launched()
	for i := range jobs - 1 {
		w.mustOutside("POST", "/templates:launch?gcsPath="+template, values{"jobName": fmt.Sprint("job-", i)})
	}
	time.Sleep(time.Hour)
	c.refreshOnly()
	all := w.Jobs()
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(jobs)[:resources] {
		fleet = append(fleet, c.standingFor(all[i].Id, all[i].Name))
	}
	w.Configure(func(s *emulator.Settings) { s.Latency = emulator.Duration(100 * time.Millisecond) })
	return fleet
}

// refreshAll goes ten at a time, as Terraform does.
func refreshAll(t *testing.T, fleet []*core) (took time.Duration, calls int) {
	server, begun, before := fleet[0].start(), time.Now(), fleet[0].calls()
	var walk errgroup.Group
	walk.SetLimit(10)
	for _, c := range fleet {
		walk.Go(func() error {
			var r report
			c.instance = c.refresh(server, &r)
			assert.Empty(t, r.errors)
			return nil
		})
	}
	require.NoError(t, walk.Wait())
	took = time.Since(begun)
	time.Sleep(time.Minute)
	return took, fleet[0].calls() - before
}

func TestAFleetIsReadAhead(t *testing.T) {
	type test struct {
		resources, jobs, calls int
		within                 time.Duration
		batch                  bool
	}
	for name, test := range map[string]test{
		"a whole region":          {200, 200, 202, 700 * time.Millisecond, false},
		"three in a large region": {3, 300, 3, 100 * time.Millisecond, false},
		"a few in a large region": {10, 300, 133, 100 * time.Millisecond, false},
		"finished batch jobs":     {100, 100, 25, 200 * time.Millisecond, true},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				start, template := (*world).classicStreaming, "gs://bkt/classic-streaming"
				if test.batch {
					start, template = (*world).classicBatch, "gs://bkt/classic-batch"
				}
				took, calls := refreshAll(t, w.fleetOf(test.resources, test.jobs, start, template))
				assert.LessOrEqual(t, took, test.within)
				assert.LessOrEqual(t, calls, test.calls)
			})
		})
	}
}

func TestAFleetsRefreshSeesEachJobThatHasEnded(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fleet := w.fleetOf(60, 60, (*world).classicStreaming, "gs://bkt/classic-streaming")
		for _, job := range w.Jobs()[:20] {
			require.NoError(t, w.EndJob(job.Id, pb.JobState_JOB_STATE_FAILED, ""))
		}
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallGet, Status: 429, Skip: 25, Times: 10})
		refreshAll(t, fleet)
		assert.Len(t, slices.DeleteFunc(fleet, func(c *core) bool { return c.state.Text("state") != "JOB_STATE_FAILED" }), 20)
	})
}

func TestWhatWasReadAheadIsUsedOnceAndNotForLong(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().launched()
		soon, late := c.start(), c.start()
		c.refreshFleet(soon)
		c.refreshFleet(late)
		require.NoError(t, w.EndJob(c.jobID(), pb.JobState_JOB_STATE_FAILED, ""))
		assert.Equal(t, "JOB_STATE_RUNNING", c.refresh(soon, &report{}).state.Text("state"), "it was read ahead")
		assert.Equal(t, "JOB_STATE_FAILED", c.refresh(soon, &report{}).state.Text("state"))
		time.Sleep(time.Minute)
		assert.Equal(t, "JOB_STATE_FAILED", c.refresh(late, &report{}).state.Text("state"))
	})
}
