package transfer

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/home/statefile"
	"alicectl/agent/home/workspace"
	"alicectl/registry/file"
	"alicectl/registry/jsontree"
)

// pathFields are the members of a Workspace's rows that hold a path, with the folder that each points into.
func pathFields() map[string]string {
	return map[string]string{"dir": "workspaces", "activeDir": "workspaces", "departedDir": "departed-workspaces"}
}

func plainID(id string) bool { return checkPath(id) == nil && !strings.Contains(id, "/") }

// mayHoldPaths reports whether rebase must look at a file.
func mayHoldPaths(name string) bool {
	return name == registryFile || name == catalogFile || gitPointerOf(name) != noPointer
}

// rebase rewrites the paths that point into the old home.
func (s *stage) rebase() (err error) {
	for _, entry := range s.entries {
		switch {
		case entry.Kind != api.KindFile || !mayHoldPaths(entry.Path):
		case entry.Path == registryFile || entry.Path == catalogFile:
			err = s.rewrite(s.names.onDisk(entry.Path), s.rebaseTable)
		case entry.Size <= home.MaxConfigSize:
			err = s.rebaseGitFile(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rebaseTable never fails over what the table holds: a damaged home is worth restoring too.
func (s *stage) rebaseTable(fullPath string) error {
	table, err := statefile.ReadTable(fullPath, "workspaces", workspace.MaxTableSize)
	if err == nil {
		s.rebaseRows(table)
		err = table.Save()
	}
	if code := fault.CodeOf(err); code == api.CodeHomeFile || code == api.CodeTooLarge {
		s.Watch.Notice(fault.Advice{Hint: "fix the file before you start the project"},
			"%s cannot be read, so the paths in it are still those of the old home", filepath.Base(fullPath))
		return nil
	}
	return err
}

func (s *stage) rebaseRows(table *statefile.Table) {
	// An old OpenAlice took Pi's own directory for a departed Workspace.
	table.Rows = slices.DeleteFunc(table.Rows, func(row jsontree.Node) bool {
		return row.Text("id") == ".pi-agent" && !file.MayExist(filepath.Join(s.root.Name(), launcherDir, "departed-workspaces", ".pi-agent"))
	})
	for i, row := range table.Rows {
		id := row.Text("id")
		if !plainID(id) {
			s.Watch.Notice(fault.Advice{Hint: "OpenAlice may refuse the file until you fix or delete that row"},
				"row %d of %s has no usable id", i+1, filepath.Base(table.Path))
		}
		for field, folder := range pathFields() {
			dir := row.Text(field)
			switch {
			case dir == "":
				continue
			case plainID(id):
				dir = filepath.Join(s.receipt.DestinationHome, s.names.onDisk(path.Join(launcherDir, folder, id)))
			default:
				dir, _ = s.relocation.follow(".", dir)
			}
			table.Rows[i].SetText(field, dir)
		}
	}
}

// rebaseGitFile keeps a repository of the new home from reading or changing one of the old.
func (s *stage) rebaseGitFile(entry api.Entry) error {
	name := s.names.onDisk(entry.Path)
	if gitPointerOf(entry.Path) == gitConfig && !file.MayExist(filepath.Join(s.root.Name(), path.Dir(name), "HEAD")) {
		return nil // it is not git's
	}
	before, err := s.root.ReadFile(name)
	if err != nil {
		return err
	}
	after, outside := s.relocation.gitFile(entry.Path, string(before))
	for _, one := range outside {
		s.gitOutside.Add(one.repository, one.how)
	}
	if after == string(before) {
		return nil
	}
	if err := s.root.WriteFile(name, []byte(after), file.Private); err != nil {
		return err
	}
	return setTime(s.root, name, entry)
}
