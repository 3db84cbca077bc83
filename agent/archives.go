package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/proc"
	"alicectl/agent/transfer"
	"alicectl/registry/dated"
	"alicectl/registry/file"
)

// This file writes a schedule's archives. It runs the age program, since the library would make the agent too large.

// directoryMark is in a schedule's directory, and so is absent from the mount point of a disk that is not mounted.
const directoryMark = ".alicectl-backups"

func prepareDirectory(ctx context.Context, schedule *backuplog.Schedule, environ proc.Environ, scan api.HomeScan) error {
	if err := checkDestination(schedule.Directory, scan); err != nil {
		return err
	}
	if err := encrypt(ctx, schedule.Recipients, environ, io.Discard, func(io.Writer) error { return nil }); err != nil {
		return err
	}
	return file.Write(filepath.Join(schedule.Directory, directoryMark), []byte("alicectl writes scheduled backups here only while it finds this file.\n"))
}

// encrypt passes what write writes through age, to out.
func encrypt(ctx context.Context, recipients []string, environ proc.Environ, out io.Writer, write func(io.Writer) error) error {
	programs := environ.Programs("age")
	if len(programs) == 0 {
		return fault.Errorf(api.CodeProgramMissing, "a schedule's archives are encrypted by age, which is not installed on the project's machine").
			WithHint("install it there, with apt install age, dnf install age or brew install age; or use --repo")
	}
	args := []string{"--encrypt"}
	for _, recipient := range recipients {
		if !strings.HasPrefix(recipient, "age1") { // it may be a secret key, which must reach no command line
			return fault.Errorf(fault.CodeUsage, "a recipient is not an age public key")
		}
		args = append(args, "--recipient", recipient)
	}
	var said strings.Builder
	cmd := exec.CommandContext(ctx, programs[0], args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = environ, out, &said
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	err = errors.Join(write(in), in.Close())
	if failure := cmd.Wait(); failure != nil && ctx.Err() == nil {
		cause, _, _ := strings.Cut(said.String(), "\n")
		return fault.Errorf(fault.CodeFailed, "the archive could not be written: %s", cmp.Or(cause, failure.Error()))
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (a *Agent) backUpToDirectory(ctx context.Context, params api.BackupParams, schedule *backuplog.Schedule, environ proc.Environ,
	check bool,
) (api.HomeScan, error) {
	if _, err := os.Stat(filepath.Join(schedule.Directory, directoryMark)); err != nil {
		return api.HomeScan{}, fault.Errorf(api.CodeNoRepository, "%s is gone, or its disk is not mounted: %w", schedule.Directory, err).
			WithHint("mount it; to use a new disk there, set the schedule again")
	}
	backup, runtime, err := a.prepareBackup(ctx, params, nil)
	if err == nil && sameDisk(schedule.Directory, backup.Expected.RealHome) {
		err = checkRoom(schedule.Directory, backup.Expected.Totals)
	}
	if err != nil {
		return api.HomeScan{}, err
	}
	series := dated.SeriesOf(schedule.Directory, cmp.Or(schedule.Machine, "local"), backup.Expected.Contents)
	scan, path, err := writeArchive(ctx, backup, series, schedule.Recipients, environ, check)
	if err != nil {
		return scan, err
	}
	deleted, pruneErr := series.Prune(path, schedule.Keep)
	host, _ := os.Hostname()
	if err := errors.Join(pruneErr, runtime.Backups().Add(ctx, api.RecordOf(scan.Contents, path, host), deleted)); err != nil {
		return scan, fault.Wrap(err, "%s is written, but it could not be recorded, or older ones deleted", path)
	}
	return scan, nil
}

// writeArchive cannot decrypt what it writes, so check compares the file with what age gave.
func writeArchive(ctx context.Context, backup *transfer.Backup, series dated.Series, recipients []string, environ proc.Environ,
	check bool,
) (scan api.HomeScan, path string, err error) {
	pending, err := file.Begin(series.Partial(), file.Private)
	if err != nil {
		return scan, "", err
	}
	defer pending.Discard()
	began, written, read := time.Now(), sha256.New(), sha256.New()
	err = encrypt(ctx, recipients, environ, io.MultiWriter(pending, written), func(plain io.Writer) (err error) {
		scan, _, err = backup.Archive(ctx, plain, nil)
		return err
	})
	if err = cmp.Or(err, pending.Sync()); err != nil {
		return scan, "", err
	}
	if check {
		if _, err := io.Copy(read, io.NewSectionReader(pending, 0, 1<<62)); err != nil || !bytes.Equal(read.Sum(nil), written.Sum(nil)) {
			return scan, "", errors.Join(fault.Errorf(api.CodeBackup, "the new archive cannot be read back as it was written"), err)
		}
	}
	path = series.Path(began, scan.Complete(), true)
	return scan, path, pending.CommitAs(path)
}
