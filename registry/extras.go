package registry

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// OpenAlice refuses a file of schema 1 that has any field which it does not know, our key included.
// Those fields, the extras, are stored in a file of their own that is laid out like schema 2.
// In memory they are part of the one tree, so only loading and saving know of them.
// Once OpenAlice has migrated config.json, our next write moves them into it.

func (r *Registry) extrasStore() store {
	return store{path: filepath.Join(r.root, "config.alicectl.json"), invalid: fault.CodeConfig, newer: fault.CodeConfigSchema}
}

// checkExtras reads the extras by themselves, so that an error is reported with the file that has it.
func (r *Registry) checkExtras(root field) {
	path := r.extrasStore().path
	readOwnDefault(root.get(ourSection))
	r.readLayer(root.get(fieldDefaults), api.LayerMachine, path)
	for key, entry := range root.get(fieldProjects).members() {
		r.readProject(key, entry, path)
	}
}

// addExtras fills the tree from the extras, but for those of projects that are no longer registered.
func (c *config) addExtras(extras document) {
	c.extras = extras
	if entries := extras.root.Get(fieldProjects); entries != nil {
		entries.Members = slices.DeleteFunc(entries.Members, func(m jsontree.Member) bool { return !c.has(m.Name) })
	}
	extras.root.Rename(fieldProjects, projectsField(c.schema))
	c.root.FillFrom(extras.root)
}

// saveSchema1 writes the two files. New extras are written before config.json and old ones are
// removed after it, so that a crash never leaves a project without its settings.
func (r *Registry) saveSchema1(c *config) error {
	extras := takeExtras(c.root)
	data, err := jsontree.Indent(c.root.JSON())
	if err != nil {
		return err
	}
	both, err := withEarlierExtras(extras, c.extras.source)
	if err != nil {
		return err
	}
	if err := r.saveExtras(both); err != nil {
		return err
	}
	if err := r.configStore().write(data); err != nil {
		return err
	}
	return r.saveExtras(extras)
}

// withEarlierExtras returns a copy of extras, filled from the source of an earlier file.
func withEarlierExtras(extras *jsontree.Node, source []byte) (*jsontree.Node, error) {
	if source == nil {
		return extras, nil
	}
	earlier, err := jsontree.Parse(source)
	if err != nil {
		return nil, err
	}
	both := extras.Clone()
	both.FillFrom(earlier)
	return both, nil
}

// saveExtras removes the file if there are none.
func (r *Registry) saveExtras(extras *jsontree.Node) error {
	stored := r.extrasStore()
	if len(extras.Members) > 0 {
		return stored.save(extras, r.checkExtras)
	}
	if err := os.Remove(stored.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Wrap(file.WithoutPath(err), "cannot remove %s", stored.path)
	}
	return nil
}

// takeExtras moves out of a tree all that schema 1 does not know, and returns that.
func takeExtras(root *jsontree.Node) *jsontree.Node {
	launchValues := []string{keyHome, keyPort, keyAppDir, keyUpdateChecks}
	extras := takeAllBut(root, fieldSchema, fieldSchema1Default, fieldDefaults, fieldSchema1Entries)
	if defaults := root.Get(fieldDefaults); defaults != nil {
		if taken := takeAllBut(defaults, launchValues...); len(taken.Members) > 0 {
			extras.Set(fieldDefaults, taken)
		}
	}
	if entries := root.Get(fieldSchema1Entries); entries != nil {
		for _, entry := range entries.Members {
			if taken := takeAllBut(entry.Value, append(launchValues, "name")...); len(taken.Members) > 0 {
				extras.Object(fieldProjects).Set(entry.Name, taken)
			}
		}
	}
	return extras
}

func takeAllBut(object *jsontree.Node, known ...string) *jsontree.Node {
	taken := &jsontree.Node{}
	var kept []jsontree.Member
	for _, m := range object.Members {
		if slices.Contains(known, m.Name) {
			kept = append(kept, m)
		} else {
			taken.Members = append(taken.Members, m)
		}
	}
	object.Members = kept
	return taken
}
