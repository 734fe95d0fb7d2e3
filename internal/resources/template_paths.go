package resources

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

// templatePaths is what the templates of one run of Terraform know of each other, by gcs_path.
type templatePaths struct {
	claimed sync.Map
	// handed has the publication that a replaced resource has left to its successor, or an empty one once that has published.
	handed sync.Map
}

// publication is what a resource has at its gcs_path.
type publication struct {
	path       string
	generation int64
	described  bool
}

// plannedKey tells the second plan of a replacement from the plan of another resource. See successorKey.
const plannedKey = "planned"

// claim refuses a path that another resource has planned. A new resource notes its own for the destroy of one that it replaces.
func (p *templatePaths) claim(ctx context.Context, path string, isNew bool, private privateState) problem.List {
	planned, _ := private.GetKey(ctx, plannedKey)
	private.SetKey(ctx, plannedKey, []byte("true"))
	if isNew {
		text, _ := json.Marshal(path)
		private.SetKey(ctx, successorKey, text)
	}
	if _, taken := p.claimed.LoadOrStore(path, true); !taken || path == "" || (isNew && planned != nil) {
		return nil
	}
	return problem.List{problem.New("Two templates have one gcs_path", "Another resource publishes %s too, and each would overwrite the "+
		"other at every apply. Give each a path of its own.", path).At("gcs_path")}
}

// handOver reports whether a destroy can leave its publication to a successor, whose build is still to come and may fail.
func (p *templatePaths) handOver(ctx context.Context, own publication, private privateState) bool {
	var next string
	if text, _ := private.GetKey(ctx, successorKey); json.Unmarshal(text, &next) != nil {
		return false
	}
	_, published := p.handed.LoadOrStore(next, own)
	return !published || next == "" // A path that the plan did not know may be the same.
}

// takeOver returns what a predecessor has left, once the new resource has published.
func (p *templatePaths) takeOver(path string) publication {
	entry, _ := p.handed.Swap(path, publication{})
	left, _ := entry.(publication)
	return left
}
