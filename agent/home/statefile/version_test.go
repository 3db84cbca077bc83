package statefile_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
)

func TestAWriteDoesNotUndoOneThatCameMeanwhile(t *testing.T) {
	for name, before := range map[string]string{"a file that is edited": "old", "a file that appears": ""} {
		dir := t.TempDir()
		path := filepath.Join(dir, "file")
		if before != "" {
			if err := os.WriteFile(path, []byte(before), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		err := statefile.VersionOf(path).Replace(func(io.Writer) error { return os.WriteFile(path, []byte("theirs"), 0o600) })
		content, _ := os.ReadFile(path)
		left, _ := os.ReadDir(dir)
		if fault.CodeOf(err) != api.CodeChanged || string(content) != "theirs" || len(left) != 1 {
			t.Errorf("%s: %v, with %q in %v", name, err, content, left)
		}
	}
}

func TestATableIsSavedAgainUnlessAnotherHasWrittenIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "table.json")
	table, err := statefile.ReadTable(path, "rows", 1<<10)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := table.Save(); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(path, []byte(`{"version":1}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := table.Save(); fault.CodeOf(err) != api.CodeChanged {
		t.Fatalf("a stale table was saved: %v", err)
	}
}
