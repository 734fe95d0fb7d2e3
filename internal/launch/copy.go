package launch

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"regexp"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/gcp"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
)

// copyName ends with the copy's checksum, so that a job can tell damage from a stat alone. It is a state format.
var copyName = regexp.MustCompile(`\.versions/[0-9a-f]{24}([0-9a-f]{8})$`)

// CopyPath is where the versioned copy of a template goes. metadata is the file beside a classic one.
func CopyPath(path string, content, metadata []byte) string {
	sum := sha256.Sum256(content)
	return path + templatefile.CopiesSuffix + Hash(sum, string(metadata))[:24] + checksumInName(gcp.Checksum(content))
}

func checksumInName(checksum string) string {
	crc, _ := base64.StdEncoding.DecodeString(checksum) // The client has spelt it.
	return hex.EncodeToString(crc)
}

// BuiltTagLength is that of the start of a built image's digest which is its tag.
const BuiltTagLength = 32

var builtTag = regexp.MustCompile(`:[0-9a-f]{32}$`)

// isBuiltImage is true for one whose tag no job is to follow: the template's resource puts it back if it moves.
func isBuiltImage(spec, image string) bool {
	return copyName.MatchString(spec) && builtTag.MatchString(image)
}

// IsAlteredCopy reports whether someone has overwritten a versioned copy. A classic template that was lost and built again has
// other bytes under its old name, and is known by its seal.
func IsAlteredCopy(object gcp.Object) bool {
	match := copyName.FindStringSubmatch(object.URL)
	return match != nil && object.Checksum != "" && checksumInName(object.Checksum) != match[1] && object.Checksum != object.Seal
}
