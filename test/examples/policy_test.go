//go:build interop

package examples_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestThePolicyJudgesRealPlans(t *testing.T) {
	w, _ := start(t)
	var beside string
	denials := func(attributes, wrapping string, planFlags ...string) string {
		w.Write("main.tf", ordersJob(attributes)+beside)
		w.Init().Run(append([]string{"plan", "-out=release.tfplan"}, planFlags...)...)
		shown, err := w.Command("show", "-json", "release.tfplan").Output()
		require.NoError(t, err)
		opa := exec.CommandContext(t.Context(), testenv.Tool(t, "opa"), "eval", "--stdin-input", "--format=raw",
			"--data", filepath.Join(examples, "policy"), "data.dataflow.deny")
		opa.Stdin = bytes.NewReader(fmt.Appendf(nil, wrapping, shown))
		output, err := opa.Output()
		require.NoError(t, err, "%s", output)
		var messages []string
		require.NoError(t, json.Unmarshal(output, &messages), "%s", output)
		return strings.Join(messages, "\n")
	}
	const modest, drained = subscribed + "max_num_workers = 10\n", "update_strategy = \"drain\"\ntriggers = { a = %s }\n"
	assert.Empty(t, denials(modest, "%s"))
	w.Apply()
	assert.Empty(t, denials(modest+`triggers = { a = "1" }`, "%s"), "an update keeps the state")
	assert.Contains(t, denials(modest+fmt.Sprintf(drained, "timestamp()"), "%s"), "may lose state")
	assert.Contains(t, denials(modest, "%s", "-replace=dataflow_flex_template_job.orders"), "destroyed or replaced")
	assert.Contains(t, denials(strings.Replace(subscribed, "{", `{ maxNumWorkers = 500, `, 1), "%s"), "at most 100")
	assert.Contains(t, denials(subscribed, "%s"), "at most 100")
	assert.Contains(t, denials(modest+fmt.Sprintf(drained, "1"), `{"plan": %s}`), "loses state: Job orders")
	w.Apply()
	assert.Empty(t, denials(modest+fmt.Sprintf(drained, "1"), "%s"), "the last change is not this plan's")

	const schedule = `
	resource "dataflow_schedule" "nightly" {
	  name                            = "nightly"
	  cron                            = "0 2 * * *"
	  scheduler_service_account_email = "launcher@acme-prod.iam.gserviceaccount.com"
	  container_spec                  = { image = "example.com/batch:1", sdk_language = "JAVA" }
	  skip_rules                      = ["image-exists"]
	  max_num_workers                 = %d
	}`
	beside = fmt.Sprintf(schedule, 500)
	assert.Contains(t, denials(modest+fmt.Sprintf(drained, "1"), "%s"), "dataflow_schedule.nightly needs a known max_num_workers")
	beside = fmt.Sprintf(schedule, 5)
	assert.Empty(t, denials(modest+fmt.Sprintf(drained, "1"), "%s"))
}
