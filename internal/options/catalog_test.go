package options

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/testenv"
)

func TestTheCatalogIsWellFormed(t *testing.T) {
	assert.Len(t, byName, len(Catalog), "two options share a name")
	for _, option := range Catalog {
		assert.Regexp(t, `^[a-z][a-z0-9_]*$`, option.Name)
		assert.True(t, strings.HasSuffix(option.Doc, "."), option.Name)
		assert.True(t, slices.ContainsFunc(everywhere, option.Supports), "nothing can carry %s", option.Name)
		for _, value := range append([]string{option.Default}, option.Choices...) {
			normalized, err := option.Normalize(value)
			require.NoError(t, err)
			assert.Equal(t, value, normalized, option.Name)
		}
		for _, sdk := range SDKs {
			if name := option.flag(sdk); bySpelling[name] != nil {
				assert.Equal(t, option.Name, bySpelling[name].Name, "two options share the flag %s", name)
			}
			assert.Empty(t, reservedFlag(option.flag(sdk)), option.Name)
		}
	}
}

// row is a line of the reference table of options, by column.
type row map[string]string

func referenceRows(t *testing.T) (rows []row) {
	text, err := os.ReadFile(testenv.Reference(t, "options.tsv"))
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range lines[1:] {
		r := row{}
		for i, cell := range strings.Split(line, "\t") {
			r[strings.Split(lines[0], "\t")[i]] = cell
		}
		rows = append(rows, r)
	}
	require.Greater(t, len(rows), 100)
	return rows
}

var flagColumns = map[Target]string{Java: "java_flag", Python: "python_flag", Go: "go_flag"}

// flag splits a cell such as --experiments=name=N.
func (r row) flag(sdk Target) (name, item string) {
	cell, isFlag := strings.CutPrefix(r[flagColumns[sdk]], "--")
	if !isFlag {
		return "", ""
	}
	name, item, _ = strings.Cut(cell, "=")
	return name, item
}

func TestEveryRowOfTheReferenceIsReachable(t *testing.T) {
	for _, r := range referenceRows(t) {
		t.Run(r["hcl_name"], func(t *testing.T) {
			switch name := r["hcl_name"]; {
			case name == "labels", name == "parameters": // Every job resource has these.
			case Lookup(name) != nil:
				checkTypedRow(t, Lookup(name), r)
			case name == "create_or_update_job":
				assert.NotEmpty(t, flexJavaStream.experiments(name).findings(reservedOption.Name))
			default:
				checkUntypedRow(t, r)
			}
		})
	}
}

// checkTypedRow leaves the spellings to the tests that run the SDKs, which know better than the table.
func checkTypedRow(t *testing.T, option *Option, r row) {
	kind, _, _ := strings.Cut(r["type"], "(")
	if option.Name != Additional {
		assert.Contains(t, map[string][]Kind{
			"string": {Text}, "enum": {Text}, "bool": {Bool}, "number": {Int, Float}, "list": {List, Set}, "map": {Map}, "object": {Object},
		}[kind], option.Kind)
	}
	for _, sdk := range SDKs {
		if name, _ := r.flag(sdk); name != "" {
			assert.True(t, option.Supports(sdk), sdk)
		}
	}
	for target, column := range map[Target]string{Classic: "classic_field", Flex: "flex_field"} {
		// A template has one temporary location, which temp_location sets.
		if r[column] != "-" && option.Name != "gcp_temp_location" {
			assert.True(t, option.Supports(target), target)
		}
	}
	if r["mode"] != "both" {
		assert.EqualValues(t, r["mode"], option.Mode)
	}
}

// checkUntypedRow requires a flag of its own to be the provider's, and a switch to be reserved or to reach the command line.
func checkUntypedRow(t *testing.T, r row) {
	checked := 0
	for _, sdk := range SDKs {
		name, item := r.flag(sdk)
		if name == "" {
			continue
		}
		checked++
		if item == "" {
			assert.NotEmpty(t, reservedFlag(name), name)
			continue
		}
		resolved := program(sdk, "").with(bySpelling[name].Name, Encode([]string{item})).resolve()
		reserved := regexp.MustCompile(`^(\(reserved\)|parallel_replace_|graph_validate_only)`).MatchString(r["hcl_name"])
		assert.Equal(t, reserved, len(resolved.Problems) > 0, item)
		rendered, err := resolved.Render()
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(rendered.Flags, func(flag string) bool {
			return strings.HasPrefix(flag, name+"=") && strings.Contains(flag, item)
		}), "%s is not in %s", item, rendered.Flags)
	}
	assert.Positive(t, checked)
	if r["in_google_docs"] == "y" {
		name, _ := r.flag(Go)
		javaName, _ := r.flag(Java)
		assert.NotEmpty(t, reservedFlag(name)+reservedFlag(javaName), "Google documents it, so it needs an attribute")
	}
}

func TestEveryOptionInGooglesPagesIsTyped(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(testenv.Reference(t, "google-docs"), "*"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	// Words of the pages' sample code, and table cells that ran together when the pages were saved.
	noOption := regexp.MustCompile(`^(set|get|my|input|output|with|from|parse|add|view|wait|beam_|apache_|pipeline_|mainClass|diskTypes|vCPU|help|entrypoint)` +
		`|^(gcpTempLocation|num_?[wW]orkers|worker_?[rR]egion|worker_?[zZ]one).`)
	typedAs := map[string]string{"use_runner_v2": PortableRunner, "enable_portable_runner": PortableRunner}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, word := range regexp.MustCompile(`--[a-z]\w+|\b[a-z]+([A-Z_]\w+)\b`).FindAllString(string(text), -1) {
			word = strings.TrimPrefix(word, "--")
			known := bySpelling[word] != nil || Lookup(word) != nil || Lookup(typedAs[word]) != nil || reservedFlag(word) != ""
			assert.True(t, known || noOption.MatchString(word), "%s in %s", word, filepath.Base(page))
		}
	}
}
