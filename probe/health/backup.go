package health

import (
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/format"
)

// Backup says how well a project is backed up. The zero value is that of a project with no current reading.
type Backup struct {
	api.BackupStatus
	Known bool
}

// BackupOf is what a status says of its backups.
func BackupOf(status api.Status) Backup {
	if status.Backup == nil {
		return Backup{}
	}
	return Backup{*status.Backup, true}
}

// Last is the time of the last good backup, or "never".
func (b Backup) Last(zone *time.Location) string {
	switch {
	case !b.Known:
		return api.Unknown
	case b.LastGood == nil:
		return "never"
	default:
		return format.Time(b.LastGood.CreatedAt.In(zone))
	}
}

// Problem says what is wrong with the schedule, or is "".
func (b Backup) Problem() string {
	switch {
	case b.Failure != "":
		return "the scheduled backup failed: " + b.Failure
	case b.Overdue && b.Idle != "":
		return "the scheduled backup is overdue, because " + b.Idle
	case b.Overdue:
		return "the scheduled backup is overdue"
	default:
		return ""
	}
}

// Text is Last, and what the schedule will do or why it does not.
func (b Backup) Text(zone *time.Location) string {
	switch last := b.Last(zone); {
	case b.Problem() != "":
		return last + "; " + b.Problem()
	case b.Schedule == nil:
		return last
	case b.Idle != "":
		return last + "; the schedule does not run, because " + b.Idle
	default:
		return last + "; the next is due at " + format.Time(b.NextAt.In(zone))
	}
}

// Tone is the colour of Last and Text.
func (b Backup) Tone() Tone {
	switch {
	case b.Problem() != "":
		return ToneWarn
	case b.LastGood != nil && b.Schedule != nil && b.Idle == "":
		return ToneGood
	default:
		return ToneDim
	}
}

// Remedy is what to type for a Problem.
func (b Backup) Remedy() []fault.Action {
	if b.Problem() == "" {
		return nil
	}
	return []fault.Action{fault.OnProject("project", "backups")}
}
