// Package home knows the layout and the formats of a complete home, the
// directory that holds everything of one AliceProject.
package home

import (
	"os"
	"path/filepath"
)

// UpdatesDir is the path in a home of the snapshots that precede a newer release. No copy of a home may take it.
const UpdatesDir = "state/alicectl-updates"

// Home is where one project's files are.
type Home struct {
	// Dir is absolute and clean. Symbolic links in it are not resolved, since
	// OpenAlice derives a project's id and socket from the spelling.
	Dir string
	// LauncherRoot holds the Workspaces and their state.
	LauncherRoot string
}

// At is the home in dir as a Runtime with that environment sees it.
func At(dir string, getenv func(string) string) Home {
	h := Home{Dir: dir, LauncherRoot: filepath.Join(dir, "workspaces")}
	if moved := getenv("AQ_LAUNCHER_ROOT"); filepath.IsAbs(moved) {
		h.LauncherRoot = filepath.Clean(moved)
	}
	return h
}

// Is reports whether dir is this home, however it is spelled.
func (h Home) Is(dir string) bool { return SameDir(h.Dir, dir) }

// SameDir reports whether two absolute paths name one directory.
func SameDir(a, b string) bool {
	if !filepath.IsAbs(a) || !filepath.IsAbs(b) {
		return false
	}
	if filepath.Clean(a) == filepath.Clean(b) {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// State is a path among the files that describe the running Runtime.
func (h Home) State(name string) string { return filepath.Join(h.Dir, "state", name) }

// Config is a path among the product's configuration files.
func (h Home) Config(name string) string { return filepath.Join(h.Dir, "data", "config", name) }

// GuardianLock is the lock directory that a Guardian holds.
func (h Home) GuardianLock() string { return h.State("guardian.lock") }

// RuntimeLock is the lock directory that the home's one writer holds.
func (h Home) RuntimeLock() string { return h.State("runtime.lock") }

// WorkspacesLock is the lock directory that the Workspaces' one writer holds.
func (h Home) WorkspacesLock() string { return filepath.Join(h.LauncherRoot, "state", "runtime.lock") }

// WriterLocks are the locks of a Guardian's main child.
func (h Home) WriterLocks() []string { return []string{h.RuntimeLock(), h.WorkspacesLock()} }

// Locks are all the ownership records of the home, the Guardian's first.
func (h Home) Locks() []string { return append([]string{h.GuardianLock()}, h.WriterLocks()...) }

// OpenAliceMark is a file that only OpenAlice writes, or "" if it has never
// run in this home. A file that cannot be looked at counts as present.
func (h Home) OpenAliceMark() string {
	for _, name := range []string{"_meta.json", "auth.json"} {
		if _, err := os.Lstat(h.Config(name)); !os.IsNotExist(err) {
			return h.Config(name)
		}
	}
	return ""
}
