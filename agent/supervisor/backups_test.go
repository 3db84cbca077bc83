package supervisor

import (
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
)

func TestABackupIsAnIncidentIfItFailsOrIsOverdue(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		failure     *fault.Error
		owed, awake time.Duration
		want        string
	}{
		"not due":                  {owed: -time.Hour, awake: 99 * time.Hour},
		"under way":                {owed: time.Hour, awake: 99 * time.Hour},
		"stuck":                    {owed: 3 * time.Hour, awake: 99 * time.Hour, want: "overdue"},
		"a catch-up":               {owed: 99 * time.Hour, awake: time.Minute},
		"a catch-up that is stuck": {owed: 99 * time.Hour, awake: 3 * time.Hour, want: "overdue"},
		"a failure":                {failure: fault.Errorf(api.CodeRepository, "no room"), want: "failed: no room"},
		"behind the user's backup": {failure: fault.Errorf(api.CodeConflict, "busy")},
	} {
		got := backupProblem(backuplog.Runs{Failure: c.failure}, now.Add(-c.owed), now.Add(-c.awake), now)
		if (got == nil) != (c.want == "") || (got != nil && !strings.Contains(got.text, c.want)) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
