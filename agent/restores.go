package agent

import (
	"context"
	"io"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/home"
	"alicectl/agent/lifecycle"
	"alicectl/agent/restic"
	"alicectl/agent/transfer"
	"alicectl/registry/dated"
)

func (a *Agent) listBackups(ctx context.Context, params api.ListBackupsParams, watch api.Watcher) (list api.BackupList, err error) {
	list.Backups = []api.BackupRecord{}
	if params.Repository != nil {
		_, snapshots, err := a.snapshotsIn(ctx, *params.Repository, watch)
		for _, one := range snapshots {
			list.Backups = append(list.Backups, one.BackupRecord)
		}
		return list, err
	}
	launch, err := a.resolve(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return list, err
	}
	list.Project, list.Status = launch.Key.Value, a.machine.Runtime(ctx, launch, watch).BackupStatus()
	records, err := backuplog.Of(a.machine.StateDir, launch.ID).Read()
	if err != nil {
		watch.Notice(fault.Advice{}, "the record of backups cannot be read: %v", err)
	}
	if schedule := list.Status.Schedule; schedule != nil && schedule.Repository != nil {
		if _, snapshots, err := a.snapshotsIn(ctx, *schedule.Repository, watch); err != nil {
			watch.Notice(fault.Advice{}, "snapshots are listed as they were recorded: %v", err)
		} else {
			records = withSnapshots(records, schedule.Destination(), snapshots, backupIdentity(ctx, launch.ID))
		}
	}
	dated.MarkMissing(records)
	list.Backups = append(list.Backups, records...)
	return list, nil
}

// withSnapshots puts what a repository really has of a home in place of what was recorded of it.
func withSnapshots(records []api.BackupRecord, location string, snapshots []restic.Snapshot, identity string) []api.BackupRecord {
	merged := slices.DeleteFunc(slices.Clone(records), func(record api.BackupRecord) bool { return record.Location == location })
	for _, one := range snapshots {
		if at := slices.IndexFunc(records, func(record api.BackupRecord) bool { return record.Snapshot == one.Snapshot }); at >= 0 {
			merged = append(merged, records[at])
		} else if one.Identity == identity {
			merged = append(merged, one.BackupRecord)
		}
	}
	slices.SortStableFunc(merged, func(a, b api.BackupRecord) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return merged
}

func (a *Agent) snapshotsIn(ctx context.Context, at api.Repository, watch api.Watcher) (*restic.Repository, []restic.Snapshot, error) {
	repository, err := a.openRepository(at, a.toolEnviron(), watch)
	if err != nil {
		return nil, nil, err
	}
	watch.Stage("listing the snapshots in %s", repository)
	snapshots, err := repository.Snapshots(ctx)
	return repository, snapshots, err
}

// storedReader lends a backup to use.
type storedReader func(use func(transfer.Stored) error) error

// findSnapshot returns the id of the chosen snapshot, and a way to read it. identity is as for restic.Choose.
func (a *Agent) findSnapshot(ctx context.Context, choice api.SnapshotChoice, identity string, watch api.Watcher) (string, storedReader, error) {
	repository, snapshots, err := a.snapshotsIn(ctx, choice.Repository, watch)
	if err != nil {
		return "", nil, err
	}
	chosen, err := restic.Choose(snapshots, choice, identity)
	return chosen.Snapshot, func(use func(transfer.Stored) error) error {
		watch.Stage("reading snapshot %s", chosen.Snapshot)
		return repository.Dump(ctx, chosen.Snapshot, false, func(tar io.Reader) error { return use(transfer.FromTree(tar, !chosen.Complete)) })
	}, err
}

func (a *Agent) verifySnapshot(ctx context.Context, choice api.SnapshotChoice, watch api.Watcher) (contents api.Contents, err error) {
	_, read, err := a.findSnapshot(ctx, choice, "", watch)
	if err != nil {
		return contents, err
	}
	err = read(func(backup transfer.Stored) (err error) {
		contents, err = backup.Verify(ctx, watch)
		return err
	})
	return contents, err
}

func (a *Agent) restoreSnapshot(ctx context.Context, params api.RestoreSnapshotParams, watch api.Watcher) (result api.TransferResult, err error) {
	id, read, err := a.findSnapshot(ctx, params.Snapshot, "", watch)
	if err != nil {
		return result, err
	}
	to := api.ReceiveParams{Destination: params.Destination, Operation: params.Operation}
	return a.arrive(ctx, "project restore", to, watch, func(receiver transfer.Receiver) (result api.TransferResult, outcome string, err error) {
		err = read(func(backup transfer.Stored) (err error) {
			result, err = receiver.RestoreFrom(ctx, backup)
			return err
		})
		return result, "restored snapshot " + id, err
	})
}

func (a *Agent) replace(ctx context.Context, params api.ReplaceParams, watch api.Watcher) (done api.Replacement, err error) {
	putBack, runtime, err := a.preparePutBack(ctx, params.Selection, watch)
	if err != nil {
		return done, err
	}
	var id string
	var read storedReader = func(use func(transfer.Stored) error) error {
		return transfer.Piped(ctx, watch, func(pipe *api.Striped) error { return use(transfer.FromArchive(pipe)) })
	}
	if params.Snapshot != nil {
		if id, read, err = a.findSnapshot(ctx, *params.Snapshot, putBack.Project.Identity, watch); err != nil {
			return done, err
		}
	}
	if params.Reviewed == "" {
		err = read(func(backup transfer.Stored) (err error) {
			done, err = putBack.Plan(ctx, backup)
			return err
		})
	} else {
		err = a.recorded(ctx, params.Operation, a.subject(ctx, params.Selection, "project restore --replace"), watch, func() (string, error) {
			err := read(func(backup transfer.Stored) error {
				return runtime.WhileStopped(ctx, "it cannot be replaced", func(home.Home) (err error) {
					if done, err = putBack.Apply(ctx, backup, params.Reviewed); done.KeptAt != "" {
						retireReplaced(context.WithoutCancel(ctx), runtime, done, watch)
					}
					return err
				})
			})
			return "put back to " + done.Contents.CreatedAt + "; the old home is in " + done.KeptAt, err
		})
	}
	done.Snapshot = id
	return done, err
}

func (a *Agent) preparePutBack(ctx context.Context, selection api.Selection, watch api.Watcher) (transfer.PutBack, *lifecycle.Runtime, error) {
	launch, err := a.resolve(ctx, selection, api.Overrides{}, watch)
	if err != nil {
		return transfer.PutBack{}, nil, err
	}
	runtime := a.machine.Runtime(ctx, launch, watch)
	putBack := transfer.PutBack{Launch: launch, Watch: watch}
	putBack.Project = api.SourceProject{ProjectID: launch.ID, Key: launch.Key.Value, Identity: backupIdentity(ctx, launch.ID)}
	if putBack.Home, _, err = runtime.HomeToBackUp(ctx); err != nil {
		return putBack, nil, fault.AsError(err).WithHint("mount its disk; a home that is lost is restored as a new project, with --to-project and --to-home")
	}
	if runtime.Observe(ctx, 0).Status.Class != api.ClassAbsent {
		return putBack, nil, fault.Errorf(fault.CodeOwned, "project %s is not stopped, so it cannot be replaced", launch.Key.Value).
			Try(fault.OnProject("down"))
	}
	return putBack, runtime, putBack.Check(a.machine.StateDir)
}

// retireReplaced keeps the old home, which has the same accounts, from ever trading beside the new one.
func retireReplaced(ctx context.Context, runtime *lifecycle.Runtime, done api.Replacement, watch api.Watcher) {
	old := runtime.Desired()
	old.Launch.Home.Value = done.KeptAt
	if err := old.Retire(api.Retirement{To: api.Place{Project: done.Project, Home: done.Home}}, done.Mode); err != nil {
		watch.Notice(fault.Advice{Hint: "never start it"}, "the old home in %s could not be retired: %v", done.KeptAt, err)
	}
	runtime.BeginHistory(ctx, time.Now())
}
