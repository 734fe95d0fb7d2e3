package launch

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
)

// lendIdentity lets a program act as the provider without a key or token on disk or on its command line.
// No SDK takes a token, but each can exchange one: the returned credentials file points at a loopback
// endpoint that hands out the provider's token, for a one-time secret, until revoke is called.
func lendIdentity(ctx context.Context, client *gcp.Client, dir string) (file string, revoke func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	secret := rand.Text()
	server := &http.Server{Handler: tokenHandler(client, secret), ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It returns when it is closed.
	revoke = func() { _ = server.Close() }

	file, secretFile := filepath.Join(dir, "credentials.json"), filepath.Join(dir, "subject-token")
	credentials, _ := json.Marshal(map[string]any{
		"type": "external_account", "audience": "terraform-provider-dataflow", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"token_url": "http://" + listener.Addr().String() + "/token", "credential_source": map[string]string{"file": secretFile},
	})
	if err := errors.Join(os.WriteFile(secretFile, []byte(secret), 0o600), os.WriteFile(file, credentials, 0o600)); err != nil {
		revoke()
		return "", nil, err
	}
	return file, revoke, nil
}

func tokenHandler(client *gcp.Client, secret string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := func(status int, body map[string]any) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body)
		}
		r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		if subtle.ConstantTimeCompare([]byte(r.PostFormValue("subject_token")), []byte(secret)) != 1 {
			answer(http.StatusUnauthorized, map[string]any{"error": "invalid_grant"})
			return
		}
		token, err := client.Token(r.Context())
		if err != nil {
			answer(http.StatusBadRequest, map[string]any{"error": "invalid_grant", "error_description": err.Error()})
			return
		}
		lifetime := time.Hour
		if !token.Expiry.IsZero() {
			lifetime = time.Until(token.Expiry)
		}
		answer(http.StatusOK, map[string]any{
			"access_token": token.Value, "token_type": "Bearer", "expires_in": int(lifetime.Seconds()),
			"issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
		})
	}
}
