package transfer

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// lockTimeout is long enough for an earlier agent to notice that its link has died.
const lockTimeout = 2 * time.Minute

// stage is a home that is being put together. Links are made last, so no write can pass through one.
type stage struct {
	Receiver
	*manifest
	// receipt is complete once the home is ready.
	receipt api.TransferReceipt
	// arrived says that an earlier attempt has published the home, and that nothing may be written.
	arrived bool
	// restoring says that the files come from a backup.
	restoring bool

	dir  string
	lock *flock.Flock
	root *os.Root
	// folder is the directory last written in, which spares a walk from the root for each file.
	folder     *os.Root
	folderName string

	names      placer
	relocation relocation
	// notMade, outsideLinks and gitOutside are for the result.
	notMade, outsideLinks, gitOutside api.PathList

	// settings are saved with the project, and settingsOff only in a file of its home.
	settings, settingsOff []api.SettingValue
	switchedOff           []api.Runnable
	// replaces says that the home's retired ancestor is in its place.
	replaces bool

	reused int64
	meter  api.Meter
	buffer []byte
}

// openStage takes the destination's lock.
// A home that this transfer has delivered before counts as success; one that this backup has, does not.
func (r Receiver) openStage(ctx context.Context, m *manifest, id string, restoring bool) (_ *stage, err error) {
	s := &stage{Receiver: r, manifest: m, restoring: restoring, buffer: make([]byte, blockSize), meter: api.NewMeter(r.Watch, m.Totals)}
	report, err := s.checkDestination(ctx, id)
	if err != nil {
		return nil, err
	}
	s.dir = stagingDir(report.Home)
	if err := s.takeLock(ctx); err != nil {
		s.removeIfUnused()
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	// Whoever had the lock may have published meanwhile.
	if report, err = s.checkDestination(ctx, id); err != nil || s.arrived {
		return s, err
	}
	s.receipt = api.TransferReceipt{
		SchemaVersion: schemaVersion, TransferID: id, SourceProjectID: m.Source.ProjectID,
		DestinationProjectID: report.ProjectID, DestinationHome: report.Home, Credentials: "included",
	}
	if m.WithoutCredentials {
		s.receipt.Credentials = "omitted"
	}
	s.receipt.Ancestors = m.Lineage[:min(len(m.Lineage), maxLineage)]
	if restoring { // only a transfer has use for what an earlier attempt left
		if err := os.RemoveAll(filepath.Join(s.dir, stagedHome)); err != nil {
			return nil, err
		}
	}
	if err := file.MakeDir(filepath.Join(s.dir, stagedHome)); err != nil {
		return nil, err
	}
	if s.root, err = os.OpenRoot(filepath.Join(s.dir, stagedHome)); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *stage) checkDestination(ctx context.Context, id string) (api.DestinationReport, error) {
	report, err := s.Inspect(ctx)
	if err != nil {
		return report, err
	}
	unregistered := file.MayExist(filepath.Join(stagingDir(report.Home), pendingName))
	switch {
	case report.Arrived == nil || report.Arrived.TransferID != id:
		s.arrived = false
	case s.restoring && !unregistered && len(report.Obstacles(s.Totals)) > 0:
		return report, fault.Errorf(api.CodeDestProject, "this backup has been restored to %s already", report.Home).
			WithHint("if that restore was interrupted, it has finished all the same; for another copy, choose another --to-project and --to-home")
	case s.restoring:
		s.arrived = unregistered
	default:
		s.arrived = s.Move.Repeat || report.Arrived.ManifestSHA256 == s.ManifestSHA256
	}
	if s.arrived {
		s.receipt, s.reused = *report.Arrived, s.Bytes
		return report, nil
	}
	if obstacles := report.Obstacles(s.Totals); len(obstacles) > 0 {
		return report, obstacles[0]
	}
	return report, nil
}

func (s *stage) takeLock(ctx context.Context) error {
	if err := file.MakeDir(s.dir); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Lstat(s.dir, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || stat.Mode&0o077 != 0 ||
		int(stat.Uid) != os.Geteuid() {
		return fault.Errorf(api.CodeDestHome, "%s is not a private directory of this user's", s.dir).WithHint("remove it")
	}
	s.lock = flock.New(filepath.Join(s.dir, stageLock))
	if locked, err := s.lock.TryLock(); locked || err != nil {
		return err
	}
	s.Watch.Stage("waiting for an earlier attempt to end")
	ctx, cancel := context.WithTimeoutCause(ctx, lockTimeout,
		fault.Errorf(api.CodeConflict, "another transfer or restore is writing in %s", s.dir))
	defer cancel()
	if _, err := s.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return err
	}
	return nil
}

func (s *stage) close() {
	for _, root := range []*os.Root{s.folder, s.root} {
		if root != nil {
			root.Close()
		}
	}
	// A restore reads the whole backup each time, so it gains nothing by leaving keys in the clear for the next attempt.
	awaitsRegistration := file.MayExist(filepath.Join(s.dir, pendingName)) && !file.MayExist(filepath.Join(s.dir, stagedHome))
	if s.restoring && !awaitsRegistration {
		_ = os.RemoveAll(s.dir) // the next attempt clears what is left
	}
	s.lock.Close()
}

// removeIfUnused removes a staging directory that has not even its lock, as on a full disk.
func (s *stage) removeIfUnused() { _ = unix.Rmdir(s.dir) }

func (s *stage) enter(name string) (err error) {
	if s.folder != nil && s.folderName == name {
		return nil
	}
	if s.folder != nil {
		s.folder.Close()
	}
	s.folder, err = s.root.OpenRoot(name)
	s.folderName = name
	return err
}

func (s *stage) makeDirectory(name string) error {
	return s.names.place(name, func(onDisk string) error { return s.root.Mkdir(onDisk, privateDir) })
}

// createFile leaves the file's directory in s.folder.
func (s *stage) createFile(entry api.Entry) (f *os.File, err error) {
	if err := s.enter(s.names.onDisk(path.Dir(entry.Path))); err != nil {
		return nil, err
	}
	err = s.names.place(entry.Path, func(onDisk string) (err error) {
		// O_EXCL catches two names that this disk takes for one.
		f, err = s.folder.OpenFile(path.Base(onDisk), os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode(entry.Mode))
		return err
	})
	return f, err
}

func mismatch(entry api.Entry) error { return refused("%q does not match its checksum", entry.Path) }

func setTime(in *os.Root, name string, entry api.Entry) error {
	return in.Chtimes(name, time.Time{}, time.Unix(0, entry.Modified))
}
