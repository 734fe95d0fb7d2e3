package provider

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

var (
	update = flag.Bool("update", false, "rewrite the golden schema")
	record = flag.String("record", "", "record the states of this `version` in testdata/states")
)

func describe(prefix string, attributes []*tfprotov6.SchemaAttribute) (lines []string) {
	for _, a := range attributes {
		line, kind := prefix+"."+a.Name, a.ValueType().String()
		if a.NestedType != nil {
			lines, kind = append(lines, describe(line, a.NestedType.Attributes)...), a.NestedType.Nesting.String()
		}
		traits := map[string]bool{"required": a.Required, "optional": a.Optional, "computed": a.Computed, "sensitive": a.Sensitive,
			"write-only": a.WriteOnly}
		maps.DeleteFunc(traits, func(_ string, has bool) bool { return !has })
		lines = append(lines, fmt.Sprint(line, " ", strings.ReplaceAll(kind, "tftypes.", ""), " ", slices.Sorted(maps.Keys(traits))))
	}
	return lines
}

func TestGoldenSchema(t *testing.T) {
	var lines []string
	for prefix, group := range map[string]map[string]*tfprotov6.Schema{
		"provider.": {"dataflow": schemas().Provider}, "": schemas().ResourceSchemas, "data.": schemas().DataSourceSchemas,
		"list.": schemas().ListResourceSchemas,
	} {
		for name, schema := range group {
			lines = append(append(lines, fmt.Sprint(prefix, name, " version ", schema.Version)), describe(prefix+name, schema.Block.Attributes)...)
			for _, nested := range schema.Block.BlockTypes {
				lines = append(lines, describe(prefix+name+"."+nested.TypeName, nested.Block.Attributes)...)
			}
		}
	}
	for name, action := range schemas().ActionSchemas {
		lines = append(lines, describe("action."+name, action.Schema.Block.Attributes)...)
	}
	slices.Sort(lines)
	const golden = "testdata/schema.txt"
	text := strings.Join(lines, "\n") + "\n"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(text), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), text, "the public surface changed; if that is meant, run this test with -update")
}

// An apply that is killed before an upgrade is finished after it, by this label.
func TestTheConfigLabelIsStable(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.classicStreaming().launched()
		assert.Equal(t, "v2-9563a3a8e647-4af15b1ce8cc-47cea4d22ba49fa0b04f5eb75cb5a108", w.newest().Labels["tf-config"])
	})
}

// goldenShell has the files that the golden configurations name.
func goldenShell(t *testing.T, dir string) shell {
	config, err := os.ReadFile(filepath.Join(dir, "jobs.tf"))
	require.NoError(t, err)
	s := newShell(t, string(config))
	s.put("gs://bkt/pipeline.jar", string(jarBytes("first", time.Time{})))
	return s
}

// recordStates applies the version's jobs.tf, and keeps the state with what the service then says of each job and snapshot.
func recordStates(t *testing.T, dir string) {
	s := goldenShell(t, dir)
	s.Write("java", testenv.FakeJava)
	s.Apply()
	answers := map[string]any{}
	for _, job := range s.Jobs() {
		answers[job.Id] = s.mustOutside(http.MethodGet, "/jobs/"+job.Id, nil)
		for _, id := range s.readySnapshots(job) {
			answers[id] = s.mustOutside(http.MethodGet, "/snapshots/"+id, nil)
		}
	}
	text, err := json.MarshalIndent(answers, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "answers.json"), append(text, '\n'), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "state.json"), []byte(s.Read("terraform.tfstate")), 0o644))
}

func TestAccGoldenStates(t *testing.T) {
	if *record != "" {
		recordStates(t, filepath.Join("testdata/states", *record))
		return
	}
	t.Parallel()
	dirs, _ := filepath.Glob("testdata/states/*")
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			s := goldenShell(t, dir)
			read := func(name string) []byte {
				content, err := os.ReadFile(filepath.Join(dir, name))
				require.NoError(t, err)
				return content
			}
			var answers map[string]json.RawMessage
			require.NoError(t, json.Unmarshal(read("answers.json"), &answers))
			service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if path.Base(r.URL.Path) == "jobs" { // A finished batch job has had no later run.
					_, _ = w.Write([]byte("{}"))
					return
				}
				assert.Contains(t, answers, path.Base(r.URL.Path), "%s %s", r.Method, r.URL)
				_, _ = w.Write(answers[path.Base(r.URL.Path)])
			}))
			defer service.Close()
			s.Env = append(s.Env, "DATAFLOW_EMULATOR_HOST="+service.Listener.Addr().String())
			s.Write("terraform.tfstate", string(read("state.json")))
			addresses := s.Run("state", "list")
			for _, kind := range []string{classic, flex, batch, streaming, "dataflow_snapshot"} {
				assert.Contains(t, addresses, kind+".")
			}
			assert.NotContains(t, s.Run("plan", "-detailed-exitcode"), "Warning")
		})
	}
}
