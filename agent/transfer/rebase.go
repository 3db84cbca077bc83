package transfer

import (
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

// rebase rewrites the paths that point into the old home.
func (s *stage) rebase() (err error) {
	for _, entry := range s.entries {
		switch {
		case entry.Kind != api.KindFile:
		case entry.Path == registryFile || entry.Path == catalogFile:
			err = s.rewrite(entry.Path, s.rebaseTable)
		case strings.HasSuffix(entry.Path, "/.git/config") && entry.Size <= home.MaxConfigSize:
			err = s.rewrite(entry.Path, s.rebaseRemotes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) launcherRoot() string { return filepath.Join(s.receipt.DestinationHome, launcherDir) }

func (s *stage) rebaseTable(fullPath string) error {
	table, err := statefile.ReadTable(fullPath, "workspaces", workspace.MaxTableSize)
	if fault.CodeOf(err) == api.CodeHomeFile {
		s.Watch.Notice(fault.Advice{Hint: "fix the file before you start the project"},
			"%s cannot be read, so the paths in it are still those of the old home", filepath.Base(fullPath))
		return nil
	} else if err != nil {
		return err
	}
	// An old OpenAlice took Pi's own directory for a departed Workspace.
	table.Rows = slices.DeleteFunc(table.Rows, func(row jsontree.Node) bool {
		return row.Text("id") == ".pi-agent" && !exists(filepath.Join(s.root.Name(), launcherDir, "departed-workspaces", ".pi-agent"))
	})
	for i, row := range table.Rows {
		if !plainID(row.Text("id")) {
			return refused("%.200q in %s is not a Workspace's id", row.Text("id"), filepath.Base(fullPath))
		}
		for field, folder := range pathFields() {
			if row.Text(field) != "" {
				table.Rows[i].SetText(field, filepath.Join(s.launcherRoot(), folder, row.Text("id")))
			}
		}
	}
	return table.Save()
}

// rebaseRemotes follows a remote that was inside the old home, such as a mirror, which the copy must not push to.
func (s *stage) rebaseRemotes(fullPath string) error {
	before, err := file.Read(fullPath, home.MaxConfigSize)
	if err != nil || !filepath.IsAbs(s.LauncherRoot) {
		return err
	}
	var after strings.Builder
	for line := range strings.Lines(string(before)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " = ")
		rest, inside := strings.CutPrefix(strings.Trim(value, `"`), s.LauncherRoot+"/")
		if inside && named(key, "url pushurl") && !strings.Contains(rest, `\`) {
			line = "\t" + key + " = " + gitQuote(s.launcherRoot()+"/"+rest) + "\n"
		}
		after.WriteString(line)
	}
	if after.String() == string(before) {
		return nil
	}
	return file.Write(fullPath, []byte(after.String()))
}
