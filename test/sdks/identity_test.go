//go:build interop

package sdks_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

const (
	middleAccount = "middle@test-project.iam.gserviceaccount.com"
	targetAccount = "target@test-project.iam.gserviceaccount.com"
)

// launchAs requires that the provider and the program make every call, to both services, with one token.
func launchAs(t *testing.T, w *world, f *front, token string) {
	w.configure(batch, nil)
	w.Run("apply", "-auto-approve")
	w.launched(1)
	_, tokens := f.seen()
	assert.Equal(t, map[string]bool{token: true}, tokens)
}

// key is a fake key in the only form that Java reads: with ids, and as PKCS #8.
func key(w *world) (path string) {
	content, err := os.ReadFile(testenv.FakeKey(w.t, "googleapis.com"))
	require.NoError(w.t, err)
	var fields object
	require.NoError(w.t, json.Unmarshal(content, &fields))
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(w.t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(w.t, err)
	content, err = json.Marshal(with(fields, object{
		"client_id": "1", "private_key_id": "1", "private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})),
	}))
	require.NoError(w.t, err)
	return w.Write("key.json", string(content))
}

func TestDefaultCredentials(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		f := newFront(t, w)
		w.Env = append(w.Env, "GOOGLE_APPLICATION_CREDENTIALS="+key(w))
		launchAs(t, w, f, testenv.KeyToken)
	})
}

func TestKey(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		f := newFront(t, w)
		w.provider["credentials"] = key(w)
		launchAs(t, w, f, testenv.KeyToken)
	})
}

func TestAccessTokenOutranksDefaultCredentials(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		f := newFront(t, w)
		w.Env = append(w.Env, "GOOGLE_APPLICATION_CREDENTIALS="+key(w))
		w.provider = with(w.provider, object{"access_token": "given-token", "billing_project": "payer"})
		launchAs(t, w, f, "given-token")
		launch, _ := f.seen()
		assert.Equal(t, "payer", launch.Get("X-Goog-User-Project"))
	})
}

func TestImpersonation(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		f := newFront(t, w)
		stubIAM(t, w)
		w.provider = with(w.provider, object{
			"access_token": "caller", "impersonate_service_account": targetAccount, "impersonate_service_account_delegates": []string{middleAccount},
		})
		launchAs(t, w, f, impersonatedToken("caller", middleAccount, targetAccount))
	})
}
