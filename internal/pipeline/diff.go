package pipeline

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
)

// Change is one field in which a wanted version departs from a running one.
type Change struct {
	Path  string
	Class Class
}

// Changes are in the order of their paths.
type Changes []Change

// Paths lists the changes whose class is in a range.
func (c Changes) Paths(least, most Class) (paths []string) {
	for _, change := range c {
		if change.Class >= least && change.Class <= most {
			paths = append(paths, change.Path)
		}
	}
	return paths
}

// Diff is the one comparison, however the job came to be tracked. What either side does not know is no change.
// The wanted version must not be sealed.
func Diff(running, wanted Version) (changes Changes) {
	for _, path := range union(running, wanted) {
		if class := Lookup(path).Class; class > Fact && changed(path, running, wanted) {
			changes = append(changes, Change{path, classOf(path, class, running, wanted)})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	same := moved(running, wanted)
	return slices.DeleteFunc(changes, func(c Change) bool { return same[c.Path] })
}

func union(a, b Version) []string {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Differs compares one field as it stands.
func Differs(path string, running, wanted Version) bool {
	have, want := running.Get(path), wanted.Get(path)
	text := want.Text
	switch {
	case have.Unknown, want.Unknown, have.Soft && (text == "" || text == blank || (want.Soft && running.Partial())):
		return false
	case have.Typed:
		text = typedText(text)
	}
	if have.Hashed && text != "" {
		text = hash(path, text)
	}
	return have.Text != text
}

// changed is Differs, but for the differences that leave the job running the same thing.
func changed(path string, running, wanted Version) bool {
	switch {
	case path == RunPrint, path == RestartPrint:
		return !hasFingerprint(wanted, running.Text(path))
	case path == Content:
		return wanted.Text(SourceVersion) == "" && otherContent(running, wanted)
	case isImageDigest(path):
		return bothKnownAndDiffer(path, running, wanted)
	case !Differs(path, running, wanted), OnlySpells(path, wanted.Text(Implied+"."+path), running, wanted):
		return false
	case slices.Contains(WorkerImages, path) && sameImage(path, running, wanted):
		return false
	case Lookup(path).Local:
		return !sameProgram(path, running, wanted)
	}
	switch head, key, _ := strings.Cut(path, "."); {
	case path == SourceVersion: // It stands for the content, which decides until there is an earlier one to compare with.
		return wanted.Text(path) != "" && (running.Text(path) != "" || otherContent(running, wanted))
	case path == FromSnapshot:
		return wanted.Text(path) != ""
	case path == Interpreter:
		return bothKnownAndDiffer(Beam, running, wanted)
	case path == options.StreamingEngine:
		redundant := wanted.Text(Engine) == "true" || (wanted.asksForEngine() && running.OnEngine())
		return !redundant
	case head == Parameters: // One that an import or a move found may be among the secrets now.
		return !running.Partial() || wanted.Text(Secrets+"."+key) == ""
	}
	return !pinsRelease(path, running, wanted)
}

// OnlySpells reports whether a field is unset in one version, and has that text in the other.
func OnlySpells(path, text string, running, wanted Version) bool {
	if running.Get(path) == (Value{}) {
		return text != "" && wanted.Text(path) == text
	}
	return text != "" && wanted.Get(path) == Value{} && running.has(path, text)
}

func classOf(path string, class Class, running, wanted Version) Class {
	switch {
	case path == options.WorkerZone && wanted.Text(path) == "":
		return Restart // A replacement job that names no zone stays where the old one is.
	case class == InFlight && max(number(running.Text(path)), number(wanted.Text(path))) > options.MaxInFlightWorkers:
		return Restart
	}
	return class
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

func bothKnownAndDiffer(path string, a, b Version) bool {
	return a.Text(path) != "" && b.Text(path) != "" && a.Text(path) != b.Text(path)
}

// HasContent reports whether the version's content has a digest, or had the former one by an earlier method.
func (v Version) HasContent(digest, former string) bool {
	return v.Text(Content) == digest || (former != "" && v.Text(Content) == former)
}

func sameContent(running, wanted Version) bool {
	return running.HasContent(wanted.Text(Content), wanted.Text(FormerContent))
}

func otherContent(running, wanted Version) bool {
	return bothKnownAndDiffer(Content, running, wanted) && !sameContent(running, wanted)
}

func hasFingerprint(v Version, part string) bool {
	run, restart := v.Fingerprint()
	return part == run || part == restart || slices.Contains(strings.Fields(v.Text(FirstFingerprint)), part)
}

// sameProgram reports whether a Local field that differs leads to the same program all the same.
func sameProgram(path string, running, wanted Version) bool {
	from, to := running.Text(path), wanted.Text(path)
	sameNames := fileNames(from) == fileNames(to)
	switch {
	case !sameNames && strings.Contains(from+to, "://"):
		return false
	case running.Text(Folder) == wanted.Text(Folder), wanted[Content].Unknown:
		return true
	case sameNames && wanted.Text(SourceVersion) != "" && !Differs(SourceVersion, running, wanted):
		return true // Builds need not be reproducible.
	}
	return sameContent(running, wanted) && (sameNames || running.Text(Content) != "")
}

// pinsRelease reports whether a field only goes from Google's `latest` to the release that the job runs.
func pinsRelease(path string, running, wanted Version) bool {
	release := running.Text(Release)
	switch {
	case release == "":
		return false
	case path == YAMLRelease:
		return running.Text(path) == "" && strings.EqualFold(wanted.Text(path), release)
	}
	return options.IsGoogleTemplate(running.Text(path)) &&
		strings.EqualFold(strings.Replace(running.Text(path), "/latest/", "/"+release+"/", 1), wanted.Text(path))
}

// NeedsContent reports whether only the content of the wanted source can tell whether it is a change.
func NeedsContent(running, wanted Version) bool {
	if wanted.Text(SourceVersion) != "" && running.Get(SourceVersion) == (Value{}) {
		return true
	}
	for path := range wanted {
		moved := Lookup(path).Local && Differs(path, running, wanted) && running.Text(Folder) != wanted.Text(Folder)
		if moved && !strings.Contains(running.Text(path)+wanted.Text(path), "://") {
			return true
		}
	}
	return false
}

// changedFiles names the parts of the content that differ.
func changedFiles(running, wanted Version) (names []string) {
	if len(running.Keys(Files)) == 0 && len(wanted.Keys(Files)) > 1 {
		return nil // Any of them may be the one.
	}
	for _, path := range union(running, wanted) {
		if name, isFile := strings.CutPrefix(path, Files+"."); isFile && running.Text(path) != wanted.Text(path) {
			names = append(names, name)
		}
	}
	return names
}

// Unverified lists what is wanted of an imported or moved job that it does not report.
func Unverified(running, wanted Version) (paths []string) {
	if !running.Adopted() {
		return nil
	}
	for path, value := range wanted {
		head, _, _ := strings.Cut(path, ".")
		reachesJob := head == Secrets || (Lookup(path).Class >= InFlight && !slices.Contains(providerOnly, head) && path != Interpreter)
		if reachesJob && running.Get(path).Unknown && value.Text != "" && !value.Soft {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// providerOnly are fields that no job could report.
var providerOnly = []string{"triggers", SourceVersion, SecretsVersion, FromSnapshot, Content, ImageDigests}

// ofLaunch is true for what was found out when a job was launched, rather than configured.
func ofLaunch(path string, _ Value) bool {
	return path == Content || isImageDigest(path) || (Lookup(path).Class == Fact && path != Folder)
}

// ForgetLaunch is for a job that someone else has launched in the place of the one that ran v.
func (v Version) ForgetLaunch() { maps.DeleteFunc(v, ofLaunch) }
