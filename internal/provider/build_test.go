package provider

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

const (
	flexBuild, classicBuild = "dataflow_flex_template", "dataflow_classic_template"

	published  = "gs://bkt/built/orders"
	repository = "localhost:5000/acme/orders"
	javaBase   = "localhost:5000/dataflow-templates-base/java17-template-launcher-base"
	described  = `{"name": "Orders", "streaming": true, "parameters": [{"name": "version", "label": "Version", "helpText": "Any."}]}`
)

func zipOf(files map[string]string) []byte {
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		writer, _ := archive.Create(name)
		_, _ = io.WriteString(writer, files[name])
	}
	_ = archive.Close()
	return jar.Bytes()
}

func rewriteJar(t *testing.T, jar, code string) {
	require.NoError(t, os.WriteFile(jar, jarBytes(code, time.Now()), 0o600))
}

func imageBuild(changes values) values {
	return values{"build": values{"repository": repository, "base_image": javaBase}.with(changes)}
}

func (w *world) builtFlex(t *testing.T) (c *core, jar string) {
	jar = writeFile(t, "orders.jar", jarBytes("first", time.Time{}))
	config := values{"gcs_path": published, "metadata": described}
	return w.resource(flexBuild, config.with(imageBuild(values{"java": values{"jar": jar, "main_class": "Main"}}))), jar
}

// stagesTemplate is a program whose file differs at each run, as the SDKs' do.
func stagesTemplate(p *scripted) error {
	p.mu.Lock()
	p.commands = append(p.commands, p.cmd)
	staged := fmt.Sprint("bkt/staged/", len(p.commands), ".jar")
	p.mu.Unlock()
	p.put("gs://"+staged, "code")
	p.put(p.flag("templateLocation"), `{"type": "JOB_TYPE_STREAMING", "steps": [{"name": "read"}], "environment": {"sdkPipelineOptions":
		{"options": {"version": null}}, "workerPools": [{"packages": [{"location": "storage.googleapis.com/`+staged+`"}]}]}}`)
	return nil
}

func (w *world) builtClassic(t *testing.T) (c *core, jar string) {
	w.script, jar = stagesTemplate, writeFile(t, "orders.jar", jarBytes("first", time.Time{}))
	return w.resource(classicBuild, values{"gcs_path": published, "metadata": described, "java": values{
		"jar": jar, "executable": os.Args[0], "env": values{"GOOGLE_APPLICATION_CREDENTIALS": "own.json"},
	}}), jar
}

func eachTemplate(t *testing.T, test func(t *testing.T, c *core, jar string)) {
	t.Parallel()
	kinds := map[string]func(*world, *testing.T) (*core, string){"flex": (*world).builtFlex, "classic": (*world).builtClassic}
	for kind, built := range kinds {
		t.Run(kind, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) { c, jar := built(w, t); test(t, c, jar) })
		})
	}
}

func (c *core) versioned() string { return c.state.Text("versioned_gcs_path") }

// publish applies a template that has a change to make, and returns the plan.
func (c *core) publish() *plan { c.t.Helper(); return c.mustApply("") }

func (c *core) copyAttribute() string {
	return map[string]string{flexBuild: "container_spec_gcs_path", classicBuild: "template_gcs_path"}[c.kind]
}

func (c *core) jobOfTemplate() *core {
	kind := map[string]string{flexBuild: flex, classicBuild: classic}[c.kind]
	return c.resource(kind, base().with(values{c.copyAttribute(): c.versioned()})).launched()
}

// applyWith applies a template and its job as one run of Terraform does, and returns the job's plan and the diagnostics of its apply.
func (c *core) applyWith(job *core) (*plan, report) {
	first := c.plan()
	require.Empty(c.t, first.errors)
	if job.knownAtApply = nil; first.values.Unknown("versioned_gcs_path") {
		job.knownAtApply = []string{c.copyAttribute()}
	}
	second := job.plan()
	require.Empty(c.t, c.applyPlan(first).errors)
	job.knownAtApply = nil
	second.finalConfig = job.parse(job.kind, job.set(values{c.copyAttribute(): c.versioned()}).config)
	return second, job.applyPlan(second)
}

func (w *world) object(url string) string {
	content, _ := w.Object(url)
	return string(content)
}

func (w *world) deleteObject(url string) {
	_, _ = call(w.RoundTrip, "DELETE", "http://storage/storage/v1/b/bkt/o/"+strings.TrimPrefix(url, "gs://bkt/"), nil) // It has no answer.
	require.Empty(w.t, w.object(url))
}

func (w *world) reference(text string) name.Reference {
	ref, err := name.ParseReference(text)
	require.NoError(w.t, err)
	return ref
}

// unpack returns the files of the image that a template has built, and its configuration.
func (c *core) unpack() (files map[string]string, config v1.Config) {
	image, err := remote.Image(c.reference(c.state.Text("image")), remote.WithTransport(c.world))
	require.NoError(c.t, err)
	files = map[string]string{}
	for archive := tar.NewReader(mutate.Extract(image)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(c.t, err)
		if content, _ := io.ReadAll(archive); header.Typeflag == tar.TypeReg {
			files[header.Name] = string(content)
		}
	}
	file, err := image.ConfigFile()
	require.NoError(c.t, err)
	return files, file.Config
}

func (w *world) pushes() int {
	return len(slices.DeleteFunc(w.Requests(), func(r emulator.Request) bool {
		return r.Call != emulator.CallRegistry || r.Method == http.MethodGet || r.Method == http.MethodHead
	}))
}

func TestNewCodeRedeploysItsJobInTheSameApply(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		job, first := c.jobOfTemplate(), c.versioned()
		assert.Equal(t, c.object(published), c.object(first))

		rewriteJar(t, jar, "first")
		c.requireSettled()
		require.NoError(t, os.Remove(jar))
		c.requireUntracked("orders.jar")

		rewriteJar(t, jar, "second")
		_, r := c.applyWith(job)
		require.Empty(t, r.errors)
		assert.Equal(t, "UPDATED RUNNING", c.states())
		assert.Equal(t, c.object(published), c.object(c.versioned()))
		assert.NotEqual(t, c.object(published), c.object(first))
		c.requireSettled()
		job.requireSettled()

		last := c.versioned()
		require.Empty(t, c.destroy().errors)
		assert.Empty(t, c.object(published)+c.object(published+"_metadata"))
		assert.NotEmpty(t, c.object(first))
		assert.NotEmpty(t, c.object(last))
	})
}

func TestNewMetadataIsCheckedBeforeTheJobStops(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		job, runs := c.jobOfTemplate().set(values{"update_strategy": "drain"}), len(c.commands)+c.pushes()
		require.NoError(t, os.Remove(jar))
		c.set(values{"metadata": strings.Replace(described, `[{`, `[{"name": "table", "label": "Table", "helpText": "Any."}, {`, 1)})
		_, r := c.applyWith(job)
		assert.Contains(t, r.errors, "requires the parameter `table`")
		assert.NotContains(t, r.errors, "source_version")
		assert.Equal(t, "RUNNING", c.states())
		assert.Equal(t, runs, len(c.commands)+c.pushes(), "nothing was built")
	})
}

func TestABadReleaseOfATemplateIsRolledBackAndItsRevertRestartsNothing(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		job, first := c.jobOfTemplate(), c.versioned()
		job.set(values{"health_check": values{"on_failure": "roll_back"}}).mustApply("none")
		rewriteJar(t, jar, "bad")
		require.NoError(t, c.SetHealth(emulator.Health{Job: "orders", Next: true, Times: 1, Error: "NullPointerException"}))
		_, r := c.applyWith(job)
		assert.Contains(t, r.errors, "NullPointerException")
		assert.Equal(t, "UPDATED UPDATED RUNNING", c.states())
		launches := slices.DeleteFunc(c.Requests(), func(r emulator.Request) bool { return r.Call != emulator.CallLaunch })
		assert.Contains(t, fmt.Sprint(launches[len(launches)-1]), filepath.Base(first))

		rewriteJar(t, jar, "first")
		c.pushImage(javaBase, "other")
		_, r = c.applyWith(job)
		require.Empty(t, r.errors)
		assert.Equal(t, first, c.versioned())
		assert.Equal(t, "UPDATED UPDATED RUNNING", c.states())
	})
}

func TestADamagedTemplateIsRestoredAndRestartsNothing(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		c.publish()
		job, versioned := c.jobOfTemplate(), c.versioned()
		alter := func(url string) { c.put(url, `{"image": "other", "sdkInfo": {"language": "GO"}}`) }
		targets := [][]string{{published}, {versioned}, {published, versioned}}
		if c.kind == classicBuild {
			targets = append(targets, []string{published + "_metadata"}, []string{versioned + "_metadata"})
		}
		for _, damage := range []func(string){c.deleteObject, alter} {
			for _, urls := range targets {
				before, runs := c.object(urls[0]), len(c.commands)
				for _, url := range urls {
					damage(url)
				}
				assert.Contains(t, c.plan().warnings, "Template will be restored")
				p, _ := c.applyWith(job)
				assert.Equal(t, "empty", p.action(), urls)
				assert.Equal(t, versioned, c.versioned())
				assert.Equal(t, c.object(published), c.object(versioned))
				if len(urls) == 1 || c.kind == flexBuild {
					assert.Equal(t, before, c.object(urls[0]))
					assert.Len(t, c.commands, runs)
				}
				c.requireSettled()
				job.requireSettled()
			}
		}
		job.set(values{"health_check": values{"on_failure": "roll_back"}}).set(second)
		assert.NotContains(t, job.plan().warnings, "no way back")
		assert.Equal(t, "RUNNING", c.states())
	})
}

func TestALostImageIsPushedAgainUnderItsTag(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		c.publish()
		job, image, digest := c.jobOfTemplate(), c.state.Text("image"), c.state.Text("image_digest")
		w.pushImage(image, "other")
		p, _ := c.applyWith(job)
		assert.Equal(t, "empty", p.action())
		assert.Equal(t, digest, c.state.Text("image_digest"))
		c.requireSettled()

		for _, gone := range []string{image, repository + "@" + digest} {
			w.deleteImage(gone)
		}
		rewriteJar(t, jar, "first")
		p, _ = c.applyWith(job)
		assert.Equal(t, "empty", p.action())
		assert.Equal(t, image, c.state.Text("image"))
		files, _ := c.unpack()
		assert.Contains(t, files, "template/orders.jar")
		c.requireSettled()
		job.requireSettled()
	})
}

func TestATemplateIsHeldToTheContentOfItsPlan(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		before := c.object(published)
		rewriteJar(t, jar, "reviewed")
		p := c.plan()
		rewriteJar(t, jar, "unreviewed")
		assert.Contains(t, c.applyPlan(p).errors, "Program changed since the plan")
		assert.Equal(t, before, c.object(published))

		p = c.set(values{"source_version": "2"}).plan()
		rewriteJar(t, jar, "built by the apply")
		require.Empty(t, c.applyPlan(p).errors)
		assert.NotEqual(t, before, c.object(published))
		rewriteJar(t, jar, "does not count")
		c.requireSettled()
	})
}

func TestRespellingATemplateKeepsItsCopy(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		c.publish()
		before := c.state
		saved := "\uFEFF" + strings.NewReplacer(", ", ",\r\n", "helpText", "help_text", "true", `"true"`).Replace(described) + "\r\n"
		c.set(values{"source_version": "1"}).publish()
		for _, change := range []values{{"metadata": saved}, {"gcs_path": published + " "}, {"source_version": nil}} {
			assert.Equal(t, before["versioned_gcs_path"], c.set(change).publish().values["versioned_gcs_path"], change)
		}
		for _, name := range []string{"metadata", "gcs_path", "triggers", "java", "build"} {
			if before[name].Type() != nil {
				c.knownAtApply = []string{name}
				require.Empty(t, c.apply().errors, name)
			}
		}
		assert.Equal(t, before.Text("generation"), c.state.Text("generation"))
	})
}

func TestATemplateMovesAndSurvivesTheDestroyOfItsPredecessor(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		c.publish()
		c.set(values{"gcs_path": published + "-2"}).publish()
		assert.Empty(t, c.object(published)+c.object(published+"_metadata"))
		assert.LessOrEqual(t, len(c.commands), 1)

		successor, planned := c.resource(c.kind, c.config), c.set(nil)
		planned.config = nil
		destroy := planned.plan()
		time.Sleep(time.Second)
		successor.publish()
		require.Empty(t, planned.applyPlan(destroy).errors)
		successor.requireSettled()
	})
}

func TestAnImportedTemplateIsBuiltByTheNextApply(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		assert.Contains(t, c.importJob(published).errors, "does not exist")
		c.publish()
		imported := c.resource(c.kind, c.config)
		require.Empty(t, imported.importJob(published).errors)
		imported.publish()
		assert.NotEmpty(t, c.object(imported.versioned()))
	})
}

func TestAnUnchangedImageIsNotPushed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		c.publish()
		files, config := c.unpack()
		assert.Equal(t, map[string]string{"template/orders.jar": string(jarBytes("first", time.Time{}))}, files)
		assert.Equal(t, []string{"FLEX_TEMPLATE_JAVA_CLASSPATH=/template/*", "FLEX_TEMPLATE_JAVA_MAIN_CLASS=Main"}, config.Env)
		assert.Equal(t, []string{"/opt/google/dataflow/java_template_launcher"}, config.Entrypoint)

		pushes, versioned := w.pushes(), c.versioned()
		require.NoError(t, os.Chtimes(jar, time.Now(), time.Now()))
		c.set(values{"triggers": values{"again": "1"}}).publish()
		elsewhere, _ := w.builtFlex(t)
		elsewhere.publish()
		assert.Equal(t, pushes, w.pushes())
		assert.Equal(t, []string{versioned, versioned}, []string{c.versioned(), elsewhere.versioned()})

		w.pushImage(javaBase, "other")
		c.requireSettled()
		c.set(values{"triggers": values{"again": "2"}}).publish()
		assert.NotEqual(t, versioned, c.versioned())
	})
}

func TestBadInputForAnImageLeavesTheTemplate(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		c.publish()
		good, before := c.config, w.object(published)
		java := func(content []byte, mainClass any) values {
			return values{"java": values{"jar": writeFile(t, "bad.jar", content), "main_class": mainClass}}
		}
		newer := java(zipOf(map[string]string{"Main.class": "\xca\xfe\xba\xbe\x00\x00\x00\x41"}), "Main")
		classes := filepath.Dir(writeFile(t, "M.class", nil))
		valid := java(jarBytes("other", time.Time{}), "Main")
		for text, change := range map[string]values{
			"names no Main-Class":        imageBuild(java(jarBytes("other", time.Time{}), nil)),
			"There is no class a.Typo":   imageBuild(java(jarBytes("other", time.Time{}), "a.Typo")),
			"cannot be read as a JAR":    imageBuild(java([]byte("text"), "Main")),
			"compiled for Java 21":       imageBuild(newer.with(values{"base_image": "JAVA17"})),
			"has no launcher for Java":   imageBuild(valid.with(values{"base_image": "PYTHON3"})),
			"none of gcloud's names":     imageBuild(valid.with(values{"base_image": "JAVA18"})),
			"Cannot read the base image": imageBuild(valid.with(values{"base_image": repository + ":absent"})),
			"is for linux/amd64":         imageBuild(valid.with(values{"architecture": "arm64"})),
			"with no scheme and no tag":  imageBuild(valid.with(values{"repository": repository + ":1"})),
			"not of the form HOST/PATH":  imageBuild(valid.with(values{"repository": "acme/orders"})),
			"does not exist":             imageBuild(values{"java": values{"jar": jar + "-2.jar"}}),
			"is no program for linux":    imageBuild(values{"go": values{"binary": jar}}),
			"and the image is for linux": imageBuild(values{"go": values{"binary": os.Args[0]}, "architecture": otherArchitecture()}),
			"exclude each other":         {"image": repository + ":1"},
			"Set `sdk_language`":         {"image": repository + ":1", "build": nil},
			"with a name after":          {"gcs_path": "gs://bkt/built/"},
			"The bucket absent does not": {"gcs_path": "gs://absent/orders"},
			"has no method `main`":       imageBuild(java(zipOf(map[string]string{"Main.class": classWith("other")}), "Main")),
			"is a folder":                imageBuild(values{"java": values{"jar": jar, "class_path": []string{classes}}}),
			"It is empty":                {"metadata": "\n"},
			"not a JSON object":          {"metadata": "null"},
			"write file(":                {"metadata": "metadata.json"},
			"line 2":                     {"metadata": "{\n,"},
			"must be RE2":                {"metadata": `{"name": "a", "parameters": [{"name": "b", "regexes": ["(?!goog).*"]}]}`},
		} {
			c.config = good.with(change)
			assert.Equal(t, 1, strings.Count(c.mustFail(text).errors, "\n"), text)
			assert.Equal(t, before, w.object(published))
		}

		c.config = good
		rewriteJar(t, jar, "second")
		w.intercept = func(r *http.Request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Method == http.MethodPost {
				refused := answer(http.StatusForbidden, `{"errors": [{"code": "DENIED", "message": "uploadArtifacts denied"}]}`)
				refused.Request = r
				return refused, nil
			}
			return send()
		}
		c.mustFail("Cannot push the image", "uploadArtifacts denied", "Artifact Registry Writer")
		assert.Equal(t, before, w.object(published))
		w.intercept = nil
		c.publish()

		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallRegistry, Status: http.StatusForbidden})
		p := c.plan()
		assert.Equal(t, "empty", p.action())
		assert.Contains(t, p.warnings, "Cannot check the template")
	})
}

func TestAPythonImageHasItsModulesAndNothingElse(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		dir := t.TempDir()
		for name, content := range map[string]string{
			"app/main.py": "import helper\nfrom orders import parse\n", "app/helper.py": "", "app/orders/__init__.py": "", "app/orders/parse.py": "",
			"app/orders/_version.py": "", "app/orders/__pycache__/parse.pyc": "", "app/README.md": "", "app/key.json": "", "app/.env": "",
			"app/setup.py": "setup(packages=find_packages())", "app/terraform.tfstate": "", "app/sql/a.sql": "",
			"shared/common/__init__.py": "",
		} {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
		python := values{"working_dir": dir, "file": "app/main.py", "paths": []string{"app/sql/", "shared/common ", ""}}
		w.pushImage(javaBase, "with no launcher")
		c := w.resource(flexBuild, values{"gcs_path": published}.with(imageBuild(values{"python": python})))
		assert.Contains(t, c.publish().warnings, "Modules will not reach the workers")

		python["setup_file"] = "app/setup.py"
		assert.Contains(t, c.publish().warnings, "helper.py is in the launcher's image")
		setup := "setup(packages=find_packages(), py_modules=['helper'], install_requires=['pandas'])"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "app/setup.py"), []byte(setup), 0o600))
		assert.Empty(t, c.publish().warnings)
		files, config := c.unpack()
		assert.Equal(t, strings.Fields("README.md common/__init__.py helper.py main.py orders/__init__.py orders/_version.py orders/parse.py "+
			"setup.py sql/a.sql"), strings.Fields(strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(files)), " "), "template/", "")))
		assert.Equal(t, []string{"FLEX_TEMPLATE_PYTHON_PY_FILE=/template/main.py", "FLEX_TEMPLATE_PYTHON_SETUP_FILE=/template/setup.py"},
			config.Env)

		require.NoError(t, os.WriteFile(filepath.Join(dir, "app/README.md"), []byte("new"), 0o600))
		c.requireSettled()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "app/sql/a.sql"), []byte("new"), 0o600))
		c.publish()
		assert.Contains(t, c.set(imageBuild(values{"python": python, "base_image": "PYTHON3"})).plan().warnings, "Dependencies are not installed")

		c.set(imageBuild(values{"python": values{"working_dir": dir, "file": "app/orders/parse.py", "paths": []string{"app/orders"}}})).publish()
		_, config = c.unpack()
		assert.Equal(t, []string{"FLEX_TEMPLATE_PYTHON_PY_FILE=/template/orders/parse.py", "PYTHONPATH=/template"}, config.Env)
	})
}

func TestAClassicTemplateIsJudgedByItsObject(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtClassic(t)
		c.publish()
		before := w.object(published)
		rewriteJar(t, jar, "second")
		for text, script := range map[string]func(*scripted) error{
			"exited normally":        func(*scripted) error { return nil },
			"Missing option":         func(p *scripted) error { p.log("Missing option"); return errors.New("exit status 1") },
			"cannot be used":         func(p *scripted) error { p.put(p.flag("templateLocation"), "{"); return nil },
			"Program launched a job": func(p *scripted) error { p.submit("stray", "--labels={}"); return p.wait() },
			"time limit was reached": (*scripted).wait,
		} {
			w.script = script
			r := c.mustFail(text)
			assert.False(t, strings.Contains(r.errors, "What it wrote") && strings.Contains(r.errors, "wrote nothing"), r.errors)
			assert.Equal(t, before, w.object(published))
		}
		for warning, then := range map[string]func(*scripted) error{
			"Program was stopped after": (*scripted).wait,
			"Program failed after":      func(*scripted) error { return errors.New("exit status 1") },
		} {
			w.script = func(p *scripted) error { return errors.Join(stagesTemplate(p), then(p)) }
			r := c.set(values{"triggers": values{"case": warning}}).apply()
			require.Empty(t, r.errors)
			assert.Contains(t, r.warnings, warning)
			assert.Empty(t, w.object((&scripted{cmd: w.commands[len(w.commands)-1]}).flag("templateLocation")), "the draft is removed")
		}
	})
}

func TestAClassicTemplateSharesTheOptionsAndRulesOfPrograms(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, _ := w.builtClassic(t)
		require.NoError(t, w.SetLifecycle("bkt", `{"rule": [{"action": {"type": "Delete"}, "condition": {"age": 7}}]}`))
		c.set(values{"streaming": false, "max_num_workers": 3, "parameters": values{"table": "a"}})
		c.set(values{"parameters_wo": values{"key": "hunter2-secret"}})
		assert.Contains(t, c.publish().warnings, "at 7 days. After that the template is broken")
		assert.Subset(t, w.commands[0].Args, []string{"--maxNumWorkers=3", "--table=a", "--key=hunter2-secret", "--tempLocation=gs://bkt/tmp"})
		assert.NotContains(t, fmt.Sprint(c.state, decodePrivate(c.private)), "hunter2")

		c.provider["default_labels"] = values{"team": "data"}
		c.requireSettled()
		c.set(values{"max_num_workers": 4}).publish()
		assert.Len(t, w.commands, 2)
		w.deleteObject("gs://bkt/staged/2.jar")
		assert.Contains(t, c.plan().warnings, "staged files are gone")
		c.set(values{"num_workers": 5}).mustFail("Rule ")
	})
}

func otherArchitecture() string {
	if runtime.GOARCH == "arm64" {
		return "amd64"
	}
	return "arm64"
}

func TestASpecOfAnExistingImageIsNamedByItsContent(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pushImage(repository+":1", "other")
		c := w.resource(flexBuild, values{"gcs_path": published, "image": repository + ":1", "sdk_language": "java", "metadata": described})
		assert.Empty(t, c.publish().warnings)
		first := c.versioned()
		assert.Contains(t, w.object(first), `"streaming": true`)
		w.pushImage(repository, "latest")
		assert.Contains(t, c.set(values{"image": repository}).publish().warnings, "Image has no fixed tag")
		c.set(values{"image": repository + ":1"}).publish()
		assert.Equal(t, first, c.versioned())

		built, _ := w.builtFlex(t)
		existing := c.config
		c.config = built.config
		c.publish()
		assert.Equal(t, "JAVA", c.state.Text("sdk_language"))
		c.config = existing
		c.publish()
		assert.Equal(t, first, c.versioned())
		assert.Empty(t, c.state.Text("image_digest")+c.state.Text("source_digest"))
	})
}

func TestAClassicTemplatePinsItsWorkersImage(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, _ := w.builtClassic(t)
		c.set(values{"sdk_container_image": workerTag}).mustFail("image-exists")
		digest := w.pushImage(workerTag, "first")
		c.publish()
		assert.Contains(t, fmt.Sprint(w.commands[0].Args), digest)

		digest = w.pushImage(workerTag, "second")
		p := c.plan()
		assert.Equal(t, "empty", p.action())
		assert.Contains(t, p.warnings, "Template keeps an earlier image")
		w.pushImage(workerRepository+":2", "third")
		assert.NotContains(t, c.set(values{"sdk_container_image": workerRepository + ":2"}).plan().warnings, "earlier image")
		c.set(values{"sdk_container_image": workerTag, "triggers": values{"image": "2"}}).publish()
		assert.Contains(t, fmt.Sprint(w.commands[1].Args), digest)
	})
}

func TestAJarWhosePathComesFromItsBuildIsDeployedByTheSameApply(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		first := c.versioned()
		c.knownAtApply = []string{map[string]string{flexBuild: "build", classicBuild: "java"}[c.kind]}
		p := c.plan()
		rewriteJar(t, jar, "built by the apply")
		require.Empty(t, c.applyPlan(p).errors)
		assert.NotEqual(t, first, c.versioned())
		c.knownAtApply = nil
		c.requireSettled()
	})
}

func TestCloudStorageThatRefusesChangesNothing(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		before := c.object(published)
		for _, status := range []int{http.StatusForbidden, http.StatusServiceUnavailable} {
			c.storageRefusal = func(*http.Request) int { return status }
			p := c.plan()
			assert.Equal(t, "empty", p.action())
			assert.Contains(t, p.warnings, "Cannot check the template")
		}
		rewriteJar(t, jar, "second")
		uploads := func(status, times int) func(*http.Request) int {
			return func(r *http.Request) int {
				if r.Method != http.MethodPost || times == 0 {
					return 0
				}
				times--
				return status
			}
		}
		c.storageRefusal = uploads(http.StatusForbidden, -1)
		c.mustFail("Cannot write the template", "roles/storage.objectUser")
		assert.Equal(t, before, c.object(published))
		c.storageRefusal = uploads(http.StatusTooManyRequests, 3)
		c.publish()
		assert.NotEqual(t, before, c.object(published))
	})
}
