package agent

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/restic"
	"alicectl/agent/snapshot"
	"alicectl/agent/transfer"
)

// maxStores is how often a tree is stored, if the project writes to its shared files meanwhile.
const maxStores = 3

func (a *Agent) serveRepositories() {
	api.Handle(&a.server, api.MethodBackupToRepository, a.backUpToRepository)
	api.Handle(&a.server, api.MethodListBackups, a.listBackups)
	api.Handle(&a.server, api.MethodRestoreSnapshot, a.restoreSnapshot)
	api.Handle(&a.server, api.MethodVerifySnapshot, a.verifySnapshot)
	api.Handle(&a.server, api.MethodReplace, a.replace)
}

// toolEnviron also has the usual places of a user's own programs, which a command over SSH lacks.
func (a *Agent) toolEnviron() proc.Environ {
	own := a.machine.UserHome
	path := []string{a.machine.Environ.Get("PATH"), own + "/.local/bin", own + "/bin", "/usr/local/bin", "/opt/homebrew/bin", "/snap/bin"}
	return a.machine.Environ.With("PATH", strings.Trim(strings.Join(path, ":"), ":"))
}

// openRepository takes the secrets that the user has not given from a schedule with the same location.
func (a *Agent) openRepository(repository api.Repository, environ proc.Environ, watch api.Watcher) (_ *restic.Repository, err error) {
	if repository.IsPath() {
		if repository.Location, err = a.registry.Path(repository.Location); err != nil {
			return nil, err
		}
	}
	if known := backuplog.KnownRepository(a.machine.StateDir, repository.Location); known != nil {
		repository.Location = known.Location
		if repository.Passphrase == "" {
			repository.Passphrase = known.Passphrase
		}
		if len(repository.Env) == 0 {
			repository.Env = known.Env
		}
	}
	opened, err := restic.Open(repository, environ, watch)
	if err == nil && strings.TrimSpace(repository.Passphrase) == "" {
		return nil, fault.Errorf(api.CodeNoPassphrase, "the repository %s needs a passphrase", repository).WithHint("give --passphrase-file")
	}
	return opened, err
}

func checkRepositoryPlace(repository api.Repository, scan api.HomeScan) error {
	if !repository.IsPath() {
		return nil
	}
	return checkDestination(repository.Location, scan)
}

// checkDestination refuses a directory that would itself be backed up. Only its last part may be missing.
func checkDestination(dir string, scan api.HomeScan) error {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = filepath.EvalSymlinks(filepath.Dir(dir))
	}
	if err != nil {
		return fault.Errorf(api.CodeNoRepository, "the backups cannot go to %s: %w", dir, err).WithHint("mount its disk, or make the directory above it")
	}
	for _, source := range append([]api.PathNote{{Note: scan.RealHome}}, scan.Brought.Paths...) {
		if below, _ := filepath.Rel(source.Note, resolved); filepath.IsLocal(below) {
			return fault.Errorf(fault.CodeUsage, "the backups cannot be kept inside %s, which is being backed up", source.Note)
		}
	}
	return nil
}

// initRepository makes a repository that is missing, unless the project has had one there: its disk may only be unmounted.
func initRepository(ctx context.Context, repository *restic.Repository, log backuplog.Log, missing error, watch api.Watcher) error {
	records, _ := log.Read() // a damaged record knows of none
	schedule, _ := log.Schedule()
	if slices.ContainsFunc(records, func(old api.BackupRecord) bool { return old.Location == repository.String() }) ||
		(schedule != nil && schedule.Destination() == repository.String()) {
		return fault.AsError(missing).WithHint("the project has had a repository there: mount or reach it; to begin a new one, run restic init on it")
	}
	if repository.IsPath() && !isUnused(repository.Location) {
		return fault.Errorf(api.CodeNoRepository, "%s is neither a repository nor empty", repository).WithHint("name a new directory in it")
	}
	watch.Stage("making the repository")
	if err := repository.Init(ctx); err != nil {
		return err
	}
	watch.Notice(fault.Advice{Hint: "keep its passphrase somewhere else too: nothing can be restored without it"},
		"made a new restic repository at %s", repository)
	return nil
}

// isUnused reports whether dir is missing, or has only the empty directories of a new disk or of a restic init that was cut short.
func isUnused(dir string) bool {
	unused := true
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // restic reports what cannot be read
		top, _, _ := strings.Cut(name, "/")
		switch {
		case err != nil, name == "lost+found":
			return fs.SkipDir
		case !entry.IsDir() || !slices.Contains([]string{".", "data", "index", "keys", "locks", "snapshots"}, top):
			unused = false
			return fs.SkipAll
		default:
			return nil
		}
	})
	return unused
}

func (a *Agent) backUpToRepository(ctx context.Context, params api.RepositoryBackupParams, watch api.Watcher) (done api.RepositoryBackup, err error) {
	subject := a.subject(ctx, params.Selection, backupAction(params.BackupParams))
	if _, err := a.openRepository(params.Repository, a.toolEnviron(), nil); err != nil {
		return done, err // before the journal, since the user may only have to be asked for the passphrase
	}
	err = a.recorded(ctx, params.Operation, subject, watch, func() (_ string, err error) {
		done, err = a.storeSnapshot(ctx, snapshotJob{RepositoryBackupParams: params, environ: a.toolEnviron()}, watch)
		return backupOutcome(done.BackedUp) + " as snapshot " + done.Snapshot, err
	})
	if err != nil && done.RestartError != nil {
		err = fault.Wrap(done.RestartError, "the backup failed (%v)", err)
	}
	return done, err
}

// snapshotJob is one backup to a repository.
type snapshotJob struct {
	api.RepositoryBackupParams
	environ proc.Environ
	// scheduled says that nobody is watching: no repository is made, and retention that fails is a failure.
	scheduled bool
	// check reads a scheduled snapshot back before it counts.
	check bool

	watch      api.Watcher
	log        backuplog.Log
	backup     *transfer.Backup
	mirror     *snapshot.Mirror
	repository *restic.Repository
	done       api.RepositoryBackup
	// superseded are the snapshots of earlier tries.
	superseded []string
}

func (a *Agent) storeSnapshot(ctx context.Context, j snapshotJob, watch api.Watcher) (_ api.RepositoryBackup, err error) {
	j.watch = watch.Serialized()
	if j.repository, err = a.openRepository(j.Repository, j.environ, j.watch); err != nil {
		return j.done, err
	}
	backup, runtime, err := a.prepareBackup(ctx, j.BackupParams, j.watch)
	if err != nil {
		return j.done, err
	}
	j.backup, j.log, j.done.Repository = backup, runtime.Backups(), j.repository.String()
	if err := checkRepositoryPlace(j.repository.Repository, backup.Expected); err != nil {
		return j.done, err
	}
	if err := j.openMirror(ctx); err != nil {
		return j.done, err
	}
	defer func() {
		if j.StopSource || fault.IsDiskFault(err) { // a whole copy is not worth its room
			_ = os.RemoveAll(j.mirror.Dir()) // the next backup clears what is left
		}
		j.mirror.Close()
	}()
	if j.StopSource {
		err = j.prepareStop(ctx)
	}
	if err == nil {
		err = copyHome(ctx, j.BackupParams, runtime, &j.done.BackedUp, j.watch, func(stopped bool) error {
			backup.Stopped = stopped
			return j.take(ctx)
		})
	}
	if err == nil {
		err = j.store(ctx)
	}
	if err == nil {
		err = j.finish(ctx)
	}
	return j.done, err
}

// openMirror shares files with the home, unless the copy must still be of its instant once the project runs again.
func (j *snapshotJob) openMirror(ctx context.Context) (err error) {
	dir, scan := j.log.MirrorDir(), j.backup.Expected
	_, absent := os.Stat(filepath.Join(dir, "index"))
	if j.mirror, err = snapshot.OpenMirror(ctx, dir, snapshot.MirrorOptions{Share: !j.StopSource}); fault.CodeOf(err) == api.CodeConflict {
		return fault.Errorf(api.CodeConflict, "another backup of project %s is under way", scan.Source.Key).WithHint("wait until it has finished")
	} else if err != nil {
		return err
	}
	if j.StopSource || (absent != nil && !sameDisk(dir, scan.RealHome)) {
		if err = checkRoom(dir, scan.Totals); err != nil {
			j.mirror.Close()
		}
	}
	return err
}

func sameDisk(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Dev == second.Dev
}

// checkRoom keeps a backup from filling a disk, which would stop OpenAlice if it is the home's.
func checkRoom(dir string, totals api.Totals) error {
	space, err := home.Home{Dir: dir}.Space()
	if needed := totals.RequiredFreeBytes(); err == nil && int64(space.Bytes) < needed {
		return fault.Errorf(api.CodeNoSpace, "the disk of %s has %d MiB free, and a copy of the home may need %d MiB", dir, space.Bytes>>20, needed>>20+1)
	}
	return nil
}

// prepareStop finds a repository that cannot be used, and copies most of the home, while the project still runs.
func (j *snapshotJob) prepareStop(ctx context.Context) error {
	err := j.repository.Check(ctx)
	if fault.CodeOf(err) == api.CodeNoRepository {
		err = initRepository(ctx, j.repository, j.log, err, j.watch)
	}
	if err == nil {
		_, err = j.backup.Take(ctx, j.mirror.Update)
	}
	return err
}

func (j *snapshotJob) take(ctx context.Context) (err error) {
	j.watch.Stage("copying what has changed")
	if j.done.Scan, err = j.backup.Take(ctx, j.mirror.Update); err != nil {
		return err
	}
	return j.backup.FinishTree(j.mirror, j.done.Scan.Contents)
}

// store tries again if a shared file was written while restic read it. That file is then new, and so is copied and not shared.
func (j *snapshotJob) store(ctx context.Context) error {
	for try := 1; ; try++ {
		if err := j.storeOnce(ctx); err != nil {
			return err
		}
		changed := transfer.ChangedInTree(j.mirror)
		if len(changed) == 0 || try == maxStores {
			for _, name := range changed {
				j.done.Scan.Unsteady.Add(name, "it changed while restic read it")
			}
			return nil
		}
		j.superseded = append(j.superseded, j.done.Snapshot)
		if _, err := j.mirror.Check(ctx); err != nil {
			return err
		}
		if err := j.take(ctx); err != nil {
			return err
		}
	}
}

func (j *snapshotJob) storeOnce(ctx context.Context) error {
	var saving errgroup.Group
	if !j.StopSource {
		saving.Go(func() error { return j.mirror.Save(ctx) })
	}
	defer func() { _ = saving.Wait() }() // without its index, the next backup only takes longer
	host, _ := os.Hostname()
	backUp := func() (restic.Stored, error) {
		j.watch.Stage("storing it in %s", j.repository)
		return j.repository.Backup(ctx, j.log.MirrorDir(), j.backup.StoredNames(), j.done.Scan.Contents, host, j.needsConfirming())
	}
	// Opening a repository is slow by design, so it is not opened beforehand to see whether it is there.
	stored, err := backUp()
	if fault.CodeOf(err) == api.CodeNoRepository && !j.scheduled {
		if err = initRepository(ctx, j.repository, j.log, err, j.watch); err == nil {
			stored, err = backUp()
		}
	}
	if stored.Unread != "" {
		j.done.Scan.Missed.Add(".", stored.Unread)
	}
	j.done.Snapshot, j.done.AddedBytes = stored.ID, j.done.AddedBytes+stored.AddedBytes
	return err
}

// needsConfirming is true where a bad snapshot that looked good could go unseen, or have a good one deleted.
// Confirming takes two more runs of restic, and a lock on the whole repository, as retention does.
func (j *snapshotJob) needsConfirming() bool { return j.scheduled || j.Keep != (api.Retention{}) }

// finish neither confirms a snapshot that cannot be read back, nor deletes anything for it.
func (j *snapshotJob) finish(ctx context.Context) (err error) {
	scan := j.done.Scan
	if j.check {
		err := j.repository.Dump(ctx, j.done.Snapshot, true, func(tar io.Reader) error {
			_, err := transfer.FromTree(tar, !scan.Complete()).Verify(ctx, nil)
			return err
		})
		if err != nil {
			return fault.Wrap(err, "the new snapshot cannot be read back")
		}
	}
	var all []restic.Snapshot
	if j.needsConfirming() && scan.Complete() {
		if j.done.Snapshot, all, err = j.repository.Confirm(ctx, j.done.Snapshot); err != nil {
			return err
		}
	}
	expired, pruneErr := j.prune(ctx, all)
	host, _ := os.Hostname()
	record := api.RecordOf(scan.Contents, j.done.Repository, host)
	record.Snapshot = j.done.Snapshot
	if err := j.log.Add(context.WithoutCancel(ctx), record, expired); err != nil {
		j.watch.Notice(fault.Advice{}, "the backup is stored, but its machine has no record of it: %v", err)
	}
	if pruneErr == nil {
		j.done.Deleted = expired
		return nil
	}
	pruneErr = fault.Wrap(pruneErr, "snapshot %s is stored, but older ones could not be deleted", j.done.Snapshot)
	if j.scheduled {
		return pruneErr
	}
	j.watch.Notice(fault.Advice{}, "%v", pruneErr)
	return nil
}

// prune returns the snapshots that retention has deleted. all are those of the repository, or nil if it has not been listed.
func (j *snapshotJob) prune(ctx context.Context, all []restic.Snapshot) (expired []string, err error) {
	if j.Keep != (api.Retention{}) {
		j.watch.Stage("deleting older snapshots")
		if all == nil {
			if all, err = j.repository.Snapshots(ctx); err != nil {
				return nil, err
			}
		}
		all = slices.DeleteFunc(all, func(one restic.Snapshot) bool { return slices.Contains(j.superseded, one.Snapshot) })
		expired = restic.Expired(all, j.done.Snapshot, j.Keep, time.Local)
	}
	if err := j.repository.Forget(ctx, slices.Concat(expired, j.superseded)); err != nil {
		return nil, err
	}
	return expired, nil
}

// removeMirror leaves one that a backup is using.
func removeMirror(ctx context.Context, log backuplog.Log, watch api.Watcher) {
	if _, err := os.Stat(log.MirrorDir()); err != nil {
		return
	}
	mirror, err := snapshot.OpenMirror(ctx, log.MirrorDir(), snapshot.MirrorOptions{})
	if err == nil {
		err = errors.Join(os.RemoveAll(log.MirrorDir()), mirror.Close())
	}
	if err != nil {
		watch.Notice(fault.Advice{Hint: "delete it yourself"}, "the copy of the home in %s is left: %v", log.MirrorDir(), err)
	}
}
