package templatefile_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/templatefile"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	camelSpec = `// A licence.
// Its end.
{"image": "i", "sdkInfo": {"language": "JAVA"}, "defaultEnvironment": {"maxWorkers":2}, "unknown": 1,
 "metadata": {"name": "Zählen", "streaming": true, "supportsAtLeastOnce": true, "parameters": [
  {"name": "p", "label": "P", "helpText": "H", "isOptional": true, "regexes": ["a+"], "defaultValue": "3", "parentName": "q"}]}}`
	snakeSpec = `{"sdk_info": {"language": "java"}, "defaultEnvironment": null, "default_environment": {"maxWorkers":2},
 "metadata": {"name": "Zählen", "streaming": "True", "supports_at_least_once": "true", "parameters": [
  {"name": "p", "label": "P", "help_text": "H", "is_optional": "true", "regexes": "a+", "default_value": 3, "parent_name": "q"}]}}`
)

var spec = &templatefile.File{
	Kind: templatefile.Flex, Language: "JAVA", Environment: json.RawMessage(`{"maxWorkers":2}`),
	Metadata: templatefile.Metadata{Name: "Zählen", Streaming: true, SupportsAtLeastOnce: true, Parameters: []templatefile.Parameter{
		{Name: "p", Label: "P", HelpText: "H", Optional: true, Regexes: []string{"a+"}, Default: "3", Parent: "q"},
	}},
}

var fixtures = map[string]*templatefile.File{
	camelSpec: spec,
	snakeSpec: spec,
	`{"name": "built", "type": "JOB_TYPE_BATCH", "environment": null, "steps": []}`: {
		Kind: templatefile.Classic, JobType: "JOB_TYPE_BATCH", Steps: json.RawMessage(`[]`),
	},
	`{"parameters": [{"name": "p", "isOptional": "false", "regexes": null, "defaultValue": null}]}`: {
		Kind: templatefile.MetadataOnly, Metadata: templatefile.Metadata{Parameters: []templatefile.Parameter{{Name: "p"}}},
	},
}

func TestEachKindInEachEncoding(t *testing.T) {
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			for text, want := range fixtures {
				data, err := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", newline)))
				require.NoError(t, err)
				got, err := templatefile.Parse(data)
				require.NoError(t, err, "%v %q", saved, newline)
				assert.Equal(t, want, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, problem := range map[string]string{
		"": "line 1: unexpected end", "// c\n{\n\"image\": i}": "line 3: invalid character", "[]": "not a template in JSON",
		`{"parameters": [{"regexes": 1}]}`: "not a template in JSON",
		"null":                             "none of a template's keys", `{"mainClass": "M", "steps": null}`: "none of a template's keys",
	} {
		_, err := templatefile.Parse([]byte(text))
		assert.ErrorContains(t, err, problem, text)
	}
}

func TestMismatchesMatchesWholeValues(t *testing.T) {
	parameter := templatefile.Parameter{Regexes: []string{"[a-z]+", "^ab$|^$", "a|ab", "(?!x).*", "a)|(b"}}
	for value, want := range map[string][]string{"ab": nil, "": {"[a-z]+", "a|ab"}, "ab/": {"[a-z]+", "^ab$|^$", "a|ab"}} {
		failed, unusable := parameter.Mismatches(value)
		assert.Equal(t, want, failed, value)
		assert.Equal(t, []string{"(?!x).*", "a)|(b"}, unusable)
	}
}

func TestPatternIsCompiledOnce(t *testing.T) {
	parameter := templatefile.Parameter{Regexes: []string{`^projects/[^/]+/topics/[^/]+$`}}
	assert.Less(t, testing.AllocsPerRun(100, func() { parameter.Mismatches("projects/p/topics/t") }), 5.0)
}

func TestPublishedFiles(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Reference(t, "templates"), "*.json"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			file, err := templatefile.Parse(data)
			if name == "classic_java_wordcount" {
				// Three keys lack their closing quote. Mending that would be a guess at where strings end.
				assert.ErrorContains(t, err, "line 21: ")
				return
			}
			require.NoError(t, err)
			want, found := published[name]
			require.True(t, found)
			got := summary{kind: file.Kind, language: file.Language, streaming: file.Metadata.Streaming}
			for _, parameter := range file.Metadata.Parameters {
				assert.NotEmpty(t, parameter.Name)
				assert.NotEmpty(t, parameter.HelpText, parameter.Name)
				_, unusable := parameter.Mismatches("")
				got.parameters++
				got.patterns += len(parameter.Regexes) - len(unusable)
				if parameter.Optional {
					got.optional++
				}
			}
			assert.Equal(t, want, got)
		})
	}
}

type summary struct {
	kind                           templatefile.Kind
	language                       string
	streaming                      bool
	parameters, optional, patterns int
}

// published was counted with another JSON parser. Patterns are those that RE2 can use.
var published = map[string]summary{
	"classic_megalista":                 {templatefile.MetadataOnly, "", false, 16, 12, 0},
	"classic_pubsub_to_avro_snake":      {templatefile.MetadataOnly, "", false, 5, 2, 2},
	"classic_text_to_bq_string_regexes": {templatefile.MetadataOnly, "", false, 5, 0, 5},
	"meta_datastream_bq_generated":      {templatefile.MetadataOnly, "", true, 31, 25, 21},
	"meta_go_wordcount":                 {templatefile.MetadataOnly, "", false, 2, 1, 0},
	"meta_java_kafka_to_bigquery":       {templatefile.MetadataOnly, "", false, 3, 2, 3},
	"meta_mongodb_both_optional_keys":   {templatefile.MetadataOnly, "", false, 7, 2, 1},
	"meta_nomulus_rde":                  {templatefile.MetadataOnly, "", false, 7, 2, 7},
	"meta_python_gemma":                 {templatefile.MetadataOnly, "", false, 4, 1, 0},
	"meta_python_lookahead":             {templatefile.MetadataOnly, "", false, 2, 1, 1},
	"meta_python_streaming":             {templatefile.MetadataOnly, "", false, 2, 1, 2},
	"spec_neo4j_mixed":                  {templatefile.Flex, "JAVA", false, 5, 3, 0},
	"spec_no_metadata_readme":           {templatefile.Flex, "JAVA", false, 0, 0, 0},
	"spec_pubsub_avro_camel":            {templatefile.Flex, "JAVA", false, 6, 2, 6},
	"spec_pubsub_proto_snake":           {templatefile.Flex, "JAVA", false, 12, 7, 11},
	"spec_python_streaming_2020":        {templatefile.Flex, "PYTHON", false, 3, 2, 3},
	"spec_splunk_default_environment":   {templatefile.Flex, "JAVA", false, 19, 14, 11},
}

func FuzzParse(f *testing.F) {
	for text := range fixtures {
		f.Add([]byte(text))
	}
	f.Add([]byte("\xff\xfe{\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := templatefile.Parse(data)
		if err != nil {
			require.Nil(t, file)
			return
		}
		require.NotEmpty(t, file.Kind)
		// The emulator serves metadata by marshalling it, so that must lose nothing.
		text, err := json.Marshal(map[string]any{"image": "i", "metadata": file.Metadata})
		require.NoError(t, err)
		again, err := templatefile.Parse(text)
		require.NoError(t, err)
		require.Len(t, again.Metadata.Parameters, len(file.Metadata.Parameters))
		for i, parameter := range file.Metadata.Parameters {
			other := again.Metadata.Parameters[i]
			require.Equal(t, []any{parameter.Name, parameter.Optional, len(parameter.Regexes)}, []any{other.Name, other.Optional, len(other.Regexes)})
		}
	})
}
