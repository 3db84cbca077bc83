package lifecycle

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/proc"
)

// HomeToBackUp is Home for one that is only read, so its disk may be read-only. The variables that move
// state out of the home are those of the Runtime that is running, or else of the one that would be started.
func (r *Runtime) HomeToBackUp(ctx context.Context) (home.Home, proc.Environ, error) {
	if err := r.launch.CheckHome(); err != nil && fault.CodeOf(err) != fault.CodeHomeUnavailable {
		return r.home, nil, err
	}
	if _, err := r.homeUnlessLost(); err != nil {
		return r.home, nil, err
	}
	inForce := r.predecessorOf(r.Observe(ctx, 0)).guardian().Environ()
	if len(inForce) == 0 {
		inForce = r.nextEnviron()
	}
	environ := r.environ
	for _, name := range []string{"AQ_LAUNCHER_ROOT", "OPENALICE_GLOBAL_DIR"} {
		if value := inForce.Get(name); value != "" {
			environ = environ.With(name, value)
		}
	}
	return home.At(r.home.Dir, environ.Get), environ, nil
}

// Backups is the project's record of backups, and its schedule.
func (r *Runtime) Backups() backuplog.Log { return backuplog.Of(r.machine.StateDir, r.launch.ID) }

// BackupStatus says how well the project is backed up.
func (r *Runtime) BackupStatus() *api.BackupStatus { return r.backupStatus(r.guard()) }

func (r *Runtime) backupStatus(guard *api.Guard) *api.BackupStatus {
	status := r.Backups().Status(time.Now())
	if status.Schedule == nil || guard.Guarded {
		return &status
	}
	status.Idle = guard.Detail
	if records, _ := r.serviceRecords(); desired.StaysDown(records) || r.Desired().Read("").Retired() {
		status.Overdue = false // the home is not meant to change
	}
	return &status
}
