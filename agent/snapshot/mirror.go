package snapshot

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// shareAfter is how long a file must have been left alone to be shared.
const shareAfter = time.Hour

// MirrorOptions choose how a Mirror holds its files.
type MirrorOptions struct {
	// Share makes a hard link to each file that has long been left alone, so that the mirror takes little time and room.
	// OpenAlice's own JSON and all JSON Lines are still copied, and so is a file that cannot be linked.
	//
	// A shared file changes if the home's is written in place. So Share suits a mirror that is read at once, as by
	// restic, with a Check afterwards. It does not suit one that must outlast an update.
	Share bool
}

// Mirror is a copy of a home in a directory. Files that have not changed keep their inodes and times from pass to pass.
// Where the disk can, a large file is cloned rather than written. A Mirror is not safe for concurrent use.
type Mirror struct {
	dir     string
	options MirrorOptions
	lock    *flock.Flock
	tree    *mirrorTree
	copy    *Copy
}

// OpenMirror opens the mirror in dir, which is made if need be and is all the mirror's own. It fails if another has it open.
// Whatever a crash or a user has left in the tree is found here, and mended by the next Update.
func OpenMirror(ctx context.Context, dir string, options MirrorOptions) (_ *Mirror, err error) {
	m := &Mirror{dir: dir, options: options, lock: flock.New(filepath.Join(dir, "lock"))}
	if err := file.MakeDir(m.Dir()); err != nil {
		return nil, err
	}
	if locked, err := m.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fault.Errorf(api.CodeConflict, "another process is using the copy in %s", dir).WithHint("wait until it has finished")
	}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	root, err := os.OpenRoot(m.Dir())
	if err != nil {
		return nil, err
	}
	m.tree = &mirrorTree{root: root, touched: map[string]bool{}}
	m.copy = NewCopy(m.tree)
	var stat unix.Stat_t
	if err := unix.Stat(dir, &stat); err != nil {
		return nil, err
	}
	m.copy.avoid = StampOf(&stat)
	if options.Share {
		m.copy.share = m.tree.share
	}
	m.loadIndex()
	if _, err := m.Check(ctx); err != nil {
		return nil, err
	}
	return m, nil
}

// Dir is the directory that stands for the home. Its links may lead anywhere.
func (m *Mirror) Dir() string { return filepath.Join(m.dir, "home") }

func (m *Mirror) indexFile() string { return filepath.Join(m.dir, "index") }

// loadIndex leaves the copy empty if there is no index that can be used.
func (m *Mirror) loadIndex() {
	f, err := os.Open(m.indexFile())
	if err != nil {
		return
	}
	defer f.Close()
	if root, err := readIndex(f, m.options); err == nil {
		m.copy.root = root
	}
}

// Update brings the tree up to date. The tree is a sound copy only after an Update that has succeeded. Nothing is synced.
func (m *Mirror) Update(ctx context.Context, source Source) (Result, error) {
	result, err := m.copy.Pass(ctx, source)
	if err != nil {
		return result, err
	}
	for name := range m.tree.touched {
		if n := m.find(name); n != nil && n.Type.IsDir() {
			if err := SetTime(m.tree.root, name, n.Stamp.Modified); err != nil {
				return result, err
			}
		}
	}
	clear(m.tree.touched)
	return result, nil
}

func (m *Mirror) find(name string) *node {
	n := m.copy.root
	for part := range strings.SplitSeq(name, "/") {
		if n = n.Children[part]; n == nil {
			break
		}
	}
	return n
}

// Save makes the tree outlast a power cut, and lets the next OpenMirror begin where this one has come.
func (m *Mirror) Save(ctx context.Context) error {
	if err := file.SyncTree(ctx, m.Dir()); err != nil {
		return err
	}
	pending, err := file.Begin(m.indexFile(), file.Private)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if err := writeIndex(pending, m.options, m.copy.root); err != nil {
		return err
	}
	return pending.Commit()
}

// Check reports whether the tree is as the last Update left it. It removes what is not, for the next Update to bring again.
func (m *Mirror) Check(ctx context.Context) (intact bool, err error) {
	m.copy.totals, m.copy.text = api.Totals{}, 0
	return m.checkDirectory(ctx, m.tree.root, ".", m.copy.root)
}

func (m *Mirror) checkDirectory(ctx context.Context, dir *os.Root, name string, known *node) (intact bool, err error) {
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return false, err
	}
	expected := known.Children
	known.Children, intact = make(map[string]*node, len(expected)), len(entries) == len(expected)
	for _, entry := range entries {
		n, child := expected[entry.Name()], path.Join(name, entry.Name())
		info, err := dir.Lstat(entry.Name())
		if err != nil {
			return false, err
		}
		if n == nil || !n.matches(info) {
			intact, m.tree.touched[name] = false, true
			if err := dir.RemoveAll(entry.Name()); err != nil {
				return false, err
			}
			continue
		}
		m.copy.remember(known, child, n)
		if !n.Type.IsDir() {
			continue
		}
		if info.ModTime().UnixNano() != n.Stamp.Modified {
			m.tree.touched[child] = true
		}
		same, err := m.checkSubdirectory(ctx, dir, child, n)
		if err != nil {
			return false, err
		}
		intact = intact && same
	}
	return intact, context.Cause(ctx)
}

func (m *Mirror) checkSubdirectory(ctx context.Context, above *os.Root, name string, known *node) (intact bool, err error) {
	dir, err := above.OpenRoot(path.Base(name))
	if err != nil {
		return false, err
	}
	defer dir.Close()
	return m.checkDirectory(ctx, dir, name, known)
}

func (n *node) matches(info fs.FileInfo) bool {
	return info.Mode().Type() == n.Type && (n.Type.IsDir() || (info.Size() == n.Size && info.ModTime().UnixNano() == n.Stamp.Modified))
}

// Close lets another open the mirror. It does not Save.
func (m *Mirror) Close() error {
	if m.tree != nil {
		m.tree.root.Close()
	}
	return m.lock.Close()
}

// mirrorTree is a directory as a Target.
type mirrorTree struct {
	root *os.Root
	// touched are the directories whose times must be set once the pass is over.
	touched map[string]bool
}

func (t *mirrorTree) Remove(_ context.Context, name string) error {
	t.touched[parent(name)] = true
	return t.root.RemoveAll(name)
}

func (t *mirrorTree) Put(_ context.Context, item Item, content *Content) (err error) {
	t.touched[parent(item.Path)] = true
	switch item.Kind {
	case api.KindDirectory:
		t.touched[item.Path] = true
		if err := t.root.Mkdir(item.Path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return t.root.Chmod(item.Path, fs.FileMode(item.Mode)|0o700)
	case api.KindSymlink:
		err = t.root.Symlink(item.LinkTarget, item.Path)
	default:
		err = t.putFile(item, content)
	}
	if err == nil {
		err = SetTime(t.root, item.Path, item.Modified)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		_ = t.root.Remove(item.Path) // if it stays, the next OpenMirror removes it
	}
	return err
}

func (t *mirrorTree) putFile(item Item, content *Content) error {
	f, cloned, err := createFile(t.root, item.Path, content.file)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, extent := range content.Extents {
		if cloned {
			break
		}
		if _, err := io.CopyN(io.NewOffsetWriter(f, extent.Offset), content, extent.Length); err != nil {
			return err
		}
	}
	if cloned || item.Holes > 0 {
		if err := f.Truncate(item.Size); err != nil {
			return err
		}
	}
	return errors.Join(f.Chmod(fs.FileMode(item.Mode)|0o400), f.Close())
}

// inParent runs a system call that os.Root does not have.
func inParent(root *os.Root, name string, call func(dir int, base string) error) error {
	dir, err := root.Open(parent(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := call(int(dir.Fd()), path.Base(name)); err != nil {
		return &fs.PathError{Op: "write", Path: filepath.Join(root.Name(), name), Err: err}
	}
	return nil
}

// SetTime sets the time of an entry. For a link that is the time of the link itself.
func SetTime(root *os.Root, name string, modified int64) error {
	when := unix.NsecToTimespec(modified)
	return inParent(root, name, func(dir int, base string) error {
		return unix.UtimesNanoAt(dir, base, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// share links to a file that has long been left alone. Making the link changes the file's Stamp.
func (t *mirrorTree) share(item Item) (stamp Stamp, shared bool) {
	if time.Since(time.Unix(0, item.Modified)) < shareAfter || unix.Access(item.DiskPath, unix.R_OK) != nil {
		return stamp, false
	}
	_ = inParent(t.root, item.Path, func(dir int, base string) error { // a file that cannot be linked is copied
		if err := unix.Linkat(unix.AT_FDCWD, item.DiskPath, dir, base, 0); err != nil {
			return err
		}
		t.touched[parent(item.Path)] = true
		stat, err := place{dir, base}.stat()
		stamp = StampOf(&stat)
		if shared = err == nil && stamp.sameFile(item.Stamp) && stamp.Size == item.Size && stamp.Modified == item.Modified; shared {
			return nil
		}
		return unix.Unlinkat(dir, base, 0)
	})
	return stamp, shared
}
