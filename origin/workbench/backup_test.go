package workbench_test

import (
	"path/filepath"
	"testing"

	"filippo.io/age"

	"alicectl/origin/workbench"
	"alicectl/testenv/need"
)

func TestBackupAndRestoreInTheWorkbench(t *testing.T) {
	need.Time(t)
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

func TestTheWorkbenchSchedulesAndUsesARepository(t *testing.T) {
	need.Time(t)
	need.Program(t, "restic")
	u := newUser(t)
	u.Trader(1)
	u.Write(u.DefaultHome("data/note"), "then")
	u.Write(u.Home+"/keys", "hunter2\n")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("local/default ○ stopped")
	s.Resize(60, 16)
	u.shows(s.Press("/", "schedule", "Enter", "Enter"), "When", "Keep last")
	u.shows(s.Press("6h", "Enter", "~/repo", "Enter", "sesame", "Enter", "sesam", "Enter", "~/keys", "Enter", "3", "Enter"), "passphrases differ")
	s.Resize(120, 40)
	screen := s.Press("Enter", "Enter", "sesame", "Enter", "sesame", "Enter", "Enter", "Enter")
	u.shows(screen, "line 1 of")
	u.Lacks(screen, "hunter2", "sesame")
	u.Write(u.Home+"/keys", "SOME_KEY=hunter2\n")
	u.shows(s.Press("Enter"), "Its schedule is 6h", "3 latest", "it has no service")
	u.Equal("the schedule", u.Status("backup.schedule.repository.location"), u.Home+"/repo")

	u.shows(s.Press("Esc", "/", "restic backup", "Enter", "~/repo", "Enter", "Enter", "Enter", "Enter"), "Stored snapshot")
	u.Write(u.DefaultHome("data/note"), "now")
	u.shows(s.Press("Esc", "/", "replace", "Enter", "Down", "Enter", "~/repo", "Enter", "Enter", "Enter", "Enter"),
		"Put local/default back to", "no account or guard changes")
	u.Equal("the file before the answer", u.Read(u.DefaultHome("data/note")), "now")
	u.shows(s.Press("y"), "The old home is retired")
	u.Equal("the file", u.Read(u.DefaultHome("data/note")), "then")

	s.Press("Esc")
	s.Await("local/default ○ stopped")
	u.shows(s.Press("/", "schedule", "Enter", "End", "Enter", "y"), "the passphrase and keys of")
	u.Equal("the schedule", u.Status("backup.schedule"), "")
	s.Press("Esc", "/", "restic restore", "Enter", "~/repo", "Enter", "Enter", "Enter", "Enter", "Enter", "copy", "Enter")
	u.shows(s.Press("Enter"), "Restored local/copy", "standby")
}

func TestTheWorkbenchSchedulesFilesAndPutsAProjectBackFromOne(t *testing.T) {
	need.Program(t, "age")
	u := newUser(t)
	u.Trader(1)
	u.Must("project", "backup", "--no-encrypt", "--output", "then.tar.zst")
	u.Write(u.DefaultHome("data/config/accounts.json"), "[]")
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	s := u.openWorkbench(workbench.Launch{})
	s.Await("local/default ○ stopped")
	s.Press("/", "schedule", "Enter", "Down", "Enter", "6h", "Enter", "~/disk", "Enter", identity.Recipient().String(), "Enter")
	u.shows(s.Press("many", "Enter"), "must be a number")
	u.shows(s.Press("Up", "Ctrl-U", "Enter"), "Its schedule is 6h")
	u.Equal("the directory", u.Status("backup.schedule.directory"), u.Home+"/disk")

	u.shows(s.Press("Esc", "/", "replace", "Enter", "Enter", "~/then.tar.zst", "Enter", "Enter", "Enter"), "is added")
	u.shows(s.Press("y"), "The old home is retired")
	u.Contains(u.Read(u.DefaultHome("data/config/accounts.json")), "presetId")
}
