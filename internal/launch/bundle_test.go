package launch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

func TestATemplateForArmTracksTheFilesThatOnlyArmGets(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	b := &Bundle{Architecture: "arm64"}
	b.Target, b.Values, b.Source = options.Go, options.Values{options.MachineType: "t2a-standard-1"}, Source{Package: ".", WorkingDir: dir}
	digests := func(file, text string) [3]string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600))
		l := New(gcp.New(gcp.Config{}), nil)
		job, _ := l.Content(t.Context(), &b.Spec)
		flex, _ := l.BundleContent(t.Context(), b)
		classic, _ := l.StagedContent(t.Context(), &b.Spec)
		return [3]string{job.Digest, flex.Digest, classic.Digest}
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module arm\n"), 0o600))
	plain := digests("main.go", "package main\n")
	require.NotEmpty(t, plain[0])
	assert.Equal(t, [3]string{plain[0], plain[0], plain[0]}, plain)
	edited := digests("fast_arm64.go", "package main\n")
	assert.Equal(t, plain[0], edited[0])
	assert.NotContains(t, edited[1:], plain[0])
	assert.NotContains(t, edited, "")
}
