package snapshot

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// directory is one that is being read. It is held open, so that it can be read to the end even if it is moved.
type directory struct {
	Item
	above *directory
	file  *os.File
	node  *node
	// names are sorted by compareNames.
	names []string
	// more are the names that are Elsewhere.
	more  []string
	isGit bool
}

// place is where an entry is opened: by a name in a directory, or by an absolute path.
type place struct {
	dir  int
	name string
}

// open neither follows a link nor waits on a FIFO that has taken the entry's place.
func (p place) open(flags int) (*os.File, error) {
	for {
		fd, err := unix.Openat(p.dir, p.name, flags|unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), p.name), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

func (p place) stat() (stat unix.Stat_t, err error) {
	for {
		err = unix.Fstatat(p.dir, p.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
		if !errors.Is(err, unix.EINTR) {
			return stat, err
		}
	}
}

func (p place) readLink() (string, error) {
	target := make([]byte, MaxPath+1)
	n, err := unix.Readlinkat(p.dir, p.name, target)
	if err != nil {
		return "", err
	}
	if n > MaxPath {
		return "", unix.ENAMETOOLONG
	}
	return string(target[:n]), nil
}

func (d *directory) place(name string) place { return place{int(d.file.Fd()), name} }

func (d *directory) pathOf(name string) string {
	if d.Path == "." {
		return name
	}
	return d.Path + "/" + name
}

func (d *directory) child(name string) Item {
	item := Item{DiskPath: d.DiskPath + "/" + name}
	item.Path = d.pathOf(name)
	if d.isGit {
		item.InGit = name
	} else if d.InGit != "" {
		item.InGit = d.InGit + "/" + name
	}
	return item
}

// list reads the names afresh. A directory that has been deleted has none.
func (d *directory) list() error {
	if _, err := d.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	names, err := d.file.Readdirnames(-1)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	names = append(names, d.more...)
	slices.SortFunc(names, compareNames)
	d.names = slices.Compact(names)
	return nil
}

// compareNames puts names in lower case first. Where a disk takes two names for one, OpenAlice's own file then keeps its name.
func compareNames(a, b string) int {
	hasCapital := func(name string) int {
		if strings.ContainsFunc(name, func(r rune) bool { return r >= 'A' && r <= 'Z' }) {
			return 1
		}
		return 0
	}
	return cmp.Or(hasCapital(a)-hasCapital(b), strings.Compare(a, b))
}

func among(sorted []string, name string) bool {
	_, found := slices.BinarySearchFunc(sorted, name, compareNames)
	return found
}

func (d *directory) has(name string) bool { return among(d.names, name) }

// isWithin reports whether this directory, or one above it, is that one.
func (d *directory) isWithin(other Stamp) bool {
	for ; d != nil; d = d.above {
		if d.Stamp.sameFile(other) {
			return true
		}
	}
	return false
}

// movable lists the entries that can be moved from one subdirectory to another.
func (d *directory) movable() (paths []string) {
	for _, subdirectory := range d.movesBetween() {
		entries, _ := os.ReadDir(d.DiskPath + "/" + subdirectory) // most are absent
		for _, entry := range entries {
			if name := entry.Name(); !d.isGit || (!isUnfinishedObject(name) && path.Ext(name) != ".lock") {
				paths = append(paths, subdirectory+"/"+name)
			}
		}
	}
	return paths
}
