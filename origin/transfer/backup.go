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
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe"
	"alicectl/probe/format"
	"alicectl/probe/health"
	"alicectl/registry/dated"
)

// afterLimit bounds each of the two requests that may follow a backup: for its record, and for the project's state after a failure.
const afterLimit = 15 * time.Second

// resumePoll is how often a project that a failed backup has stopped is asked whether it runs again.
const resumePoll = 250 * time.Millisecond

// BackupRequest asks for a project's home in one file on this machine.
type BackupRequest struct {
	From origin.Target
	// Output is the file or, if IsDirectory, where a file with a dated name goes.
	Output     string
	Encryption Encryption
	// Keep says which of the project's backups are left in that directory.
	Keep api.Retention

	WithoutCredentials bool
	// Exclude are patterns of paths to leave out, which have passed api.CheckExclude.
	Exclude []string
	// StopSource stops a Runtime that is running, and starts it again whatever becomes of the backup.
	StopSource bool
	Idle       api.Idle
}

// BackupResult is a file that has been written, unless File is "".
type BackupResult struct {
	File      string
	FileBytes int64
	Encrypted bool
	// Deleted are the older backups that Keep has removed.
	Deleted []string
	api.BackedUp
}

// Backup writes a file that appears whole or not at all, and never replaces one.
// It fails with a File in its result if that is incomplete, or if the project has not started again.
func Backup(ctx context.Context, o *origin.Origin, request BackupRequest, watch api.Watcher) (done BackupResult, err error) {
	out, err := findOutput(o, request)
	if err != nil {
		return done, err
	}
	params := request.params(o)
	plan, err := origin.Ask(ctx, o, request.From.Machine, api.MethodPlanBackup, params, scanLimit, watch)
	if err != nil {
		return done, err
	}
	if err := checkOutside(out, request.From.Machine, plan.Scan); err != nil {
		return done, err
	}
	out.series = dated.SeriesOf(out.dir, request.From.Machine.Key, plan.Scan.Contents)
	if done, err = writeBackup(ctx, o, request, params, out, watch); err != nil {
		if request.StopSource && plan.Scan.Running {
			return done, explainStop(ctx, o, request.From, plan.Scan.Source.Key, err)
		}
		return done, err
	}
	if request.Keep != (api.Retention{}) {
		if done.Deleted, err = out.series.Prune(done.File, request.Keep); err != nil {
			watch.Notice(fault.Advice{}, "an older backup could not be deleted: %v", err)
		}
	}
	recordBackup(ctx, o, request.From, done, watch)
	for _, warning := range backupWarnings(done.Scan) {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
	return done, backupFailure(done.BackedUp, done.File)
}

func (r BackupRequest) params(o *origin.Origin) api.BackupParams {
	params := api.BackupParams{StopSource: r.StopSource, Idle: r.Idle, Operation: NewAttempt(o)}
	params.ScanParams = api.ScanParams{
		Selection: r.From.Selection, Machine: r.From.Machine.Key,
		Packing: api.Packing{Backup: true, WithoutCredentials: r.WithoutCredentials, Exclude: r.Exclude},
	}
	return params
}

// backupFailure is why a backup that was written, and has that name, has failed all the same, or nil.
func backupFailure(done api.BackedUp, name string) error {
	switch {
	case done.RestartError != nil && !done.Scan.Complete():
		return fault.Wrap(done.RestartError, "%s was written, and is incomplete", name)
	case done.RestartError != nil:
		return fault.Wrap(done.RestartError, "%s was written", name)
	case !done.Scan.Complete():
		return fault.Errorf(api.CodeIncomplete, "%s was written, but it is incomplete: %s could not be read",
			name, format.Count(done.Scan.Missed.Count, "path")).
			WithHint("make what is named above readable, or leave it out on purpose with --exclude or the setting backupExclude")
	default:
		return nil
	}
}

// checkOutside refuses an output that would itself be backed up.
func checkOutside(out output, from origin.Machine, scan api.HomeScan) error {
	dir, err := out.realDir()
	if err != nil || !from.IsLocal() {
		return err
	}
	sources := []string{scan.RealHome}
	for _, brought := range scan.Brought.Paths {
		sources = append(sources, brought.Note)
	}
	for _, source := range sources {
		if below, _ := filepath.Rel(source, dir); filepath.IsLocal(below) {
			return fault.Errorf(fault.CodeUsage, "the backup cannot be written inside %s, which is being backed up", source).
				WithHint("choose an --output outside that directory")
		}
	}
	return nil
}

func writeBackup(
	ctx context.Context, o *origin.Origin, request BackupRequest, params api.BackupParams, out output, watch api.Watcher,
) (done BackupResult, err error) {
	pending, err := out.begin()
	if err != nil {
		return done, err
	}
	defer pending.Discard()
	// Derive the key before the source is stopped, because a passphrase is slow by design.
	encrypted, err := request.Encryption.encrypt(ctx, pending)
	if err != nil {
		return done, err
	}
	began := time.Now()
	done.Encrypted = !request.Encryption.None
	if done.BackedUp, err = download(ctx, o, request.From.Machine, params, encrypted, watch); err != nil {
		return done, withRetryHint(ctx, err, "no backup was written")
	}
	if err := encrypted.Close(); err != nil {
		return done, cannotWrite(err)
	}
	if done.FileBytes, err = pending.Seek(0, io.SeekCurrent); err != nil {
		return done, err
	}
	done.File, err = out.publish(pending, began, done.Scan.Complete(), done.Encrypted)
	return done, err
}

// explainStop adds how the project stands to the failure of a backup that may have stopped it. Its machine
// starts it again, even if the agent was killed, and is given some time for that.
func explainStop(ctx context.Context, o *origin.Origin, target origin.Target, key string, err error) error {
	if code := fault.CodeOf(err); code != fault.CodeLinkLost && code != fault.CodeCancelled {
		return err // the agent has answered, and said so itself
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), afterLimit)
	defer cancel()
	result, unknown := o.Status(ctx, target, 0, nil)
	for unknown == nil && result.Status.Class != api.ClassRunning && fault.CodeOf(err) == fault.CodeLinkLost && probe.Pause(ctx, resumePoll) == nil {
		if next, err := o.Status(ctx, target, 0, nil); err == nil {
			result = next
		}
	}
	failure := fault.Errorf(fault.CodeOf(err), "%w", err).WithHint("no backup was written")
	switch class := result.Status.Class; {
	case unknown != nil:
		failure.Message += "; project " + key + " may have been stopped for the backup, and may still be stopped"
	case class == api.ClassRunning:
		return err
	default:
		failure.Message += "; project " + key + " is " + health.State(class).Word() + ", and may have been stopped for the backup"
	}
	return failure.Try(fault.OnProject("status"), fault.OnProject("up"))
}

// recordBackup only warns if it fails, since the machine's disk may be the very reason for the backup.
func recordBackup(ctx context.Context, o *origin.Origin, target origin.Target, done BackupResult, watch api.Watcher) {
	host, _ := os.Hostname()
	record := api.RecordOf(done.Scan.Contents, done.File, host)
	params := api.RecordBackupParams{Selection: target.Selection, Record: record, Deleted: done.Deleted}
	if _, err := origin.Ask(context.WithoutCancel(ctx), o, target.Machine, api.MethodRecordBackup, params, afterLimit, nil); err != nil {
		watch.Notice(fault.Advice{}, "the backup is written, but %s has no record of it: %v", target.Machine.Name(), err)
	}
}

func backupWarnings(scan api.HomeScan) []string {
	warnings := slices.Concat(scan.Notes, ContentWarnings(scan.Contents),
		each(scan.GitOutside, "the repository %s %s, which is outside the home and not in the backup"))
	switch names := strings.Join(slices.Concat(scan.EnvLeftBehind, scan.SettingsLeftBehind), ", "); {
	case names == "":
	case scan.WithoutCredentials:
		warnings = append(warnings, "the values of these settings or variables may be secrets, and are left out: "+names)
	default:
		warnings = append(warnings,
			"these variables come from a shell or a service, and are not in the backup: "+names+"; backups hold those that you save with config set env.NAME")
	}
	return warnings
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
		copyErr = cannotWrite(copyErr)
	}
	if err = firstCause(err, copyErr); err == nil && done.SHA256 != hex.EncodeToString(sum.Sum(nil)) {
		err = fault.Errorf(api.CodeTransferCut, "the archive was damaged on its way here: its checksum differs")
	}
	if err != nil && done.RestartError != nil {
		err = fault.Wrap(done.RestartError, "the backup failed (%v)", err)
	}
	return done, err
}
