package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// tables are the registry and the catalog, open for one change.
//
// Every change is a move of one directory. It is first written in the catalog,
// as offboarding or restoring; each step after that can be done again, so
// whoever finds such a row finishes it. OpenAlice does the same when it starts.
type tables struct {
	Store
	registry, catalog *statefile.Table
}

func (s Store) open() (*tables, error) {
	registry, err := readTable(s.RegistryFile())
	if err != nil {
		return nil, err
	}
	catalog, err := readTable(s.CatalogFile())
	return &tables{Store: s, registry: registry, catalog: catalog}, err
}

func hasID(id string) func(jsontree.Node) bool {
	return func(row jsontree.Node) bool { return row.Text("id") == id }
}

// record is the catalog's row of a Workspace, which is new and empty if it had none.
func (t *tables) record(id string) *jsontree.Node {
	if at := slices.IndexFunc(t.catalog.Rows, hasID(id)); at >= 0 {
		return &t.catalog.Rows[at]
	}
	t.catalog.Rows = append(t.catalog.Rows, jsontree.Node{})
	return &t.catalog.Rows[len(t.catalog.Rows)-1]
}

// recordForOffboarding is record plus the Workspace's registry row, which a restore will need.
func (t *tables) recordForOffboarding(id string) *jsontree.Node {
	record := t.record(id)
	if at := slices.IndexFunc(t.registry.Rows, hasID(id)); at >= 0 {
		for _, member := range convertRow(t.registry.Rows[at], catalogOnly(), "dir", "activeDir").Members {
			record.Set(member.Name, member.Value)
		}
	}
	return record
}

// convertRow makes one table's row from the other's, less some members and with one renamed.
func convertRow(row jsontree.Node, without []string, oldName, newName string) jsontree.Node {
	row = *row.Clone()
	for _, name := range without {
		row.Remove(name)
	}
	row.Rename(oldName, newName)
	return row
}

// catalogOnly are the members of a catalog's row that have no meaning in the registry.
func catalogOnly() []string {
	return []string{
		"lifecycle", "updatedAt", "departedDir", "departedAt", "restoredAt", "purgedAt", "reason", "handoff",
		"absorbedIntoWorkspaceId", "absorbedAt", "absorbCommit", "legacyImported",
	}
}

// setLifecycle records a lifecycle and returns the time.
func setLifecycle(record *jsontree.Node, lifecycle Lifecycle) string {
	now := api.Timestamp(time.Now())
	record.SetText("lifecycle", string(lifecycle))
	record.SetText("updatedAt", now)
	return now
}

// run does the steps in order, each of which is durable when it returns.
func (s Store) run(steps ...func() error) error {
	for _, step := range steps {
		if s.beforeStep != nil {
			if err := s.beforeStep(); err != nil {
				return err
			}
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// begin writes a move in the catalog, and then makes it.
func (t *tables) begin(record *jsontree.Node, move Lifecycle) (Workspace, error) {
	if err := t.checkDirs(*record); err != nil {
		return Workspace{}, err
	}
	setLifecycle(record, move)
	if err := t.run(t.catalog.Save); err != nil {
		return Workspace{}, err
	}
	return t.finish(record)
}

// checkDirs makes sure that a Workspace is in exactly one of its two directories, active or departed.
func (t *tables) checkDirs(record jsontree.Node) error {
	active, departed := record.Text("activeDir"), record.Text("departedDir")
	for _, dir := range []string{active, departed} {
		if err := t.checkOurs(dir); err != nil {
			return err
		}
		// clearStaging would take it for one that was never finished.
		if dir = filepath.Clean(dir); home.SameDir(filepath.Dir(dir), t.stagingRoot()) && filepath.Base(dir) != record.Text("id") {
			return fault.Errorf(api.CodeConflict, "%s is a staging directory, and cannot hold Workspace %s", dir, record.Text("tag")).
				WithHint("correct the path in %s", t.CatalogFile())
		}
	}
	switch isActive, isDeparted := file.MayExist(active), file.MayExist(departed); {
	case isActive && isDeparted:
		return fault.Errorf(api.CodeConflict, "Workspace %s is both in %s and in %s", record.Text("tag"), active, departed).
			WithHint("move away the directory that you do not want")
	case !isActive && !isDeparted:
		return errMissing(record.Text("tag"), fromCatalog(record).Dir)
	}
	return nil
}

// finish makes the move that a row of the catalog describes, from whichever step it had reached.
func (t *tables) finish(record *jsontree.Node) (Workspace, error) {
	if err := t.checkDirs(*record); err != nil {
		return Workspace{}, err
	}
	id, active, departed := record.Text("id"), record.Text("activeDir"), record.Text("departedDir")
	t.registry.Rows = slices.DeleteFunc(t.registry.Rows, hasID(id))
	// Either way, the registry never lists a directory that is not there.
	var err error
	if Lifecycle(record.Text("lifecycle")) == Offboarding {
		record.SetText("departedAt", setLifecycle(record, Departed))
		err = t.run(t.registry.Save, moving(active, departed), t.catalog.Save)
	} else {
		t.registry.Rows = append(t.registry.Rows, convertRow(*record, catalogOnly(), "activeDir", "dir"))
		now := setLifecycle(record, Active)
		if record.Get("departedAt") != nil {
			record.SetText("restoredAt", now)
		} else {
			record.Remove("departedDir") // it was only being made there
		}
		err = t.run(moving(departed, active), t.registry.Save, t.catalog.Save)
	}
	if err != nil {
		return Workspace{}, fault.Wrap(err, "the change to Workspace %s was interrupted", record.Text("tag")).
			WithHint("nothing is lost: the next start of the Runtime finishes the change")
	}
	return fromCatalog(*record), nil
}

func moving(from, to string) func() error {
	return func() error {
		if !file.MayExist(from) {
			return nil
		}
		if err := file.MakeDir(filepath.Dir(to)); err != nil {
			return err
		}
		if err := os.Rename(from, to); err != nil {
			return err
		}
		return errors.Join(file.Sync(filepath.Dir(to)), file.Sync(filepath.Dir(from)))
	}
}

// Recover finishes the changes that a crash cut short, and returns their
// Workspaces. Where there are none it writes nothing.
func (s Store) Recover() (finished []Workspace, err error) {
	all, _ := s.List()
	for _, cutShort := range slices.DeleteFunc(all, func(w Workspace) bool { return !w.moving() }) {
		settled, failure := s.resume(cutShort.ID)
		if failure == nil {
			finished = append(finished, settled)
		}
		err = errors.Join(err, failure)
	}
	if t, failure := s.open(); failure == nil && err == nil {
		err = t.clearStaging()
	}
	return finished, err
}

func (s Store) resume(id string) (Workspace, error) {
	t, err := s.open()
	if err != nil {
		return Workspace{}, err
	}
	return t.finish(t.record(id))
}

// clearStaging removes repositories that were being made, and never reached the catalog.
func (t *tables) clearStaging() error {
	entries, err := os.ReadDir(t.stagingRoot())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !slices.ContainsFunc(t.catalog.Rows, hasID(entry.Name())) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(t.stagingRoot(), entry.Name())))
		}
	}
	_ = os.Remove(t.stagingRoot()) // it stays if it still holds one
	return err
}
