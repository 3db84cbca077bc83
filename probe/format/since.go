package format

import (
	"strconv"
	"strings"
	"time"
)

// SinceForm says what ParseSince takes.
const SinceForm = "a duration such as 90m, 12h or 2d, or a time that has passed, such as 22:00, 2026-01-02 or 2026-01-02T22:00:00Z"

// ParseSince reads a duration before now, or a time. One without a zone is in now's, and one without a date is the latest such.
func ParseSince(text string, now time.Time) (since time.Time, valid bool) {
	if duration, err := time.ParseDuration(text); err == nil {
		return now.Add(-duration), duration > 0
	}
	if number, found := strings.CutSuffix(text, "d"); found {
		days, err := strconv.ParseUint(number, 10, 16)
		return now.AddDate(0, 0, -int(days)), err == nil && days > 0
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			since = time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if since.After(now) {
				since = since.AddDate(0, 0, -1)
			}
			return since, true
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if since, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return since, !since.After(now)
		}
	}
	return time.Time{}, false
}
