package provider

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

// withoutEachField returns a copy of the object for each field at any depth, lacking that field.
func withoutEachField(value any) (variants []any) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			lacking := maps.Clone(value)
			delete(lacking, key)
			variants = append(variants, lacking)
			for _, variant := range withoutEachField(child) {
				changed := maps.Clone(value)
				changed[key] = variant
				variants = append(variants, changed)
			}
		}
	case []any:
		if len(value) > 0 { // The first element stands for the rest.
			for _, variant := range withoutEachField(value[0]) {
				variants = append(variants, append([]any{variant}, value[1:]...))
			}
		}
	}
	return variants
}

// TestRealBodies imports jobs as the service and the SDKs really described them. Whatever field an answer then
// leaves out, neither the import nor a later refresh may lead to a restart.
func TestRealBodies(t *testing.T) {
	t.Parallel()
	for file, kind := range map[string]string{
		"recorded/classic/get_done_view_all.json": classic, "recorded/classic/get_running.json": classic, "recorded/classic/get_pending.json": classic,
		"recorded/flex-batch/get_running.json": flex, "recorded/flex-batch/get_queued.json": flex,
		"recorded/flex-streaming-secondhand/get_running.json": flex, "recorded/flex-streaming-secondhand/get_replacement_running.json": flex,
		"submitted/go-batch.json": batch, "submitted/py-batch.json": batch,
		"submitted/go-streaming-update.json": streaming, "submitted/py-streaming-update.json": streaming, "submitted/py-snapshot.json": streaming,
	} {
		t.Run(filepath.Base(filepath.Dir(file))+"/"+filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(testenv.Reference(t, file))
			require.NoError(t, err)
			var body map[string]any
			require.NoError(t, json.Unmarshal(text, &body))
			body["name"] = "orders"
			delete(body, "steps")
			if strings.HasPrefix(file, "submitted") {
				body["currentState"] = "JOB_STATE_RUNNING"
			}
			synctest.Test(t, func(t *testing.T) { checkRealBody(t, kind, body) })
		})
	}
}

func checkRealBody(t *testing.T, kind string, body map[string]any) {
	const id = "2026-01-01_00_00_00-1"
	w := newWorld(t)
	serving := func(body any) {
		text, _ := json.Marshal(body)
		w.intercept = func(request *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
			require.Equal(t, http.MethodGet, request.Method)
			return answer(200, string(text)), nil
		}
	}
	serving(body)
	c := w.resource(kind, values{"name": "orders"})
	require.Equal(t, report{}, c.importJob(id))

	// The configuration is what the import found, plus the source, as -generate-config-out would have it.
	c.provider["default_options"] = nil
	c.set(map[string]values{
		classic: {"template_gcs_path": cmp.Or(c.state.Text("template_gcs_path"), "gs://bkt/classic-batch")}, flex: {"container_spec_gcs_path": "gs://bkt/flex-batch"},
		batch: {"java": w.javaProgram()}, streaming: {"java": w.javaProgram()},
	}[kind]).set(values{"parameters": c.state.Map("parameters"), "skip_rules": []string{"storage-path", "temp-location", "subnetwork", "service-account", "subnetwork-region"}})
	for name := range c.state {
		if options.Lookup(name) != nil && c.state.Text(name) != "" {
			c.config[name] = c.state.Text(name)
		}
	}
	c.mustApply("none")
	recorded := c.instance

	variants := withoutEachField(body)
	t.Logf("%d variants", len(variants))
	for _, variant := range variants {
		serving(variant)
		c.instance = recorded
		c.requireSettled()
		if r := c.importJob(id); r.errors != "" {
			assert.Contains(t, r.errors, "without its name")
			continue
		}
		p := c.plan()
		require.Empty(t, p.errors)
		require.Contains(t, []string{"none", "scale"}, p.action(), p.warnings)
	}
}
