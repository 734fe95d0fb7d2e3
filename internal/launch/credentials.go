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
func HoldsCredential(name, value string) bool {
	return problem.LooksSecret("", value) ||
		slices.ContainsFunc(append(problem.Parts(value), problem.Part{Name: name, Text: value}), func(part problem.Part) bool {
			return problem.NamesCredential(part.Name) && !noSecret.MatchString(part.Text)
		})
}

// Credentials lists the attributes, each with its key or "", whose text holds a credential.
func (s *Spec) Credentials() (found [][2]string) {
	encrypted := false // Google's templates then take the ciphertext under the usual names.
	for name, value := range s.Parameters {
		encrypted = encrypted || (kmsParameter.MatchString(name) && value != "")
	}
	s.freeText(func(attribute, key, text string) {
		name := cmp.Or(key, attribute)
		if encrypted && attribute == "parameters" && ciphertext.MatchString(text) {
			name = ""
		}
		if HoldsCredential(name, text) {
			found = append(found, [2]string{attribute, key})
		}
	})
	return found
}

var ciphertext = regexp.MustCompile(`^[A-Za-z0-9+/]{64,}={0,2}$`)
