// Package cron reads the schedules and time zones of Cloud Scheduler.
package cron

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and slim containers have no zones of their own.
)

// Times is a set of wall-clock minutes. Two spellings of one set are equal.
type Times struct {
	minutes, hours, days, months, weekdays set
	// eitherDay is set when both kinds of day are restricted, so that one matching is enough.
	eitherDay bool
}

type set uint64

func (s set) has(n int) bool { return s&(1<<n) != 0 }

type field struct {
	title       string
	first, last int
	names       []string
}

var fields = [5]field{
	{title: "minute", last: 59},
	{title: "hour", last: 23},
	{title: "day of the month", first: 1, last: 31},
	{title: "month", first: 1, last: 12, names: strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")},
	{title: "day of the week", last: 7, names: strings.Fields("SUN MON TUE WED THU FRI SAT")},
}

// Parse reads five fields of unix-cron.
func Parse(text string) (Times, error) {
	words := strings.Fields(text)
	if len(words) != len(fields) {
		return Times{}, errors.New("it must have five fields: minute, hour, day of the month, month and day of the week")
	}
	var sets [5]set
	for i, f := range fields {
		for item := range strings.SplitSeq(words[i], ",") {
			values, err := f.parse(item)
			if err != nil {
				return Times{}, fmt.Errorf("the %s %q %w", f.title, item, err)
			}
			sets[i] |= values
		}
	}
	const sunday = 7
	t := Times{sets[0], sets[1], sets[2], sets[3], sets[4]&^(1<<sunday) | sets[4]>>sunday, words[2] != "*" && words[4] != "*"}
	if t.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Times{}, errors.New("none of its months has such a day, so it would never run")
	}
	return t, nil
}

var itemForm = regexp.MustCompile(`^(?:\*|(\w+)(?:-(\w+))?)(?:/(\d{1,4}))?$`)

func (f field) parse(item string) (values set, err error) {
	match := itemForm.FindStringSubmatch(item)
	if match == nil {
		return 0, errors.New("is not `*`, a value or a range, with or without a step such as `/5`")
	}
	from, to, step := f.first, f.last, 1
	if match[1] != "" {
		from = f.value(match[1])
	}
	if match[2] != "" {
		to = f.value(match[2])
	} else if match[1] != "" && match[3] == "" {
		to = from
	}
	if match[3] != "" {
		step, _ = strconv.Atoi(match[3])
	}
	if strings.EqualFold(match[2], "SUN") && from > 0 && to == 0 {
		to = f.last
	}
	switch outside := min(from, to) < f.first || max(from, to) > f.last; {
	case outside && f.names != nil:
		return 0, fmt.Errorf("is not from %d to %d, or one of %s", f.first, f.last, strings.Join(f.names, ", "))
	case outside:
		return 0, fmt.Errorf("is not from %d to %d", f.first, f.last)
	case from > to:
		return 0, errors.New("runs backwards; write two ranges with a comma between them")
	case step == 0:
		return 0, errors.New("has a step of 0")
	}
	for n := from; n <= to; n += step {
		values |= 1 << n
	}
	return values, nil
}

// Overstep describes a step that is longer than its field, such as that of "*/90" for 90 minutes, or returns "".
func Overstep(text string) string {
	words := strings.Fields(text)
	for i, f := range fields[:min(len(words), len(fields))] {
		for item := range strings.SplitSeq(words[i], ",") {
			_, after, _ := strings.Cut(item, "/")
			if step, _ := strconv.Atoi(after); step > f.last-f.first+1 {
				return fmt.Sprintf("the %s %q has a step of %d, but the field ends at %d and then starts anew", f.title, item, step, f.last)
			}
		}
	}
	return ""
}

// value is -1 for a word that is neither a number nor one of the field's names.
func (f field) value(word string) int {
	if i := slices.Index(f.names, strings.ToUpper(word)); i >= 0 {
		return f.first + i
	}
	if n, err := strconv.Atoi(word); err == nil {
		return n
	}
	return -1
}

// horizon is the longest gap, in days, between two 29ths of February.
const horizon = 8 * 366

// Next is the first of the times after a given one, on the clock of that one's zone.
func (t Times) Next(after time.Time) time.Time {
	for offset := range horizon {
		day := time.Date(after.Year(), after.Month(), after.Day()+offset, 0, 0, 0, 0, time.UTC)
		if !t.hasDay(day) {
			continue
		}
		for minute := range 24 * 60 {
			if !t.hours.has(minute/60) || !t.minutes.has(minute%60) {
				continue
			}
			if at := time.Date(day.Year(), day.Month(), day.Day(), 0, minute, 0, 0, after.Location()); at.After(after) {
				return at
			}
		}
	}
	return time.Time{}
}

func (t Times) hasDay(day time.Time) bool {
	ofMonth, ofWeek := t.days.has(day.Day()), t.weekdays.has(int(day.Weekday()))
	return t.months.has(int(day.Month())) && ((ofMonth && ofWeek) || (t.eitherDay && (ofMonth || ofWeek)))
}

// zoneForm leaves out what only one machine's folder of zones has, such as `localtime` and `posix/UTC`.
var zoneForm = regexp.MustCompile(`^[A-Z][\w+-]*(?:/[A-Z][\w+-]*){0,2}$`)

// Zone finds a zone of the tz database. Every name of UTC, and none, gives time.UTC.
func Zone(name string) (*time.Location, error) {
	if slices.Contains([]string{"", "utc", "UTC", "Etc/UTC", "GMT", "Etc/GMT"}, name) {
		return time.UTC, nil
	}
	if zone, err := time.LoadLocation(name); err == nil && zone != time.Local && zoneForm.MatchString(name) {
		return zone, nil
	}
	return nil, errors.New("it is not a name in the tz database")
}
