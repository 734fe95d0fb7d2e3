package problem

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hiding(names map[string]string) Redactor {
	var secrets []Secret
	for text, name := range names {
		secrets = append(secrets, Secret{Text: text, Name: name})
	}
	return NewRedactor(secrets...)
}

func TestASecretIsHiddenInEverySpelling(t *testing.T) {
	redactor := hiding(map[string]string{"p\"w'd <é>/1\t😀\n": "key"})
	for form, text := range map[string]string{
		"as it is":       "p\"w'd <é>/1\t😀\n",
		"trimmed":        "p\"w'd <é>/1\t😀",
		"Go's JSON":      `p\"w'd \u003cé\u003e/1\t😀\n`,
		"Java's JSON":    `p\"w'd <é>/1\t😀\n`,
		"Python's JSON":  `p\"w'd <\u00e9>/1\t\ud83d\ude00\n`,
		"Python's repr":  `p"w\'d <é>/1\t😀\n`,
		"JSON in quotes": `p\\\"w'd <é>/1\\t😀\\n`,
		"in a query":     "p%22w%27d+%3C%C3%A9%3E%2F1%09%F0%9F%98%80%0A",
		"in a path":      "p%22w%27d%20%3C%C3%A9%3E%2F1%09%F0%9F%98%80%0A",
	} {
		assert.Equal(t, "bad:[redacted key].", redactor.Redact("bad:"+text+"."), form)
		assert.GreaterOrEqual(t, redactor.Longest(), len(text), form)
	}
}

func TestASecretIsHiddenInBase64(t *testing.T) {
	const secret = "correct?horse>>battery"
	redactor := hiding(map[string]string{secret: "key"})
	for _, user := range []string{"", "a:", "me:", "you:"} {
		shown := redactor.Redact("got " + base64.StdEncoding.EncodeToString([]byte(user+secret+"\n")))
		assert.Regexp(t, `^got .{0,8}\[redacted key\].{0,4}$`, shown)
	}
}

func TestALongLineOfASecretIsHiddenByItself(t *testing.T) {
	redactor := hiding(map[string]string{"{\r\n  first-long-line\r\n}": "key"})
	assert.Equal(t, "log: {\nlog: [redacted key]\n", redactor.Redact("log: {\nlog: first-long-line\n"))
}

func TestOverlappingSecretsVanishWhole(t *testing.T) {
	redactor := hiding(map[string]string{"abcd": "one", "cdef": "two", "xx": "three"})
	assert.Equal(t, "[redacted one] [redacted two] [redacted three]", redactor.Redact("abcdef cdef xxx"))
}

func TestNoSecretHidesNothing(t *testing.T) {
	for _, redactor := range []Redactor{{}, hiding(map[string]string{"": "empty"})} {
		assert.Equal(t, "some text", redactor.Redact("some text"))
		assert.Zero(t, redactor.Longest())
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("hunter2", "login ", " failed")
	f.Add("aa", "a", "a")
	f.Add("line one is long\nline two", "line one is long", "\\")
	f.Add("\xff\"😀", "%FF", "")
	f.Add("redacted", "[", "]")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		const mark = "[redacted \x00name]"
		if secret == "" || strings.Contains(before+secret+after, "\x00name") || LooksSecret("", before+secret+after) {
			t.Skip("the marks could not be told from the text")
		}
		text := before + secret + after
		kept := strings.Split(hiding(map[string]string{secret: "\x00name"}).Redact(text), mark)
		require.Greater(t, len(kept), 1)
		for _, part := range kept {
			require.NotContains(t, part, secret)
			_, rest, inOrder := strings.Cut(text, part)
			require.True(t, inOrder, "%q was made up", part)
			text = rest
		}
	})
}
