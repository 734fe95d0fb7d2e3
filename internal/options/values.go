package options

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Values holds options by name, each as text: lists and maps are JSON. An absent option is unset.
type Values map[string]string

// Number is an option's numeric value, or 0.
func (v Values) Number(name string) float64 {
	number, _ := strconv.ParseFloat(v[name], 64)
	return number
}

// Put stores a value, or removes the option if the value is empty.
func (v Values) Put(name, value string) {
	if value == "" {
		delete(v, name)
	} else {
		v[name] = value
	}
}

// Encode is the text of a list or a map, or "" if that is empty.
func Encode[T []string | map[string]string](collection T) string {
	if len(collection) == 0 {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(collection) // Strings always encode.
	return strings.TrimSuffix(text.String(), "\n")
}

// DecodeList reverses Encode.
func DecodeList(value string) (list []string) {
	if value != "" {
		_ = json.Unmarshal([]byte(value), &list)
	}
	return list
}

// DecodeMap reverses Encode.
func DecodeMap(value string) (entries map[string]string) {
	if value != "" {
		_ = json.Unmarshal([]byte(value), &entries)
	}
	return entries
}

// FormatNumber is the one spelling of a number.
func FormatNumber(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// Normalize returns the one spelling of a value, "" if it means unset. It fails if the value is not of the option's type.
func (o *Option) Normalize(value string) (string, error) {
	switch o.Kind {
	case List, Set:
		return o.normalizeList(value), nil
	case Map, Object:
		return o.normalizeMap(value)
	default:
	}
	if value = o.normalizeItem(value); value == "" {
		return "", nil
	}
	switch o.Kind {
	case Bool:
		flag, err := strconv.ParseBool(strings.ToLower(value))
		if err != nil {
			return "", fmt.Errorf("`%s` must be true or false", o.Name)
		}
		return strconv.FormatBool(flag), nil
	case Int, Float:
		number, err := strconv.ParseFloat(value, 64)
		if err != nil || !(math.Abs(number) <= math.MaxInt32) || (o.Kind == Int && number != math.Trunc(number)) {
			return "", fmt.Errorf("`%s` must be a %snumber of at most %d", o.Name, map[Kind]string{Int: "whole "}[o.Kind], math.MaxInt32)
		}
		return o.normalizeItem(FormatNumber(number + 0)), nil
	default:
		return value, nil
	}
}

// normalizeItem repeats until nothing changes, since removing a prefix or a slash can uncover another.
func (o *Option) normalizeItem(value string) string {
	for previous := ""; value != previous; {
		previous = value
		if value = strings.TrimSpace(value); value != "" && o.normalize != nil {
			value = o.normalize(value)
		}
	}
	return value
}

// normalizeList also reads the comma-separated form that people write among parameters.
func (o *Option) normalizeList(value string) string {
	var given, items []string
	if json.Unmarshal([]byte(value), &given) != nil {
		given = strings.Split(value, ",")
	}
	for _, item := range given {
		if item = o.normalizeItem(item); item != "" {
			items = append(items, item)
		}
	}
	if o.Kind == Set {
		items = slices.Compact(slices.Sorted(slices.Values(items)))
	}
	return Encode(items)
}

func (o *Option) normalizeMap(value string) (string, error) {
	entries := map[string]string{}
	if value = strings.TrimSpace(value); value != "" && json.Unmarshal([]byte(value), &entries) != nil {
		key, item, isPair := strings.Cut(value, cmp.Or(pairSeparators[o.Name], "="))
		if !isPair || strings.HasPrefix(value, "{") {
			return "", fmt.Errorf("`%s` must be a JSON object of strings", o.Name)
		}
		entries = map[string]string{key: item}
	}
	for key, item := range entries {
		if o.Name != Additional { // Those values are the user's own text.
			entries[key] = o.normalizeItem(item)
		}
	}
	maps.DeleteFunc(entries, func(_, item string) bool { return item == "" })
	return Encode(entries), nil
}
