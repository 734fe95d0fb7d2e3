package emulator

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
)

// applyFieldMask keeps the parts of an answer that a mask such as "id,jobs(name,environment/dataset)" selects.
// It copies nothing and never visits what is left out, which can be a whole pipeline graph.
func applyFieldMask(answer proto.Message, mask string) (proto.Message, *apiError) {
	paths, ok := maskPaths(mask)
	for _, path := range paths {
		ok = ok && resolveJSONNames(path, answer.ProtoReflect().Descriptor())
	}
	if !ok {
		return nil, failure(http.StatusBadRequest, "Invalid field selection %s", mask)
	}
	return selectFields(answer.ProtoReflect(), paths).Interface(), nil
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

// byFirstStep groups the rest of each path under its first step. It returns nil if a path selects everything.
func byFirstStep(paths [][]string) map[string][][]string {
	below := map[string][][]string{}
	for _, path := range paths {
		if len(path) == 0 || path[0] == "*" {
			return nil
		}
		below[path[0]] = append(below[path[0]], path[1:])
	}
	return below
}

func selectFields(message protoreflect.Message, paths [][]string) protoreflect.Message {
	below := byFirstStep(paths)
	if below == nil {
		return message
	}
	// The fields of Struct, Value and ListValue do not show in JSON, so paths pass through them.
	transparent := message.Descriptor().ParentFile() == structpb.File_google_protobuf_struct_proto
	selected := message.New()
	for field, value := range message.Range {
		if transparent {
			selectField(selected, field, value, paths)
		} else if rest := below[field.JSONName()]; rest != nil {
			selectField(selected, field, value, rest)
		}
	}
	return selected
}

func selectField(into protoreflect.Message, field protoreflect.FieldDescriptor, value protoreflect.Value, paths [][]string) {
	switch below := byFirstStep(paths); {
	case below == nil:
		into.Set(field, value)
	case field.IsMap():
		for key, item := range value.Map().Range {
			if rest := below[key.String()]; rest != nil {
				into.Mutable(field).Map().Set(key, selectValue(item, rest))
			}
		}
	case field.IsList():
		for i := range value.List().Len() {
			into.Mutable(field).List().Append(selectValue(value.List().Get(i), paths))
		}
	default:
		into.Set(field, selectValue(value, paths))
	}
}

func selectValue(value protoreflect.Value, paths [][]string) protoreflect.Value {
	if message, ok := value.Interface().(protoreflect.Message); ok {
		return protoreflect.ValueOfMessage(selectFields(message, paths))
	}
	return value
}
