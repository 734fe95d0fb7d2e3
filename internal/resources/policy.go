package resources

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/lifecycle"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/options"
	"github.com/terraformproviderdataflow/terraform-provider-dataflow/internal/problem"
)

const (
	day                = 24 * time.Hour
	defaultSnapshotTTL = 7 * day
	maxSnapshotTTL     = 30 * day
	usualWait          = 30 * time.Minute
)

// decodePolicy reads the settings that the service never sees, with their defaults.
func (d *draft) decodePolicy() {
	a, snapshot := d.attributes, ObjectOf(d.attributes["snapshot"])
	onDelete := []lifecycle.Action{lifecycle.Drain, lifecycle.Cancel, lifecycle.Abandon}
	if d.Mode == options.Batch {
		onDelete = onDelete[1:]
	}
	d.Policy = lifecycle.Policy{
		Strategy:            choice(d, "update_strategy", lifecycle.Update, lifecycle.Snapshot, lifecycle.Drain, lifecycle.Cancel),
		OnIncompatible:      choice(d, "on_incompatible_update", lifecycle.Fail, lifecycle.Drain, lifecycle.Cancel),
		OnDelete:            choice(d, "on_delete", onDelete...),
		OnDrainTimeout:      choice(d, "on_drain_timeout", lifecycle.Fail, lifecycle.Cancel, lifecycle.Abandon),
		KeepsOutsideUpdates: choice(d, "on_outside_update", "redeploy", "keep") == "keep",
		WaitUntil:           choice(d, "wait_until", "", lifecycle.Launched, lifecycle.Running, lifecycle.WorkersReady, lifecycle.Done),
		Protected:           a.Text("deletion_protection") == "true",
		Mapping:             a.Map("transform_name_mapping"),
		DrainTimeout:        duration(&d.problems, a.Text("drain_timeout"), time.Hour, "drain_timeout"),
		SnapshotTTL:         snapshotTTL(&d.problems, snapshot.Text("ttl"), "snapshot", "ttl"),
		SnapshotSources:     snapshot.Text("sources") != "false",
	}
	for operation, text := range a.Map("timeouts") {
		duration(&d.problems, text, 0, "timeouts", operation)
	}
	d.Stopped = choice(d, "desired_state", "running", "stopped") == "stopped"
	if runner := choice(d, "runner", "dataflow", options.Direct, options.Prism, options.Portable); runner != "dataflow" {
		d.Runner = runner
	}
	if id := a.Text("create_from_snapshot"); id != "" {
		d.FromSnapshot = id[strings.LastIndex(id, "/")+1:] // A dataflow_snapshot's id is its full path.
	}
}

// choice reads one of some words in any letter case. The first is the default.
func choice[T ~string](d *draft, name string, words ...T) T {
	word := T(strings.ToLower(d.attributes.Text(name)))
	if word != "" && !slices.Contains(words, word) {
		var allowed []string
		for _, word := range words {
			if word != "" {
				allowed = append(allowed, strconv.Quote(string(word)))
			}
		}
		d.problems = append(d.problems, problem.New("Invalid "+name, "%q is not one of %s.", d.attributes.Text(name), strings.Join(allowed, ", ")).At(name))
		return words[0]
	}
	return cmp.Or(word, words[0])
}

var leadingDays = regexp.MustCompile(`^(\d{1,4})d(.*)$`)

// duration reads Go's durations, and days as gcloud writes them.
func duration(problems *problem.List, text string, fallback time.Duration, path ...string) time.Duration {
	if text == "" {
		return fallback
	}
	days, rest := 0, strings.ReplaceAll(strings.ToLower(text), " ", "")
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.Atoi(match[1])
		rest = cmp.Or(match[2], "0")
	}
	parsed, err := time.ParseDuration(rest)
	if total := parsed + time.Duration(days)*day; err == nil && parsed >= 0 && total > 0 && total < 10000*day {
		return total
	}
	*problems = append(*problems, problem.New("Invalid duration", "%q is not a positive duration. Write a number and a unit, such as \"90s\", \"45m\", \"2h\" or \"7d\".", text).At(path...))
	return fallback
}

func snapshotTTL(problems *problem.List, text string, path ...string) time.Duration {
	ttl := duration(problems, text, defaultSnapshotTTL, path...)
	if ttl < time.Hour || ttl > maxSnapshotTTL {
		*problems = append(*problems, problem.New("Invalid snapshot lifetime", "%q is not from 1h, which a restore may need, to 30d, the service's limit.", text).At(path...))
	}
	return ttl
}

// timeout is how long "create", "update" or "delete" may take.
func (d *draft) timeout(operation string) time.Duration {
	create, stop := usualWait, d.DrainTimeout+usualWait
	if d.WaitUntil == lifecycle.Done || d.Runner != "" || d.UsesFlexRS() {
		create = day
	}
	return timeoutOf(d.attributes, operation, map[string]time.Duration{"create": create, "update": create + stop, "delete": stop}[operation])
}

func timeoutOf(attributes Object, operation string, fallback time.Duration) time.Duration {
	return duration(new(problem.List), ObjectOf(attributes["timeouts"]).Text(operation), fallback) // It was checked at plan.
}
