package snapshot

import (
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Changed lists the files in the tree that are no longer as the last Update left them, as a shared file is once the
// home's has been written in place. Unlike Check, it removes nothing, and overlooks files that have been added or removed.
func (m *Mirror) Changed() (names []string) {
	var visit func(name string, n *node)
	visit = func(name string, n *node) {
		for child, below := range n.Children {
			visit(path.Join(name, child), below)
		}
		if !n.Type.IsRegular() {
			return
		}
		if info, err := os.Lstat(filepath.Join(m.Dir(), name)); err == nil && !n.matches(info) {
			names = append(names, name)
		}
	}
	visit(".", m.copy.root)
	slices.Sort(names)
	return names
}
