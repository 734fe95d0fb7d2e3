// Package templatefile parses classic templates, flex container specs and template metadata.
package templatefile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/textfile"
)

// MetadataSuffix turns a classic template's path into that of its metadata file.
const MetadataSuffix = "_metadata"

// CopiesSuffix turns the path of a template that the provider builds into the folder of its versioned copies.
const CopiesSuffix = ".versions/"

// Kind tells the three files apart. Their names do not: people call specs "metadata" and the reverse.
type Kind string

// The kinds of file, worded for messages.
const (
	Classic      Kind = "classic template"
	Flex         Kind = "flex container spec"
	MetadataOnly Kind = "template metadata file"
)

// File is what a template file says about the job that it launches.
type File struct {
	Kind Kind
	// Language is a flex spec's launcher language in upper case: JAVA, PYTHON, GO or YAML.
	Language string
	// Image is a flex spec's launcher image.
	Image string
	// JobType is a classic template's JOB_TYPE_BATCH or JOB_TYPE_STREAMING.
	JobType  string
	Metadata Metadata
	// Environment is a classic template's job environment, or a flex spec's default environment.
	Environment json.RawMessage
	// Steps is a classic template's graph.
	Steps json.RawMessage
}

type sdkInfo struct {
	Language string `json:"language"`
}

// Google's own files mix camelCase and snake_case keys.
type fileJSON struct {
	metadataJSON
	Image                   string          `json:"image"`
	SDKInfo                 *sdkInfo        `json:"sdkInfo"`
	SDKInfoSnake            *sdkInfo        `json:"sdk_info"`
	Metadata                metadataJSON    `json:"metadata"`
	DefaultEnvironment      json.RawMessage `json:"defaultEnvironment"`
	DefaultEnvironmentSnake json.RawMessage `json:"default_environment"`
	Type                    string          `json:"type"`
	Environment             json.RawMessage `json:"environment"`
	Steps                   json.RawMessage `json:"steps"`
}

// A licence header precedes the JSON in some of Google's samples.
var leadingComments = regexp.MustCompile(`\A(\s*//[^\n]*\n)+`)

// Parse reads any of the three kinds of file.
func Parse(data []byte) (*File, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var raw fileJSON
	start := len(leadingComments.Find(text))
	if err := json.Unmarshal(text[start:], &raw); errors.Is(err, errTooManyParameters) {
		return nil, err
	} else if err != nil {
		if broken := new(json.SyntaxError); errors.As(err, &broken) {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:start+max(0, int(broken.Offset)-1)], []byte("\n")), err)
		}
		return nil, fmt.Errorf("it is not a template in JSON: %w", err)
	}

	sdk := cmp.Or(raw.SDKInfo, raw.SDKInfoSnake)
	switch {
	case raw.Image != "" || sdk != nil:
		file := &File{Kind: Flex, Metadata: raw.Metadata.parsed(), Environment: firstSet(raw.DefaultEnvironment, raw.DefaultEnvironmentSnake)}
		if file.Image = raw.Image; sdk != nil {
			file.Language = strings.ToUpper(sdk.Language)
		}
		return file, nil
	case firstSet(raw.Environment, raw.Steps) != nil:
		return &File{Kind: Classic, JobType: raw.Type, Environment: firstSet(raw.Environment), Steps: firstSet(raw.Steps)}, nil
	case raw.Name != "" || raw.Parameters != nil:
		return &File{Kind: MetadataOnly, Metadata: raw.parsed()}, nil
	}
	return nil, errNoKeys
}

var errNoKeys = errors.New(`it has none of a template's keys ("image", "sdkInfo", "environment", "steps")`)

// firstSet returns the first value that is neither absent nor null.
func firstSet(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if value != nil && string(value) != "null" {
			return value
		}
	}
	return nil
}
