package fleet

import "time"

// BackupLine has the time of the last good backup, and what the schedule will do or why it does not.
func (s Standing) BackupLine() Concern {
	return Concern{s.Backup.Text(time.Local), s.Backup.Tone(), s.Backup.Remedy()}
}
