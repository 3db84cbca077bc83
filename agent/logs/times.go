package logs

import (
	"strconv"
	"strings"
	"time"
)

// timeOf is the time that a line begins with, or that a JSON line has as ts or time. It is zero if there is none.
func timeOf(text string) time.Time {
	word := text[:skip(text, 0, isNotSpace)]
	if strings.HasPrefix(text, `{"`) {
		_, value, found := strings.Cut(text, `"ts":`)
		if !found {
			_, value, _ = strings.Cut(text, `"time":`)
		}
		value = strings.TrimLeft(value, ` "`)
		word = value[:max(0, strings.IndexAny(value, `",}`))]
		if len(word) == len("1700000000000") {
			if milliseconds, err := strconv.ParseInt(word, 10, 64); err == nil {
				return time.UnixMilli(milliseconds)
			}
		}
	}
	if at(word, 10) != 'T' {
		return time.Time{}
	}
	written, _ := time.Parse(time.RFC3339, word)
	return written
}

// linesSince leaves out the lines that are known to be older than since: by their own time, or by that of a later line.
// reached says that there was one.
func linesSince(lines []line, since time.Time) (kept []line, reached bool) {
	certain := 0 // the number of kept lines, up to the last that has a time
	continuesOld := false
	for _, l := range lines {
		written := timeOf(l.text)
		switch {
		case written.IsZero() && continuesOld && isSpace(at(l.text, 0)):
		case written.IsZero():
			kept, continuesOld = append(kept, l), false
		case written.Before(since):
			kept, continuesOld, reached = kept[:certain], true, true
		default:
			kept, continuesOld = append(kept, l), false
			certain = len(kept)
		}
	}
	return kept, reached
}

// warnOfUntimed says how many of the lines --since could judge only by their neighbours.
func (e *excerpt) warnOfUntimed() {
	untimed := 0
	for _, entry := range e.entries {
		if !isBlank(entry.Text) && timeOf(entry.Text).IsZero() {
			untimed++
		}
	}
	if untimed > 0 {
		e.warn("the log gives no time for %d of these lines; they are shown unless a later line or the file's age proves them older than --since",
			untimed)
	}
}
