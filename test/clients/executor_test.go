//go:build interop && linux

package clients_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

const text = "To be, or not to be:\nthat is the question.\n"

// workshop is an emulator that executes jobs, in a temporary folder that nothing else uses.
type workshop struct {
	*emulator.Server
	t    *testing.T
	temp string
}

func newWorkshop(t *testing.T) *workshop {
	executor := testenv.Make(t, "bin/dataflow-executor")
	w := &workshop{t: t, temp: t.TempDir(), Server: listen(t)}
	t.Setenv("TMPDIR", w.temp)
	require.NoError(t, w.UseExecutor(executor))
	require.NoError(t, w.PutObject("gs://bkt/in.txt", []byte(text)))
	return w
}

func (w *workshop) wordcount(flags ...string) {
	output, err := submit(w.t, w.DataflowHost, w.StorageHost, "wordcount", append([]string{"--input=gs://bkt/in.txt"}, flags...)...)
	require.NoError(w.t, err, output)
}

// failure waits for the job to fail, and returns its one error message.
func (w *workshop) failure() string {
	job := await(w.t, w.Server, 0, pb.JobState_JOB_STATE_FAILED)
	answer := &pb.ListJobMessagesResponse{}
	require.NoError(w.t, protojson.Unmarshal(read(w.t, w.DataflowHost, job.Id+"/messages?minimumImportance=JOB_MESSAGE_ERROR"), answer))
	require.Len(w.t, answer.JobMessages, 1)
	return answer.JobMessages[0].MessageText
}

// endlessOutput is a flag that makes a word count block: it writes to a pipe that nobody reads.
func endlessOutput(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	return "--output=" + path
}

// startEndless returns once the job has counted its words and is stuck writing them.
func (w *workshop) startEndless() *pb.Job {
	w.wordcount(endlessOutput(w.t))
	job := await(w.t, w.Server, 0, pb.JobState_JOB_STATE_RUNNING)
	require.Eventually(w.t, func() bool {
		return strings.Contains(string(read(w.t, w.DataflowHost, job.Id+"/metrics")), `"words"`)
	}, time.Minute, 50*time.Millisecond)
	require.Len(w.t, processes(w.temp), 2)
	return job
}

// processes returns the ids, by program name, of those whose command line names the folder.
func processes(dir string) map[string]int {
	found := map[string]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), dir+"/") {
			program, _, _ := strings.Cut(string(line), "\x00")
			found[filepath.Base(program)], _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
		}
	}
	return found
}

func assertNothingLeft(t assert.TestingT, dir string) {
	files, err := os.ReadDir(dir)
	assert.NoError(t, err)
	assert.Empty(t, files)
	assert.Empty(t, processes(dir))
}

func assertNothingLeftSoon(t *testing.T, dir string) {
	assert.EventuallyWithT(t, func(t *assert.CollectT) { assertNothingLeft(t, dir) }, 10*time.Second, 20*time.Millisecond)
}

func TestExecutedJobWritesItsOutputAndReportsItsCounter(t *testing.T) {
	w := newWorkshop(t)
	w.wordcount("--output=gs://bkt/counts.txt")
	job := await(t, w.Server, 0, pb.JobState_JOB_STATE_DONE)
	assertNothingLeft(t, w.temp)
	counts, _ := w.Object("gs://bkt/counts.txt")
	assert.Equal(t, []string{"be: 2\n", "is: 1\n", "not: 1\n", "or: 1\n", "question: 1\n", "that: 1\n", "the: 1\n", "to: 2\n"},
		slices.Sorted(strings.Lines(string(counts))))

	answer := &pb.JobMetrics{}
	require.NoError(t, protojson.Unmarshal(read(t, w.DataflowHost, job.Id+"/metrics"), answer))
	own := slices.DeleteFunc(answer.Metrics, func(m *pb.MetricUpdate) bool { return m.Name.Origin != "user" })
	require.Len(t, own, 2)
	for i, tentative := range []string{"true", ""} {
		assert.Equal(t, "words", own[i].Name.Name)
		assert.Equal(t, "wordcount", own[i].Name.Context["namespace"])
		assert.Regexp(t, `^e\d+$`, own[i].Name.Context["step"], "the SDK looks a step up by its id")
		assert.Equal(t, tentative, own[i].Name.Context["tentative"])
		assert.Equal(t, 10.0, own[i].Scalar.GetNumberValue())
	}
}

func TestFailingPipelineReportsItsOwnError(t *testing.T) {
	w := newWorkshop(t)
	w.wordcount("--output=gs://no-such-bucket/counts.txt")
	assert.Regexp(t, `(?s)^Workflow failed. Causes: .*writeFileFn.*404`, w.failure())
	assertNothingLeft(t, w.temp)
}

func TestWorkerThatDoesNotRunFailsTheJob(t *testing.T) {
	for worker, problem := range map[string]string{
		"not a program": "must be built for linux/",
		"#!/bin/sh\necho \"$GOOGLE_APPLICATION_CREDENTIALS\" >&2; exit 3": `\(exit status 3\):\n.*the-emulator-gives-no-credentials$`,
	} {
		w := newWorkshop(t)
		w.wordcount("--output=gs://bkt/counts.txt", "--worker_binary="+writeFile(t, "worker", worker))
		assert.Regexp(t, problem, w.failure())
		assertNothingLeft(t, w.temp)
	}
}

func TestKilledProcessFailsTheJob(t *testing.T) {
	for program, problem := range map[string]string{
		"worker":            `worker stopped \(signal: killed\)|SDK worker disconnected`, // Whichever is noticed first.
		"dataflow-executor": `executor stopped \(signal: killed\)`,
	} {
		t.Run(program, func(t *testing.T) {
			w := newWorkshop(t)
			w.startEndless()
			pid := processes(w.temp)[program]
			require.Positive(t, pid)
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
			assert.Regexp(t, problem, w.failure())
			assertNothingLeftSoon(t, w.temp)
		})
	}
}

func TestCancelStopsAnExecutedJob(t *testing.T) {
	w := newWorkshop(t)
	gcloud(t, w.Server)("cancel", w.startEndless().Id)
	await(t, w.Server, 0, pb.JobState_JOB_STATE_CANCELLED)
	assertNothingLeft(t, w.temp)
}

func TestCloseStopsAnExecutedJob(t *testing.T) {
	w := newWorkshop(t)
	w.startEndless()
	w.Close()
	assertNothingLeft(t, w.temp)
}

func TestJobDoesNotOutliveTheEmulatorsProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			temp, seed := t.TempDir(), t.TempDir()
			require.NoError(t, os.Mkdir(filepath.Join(seed, "bkt"), 0o700))
			cmd := exec.CommandContext(t.Context(), testenv.Make(t, "bin/dataflow-emulator"),
				"-seed", seed, "-executor", testenv.Make(t, "bin/dataflow-executor"))
			cmd.Env = append(os.Environ(), "TMPDIR="+temp)
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			var hosts []string
			for lines := bufio.NewScanner(stdout); len(hosts) < 2 && lines.Scan(); {
				hosts = append(hosts, strings.Split(lines.Text(), "=")[1])
			}
			require.Len(t, hosts, 2)

			output, err := submit(t, hosts[0], hosts[1], "wordcount", "--input="+writeFile(t, "in.txt", text), endlessOutput(t))
			require.NoError(t, err, output)
			require.Eventually(t, func() bool { return len(processes(temp)) == 2 }, time.Minute, 20*time.Millisecond)
			require.NoError(t, cmd.Process.Signal(signal))
			if err := cmd.Wait(); signal == syscall.SIGTERM {
				assert.NoError(t, err)
				assertNothingLeft(t, temp)
			}
			assertNothingLeftSoon(t, temp)
		})
	}
}
