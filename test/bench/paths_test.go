//go:build bench

package bench_test

import (
	"archive/zip"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

const timeAndMemory = "| Work | Time | Peak memory |\n|---|---|---|"

func report(work string, w *testenv.Workspace, args ...string) {
	fmt.Printf("| %s | %.2f s | %d MB |\n", work, medians(command(w, args...))[0], peakMemory(w, args...))
}

func TestTemplateParameters(t *testing.T) {
	fmt.Println(timeAndMemory)
	for _, count := range []int{5, 500} {
		s := newService(t)
		var declared, given []string
		for i := range count {
			declared = append(declared, fmt.Sprintf(`{"name": "parameter%d", "regexes": ["^projects/[^/]+/topics/t%[1]d$"]}`, i))
			given = append(given, fmt.Sprintf(`parameter%d = "projects/p/topics/t%[1]d"`, i))
		}
		require.NoError(t, s.PutObject("gs://bench/spec", []byte(`{"image": "example.com/a:1", "sdkInfo": {"language": "JAVA"},
			"metadata": {"parameters": [`+strings.Join(declared, ",")+`]}}`)))
		report(fmt.Sprintf("First plan, a template with %d parameters", count),
			s.workspace(t, providerBlock+`resource "dataflow_flex_template_job" "job" {
		  name                    = "job"
		  container_spec_gcs_path = "gs://bench/spec"
		  parameters              = { `+strings.Join(given, ", ")+` }
		}`), "plan")
	}
}

// writeJar makes entries of 10 KB, about the size of a class.
func writeJar(t *testing.T, path string, megabytes int) {
	file, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	for i := range megabytes * 100 {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprintf("com/example/pipeline/Class%d.class", i)})
		require.NoError(t, err)
		_, err = io.CopyN(entry, rand.Reader, 10_000)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

func TestLargeJar(t *testing.T) {
	fmt.Println(timeAndMemory)
	for _, megabytes := range []int{5, 300} {
		s := newService(t)
		w := s.workspace(t, providerBlock+`resource "dataflow_streaming_job" "job" {
		  count         = 10
		  name          = "job-${count.index}"
		  java          = { jar = "pipeline.jar", executable = "./java" }
		  temp_location = "gs://bench/tmp"
		}`)
		w.Write("java", testenv.FakeJava)
		writeJar(t, filepath.Join(w.Dir, "pipeline.jar"), megabytes)
		w.Apply()
		s.setLatency(latency)
		report(fmt.Sprintf("Plan with no changes, 10 jobs from one %d MB JAR", megabytes), w, "plan", "-detailed-exitcode")
	}
}

func TestListing(t *testing.T) {
	fmt.Println(timeAndMemory)
	for _, jobs := range []int{100, 10_000} {
		s := newService(t)
		s.Configure(func(settings *emulator.Settings) { settings.PageSize = 1000 })
		s.launchOthers(t, "BATCH", jobs)
		s.setLatency(latency)
		w := s.workspace(t, providerBlock+`data "dataflow_jobs" "all" {}
		output "count" { value = length(data.dataflow_jobs.all.jobs) }`)
		require.Contains(t, w.Run("plan"), fmt.Sprint("count = ", jobs))
		report(fmt.Sprintf("`dataflow_jobs` over %d jobs, 1000 a page", jobs), w, "plan")
	}
}

func TestLaunchOverhead(t *testing.T) {
	s, binary := newService(t), testenv.Make(t, "bin/wordcount")
	w := s.workspace(t, providerBlock+fmt.Sprintf(`resource "dataflow_batch_job" "job" {
	  name          = "job"
	  go            = { binary = %q }
	  parameters    = { input = "gs://bench/template", output = "gs://bench/out" }
	  temp_location = "gs://bench/tmp"
	  wait_until    = "launched"
	}`, binary))
	s.setLatency(latency)
	key := testenv.FakeKey(t, "")
	alone := func() time.Duration {
		cmd := exec.CommandContext(t.Context(), binary, "--runner=dataflow", "--async", "--project=test-project", "--region=europe-west1",
			"--worker_binary="+binary,
			"--input=gs://bench/template", "--output=gs://bench/out", "--staging_location=gs://bench/tmp", "--dataflow_endpoint=http://"+s.host+"/")
		cmd.Env = append(os.Environ(), "GOOGLE_APPLICATION_CREDENTIALS="+key, "STORAGE_EMULATOR_HOST="+s.StorageHost)
		return timed(func() {
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
	seconds := medians(alone, func() time.Duration {
		defer w.Run("state", "rm", "dataflow_batch_job.job")
		return command(w, "apply", "-auto-approve")()
	})
	fmt.Printf("The Go SDK alone launches in %.2f s, and a whole apply of it takes %.2f s.\n", seconds[0], seconds[1])
}

// TestLateness runs waits of slightly different lengths, since lateness depends on where one ends between two polls.
func TestLateness(t *testing.T) {
	fmt.Println("| The job starts after | The apply returns at most this much later |\n|---|---|")
	for _, wait := range []time.Duration{2 * time.Second, 20 * time.Second, 2 * time.Minute} {
		late := make([]time.Duration, *runs)
		t.Run(wait.String(), func(t *testing.T) {
			for i := range late {
				t.Run(fmt.Sprint(i), func(t *testing.T) {
					s := newService(t)
					ours, _ := sideBySide(t, s, 1)
					t.Parallel()
					s.Configure(func(settings *emulator.Settings) {
						settings.Latency, settings.Pending = latency, emulator.Duration(wait+wait*time.Duration(i)/47)
					})
					ours.Run("apply", "-auto-approve")
					late[i] = time.Since(s.Jobs()[0].CurrentStateTime.AsTime())
				})
			}
		})
		fmt.Printf("| %s | %.1f s |\n", wait, slices.Max(late).Seconds())
	}
}
