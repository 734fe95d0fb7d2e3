//go:build unix

package provider

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// signalApply signals Terraform and the provider, as a terminal does, once the jobs are in the given states.
func (s shell) signalApply(signal syscall.Signal, states string) string {
	var output strings.Builder
	apply := s.Command("apply", "-auto-approve")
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
		for strategy, states := range map[string][2]string{"update": {"RUNNING PENDING", "UPDATED RUNNING"}, "drain": {"DRAINED PENDING", "DRAINED RUNNING"}} {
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
