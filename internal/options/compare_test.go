package options

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func changed(before, after scenario) []string {
	return DifferingKeys(before.resolve().Meaning(), after.resolve().Meaning())
}

func TestARespellingIsNoChange(t *testing.T) {
	for _, s := range []scenario{javaStream, pythonStream, goStream, flexJavaStream} {
		for i, pair := range [][2]scenario{
			{s.with(Zone, "europe-west1-b"), s.with(WorkerZone, "europe-west1-b")},
			{s.with(LegacyImage, customImage), s.with(Image, customImage)},
			{s.with(Network, "vpc"), s.with(Network, computeURL+"projects/acme-prod/global/networks/vpc")},
			{s.with(Subnetwork, nearbySubnet), s.with(Subnetwork, "//compute.googleapis.com/projects/acme-prod/"+nearbySubnet)},
			{s.with(DiskType, "pd-ssd"), s.with(DiskType, "compute.googleapis.com/projects//zones//diskTypes/pd-ssd")},
			{s.with(prime, "true"), s.serviceOptions("enable_prime")},
			{s.with(accelerator, someGPU), s.with(accelerator, `{"type":"nvidia-l4","count":"1","driver":"default"}`)},
			{s.with(accelerator, someGPU), s.serviceOptions("worker_accelerator=type:nvidia-l4;count:1;install-nvidia-driver")},
			{s.experiments("a", "b"), s.experiments("b").defaults(Experiments, `["a"]`)},
			{s, s.with("enable_image_streaming", "false", "hot_key_logging_enabled", "false", NumWorkers, "0", MachineType, "")},
		} {
			assert.Empty(t, changed(pair[0], pair[1]), "%s, pair %d", s.config.Target, i)
		}
	}
	assert.Empty(t, changed(pythonStream,
		pythonStream.with(StreamingEngine, "true", PortableRunner, "true", Network, "default", PublicIPs, "true")))
	assert.Empty(t, changed(javaStream.with(PortableRunner, "true").beam("2.73.0"), javaStream.with(PortableRunner, "true").beam("2.79.0")))
}

func TestWhatLooksAlikeButIsAChange(t *testing.T) {
	assert.Equal(t, []string{Subnetwork},
		changed(javaStream.with(Subnetwork, nearbySubnet), javaStream.with(Subnetwork, "projects/host/"+nearbySubnet)))
	assert.Equal(t, []string{PublicIPs}, changed(flexJava, flexJava.with(PublicIPs, "true")), "the template may default to private addresses")
	assert.Equal(t, []string{Experiments}, changed(googleTemplate, googleTemplate.with(prime, "false")), "Google's templates default to Prime")
	assert.Equal(t, []string{"extra_packages"},
		changed(pythonBatch.with("extra_packages", "a.whl,b.whl"), pythonBatch.with("extra_packages", "b.whl,a.whl")))
}
