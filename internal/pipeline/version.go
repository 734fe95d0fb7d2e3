package pipeline

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// Version is what a job runs or should run, by field path. A field that is absent is unset, unless its map or Everything is unknown.
// Its JSON is a state format.
type Version map[string]Value

// Value is one field of a Version.
type Value struct {
	Text   string `json:"text,omitempty"`
	Hashed bool   `json:"hashed,omitempty"`
	// Unknown is, in a wanted version, not known until apply; and in a running one, not reported by the job.
	Unknown bool `json:"unknown,omitempty"`
	// Soft is a value that nobody is known to have asked for: the service's echo, or a fallback. It differs only from one that is asked for.
	Soft bool `json:"soft,omitempty"`
	// Typed is an echo that went through a number or a boolean, and so lost its spelling.
	Typed bool `json:"typed,omitempty"`
	// Private is a wanted value that may be secret by the route that it took, though its field is not private.
	Private bool `json:"-"`
	// secret is the text of a wanted write-only parameter.
	secret string
}

// Everything stands for each field that a Version does not list.
const Everything = "*"

// Unknown returns a version of which nothing is known.
func Unknown() Version { return Version{Everything: {Unknown: true}} }

// Partial reports whether the version is of a job whose launch is not on record.
func (v Version) Partial() bool { return v[Everything].Unknown }

// Adopted reports whether the version is only what an import or a move found out.
func (v Version) Adopted() bool { return v.Partial() && v.Text(RunPrint) == "" }

// Get returns a field.
func (v Version) Get(path string) Value {
	if value, listed := v[path]; listed {
		return value
	}
	head, _, _ := strings.Cut(path, ".")
	if parent, listed := v[head]; listed {
		return Value{Unknown: parent.Unknown}
	}
	return v[Everything]
}

// Text is a field's text, or "".
func (v Version) Text(path string) string { return v[path].Text }

// Put sets a field, or unsets it if the text is empty.
func (v Version) Put(path, text string) {
	if text == "" {
		delete(v, path)
	} else {
		v[path] = Value{Text: text}
	}
}

// blank stands for a map's entry that is the empty string, which is not the same as none.
const blank = "\x00"

// PutMap sets a field for each entry.
func (v Version) PutMap(path string, entries map[string]string) {
	for key, text := range entries {
		v[path+"."+key] = Value{Text: cmp.Or(Canonical(text), blank)}
	}
}

// PutEcho sets a field from what the service reports.
func (v Version) PutEcho(path, text string, typed bool) {
	if typed {
		text = typedText(text)
	}
	if text != "" {
		v[path] = Value{Text: Canonical(text), Soft: true, Typed: typed}
	}
}

// PutUnknown marks fields, or whole maps, as unknown.
func (v Version) PutUnknown(paths ...string) {
	for _, path := range paths {
		v[path] = Value{Unknown: true}
	}
}

// Keys lists the entries of a map, in order.
func (v Version) Keys(path string) (keys []string) {
	for field := range v {
		if key, within := strings.CutPrefix(field, path+"."); within {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// HasUnknowns reports whether something that a job would run is not known.
func (v Version) HasUnknowns() bool { return len(v.unknowns(InFlight)) > 0 }

// unknowns lists the unknown fields whose class is at least the given one.
func (v Version) unknowns(least Class) (paths []string) {
	for path, value := range v {
		if value.Unknown && (path == Everything || Lookup(path).Class >= least) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// Sealed returns the version as it may be stored: private text is hashed, and settings are left out.
func (v Version) Sealed() Version {
	sealed := make(Version, len(v))
	for path, value := range v {
		field := Lookup(path)
		if field.Private && !value.Hashed && value.Text != "" {
			value.Text, value.Hashed = hash(path, value.Text), true
		}
		if field.Class != Setting || path == Everything {
			sealed[path] = value
		}
	}
	return sealed
}

// Asked is Sealed for a wanted version that a job is to run. Its fallbacks then count as asked for.
func (v Version) Asked() Version {
	asked := v.Sealed()
	for path, value := range asked {
		if value.Private && !value.Hashed { // Not in Sealed, since a fingerprint must not depend on the route.
			value.Text, value.Hashed = hash(path, value.Text), true
		}
		value.Soft, value.Private = false, false
		asked[path] = value
	}
	return asked
}

// hash is short, since it need only tell two values of one field apart.
func hash(path, text string) string {
	sum := sha256.Sum256([]byte(path + "\x00" + text))
	return hex.EncodeToString(sum[:6])
}

// Canonical undoes what an editor or a checkout on Windows does to a file. Text that is only space is a delimiter, and stays.
func Canonical(text string) string {
	if strings.TrimSpace(text) == "" {
		return text
	}
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

// typedText is the same for a number, a duration or a boolean as it was written and as an SDK echoes it.
func typedText(text string) string {
	text = strings.TrimSpace(text)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10)
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(number) < 1<<53 {
		if number != math.Trunc(number) && float64(float32(number)) == number {
			return strconv.FormatFloat(number, 'f', -1, 32) // A Java float that was widened.
		}
		return options.FormatNumber(number)
	}
	if duration, err := time.ParseDuration(text); err == nil && duration == 0 {
		return "0" // The one duration that needs no unit.
	} else if err == nil {
		return duration.String()
	}
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower
	}
	return text
}

// Fingerprint returns digests of what makes a batch job another run, and of the rest that restarts a streaming job.
// They go in a label, so that a job can be matched with a configuration, on any machine, when its apply did not finish.
func (v Version) Fingerprint() (run, restart string) {
	var runFields, restartFields []string
	for path, value := range v.Sealed() {
		field := Lookup(path)
		if field.Local {
			value.Text = fileNames(value.Text)
		}
		switch {
		case path == Content, isImageDigest(path), path == Interpreter, path == FromSnapshot, value.Text == "":
		case field.Class == Rerun:
			runFields = append(runFields, path+"="+value.Text)
		case field.Class >= Restart, field.Class == InFlight && !v.asksForEngine():
			restartFields = append(restartFields, path+"="+value.Text)
		}
	}
	slices.Sort(runFields)
	slices.Sort(restartFields)
	return "v2-" + hash(RunPrint, options.Encode(runFields)), hash(RestartPrint, options.Encode(restartFields))
}

// fileNames drops the folders from a Local field, which holds a path a line. A gs:// path is not local, and stays whole.
func fileNames(paths string) string {
	names := strings.Split(paths, "\n")
	for i, name := range names {
		if name != "" && !strings.Contains(name, "://") {
			names[i] = path.Base(name)
		}
	}
	return strings.Join(names, "\n")
}

func (v Version) asksForEngine() bool { return v.Text(options.StreamingEngine) == "true" }

// OnEngine reports whether a running version is known to be on Streaming Engine.
func (v Version) OnEngine() bool { return v.Text(Engine) == "true" || v.asksForEngine() }
