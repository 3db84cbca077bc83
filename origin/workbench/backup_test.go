package workbench_test

import (
	"path/filepath"
	"testing"

	"alicectl/origin/workbench"
)

func TestBackupAndRestoreInTheWorkbench(t *testing.T) {
	u := newUser(t)
	content := u.Trader(100)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("local/default ○ stopped")
	u.shows(s.Press("S", "Enter", "Enter", "Enter", "Enter"), "either a passphrase or a recipient")
	u.shows(s.Press("Enter", "sesame", "Enter", "sesam", "Enter", "Enter"), "passphrases differ")
	u.shows(s.Press("Enter", "sesame", "Enter", "sesame", "Enter", "Enter"), "Backed up local/default", "2 files")
	files, _ := filepath.Glob(u.Home + "/alicectl-backups/*.tar.zst.age")
	if len(files) != 1 {
		t.Fatalf("got %q", files)
	}
	screen := s.Press("Esc", "L", files[0], "Enter", "copy", "Enter", "Enter", "sesame")
	u.Lacks(screen, "sesame")
	u.shows(s.Press("Enter", "Enter"), "Restored local/copy", "standby")
	u.Equal("the file", u.Read(u.Home+"/.openalice-copy/data/large"), content)
}
