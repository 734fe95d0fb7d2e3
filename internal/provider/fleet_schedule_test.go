package provider

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

func (w *world) schedules(count int) (fleet []*core) {
	for i := range count {
		c := w.classicNightly().set(values{"name": fmt.Sprint("nightly-", i)})
		require.Empty(w.t, c.apply().errors)
		fleet = append(fleet, c)
	}
	return fleet
}

// havingRefreshed is a provider that has read ahead for those.
func havingRefreshed(fleet []*core) tfprotov6.ProviderServer {
	server := fleet[0].start()
	for _, c := range fleet {
		c.refresh(server, &report{})
	}
	synctest.Wait()
	return server
}

func TestSchedulesAreReadAhead(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fleet := w.schedules(60)
		time.Sleep(12 * aDay)
		w.Configure(func(s *emulator.Settings) { s.Latency = emulator.Duration(100 * time.Millisecond) })
		took, calls := refreshAll(t, fleet)
		assert.LessOrEqual(t, took, 200*time.Millisecond)
		assert.LessOrEqual(t, calls, 50)
		for _, c := range fleet {
			assert.Equal(t, "succeeded", c.state.Text("last_run_outcome"))
			assert.Contains(t, c.state.Text("last_job_id"), "2000-01-1")
		}
	})
}

func TestAFewSchedulesInALargeProjectReadLittle(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fleet := w.schedules(30)
		time.Sleep(aDay)
		w.Configure(func(s *emulator.Settings) { s.Latency, s.PageSize = emulator.Duration(100*time.Millisecond), 2 })
		for count, most := range map[int]int{7: 14, 10: 24} {
			_, calls := refreshAll(t, fleet[30-count:])
			assert.LessOrEqual(t, calls, most)
		}
		refreshAll(t, fleet)
		for _, c := range fleet {
			assert.Equal(t, "succeeded", c.state.Text("last_run_outcome"), "a list that was cut short proves no absence")
		}
	})
}

func TestWhatWasReadAheadOfSchedulesHidesNothing(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fleet := w.schedules(13)
		w.mustScheduler("DELETE", "/nightly-8", nil)
		server := havingRefreshed(fleet[:8])
		shown := func(i int, name string) string { return fleet[i].refresh(server, &report{}).state.Text(name) }
		for _, i := range []int{0, 9, 10} {
			w.mustScheduler("POST", fmt.Sprintf("/nightly-%d:pause", i), nil)
		}
		assert.Empty(t, shown(8, "id"))
		assert.Equal(t, "PAUSED", shown(0, "state"))
		assert.Equal(t, "ENABLED", shown(9, "state"), "it was read ahead")
		assert.Equal(t, "PAUSED", shown(9, "state"))

		written := fleet[11].set(values{"paused": true})
		p := written.plan()
		require.True(t, written.change(server, &report{}, p.config, p.values, p.private))
		assert.Equal(t, "PAUSED", shown(11, "state"))

		late := w.classicNightly()
		late.written()
		require.NoError(t, w.FireSchedule("nightly"))
		assert.Equal(t, "running", late.refresh(server, &report{}).state.Text("last_run_outcome"), "its job is newer than the list")

		time.Sleep(time.Minute)
		assert.Equal(t, "PAUSED", shown(10, "state"))
	})
}

func TestSchedulesAreRefreshedWithoutLeaveToListThem(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		fleet := w.schedules(20)
		server := havingRefreshed(fleet[:7])
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallScheduleRead, Status: 403, Times: 2})
		fleet[7].refresh(server, &report{})
		synctest.Wait()
		before := w.calls(emulator.CallScheduleRead)
		for _, c := range fleet[8:] {
			var r report
			assert.Equal(t, "ENABLED", c.refresh(server, &r).state.Text("state"))
			assert.Equal(t, report{}, r)
		}
		assert.Equal(t, 12, w.calls(emulator.CallScheduleRead)-before, "the list is not tried again")
	})
}
