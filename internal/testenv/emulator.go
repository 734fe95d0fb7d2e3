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
