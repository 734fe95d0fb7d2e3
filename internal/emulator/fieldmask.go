package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// applyFieldMask keeps the parts of a JSON answer that a mask such as "id,jobs(name,environment/dataset)" selects.
func applyFieldMask(body []byte, mask string, message protoreflect.MessageDescriptor) ([]byte, *apiError) {
	paths, ok := maskPaths(mask)
	for _, path := range paths {
		ok = ok && resolveJSONNames(path, message)
	}
	if !ok {
		return nil, failure(http.StatusBadRequest, "Invalid field selection %s", mask)
	}
	var answer any
	_ = json.Unmarshal(body, &answer) // It was marshalled a moment ago.
	body, _ = json.Marshal(selectPaths(answer, paths))
	return body, nil
}

var maskToken = regexp.MustCompile(`[(),]|[^(),\s]+`)

// maskPaths expands the groups of a mask into plain paths.
func maskPaths(mask string) (paths [][]string, ok bool) {
	var groups []string
	tokens := append(maskToken.FindAllString(mask, -1), ",")
	for i, token := range tokens {
		switch {
		case token == ")" && len(groups) > 0:
			groups = groups[:len(groups)-1]
		case token == ",", token == "(" && i > 0 && !strings.ContainsAny(tokens[i-1], "(),"):
		case token == "(", token == ")":
			return nil, false
		case tokens[i+1] == "(":
			groups = append(groups, token)
		default:
			path := strings.Join(groups, "/") + "/" + token
			paths = append(paths, strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '.' }))
		}
	}
	return paths, len(groups) == 0
}

// resolveJSONNames rewrites snake_case steps in place, and reports whether every field exists.
func resolveJSONNames(path []string, message protoreflect.MessageDescriptor) bool {
	for i, step := range path {
		if step == "*" || (message != nil && message.FullName() == "google.protobuf.Struct") {
			return true
		}
		if message == nil {
			return false
		}
		field := cmp.Or(message.Fields().ByJSONName(step), message.Fields().ByTextName(step))
		if field == nil {
			return false
		}
		path[i], message = field.JSONName(), field.Message()
		if field.IsMap() {
			return true
		}
	}
	return true
}

func selectPaths(value any, paths [][]string) any {
	below := map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 || path[0] == "*" {
			return value
		}
		below[path[0]] = append(below[path[0]], path[1:])
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = selectPaths(item, paths)
		}
	case map[string]any:
		for key, child := range value {
			if below[key] == nil {
				delete(value, key)
			} else {
				value[key] = selectPaths(child, below[key])
			}
		}
	}
	return value
}
