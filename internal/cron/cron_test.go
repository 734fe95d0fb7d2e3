package cron

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNext(t *testing.T) {
	for _, c := range []struct{ cron, zone, after, next string }{
		{"0 2 * * *", "Europe/Paris", "2027-01-08T01:00:00Z", "2027-01-09T01:00:00Z"},
		{"0 2 * * *", "Europe/Paris", "2027-07-08T12:00:00Z", "2027-07-09T00:00:00Z"},
		{"30 2 * * *", "Europe/Paris", "2027-03-27T12:00:00Z", "2027-03-28T01:30:00Z"},
		{" */15\t9-17 * * mon-FRI\r\n", "utc", "2027-01-08T17:45:00Z", "2027-01-11T09:00:00Z"},
		{"0 0 * * 7", "", "2027-01-08T00:00:00Z", "2027-01-10T00:00:00Z"},
		{"0 0 * * SAT-SUN", "UTC", "2027-01-09T00:00:00Z", "2027-01-10T00:00:00Z"},
		{"0 0 13 * 1", "UTC", "2027-01-08T00:00:00Z", "2027-01-11T00:00:00Z"},
		{"0 0 13 * 1", "UTC", "2027-01-11T00:00:00Z", "2027-01-13T00:00:00Z"},
		{"5/20 0 29 FEB *", "Etc/UTC", "2028-02-29T00:05:00Z", "2028-02-29T00:25:00Z"},
		{"0 0 29 2 *", "Asia/Kolkata", "2027-01-08T00:00:00Z", "2028-02-28T18:30:00Z"},
	} {
		times, err := Parse(c.cron)
		require.NoError(t, err)
		zone, err := Zone(c.zone)
		require.NoError(t, err)
		after, _ := time.Parse(time.RFC3339, c.after)
		assert.Equal(t, c.next, times.Next(after.In(zone)).UTC().Format(time.RFC3339), c)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, cause := range map[string]string{
		"": "five fields", "@daily": "five fields", "0 0 2 * * *": "five fields", "every 5 minutes": "five fields",
		"60 * * * *": `minute "60" is not from 0 to 59`, "0 24 * * *": "hour", "0 0 0 * *": "day of the month", "0 0 * JANUARY *": "month",
		"0 0 * * 8": "day of the week", "0 22-2 * * *": "backwards", "*/0 * * * *": "step of 0", "0 0 ? * *": "is not `*`",
		"1,,2 * * * *": "is not `*`", "0 0 30 2 *": "never", "0 0 L * *": "from 1 to 31",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, cause, text)
	}
	for _, name := range []string{"Local", "localtime", "posix/UTC", "europe/paris", "Paris", "+01:00", "Europe/", "../UTC", "Europe"} {
		_, err := Zone(name)
		assert.Error(t, err, name)
	}
}
