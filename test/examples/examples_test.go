// Package examples_test applies the examples to the emulator.
package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var examples = filepath.Join(testenv.Root(), "examples")

// start returns an empty workspace beside the example pipelines, as each example's folder is.
func start(t *testing.T) (*testenv.Workspace, *emulator.Server) {
	t.Parallel()
	server := testenv.Emulator(t, emulator.Settings{})
	require.NoError(t, server.Seed(filepath.Join(examples, "storage")))
	w := testenv.NewWorkspace(t, server.Environ()...)
	require.NoError(t, os.Symlink(filepath.Join(examples, "pipelines"), filepath.Join(w.Dir, "../pipelines")))
	return w, server
}

func open(t *testing.T, name string) (*testenv.Workspace, *emulator.Server) {
	w, server := start(t)
	require.NoError(t, os.CopyFS(w.Dir, os.DirFS(filepath.Join(examples, name))))
	return w.Init(), server
}

func read(t *testing.T, pattern string) (text string) {
	files, _ := filepath.Glob(filepath.Join(testenv.Root(), pattern))
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		text += string(content)
	}
	return text
}

func TestAccEveryExampleIsValid(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(examples, "*/main.tf"))
	require.NotEmpty(t, files)
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		t.Run(name, func(t *testing.T) {
			w, _ := open(t, name)
			assert.NotContains(t, w.Run("validate"), "Warning")
		})
	}
}

func TestAccTemplateExamples(t *testing.T) {
	for name, jobs := range map[string]int{"pubsub-to-bigquery": 1, "yaml": 1, "fleet": 3} {
		t.Run(name, func(t *testing.T) {
			w, server := open(t, name)
			assert.NotContains(t, w.Apply(), "Warning")
			assert.Len(t, server.Jobs(), jobs)
			w.Run("destroy", "-auto-approve")
		})
	}
}

func TestAccModuleTest(t *testing.T) {
	w, _ := open(t, "module-test")
	assert.Contains(t, w.Run("test"), "3 passed, 0 failed")
}

func TestAccSafeRelease(t *testing.T) {
	w, server := open(t, "safe-release")
	script := w.Command()
	script.Env = append(script.Env, "TERRAFORM="+script.Path)
	script.Path, script.Args = filepath.Join(examples, "safe-release/bad-release.sh"), []string{"bad-release.sh"}
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "NullPointerException")
	assert.Len(t, server.Jobs(), 3)
	assert.Contains(t, w.Run("test"), "3 passed, 0 failed")
}

// The programs in the snippets cannot run, so those are only planned.
func TestAccReferenceSnippets(t *testing.T) {
	w, _ := start(t)
	w.Write("main.tf", read(t, "examples/provider/*.tf")+read(t, "examples/resources/*template_job/*.tf")+
		read(t, "examples/resources/*snapshot/*.tf")+read(t, "examples/data-sources/*/*.tf"))
	assert.Contains(t, w.Init().Apply(), `required_parameters = [ "subscription", ]`)
	w.Write("reports/backfill.py", "")
	w.Write("reports/daily.py", "")
	w.Write("programs.tf", read(t, "examples/resources/*batch*/*.tf")+read(t, "examples/resources/*streaming*/*.tf")+
		read(t, "examples/resources/*template/*.tf"))
	assert.NotContains(t, w.Expect(2, "plan", "-detailed-exitcode"), "Warning")
}

func TestAccResourcesInTheGuidesAreValid(t *testing.T) {
	w, _ := start(t)
	text := regexp.MustCompile(`google_\w+\.\w+\.id`).ReplaceAllString(read(t, "README.md")+read(t, "templates/guides/*"), `"id"`)
	blocks := regexp.MustCompile(`(?ms)^resource "dataflow_.*?^}\n`).FindAllString(text, -1)
	require.NotEmpty(t, blocks)
	config := testenv.Requirements
	for _, block := range blocks {
		config += block
	}
	w.Write("main.tf", config)
	w.Init().Run("validate")
}
