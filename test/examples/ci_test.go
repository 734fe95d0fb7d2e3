package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// ordersJob is a streaming job with further attributes.
func ordersJob(more string) string {
	return testenv.Requirements + fmt.Sprintf(`
provider "dataflow" {
  project = "acme-prod"
  region  = "europe-west1"
}
resource "dataflow_flex_template_job" "orders" {
  name                    = "orders"
  container_spec_gcs_path = "gs://acme-dataflow/templates/ingest.json"
  enable_streaming_engine = true
  %s
}`, more)
}

const subscribed = `parameters = { subscription = "projects/acme-prod/subscriptions/orders" }` + "\n"

func TestAccASavedPlanIsAppliedInAnotherFolderAndCanBeFollowed(t *testing.T) {
	planning, server := start(t)
	planning.Write("main.tf", ordersJob(subscribed))
	planning.Init().Run("plan", "-out=release.tfplan")

	log := filepath.Join(t.TempDir(), "apply.log")
	applying := testenv.NewWorkspace(t, append(server.Environ(), "TF_LOG_PROVIDER=INFO", "TF_LOG_PATH="+log)...)
	for _, name := range []string{"main.tf", ".terraform.lock.hcl", "release.tfplan"} {
		applying.Write(name, planning.Read(name))
	}
	applying.Init().Run("apply", "release.tfplan")
	assert.Len(t, server.Jobs(), 1)
	lines, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.Regexp(t, `Waiting for the job to start.*console_url=`, string(lines))
}
