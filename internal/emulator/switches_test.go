package emulator_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// probe is an observation, and what it gives with a switch or a fault off and on.
type probe struct {
	off, on any
	observe func(*cloud) any
}

func (p probe) check(t *testing.T, turnOn func(*cloud)) {
	t.Helper()
	assert.NotEqual(t, p.off, p.on)
	simulate(t, func(t *testing.T, c *cloud) { assert.Equal(t, p.off, p.observe(c), "off") })
	simulate(t, func(t *testing.T, c *cloud) {
		turnOn(c)
		assert.Equal(t, p.on, p.observe(c), "on")
	})
}

// failed launches a flex job, and waits for a fault to fail it.
func (c *cloud) failed(effect emulator.Effect) string {
	c.arm(emulator.Fault{Effect: effect, Times: 1})
	id := c.flex("flex", "a").id()
	time.Sleep(3 * phase)
	return id
}

func (c *cloud) scaled() string {
	id := c.running("stream", "a", engine)
	c.scale(id, "maxNumWorkers", 7).ok()
	return id
}

func (c *cloud) archive(id string) answer {
	archived := object{"jobMetadata": object{"userDisplayProperties": object{"archived": "true"}}}
	return c.call("PUT", "jobs/"+id+"?updateMask=job_metadata.user_display_properties.archived", archived)
}

func (c *cloud) maximum(id string) any { return c.get(id).at("runtimeUpdatableParams/maxNumWorkers") }

func (c *cloud) echoesExperiment(id, name string) bool {
	time.Sleep(phase)
	all, _ := c.view(id, "ALL").at("environment/experiments").([]any)
	return slices.Contains(all, any(name))
}

var switchProbes = map[emulator.Switch]probe{
	emulator.QueuedHidesLabels: {"v", nil, func(c *cloud) any {
		return c.get(c.flex("flex", "a", environment(object{"additionalUserLabels": object{"k": "v"}})).id()).at("labels/k")
	}},
	emulator.QueuedHoldsNoName: {"ALREADY_EXISTS", "QUEUED FAILED", func(c *cloud) any {
		c.flex("flex", "a").ok()
		second := c.flex("flex", "a")
		if second.code != 200 {
			return second.at("error/status")
		}
		return c.history(second.id())
	}},
	emulator.QueuedRefusesCancel: {200, 400, func(c *cloud) any { return c.request(c.flex("flex", "a").id(), "CANCELLED").code }},
	emulator.FailedLauncherHasType: {nil, "JOB_TYPE_STREAMING",
		func(c *cloud) any { return c.get(c.failed(emulator.FailLauncher)).at("type") }},
	emulator.EarlyDrainAccepted: {400, 200, func(c *cloud) any { return c.request(c.classic("stream", "a").id(), "DRAINED").code }},
	emulator.StoppingFreesName: {409, 200, func(c *cloud) any {
		c.request(c.running("stream", "a"), "DRAINED").ok()
		return c.classic("stream", "a").code
	}},
	emulator.ReplacementRunsFirst: {
		"RUNNING/PENDING UPDATED/PENDING UPDATED/RUNNING", "RUNNING/PENDING RUNNING/RUNNING UPDATED/RUNNING",
		func(c *cloud) any { return c.history(c.running("stream", "a"), c.classic("stream", "a", update).id()) },
	},
	emulator.UpdateSwitchesEngine: {"PENDING FAILED", "PENDING RUNNING", func(c *cloud) any {
		c.running("stream", "a")
		return c.history(c.classic("stream", "a", update, engine).id())
	}},
	emulator.ClassicUpdateRefusesExtra: {200, 400, func(c *cloud) any {
		c.running("stream", "a")
		return c.classic("stream", "a", update, environment(object{"additionalPipelineOptions": []string{"x=1"}})).code
	}},
	emulator.ParallelSetsReplacedBy: {false, true, func(c *cloud) any {
		old := c.running("stream", "a")
		id := c.running("stream", "b", experiments("parallel_replace_job_name=a"))
		return c.get(old).at("replacedByJobId") == id
	}},
	emulator.DescriptionViewFails: {200, 400, func(c *cloud) any { return c.view(c.failed(emulator.FailStart), "DESCRIPTION").code }},
	emulator.FullViewFails:        {200, 404, func(c *cloud) any { return c.view(c.running("stream", "a"), "ALL").code }},
	emulator.RestoreNotEchoed: {true, false, func(c *cloud) any {
		job := object{"name": "b", "type": 2, "createdFromSnapshotId": c.readySnapshot()}
		return c.get(c.call("POST", "jobs", job).id()).at("createdFromSnapshotId") != nil
	}},
	emulator.ReplacementNotEchoed: {true, false, func(c *cloud) any {
		old := c.running("stream", "a")
		id := c.classic("stream", "a", update).id()
		time.Sleep(2 * phase)
		return c.get(id).at("replaceJobId") != nil || c.get(old).at("replacedByJobId") != nil
	}},
	emulator.SnapshotNotDescribed: {"why", nil, func(c *cloud) any {
		return c.call("POST", "jobs/"+c.running("stream", "a")+":snapshot", object{"description": "why"}).at("description")
	}},
	emulator.BoundsWithoutEngine: {nil, 100.0, func(c *cloud) any { return c.maximum(c.running("stream", "a")) }},
	emulator.ScalingShowsLate: {[2]any{7.0, 7.0}, [2]any{100.0, 7.0}, func(c *cloud) any {
		id := c.scaled()
		first := c.maximum(id)
		time.Sleep(3 * time.Minute)
		return [2]any{first, c.maximum(id)}
	}},
	emulator.LaunchMaximumIgnored: {5.0, 100.0, func(c *cloud) any {
		return c.maximum(c.running("stream", "a", environment(object{"enableStreamingEngine": true, "maxWorkers": 5})))
	}},
	emulator.ArchivedNotListed: {"a", nil, func(c *cloud) any {
		c.archive(c.failed(emulator.FailStart)).ok()
		return c.list("").at("jobs/0/name")
	}},
	emulator.ScalingChangesPool: {nil, 7.0, func(c *cloud) any {
		return c.view(c.scaled(), "ALL").at("environment/workerPools/0/autoscalingSettings/maxNumWorkers")
	}},
	emulator.ScalingAnswersWithJob: {nil, "a", func(c *cloud) any { return c.scale(c.scaled(), "maxNumWorkers", 8).ok().at("name") }},
	emulator.MinWorkersIgnoredAtLaunch: {"4", "1", func(c *cloud) any {
		return c.messages(c.running("stream", "a", experiments("min_num_workers=4")), "").at("autoscalingEvents/0/targetNumWorkers")
	}},
	emulator.LabelUpdateIgnored: {400, 200, func(c *cloud) any {
		id := c.running("stream", "a")
		code := c.call("PUT", "jobs/"+id+"?updateMask=labels", object{"labels": object{"k": "v"}}).code
		assert.Nil(c.t, c.get(id).at("labels"))
		return code
	}},
	emulator.ListsCarryReplacementIDs: {false, true, func(c *cloud) any {
		old := c.running("stream", "a")
		c.classic("stream", "a", update).ok()
		return c.list("").at("jobs/0/replaceJobId") == old
	}},
	emulator.ListsLag: {"a a", " a", func(c *cloud) any {
		c.classic("stream", "a").ok()
		first := c.list("").text("jobs/0/name")
		time.Sleep(2 * time.Second)
		return first + " " + c.list("").text("jobs/0/name")
	}},
	emulator.NameFilterPartial: {nil, "orders", func(c *cloud) any {
		c.classic("stream", "orders").ok()
		return c.list("name=order").at("jobs/0/name")
	}},
	emulator.EngineNotEchoed: {true, false, func(c *cloud) any {
		return c.echoesExperiment(c.classic("stream", "a", engine).id(), "enable_streaming_engine")
	}},
	emulator.SubnetworkRewritten: {
		"regions/r/subnetworks/s", "https://www.googleapis.com/compute/v1/projects/p/regions/r/subnetworks/s",
		func(c *cloud) any {
			id := c.classic("stream", "a", environment(object{"subnetwork": "regions/r/subnetworks/s"})).id()
			return c.view(id, "ALL").at("environment/workerPools/0/subnetwork")
		},
	},
	emulator.ValidateOnlyChecksName: {200, 409, func(c *cloud) any {
		c.classic("stream", "a").ok()
		return c.validate("a").code
	}},
	emulator.ValidateOnlySpendsQuota: {200, 429, func(c *cloud) any {
		c.Configure(func(s *emulator.Settings) { s.WritesPerMinute = 1 })
		c.validate("a").ok()
		return c.classic("batch", "a").code
	}},
	emulator.JobQuotaIs429: {400, 429, func(c *cloud) any {
		c.Configure(func(s *emulator.Settings) { s.MaxActiveJobs = 1 })
		c.classic("batch", "a").ok()
		return c.classic("batch", "b").code
	}},
	emulator.FlexRestoresSnapshot: {false, true, func(c *cloud) any {
		snapshot := c.readySnapshot()
		id := c.flex("flex", "a", engine, parameters(object{"createFromSnapshot": snapshot})).id()
		time.Sleep(phase)
		return c.get(id).at("createdFromSnapshotId") == snapshot
	}},
	emulator.ExpiredSnapshotNotFound: {200, 404, func(c *cloud) any {
		id := c.readySnapshot()
		time.Sleep(7 * day)
		return c.call("GET", "snapshots/"+id, nil).code
	}},
	emulator.AnyRegexSuffices:     {400, 200, func(c *cloud) any { return c.flex("flex", "a", parameters(object{"topic": "t/1"})).code }},
	emulator.EmptyValueSkipsRegex: {400, 200, func(c *cloud) any { return c.flex("flex", "a", parameters(object{"topic": ""})).code }},
	emulator.ClassicNeedsGraphOption: {200, 400, func(c *cloud) any {
		c.put("gs://bkt/batch_metadata", `{"name": "Batch", "parameters": [{"name": "output"}]}`)
		return c.classic("batch", "a", parameters(object{"output": "b"})).code
	}},
	emulator.DeletedScheduleKeepsName: {200, 409, func(c *cloud) any {
		c.schedule("a").ok()
		c.call("DELETE", schedules+"/a", nil).ok()
		return c.schedule("a").code
	}},
	emulator.LaunchReplacesDefaults: {true, false, func(c *cloud) any {
		return c.echoesExperiment(c.flex("flex", "a", experiments("given")).id(), "baked")
	}},
}

func TestEachSwitchChangesBehaviour(t *testing.T) {
	assert.Equal(t, emulator.AllSwitches(), slices.Sorted(maps.Keys(switchProbes)))
	for name, probe := range switchProbes {
		t.Run(string(name), func(t *testing.T) {
			probe.check(t, func(c *cloud) {
				c.Configure(func(s *emulator.Settings) { s.Switches = []emulator.Switch{name} })
			})
		})
	}
}
