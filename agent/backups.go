package agent

import (
	"context"
	"errors"
	"io"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/lifecycle"
	"alicectl/agent/transfer"
)

func (a *Agent) backup(ctx context.Context, params api.BackupParams, watch api.Watcher) (done api.BackedUp, err error) {
	params.Packing.Backup = true
	source, runtime, err := a.source(ctx, params.ScanParams, watch)
	if err != nil {
		return done, err
	}
	archiveStopped := func(pipe *api.Striped) error {
		archive := func() (err error) {
			source.Inheritance = runtime.Inheritance(ctx) // it may have changed during the wait for idle
			done.Scan, done.SHA256, err = writeArchive(ctx, source, pipe, watch)
			return err
		}
		if !params.StopSource || runtime.Observe(ctx, 0).Status.Class == api.ClassAbsent {
			return runtime.WhileStopped(ctx, "it cannot be backed up", func(home.Home) error { return archive() })
		}
		resumeErr, err := runtime.Pause(ctx, "a backup", params.Idle, archive)
		done.Restarted = resumeErr == nil
		switch {
		case errors.Is(resumeErr, lifecycle.ErrStayDown):
			watch.Notice(fault.Advice{}, "the project was stopped with down during the backup, so it stays stopped")
		case resumeErr != nil && err != nil:
			return fault.Wrap(resumeErr, "the backup failed (%v)", err)
		case resumeErr != nil:
			done.RestartError = fault.AsError(resumeErr)
		}
		return err
	}
	action := "project backup"
	if params.StopSource {
		action += " --stop-source"
	}
	err = a.recorded(ctx, params.Operation, a.subject(ctx, params.Selection, action), watch, func() (string, error) {
		err := transfer.Piped(ctx, watch, archiveStopped)
		if done.RestartError != nil {
			return "backed up, and not started again", err
		}
		return "backed up", err
	})
	return done, err
}

func writeArchive(ctx context.Context, source transfer.Source, pipe *api.Striped, watch api.Watcher) (api.HomeScan, string, error) {
	pack, err := source.Scan(ctx)
	if err == nil {
		err = api.Blocked(pack.HomeScan.Blockers)
	}
	if err != nil {
		return api.HomeScan{}, "", err
	}
	sum, err := pack.Archive(ctx, pipe, watch)
	if err == nil {
		err = pipe.CloseWrite()
	}
	return pack.HomeScan, sum, err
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
