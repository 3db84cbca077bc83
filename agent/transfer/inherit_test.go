package transfer

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/snapshot"
	"alicectl/agent/trading"
)

// restoreEdited backs the source up, with Contents that edit may change, and restores it.
func (f *fixture) restoreEdited(edit func(*api.Contents)) {
	f.Helper()
	backup, err := f.source.PlanBackup(f.Context())
	f.must(err)
	var archive bytes.Buffer
	writer, err := beginArchive(&archive, backup.Expected.Contents, backup.source.held, nil)
	f.must(err)
	scan, err := backup.Take(f.Context(), snapshot.NewCopy(writer).Pass)
	f.must(err)
	edit(&scan.Contents)
	f.must(writer.end(&scan.Contents))
	_, err = f.receiver.Restore(f.Context(), &archive)
	f.must(err)
}

func (f *fixture) wantRole(want string) {
	f.Helper()
	role, err := desired.ReadRole(home.Home{Dir: f.to})
	f.must(err)
	saved, err := trading.SavedMode(home.Home{Dir: f.to})
	f.must(err)
	if got := fmt.Sprintf("%s file=%s recorded=%s", role.Name, saved, role.Mode); got != want {
		f.Fatalf("the copy is %q, want %q", got, want)
	}
}

func TestABackupWithNoInheritanceIsRestoredAsAStandby(t *testing.T) {
	for name, test := range map[string]struct {
		settings  string
		variables []string
		want      string
	}{
		"its file's mode":          {`{"mode":"readonly"}`, nil, "standby file=lite recorded=readonly"},
		"a variable of some value": {`{"mode":"pro"}`, []string{api.ModeVariable}, "standby file=lite recorded=lite"},
		"a damaged file":           {`{"mode":`, nil, "standby file=lite recorded=lite"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write(accountsFile, `[{"id":"a"}]`)
			f.write(modeFile, test.settings)
			f.restoreEdited(func(contents *api.Contents) { contents.Inheritance, contents.EnvLeftBehind = nil, test.variables })
			f.wantRole(test.want)
		})
	}
}

func TestACopyWithoutCredentialsBecomesAStandbyIfItsKeyIsPutBack(t *testing.T) {
	f := newFixture(t)
	f.must(f.source.Home.WriteSecrets(f.source.Home.Config("accounts.json"), home.Secrets{Document: []byte(`[{"id":"a"}]`), Sealed: true}))
	f.source.Packing.WithoutCredentials, f.source.Inheritance.Mode = true, api.TradingPro
	f.restoreEdited(func(*api.Contents) {})
	f.wantRole("active file=lite recorded=")
	key, err := os.ReadFile(f.from + "/sealing.key")
	f.must(err)
	f.must(os.WriteFile(f.to+"/sealing.key", key, 0o600))
	f.wantRole("standby file=lite recorded=pro")
}

func TestTimeZoneOfACopy(t *testing.T) {
	for _, test := range []struct{ set, sourceMachine, want string }{
		{"Asia/Tokyo", "UTC", "Asia/Tokyo"},
		{"", "Europe/Berlin", "Europe/Berlin"},
		{"", "UTC", ""},
		{"", "", ""},
		{"$(reboot)", "UTC", ""},
	} {
		s := stage{Receiver: Receiver{MachineZone: "UTC"}, manifest: &manifest{}}
		s.Inheritance = &api.Inheritance{TimeZone: test.set, MachineZone: test.sourceMachine}
		if got := s.timeZone(); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
