//go:build bench

package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// launchOthers starts jobs that no state has, and returns their ids.
func (s *service) launchOthers(t *testing.T, jobType string, count int) (ids []string) {
	require.NoError(t, s.PutObject("gs://bench/small",
		[]byte(`{"type": "JOB_TYPE_`+jobType+`", "environment": {"sdkPipelineOptions": {"options": {}}}}`)))
	client := gcp.New(gcp.Config{Anonymous: true, DataflowEndpoint: "http://" + s.host})
	for i := range count {
		job, err := client.LaunchClassic(t.Context(), &pb.LaunchTemplateRequest{
			ProjectId: "test-project", Location: "europe-west1", Template: &pb.LaunchTemplateRequest_GcsPath{GcsPath: "gs://bench/small"},
			LaunchParameters: &pb.LaunchTemplateParameters{JobName: fmt.Sprint("job-", i)},
		})
		require.NoError(t, err)
		ids = append(ids, job.Id)
	}
	return ids
}

func TestKindsOfFleet(t *testing.T) {
	const own = `container_spec_gcs_path = "gs://bench/spec0"` + "\n"
	fmt.Println("| Plan with no changes | Time | Calls | Peak memory |\n|---|---|---|---|")
	for _, fleet := range []struct {
		work         string
		jobs, others int
		attributes   string
	}{
		{"3 flex jobs", 3, 0, own},
		{"The same among 1,000 others", 3, 1000, own},
		{"30 among 1,000 others", 30, 1000, own},
		{"100 flex jobs", 100, 0, own},
		{"100 with one worker image", 100, 0, own + `sdk_container_image = "REGISTRY/worker:0"`},
		{"100 with an image each", 100, 0, own + `sdk_container_image = "REGISTRY/worker:${count.index}"`},
		{"100 with a template each", 100, 0, `container_spec_gcs_path = "gs://bench/spec${count.index}"`},
		{"100 with a health check", 100, 0, own + `health_check = { observe_for = "1s" }`},
		{"100 finished batch jobs", 100, 0, `container_spec_gcs_path = "gs://bench/batch"`},
	} {
		s := newService(t)
		s.launchOthers(t, "STREAMING", fleet.others)
		const spec = `{"image": "example.com/a:%d", "sdkInfo": {"language": "JAVA"}, "metadata": {"streaming": %t}}`
		require.NoError(t, s.PutObject("gs://bench/batch", fmt.Appendf(nil, spec, 0, false)))
		for i := range fleet.jobs {
			require.NoError(t, s.PutObject(fmt.Sprint("gs://bench/spec", i), fmt.Appendf(nil, spec, i, true)))
			if tag, _ := name.NewTag(fmt.Sprint(s.host, "/worker:", i)); strings.Contains(fleet.attributes, "REGISTRY") {
				require.NoError(t, remote.Write(tag, empty.Image))
			}
		}
		w := s.workspace(t, providerBlock+fmt.Sprintf(`resource "dataflow_flex_template_job" "job" {
		  count                   = %d
		  name                    = "ours-${count.index}"
		  enable_streaming_engine = %t
		  %s
		}`, fleet.jobs, !strings.Contains(fleet.work, "batch"), strings.ReplaceAll(fleet.attributes, "REGISTRY", s.host)))
		w.Run("apply", "-auto-approve", "-parallelism=50")
		s.setLatency(latency)
		s.calls.Store(0)
		memory, calls := peakMemory(w, "plan", "-detailed-exitcode"), s.calls.Load()
		fmt.Printf("| %s | %.2f s | %d | %d MB |\n", fleet.work, medians(command(w, "plan", "-detailed-exitcode"))[0], calls, memory)
	}
}

func TestApply(t *testing.T) {
	const jobs = 100
	fmt.Println("| Work | This provider | hashicorp/google | Ratio |\n|---|---|---|---|")
	s := newService(t)
	ours, theirs := sideBySide(t, s, jobs)
	s.setLatency(latency)
	for _, work := range []string{"First apply", "Redeploy"} {
		var seconds [2]float64
		for i, w := range []*testenv.Workspace{ours, theirs} {
			seconds[i] = command(w, "apply", "-auto-approve")().Seconds()
			w.Write("main.tf", strings.Replace(w.Read("main.tf"), "topics/t", "topics/new", 1))
		}
		fmt.Printf("| %s, %d | %.1f s | %.1f s | %.1fx |\n", work, jobs, seconds[0], seconds[1], seconds[1]/seconds[0])
	}
}

func TestAdoption(t *testing.T) {
	fmt.Println(timeAndMemory)
	for _, jobs := range []int{10, 1000} {
		s := newService(t)
		ids := s.launchOthers(t, "STREAMING", jobs)
		s.setLatency(latency)
		w := s.workspace(t, providerBlock)
		w.CLI = testenv.Tool(t, "terraform-1.15")
		w.Write("main.tfquery.hcl", `list "dataflow_classic_template_job" "all" {
		  provider = dataflow
		  limit    = 1000
		}`)
		require.Contains(t, w.Run("query"), ids[0])
		report(fmt.Sprintf("`query` of %d jobs", jobs), w, "query")

		w.Write("main.tf", providerBlock+fmt.Sprintf(`import {
		  for_each = ["%s"]
		  to       = dataflow_classic_template_job.job[each.key]
		  id       = "europe-west1/${each.value}"
		}
		resource "dataflow_classic_template_job" "job" {
		  count             = %d
		  name              = "job-${count.index}"
		  template_gcs_path = "gs://bench/small"
		}`, strings.Join(ids, `", "`), jobs))
		report(fmt.Sprintf("Plan that imports %d jobs", jobs), w, "plan")
	}
}

func TestDataSources(t *testing.T) {
	fmt.Println(timeAndMemory)
	for _, count := range []int{1, 100} {
		s := newService(t)
		s.Configure(func(settings *emulator.Settings) { settings.MetricPeriod = emulator.Duration(time.Minute) })
		ids := s.launchOthers(t, "STREAMING", count)
		s.setLatency(latency)
		for _, source := range [][2]string{
			{"dataflow_job", "job_id = each.key"}, {"dataflow_job_health", "job_id = each.key"}, {"dataflow_snapshots", "job_id = each.key"},
			{"dataflow_template", `gcs_path = "gs://bench/template"`},
		} {
			report(fmt.Sprintf("%d of `%s`", count, source[0]), s.workspace(t, providerBlock+fmt.Sprintf(`data %q "each" {
			  for_each = toset(["%s"])
			  %s
			}`, source[0], strings.Join(ids, `", "`), source[1])), "plan")
		}
	}
}

func TestManySourceFiles(t *testing.T) {
	fmt.Println(timeAndMemory)
	for _, files := range []int{10, 10_000} {
		s := newService(t)
		w := s.workspace(t, providerBlock+`resource "dataflow_streaming_job" "job" {
		  count         = 10
		  name          = "job-${count.index}"
		  python        = { file = "main.py", setup_file = "setup.py" }
		  temp_location = "gs://bench/tmp"
		}`)
		w.Write("main.py", "import pipeline.part0.module0\n")
		w.Write("setup.py", "from setuptools import find_packages, setup\nsetup(packages=find_packages())\n")
		w.Write("pipeline/__init__.py", "")
		for i := range files {
			w.Write(fmt.Sprintf("pipeline/part%d/__init__.py", i/100), "")
			w.Write(fmt.Sprintf("pipeline/part%d/module%d.py", i/100, i), strings.Repeat(fmt.Sprintln("value =", i), 300))
		}
		report(fmt.Sprintf("First plan, 10 jobs from %d Python files", files), w, "plan")
	}
}
