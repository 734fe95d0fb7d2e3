package provider

import (
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func TestANewJobThatFailsDuringTheDrainIsRolledBack(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().set(strategy("parallel")).set(rollsBack).launched()
		w.Configure(func(s *emulator.Settings) { s.Draining = emulator.Duration(10 * time.Minute) })
		w.spoil("2", emulator.Health{Fail: "Out of memory.", FailAfter: emulator.Duration(5 * time.Minute)})
		c.set(second).mustFail("Out of memory.", "It was rolled back")
		assert.Equal(t, "orders:1:DRAINED orders-b:2:FAILED orders:1:RUNNING", w.story())
	})
}

func TestParallelAlternatesBetweenTwoNames(t *testing.T) {
	simulateEach(t, map[string]operation{"flex": (*world).flexStreaming, "java": (*world).javaStreaming},
		func(t *testing.T, w *world, start operation) {
			c := start(w).set(strategy("parallel")).launched()
			p := c.set(second).mustApply("parallel")
			assert.Equal(t, "true", p.values.Text("loses_state"))
			assert.Contains(t, p.values.Text("last_change"), "both process")
			assert.Equal(t, []string{"orders", "orders-b"}, []string{c.state.Text("name"), c.state.Text("job_name")})
			c.set(values{"max_num_workers": 12}).mustApply("scale")
			c.set(version("3")).mustApply("parallel")
			c.set(version("4")).mustApply("parallel")
			c.set(version("5")).set(strategy("update")).mustApply("update")
			c.set(version("6")).set(strategy("drain")).mustApply("drain")
			assert.Equal(t, "orders:1:DRAINED orders-b:2:DRAINED orders:3:DRAINED orders-b:4:UPDATED orders-b:5:DRAINED orders:6:RUNNING", w.story())
		})
}

func TestWhatFollowsAnOverlapThatWasLeft(t *testing.T) {
	const overlap = "orders:1:RUNNING orders-b:2:RUNNING"
	type test struct {
		change values
		story  string
	}
	cases := map[string]test{
		"the same":       {values{}, "orders:1:DRAINED orders-b:2:RUNNING"},
		"a revert":       {version("1"), "orders:1:RUNNING orders-b:2:DRAINED"},
		"a fix":          {version("3"), "orders:1:DRAINED orders-b:2:DRAINED orders-b:3:RUNNING"},
		"a fix, updated": {version("3").with(strategy("update")), "orders:1:UPDATED orders-b:2:DRAINED orders:3:RUNNING"},
		"a stop":         {values{"desired_state": "stopped"}, "orders:1:DRAINED orders-b:2:DRAINED"},
		"a destroy":      {nil, "orders:1:DRAINED orders-b:2:DRAINED"},
	}
	for how, leave := range map[string]func(*core){
		"killed": func(c *core) { c.dieWhen(overlap) },
		"unhealthy": func(c *core) {
			c.spoil("2", throwing)
			c.mustFail("both run")
			require.Len(c.t, c.state.List("other_jobs"), 1)
			c.ClearHealth()
		},
	} {
		t.Run(how, func(t *testing.T) {
			simulateEach(t, cases, func(t *testing.T, w *world, test test) {
				c := w.flexStreaming().set(strategy("parallel")).set(check(nil)).launched()
				leave(c.set(second))
				require.Equal(t, overlap, w.story())
				if c.set(test.change); test.change == nil {
					c.config = nil
				}
				require.Empty(t, c.apply().errors)
				assert.Equal(t, test.story, w.story())
				c.requireSettled()
				assert.Empty(t, c.state.List("other_jobs"))
			})
		})
	}
}

func TestAListStandsInForTheReadOfAJobWithoutBounds(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().set(strategy("parallel")).set(rollsBack).set(values{"max_num_workers": nil}).launched()
		before := w.calls()
		c.requireSettled()
		assert.Equal(t, 1, w.calls()-before)

		c.set(second).dieWhen("orders:1:RUNNING orders-b:2:RUNNING")
		c.set(version("1")).mustApply("stop")
		require.NoError(t, w.EndJob(c.jobID(), pb.JobState_JOB_STATE_FAILED, ""))
		c.mustApply("launch")
	})
}

func TestParallelLeavesAStrangerWithTheSecondNameAlone(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().set(strategy("parallel")).launched()
		w.launchOutside("orders-b", nil)
		c.requireSettled()
		c.set(second).mustFail("Job name is in use", `"orders-b"`)
		require.Empty(t, c.destroy().errors)
		assert.Equal(t, "DRAINED RUNNING", w.states())
	})
}

func TestAJobWithTheSecondNameCanBeImported(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := w.classicStreaming().set(strategy("parallel")).launched()
		c.set(second).mustApply("parallel")
		w.letScalingShow()
		id := c.jobID()
		c.instance = instance{}
		c.mustFail("Job name is in use", "terraform import ADDRESS projects/test-project/locations/europe-west1/jobs/"+id)
		require.Empty(t, c.importJob(id).errors)
		c.mustApply("none")
		c.set(version("3")).mustApply("parallel")
		assert.Equal(t, "orders:1:DRAINED orders-b:2:DRAINED orders:3:RUNNING", w.story())
	})
}

func TestAJobBesideTheOldOneIsNotStoppedForALaunchThatIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		c := overlapping(version("3").with(strategy("drain")))(w)
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallValidate, Status: 400})
		c.mustFail("was not stopped")
		assert.Equal(t, "RUNNING RUNNING", w.states())
	})
}
