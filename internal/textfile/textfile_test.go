package textfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/textfile"
)

func TestDecode(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "a": "a", "é\r\n": "é\r\n", "\xef\xbb\xbfé": "é", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é", "\xe9": "\xe9",
	} {
		text, err := textfile.Decode([]byte(saved))
		require.NoError(t, err)
		assert.Equal(t, want, string(text), "%q", saved)
	}
}
