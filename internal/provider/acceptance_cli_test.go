package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	goversion "github.com/hashicorp/go-version"
	"github.com/hashicorp/terraform-plugin-testing/tfversion"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// shell is the built provider under the real CLI, for the commands and signals that terraform-plugin-testing lacks.
type shell struct {
	*testenv.Workspace
	*world
}

func newShell(t *testing.T, config string) shell {
	t.Parallel()
	server := testenv.Emulator(t, briskSettings)
	s := shell{testenv.NewWorkspace(t, server.Environ()...), &world{t: t, Emulator: server.Emulator}}
	for url, content := range templates {
		s.put(url, content)
	}
	s.configure(config)
	s.Init()
	return s
}

func (s shell) configure(config string) { s.Write("main.tf", providerBlock+config) }

func (s shell) awaitStates(states string) {
	require.EventuallyWithT(s.t, func(t *assert.CollectT) { assert.Equal(t, states, s.states()) }, time.Minute, 10*time.Millisecond)
}

func requireCLI(t *testing.T, minimum *goversion.Version) {
	output, err := exec.CommandContext(t.Context(), testenv.Terraform(t), "version", "-json").Output()
	require.NoError(t, err)
	var cli struct {
		Version *goversion.Version `json:"terraform_version"`
	}
	require.NoError(t, json.Unmarshal(output, &cli))
	if cli.Version.LessThan(minimum) {
		t.Skipf("this needs Terraform %s", minimum)
	}
}

func TestAccValidateNeedsNoService(t *testing.T) {
	s := newShell(t, block(classic, named, `labels = { Team = "a" }`, classicSource, `temp_location = "/tmp"`, `region = "europe-west1-b"`,
		`on_delete = "burn"`))
	output := s.Expect(1, "validate")
	for _, text := range []string{"Rule label-format", "Rule storage-path", `temp_location = "/tmp"`, "Rule region", "Invalid on_delete"} {
		assert.Contains(t, output, text)
	}
	s.configure(block(classic, named, classicSource))
	assert.NotContains(t, s.Run("validate"), "Warning")
	assert.Empty(t, s.Requests())
}

func TestAccANightlyPlan(t *testing.T) {
	s := newShell(t, block(classic, named, classicSource, onEngine, versioned(1), "max_num_workers = 5"))
	assert.NotContains(t, s.Apply(), "Warning")
	drifted := func(texts ...string) {
		output := s.Expect(2, "plan", "-detailed-exitcode")
		for _, text := range texts {
			assert.Contains(t, output, text)
		}
	}

	require.NoError(t, s.scaleOutside(s.newest().Id, 40))
	drifted("rescaled outside Terraform", "max_num_workers = 40 -> 5")
	s.Apply()

	s.mustOutside(http.MethodPost, "/templates:launch?gcsPath=gs://bkt/classic-streaming", version("9").with(values{
		"jobName": "orders", "update": true, "environment": values{"enableStreamingEngine": true},
	}))
	s.awaitStates("UPDATED RUNNING")
	s.Run("apply", "-refresh-only", "-auto-approve")
	drifted("replaced outside Terraform", "`parameters.version`")
	s.Apply()

	require.NoError(t, s.EndJob(s.newest().Id, pb.JobState_JOB_STATE_FAILED, "Out of memory."))
	drifted("will be launched again", "Out of memory.", "https://console.cloud.google.com/dataflow/jobs/")
	s.Apply()
	assert.Equal(t, "UPDATED UPDATED FAILED RUNNING", s.states())
}

func TestAccSavedPlans(t *testing.T) {
	config := func(version, workers int) string {
		return block(classic, named, classicSource, onEngine, versioned(version), fmt.Sprint("max_num_workers = ", workers))
	}
	s := newShell(t, config(1, 5))
	s.Apply()

	// Content that arrives after the plan is launched, and recorded, with it.
	s.configure(config(2, 5))
	s.Run("plan", "-out=saved")
	s.put("gs://bkt/classic-streaming", classicTemplate("STREAMING", "second"))
	s.Run("apply", "saved")
	s.Run("plan", "-detailed-exitcode")

	s.configure(config(2, 9))
	s.Run("plan", "-out=saved")
	require.NoError(t, s.EndJob(s.newest().Id, pb.JobState_JOB_STATE_CANCELLED, ""))
	assert.Contains(t, s.Expect(1, "apply", "saved"), "Plan is out of date")
	assert.Equal(t, "UPDATED CANCELLED", s.states())
}

func TestAccSecretsAreInNoPlanStateOrLog(t *testing.T) {
	const secret, sensitive = "hunter2-write-only", "merely-sensitive"
	s := newShell(t, `variable "secret" {
	  ephemeral = true
	}
	variable "topic" {
	  sensitive = true
	}
	`+block(classic, named, classicSource, "parameters = { topic = var.topic, workerMachineType = var.topic }",
		"parameters_wo = { password = var.secret }"))
	s.Env = append(s.Env, "TF_VAR_secret="+secret, "TF_VAR_topic="+sensitive, "TF_LOG=trace", "TF_LOG_PATH=log")
	s.fault(emulator.Fault{Effect: emulator.FailStart, Times: 1, Message: "Cannot log in with " + secret + " at " + sensitive})

	shown := s.Run("plan", "-out=saved")
	stored := s.Run("show", "-json", "saved")
	shown += s.Expect(1, "apply", "saved") + s.Apply() + s.Run("show")
	assert.Contains(t, shown, "Cannot log in with [redacted parameters_wo.password]")
	assert.Contains(t, s.lastBody(emulator.CallLaunch), secret)
	assert.NotContains(t, shown, sensitive)
	for name, text := range map[string]string{"output": shown, "plan": stored, "state": s.Read("terraform.tfstate"), "log": s.Read("log")} {
		assert.False(t, strings.Contains(text, secret), "the secret is in the %s", name)
	}
}

func (s shell) launchUnmanaged(name string) {
	s.mustOutside(http.MethodPost, "/templates:launch?gcsPath=gs://bkt/classic-streaming", values{
		"parameters": values{"version": "version-1", "topic": "projects/p/topics/t"}, "jobName": name, "environment": values{
			"enableStreamingEngine": true, "maxWorkers": 7, "machineType": "n2-standard-4", "tempLocation": "gs://bkt/own",
			"ipConfiguration":      "WORKER_IP_PRIVATE",
			"additionalUserLabels": values{"team": "data"},
		},
	})
}

func TestAccAGeneratedConfigurationRestartsNothing(t *testing.T) {
	s := newShell(t, "import {\n  to = "+classicJob+"\n  id = \"orders\"\n}\n")
	s.launchUnmanaged("orders")
	s.awaitStates("RUNNING")
	s.Run("plan", "-generate-config-out=generated.tf")
	for _, text := range []string{"gs://bkt/classic-streaming", "n2-standard-4", "projects/p/topics/t", "gs://bkt/own", "version = null"} {
		assert.Contains(t, s.Read("generated.tf"), text)
	}
	assert.Contains(t, s.Apply(), "its next launch would lack: `version`")
	assert.Equal(t, "RUNNING", s.states())
	s.Run("destroy", "-auto-approve")
	assert.Equal(t, "DRAINED", s.states())
}

func TestAccQueryImportsUnmanagedJobs(t *testing.T) {
	requireCLI(t, tfversion.Version1_14_0)
	s := newShell(t, block(classic, named, classicSource))
	s.Apply()
	s.launchUnmanaged("clicks")
	s.launchUnmanaged("payments")
	s.awaitStates("RUNNING RUNNING RUNNING")
	for _, kind := range []string{classic, flex, batch, streaming} {
		s.Write(kind+".tfquery.hcl", fmt.Sprintf("list %q \"found\" {\n  provider = dataflow\n}\n", kind))
	}
	assert.NotContains(t, s.Run("query", "-generate-config-out=generated.tf"), "orders")
	assert.Contains(t, s.Apply(), "2 imported")
	assert.Equal(t, "RUNNING RUNNING RUNNING", s.states())
}

func TestAccARedeployLaunchesNothingThatIgnoreChangesHides(t *testing.T) {
	const ignored = "lifecycle { ignore_changes = [parameters, max_num_workers, region] }"
	s := newShell(t, block(classic, named, classicSource, onEngine, versioned(1), ignored, "max_num_workers = 5"))
	s.Apply()
	s.configure(block(classic, named, classicSource, onEngine, versioned(2), ignored, "max_num_workers = 9", `region = "us-east1"`,
		"num_workers = 2"))
	s.Apply()
	assert.Equal(t, "UPDATED RUNNING", s.states())
	assert.Equal(t, versionOf(s.Jobs()[0]), versionOf(s.newest()))
	assert.Regexp(t, `"maxWorkers":\s*5`, s.lastBody(emulator.CallLaunch))
}
