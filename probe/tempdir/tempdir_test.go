package tempdir_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"alicectl/probe/tempdir"
	"alicectl/testenv/need"
	"alicectl/testenv/scratch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestParent(t *testing.T) {
	dir := scratch.SocketDir(t)
	long := filepath.Join(dir, strings.Repeat("x", 60))
	must(t, os.Mkdir(long, 0o700))
	for tmpdir, want := range map[string]string{dir: dir, "": "/tmp", "tmp": "/tmp", dir + "/gone": "/tmp", long: "/tmp"} {
		if got := tempdir.Parent(tmpdir); got != want {
			t.Errorf("for %q it is %q", tmpdir, got)
		}
	}
}

func TestTouchRenewsAnOldFile(t *testing.T) {
	path, old := filepath.Join(t.TempDir(), "s"), time.Now().Add(-48*time.Hour)
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Chtimes(path, old, old))
	tempdir.Touch(path)
	info, err := os.Stat(path)
	must(t, err)
	if time.Since(info.ModTime()) > time.Hour {
		t.Errorf("it is still from %v", info.ModTime())
	}
}

func TestSystemdLeavesAKeptFile(t *testing.T) {
	cleaner, temp := need.Program(t, "systemd-tmpfiles"), t.TempDir()
	path := filepath.Join(temp, "ours", "s")
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, nil, 0o600))
	survives := func() bool {
		clean := exec.CommandContext(t.Context(), cleaner, "--clean", "-")
		clean.Stdin = strings.NewReader("d " + temp + " - - - 0\n")
		must(t, clean.Run())
		_, err := os.Stat(path)
		return err == nil
	}
	release := tempdir.Keep(path)
	if !survives() {
		t.Error("it was removed while it was kept")
	}
	release()
	if survives() {
		t.Error("the cleaner removes nothing")
	}
}
