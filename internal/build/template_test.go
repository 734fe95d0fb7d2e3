package build

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/launch"
)

// Another value here would redeploy every job that uses a built template.
func TestNamesAndDigestsAreStable(t *testing.T) {
	template := &Template{
		Path: "gs://bkt/a", Metadata: map[string]any{"name": "a"}, Program: &launch.Bundle{Architecture: "amd64"},
		Flex: &Flex{Language: "GO", Recipe: Recipe{Repository: "example.invalid/a", Base: "GO", Env: map[string]string{"A": "b"}}},
	}
	assert.Equal(t, "gs://bkt/a.versions/08b85111d47b3a2525e7e3412e09fe23",
		launch.CopyPath(template.Path, template.spec("example.invalid/a:1"), nil))
	assert.Equal(t, "bb98ef767305caa276d09eaba3275902 bab1f759520a346325132afaa675ca6d", template.wrapping()+" "+template.recipe())
}

func TestBaseNamesAreGclouds(t *testing.T) {
	for name, image := range map[string]string{
		"JAVA8": "java11-template-launcher-base", "java21_distroless": "java21-template-launcher-base-distroless",
		"GO": "go-template-launcher-base", "PYTHON3": "python3-template-launcher-base",
	} {
		assert.Equal(t, "gcr.io/dataflow-templates-base/"+image+":latest", BaseImage(name))
	}
}
