package backuplog

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
)

const (
	scheduleSuffix = ".schedule"
	// firstRetry is the pause after a failure. It doubles with each further one, up to longestRetry.
	firstRetry   = 5 * time.Minute
	longestRetry = 6 * time.Hour
	// checkEvery is how often a new backup is read back.
	checkEvery = 7 * 24 * time.Hour
	// Grace is how long after its time a backup may be unfinished, before it is overdue.
	Grace = 2 * time.Hour
)

// Schedule is a project's schedule as its machine keeps it, with its secrets.
type Schedule struct {
	api.BackupSchedule
	SetAt time.Time `json:"setAt"`
	// Path is the PATH with which its destination was found to work. A service has a shorter one.
	Path string `json:"path"`

	times Timetable
}

// Runs are what has come of a Schedule.
type Runs struct {
	// SetAt is that of the Schedule. A new one begins with no runs.
	SetAt time.Time `json:"setAt"`
	// TriedAt, GoodAt and CheckedAt are when the last attempt began, the last that succeeded, and the last that was read back.
	TriedAt   time.Time `json:"triedAt,omitzero"`
	GoodAt    time.Time `json:"goodAt,omitzero"`
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	// Failures counts the attempts since GoodAt, and Failure is that of the last.
	Failures int          `json:"failures,omitempty"`
	Failure  *fault.Error `json:"failure,omitempty"`
}

func (l Log) beside(suffix string) string { return strings.TrimSuffix(l.path, ".json") + suffix }

// MirrorDir is where the copy of the home that restic reads is kept.
func (l Log) MirrorDir() string { return l.beside(".mirror") }

// Schedule is nil if the project has none.
func (l Log) Schedule() (*Schedule, error) { return readSchedule(l.beside(scheduleSuffix)) }

func readSchedule(path string) (schedule *Schedule, err error) {
	if err = statefile.ReadJSON(path, maxFileSize, &schedule); err == nil && schedule != nil {
		schedule.times, err = ParseTimetable(schedule.When)
	}
	if err != nil {
		return nil, fault.Wrap(err, "the schedule of backups cannot be read").WithHint("set it again with project backup --schedule")
	}
	return schedule, nil
}

// SaveSchedule replaces the schedule, and keeps the secrets of the last one. Its file is private, whatever the last one was.
func (l Log) SaveSchedule(schedule Schedule) (KeptSecrets, error) {
	data, err := json.Marshal(schedule)
	if err != nil {
		return KeptSecrets{}, err
	}
	kept, err := l.keepSecrets(schedule.Repository)
	if err != nil {
		return kept, err
	}
	return kept, file.WriteMode(l.beside(scheduleSuffix), data, file.Private)
}

// RemoveSchedule removes it, once its secrets are kept elsewhere. The record of backups stays.
func (l Log) RemoveSchedule() (KeptSecrets, error) {
	kept, err := l.keepSecrets(nil)
	if err != nil {
		return kept, err
	}
	return kept, errors.Join(os.RemoveAll(l.beside(scheduleSuffix)), os.RemoveAll(l.beside(".runs")))
}

// Runs are those of that schedule. A damaged record costs only an early backup.
func (l Log) Runs(schedule *Schedule) Runs {
	var runs Runs
	if statefile.ReadJSON(l.beside(".runs"), maxFileSize, &runs) != nil || !runs.SetAt.Equal(schedule.SetAt) {
		return Runs{SetAt: schedule.SetAt}
	}
	return runs
}

// SaveRuns is for the project's supervisor alone.
func (l Log) SaveRuns(runs Runs) error {
	return statefile.WriteJSON(l.beside(".runs"), maxFileSize, runs)
}

// OwedAt is the time of the first backup that has not been made. That of a new schedule is owed at once, to prove it.
func (s *Schedule) OwedAt(runs Runs, now time.Time) time.Time {
	switch {
	case runs.GoodAt.After(now), runs.GoodAt.IsZero() && s.SetAt.After(now): // the clock has been set back
		return now
	case runs.GoodAt.IsZero():
		return s.SetAt
	default:
		return s.times.Next(runs.GoodAt.In(now.Location()))
	}
}

// NextAt is when to try next. After downtime that is in the past, so one backup stands for all that were missed.
func (s *Schedule) NextAt(runs Runs, now time.Time) time.Time {
	if runs.Failure == nil || runs.TriedAt.After(now) {
		return s.OwedAt(runs, now)
	}
	regular := s.times.Next(runs.TriedAt.In(now.Location()))
	retry := runs.TriedAt.Add(min(firstRetry<<min(max(runs.Failures-1, 0), 10), longestRetry))
	if runs.Failure.Code == api.CodeIncomplete || regular.Before(retry) { // a retry would only store the same again
		return regular
	}
	return retry
}

// NeedsCheck reports whether the next backup must be read back. One that follows a failure always is.
func (r Runs) NeedsCheck(now time.Time) bool {
	return r.Failure != nil || now.Sub(r.CheckedAt).Abs() >= checkEvery-time.Hour
}

// After adds an attempt that began at that time.
func (r Runs) After(began time.Time, failure *fault.Error) Runs {
	switch {
	case failure != nil:
		r.Failures++
	case r.NeedsCheck(began):
		r.GoodAt, r.CheckedAt, r.Failures = began, began, 0
	default:
		r.GoodAt, r.Failures = began, 0
	}
	r.TriedAt, r.Failure = began, failure
	return r
}

// Status reads up to three small files, and asks no repository.
func (l Log) Status(now time.Time) api.BackupStatus {
	var status api.BackupStatus
	status.LastGood, _ = l.LastGood() // a damaged record shows no backup, until the next begins it again
	schedule, err := l.Schedule()
	if err != nil {
		status.Failure = err.Error()
	}
	if schedule == nil {
		return status
	}
	runs := l.Runs(schedule)
	status.Schedule, status.CheckedAt = new(schedule.WithoutSecrets()), runs.CheckedAt.UTC()
	status.NextAt, status.Overdue = schedule.NextAt(runs, now).UTC(), now.Sub(schedule.OwedAt(runs, now)) > Grace
	if runs.Failure != nil {
		status.Failure = runs.Failure.Message
	}
	return status
}
