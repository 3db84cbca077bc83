package rewind

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

// describe lists all under dir but the snapshots.
func describe(t *testing.T, dir string) string {
	var lines strings.Builder
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == "state" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path)
		content, _ := os.ReadFile(path)
		fmt.Fprintf(&lines, "%s %s %s %s\n", path, info.Mode(), target, content)
		return nil
	}))
	return lines.String()
}

func TestTheDataGoesBackInPlaceHoweverOftenThatIsCutShort(t *testing.T) {
	root := t.TempDir()
	h := home.Home{Dir: root + "/home", LauncherRoot: root + "/launcher"}
	packs := h.Dir + "/runtime/broker-packs/ccxt"
	for path, content := range map[string]string{
		root + "/disk/data/config/accounts.json": "[]", root + "/disk/data/same-size": "old", root + "/disk/data/to-dir": "file",
		root + "/disk/data/to-file/inner": "inner", root + "/launcher/workspaces/w/a/b": "b",
		h.Dir + "/sealing.key": strings.Repeat("A", 43) + "=",
		packs + "/active.json": `{"release":"one"}`, packs + "/releases/one/index.js": "one", packs + "/releases/unused/index.js": "unused",
	} {
		write(t, path, content)
	}
	must(t, os.Symlink(root+"/disk/data", h.Dir+"/data"))
	must(t, os.Symlink("a/b", h.LauncherRoot+"/workspaces/w/link"))
	before := describe(t, root)
	taking, err := Begin(t.Context(), h, "1", nil)
	must(t, err)
	defer taking.Close()
	taken, err := taking.Finish(t.Context())
	must(t, err)
	if _, err := os.Stat(taken.Dir + "/home/runtime/broker-packs/ccxt/releases/unused"); err == nil {
		t.Error("the snapshot has a pack that is not active")
	}
	_, err = snapshot.Source{Dir: h.Dir}.List(t.Context(), func(item snapshot.Item) error {
		if strings.HasPrefix(item.Path, home.UpdatesDir) {
			t.Errorf("a copy of the home would have %s", item.Path)
		}
		return nil
	})
	must(t, err)

	for _, path := range []string{h.Data("to-dir"), h.Data("to-file"), h.LauncherRoot + "/workspaces", packs + "/releases/one"} {
		must(t, os.RemoveAll(path))
	}
	for _, path := range []string{h.Data("same-size"), h.Data("to-dir/inner"), h.Data("to-file"), h.Data("added/deep/file"), packs + "/active.json"} {
		write(t, path, "new")
	}
	must(t, os.Chmod(h.Dir+"/sealing.key", 0o644))
	update := desired.Update{ID: "1", Snapshot: taken}
	for range 2 {
		must(t, Restore(t.Context(), h, update))
		if after := describe(t, root); after != before {
			t.Fatalf("got:\n%s\nwant:\n%s", after, before)
		}
		// What an attempt leaves that was cut short.
		must(t, os.Remove(h.Data("to-dir")))
		write(t, h.Data("same-size"), "")
		write(t, h.Data(".alicectl-restoring"), "half")
	}
	for _, path := range []string{"data/same-size", "data/to-dir/inner", "data/to-file", "data/added/deep/file"} {
		if kept, _ := os.ReadFile(AsideDir(h, "1") + "/" + path); string(kept) != "new" {
			t.Errorf("%s was kept aside as %q", path, kept)
		}
	}

	write(t, h.Data("same-size"), "written after an attempt")
	write(t, h.Config("auth.json"), `{"replaced":true}`)
	must(t, Restore(t.Context(), h, update))
	if kept, _ := os.ReadFile(AsideDir(h, "1") + "/attempt-3/data/same-size"); string(kept) != "written after an attempt" {
		t.Errorf("a later attempt kept %q aside", kept)
	}
	if _, err := os.Stat(h.Config("auth.json")); err != nil {
		t.Errorf("the login went back: %v", err)
	}

	must(t, os.Remove(h.Data("to-dir")))
	must(t, os.Remove(taken.Dir+"/home/data/to-dir"))
	before = describe(t, root)
	if err := Restore(t.Context(), h, update); fault.CodeOf(err) != api.CodeNoRollback || describe(t, root) != before {
		t.Errorf("a damaged snapshot gave %v, and must change nothing", err)
	}
}

func TestPruneRemovesNoReplacedFiles(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	for id := range 20 {
		write(t, AsideDir(h, fmt.Sprint(id))+"/data/notes", "work")
	}
	write(t, updatesDir(h)+"/snapshot-old/index", "")
	must(t, Prune(h, desired.Releases{}))
	if left, _ := os.ReadDir(updatesDir(h)); len(left) != 20 {
		t.Errorf("%d are left, want the 20 sets of replaced files", len(left))
	}
}

func TestDrift(t *testing.T) {
	const two = `{"appliedMigrations":[{"id":"a"},{"id":"b"}]}`
	for _, test := range []struct {
		journal  string
		recorded []string
		want     string
	}{
		{two, nil, "[] false"},
		{two, []string{}, "[a b] false"},
		{two, []string{"a"}, "[b] false"},
		{two, []string{"a", "b"}, "[] false"},
		{two, []string{"a", "b", "c"}, "[] true"},
		{two, []string{unreadableJournal}, "[] false"},
		{"{", []string{"a"}, "[] false"},
	} {
		h := home.Home{Dir: t.TempDir()}
		write(t, h.Config("_meta.json"), test.journal)
		if got := fmt.Sprint(Drift(h, test.recorded)); got != test.want {
			t.Errorf("%s since %q: got %s, want %s", test.journal, test.recorded, got, test.want)
		}
	}
}
