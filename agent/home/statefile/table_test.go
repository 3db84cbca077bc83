package statefile_test

import (
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/statefile"
)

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
