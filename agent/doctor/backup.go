package doctor

import (
	"time"

	"alicectl/agent/api"
	"alicectl/probe/health"
)

// backupCheck passes without a backup, since another program may be making them.
func backupCheck(backup health.Backup) api.Check {
	const id = "backup.last"
	switch {
	case backup.Problem() != "":
		return api.Warn.Check(id, "last good backup: %s", backup.Text(time.UTC)).WithAdvice("", backup.Remedy()...)
	case backup.Schedule == nil:
		return api.Pass.Check(id, "last good backup: %s", backup.Last(time.UTC)).WithDetail("none is scheduled; see project backup --schedule")
	default:
		return api.Pass.Check(id, "last good backup: %s", backup.Text(time.UTC))
	}
}
