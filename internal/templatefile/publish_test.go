package templatefile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetadataIsPublishedAsTheAPISpellsIt(t *testing.T) {
	metadata, remarks, err := CheckMetadata("\uFEFF// Licence\r\n" + `{"name": "a", "streaming": "True", "mainClass": "b", "description": null,
		"parameters": [{"name": "c", "help_text": "<d>", "is_optional": "true", "regexes": "e", "default_value": 1, "optional": true,
		"parent_name": "f", "parentTriggerValues": [true]}]}`)
	require.NoError(t, err)
	assert.JSONEq(t, `{"name": "a", "streaming": true, "parameters": [{"name": "c", "helpText": "<d>", "isOptional": true, "regexes": ["e"],
		"defaultValue": "1", "parentName": "f", "parentTriggerValues": ["true"]}]}`, string(Encode(metadata)))
	assert.Len(t, remarks, 3)
}

func TestUnusableMetadataIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`[]`:                                  "not a JSON object",
		`{}`:                                  `no "name"`,
		`{"parameters": []}`:                  `no "name"`,
		`{"image": "a"}`:                      "flex container spec",
		`{"name": "a", "streaming": "yes"}`:   "neither true nor false",
		`{"name": "a", "parameters": {}}`:     "not a list",
		`{"name": "a", "parameters": [null]}`: "parameter 1 has no",
		`{"name": "a", "parameters": [{"name": "b"}, {"name": "b"}]}`: "twice",
	} {
		_, _, err := CheckMetadata(text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestAnUnknownTypeOfParameterGetsARemark(t *testing.T) {
	for kind, count := range map[string]int{"STRING": 1, "TEXT": 0, "DEFAULT": 0, "GCS_READ_FILE": 0} {
		_, remarks, err := CheckMetadata(`{"name": "a", "parameters": [{"name": "b", "label": "c", "helpText": "d",
			"paramType": "` + kind + `"}]}`)
		require.NoError(t, err)
		assert.Len(t, remarks, count, kind)
	}
}
