package launch

import (
	"archive/zip"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Digests are in state, so the streamed one must stay that of the joined lines.
func TestAJarsDigestIsThatOfItsSortedLines(t *testing.T) {
	names := []string{"b", "a b", "a", "a\t", "a 0", "é\"\\\n", "\xff", "a", "a$1"}
	for count := range len(names) + 1 {
		var entries []*zip.File
		var lines []string
		for i, name := range names[:count] {
			entries = append(entries, &zip.File{Name: name, CRC32: uint32(99 - i), UncompressedSize64: 7})
			lines = append(lines, fmt.Sprintf("%s %08x 7", name, 99-i))
		}
		slices.Sort(lines)
		assert.Equal(t, Hash(strings.Join(lines, "\n")), entriesDigest(entries))
	}
}
