package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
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

	wants  []want
	reused int64
	meter  api.Meter
	buffer []byte
}

// openStage takes the destination's lock, and works out what is missing there.
// A home that this transfer has delivered before counts as success; one that this backup has, does not.
func (r Receiver) openStage(ctx context.Context, m *manifest, id string, restoring bool) (_ *stage, err error) {
	s := &stage{Receiver: r, manifest: m, restoring: restoring, buffer: make([]byte, bufferSize), meter: api.NewMeter(r.Watch, m.Totals)}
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
	if err := file.MakeDir(filepath.Join(s.dir, stagedHome)); err != nil {
		return nil, err
	}
	if s.root, err = os.OpenRoot(filepath.Join(s.dir, stagedHome)); err != nil {
		return nil, err
	}
	return s, s.findMissing(ctx)
}

func (s *stage) checkDestination(ctx context.Context, id string) (api.DestinationReport, error) {
	report, err := s.Inspect(ctx)
	if err != nil {
		return report, err
	}
	unregistered := exists(filepath.Join(stagingDir(report.Home), pendingName))
	if s.arrived = report.Arrived != nil && report.Arrived.TransferID == id && (!s.restoring || unregistered); s.arrived {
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
	awaitsRegistration := exists(filepath.Join(s.dir, pendingName)) && !exists(filepath.Join(s.dir, stagedHome))
	if s.restoring && !awaitsRegistration {
		_ = os.RemoveAll(s.dir) // the next attempt clears what is left
	}
	s.lock.Close()
}

// removeIfUnused removes a staging directory that has not even its lock, as on a full disk.
func (s *stage) removeIfUnused() { _ = unix.Rmdir(s.dir) }

// findMissing makes the directories, and lists the files that are wanted.
func (s *stage) findMissing(ctx context.Context) error {
	found, err := s.prune(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(found, true) {
		s.Watch.Stage("checking what has arrived before")
	}
	existing := make([]want, len(s.entries))
	if err := inParallel(ctx, len(s.entries), func(ctx context.Context, i int, buffer []byte) (err error) {
		if found[i] && s.entries[i].Kind == api.KindFile {
			existing[i], err = s.examine(ctx, s.entries[i], buffer)
		}
		return err
	}); err != nil {
		return err
	}
	for i, entry := range s.entries {
		switch held := existing[i]; {
		case entry.Kind == api.KindDirectory && !found[i]:
			err = s.makeDirectory(entry.Path)
		case entry.Kind != api.KindFile:
		case held.Have == entry.Size && held.Prefix == entry.SHA256:
			s.reused += entry.Size
			s.meter.Files, s.meter.Bytes = s.meter.Files+1, s.meter.Bytes+entry.Size
			err = errors.Join(s.root.Chmod(entry.Path, privateMode(entry.Mode)), setTime(s.root, entry.Path, entry))
		default:
			s.wants = append(s.wants, want{Index: i, Have: held.Have, Prefix: held.Prefix})
			s.meter.Bytes += held.Have
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prune removes what an earlier attempt left and this one does not list, and says which entries are there.
func (s *stage) prune(ctx context.Context) ([]bool, error) {
	found, indexes := make([]bool, len(s.entries)), make(map[string]int, len(s.entries))
	for i, entry := range s.entries {
		indexes[entry.Path] = i
	}
	// Package fs walks only names in UTF-8.
	return found, filepath.WalkDir(s.root.Name(), func(fullPath string, there fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(fullPath, s.root.Name()+"/")
		if err != nil || !below {
			return err
		}
		i, listed := indexes[name]
		if listed && ((there.IsDir() && s.entries[i].Kind == api.KindDirectory) ||
			(there.Type().IsRegular() && s.entries[i].Kind == api.KindFile)) {
			found[i] = true
			return context.Cause(ctx)
		}
		if err := s.root.RemoveAll(name); err != nil || !there.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}

// examine hashes what there is of a file. A file that is too long gets a Prefix that nothing matches, so it is sent again.
func (s *stage) examine(ctx context.Context, entry api.Entry, buffer []byte) (want, error) {
	f, err := s.root.Open(entry.Path)
	if err != nil {
		return want{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() > entry.Size {
		return want{Prefix: "-"}, err
	}
	h := sha256.New()
	err = copyExactly(ctx, h, f, info.Size(), buffer, nil)
	return want{Have: info.Size(), Prefix: checksum(h)}, err
}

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

// openWanted opens what an earlier attempt has left of a file, or else a new one. It too leaves the directory in s.folder.
func (s *stage) openWanted(wanted want, from int64) (*os.File, error) {
	entry := s.entries[wanted.Index]
	if from > 0 {
		if err := s.enter(path.Dir(entry.Path)); err != nil {
			return nil, err
		}
		return s.folder.OpenFile(path.Base(entry.Path), os.O_RDWR, 0)
	}
	if wanted.Prefix != "" {
		if err := s.root.Remove(entry.Path); err != nil {
			return nil, err
		}
	}
	return s.createFile(entry)
}

// writeFile keeps a file's first bytes, up to from, takes the rest from in, and checks the whole.
func (s *stage) writeFile(ctx context.Context, wanted want, from int64, in io.Reader) error {
	entry := s.entries[wanted.Index]
	f, err := s.openWanted(wanted, from)
	if err != nil {
		return err
	}
	name := path.Base(s.names.onDisk(entry.Path))
	h := sha256.New()
	s.reused += from
	s.meter.Bytes -= wanted.Have - from
	if from > 0 {
		err = errors.Join(f.Chmod(privateMode(entry.Mode)), copyExactly(ctx, h, f, from, s.buffer, nil))
	}
	if err == nil {
		err = fill(f, from, entry.Size, entry.Holes > 0, func(to io.Writer) error {
			return copyExactly(ctx, io.MultiWriter(to, h), in, entry.Size-from, s.buffer, s.meter.Add)
		})
	}
	closeErr := f.Close()
	if err := cmp.Or(err, closeErr); err != nil {
		return err
	}
	if checksum(h) != entry.SHA256 {
		_ = s.folder.Remove(name) // if it stays, the next attempt finds it wrong again
		return mismatch(entry)
	}
	s.meter.FileDone()
	return setTime(s.folder, name, entry)
}

func mismatch(entry api.Entry) error { return refused("%q does not match its checksum", entry.Path) }

func setTime(in *os.Root, name string, entry api.Entry) error {
	return in.Chtimes(name, time.Time{}, time.Unix(0, entry.Modified))
}
