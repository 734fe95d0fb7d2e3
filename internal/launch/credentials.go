package launch

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

var (
	// noSecret is a reference to one, a placeholder for one, or too little to be one.
	noSecret = regexp.MustCompile(`(?s)^(?:gs://[^\s?]+|projects/[\w.:-]+(?:/[\w.~%+@-]+)+|https://[^\s?@]+|(?:/[\w.-]+){2,}|\{\{.*|` +
		`(?i:true|false|none|null)|\d{0,3})$`)
	kmsParameter = regexp.MustCompile(`(?i)kms.*key`)
)

// HoldsCredential reports whether a value is plainly a credential, or has one in it. LooksSecret also takes what only may be.
// encrypted is for the parameters beside a KMS key: Google's templates then take the ciphertext under the usual names.
func HoldsCredential(name, value string, encrypted bool) bool {
	if encrypted && ciphertext.MatchString(value) {
		name = ""
	}
	return problem.LooksSecret("", value) ||
		slices.ContainsFunc(append(problem.Parts(value), problem.Part{Name: name, Text: value}), func(part problem.Part) bool {
			return problem.NamesCredential(part.Name) && !noSecret.MatchString(part.Text)
		})
}

// NamesKMSKey reports whether one of the parameters is a key that others may be encrypted with.
func NamesKMSKey(parameters map[string]string) bool {
	for name, value := range parameters {
		if kmsParameter.MatchString(name) && value != "" {
			return true
		}
	}
	return false
}

// Credentials lists the attributes, each with its key or "", whose text holds a credential.
func (s *Spec) Credentials() (found [][2]string) {
	encrypted := NamesKMSKey(s.Parameters)
	s.freeText(func(attribute, key, text string) {
		if HoldsCredential(cmp.Or(key, attribute), text, encrypted && attribute == "parameters") {
			found = append(found, [2]string{attribute, key})
		}
	})
	return found
}

var ciphertext = regexp.MustCompile(`^[A-Za-z0-9+/]{64,}={0,2}$`)
