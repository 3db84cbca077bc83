package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/home"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
	"alicectl/agent/transfer"
)

// prepareBackup finds all that would fail a backup, before anything is stopped.
func (a *Agent) prepareBackup(ctx context.Context, params api.BackupParams, watch api.Watcher) (*transfer.Backup, *lifecycle.Runtime, error) {
	params.Packing.Backup = true
	source, runtime, err := a.source(ctx, params.ScanParams, watch)
	if err != nil {
		return nil, nil, err
	}
	source.Project.Identity = backupIdentity(ctx, source.Project.ProjectID)
	running, blocker := stoppable(runtime.Observe(ctx, 0).Status, source.Project.Key)
	if blocker != nil && params.StopSource {
		return nil, nil, api.Blocked([]*fault.Error{blocker.WithHint("a backup without --stop-source needs no stop")})
	}
	watch.Stage("reading the home of project %s", source.Project.Key)
	backup, err := source.PlanBackup(ctx)
	if err != nil {
		return nil, nil, err
	}
	backup.Expected.Running, backup.Inherit = running, runtime.Inheritance
	backup.CheckRelease = runtime.WatchRelease()
	return backup, runtime, nil
}

func (a *Agent) planBackup(ctx context.Context, params api.BackupParams, watch api.Watcher) (api.BackupPlan, error) {
	backup, _, err := a.prepareBackup(ctx, params, watch)
	if err != nil {
		return api.BackupPlan{}, err
	}
	return api.BackupPlan{Scan: backup.Expected}, nil
}

// backupIdentity is as in api.SourceProject.
func backupIdentity(ctx context.Context, projectID string) string {
	machine := proc.MachineID(ctx)
	if machine == "" {
		machine, _ = os.Hostname()
	}
	return digest(machine, projectID)
}

func (a *Agent) backup(ctx context.Context, params api.BackupParams, watch api.Watcher) (done api.BackedUp, err error) {
	backup, runtime, err := a.prepareBackup(ctx, params, watch)
	if err != nil {
		return done, err
	}
	write := func(pipe *api.Striped) error {
		return copyHome(ctx, params, runtime, &done, watch, func(stopped bool) (err error) {
			backup.Stopped = stopped
			if done.Scan, done.SHA256, err = backup.Archive(ctx, pipe, watch); err != nil {
				return err
			}
			return pipe.CloseWrite()
		})
	}
	err = a.recorded(ctx, params.Operation, a.subject(ctx, params.Selection, backupAction(params)), watch, func() (string, error) {
		err := transfer.Piped(ctx, watch, write)
		return backupOutcome(done), err
	})
	return done, err
}

func backupAction(params api.BackupParams) string {
	if params.StopSource {
		return "project backup --stop-source"
	}
	return "project backup"
}

// copyHome calls take, with the project stopped if params ask for that. It notes in done whether the project runs again.
func copyHome(ctx context.Context, params api.BackupParams, runtime *lifecycle.Runtime, done *api.BackedUp, watch api.Watcher,
	take func(stopped bool) error,
) error {
	switch {
	case !params.StopSource:
		return take(false)
	case runtime.Observe(ctx, 0).Status.Class == api.ClassAbsent:
		return whileStopped(ctx, runtime, take)
	}
	after, err := runtime.HandOver(ctx, "a backup", params.Idle, func() (gone bool, err error) { return false, take(true) })
	done.Restarted = after.Resumed
	switch {
	case after.ResumeErr != nil && err != nil:
		return fault.Wrap(after.ResumeErr, "the backup failed (%v)", err)
	case after.ResumeErr != nil:
		done.RestartError = fault.AsError(after.ResumeErr)
	case after.Stopped && !after.Resumed:
		watch.Notice(fault.Advice{}, "the project was stopped with down during the backup, so it stays stopped")
	case fault.IsDiskFault(err) && !after.Stopped:
		return fault.AsError(err).WithHint("a backup without --stop-source writes nothing on that disk")
	}
	return err
}

// whileStopped keeps a stopped project from starting during archive. A home that cannot be written cannot be locked, and is copied as it is.
func whileStopped(ctx context.Context, runtime *lifecycle.Runtime, archive func(stopped bool) error) error {
	held := false
	err := runtime.WhileStopped(ctx, "it cannot be backed up", func(home.Home) error {
		held = true
		return archive(true)
	})
	if !held && (fault.IsDiskFault(err) || errors.Is(err, fs.ErrPermission)) {
		return archive(false)
	}
	return err
}

func backupOutcome(done api.BackedUp) string {
	outcome := "backed up"
	if !done.Scan.Complete() {
		outcome += " in part"
	}
	if done.RestartError != nil {
		outcome += ", and not started again"
	}
	return outcome
}

func (a *Agent) recordBackup(ctx context.Context, params api.RecordBackupParams, _ api.Watcher) (api.None, error) {
	launch, err := a.registry.Resolve(ctx, params.Selection, api.Overrides{})
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, backuplog.Of(a.machine.StateDir, launch.ID).Add(ctx, params.Record, params.Deleted)
}

func restore(ctx context.Context, r transfer.Receiver, pipe io.ReadWriter, _ string) (api.TransferResult, error) {
	return r.Restore(ctx, pipe)
}

func verifyBackup(ctx context.Context, _ api.None, watch api.Watcher) (contents api.Contents, err error) {
	err = transfer.Piped(ctx, watch, func(pipe *api.Striped) (err error) {
		contents, err = transfer.Verify(ctx, pipe, watch)
		return err
	})
	return contents, err
}
