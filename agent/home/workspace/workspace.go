// Package workspace reads and changes a home's Workspaces. The registry says
// which are active; the catalog remembers every one there has been, and is the
// journal of a move between the two, which is how a move outlasts a crash.
package workspace

import (
	"cmp"
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/proc"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// MaxTableSize bounds the registry, and the catalog.
const MaxTableSize = 8 << 20

// Lifecycle is where a Workspace is in its life.
type Lifecycle string

// The lifecycles that are written here. OpenAlice also has purging and purged.
const (
	Active      Lifecycle = "active"
	Offboarding Lifecycle = "offboarding"
	Departed    Lifecycle = "departed"
	Restoring   Lifecycle = "restoring"
)

// Workspace is what the registry and the catalog together say of one.
type Workspace struct {
	ID        string    `json:"id"`
	Tag       string    `json:"tag"`
	Lifecycle Lifecycle `json:"lifecycle"`
	// Dir is where its repository is now.
	Dir        string `json:"dir"`
	CreatedAt  string `json:"createdAt"`
	Template   string `json:"template,omitempty"`
	DepartedAt string `json:"departedAt,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// Store is the Workspaces under one launcher root. Its changes must not run at the same time.
type Store struct {
	root string
	// environ is where git is found and run.
	environ proc.Environ
	// beforeStep lets a test stop a change where a crash might.
	beforeStep func() error
}

// Of is the Store of a home. It touches no file.
func Of(h home.Home, environ proc.Environ) Store {
	return Store{root: h.LauncherRoot, environ: environ}
}

// RegistryFile lists the active Workspaces.
func (s Store) RegistryFile() string { return filepath.Join(s.root, "workspaces.json") }

// CatalogFile lists every Workspace there has been.
func (s Store) CatalogFile() string { return filepath.Join(s.root, "state", "workspace-catalog.json") }

// SessionsFile is OpenAlice's record of who has worked in these Workspaces.
func (s Store) SessionsFile() string { return filepath.Join(s.root, "state", "resume-identities.json") }

func (s Store) activeRoot() string   { return filepath.Join(s.root, "workspaces") }
func (s Store) departedRoot() string { return filepath.Join(s.root, "departed-workspaces") }

// stagingRoot is outside the other two, where OpenAlice takes any directory for a Workspace.
func (s Store) stagingRoot() string { return filepath.Join(s.root, "state", "alicectl-staging") }

func readTable(path string) (*statefile.Table, error) {
	return statefile.ReadTable(path, "workspaces", MaxTableSize)
}

// List is every Workspace by tag, the active ones first, and the files and rows that cannot be read.
func (s Store) List() (all []Workspace, problems []statefile.Problem) {
	rows := func(path, dirField string) (valid []jsontree.Node) {
		table, err := readTable(path)
		if err != nil {
			problems = append(problems, statefile.ProblemOf(path, err))
			return nil
		}
		for i, row := range table.Rows {
			if row.Text("id") == "" || row.Text("tag") == "" || !filepath.IsAbs(row.Text(dirField)) {
				err := statefile.Invalid(path, "row %d lacks an id, a tag or an absolute %s", i+1, dirField)
				problems = append(problems, statefile.ProblemOf(path, err))
				continue
			}
			valid = append(valid, row)
		}
		return valid
	}
	byID := map[string]Workspace{}
	for _, row := range rows(s.RegistryFile(), "dir") {
		byID[row.Text("id")] = describe(row, Active, row.Text("dir"))
	}
	for _, row := range rows(s.CatalogFile(), "activeDir") {
		// The registry decides what is active, unless a move is under way.
		_, registered := byID[row.Text("id")]
		switch found := fromCatalog(row); {
		case found.Lifecycle == Active && !registered:
			err := statefile.Invalid(s.CatalogFile(), "Workspace %s is active in this catalog, but not in the registry", found.Tag)
			problems = append(problems, statefile.ProblemOf(s.CatalogFile(), err))
		case found.moving() || !registered:
			byID[found.ID] = found
		}
	}
	for _, found := range byID {
		all = append(all, found)
	}
	slices.SortFunc(all, func(a, t Workspace) int {
		return cmp.Or(cmp.Compare(a.Lifecycle, t.Lifecycle), cmp.Compare(a.Tag, t.Tag), cmp.Compare(a.ID, t.ID))
	})
	return all, problems
}

func describe(row jsontree.Node, lifecycle Lifecycle, dir string) Workspace {
	return Workspace{
		ID: row.Text("id"), Tag: row.Text("tag"), Lifecycle: lifecycle, Dir: dir, CreatedAt: row.Text("createdAt"),
		Template: row.Text("template"),
	}
}

func fromCatalog(row jsontree.Node) Workspace {
	found := describe(row, Lifecycle(row.Text("lifecycle")), row.Text("activeDir"))
	if found.Lifecycle != Active {
		found.Dir = cmp.Or(row.Text("departedDir"), found.Dir)
		found.DepartedAt = row.Text("departedAt")
		found.Reason = row.Text("reason")
	}
	return found
}

func (w Workspace) moving() bool { return w.Lifecycle == Offboarding || w.Lifecycle == Restoring }

// Find is the Workspace with that id or tag. Departed Workspaces give up their tags,
// so several may share one; Find then picks the only one in a preferred lifecycle.
func (s Store) Find(name string, preferred ...Lifecycle) (Workspace, error) {
	all, problems := s.List()
	if at := slices.IndexFunc(all, func(w Workspace) bool { return w.ID == name }); at >= 0 {
		return all[at], nil
	}
	tagged := slices.DeleteFunc(all, func(w Workspace) bool { return w.Tag != name })
	best := slices.DeleteFunc(slices.Clone(tagged), func(w Workspace) bool { return !slices.Contains(preferred, w.Lifecycle) })
	if len(best) > 0 {
		tagged = best
	}
	switch {
	case len(tagged) == 1:
		return tagged[0], nil
	case len(tagged) > 1:
		return Workspace{}, fault.Errorf(api.CodeConflict, "%d Workspaces have had the tag %s", len(tagged), name).
			WithHint("name one by its id, such as %s", tagged[0].ID)
	case len(problems) > 0:
		return Workspace{}, fault.Errorf(api.CodeHomeFile, "Workspace %q cannot be found, and %s", name, problems[0].Message)
	default:
		return Workspace{}, fault.Errorf(api.CodeNotFound, "there is no Workspace %q", name)
	}
}

// CheckWritable refuses a Workspace whose files are not to be changed.
func (s Store) CheckWritable(w Workspace) error {
	if w.Lifecycle != Active {
		return fault.Errorf(api.CodeConflict, "Workspace %s is %s, not active", w.Tag, w.Lifecycle).WithHint("restore it first")
	}
	if err := s.checkOurs(w.Dir); err != nil {
		return err
	}
	if !file.MayExist(w.Dir) {
		return errMissing(w.Tag, w.Dir)
	}
	return nil
}

// checkOurs refuses a directory that this root's lock does not cover. In a home
// that was copied by hand, the registry still leads to the original's.
func (s Store) checkOurs(dir string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if home.SameDir(parent, s.activeRoot()) || home.SameDir(parent, s.departedRoot()) || home.SameDir(parent, s.stagingRoot()) {
		return nil
	}
	return fault.Errorf(api.CodeConflict, "%s is outside %s, and may be another home's", dir, s.root).
		WithHint("if this home was copied or moved by hand, correct the paths in %s and %s", s.RegistryFile(), s.CatalogFile())
}

func errMissing(tag, dir string) error {
	return fault.Errorf(api.CodeHomeFile, "the directory of Workspace %s is missing: %s", tag, dir)
}
