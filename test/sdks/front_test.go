//go:build interop

package sdks_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// front stands before the emulator, which the provider then takes for any other endpoint, and sees who calls.
type front struct {
	beforeLaunch func()

	mu sync.Mutex
	// launch is the header of the SDK's launch, and tokens are those of every call.
	launch http.Header
	tokens map[string]bool
}

func newFront(t *testing.T, w *world) *front {
	f := &front{tokens: map[string]bool{}}
	w.Env = nil
	for attribute, host := range map[string]string{"dataflow_endpoint": w.server.DataflowHost, "storage_endpoint": w.server.StorageHost} {
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			f.note(r)
			proxy.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		w.provider[attribute] = server.URL
	}
	return f
}

func (f *front) note(r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] = true
	if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs") {
		if f.launch = r.Header.Clone(); f.beforeLaunch != nil {
			f.beforeLaunch()
		}
	}
}

func (f *front) seen() (launch http.Header, tokens map[string]bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.launch, f.tokens
}
