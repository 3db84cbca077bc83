package backuplog

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"alicectl/agent/api/fault"
)

const (
	shortestInterval = time.Minute
	longestInterval  = 366 * 24 * time.Hour
)

// Timetable is the times of a schedule.
type Timetable struct{ schedule cron.Schedule }

// ParseTimetable takes a cron expression, or an interval such as 6h or 2d.
func ParseTimetable(when string) (Timetable, error) {
	schedule, err := parseSchedule(strings.TrimSpace(when))
	every, isInterval := schedule.(cron.ConstantDelaySchedule)
	switch {
	case err != nil:
	case isInterval && (every.Delay < shortestInterval || every.Delay > longestInterval):
		err = errors.New("an interval must be from a minute to a year")
	case schedule.Next(time.Now()).IsZero():
		err = errors.New("that day never comes")
	}
	if err != nil {
		return Timetable{}, fault.Errorf(fault.CodeUsage, "the schedule %.80q cannot be used: %w", when, err).
			WithHint("give five cron fields in quotes, such as '30 2 * * *', or an interval such as 6h, or off")
	}
	return Timetable{schedule}, nil
}

func parseSchedule(when string) (cron.Schedule, error) {
	if interval, err := time.ParseDuration(when); err == nil {
		return cron.Every(interval), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(when, "d"), 10, 16); err == nil && strings.HasSuffix(when, "d") {
		return cron.Every(time.Duration(days) * 24 * time.Hour), nil
	}
	if strings.Contains(when, "TZ=") && !strings.Contains(when, " ") { // the library would panic
		return nil, errors.New("it has only a time zone")
	}
	return cron.ParseStandard(when)
}

// Next is the first time after that one, in its zone. A time that the change to summer time skips comes an hour later, and not a day.
func (t Timetable) Next(after time.Time) time.Time {
	next := t.schedule.Next(after)
	spec, isCron := t.schedule.(*cron.SpecSchedule)
	if !isCron {
		return next
	}
	if spec.Location != time.Local {
		after = after.In(spec.Location)
	}
	fixed := *spec
	fixed.Location = time.FixedZone(after.Zone())
	// In autumn the unchanged clock is early by an hour, which in the hour before a match would repeat it.
	_, before := after.Zone()
	unchanged := fixed.Next(after)
	if _, then := unchanged.In(after.Location()).Zone(); then > before && unchanged.Before(next) {
		return unchanged
	}
	return next
}
