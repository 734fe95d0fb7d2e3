package pipeline

import (
	"fmt"
	"slices"
	"strings"
)

// causes puts changed fields into words.
func causes(paths []string, running, wanted Version) (sentences []string) {
	var attributes []string
	moved := false
	if len(paths) > 1 && running.Text(SourceVersion) == "" { // The content decides that, and an upload may come between Terraform's two plans.
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == SourceVersion })
	}
	for _, path := range paths {
		if isImageDigest(path) {
			sentences = append(sentences, movedTag(path, running, wanted))
		} else if path != Content && path != RunPrint && path != RestartPrint {
			attributes, moved = append(attributes, path), moved || Lookup(path).Local
		}
	}
	if len(attributes) > 0 {
		sentences = append(sentences, List(attributes)+" changed")
	}
	if slices.Contains(paths, RunPrint) || slices.Contains(paths, RestartPrint) {
		sentences = append(sentences, "an apply that did not finish launched it from another configuration")
	} else if slices.Contains(paths, Content) && !moved {
		sentence := "its source has new content"
		if files := changedFiles(running, wanted); len(files) > 0 {
			sentence += " in " + List(files)
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}

// departures says how a job from outside differs from the configuration. It quotes nothing private.
func departures(outside, wanted Version) (text string) {
	var private []string
	for _, change := range Diff(outside, wanted) {
		if Lookup(change.Path).Private || outside[change.Path].Hashed {
			private = append(private, change.Path)
		} else {
			text += fmt.Sprintf(", and its `%s` is %s", change.Path, outside.Text(change.Path))
		}
	}
	if len(private) > 0 {
		text += ", and it has another value for " + List(private)
	}
	return text
}

// Undoing says what a launch of the wanted version does to the release from outside that has been kept.
func (r *Record) Undoing(wanted Version) string {
	edited := Diff(r.Version, wanted).Paths(NextLaunch, Rerun)
	undone := slices.DeleteFunc(Diff(r.Outside, wanted).Paths(Restart, Rerun), func(path string) bool {
		_, found := slices.BinarySearch(edited, path)
		return found
	})
	sentence := "A new job undoes the release that was made outside Terraform: it gets the configured source, parameters and options"
	if len(undone) > 0 {
		sentence += ", so the value of " + List(undone) + " goes back"
	}
	return sentence + "."
}

// maxListed keeps a sentence readable when hundreds of parameters change.
const maxListed = 8

// List joins attribute names for a sentence.
func List(names []string) string {
	text := "`" + strings.Join(names[:min(len(names), maxListed)], "`, `") + "`"
	if len(names) > maxListed {
		text += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return text
}
