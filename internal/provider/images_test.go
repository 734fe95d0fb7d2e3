package provider

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

const (
	workerRepository = "localhost:5000/worker"
	workerTag        = workerRepository + ":1"
	launcherTag      = "localhost:5000/launcher:1"
)

// pushImage returns the digest of an image that its note tells from others. It is for amd64 unless an architecture is given.
func (w *world) pushImage(tag, note string, architecture ...string) string {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: cmp.Or(cmp.Or(architecture...), "amd64"), Author: note,
		Config: v1.Config{Entrypoint: []string{"/opt/apache/beam/boot"}},
	})
	require.NoError(w.t, err)
	ref, err := name.ParseReference(tag)
	require.NoError(w.t, err)
	require.NoError(w.t, remote.Write(ref, image, remote.WithTransport(w)))
	digest, err := image.Digest()
	require.NoError(w.t, err)
	return digest.String()
}

func (w *world) deleteImage(image string) {
	ref, err := name.ParseReference(image)
	require.NoError(w.t, err)
	require.NoError(w.t, remote.Delete(ref, remote.WithTransport(w)))
}

var workerReference = regexp.MustCompile(workerRepository + `[^"]*`)

// workersImage requires the newest job to name one throughout.
func (w *world) workersImage() string {
	found := slices.Compact(workerReference.FindAllString(protojson.Format(w.newest()), -1))
	require.Len(w.t, found, 1)
	return found[0]
}

func (w *world) flexWithSpec(more string) *core {
	w.put("gs://bkt/imaged", fmt.Sprintf(`{"image": %q, "sdkInfo": {"language": "JAVA"}, %s}`, launcherTag, more))
	w.pushImage(launcherTag, "launcher")
	return w.flexStreaming().set(values{"container_spec_gcs_path": "gs://bkt/imaged"})
}

const streamingSpec = `"metadata": {"streaming": true}`

var withWorker = values{"sdk_container_image": workerTag}

// workerRoutes are the ways to name the workers' image.
var workerRoutes = map[string]func(*world) *core{
	"program":   func(w *world) *core { return w.javaStreaming().set(withWorker) },
	"attribute": func(w *world) *core { return w.flexWithSpec(streamingSpec).set(withWorker) },
	"older name": func(w *world) *core {
		return w.javaStreaming().set(values{"advanced_options": values{"worker_harness_container_image": workerTag}})
	},
	"parameter": func(w *world) *core {
		return w.flexWithSpec(streamingSpec).set(values{"parameters": values{"sdkContainerImage": workerTag}})
	},
	"declared parameter": func(w *world) *core {
		c := w.flexWithSpec(`"metadata": {"streaming": true, "parameters": [{"name": "sdkContainerImage"}]}`)
		return c.set(values{"parameters": values{"sdkContainerImage": workerTag}})
	},
	"spec": func(w *world) *core {
		return w.flexWithSpec(streamingSpec + `, "defaultEnvironment": {"sdkContainerImage": "` + workerTag + `"}`)
	},
	"provider": func(w *world) *core {
		c := w.flexWithSpec(streamingSpec)
		c.provider = c.provider.with(values{"default_options": withWorker})
		return c
	},
}

func TestWorkersRunByDigestAndAMovedTagIsDrift(t *testing.T) {
	simulateEach(t, workerRoutes, func(t *testing.T, w *world, start func(*world) *core) {
		first := w.pushImage(workerTag, "first")
		c := start(w).launched()
		assert.Equal(t, workerRepository+"@"+first, w.workersImage())

		moved := w.pushImage(workerTag, "second")
		assert.Contains(t, c.mustApply("update").values.Text("last_change"), "workers' image has moved from "+first+" to "+moved)
		assert.Equal(t, workerRepository+"@"+moved, w.workersImage())
		assert.Equal(t, "UPDATED RUNNING", w.states())
	})
}

func TestAnImportedJobThatShowsItsTagsDigestIsNotRestarted(t *testing.T) {
	simulateEach(t, workerRoutes, func(t *testing.T, w *world, start func(*world) *core) {
		w.pushImage(workerTag, "first")
		c := start(w).launched()
		require.Empty(t, c.importJob(c.jobID()).errors)
		c.mustApply("none")
		assert.Equal(t, "RUNNING", w.states())
	})
}

func TestAnImportedJobWithAnotherImageThanItsTagIsRedeployed(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w).launched()
		w.pushImage(workerTag, "second")
		require.Empty(t, c.importJob(c.jobID()).errors)
		c.mustApply("update")
	})
}

func TestAMovedLauncherTagIsDriftUnlessSourceVersionStandsForIt(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := w.flexWithSpec(streamingSpec).launched()
		w.pushImage(launcherTag, "second")
		assert.Contains(t, c.mustApply("update").values.Text("last_change"), "launcher's image has moved")
		w.pushImage(launcherTag, "third")
		c.set(values{"source_version": "1"}).mustApply("none")
	})
}

func TestAMovedTagRestartsNothingWhere(t *testing.T) {
	simulateEach(t, map[string]func(*world, *core){
		"the registry refuses": func(w *world, _ *core) {
			w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallRegistry, Status: http.StatusForbidden})
		},
		"the registry hangs": func(w *world, _ *core) {
			w.fault(emulator.Fault{Effect: emulator.Hang, Call: emulator.CallRegistry})
		},
		"the tag is gone":                    func(w *world, _ *core) { w.deleteImage(workerTag) },
		"the tag is moved back":              func(w *world, c *core) { c.refreshOnly(); w.pushImage(workerTag, "first") },
		"the rule is skipped":                func(_ *world, c *core) { c.set(values{"skip_rules": []string{"moved-tag"}}) },
		"the running digest is written down": func(w *world, c *core) { c.set(values{"sdk_container_image": w.workersImage()}) },
	}, func(t *testing.T, w *world, arrange func(*world, *core)) {
		w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w).launched()
		w.pushImage(workerTag, "second")
		arrange(w, c)
		begun := time.Now()
		require.Empty(t, c.apply().errors)
		assert.Less(t, time.Since(begun), 15*time.Second)
		assert.Equal(t, "empty", c.plan().action())
		assert.Equal(t, "RUNNING", w.states())
	})
}

func TestABatchJobRunsByDigestAndNotAgainForAMovedTag(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		first := w.pushImage(workerTag, "first")
		c := w.flexBatch().set(withWorker).launched()
		assert.Equal(t, workerRepository+"@"+first, w.workersImage())
		w.pushImage(workerTag, "second")
		c.requireSettled()
	})
}

// This is also how a job from before digests were recorded goes on.
func TestAJobThatWasLaunchedByTagTakesTodaysImageAsItsBaseline(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w)
		w.fault(emulator.Fault{Effect: emulator.Refuse, Call: emulator.CallRegistry, Status: http.StatusNotFound})
		assert.Contains(t, c.mustApply("launch").warnings, "was not checked: localhost:5000 answers 404")
		assert.Equal(t, workerTag, w.workersImage())
		w.ClearFaults()
		c.refreshOnly()
		c.requireSettled()
		w.pushImage(workerTag, "second")
		c.mustApply("update")
	})
}

func TestARedeployForAMovedTagIsNotRepeatedAfterAKill(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w).launched()
		w.pushImage(workerTag, "second")
		c.dieWhen("orders:1:UPDATED orders:1:RUNNING")
		c.apply()
		c.intercept, c.killed = nil, false
		time.Sleep(time.Minute)
		require.Empty(t, c.apply().errors)
		c.requireSettled()
		assert.Equal(t, "UPDATED RUNNING", w.states())
		w.pushImage(workerTag, "third")
		c.mustApply("update")
	})
}

func TestABadImageStopsNoJob(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w).set(strategy("drain")).launched()
		assert.Contains(t, c.set(values{"sdk_container_image": workerRepository + ":2"}).plan().errors, "does not exist")

		w.pushImage(workerRepository+":2", "second")
		saved := c.plan()
		w.pushImage(workerRepository+":2", "second", "arm64")
		assert.Contains(t, c.applyPlan(saved).errors, "is built for linux/arm64")

		w.pushImage(workerTag, "second", "arm64")
		assert.Empty(t, c.set(withWorker).plan().errors, "drift alone must not block a plan, since a destroy makes one")
		c.mustFail("is built for linux/arm64")
		assert.Equal(t, "RUNNING", w.states())
	})
}

func TestAnImageThatTheSameApplyPushesIsLaunched(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		c := workerRoutes["attribute"](w).set(values{"source_version": "built"})
		c.knownAtApply = []string{"source_version"}
		p := c.plan()
		require.Empty(t, p.errors)
		digest := w.pushImage(workerTag, "first")
		require.Empty(t, c.applyPlan(p).errors)
		assert.Equal(t, workerRepository+"@"+digest, w.workersImage())
	})
}

func TestARollbackGoesBackToTheDigest(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		first := w.pushImage(workerTag, "first")
		c := workerRoutes["attribute"](w).set(rollsBack).launched()
		w.pushImage(workerTag, "second")
		require.NoError(t, w.SetHealth(emulator.Health{Next: true, Error: throwing.Error}))
		assert.NotContains(t, c.plan().warnings, "cannot be rolled back")
		c.mustFail("It was rolled back")
		assert.Equal(t, workerRepository+"@"+first, w.workersImage())
		assert.Equal(t, "update", c.plan().action(), "the moved tag is planned again")

		w.deleteImage(workerRepository + "@" + first)
		assert.Contains(t, c.plan().warnings, "worker image no longer exists")
		w.pushImage(workerTag, "first")
		w.pushImage(launcherTag, "second")
		assert.Contains(t, c.plan().warnings, "launcher image, "+launcherTag+", has moved")
	})
}

func TestAPlanAsksAboutAnImageOnceAndBesideItsJobs(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.pushImage(workerTag, "first")
		var fleet []*core
		for i := range 3 {
			fleet = append(fleet, w.javaStreaming().set(withWorker).set(values{"name": fmt.Sprint("job-", i)}).launched())
		}
		w.Configure(func(s *emulator.Settings) { s.Latency = emulator.Duration(100 * time.Millisecond) })
		server, before, begun := fleet[0].start(), len(w.Requests()), time.Now()
		fleet[0].refresh(server, &report{})
		assert.Equal(t, 200*time.Millisecond, time.Since(begun), "the registry's greeting and the tag, with the job read meanwhile")
		for _, c := range fleet[1:] {
			c.refresh(server, &report{})
		}
		asked := slices.DeleteFunc(w.Requests()[before:], func(r emulator.Request) bool { return !strings.Contains(r.URL, "/manifests/") })
		assert.Len(t, asked, 1)
	})
}

func TestWhatAnUploadInTheSameApplyMayCureNamesSourceVersion(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		assert.Contains(t, w.flexBatch().set(values{"container_spec_gcs_path": "gs://bkt/later"}).plan().warnings, "`source_version`")

		c := w.flexWithSpec(`"metadata": {"streaming": true, "parameters": [{"name": "version", "regexes": ["version-1"]}]}`).launched()
		assert.Contains(t, c.set(second).plan().errors, "`source_version`")
		p := c.set(values{"source_version": "2"}).plan()
		require.Empty(t, p.errors)
		w.flexWithSpec(`"metadata": {"streaming": true, "parameters": [{"name": "version"}]}`)
		require.Empty(t, c.applyPlan(p).errors)
		assert.Equal(t, "UPDATED RUNNING", w.states())
	})
}
