package provider

import (
	"archive/tar"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// builtPython has its files in the returned folder, and is built as python says at the time.
func (w *world) builtPython(t *testing.T, python values, files map[string]string) (c *core, dir string) {
	dir = t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	python["working_dir"] = dir
	return w.resource(flexBuild, values{"gcs_path": published}.with(imageBuild(values{"python": python}))), dir
}

func (c *core) variables() []string { _, config := c.unpack(); return config.Env }

func TestAnotherScriptOfTheSameFilesIsAnotherImage(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		python := values{"file": "a.py", "paths": []string{"."}}
		c, _ := w.builtPython(t, python, map[string]string{"a.py": "a", "b.py": "b", "setup.py": ""})
		c.publish()
		python["file"] = "b.py"
		c.publish()
		assert.Contains(t, c.variables(), "FLEX_TEMPLATE_PYTHON_PY_FILE=/template/b.py")
		python["setup_file"] = "setup.py"
		c.publish()
		assert.Contains(t, c.variables(), "FLEX_TEMPLATE_PYTHON_SETUP_FILE=/template/setup.py")
	})
}

func TestTheLauncherFindsAPackageWhereverItsSetupFileIs(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		for want, files := range map[string][3]string{
			"/template:/template/src":                   {"main.py", "setup.py", "src/orders/__init__.py"},
			"/template:/template/lib":                   {"main.py", "lib/setup.py", "lib/orders/__init__.py"},
			"/template:/template/lib:/template/lib/src": {"main.py", "lib/setup.py", "lib/src/orders/__init__.py"},
			"/template:/template/app/src":               {"app/main.py", "app/setup.py", "app/src/orders/__init__.py"},
		} {
			c, _ := w.builtPython(t, values{"file": files[0], "setup_file": files[1], "paths": []string{"."}},
				map[string]string{files[0]: "import orders", files[1]: "", files[2]: ""})
			c.publish()
			assert.Contains(t, c.variables(), "PYTHONPATH="+want)
		}
	})
}

func TestNoCredentialOrStateIsSweptIntoAnImage(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const key, federated = "{\n  \"type\": \"service_account\",\n  \"private_key\": \"x\"}", `{"type":"external_account"}`
		python := values{"file": "main.py", "setup_file": "setup.py", "paths": []string{"."}}
		c, dir := w.builtPython(t, python, map[string]string{
			"main.py": "", "setup.py": "", "orders/__init__.py": "", "orders/schema.json": `{"type": "record"}`, "orders/key.json": key,
			"gha-creds-1.json": federated, "plan.json": `{"format_version":"1.2","terraform_version":"1.14.1"}`, ".env": "", "a.tfvars": "",
		})
		assert.Contains(t, c.publish().warnings, "orders/key.json")
		files, _ := c.unpack()
		assert.Equal(t, strings.Fields("template/main.py template/orders/__init__.py template/orders/schema.json template/setup.py"),
			slices.Sorted(maps.Keys(files)))

		require.NoError(t, os.Rename(filepath.Join(dir, "gha-creds-1.json"), filepath.Join(dir, "gha-creds-2.json")))
		c.requireSettled()
		python["paths"] = []string{".", "orders/key.json"}
		c.publish()
		files, _ = c.unpack()
		assert.Contains(t, files, "template/orders/key.json")
	})
}

// The workers make a wheel of the package, and flit keeps the files' times.
func TestAnImagesFilesHaveTimesThatAZipCanHold(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, _ := w.builtPython(t, values{"file": "main.py"}, map[string]string{"main.py": ""})
		c.publish()
		image, err := remote.Image(c.reference(c.state.Text("image")), remote.WithTransport(w))
		require.NoError(t, err)
		files := mutate.Extract(image)
		defer files.Close() //nolint:errcheck // It was only read.
		header, err := tar.NewReader(files).Next()
		require.NoError(t, err)
		assert.Greater(t, header.ModTime.Year(), 1980)
	})
}

func TestAFirstSourceVersionDeploysWhatItsApplyBuilds(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		for _, unknown := range [][]string{{"source_version"}, nil} {
			c.set(values{"source_version": nil}).publish()
			before := c.versioned()
			c.knownAtApply = unknown
			p := c.set(values{"source_version": "1"}).plan()
			rewriteJar(t, jar, fmt.Sprint("built by the apply", unknown))
			require.Empty(t, c.applyPlan(p).errors)
			assert.NotEqual(t, before, c.versioned())
			c.knownAtApply = nil
			c.requireSettled()
		}
	})
}

func TestAClassicTemplateIsBuiltAgainForAnotherProjectRegionOrMode(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, _ := w.builtClassic(t)
		c.publish()
		c.set(values{"project": project, "region": region}).publish()
		require.Len(t, w.commands, 1)
		for flag, change := range map[string]values{
			"--project=other-project": {"project": "other-project"}, "--region=us-east1": {"region": "us-east1"},
			"--streaming=true": {"streaming": true},
		} {
			c.set(change).publish()
			assert.Contains(t, w.commands[len(w.commands)-1].Args, flag)
		}
	})
}

func TestAnImageWithASchemeIsRefusedAtPlan(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		good, java := c.config, values{"java": values{"jar": jar, "main_class": "Main"}}
		for text, change := range map[string]values{
			"Invalid image":      {"image": "https://localhost/orders:1", "sdk_language": "JAVA", "build": nil},
			"Invalid base_image": imageBuild(java.with(values{"base_image": "https://localhost/base:1"})),
			"Invalid repository": imageBuild(java.with(values{"repository": "https://localhost/orders"})),
		} {
			c.config = good.with(change)
			assert.Contains(t, c.plan().errors, text)
		}
	})
}

func TestARevertThatCannotSeeItsImageBuildsNoOther(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		c.publish()
		first, digest := c.versioned(), c.state.Text("image_digest")
		rewriteJar(t, jar, "bad")
		c.publish()
		rewriteJar(t, jar, "first")
		w.intercept = func(r *http.Request, send func() (*http.Response, error)) (*http.Response, error) {
			if !strings.HasSuffix(r.URL.Path, digest) {
				return send()
			}
			refused := answer(http.StatusServiceUnavailable, "")
			refused.Request = r
			return refused, nil
		}
		c.mustFail("503")
		w.intercept = nil
		c.publish()
		assert.Equal(t, first, c.versioned())
	})
}

func TestAPlanChecksAJobsParametersAgainstTheMetadataThatItWillPublish(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		c.publish()
		job := c.jobOfTemplate()
		planBoth := func() report {
			server, template, p := c.start(), &plan{config: c.parse(c.kind, c.config)}, &plan{config: job.parse(job.kind, job.config)}
			planned, _, _ := c.planChange(server, template, c.refresh(server, &template.report))
			p.config[c.copyAttribute()] = planned["versioned_gcs_path"]
			job.planChange(server, p, job.refresh(server, &p.report))
			require.Empty(t, template.errors+p.errors)
			return p.report
		}
		rewriteJar(t, jar, "second")
		assert.NotContains(t, planBoth().warnings, "parameter")
		c.set(values{"metadata": strings.Replace(described, `[{`, `[{"name": "table", "regexes": ["[a-z]+"]}, {`, 1)})
		assert.Contains(t, planBoth().warnings, "requires the parameter `table`")
		job.set(values{"parameters": values{"version": "1", "table": "42"}})
		assert.Contains(t, planBoth().warnings, "`table` does not match")
		job.set(values{"parameters": values{"version": "1", "table": "orders"}})
		assert.NotContains(t, planBoth().warnings, "`table`")
	})
}

func TestAccATemplateIsBuiltWithNothingThatIgnoreChangesHides(t *testing.T) {
	w, jar, before := acceptance(t), writeFile(t, "orders.jar", nil), ""
	step := func(code, ignored, name string, builds bool) resource.TestStep {
		return resource.TestStep{
			PreConfig: func() { rewriteJar(t, jar, code); before = w.object(published) },
			Config: block(flexBuild, fmt.Sprintf("gcs_path = %q", published), "lifecycle { ignore_changes = "+ignored+" }",
				fmt.Sprintf("metadata = jsonencode({ name = %q })", name),
				fmt.Sprintf(`build = { java = { jar = %q, main_class = "Main" }, repository = %q, base_image = %q }`, jar, repository, javaBase)),
			Check: func(*terraform.State) error {
				assert.Equal(t, builds, before != w.object(published), ignored)
				assert.Contains(t, w.object(published), "Kept")
				return nil
			},
		}
	}
	w.run(t, "", step("first", "[metadata]", "Kept", true), step("second", "[metadata]", "Hidden", true),
		step("second", "all", "Hidden", false), step("third", "all", "Hidden", false), step("third", "[metadata]", "Hidden", true))
}

func TestAJobOnThePlainPathIsNotRestartedForDamageThatItsApplyRepairs(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		c.publish()
		kind := map[string]string{flexBuild: flex, classicBuild: classic}[c.kind]
		job := c.resource(kind, base().with(values{c.copyAttribute(): published})).launched()
		for _, name := range []string{"update", "drain"} {
			job.set(strategy(name)).apply()
			c.put(published, c.object(published)+"\n")
			repair, p := c.plan(), job.plan()
			require.Empty(t, c.applyPlan(repair).errors)
			r := job.applyPlan(p)
			require.Empty(t, r.errors)
			assert.Contains(t, r.warnings, "has the content that it was launched from again")
			assert.Equal(t, "RUNNING", c.states())
			job.requireSettled()
		}
	})
}
