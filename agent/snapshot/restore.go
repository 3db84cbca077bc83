package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

// What has happened to an entry of a home since its mirror was saved.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
)

// restoringName is the temporary file of a Restore, in whichever directory it writes to.
const restoringName = ".alicectl-restoring"

// Difference is one entry in which a home differs from its mirror.
type Difference struct {
	Path string
	// Change is Added, Changed or Removed.
	Change string
	IsDir  bool

	// live is the home's entry, unless that was Removed.
	live Item
}

// Comparison is how a home differs from a mirror of it.
type Comparison struct {
	// Differences are those that Restore undoes. A directory comes before its content.
	Differences []Difference

	mirror *Mirror
	source Source
	stays  func(path string) bool
	// staying differ too, and are left as they are.
	staying []Item
	// dirs has the real place of each directory of the home.
	dirs map[string]string
	seen map[*node]bool
}

// Compare finds the differences between a home and the mirror that was saved in dir, with the same choice of entries.
// An entry for which stays is true counts only if it was removed. Compare writes nothing, and fails unless
// the mirror still has every file that Restore would need.
func Compare(ctx context.Context, dir string, source Source, stays func(path string) bool) (*Comparison, error) {
	m := &Mirror{dir: dir, copy: NewCopy(nil)}
	m.loadIndex()
	if len(m.copy.root.Children) == 0 {
		return nil, errDamaged(dir, "its index")
	}
	c := &Comparison{mirror: m, source: source, stays: stays, dirs: map[string]string{".": source.Dir}, seen: map[*node]bool{}}
	if _, err := source.List(ctx, c.visit); err != nil {
		return nil, err
	}
	return c, c.findRemoved(".", m.copy.root)
}

func errDamaged(dir, what string) error {
	return fault.Errorf(api.CodeNoRollback, "the snapshot in %s is damaged: %s is missing or was altered", dir, what)
}

func (c *Comparison) savedPath(name string) string { return filepath.Join(c.mirror.Dir(), name) }

// saved describes the mirror's copy of an entry, and fails unless that is as it was saved.
func (c *Comparison) saved(name string, n *node) (fs.FileInfo, error) {
	info, err := os.Lstat(c.savedPath(name))
	if err != nil || !n.matches(info) {
		return nil, errDamaged(c.mirror.dir, name)
	}
	return info, nil
}

func (c *Comparison) visit(item Item) error {
	isDir := item.Kind == api.KindDirectory
	if isDir {
		c.dirs[item.Path] = item.DiskPath
	}
	change := Added
	if n := c.mirror.find(item.Path); n != nil {
		c.seen[n], change = true, Changed
		if same, err := c.isSame(item, n); same || err != nil {
			return err
		}
	} else if item.Kind == api.KindFile && unix.Access(item.DiskPath, unix.R_OK) != nil {
		return nil //nolint:nilerr // the mirror could not read it either
	}
	if c.stays(item.Path) {
		c.staying = append(c.staying, item)
	} else {
		c.Differences = append(c.Differences, Difference{Path: item.Path, Change: change, IsDir: isDir, live: item})
	}
	return nil
}

func (c *Comparison) isSame(item Item, n *node) (bool, error) {
	sameKind := nodeOf(item).Type == n.Type
	if sameKind && (n.Type.IsDir() || (item.Stamp == n.Stamp && !n.Recheck)) {
		return true, nil
	}
	info, err := c.saved(item.Path, n)
	switch {
	case err != nil || !sameKind:
		return false, err
	case item.Kind == api.KindSymlink:
		target, err := os.Readlink(c.savedPath(item.Path))
		return target == item.LinkTarget, err
	default:
		sameMode := fs.FileMode(item.Mode)|0o400 == info.Mode().Perm()
		return sameMode && item.Size == n.Size && sameContent(item.DiskPath, c.savedPath(item.Path)), nil
	}
}

// sameContent is false if either file cannot be read.
func sameContent(first, second string) bool {
	a, err := os.Open(first)
	if err != nil {
		return false
	}
	defer a.Close()
	b, err := os.Open(second)
	if err != nil {
		return false
	}
	defer b.Close()
	ofA, ofB := make([]byte, 32<<10), make([]byte, 32<<10)
	for {
		n, errA := io.ReadFull(a, ofA)
		m, _ := io.ReadFull(b, ofB) // a failure shows as a short read
		if !bytes.Equal(ofA[:n], ofB[:m]) {
			return false
		}
		if errA != nil {
			return errors.Is(errA, io.EOF) || errors.Is(errA, io.ErrUnexpectedEOF)
		}
	}
}

func (c *Comparison) findRemoved(dir string, known *node) error {
	for _, base := range slices.Sorted(maps.Keys(known.Children)) {
		n, name := known.Children[base], path.Join(dir, base)
		if !c.seen[n] {
			if _, err := c.saved(name, n); err != nil {
				return err
			}
			c.Differences = append(c.Differences, Difference{Path: name, Change: Removed, IsDir: n.Type.IsDir()})
		}
		if err := c.findRemoved(name, n); err != nil {
			return err
		}
	}
	return nil
}

// Restore undoes the differences in place, so links and mounts stay as they are and its time depends only on what has
// changed. Nothing else may be writing to the home. Every file that differed is first put in aside, under its own path.
// When Restore returns, the result outlasts a power cut. If it is cut short, a new Comparison finds what is left to do.
func (c *Comparison) Restore(ctx context.Context, aside string) error {
	if err := c.setAside(aside); err != nil {
		return err
	}
	for _, d := range slices.Backward(c.Differences) {
		if err := c.clear(d); err != nil {
			return err
		}
	}
	for _, d := range c.Differences {
		if d.Change == Added {
			continue
		}
		if err := c.putBack(d); err != nil {
			return err
		}
	}
	return c.syncDirectories(ctx)
}

func (c *Comparison) syncDirectories(ctx context.Context) error {
	touched := map[string]bool{}
	for _, d := range c.Differences {
		touched[filepath.Dir(c.placeOf(d))] = true
	}
	for dir := range touched {
		if err := file.Sync(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
			return err
		}
	}
	return ctx.Err()
}

// placeOf is where an entry is, or belongs. Its directory must be there by now.
func (c *Comparison) placeOf(d Difference) string {
	return cmp.Or(d.live.DiskPath, c.source.Elsewhere[d.Path], filepath.Join(c.dirs[parent(d.Path)], path.Base(d.Path)))
}

func (c *Comparison) setAside(aside string) error {
	keep := func(item Item, mayLink bool) error {
		target := filepath.Join(aside, item.Path)
		if _, err := os.Lstat(target); err == nil || item.Kind == api.KindDirectory {
			return nil // an earlier attempt has kept it
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if mayLink && item.Kind == api.KindFile && os.Link(item.DiskPath, target) == nil {
			return nil
		}
		return copyEntry(item.DiskPath, target)
	}
	for _, item := range c.staying {
		if err := keep(item, false); err != nil {
			return err
		}
	}
	for _, d := range c.Differences {
		if d.Change == Removed {
			continue
		}
		if err := keep(d.live, true); err != nil {
			return err
		}
	}
	return nil
}

// clear removes what was added, and what is in the way of an entry of another kind.
func (c *Comparison) clear(d Difference) error {
	switch {
	case d.Change == Added && d.IsDir:
		_ = unix.Rmdir(d.live.DiskPath) // it may hold what stays, or what no mirror takes
	case d.Change == Added, d.Change == Changed && d.IsDir != c.mirror.find(d.Path).Type.IsDir():
		return os.RemoveAll(d.live.DiskPath)
	}
	return nil
}

func (c *Comparison) putBack(d Difference) error {
	place := c.placeOf(d)
	info, err := os.Lstat(c.savedPath(d.Path))
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return copyEntry(c.savedPath(d.Path), place)
	}
	c.dirs[d.Path] = place
	if err := os.Mkdir(place, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.Chmod(place, info.Mode().Perm()) // this fails for a link to a disk that is not mounted
}

// copyEntry copies a file or a link, with its mode and time. It appears at to in one step.
func copyEntry(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	dir, err := os.OpenRoot(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.RemoveAll(restoringName); err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		err = copyFile(from, dir, info.Mode().Perm())
	} else {
		err = copyLink(from, dir)
	}
	if err == nil {
		err = SetTime(dir, restoringName, info.ModTime().UnixNano())
	}
	if err != nil {
		return errors.Join(err, dir.RemoveAll(restoringName))
	}
	return dir.Rename(restoringName, filepath.Base(to))
}

func copyLink(from string, dir *os.Root) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return dir.Symlink(target, restoringName)
}

func copyFile(from string, dir *os.Root, mode fs.FileMode) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	f, cloned, err := createFile(dir, restoringName, original)
	if err != nil {
		return err
	}
	if !cloned {
		_, err = io.Copy(f, original)
	}
	return errors.Join(err, f.Chmod(mode), f.Sync(), f.Close())
}
