//go:build unix

package provider

import (
	"strings"
	"syscall"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/hashicorp/terraform-plugin-testing/tfversion"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// signalApply signals Terraform and the provider, as a terminal does, once the jobs are in the given states.
func (s shell) signalApply(signal syscall.Signal, states string, flags ...string) string {
	var output strings.Builder
	apply := s.Command(append([]string{"apply", "-auto-approve"}, flags...)...)
	apply.Stdout, apply.Stderr, apply.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(s.t, apply.Start())
	s.awaitStates(states)
	require.NoError(s.t, syscall.Kill(-apply.Process.Pid, signal))
	_ = apply.Wait()
	return strings.Join(strings.Fields(output.String()), " ")
}

// slowPhase is long enough to signal in, also on a busy machine.
const slowPhase = emulator.Duration(6 * time.Second)

func TestAccCtrlCDuringACreateKeepsTheJob(t *testing.T) {
	s := newShell(t, block(classic, named, classicSource))
	s.Configure(func(settings *emulator.Settings) { settings.Pending = slowPhase })
	assert.Contains(t, s.signalApply(syscall.SIGINT, "PENDING"), "Warning: Interrupted")
	assert.Equal(t, s.newest().Id, s.Attributes(classicJob)["job_id"])
	s.awaitStates("RUNNING")
	s.Run("plan", "-detailed-exitcode")
}

func TestAccCtrlCDuringAnActionFailsItAndLeavesTheJob(t *testing.T) {
	requireCLI(t, tfversion.Version1_14_0)
	s := newShell(t, scheduleBlock(flexBatchSource)+`action "dataflow_run_schedule" "now" {
	  config {
	    schedule   = dataflow_schedule.job.id
	    wait_until = "done"
	  }
	}`)
	s.Configure(func(settings *emulator.Settings) {
		settings.WorkerStart, settings.BatchRun = 0, emulator.Duration(time.Hour)
	})
	s.Run("apply", "-auto-approve")
	output := s.signalApply(syscall.SIGINT, "RUNNING", "-invoke=action.dataflow_run_schedule.now")
	assert.Contains(t, output, "Terraform was interrupted")
	assert.NotRegexp(t, "CRASH|Apply complete", output)
	assert.Equal(t, "RUNNING", s.states())
}

func TestAccAKilledCreateEndsInTheImportHint(t *testing.T) {
	s := newShell(t, block(classic, named, classicSource, versioned(1)))
	s.Configure(func(settings *emulator.Settings) { settings.Pending = slowPhase })
	s.signalApply(syscall.SIGKILL, "PENDING")
	hint := importHint.FindStringSubmatch(s.Expect(1, "apply", "-auto-approve"))
	require.NotNil(t, hint)
	s.Run("import", classicJob, hint[1])
	s.Apply()
	s.awaitStates("RUNNING")
	s.Run("plan", "-detailed-exitcode")
}

func TestAccAnUnfinishedUpdateIsFinished(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		for strategy, states := range map[string][2]string{"update": {"RUNNING PENDING", "UPDATED RUNNING"},
			"drain": {"DRAINED PENDING", "DRAINED RUNNING"}} {
			t.Run(strategy+"/"+signal.String(), func(t *testing.T) {
				config := func(version int) string {
					return block(classic, named, classicSource, versioned(version), `update_strategy = "`+strategy+`"`)
				}
				s := newShell(t, config(1))
				s.Apply()
				s.configure(config(2))
				s.Configure(func(settings *emulator.Settings) { settings.Pending = slowPhase })
				s.signalApply(signal, states[0])
				s.Apply()
				s.awaitStates(states[1])
				assert.Equal(t, s.newest().Id, s.Attributes(classicJob)["job_id"])
				assert.Equal(t, "version-2", versionOf(s.newest()))
			})
		}
	}
}

// extractThenLoad is a batch job that runs until the test ends it, and a job that must not start before that.
func extractThenLoad(t *testing.T) shell {
	s := newShell(t, block(classic, named, `template_gcs_path = "gs://bkt/classic-batch"`, `wait_until = "done"`)+
		block(flex, `name = "load"`, `container_spec_gcs_path = "gs://bkt/flex-streaming"`, "depends_on = ["+classicJob+"]"))
	s.Configure(func(settings *emulator.Settings) { settings.BatchRun = emulator.Duration(time.Hour) })
	return s
}

func TestAccAWaitThatASignalEndedIsResumed(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := extractThenLoad(t)
			assert.Contains(t, s.signalApply(signal, "RUNNING"), "Warning: Interrupted")
			extract := s.newest().Id
			assert.Equal(t, extract, s.Attributes(classicJob)["job_id"])
			plan := s.Run("plan", "-out=saved")
			assert.Contains(t, plan, `-> "wait"`)
			assert.NotContains(t, plan, "tainted")

			apply, reads := s.Command("apply", "saved"), s.calls(emulator.CallGet)
			require.NoError(t, apply.Start())
			require.Eventually(t, func() bool { return s.calls(emulator.CallGet) > reads+10 }, time.Minute, 10*time.Millisecond)
			assert.Equal(t, "RUNNING", s.states(), "the load did not wait")
			require.NoError(t, s.EndJob(extract, pb.JobState_JOB_STATE_DONE, ""))
			require.NoError(t, apply.Wait())
			assert.Equal(t, "DONE RUNNING", s.states())
		})
	}
}

func TestAccABatchJobThatFinishesAfterAKilledCreateDoesNotRunAgain(t *testing.T) {
	s := extractThenLoad(t)
	s.signalApply(syscall.SIGKILL, "RUNNING")
	require.NoError(t, s.EndJob(s.newest().Id, pb.JobState_JOB_STATE_DONE, ""))
	refusal := s.Expect(1, "apply", "-auto-approve")
	require.Contains(t, refusal, "Job has already run")
	assert.Equal(t, "DONE", s.states())
	s.Run("import", classicJob, importHint.FindStringSubmatch(refusal)[1])
	s.Apply()
	assert.Equal(t, "DONE RUNNING", s.states())

	s.Run("destroy", "-auto-approve")
	s.Configure(func(settings *emulator.Settings) { *settings = briskSettings })
	s.Apply()
	assert.Equal(t, "DONE DRAINED DONE RUNNING", s.states())
}

func TestAccAfterCtrlCTheOldJobRunsUntilItsSuccessorDoes(t *testing.T) {
	config := func(prefix string) string {
		return block(classic, classicSource, `name_prefix = "`+prefix+`"`, "lifecycle { create_before_destroy = true }")
	}
	s := newShell(t, config("blue-"))
	s.Apply()
	s.configure(config("green-"))
	s.Configure(func(settings *emulator.Settings) { settings.Pending = emulator.Duration(time.Hour) })
	s.signalApply(syscall.SIGINT, "RUNNING PENDING")

	var output strings.Builder
	apply, reads := s.Command("apply", "-auto-approve"), s.calls(emulator.CallGet)
	apply.Stdout, apply.Stderr = &output, &output
	require.NoError(t, apply.Start())
	require.Eventually(t, func() bool { return s.calls(emulator.CallGet) > reads+15 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, s.EndJob(s.newest().Id, pb.JobState_JOB_STATE_FAILED, ""))
	require.Error(t, apply.Wait())
	assert.Equal(t, "RUNNING FAILED", s.states(), output.String())

	s.Configure(func(settings *emulator.Settings) { *settings = briskSettings })
	s.Apply()
	assert.Equal(t, "DRAINED FAILED RUNNING", s.states())
}
