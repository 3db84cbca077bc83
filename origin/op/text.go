package op

import (
	"fmt"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
)

// RollbackText says what becomes of a project's release in a rollback.
func RollbackText(plan api.RollbackPlan) string {
	if plan.OnlyData {
		return "It is not known which release the project had before " + plan.From.Version + ", so only its data goes back, and it stays stopped."
	}
	return fmt.Sprintf("The release goes back from %s to %s.", plan.From.Version, plan.To.Version)
}

// LastBackupText says what would be left of a project after its purge.
func LastBackupText(plan api.PurgePlan) string {
	backup := plan.LastBackup
	if backup == nil {
		return "none is on record"
	}
	text := fmt.Sprintf("%s ago, to %s on %s", fleet.DurationText(max(0, time.Since(backup.CreatedAt))), backup.Location, backup.Host)
	if plan.ChangedAt.After(backup.CreatedAt) {
		text += "; the home has changed since"
	}
	return text
}

// targetName is the project that a question is about, however it was selected.
func targetName(target origin.Target) string {
	switch selection := target.Selection; {
	case selection.Project != "":
		return target.Name()
	case selection.Home != "":
		return "the project in " + selection.Home + " on " + target.Machine.Name()
	default:
		return "the project that OPENALICE_HOME or OPENALICE_PROJECT names"
	}
}
