package provider

import (
	"archive/tar"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// classWith is a class of Java 17 that extends Object, with a long and a name among its constants.
func classWith(name string) string {
	return "\xca\xfe\xba\xbe\x00\x00\x00\x3d\x00\x06" + "\x05\x00\x00\x00\x00\x00\x00\x00\x01" + "\x07\x00\x04" +
		"\x01\x00\x10java/lang/Object" + "\x01\x00" + string(rune(len(name))) + name + "\x00\x21\x00\x00\x00\x03\x00\x00"
}

func (c *core) requireUntracked(path string) {
	c.t.Helper()
	p := c.plan()
	require.Equal(c.t, "empty", p.action())
	require.Regexp(c.t, "Rule untracked-content: .*"+path, p.warnings)
}

// java is the template's program, to be edited in place.
func (c *core) java() values {
	holder, isFlex := c.config["build"].(values)
	if !isFlex {
		holder = c.config
	}
	program, _ := holder["java"].(values)
	return program
}

func TestDependenciesThatVanishAreNotBuiltOut(t *testing.T) {
	for _, loss := range []string{"folder", "pattern", "manifest"} {
		t.Run(loss, func(t *testing.T) {
			eachTemplate(t, func(t *testing.T, c *core, jar string) {
				library, manifest := filepath.Join(filepath.Dir(jar), "lib", "a.jar"), ""
				if loss == "manifest" {
					manifest = "Class-Path: lib/a.jar lib/shaded.jar\n"
				} else {
					maps.Copy(c.java(), values{"main_class": "Main", "class_path": []string{filepath.Dir(library) + "/*"}})
				}
				write := func(file, code string) {
					require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
					require.NoError(t, os.WriteFile(file, zipOf(map[string]string{"Main.class": code, "META-INF/MANIFEST.MF": manifest}), 0o600))
				}
				write(jar, "first")
				write(library, "library")
				c.publish()
				before := c.object(published)

				write(jar, "second")
				require.NoError(t, os.Remove(library))
				if loss == "folder" {
					require.NoError(t, os.Remove(filepath.Dir(library)))
				}
				c.requireUntracked("lib")
				c.set(values{"skip_rules": []string{"untracked-content"}}).publish()
				assert.Contains(t, c.set(values{"source_version": "1"}).plan().warnings, "File not found")
				c.mustFail("File not found")
				assert.Equal(t, before, c.object(published))

				write(library, "library")
				c.publish()
				assert.NotEqual(t, before, c.object(published))
			})
		})
	}
}

func TestAnAbsentFileFailsAFirstSourceVersionAndANewClassPath(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		c.publish()
		c.java()["class_path"] = []string{jar + "-absent.jar"}
		c.mustFail("File not found")
		delete(c.java(), "class_path")
		require.NoError(t, os.Remove(jar))
		c.set(values{"source_version": "1"}).mustFail("File not found")
	})
}

func TestAReplacementThatFailsLeavesTheTemplate(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, jar string) {
		for _, path := range []string{published, published + "-2"} {
			for _, tainted := range []bool{false, true} {
				rewriteJar(t, jar, "first")
				c.set(values{"gcs_path": published}).publish()
				before := c.object(published) + c.object(published+"_metadata")
				p := func() *plan {
					defer func() { c.forceReplace = false }()
					c.forceReplace, c.tainted = !tainted, tainted
					return c.set(values{"gcs_path": path, "source_version": "1"}).plan()
				}()
				require.NoError(t, os.Remove(jar))
				assert.NotEmpty(t, c.applyPlan(p).errors)
				assert.Equal(t, before, c.object(published)+c.object(published+"_metadata"))
			}
		}
	})
}

func TestAReplacementLeavesNothingOfItsPredecessor(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		c.publish()
		c.forceReplace = true
		require.Empty(t, c.set(values{"gcs_path": published + "-2"}).apply().errors)
		assert.Empty(t, c.object(published)+c.object(published+"_metadata"))
		require.Empty(t, c.set(values{"metadata": nil}).apply().errors)
		assert.NotEmpty(t, c.object(published+"-2"))
		assert.Empty(t, c.object(published+"-2_metadata"))
		require.Empty(t, c.destroy().errors)
		assert.Empty(t, c.object(published+"-2"))
	})
}

func TestAccAReplacedTemplateIsNotTakenForASecondOne(t *testing.T) {
	w := acceptance(t)
	config := func(release string, lifecycle string) resource.TestStep {
		return resource.TestStep{Config: `resource "terraform_data" "release" { input = "` + release + `" }` + "\n" +
			block(flexBuild, `gcs_path = "`+published+`"`, `image = "`+javaBase+`"`, `sdk_language = "JAVA"`,
				"lifecycle {\nreplace_triggered_by = [terraform_data.release]\n"+lifecycle+"\n}")}
	}
	w.run(t, "", config("1", ""), config("2", ""), config("3", "create_before_destroy = true"))
	assert.Empty(t, w.object(published))
}

func TestTwoTemplatesCannotShareAPath(t *testing.T) {
	eachTemplate(t, func(t *testing.T, c *core, _ string) {
		c.publish()
		server, p := c.start(), &plan{config: c.parse(c.kind, c.config)}
		c.planChange(server, p, c.instance)
		require.Empty(t, p.errors)
		c.planChange(server, p, instance{})
		assert.Contains(t, p.errors, "Two templates have one gcs_path")
	})
}

func TestASpecIsNotPublishedForAnImageThatCannotStart(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const good, arm, absent = repository + ":1", repository + ":arm", repository + ":typo"
		w.pushImage(good, "good")
		w.pushImage(arm, "arm", "arm64")
		config := values{"gcs_path": published, "image": good, "sdk_language": "JAVA"}
		c := w.resource(flexBuild, config)
		environment := func(v values) values { return values{"default_environment": v} }
		for rule, changes := range map[string][]values{
			"image-exists":       {{"image": absent}, environment(values{"sdk_container_image": absent})},
			"image-architecture": {{"image": arm}, environment(values{"sdk_container_image": arm})},
		} {
			for _, change := range changes {
				c.config = config
				c.publish()
				before, p := w.object(published), c.set(change).plan()
				require.Empty(t, p.errors)
				assert.Contains(t, p.warnings, rule)
				assert.Contains(t, c.applyPlan(p).errors, rule)
				assert.Equal(t, before, w.object(published))
				c.set(values{"skip_rules": []string{rule}}).publish()
			}
		}
		c.config = config.with(environment(values{"sdk_container_image": arm, "machine_type": "t2a-standard-1"}))
		p := c.set(values{"image": absent}).plan()
		w.pushImage(absent, "pushed by the apply")
		assert.Empty(t, c.applyPlan(p).errors)
	})
}

func TestANewCopyOfAClassicTemplateHasItsStagedFiles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtClassic(t)
		c.publish()
		w.deleteObject("gs://bkt/staged/1.jar")
		require.NoError(t, os.Remove(jar))
		c.set(values{"metadata": strings.Replace(described, "Any.", "Other.", 1)}).mustFail("orders.jar")
		rewriteJar(t, jar, "first")
		c.publish()
		assert.Contains(t, w.object(c.versioned()), "staged/2.jar")
	})
}

func TestAnImagesBaseClassAndScriptsAreAsTheLauncherNeeds(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c, jar := w.builtFlex(t)
		require.NoError(t, os.WriteFile(jar, zipOf(map[string]string{"ex/M.class": classWith("main")}), 0o600))
		c.java()["main_class"] = "ex/M"
		assert.Empty(t, c.publish().warnings)
		assert.Contains(t, c.variables(), "FLEX_TEMPLATE_JAVA_MAIN_CLASS=ex.M")

		c, _ = w.builtPython(t, values{"file": "main.py", "paths": []string{"run"}}, map[string]string{"main.py": "", "run": "#!/bin/sh\n"})
		assert.Contains(t, c.publish().warnings, "is Google's launcher for Java")
		image, err := remote.Image(c.reference(c.state.Text("image")), remote.WithTransport(w))
		require.NoError(t, err)
		modes, archive := map[string]int64{}, tar.NewReader(mutate.Extract(image))
		for header, err := archive.Next(); err == nil; header, err = archive.Next() {
			modes[filepath.Base(header.Name)] = header.Mode
		}
		assert.Equal(t, map[string]int64{"template": 0o755, "main.py": 0o644, "run": 0o755}, modes)
	})
}
