//go:build interop

package sdks_test

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func (w *world) writeResources(resources object) {
	text, err := json.Marshal(object{"provider": object{"dataflow": w.provider}, "resource": resources})
	require.NoError(w.t, err)
	w.Write("main.tf.json", string(text))
}

func TestClassicTemplatesAreStagedAndLaunched(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		template := object{
			"gcs_path": "gs://bkt/templates/count", string(w.sdk): w.program(batch), "parameters": wordsInBucket, "max_num_workers": 3,
			"metadata": `{"name": "Count"}`,
		}
		if w.sdk == options.Java { // Uploading the JAR would take most of the time.
			template[options.Advanced] = object{"files_to_stage": []string{w.Write("small.jar", "small")}}
		}
		w.writeResources(object{
			"dataflow_classic_template": object{"it": template},
			"dataflow_classic_template_job": object{"it": object{
				"name": "count", "template_gcs_path": "${dataflow_classic_template.it.versioned_gcs_path}", "wait_until": "done",
			}},
		})
		assert.NotContains(t, w.Apply(), "Warning")
		content, _ := w.server.Object("gs://bkt/templates/count")
		file, err := templatefile.Parse(content)
		require.NoError(t, err)
		assert.Equal(t, "JOB_TYPE_BATCH", file.JobType)
		assert.Equal(t, 3, file.BuiltIn().MaxWorkers)
		_, staged := w.server.Object(file.StagedFile())
		assert.True(t, staged, file.StagedFile())

		require.NoError(t, w.server.PutObject("gs://bkt/templates/count", []byte("{}")))
		assert.Contains(t, w.Apply(), "0 added, 1 changed")
		restored, _ := w.server.Object("gs://bkt/templates/count")
		assert.Equal(t, content, restored)
		assert.Equal(t, []string{"DONE"}, w.states())
	})
}

func TestPythonThatDropsTheTemplateLocationSubmitsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, options.Python)
	file := w.Write("deaf.py", `import sys
import apache_beam as beam
with beam.Pipeline(argv=[a for a in sys.argv if "template_location" not in a]) as p:
    p | beam.Impulse()
`)
	w.writeResources(object{"dataflow_classic_template": object{"it": object{
		"gcs_path": "gs://bkt/deaf", "python": object{"file": file, "interpreter": testenv.Tool(t, "python")},
	}}})
	assert.Contains(t, w.Expect(1, "apply", "-auto-approve"), "--template_location did not reach Beam")
	assert.Empty(t, w.states())
}

// unpack writes an image's files to a folder, and returns its variables with their paths moved there.
func unpack(t *testing.T, reference string) (variables map[string]string) {
	ref, err := name.ParseReference(reference)
	require.NoError(t, err)
	image, err := remote.Image(ref)
	require.NoError(t, err)
	root := t.TempDir()
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		if path := filepath.Join(root, header.Name); header.Typeflag == tar.TypeDir {
			require.NoError(t, os.MkdirAll(path, header.FileInfo().Mode()))
		} else {
			content, err := io.ReadAll(archive)
			require.NoError(t, errors.Join(err, os.WriteFile(path, content, header.FileInfo().Mode())))
		}
	}
	config, err := image.ConfigFile()
	require.NoError(t, err)
	variables = map[string]string{}
	for _, entry := range config.Config.Env {
		variable, value, _ := strings.Cut(entry, "=")
		variables[variable] = strings.ReplaceAll(value, "/template", root+"/template")
	}
	return variables
}

// pythonProject has a package of its own, in a layout that needs installing, and a setup file that reads the readme.
func (w *world) pythonProject() object {
	w.Write("app/README.md", "Counts.")
	w.Write("app/setup.py", `import setuptools
setuptools.setup(name="count", version="1", long_description=open("README.md").read(), package_dir={"": "src"}, packages=["count"])`)
	w.Write("app/src/count/__init__.py", "")
	w.Write("app/src/count/steps.py", "def shout(word):\n    return word.upper()\n")
	w.Write("app/main.py", `import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from count.steps import shout
p = beam.Pipeline(options=PipelineOptions())
p | beam.Create(["a"]) | beam.Map(shout)
p.run()
`)
	return object{"file": "app/main.py", "setup_file": "app/setup.py"}
}

// Java and Go count words locally. Python stages its graph as under Google's launcher, which builds its package.
func TestABuiltImageRunsAsItsVariablesSay(t *testing.T) {
	eachSDK(t, func(t *testing.T, w *world) {
		program := w.program(batch)
		if delete(program, "jvm_args"); w.sdk == options.Python {
			program = w.pythonProject()
		}
		host := w.server.DataflowHost
		w.writeResources(object{"dataflow_flex_template": object{"it": object{"gcs_path": "gs://bkt/spec.json", "build": object{
			"repository": host + "/acme/count", "base_image": host + "/dataflow-templates-base/" + string(w.sdk) + "-template-launcher-base",
			string(w.sdk): program,
		}}}})
		assert.NotContains(t, w.Apply(), "Warning")
		spec, _ := w.server.Object("gs://bkt/spec.json")
		file, err := templatefile.Parse(spec)
		require.NoError(t, err)
		assert.Equal(t, strings.ToUpper(string(w.sdk)), file.Language)

		env, counts := unpack(t, file.Image), filepath.Join(w.Dir, "counts.txt")
		files := []string{"--input=" + w.Write("words.txt", words), "--output=" + counts}
		var command []string
		switch w.sdk {
		case options.Java:
			command = append([]string{"java", "-XX:TieredStopAtLevel=1", "-cp", env["FLEX_TEMPLATE_JAVA_CLASSPATH"],
				env["FLEX_TEMPLATE_JAVA_MAIN_CLASS"]}, files...)
		case options.Go:
			command = append([]string{env["FLEX_TEMPLATE_GO_BINARY"]}, files...)
		default:
			command = []string{
				testenv.Tool(t, "python"), env["FLEX_TEMPLATE_PYTHON_PY_FILE"], "--setup_file=" + env["FLEX_TEMPLATE_PYTHON_SETUP_FILE"],
				"--runner=DataflowRunner", "--project=test-project", "--region=europe-west1", "--temp_location=gs://bkt/tmp", "--no_auth",
				"--template_location=gs://bkt/graph", "--dataflow_endpoint=http://" + strings.Replace(host, "127.0.0.1", "localhost", 1),
			}
		}
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		cmd.Dir = t.TempDir()
		cmd.Env = append(os.Environ(), "PYTHONPATH="+env["PYTHONPATH"], "STORAGE_EMULATOR_HOST=http://"+w.server.StorageHost)
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		if w.sdk != options.Python {
			assert.Contains(t, w.Read("counts.txt"), "be: 2")
			return
		}
		graph, _ := w.server.Object("gs://bkt/graph")
		assert.Contains(t, string(graph), "workflow.tar.gz")
	})
}
