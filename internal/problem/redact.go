package problem

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"index/suffixarray"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Redactor hides secrets in text that the service or a program wrote. The zero value hides only what is plainly a credential.
type Redactor struct{ spellings []spelling }

// Secret is a text to hide, and the name to show in its place.
type Secret struct {
	Text, Name string
	// TokenOnly leaves the text alone where it is part of a file path, a module or an identifier.
	TokenOnly bool
}

// spelling is one of the ways in which a Secret may be printed.
type spelling Secret

// minFragment keeps a lone brace in a multi-line secret from blanking every brace.
const minFragment = 8

// NewRedactor hides each secret, also where it is quoted, escaped or printed line by line.
func NewRedactor(secrets ...Secret) Redactor {
	byText := map[string]spelling{}
	for _, secret := range secrets {
		texts := spellings(secret.Text)
		if !secret.TokenOnly && len(secret.Text) >= minFragment {
			texts = append(texts, inBase64([]byte(secret.Text))...)
		}
		for _, text := range texts {
			if earlier, seen := byText[text]; text != "" && (!seen || earlier.TokenOnly && !secret.TokenOnly) {
				byText[text] = spelling{text, secret.Name, secret.TokenOnly}
			}
		}
	}
	return Redactor{slices.SortedFunc(maps.Values(byText), func(a, b spelling) int { return len(b.Text) - len(a.Text) })}
}

var pythonQuoting = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

// asciiJSON escapes what is left of non-ASCII text in JSON, as Python's encoder does.
func asciiJSON(quoted string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(quoted)) {
		if unit < utf8.RuneSelf {
			escaped.WriteRune(rune(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

func spellings(secret string) []string {
	texts := []string{secret, strings.TrimSpace(secret), url.QueryEscape(secret), url.PathEscape(secret), pythonQuoting.Replace(secret)}
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inJSON, _ := json.Marshal(secret)
	for _, quoted := range []string{string(inJSON), strconv.Quote(secret), strconv.QuoteToASCII(secret), asciiJSON(strconv.Quote(secret))} {
		// Go's SDK logs JSON inside a quoted message, which escapes twice.
		texts = append(texts, unquoted(quoted), unquoted(strconv.Quote(unquoted(quoted))))
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minFragment {
			texts = append(texts, line)
		}
	}
	return texts
}

// inBase64 has the secret encoded alone, and at each of the three places that it can have in longer text, such as user:password.
func inBase64(secret []byte) (texts []string) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		texts = append(texts, encoding.EncodeToString(secret))
		for skipped := range 3 {
			rest := secret[skipped:]
			texts = append(texts, encoding.EncodeToString(rest[:len(rest)/3*3]))
		}
	}
	return texts
}

// Longest is the length of the longest text that is hidden.
func (r Redactor) Longest() int {
	if len(r.spellings) == 0 {
		return 0
	}
	return len(r.spellings[0].Text)
}

// Redact returns text without the secrets. It marks before it replaces, so that overlapping ones vanish whole.
func (r Redactor) Redact(text string) string {
	// An index, since a search for each spelling would take their number times the text's length.
	index, longestAt := suffixarray.New([]byte(text)), make([]*spelling, len(text))
	for i, s := range r.spellings {
		for _, start := range index.Lookup([]byte(s.Text), -1) {
			if longestAt[start] == nil && (!s.TokenOnly || isToken(text, span{start, start + len(s.Text)})) {
				longestAt[start] = &r.spellings[i]
			}
		}
	}
	credentialEnds := map[int]int{}
	for _, found := range credentialSpans(text) {
		credentialEnds[found.start] = max(credentialEnds[found.start], found.end)
	}
	var shown strings.Builder
	hiddenUntil := -1
	for i, s := range longestAt {
		mark, end := "[redacted]", credentialEnds[i]
		if s != nil {
			mark, end = "[redacted "+s.Name+"]", max(end, i+len(s.Text))
		}
		switch {
		case end > 0:
			if i > hiddenUntil {
				shown.WriteString(mark)
			}
			hiddenUntil = max(hiddenUntil, end)
		case i >= hiddenUntil:
			shown.WriteByte(text[i])
		}
	}
	return shown.String()
}

var (
	joinsBefore = regexp.MustCompile(`(?:[\w/]|\w[.\\-])$`)
	joinsAfter  = regexp.MustCompile(`^(?:[\w/]|[.-]\w)`)
	// separatorBefore is an escape, whose last letter or digit is part of no word, or the slashes before a URL's user or host.
	separatorBefore = regexp.MustCompile(`(?:\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|://|\x1b\[[\d;]*m)$`)
)

// isToken reports whether a part of a text stands by itself.
func isToken(text string, part span) bool {
	before, after := text[max(0, part.start-8):part.start], text[part.end:min(len(text), part.end+2)]
	return (!joinsBefore.MatchString(before) || separatorBefore.MatchString(before)) && !joinsAfter.MatchString(after)
}
