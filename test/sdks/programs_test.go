//go:build interop

package sdks_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// script configures a program that follows these words, in order:
//
//	name=N, region=R, labels, no-update  override an option in code, for the pipelines that follow
//	start, run                           submit a pipeline; run also waits for it
//	mark=FILE, await=FILE, fail          write a file, wait for one, exit with an error
//	no-flags, option=NAME=VALUE          drop the command line, set any option (Python only)
func (w *world) script(resource, words string, attributes object) {
	if resource == streaming {
		words = "streaming " + words
	}
	program := object{"env": object{"SCRIPT": words}}
	switch source := filepath.Join(testenv.Root(), "test/sdks/testdata"); w.sdk {
	case options.Java:
		classes := filepath.Join(w.Dir, "classes")
		if !w.marked("classes") {
			output, err := exec.CommandContext(w.t.Context(), "javac", "-proc:none", "-nowarn", "-cp", testenv.Make(w.t, jarTarget), "-d", classes,
				filepath.Join(source, "Scripted.java")).CombinedOutput()
			require.NoError(w.t, err, "%s", output)
		}
		// Without its log, only the job file tells of a job.
		program["main_class"], program["class_path"] = "Scripted", []string{classes}
		program["jvm_args"] = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"}
	case options.Python:
		program["file"], program["args"] = filepath.Join(source, "scripted.py"), nil
	default:
		program["binary"], program["worker_binary"] = testenv.Make(w.t, "bin/scripted"), w.Write("worker", "small")
	}
	own, _ := attributes[string(w.sdk)].(object)
	w.configure(resource, with(object{"parameters": nil, "wait_until": nil, "triggers": object{"script": words}}, attributes,
		object{string(w.sdk): with(program, own)}))
}

func (w *world) marked(name string) bool {
	_, err := os.Stat(filepath.Join(w.Dir, name))
	return err == nil
}

func (w *world) eventually(what string, condition func() bool) {
	w.t.Helper()
	require.Eventually(w.t, condition, 4*time.Minute, 20*time.Millisecond, what)
}

func (w *world) holdBatchJobs() {
	w.server.Configure(func(s *emulator.Settings) { s.BatchRun = emulator.Duration(time.Hour) })
}

func (w *world) awaitRunningJob() {
	w.t.Helper()
	w.eventually("a running job", func() bool { return strings.Join(w.states(), " ") == "RUNNING" })
}

func (w *world) endNewest(state pb.JobState) {
	jobs := w.server.Jobs()
	require.NoError(w.t, w.server.EndJob(jobs[len(jobs)-1].Id, state, "The job's own error."))
}

// applying starts an apply in a process group of its own. The result waits for its output and status.
func (w *world) applying() (process *os.Process, wait func() (string, int)) {
	var output strings.Builder
	cmd := w.Command("apply", "-auto-approve")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	require.NoError(w.t, cmd.Start())
	return cmd.Process, func() (string, int) {
		_ = cmd.Wait()
		return strings.Join(strings.Fields(output.String()), " "), cmd.ProcessState.ExitCode()
	}
}

func TestABatchProgramRunsInOrderAndToItsEnd(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		w.holdBatchJobs()
		w.script(batch, "labels run mark=between run mark=after", nil)
		_, wait := w.applying()
		w.awaitRunningJob()
		assert.Never(t, func() bool { return w.marked("between") }, 2*time.Second, 100*time.Millisecond)
		w.server.Configure(func(s *emulator.Settings) { s.BatchRun, s.Pending = 0, 0 })
		w.endNewest(pb.JobState_JOB_STATE_DONE)
		output, status := wait()
		require.Zero(t, status, output)
		assert.NotContains(t, output, "Warning")
		assert.True(t, w.marked("after"))
		assert.Equal(t, []string{"DONE", "DONE"}, w.states())
		assert.Len(t, w.Attributes(batch + ".it")["other_jobs"], 1)
		w.Run("plan", "-detailed-exitcode")
	})
}

func TestABatchApplyFailsWithItsJobOrItsProgram(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		w.holdBatchJobs()
		w.script(batch, "run", nil)
		_, wait := w.applying()
		w.awaitRunningJob()
		w.endNewest(pb.JobState_JOB_STATE_FAILED)
		output, status := wait()
		assert.Equal(t, 1, status)
		assert.Contains(t, output, "The job's own error.")

		w.server.Configure(func(s *emulator.Settings) { s.BatchRun, s.Pending = 0, 0 })
		w.script(batch, "run fail", nil)
		output = w.Expect(1, "apply", "-auto-approve")
		assert.Contains(t, output, "Program failed after its job had finished")
		assert.Contains(t, output, "scripted failure")
		assert.Equal(t, []string{"FAILED", "DONE"}, w.states())
	})
}

func TestAnEarlierWaitKillsTheProgram(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		w.holdBatchJobs()
		w.script(batch, "run mark=after", object{"wait_until": "running"})
		assert.Contains(t, w.Apply(), "later code")
		w.Run("destroy", "-auto-approve")
		assert.Equal(t, []string{"CANCELLED"}, w.states())
		assert.False(t, w.marked("after"))
	})
}

func TestAnInterruptedProgramIsNotRunAgain(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		w.holdBatchJobs()
		w.script(batch, "run mark=after", nil)
		terraform, wait := w.applying()
		w.awaitRunningJob()
		require.NoError(t, syscall.Kill(-terraform.Pid, syscall.SIGINT))
		wait()
		w.endNewest(pb.JobState_JOB_STATE_DONE)

		assert.Contains(t, w.Apply(), "may not have run")
		assert.Equal(t, []string{"DONE"}, w.states())
		assert.False(t, w.marked("after"))
	})
}

func TestEveryJobIsTrackedWhateverTheProgramOverrides(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		w.script(streaming, "labels name=own region=us-east1 start name=second region=europe-west4 run", nil)
		assert.Contains(t, w.Apply(), `as "own" in test-project/us-east1, and not as "example" in test-project/europe-west1`)
		state := w.Attributes(streaming + ".it")
		assert.Equal(t, "projects/test-project/locations/us-east1/jobs/"+w.server.Jobs()[0].Id, state["id"])
		assert.Equal(t, []any{"projects/test-project/locations/europe-west4/jobs/" + w.server.Jobs()[1].Id}, state["other_jobs"])
		w.Run("destroy", "-auto-approve")
		assert.Equal(t, []string{"DRAINED", "DRAINED"}, w.states())
	})
}

func TestARehearsalSparesTheRunningJob(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		w.script(streaming, "start", nil)
		w.Apply()
		for _, c := range []struct{ words, strategy, want string }{
			{"fail", "cancel", "scripted failure"},
			{"no-update name=own start mark=after", "update", "Program ignores --update"},
			{"name=another start mark=after", "update", "another"},
		} {
			w.script(streaming, c.words, object{"update_strategy": c.strategy})
			output := w.Expect(1, "apply", "-auto-approve")
			assert.Contains(t, output, c.want)
			assert.Contains(t, output, "was not stopped")
		}
		assert.Equal(t, []string{"RUNNING"}, w.states())
		assert.False(t, w.marked("after"))

		w.script(streaming, "fail", object{"update_strategy": "cancel", "rehearse": false})
		assert.Contains(t, w.Expect(1, "apply", "-auto-approve"), "Error: Pipeline example is down")
	})
}

func TestPythonDoesNotLookForEverForAJobToUpdate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options.Python)
	w.script(streaming, "start", nil)
	w.Apply()
	w.script(streaming, "name=another start", object{"rehearse": false})
	assert.Contains(t, w.Expect(1, "apply", "-auto-approve"), "No running job named 'another'")
	assert.Less(t, len(w.server.Requests()), 200)
}

func TestPythonThatDropsItsCommandLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options.Python)
	w.script(batch, "no-flags option=runner=BundleBasedDirectRunner run", nil)
	assert.Contains(t, w.Expect(1, "apply", "-auto-approve"), "may have run its pipeline on this machine")

	w.holdBatchJobs()
	own := "no-flags name=own region=us-east1 option=runner=DataflowRunner option=project=test-project option=temp_location=gs://bkt/tmp " +
		"option=dataflow_endpoint=http://" + strings.Replace(w.server.DataflowHost, "127.0.0.1", "localhost", 1)
	for _, words := range []string{own + " run", own + " labels run"} {
		w.script(batch, words, object{"wait_until": "running"})
		w.Apply()
	}
	assert.Equal(t, []string{"CANCELLED", "RUNNING"}, w.states(), "the rehearsal submits nothing")
}

func TestNothingIsLeftOfAKilledProvider(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		temp, attribute, command := t.TempDir(), "executable", "java"
		w.Env = append(w.Env, "TMPDIR="+temp)
		switch w.sdk {
		case options.Python:
			attribute, command = "interpreter", testenv.Tool(t, "python")
		case options.Go:
			attribute, command = "binary", testenv.Make(t, "bin/scripted")
		default:
		}
		wrapper := w.Write("wrapper", "#!/bin/sh\necho $$ > session\ntimeout 600 '"+command+"' \"$@\"\n")
		w.script(batch, "mark=begun await=go run", object{string(w.sdk): object{attribute: wrapper}})
		terraform, wait := w.applying()
		w.eventually("the program", func() bool { return w.marked("begun") })
		require.NoError(t, syscall.Kill(-terraform.Pid, syscall.SIGKILL))
		wait()

		w.eventually("the end of the program", func() bool {
			states, _ := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-s", strings.TrimSpace(w.Read("session"))).Output()
			return strings.Count(string(states), "Z") == strings.Count(string(states), "\n")
		})
		w.eventually("the removal of its files", func() bool {
			folders, _ := filepath.Glob(filepath.Join(temp, "terraform-provider-dataflow-*"))
			return len(folders) == 0
		})
		assert.Empty(t, w.submitted())
	})
}

func TestADeniedLaunchIsTriedAgain(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		require.NoError(t, w.server.AddFault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallLaunch, Times: 1,
			Status: http.StatusForbidden}))
		w.script(streaming, "start", nil)
		w.Apply()
		assert.Equal(t, []string{"RUNNING"}, w.states())
	})
}

func TestAProxyNeverSeesTheRequestForAToken(t *testing.T) {
	t.Parallel()
	var leaked atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		leaked.CompareAndSwap(false, strings.Contains(string(body), "refresh_token"))
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer proxy.Close()
	w := newWorld(t, options.Python)
	w.Env = append(w.Env, "http_proxy="+proxy.URL, "no_proxy=", "NO_PROXY=")
	w.script(streaming, "start", nil)
	w.Apply()
	assert.False(t, leaked.Load())
}

func TestTheHookKeepsAProgramsOwnSitecustomize(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options.Python)
	w.Env = append(w.Env, "PYTHONPATH="+filepath.Dir(w.Write("site/sitecustomize.py", `import os
if "DATAFLOW_EMULATOR_HOST" in os.environ and "SCRIPT" in os.environ:
    os.environ["SCRIPT"] += " mark=customized"
`)))
	w.script(streaming, "start", nil)
	w.Apply()
	assert.True(t, w.marked("customized"))
}

func TestAProgramIsGivenTimeForAFurtherPipeline(t *testing.T) {
	t.Parallel()
	for _, sdk := range []options.Target{options.Java, options.Python} {
		t.Run(string(sdk), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sdk)
			w.script(streaming, "start await=go name=second run", nil)
			_, wait := w.applying()
			w.awaitRunningJob()
			time.Sleep(13 * time.Second) // Longer than a program gets of which nothing is known.
			w.Write("go", "")
			output, status := wait()
			require.Zero(t, status, output)
			assert.NotContains(t, output, "was killed")
			assert.Equal(t, []string{"RUNNING", "RUNNING"}, w.states())
		})
	}
}

func TestPythonReleasesThatAddAndDropPipelines(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options.Python)
	w.script(streaming, "run", nil)
	w.Apply()
	w.script(streaming, "start peek name=second run", nil)
	w.Apply()
	assert.Equal(t, []string{"UPDATED", "RUNNING", "RUNNING"}, w.states())

	w.script(streaming, "start name=stamped no-update run", nil)
	assert.Contains(t, w.Expect(1, "apply", "-auto-approve"), "may do the same work twice")
	assert.Equal(t, []string{"UPDATED", "UPDATED", "RUNNING", "RUNNING", "DRAINED"}, w.states())

	w.script(streaming, "name=second run", nil)
	assert.Contains(t, w.Apply(), "Job example was not updated")
	assert.Equal(t, []string{"UPDATED", "UPDATED", "UPDATED", "RUNNING", "DRAINED", "RUNNING"}, w.states())
}

func TestPythonRestoresOnlyItsFirstPipeline(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options.Python)
	w.script(streaming, "run", object{"update_strategy": "snapshot"})
	w.Apply()
	w.script(streaming, "start name=second run", object{"update_strategy": "snapshot"})
	w.Apply()
	assert.NotEmpty(t, w.submitted()[1].CreatedFromSnapshotId)
	assert.Empty(t, w.submitted()[2].CreatedFromSnapshotId)
}
