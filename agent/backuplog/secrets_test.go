package backuplog

import (
	"os"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

func scheduleTo(location, passphrase string) Schedule {
	return Schedule{BackupSchedule: api.BackupSchedule{When: "6h", Repository: &api.Repository{Location: location, Passphrase: passphrase}}}
}

func TestAPassphraseOutlastsItsSchedule(t *testing.T) {
	dir := t.TempDir()
	log := Of(dir, "lab")
	for i, step := range []struct {
		next  Schedule
		files int
	}{
		{scheduleTo("/a", "first"), 0},
		{scheduleTo("/a", "first"), 0},
		{scheduleTo("/b", "other"), 1},
		{scheduleTo("/a", "first"), 2},
		{scheduleTo("/a", "second"), 2},
		{Schedule{BackupSchedule: api.BackupSchedule{When: "6h", Directory: "/c"}}, 3},
		{scheduleTo("/d", "last"), 3},
	} {
		_, err := log.SaveSchedule(step.next)
		if files, _ := os.ReadDir(SecretsDir(dir)); err != nil || len(files) != step.files {
			t.Fatalf("step %d: %d files, %v", i, len(files), err)
		}
	}
	kept, err := log.RemoveSchedule()
	if info, _ := os.Stat(kept.Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("%+v, %v", kept, err)
	}
	for location, want := range map[string]string{"/a": "second", "/b": "other", "/d": "last"} {
		if known := KnownRepository(dir, location); known == nil || known.Passphrase != want {
			t.Errorf("%s: %#v", location, known)
		}
	}
}

func TestAScheduleGoesOnlyOnceItsSecretsAreKept(t *testing.T) {
	const torn = `{"repository":{"passphrase":"sesame","loc`
	dir := t.TempDir()
	log := Of(dir, "lab")
	for _, path := range []string{log.beside(scheduleSuffix), SecretsDir(dir)} { // the second is in the directory's way
		if err := file.Write(path, []byte(torn)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := log.RemoveSchedule(); err == nil {
		t.Fatal("the schedule was removed")
	}
	if err := os.Remove(SecretsDir(dir)); err != nil {
		t.Fatal(err)
	}
	kept, err := log.RemoveSchedule()
	if text, _ := os.ReadFile(kept.Path); err != nil || !strings.Contains(string(text), torn) {
		t.Fatalf("%q, %v", text, err)
	}
}
