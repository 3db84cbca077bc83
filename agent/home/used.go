package home

import (
	"os"
	"path/filepath"
)

// HasBeenUsed reports whether a Runtime has run in the home, or data has been put there. That the
// directory exists says nothing: ~/.openalice also holds OpenAlice's installation, and files that
// all projects share. What cannot be looked at counts as used, and so does a link that leads nowhere.
func (h Home) HasBeenUsed() bool {
	if _, err := os.Stat(h.Dir); err != nil {
		_, err = os.Lstat(h.Dir)
		return !os.IsNotExist(err)
	}
	for _, name := range []string{"data", "workspaces", "logs", "sealing.key", "state/guardian.lock", "state/runtime.lock"} {
		if _, err := os.Lstat(filepath.Join(h.Dir, name)); !os.IsNotExist(err) {
			return true
		}
	}
	return false
}
