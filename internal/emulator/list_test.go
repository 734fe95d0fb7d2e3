package emulator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/emulator"
)

// pages returns the names on each page of a list.
func (c *cloud) pages(query string) (pages [][]string) {
	for token := ""; ; {
		page := c.list(query + "&pageToken=" + token).ok()
		pages = append(pages, page.each("jobs", "name"))
		if token = page.text("nextPageToken"); token == "" {
			return pages
		}
	}
}

func TestListOrderFiltersAndPages(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		a := c.running("stream", "a")
		c.classic("batch", "b").ok()
		c.classic("stream", "c").ok()
		c.classic("stream", "d").ok()
		c.call("POST", "/v1b3/projects/p/locations/us-east1/jobs", object{"name": "east", "type": 2}).ok()
		c.call("POST", "/v1b3/projects/q/locations/us-central1/jobs", object{"name": "foreign", "type": 2}).ok()
		time.Sleep(3 * phase)
		c.request(a, "CANCELLED").ok()
		time.Sleep(phase)

		for query, want := range map[string][][]string{
			"": {{"d", "c", "a", "b"}}, "filter=ACTIVE": {{"d", "c"}}, "filter=2": {{"a", "b"}}, "name=b": {{"b"}}, "name=z": {nil},
			"pageSize=3": {{"d", "c", "a"}, {"b"}}, "pageSize=1&filter=ACTIVE": {{"d"}, {"c"}},
		} {
			assert.Equal(t, want, c.pages(query), query)
		}
		c.Configure(func(s *emulator.Settings) { s.PageSize = 2 })
		assert.Equal(t, [][]string{{"d", "c"}, {"a", "b"}}, c.pages("pageSize=3"))
		assert.Equal(t, []string{"east", "d"}, c.call("GET", "/v1b3/projects/p/jobs:aggregated?name=b", nil).each("jobs", "name"))
		for _, query := range []string{"filter=9", "pageSize=-1", "pageToken=!"} {
			assert.Equal(t, 400, c.list(query).code, query)
		}
	})
}

func TestPageTokenOutlivesChanges(t *testing.T) {
	simulate(t, func(t *testing.T, c *cloud) {
		c.running("stream", "a")
		b := c.running("stream", "b")
		c.running("stream", "c")
		token := c.list("pageSize=1").text("nextPageToken")
		c.running("stream", "d")
		c.call("POST", "/emulator/jobs/"+b+"/end", object{"state": "JOB_STATE_CANCELLED"}).ok()
		assert.Equal(t, []string{"a", "b"}, c.list("pageToken="+token).each("jobs", "name"))
	})
}

func BenchmarkList10000Jobs(b *testing.B) {
	c := newCloud(b, emulator.Settings{})
	for i := range 10_000 {
		c.classic("stream", fmt.Sprint("job-", i)).ok()
	}
	for b.Loop() {
		require.Len(b, c.pages(""), 100)
	}
}
