package purge

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
)

// Empty deletes what the tree holds, but for the entries named in keep. The paths in first go before all
// else, and if one of them cannot, nothing more does. After any other failure it deletes what it still can.
func (t *Tree) Empty(first, keep []string) error {
	root, err := os.OpenRoot(t.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if now, err := root.Stat("."); err != nil || !os.SameFile(now, t.info) {
		return refuse("%s has been replaced since it was checked", t.Dir)
	}
	for _, name := range t.readOnly {
		_ = root.Chmod(name, 0o700) // the removal reports what it cannot do
	}
	for _, name := range first {
		if _, err := root.Lstat(name); err != nil {
			continue // it is not there, or is behind a link that leads outside
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if !slices.Contains(keep, entry.Name()) {
			failure := root.RemoveAll(entry.Name())
			err = cmp.Or(err, failure)
		}
	}
	return err
}
