//go:build interop

package clients_test

import (
	"fmt"
	"path/filepath"
	"testing"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"
	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

const googleConfig = `
variable "topic" {}

resource "google_dataflow_job" "orders" {
  name              = "orders"
  template_gcs_path = "gs://bkt/template"
  temp_gcs_location = "gs://bkt/tmp"
  machine_type      = "n2-standard-2"
  parameters        = { topic = var.topic }
  labels            = { team = "data" }
}
`

func TestGoogleProviderCreatesUpdatesAndDestroysAJob(t *testing.T) {
	server := listen(t)
	config := testenv.GoogleProvider(t, server.DataflowHost) + googleConfig
	mirror := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", testenv.Tool(t, "google-provider"))
	terraform := client{
		t: t, path: testenv.Tool(t, "terraform-1.15"), dir: filepath.Dir(writeFile(t, "main.tf", config)),
		env: []string{"TF_CLI_CONFIG_FILE=" + writeFile(t, "terraformrc", mirror)},
	}
	terraform.run("init")

	for n, topic := range []string{"-var=topic=first", "-var=topic=second"} {
		terraform.run("apply", "-auto-approve", topic)
		job := await(t, server, n, pb.JobState_JOB_STATE_RUNNING)
		assert.Equal(t, "data", job.Labels["team"])
		assert.Contains(t, terraform.run("show"), job.Id)
		terraform.run("plan", "-detailed-exitcode", topic)
	}
	await(t, server, 0, pb.JobState_JOB_STATE_UPDATED)

	terraform.run("destroy", "-auto-approve", "-var=topic=second")
	await(t, server, 1, pb.JobState_JOB_STATE_DRAINED)
}
