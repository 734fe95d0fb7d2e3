package testenv

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// Emulator starts one on free loopback ports, for the length of the test.
func Emulator(t testing.TB, settings emulator.Settings) *emulator.Server {
	server, err := emulator.Listen(settings, 0, 0)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

// FakeJava is a script that submits an empty job to the emulator, for tests of the built provider that need no real SDK.
const FakeJava = `#!/bin/sh
for arg; do
  case $arg in
  --project=*) project=${arg#*=} ;;
  --region=*) region=${arg#*=} ;;
  --jobName=*) name=${arg#*=} ;;
  --labels=*) labels=${arg#*=} ;;
  --streaming=*) type=STREAMING ;;
  esac
done
exec curl --silent --noproxy '*' --data "{\"name\": \"$name\", \"type\": \"JOB_TYPE_${type:-BATCH}\", \"labels\": $labels}" \
  "http://$DATAFLOW_EMULATOR_HOST/v1b3/projects/$project/locations/$region/jobs"
`
