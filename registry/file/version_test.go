package file_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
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
		err := file.VersionOf(path).Replace(func(io.Writer) error { return os.WriteFile(path, []byte("theirs"), 0o600) })
		content, _ := os.ReadFile(path)
		left, _ := os.ReadDir(dir)
		if fault.CodeOf(err) != api.CodeChanged || string(content) != "theirs" || len(left) != 1 {
			t.Errorf("%s: %v, with %q in %v", name, err, content, left)
		}
	}
}
