package workspace

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzTables checks that, whatever the registry and the catalog say, finishing
// their moves loses no Workspace's file and touches nothing outside the root.
func FuzzTables(f *testing.F) {
	table := func(rows string) string { return `{"version":1,"workspaces":[` + rows + `]}` }
	f.Add(table(`{"id":"a","tag":"a","dir":"@/workspaces/a"}`),
		table(`{"id":"a","tag":"a","lifecycle":"offboarding","activeDir":"@/workspaces/a","departedDir":"@/departed-workspaces/a"}`))
	f.Add(table(""), table(`{"id":"b","tag":"b","lifecycle":"restoring","activeDir":"@/workspaces/b","departedDir":"@/../other"}`))
	f.Add(table(""),
		table(`{"id":"a","tag":"a","lifecycle":"offboarding","activeDir":"@/workspaces/a","departedDir":"@/state/alicectl-staging/x"}`))
	f.Fuzz(func(t *testing.T, registry, catalog string) {
		if text := registry + catalog; strings.Contains(text, `"/`) || strings.Contains(text, `\`) || strings.Count(text, "..") > 1 {
			return // even a fault must not reach past the scratch directory
		}
		dir := t.TempDir()
		s := Store{root: dir + "/root"}
		write(t, s.activeRoot()+"/a/work", "mine")
		write(t, dir+"/other/work", "theirs")
		write(t, s.RegistryFile(), strings.ReplaceAll(registry, "@", s.root))
		write(t, s.CatalogFile(), strings.ReplaceAll(catalog, "@", s.root))
		t.Chdir(s.root)
		_, err := s.Recover()
		var found string
		must(t, filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Base(path) == "work" {
				found += read(path)
			}
			return err
		}))
		if beside, _ := filepath.Glob(dir + "/*"); found != "mine" || len(beside) != 2 || read(dir+"/other/work") != "theirs" {
			t.Fatalf("the root holds %q, and %q are beside it, after %v", found, beside, err)
		}
	})
}
