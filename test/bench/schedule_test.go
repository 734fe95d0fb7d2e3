//go:build bench

package bench_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSchedules(t *testing.T) {
	fmt.Println("| Schedules | First apply | Plan with no changes, each having run | Its calls | Peak memory |\n|---|---|---|---|---|")
	for _, count := range []int{1, 100} {
		s := newService(t)
		require.NoError(t, s.PutObject("gs://bench/spec", []byte(`{"image": "example.com/a:1", "sdkInfo": {"language": "JAVA"}}`)))
		w := s.workspace(t, providerBlock+fmt.Sprintf(`resource "dataflow_schedule" "nightly" {
		  count                           = %d
		  name                            = "nightly-${count.index}"
		  cron                            = "0 0 29 2 *"
		  scheduler_service_account_email = "launcher@test-project.iam.gserviceaccount.com"
		  container_spec_gcs_path         = "gs://bench/spec"
		  temp_location                   = "gs://bench/tmp"
		  parameters                      = { table = "table-${count.index}" }
		}`, count))
		s.setLatency(latency)
		apply := command(w, "apply", "-auto-approve")()
		for i := range count {
			require.NoError(t, s.FireSchedule(fmt.Sprint("nightly-", i)))
		}
		s.calls.Store(0)
		plan := medians(command(w, "plan", "-detailed-exitcode"))[0]
		calls := s.calls.Load() / int64(*runs)
		fmt.Printf("| %d | %.1f s | %.2f s | %d | %d MB |\n", count, apply.Seconds(), plan, calls, peakMemory(w, "plan"))
	}
}
