package options

import (
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

func (s scenario) image(image ImageFacts) scenario {
	image.Reference = customImage
	s.facts.WorkerImage = image
	return s.with(Image, customImage)
}

func (s scenario) launcher(image ImageFacts) scenario {
	image.Reference = "gcr.io/acme/launcher:1"
	return s.given(func(f *Facts) { f.LauncherImage = image })
}

func (s scenario) inline(image string) scenario {
	return s.given(func(f *Facts) { f.InlineImage = image })
}

func (s scenario) onJava(version string) scenario {
	return s.given(func(f *Facts) { f.LaunchingJava = version })
}

var (
	forArm   = ImageFacts{Platforms: []string{"linux/arm64"}}
	forIntel = ImageFacts{Platforms: []string{"linux/amd64"}}
	forBoth  = ImageFacts{Platforms: []string{"linux/amd64", "linux/arm64"}}
)

var imageCases = map[string][]ruleCase{
	"image": {
		javaBatch.with(Image, customImage, LegacyImage, "other:1").fails("advanced_options."+LegacyImage, "has another value"),
		javaBatch.with(Image, "https://"+customImage).fails(Image, "without a scheme"),
		javaBatch.with(Image, "gcr.io/acme/Worker:1").fails(Image, "not an image reference"),
		goBatch.with(Image, customImage, LegacyImage, customImage).passes(),
		goBatch.with(Image, customImage+"@sha256:"+strings.Repeat("a", 64)).passes(),
	},
	"image-tag": {
		flexJava.inline("gcr.io/acme/launcher").warns("container_spec.image", "`latest`"),
		flexJava.inline("gcr.io/acme/launcher:1").passes(),
		javaBatch.with(Image, "gcr.io/acme/worker:latest").passes(),
		javaStream.with(Image, "gcr.io/acme/worker:latest").warns(Image, "Use a version tag or a digest"),
		javaStream.with(Image, "registry:5000/worker").warns(Image, "`latest`"),
		javaStream.with(LegacyImage, "gcr.io/acme/worker").warns("advanced_options."+LegacyImage, "`latest`"),
		javaStream.with(Image, "registry:5000/worker:1").passes(), javaStream.with(Image, "gcr.io/acme/worker@sha256:"+strings.Repeat("a",
			64)).passes(),
		javaStream.with(Image, "gcr.io/acme/worker:latest@sha256:"+strings.Repeat("a", 64)).passes(),
	},
	"image-version": {
		python311.image(ImageFacts{Python: "3.12.4"}).warns(Image, "has Python 3.12, but the program runs on 3.11"),
		python311.image(ImageFacts{Python: "3.11.9", Java: "21"}).passes(),
		flexPython.image(ImageFacts{Python: "3.1.2"}).launcher(ImageFacts{Python: "3.12.1"}).warns(Image, "has Python 3.1, but"),
		flexJava.image(ImageFacts{Java: "jdk8u392-b08"}).launcher(ImageFacts{Java: "17.0.2"}).warns(Image, "Java 8, but the program runs on 17"),
		javaBatch.image(ImageFacts{Java: "jdk-21.0.11+10"}).onJava("25").warns(Image, "has Java 21, but the program runs on 25"),
		javaBatch.image(ImageFacts{Java: "jdk8u392-b08"}).onJava("1.8.0_392").passes(), javaBatch.image(ImageFacts{Java: "21"}).passes(),
		python311.with(Image, "apache/beam_java17_sdk:2.60.0").warns(Image, "for Java, but the pipeline is in Python"),
		python311.with(Image, "apache/beam_python3.11_sdk:2.61.0").warns(Image, "has Beam 2.61.0, but the program has 2.60.0"),
		python311.with(Image, "apache/beam_python3.12_sdk:2.60.0").warns(Image, "has Python 3.12, but the program runs on 3.11"),
		python311.with(Image, "apache/beam_python3.11_sdk:2.60.0").passes(), python311.with(Image, "acme/python3.9:2.50.0").passes(),
		pythonBatch.with(Image, "apache/beam_python3.12_sdk:2.61.0").passes(),
	},
	"image-streaming": {
		javaBatch.with("enable_image_streaming", "true").warns("enable_image_streaming", "only with a custom image"),
		javaBatch.with("enable_image_streaming", "true", Image, customImage).passes(), flexJava.with("enable_image_streaming", "true").passes(),
		javaBatch.defaults("enable_image_streaming", "true").passes(),
	},
	"image-exists": {
		javaBatch.image(ImageFacts{Missing: true}).fails(Image, customImage+" does not exist"),
		flexJava.launcher(ImageFacts{Missing: true}).fails("source", "gcr.io/acme/launcher:1 does not exist"),
		javaBatch.image(ImageFacts{Missing: true}).given(func(f *Facts) { f.ImagesMayChange = true }).warns(Image, "looks again"),
		javaBatch.image(ImageFacts{Problem: "403"}).passes(),
	},
	"image-unreadable": {
		javaBatch.image(ImageFacts{Problem: "gcr.io answers 403"}).warns(Image, "gcr.io answers 403"), javaBatch.image(forIntel).passes(),
	},
	"image-architecture": {
		javaBatch.image(forArm).fails(Image, "the default machine type needs linux/amd64"),
		javaBatch.image(forIntel).with(MachineType, "c4a-standard-4").fails(Image, "`--platform linux/arm64`"),
		javaBatch.image(ImageFacts{Platforms: []string{"windows/amd64"}}).fails(Image, "windows/amd64"),
		flexJava.launcher(forArm).fails("source", "launcher's image"),
		flexJava.launcher(forArm).with(MachineType, "t2a-standard-1").warns("source", "launcher's image"),
		flexJava.launcher(forArm).with("launcher_machine_type", "t2a-standard-1").passes(),
		flexJava.image(forArm).file(func(f *templatefile.File) { f.Environment = []byte(`{"machineType": "t2a-standard-1"}`) }).passes(),
		flexJava.image(forArm).given(func(f *Facts) { f.Template = nil }).warns(Image, "linux/arm64"),
		javaBatch.image(forBoth).with(MachineType, "t2a-standard-1").passes(), javaBatch.image(forBoth).passes(),
		javaBatch.image(forArm).unknown(MachineType).passes(), javaBatch.image(ImageFacts{}).passes(),
	},
	"image-entrypoint": {
		javaBatch.image(ImageFacts{Described: true}).warns(Image, "no entrypoint"),
		javaBatch.image(ImageFacts{Described: true, Entrypoint: []string{"/run.sh"}}).warns(Image, "`/run.sh`"),
		javaBatch.image(ImageFacts{Described: true, Entrypoint: []string{"tini", "--", bootProgram}}).passes(),
		javaBatch.image(ImageFacts{}).passes(), flexJava.launcher(ImageFacts{Described: true}).passes(),
	},
}
