package lifecycle

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// references maps each text to "project|region|id", or to "" if it is refused.
var references = map[string]string{
	"projects/acme/locations/us-east1/jobs/2027-01-04_1": "acme|us-east1|2027-01-04_1",
	"projects/a.com:b/locations/us-east1/snapshots/s":    "a.com:b|us-east1|s",
	"acme/europe-west10/1":                               "acme|europe-west10|1",
	" us-east1/orders\r\n":                               "|us-east1|orders",
	"orders":                                             "||orders",
	"":                                                   "",
	"two words":                                          "",
	"us-east1/":                                          "",
	"acme/orders":                                        "",
	"us-east1-b/1":                                       "",
	"projects/acme/jobs/1":                               "",
	"projects/acme/locations/us-east1/jobs/1/debug/console": "",
}

func TestParseRef(t *testing.T) {
	for text, want := range references {
		if ref, err := ParseRef(text); want == "" {
			assert.Error(t, err, text)
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, want, ref.Project+"|"+ref.Region+"|"+ref.ID)
		}
	}
}

func FuzzParseRef(f *testing.F) {
	for text := range references {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := ParseRef(text)
		if err != nil {
			return
		}
		require.NotEmpty(t, ref.ID)
		require.True(t, strings.HasSuffix(strings.TrimSpace(text), ref.ID))
		require.NotContains(t, ref.Project+ref.ID, "/")
		require.True(t, options.IsRegion(ref.Region) || ref.Region+ref.Project == "")
		if ref.Project != "" {
			again, err := ParseRef(ref.Path("jobs"))
			require.NoError(t, err)
			require.Equal(t, ref, again)
		}
	})
}
