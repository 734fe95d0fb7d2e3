// Package testenv keeps tests away from Google and gives them their tools and an emulator.
package testenv

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Main runs a package's tests with every route to Google pointed at a loopback stub, and fails if one was used.
func Main(m *testing.M) {
	os.Exit(Isolated(m.Run))
}

// Isolated is Main for any function that returns an exit status.
func Isolated(run func() int) int {
	var strays sync.Map
	stub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			strays.Store(r.Host, true)
		}
		http.Error(w, "tests have no Google Cloud", http.StatusForbidden)
	}))
	defer stub.Close()
	dir, err := os.MkdirTemp("", "testenv")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A leftover harms no test.

	originalEnviron = os.Environ()
	for _, variable := range originalEnviron {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"GOOGLE_", "GCLOUD_", "CLOUDSDK_", "DATAFLOW_EMULATOR_", "STORAGE_EMULATOR_"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	host := stub.Listener.Addr().String()
	for name, value := range map[string]string{
		"GCE_METADATA_HOST": host, "GCE_METADATA_IP": host, "GCE_METADATA_ROOT": host, "NO_GCE_CHECK": "true",
		"HTTPS_PROXY": stub.URL, "https_proxy": stub.URL, "NO_PROXY": "localhost,127.0.0.1", "no_proxy": "localhost,127.0.0.1",
		"JAVA_TOOL_OPTIONS":              "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=" + host[strings.LastIndex(host, ":")+1:],
		"GOOGLE_APPLICATION_CREDENTIALS": filepath.Join(dir, "no-credentials.json"),
		"CLOUDSDK_CONFIG":                filepath.Join(dir, "gcloud"),
		"CHECKPOINT_DISABLE":             "1",
		"TF_CLI_CONFIG_FILE":             os.DevNull,
	} {
		_ = os.Setenv(name, value)
	}

	status := run()
	for host := range strays.Range {
		fmt.Fprintln(os.Stderr, "FAIL: something tried to reach", host)
		status = 1
	}
	return status
}
