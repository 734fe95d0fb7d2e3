package problem

import (
	"net/url"
	"regexp"
	"strings"
)

const (
	// credentialWord ends the name of a credential, as in dbPassword or AWS_SECRET_ACCESS_KEY.
	credentialWord = `(?:pass(?:word|wd|phrase|code)|pwd|secrets?|token|credentials?|signature|authorization|` +
		`(?:api|access|private|secret|account|license|signing|auth)[ _.-]?key|\b(?:pass|sig))`
	// quote may be escaped, since programs log JSON inside quoted messages.
	quote = `(?:\\*["'])`
)

// credentialForms match credentials by the text around them. The last group that matched is the credential.
var credentialForms = []*regexp.Regexp{
	regexp.MustCompile(`://[^\s/:@"']*:([^\s/"']+)@`),
	regexp.MustCompile(`(?i)\b[a-z][\w.-]*:([^\s/:@"']+)@[a-z0-9]+`),
	regexp.MustCompile(`(?i)jdbc:oracle:\w+:[^\s/@]+/([^\s@]+)@`),
	// After a bare colon comes prose, as in "invalid token: expired", so only a quoted value counts there.
	regexp.MustCompile(`(?i)` + credentialWord + quote + `?(?: *[=:] *(?:\\+"(.+?)\\+"|"((?:[^"\\\n]|\\.)+)"|'((?:[^'\\\n]|\\.)+)')|` +
		`=(?:\{([^{}\n]+)\}|([^\s&;"'=][^\s&;"']*)))`),
	regexp.MustCompile(`(?i)\b(?:bearer|authorization: basic) +([\w.~+/=-]{16,})`),
	regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(.+?)(?:-----END|$)`),
	regexp.MustCompile(`\b(ya29\.[\w.-]{20,}|AIza[\w-]{35}|AKIA[A-Z0-9]{16}|gh[pousr]_\w{36,}|` +
		`xox[a-z]-[\w-]{10,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
}

// lookalike matches an IAM member, an image with a digest, and what has been hidden already.
var lookalike = regexp.MustCompile(`^(?:serviceAccount|group|mailto):|@sha256$|\[redacted`)

// span is the part of a text from start up to end.
type span struct{ start, end int }

// credentialSpans finds what is plainly a credential, whoever wrote it.
func credentialSpans(text string) (spans []span) {
	for _, form := range credentialForms {
		for _, groups := range form.FindAllStringSubmatchIndex(text, -1) {
			if lookalike.MatchString(text[groups[0]:groups[1]]) {
				continue
			}
			for groups[len(groups)-1] < 0 {
				groups = groups[:len(groups)-2]
			}
			spans = append(spans, span{groups[len(groups)-2], groups[len(groups)-1]})
		}
	}
	return spans
}

var (
	nameWord       = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	credentialName = regexp.MustCompile(`(?:` + credentialWord + `|\b(?:key|pw|pin|auth|jaas|dsn|salt|sas|webhook))\b`)
)

// NameWords spells a name in any of the usual styles as lower-case words with spaces between them.
func NameWords(name string) string {
	return strings.ToLower(strings.Join(nameWord.FindAllString(name, -1), " "))
}

// NamesSecret reports whether a name is that of a credential.
func NamesSecret(name string) bool { return credentialName.MatchString(NameWords(name)) }

var credentialEnding = regexp.MustCompile(credentialWord + `$`)

// NamesCredential is NamesSecret without the names that only may be one's, such as partitionKey or passwordSecretId.
func NamesCredential(name string) bool { return credentialEnding.MatchString(NameWords(name)) }

// LooksSecret reports whether a name is that of a credential, or a value holds one.
func LooksSecret(name, value string) bool {
	decoded, _ := url.QueryUnescape(value)
	return NamesSecret(name) || len(credentialSpans(value)) > 0 || decoded != value && len(credentialSpans(decoded)) > 0
}
