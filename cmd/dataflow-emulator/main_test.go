//go:build unix

package main

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// asProgram makes the test binary be the emulator.
const asProgram = "TEST_AS_EMULATOR"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	testenv.Main(m)
}

func program(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

// start returns a function that reads the program's next line.
func start(t *testing.T, cmd *exec.Cmd) func() string {
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	lines := bufio.NewScanner(stdout)
	return func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}
}

func status(t *testing.T, url string) int {
	req, err := http.NewRequestWithContext(t.Context(), "GET", "http://"+url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}

func TestPrintsTwoExportsAndServesUntilStopped(t *testing.T) {
	seed := t.TempDir()
	require.NoError(t, os.CopyFS(seed, fstest.MapFS{"bkt/file": {}}))
	cmd := program(t, "-seed", seed, "-fault", `{"effect": "refuse", "times": 1}`)
	line := start(t, cmd)
	dataflow, found := strings.CutPrefix(line(), "export DATAFLOW_EMULATOR_HOST=")
	require.True(t, found)
	storage, found := strings.CutPrefix(line(), "export STORAGE_EMULATOR_HOST=")
	require.True(t, found)

	assert.Equal(t, 200, status(t, storage+"/bkt/file"))
	assert.Equal(t, 503, status(t, dataflow+"/v1b3/projects/p/jobs:aggregated"))
	assert.Equal(t, 200, status(t, dataflow+"/v1b3/projects/p/jobs:aggregated"))
	output, err := program(t, "-storage-port", strings.TrimPrefix(storage, "127.0.0.1:")).CombinedOutput()
	assert.Error(t, err)
	assert.Contains(t, string(output), "cannot serve Cloud Storage")

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.NoError(t, cmd.Wait())
}

func TestCommandGetsTheVariablesAndGivesItsStatus(t *testing.T) {
	output, err := program(t, "--", "sh", "-c", `echo $DATAFLOW_EMULATOR_HOST $STORAGE_EMULATOR_HOST; exit 7`).Output()
	assert.Regexp(t, `^127.0.0.1:\d+ 127.0.0.1:\d+\n$`, string(output))
	assert.EqualError(t, err, "exit status 7")
}

func TestStaysUpWhileATerminatedCommandCleansUp(t *testing.T) {
	cmd := program(t, "--", "sh", "-c",
		`trap 'echo cleaning; read done; exit 0' TERM; echo $DATAFLOW_EMULATOR_HOST; while :; do sleep 0.01; done`)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	line := start(t, cmd)
	host := line()
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, "cleaning", line())
	assert.Equal(t, 200, status(t, host+"/emulator/settings"))
	require.NoError(t, stdin.Close())
	assert.NoError(t, cmd.Wait())
}

func TestBadArgumentsAreExplained(t *testing.T) {
	for args, problem := range map[string]string{
		"-switch nonsense": `unknown switch "nonsense"`, "-pending 5": "missing unit", `-fault {"efect":""}`: "unknown field",
		`-fault {"effect":"x"}`: "unknown effect", "-seed absent": "cannot seed from absent",
		"-executor ./absent": "cannot use the executor", "-- ./absent": "no such file",
	} {
		output, err := program(t, append(strings.Fields(args), "--", "true")...).CombinedOutput()
		assert.Error(t, err, args)
		assert.Contains(t, string(output), problem)
	}
}

func TestFlagsReachTheirSettings(t *testing.T) {
	got := parseFlags(strings.Fields(`-queued 1ns -flexrs-delay 2ns -pending 3ns -worker-start 4ns -batch-run 5ns -cancelling 6ns
		-draining 7ns -snapshot 8ns -latency 9ns -max-active-jobs 10 -writes-per-minute 11 -page-size 12 -dataflow-port 13
		-switch lists-lag,engine-not-echoed -switch job-quota-is-429 -metric-period 14ns -metric-delay 15ns -dispatch 16ns`))
	assert.Equal(t, config{dataflowPort: 13, command: []string{}, settings: emulator.Settings{
		Queued: 1, FlexRSDelay: 2, Pending: 3, WorkerStart: 4, BatchRun: 5, Cancelling: 6, Draining: 7, Snapshot: 8, Latency: 9,
		MaxActiveJobs: 10, WritesPerMinute: 11, PageSize: 12, MetricPeriod: 14, MetricDelay: 15, Dispatch: 16,
		Switches: []emulator.Switch{emulator.ListsLag, emulator.EngineNotEchoed, emulator.JobQuotaIs429},
	}}, got)
	assert.Equal(t, emulator.AllSwitches(), parseFlags([]string{"-switch", "all"}).settings.Switches)
}

func TestHelpNamesEverySwitchEffectAndCall(t *testing.T) {
	help, err := program(t, "-help").CombinedOutput()
	require.NoError(t, err)
	words := strings.Fields(string(help))
	for _, name := range emulator.AllSwitches() {
		assert.Contains(t, words, string(name))
	}
	for effect := range emulator.EffectDocs {
		assert.Contains(t, words, string(effect))
	}
	for _, call := range emulator.Calls {
		assert.Contains(t, words, string(call))
	}
}
