package registry

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// upward yields a clean absolute path and then each directory above it.
func upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
	}
}

// realPath resolves the symbolic links in as much of path as exists.
func realPath(path string) string {
	for dir := range upward(path) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return filepath.Join(resolved, path[len(dir):])
		}
	}
	return path
}

// fileID is a directory however it is spelled. One that exists is known by its
// inode, which also sees through bind mounts and file systems that ignore case.
type fileID struct {
	device, inode uint64
	path          string // set only if the directory does not exist
}

func fileIDOf(path string) fileID {
	if info, err := os.Stat(path); err == nil {
		stat := info.Sys().(*syscall.Stat_t)
		return fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert,nolintlint // it is narrower on macOS
	}
	return fileID{path: realPath(path)}
}

// lineage is a directory followed by every directory that holds it.
type lineage []fileID

func lineageOf(path string) lineage {
	var ids lineage
	for dir := range upward(realPath(path)) {
		ids = append(ids, fileIDOf(dir))
	}
	return ids
}

// within reports whether l is outer, or lies inside it.
func (l lineage) within(outer lineage) bool { return slices.Contains(l, outer[0]) }

func (l lineage) overlaps(other lineage) bool { return l.within(other) || other.within(l) }
