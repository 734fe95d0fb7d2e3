package testenv

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// KeyToken is the access token that a FakeKey is exchanged for.
const KeyToken = "token-of-the-key"

// FakeKey writes the key of a made-up service account, whose tokens come from loopback. universe is usually "".
func FakeKey(t testing.TB, universe string) (path string) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token": "`+KeyToken+`", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	t.Cleanup(tokens.Close)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	text, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "test@example.invalid", "token_uri": tokens.URL, "universe_domain": universe,
		"client_id": "1", "private_key_id": "1", "private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})),
	})
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "key.json")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

// GoogleProvider is a block that points hashicorp/google at an emulator. In another universe it makes no call of its own to Google.
func GoogleProvider(t testing.TB, dataflowHost string) string {
	const universe = "emulator.invalid"
	return fmt.Sprintf(`
provider "google" {
  project                  = "test-project"
  region                   = "europe-west1"
  credentials              = %q
  universe_domain          = %q
  dataflow_custom_endpoint = "http://%s/v1b3/"

  cloud_scheduler_custom_endpoint = "http://%[3]s/v1/"
}
`, FakeKey(t, universe), universe, dataflowHost)
}
