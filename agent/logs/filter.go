package logs

import (
	"cmp"
	"regexp"
	"time"

	"alicectl/agent/api"
)

// filter is a checked query, with the values that its lines must not show.
type filter struct {
	limit     int
	grep      *regexp.Regexp
	level     api.LogLevel
	component string
	since     time.Time
	secrets   Secrets
}

func newFilter(q api.LogQuery) (filter, error) {
	if err := q.Check(); err != nil {
		return filter{}, err
	}
	if q.Lines == 0 && !q.Since.IsZero() {
		q.Lines = api.MaxLogLines
	}
	return filter{
		since:     q.Since,
		limit:     cmp.Or(q.Lines, api.DefaultLogLines),
		grep:      regexp.MustCompile(q.Grep), // Check has compiled it
		level:     q.Level,
		component: componentNamed(q.Component),
	}, nil
}

func (f filter) matches(l line) bool {
	return l.level.AtLeast(f.level) && (f.component == "" || f.component == l.component) && f.grep.MatchString(l.text)
}
