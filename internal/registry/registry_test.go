package registry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	served "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// everyHost answers without a socket.
type everyHost struct{ http.Handler }

func (h everyHost) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder, received := httptest.NewRecorder(), request.Clone(request.Context())
	if received.Body == nil {
		received.Body = http.NoBody
	}
	h.ServeHTTP(recorder, received)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func TestOnlyGooglesRegistriesGetTheToken(t *testing.T) {
	docker := t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	logins := `{"auths": {"ghcr.io": {"username": "me", "password": "docker-login"}}}`
	require.NoError(t, os.WriteFile(filepath.Join(docker, "config.json"), []byte(logins), 0o600))
	for host, want := range map[string]string{
		"gcr.io": "token", "eu.gcr.io": "token", "europe-west1-docker.pkg.dev": "token", "ghcr.io": "docker-login",
		"notgcr.io": "", "gcr.io.example.com": "", "pkg.dev.example.com": "", "mypkg.dev": "", "localhost:5000": "",
	} {
		got := ""
		registry := everyHost{http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, given := r.BasicAuth(); given {
				got = password
			}
			w.Header().Set("WWW-Authenticate", `Basic realm="images"`)
			http.Error(w, "you sent "+got, http.StatusUnauthorized)
		})}
		_, err := New(gcp.New(gcp.Config{AccessToken: "token", Transport: registry})).Describe(t.Context(), host+"/acme/worker:1")
		require.EqualError(t, err, host+" answers 401 Unauthorized")
		assert.Equal(t, want, got, host)
	}
}

func TestAnIndexIsDescribedByItsPlatformsAndKeepsItsOwnDigest(t *testing.T) {
	const tag = "localhost:5000/worker:1"
	client := New(gcp.New(gcp.Config{Anonymous: true, Transport: everyHost{served.New()}}))
	var index v1.ImageIndex = empty.Index
	for _, platform := range []v1.Platform{
		{OS: "unknown", Architecture: "unknown"}, {OS: "linux", Architecture: "arm64"}, {OS: "linux", Architecture: "amd64"},
	} {
		image, err := mutate.Config(empty.Image, v1.Config{Env: []string{"BUILT_FOR=" + platform.Architecture}})
		require.NoError(t, err)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Platform: &platform})
	}
	require.NoError(t, remote.WriteIndex(name.MustParseReference(tag), index, client.Options(t.Context())...))
	digest, err := index.Digest()
	require.NoError(t, err)

	found, err := client.Describe(t.Context(), tag)
	require.NoError(t, err)
	assert.Equal(t, []any{digest.String(), []string{"linux/arm64", "linux/amd64"}, "arm64"},
		[]any{found.Digest, found.Platforms, found.Variable("BUILT_FOR")})
	head, err := client.Digest(t.Context(), tag)
	require.NoError(t, err)
	assert.Equal(t, found.Digest, head)

	for _, absent := range []string{"localhost:5000/worker:2", "localhost:5000/other"} {
		_, err = client.Digest(t.Context(), absent)
		require.ErrorIs(t, err, ErrMissing)
	}
}

func TestALoginHelperThatHangsHoldsUpNoCaller(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"credsStore": "slow"}`), 0o600))
	helper := []byte("#!/bin/sh\nexec sleep 2\n")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "docker-credential-slow"), helper, 0o700)) //nolint:gosec // It is run.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	begun := time.Now()
	_, err := New(gcp.New(gcp.Config{Transport: everyHost{served.New()}})).Digest(ctx, "localhost:5000/worker:1")
	require.Error(t, err)
	assert.Less(t, time.Since(begun), 1500*time.Millisecond)
}

func TestALoginHelperThatIsNotInstalledBlocksNoPublicImage(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"credsStore": "not-installed"}`), 0o600))
	_, err := New(gcp.New(gcp.Config{Transport: everyHost{served.New()}})).Digest(t.Context(), "localhost:5000/worker:1")
	require.ErrorIs(t, err, ErrMissing)
}
