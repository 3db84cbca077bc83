package file_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	got, err := file.Read(path, 1<<10)
	must(t, err)
	if string(got) != content || info.Mode() != mode {
		t.Errorf("%s holds %q with mode %s, want %q with %s", path, got, info.Mode(), content, mode)
	}
}

func TestWriteKeepsALinkAndItsModeAndWriteModeDoesNot(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "new", "target"), filepath.Join(dir, "link")
	must(t, file.Write(target, []byte("first")))
	wantFile(t, target, "first", file.Private)

	must(t, os.Chmod(target, 0o664))
	must(t, file.Symlink(target, link))
	must(t, file.Write(link, []byte("second")))
	wantFile(t, target, "second", 0o664)

	must(t, file.WriteMode(link, []byte("third"), 0o777))
	wantFile(t, link, "third", 0o777)
	wantFile(t, target, "second", 0o664)
}

func TestAWriteThatDoesNotHappenLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, file.Create(path, []byte("first")))
	if err := file.Create(path, []byte("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create: %v", err)
	}
	pending, err := file.Begin(path, file.Private)
	must(t, err)
	_, err = pending.WriteString("third")
	must(t, err)
	pending.Discard()
	if _, err := file.Begin(filepath.Join(dir, "missing", "file"), file.Private); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Begin in a missing directory: %v", err)
	}
	wantFile(t, path, "first", file.Private)
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("left %v", left)
	}
}

func TestReadRefusesWhatIsTooLargeOrWouldBlock(t *testing.T) {
	dir := t.TempDir()
	must(t, file.Write(dir+"/full", make([]byte, 1<<10)))
	must(t, file.Write(dir+"/over", make([]byte, 1<<10+1)))
	must(t, syscall.Mkfifo(dir+"/fifo", 0o600))
	for name, want := range map[string]fault.Code{"full": "", "over": api.CodeTooLarge, "fifo": api.CodeHomeFile, "absent": "ENOENT"} {
		if _, err := file.Read(filepath.Join(dir, name), 1<<10); fault.CodeOf(err) != want {
			t.Errorf("%s: got %v, want code %q", name, err, want)
		}
	}
}

func TestExistsAndMayExistDifferOnlyInDoubt(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/file", nil, 0o600))
	must(t, os.Symlink("gone", dir+"/broken"))
	must(t, os.Symlink("loop", dir+"/loop"))
	for name, want := range map[string]struct{ exists, mayExist bool }{
		"file":       {true, true},
		"gone":       {false, false},
		"file/below": {false, false},
		"broken":     {false, true},
		"loop/below": {false, true},
	} {
		path := filepath.Join(dir, name)
		if file.Exists(path) != want.exists || file.MayExist(path) != want.mayExist {
			t.Errorf("%s: Exists is %v and MayExist %v, want %+v", name, file.Exists(path), file.MayExist(path), want)
		}
	}
}
