package lifecycle

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/rewind"
	"alicectl/probe"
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
	if err := r.awaitSettled(ctx); err != nil {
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

// awaitSettled waits for an update that is under way, and fails if the data is left between two releases.
func (r *Runtime) awaitSettled(ctx context.Context) error {
	ended := func() bool { return r.checkNoUpdate() == nil || r.Desired().Read("").Hold == nil }
	if !ended() {
		r.watch.Notice(fault.Advice{}, "waiting for an update or a rollback that is under way")
	}
	waiting, cancel := context.WithTimeout(ctx, api.MaxWait)
	defer cancel()
	_ = probe.Until(waiting, ended) // the check below says why
	if !r.unfinishedUpdate().IsUnsettled() {
		return ctx.Err()
	}
	return cmp.Or(ctx.Err(), r.checkNoUpdate())
}

// WatchRelease precedes a copy of a home that is not held. The function that it returns fails if the data has been
// migrated or taken back since, or may be half so, and must be asked before the copy counts as good.
func (r *Runtime) WatchRelease() (checkUnchanged func() error) {
	before, _ := r.Desired().Releases() // a home with a damaged record is worth keeping too
	migrations := rewind.Migrations(r.home)
	return func() error {
		now, _ := r.Desired().Releases()
		gained, lost := rewind.Drift(r.home, migrations)
		if now.Moves == before.Moves && !now.Update.IsUnsettled() && len(gained) == 0 && !lost {
			return nil
		}
		return fault.Errorf(api.CodeConflict, "project %s was moved to another release while it was copied, so the copy may suit neither",
			r.launch.Key.Value).WithHint("run the backup again")
	}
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
