// Package purge measures a directory, checks that deleting it deletes nothing else, and deletes it.
// It follows no link, and crosses no mount point.
package purge

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// maxOutside bounds the links that are named.
const maxOutside = 10

// Tree is a directory that has been surveyed.
type Tree struct {
	// Dir has no link in it.
	Dir   string
	Files int
	Bytes int64
	// Entries are the names in Dir itself.
	Entries []string
	// ChangedAt is the time of the newest file outside logs and state.
	ChangedAt time.Time
	// Outside are directories that links lead to from inside.
	Outside []string

	info fs.FileInfo
	// copies is the directory in Dir where we keep copies of a home.
	copies string
	// readOnly are our own directories that need another mode before they can be emptied.
	readOnly []string
}

func refuse(format string, args ...any) *fault.Error {
	return fault.Errorf(api.CodeNotDeleted, "nothing was deleted: "+format, args...)
}

// Survey reads the whole of dir. It fails if dir is a link or a mount point, or holds a mount point, a home, a backup, an
// installation of OpenAlice, or anything that this account cannot delete.
// copies is the path in dir of our own copies of a home, which look like homes and go with it.
func Survey(ctx context.Context, dir, copies string) (*Tree, error) {
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{info: info, copies: copies}
	if t.Dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, refuse("%s cannot be followed: %v", dir, err)
	}
	if !info.IsDir() {
		return nil, refuse("%s is a link to %s, and not a directory of its own", dir, t.Dir)
	}
	if err := t.checkMounts(); err != nil {
		return nil, err
	}
	err = filepath.WalkDir(t.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && ctx.Err() == nil {
			err = t.visit(path, entry)
		}
		if _, isRefusal := errors.AsType[*fault.Error](err); isRefusal {
			return err
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return refuse("not all of %s can be read: %v", t.Dir, err)
		}
		return ctx.Err()
	})
	return t, err
}

func (t *Tree) visit(path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(path[len(t.Dir):], "/")
	if name != "" && !strings.Contains(name, "/") {
		t.Entries = append(t.Entries, name)
	}
	if err := t.checkName(name); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return t.visitDir(path, name, info)
	case info.Mode().IsRegular():
		if err := t.checkNoBackup(path, name); err != nil {
			return err
		}
		t.Files, t.Bytes = t.Files+1, t.Bytes+info.Size()
		if top, _, _ := strings.Cut(name, "/"); top != "logs" && top != "state" && info.ModTime().After(t.ChangedAt) {
			t.ChangedAt = info.ModTime()
		}
	case info.Mode().Type() == fs.ModeSymlink && len(t.Outside) < maxOutside:
		target, _ := filepath.EvalSymlinks(path) // one that leads nowhere leaves nothing behind
		if found, err := os.Stat(target); err == nil && found.IsDir() && !t.Holds(target) && !slices.Contains(t.Outside, target) {
			t.Outside = append(t.Outside, target)
		}
	}
	return nil
}

// checkName knows a home and an installation by their files, so it also finds those that no configuration of ours names.
func (t *Tree) checkName(name string) error {
	if strings.HasPrefix(name, t.copies+"/") {
		return nil
	}
	for _, mark := range []string{"/data/config/alice-project.json", "/data/config/_meta.json", "/data/config/accounts.json"} {
		if inner, found := strings.CutSuffix(name, mark); found {
			return refuse("%s holds another home, %s", t.Dir, filepath.Join(t.Dir, inner)).WithHint("move that out, or delete it yourself")
		}
	}
	if slices.Contains([]string{"cli/current", "cli/releases", "cli-versions", "bin/openalice", "scripts/guardian/prod.mjs"}, name) {
		return refuse("%s also holds an installation of OpenAlice (%s)", t.Dir, name).WithHint("move that out, or delete the home yourself")
	}
	return nil
}

func (t *Tree) visitDir(path, name string, info fs.FileInfo) error {
	stat := statOf(info)
	switch {
	case stat.Dev != statOf(t.info).Dev:
		return t.errMounted(path)
	case unix.Access(path, unix.W_OK|unix.X_OK) == nil:
	case int(stat.Uid) == os.Getuid() && info.Mode().Perm()&0o300 != 0o300:
		t.readOnly = append(t.readOnly, filepath.Join(".", name))
	default:
		return refuse("this account may not delete what is in %s", path).WithHint("check who owns it, and whether its disk is read-only")
	}
	return nil
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

// Holds reports whether path, once its links are followed, is the tree's directory or lies in it. It need not exist.
func (t *Tree) Holds(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	// Each step is resolved, since a link inside the tree is lost with it even if it leads outside.
	for ; ; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && t.isAbove(resolved) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// isAbove compares inodes, which see through bind mounts and file systems that ignore case.
func (t *Tree) isAbove(path string) bool {
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, t.info) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// Need is a path that must outlive a deletion.
type Need struct {
	Path string
	// What names it in a message, such as "the home of project lab".
	What string
}

// CheckNeeds fails if dir holds any of needs. It reads nothing inside dir, so it is quick even if that is /.
func CheckNeeds(dir string, needs []Need) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	t := Tree{info: info}
	for _, need := range needs {
		if t.Holds(need.Path) {
			return refuse("deleting %s would also delete %s, %s", dir, need.What, need.Path)
		}
	}
	return nil
}
