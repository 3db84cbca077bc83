package transfer

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry/file"
)

// BackupRequest asks for a project's home in one file on this machine.
type BackupRequest struct {
	From       origin.Target
	Output     string
	Encryption Encryption

	WithoutCredentials bool
	// StopSource stops a Runtime that is running, and starts it again whatever becomes of the backup.
	StopSource bool
	Idle       api.Idle
}

// BackupResult is a file that has been written.
type BackupResult struct {
	File      string
	FileBytes int64
	Encrypted bool
	api.BackedUp
}

// Backup writes a file that appears whole or not at all, and never replaces one.
// If the result has a RestartError, the file is good and the project is down.
func Backup(ctx context.Context, o *origin.Origin, request BackupRequest, watch api.Watcher) (done BackupResult, err error) {
	if done.File, err = o.LocalPath(request.Output); err != nil {
		return done, err
	}
	if _, err := os.Lstat(done.File); err == nil {
		return done, outputExists(done.File)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(done.File))
	if err != nil {
		return done, fault.Wrap(err, "the backup cannot be written")
	}
	params := api.ScanParams{
		Selection: request.From.Selection, Machine: request.From.Machine.Key,
		Packing: api.Packing{Backup: true, WithoutCredentials: request.WithoutCredentials},
	}
	if err := checkBackup(ctx, o, request, params, dir, watch); err != nil {
		return done, err
	}
	pending, err := file.Begin(done.File, file.Private)
	if err != nil {
		return done, fault.Wrap(err, "the backup cannot be written")
	}
	defer pending.Discard()
	// Derive the key before the source is stopped, because a passphrase is slow by design.
	out, err := request.Encryption.encrypt(ctx, pending)
	if err != nil {
		return done, err
	}
	done.Encrypted = !request.Encryption.None
	backupParams := api.BackupParams{ScanParams: params, StopSource: request.StopSource, Idle: request.Idle, Operation: NewAttempt(o)}
	if done.BackedUp, err = download(ctx, o, request.From.Machine, backupParams, out, watch); err != nil {
		return done, withRetryHint(ctx, err, "no backup was written")
	}
	if names := done.Scan.EnvLeftBehind; len(names) > 0 {
		done.Scan.Notes = append(done.Scan.Notes,
			"the values of these env settings or variables are not in the backup, so save them yourself: "+strings.Join(names, ", "))
	}
	if err := out.Close(); err != nil {
		return done, fault.Wrap(err, "the backup cannot be written")
	}
	if done.FileBytes, err = pending.Seek(0, io.SeekCurrent); err != nil {
		return done, err
	}
	return done, publishBackup(pending, done.File)
}

func outputExists(file string) error {
	return fault.Errorf(api.CodeConflict, "%s already exists", file).WithHint("choose another --output")
}

// checkBackup finds any blocker before the source is stopped. The agent keeps the checksums from this scan, which shortens
// the stop.
func checkBackup(
	ctx context.Context, o *origin.Origin, request BackupRequest, params api.ScanParams, dir string, watch api.Watcher,
) error {
	scan, err := origin.Ask(ctx, o, request.From.Machine, api.MethodScanHome, params, scanLimit, watch)
	if err != nil {
		return err
	}
	for _, source := range []string{scan.Source.Home, scan.LauncherRoot} {
		source, err := filepath.EvalSymlinks(source)
		below, _ := filepath.Rel(source, dir)
		if err == nil && request.From.Machine.IsLocal() && filepath.IsLocal(below) {
			return fault.Errorf(fault.CodeUsage, "the backup cannot be written inside %s, which is being backed up", source).
				WithHint("choose an --output outside that directory")
		}
	}
	if scan.Running && !request.StopSource {
		scan.Blockers = append(scan.Blockers,
			sourceRunning(scan.Source.Key, "add --stop-source to stop it, back it up and start it again"))
	}
	return api.Blocked(scan.Blockers)
}

func download(
	ctx context.Context, o *origin.Origin, from origin.Machine, params api.BackupParams, out io.Writer, watch api.Watcher,
) (api.BackedUp, error) {
	source := startStream(ctx, o, from, api.MethodBackup, params, watch)
	sum := sha256.New()
	var copyErr error
	if source.pipe != nil {
		stop := context.AfterFunc(ctx, func() { source.pipe.Close() })
		_, copyErr = io.Copy(io.MultiWriter(out, sum), source.pipe)
		stop()
	}
	done, err := source.finish(copyErr != nil)
	if _, isDiskError := errors.AsType[*fs.PathError](copyErr); isDiskError {
		copyErr = fault.Wrap(copyErr, "the backup cannot be written")
	}
	if err = firstCause(err, copyErr); err == nil && done.SHA256 != hex.EncodeToString(sum.Sum(nil)) {
		err = fault.Errorf(api.CodeTransferCut, "the archive was damaged on its way here: its checksum differs")
	}
	if err != nil && done.RestartError != nil {
		err = fault.Wrap(done.RestartError, "the backup failed (%v)", err)
	}
	return done, err
}

// publishBackup renames, since a disk for backups may have no hard links.
func publishBackup(pending *file.Pending, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return outputExists(path)
	}
	if err := pending.Commit(); err != nil {
		return fault.Wrap(err, "the backup cannot be written")
	}
	return nil
}
