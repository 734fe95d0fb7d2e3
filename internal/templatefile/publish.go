package templatefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	pb "cloud.google.com/go/dataflow/apiv1beta3/dataflowpb"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/textfile"
)

// These are the keys of the API's TemplateMetadata and ParameterMetadata.
var (
	metadataKeys = strings.Fields(`name description parameters streaming supportsAtLeastOnce supportsExactlyOnce defaultStreamingMode
		yamlDefinition`)
	parameterKeys = strings.Fields(`name label helpText isOptional regexes paramType customMetadata groupName parentName parentTriggerValues
		enumOptions defaultValue hiddenUi`)
	booleanKeys = strings.Fields("streaming supportsAtLeastOnce supportsExactlyOnce isOptional hiddenUi")
)

// maxMetadataBytes is the most that a launch may have, which leaves no use for more.
const maxMetadataBytes = 1 << 20

// CheckMetadata returns a metadata file as the API spells it, however it was saved, and remarks on what may be a mistake.
func CheckMetadata(text string) (metadata map[string]any, remarks []string, err error) {
	if len(text) > maxMetadataBytes {
		return nil, nil, fmt.Errorf("it is over %d MB", maxMetadataBytes>>20)
	}
	data, _ := textfile.Decode([]byte(text)) // Parse reports its error.
	if json.Valid(data) && decoded[map[string]json.RawMessage](data) == nil {
		return nil, nil, errors.New(`it is not a JSON object, such as {"name": "Orders", "parameters": []}`)
	} else if !strings.Contains(text, "{") {
		return nil, nil, errors.New(`it is not JSON. For a local file, write file("metadata.json")`)
	}
	file, err := Parse([]byte(text))
	switch {
	case errors.Is(err, errNoKeys) || (err == nil && file.Kind == MetadataOnly && file.Metadata.Name == ""):
		return nil, nil, errors.New(`it has no "name"`)
	case err != nil:
		return nil, nil, err
	case file.Kind != MetadataOnly:
		return nil, nil, fmt.Errorf("it is a %s", file.Kind)
	}
	if remarks, err = checkParameters(file.Metadata); err != nil {
		return nil, nil, err
	}
	// Google's generator adds many keys of its own at the top, so those get no remark.
	metadata, _, err = respell(data[len(leadingComments.Find(data)):], metadataKeys)
	if list, _ := metadata["parameters"].(json.RawMessage); list != nil && err == nil {
		parameters := []map[string]any{}
		for i, raw := range decoded[[]json.RawMessage](list) {
			parameter, strays, err := respell(raw, parameterKeys)
			if err != nil {
				return nil, nil, fmt.Errorf("in parameter %q, %w", file.Metadata.Parameters[i].Name, err)
			}
			if kind, named := parameter["paramType"].(string); named && !isParameterType(kind) {
				remarks = append(remarks, fmt.Sprintf(`Parameter %q has the "paramType" %q, which the service does not know. Plain text is "TEXT".`,
					file.Metadata.Parameters[i].Name, kind))
			}
			if parameters = append(parameters, parameter); len(strays) > 0 {
				remarks = append(remarks, fmt.Sprintf("Parameter %q has the key %q, which the service does not know.", file.Metadata.Parameters[i].Name,
					strays[0]))
			}
		}
		if metadata["parameters"] = parameters; len(parameters) == 0 {
			delete(metadata, "parameters")
		}
	}
	return metadata, remarks, err
}

func isParameterType(name string) bool {
	_, known := pb.ParameterType_value[name]
	return known
}

func checkParameters(metadata Metadata) (remarks []string, err error) {
	declared := map[string]bool{}
	for i, p := range metadata.Parameters {
		if strings.TrimSpace(p.Name) == "" {
			return nil, fmt.Errorf(`parameter %d has no "name"`, i+1)
		} else if declared[p.Name] {
			return nil, fmt.Errorf("it declares parameter %q twice", p.Name)
		}
		declared[p.Name] = true
		for _, pattern := range p.Regexes {
			if _, err := regexp.Compile(pattern); err != nil {
				return nil, fmt.Errorf("the service cannot use the pattern of parameter %q, which must be RE2: %w", p.Name, err)
			}
		}
	}
	for _, p := range metadata.Parameters {
		if p.Label == "" || p.HelpText == "" {
			remarks = append(remarks, fmt.Sprintf(`Parameter %q lacks a "label" or a "helpText", which Google documents as required.`, p.Name))
		}
		if p.Parent != "" && !declared[p.Parent] {
			remarks = append(remarks, fmt.Sprintf("Parameter %q depends on %q, which is not declared.", p.Name, p.Parent))
		}
	}
	return remarks, nil
}

// respell keeps an object's known keys, in the API's spelling and types, and names the others.
func respell(data []byte, known []string) (fields map[string]any, strays []string, err error) {
	fields = map[string]any{}
	written := decoded[map[string]json.RawMessage](data)
	for _, key := range slices.Sorted(maps.Keys(written)) {
		value, i := written[key], slices.IndexFunc(known, func(name string) bool { return plainKey(name) == plainKey(key) })
		switch {
		case i < 0:
			strays = append(strays, key)
		case firstSet(value) == nil || (fields[known[i]] != nil && key != known[i]):
		case slices.Contains(booleanKeys, known[i]):
			word := strings.ToLower(string(decoded[scalar](value)))
			if fields[known[i]] = word == "true"; word != "true" && word != "false" {
				return nil, nil, fmt.Errorf("%q is neither true nor false", key)
			}
		case known[i] == "parameters":
			fields[known[i]] = value
		case known[i] == "regexes":
			if patterns := decoded[stringList](value); len(patterns) > 0 {
				fields[known[i]] = patterns
			}
		case known[i] == "parentTriggerValues":
			if values := triggers(value); len(values) > 0 {
				fields[known[i]] = values
			}
		case known[i] == "defaultValue":
			fields[known[i]] = decoded[scalar](value)
		default:
			fields[known[i]] = decoded[any](value)
		}
	}
	return fields, strays, nil
}

// Encode writes a spec or a metadata file as gcloud does: with sorted keys, and four spaces. Copies are named by these bytes.
func Encode(fields map[string]any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "    ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(fields) // It came from JSON.
	return bytes.TrimSpace(text.Bytes())
}
