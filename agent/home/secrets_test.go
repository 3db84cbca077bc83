package home_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
)

func newHome(t *testing.T) home.Home { return home.At(t.TempDir(), func(string) string { return "" }) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func wantError(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if fault.CodeOf(err) != code || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "sk-") {
		t.Errorf("want %s with %q and no secret, got %s: %v", code, words, fault.CodeOf(err), err)
	}
}

func TestOpensWhatOpenAliceSealed(t *testing.T) {
	h := newHome(t)
	_, err := h.ReadSecrets("testdata/accounts.json")
	wantError(t, err, api.CodeSealed, "there is no "+h.KeyFile())

	write(t, h.KeyFile(), read(t, "testdata/sealing.key"))
	for name, accounts := range map[string]int64{"accounts.json": 1, "accounts-empty.json": 0} {
		secrets, err := h.ReadSecrets("testdata/" + name)
		if list := gjson.ParseBytes(secrets.Document); err != nil || !secrets.Sealed || !list.IsArray() ||
			list.Get("#.id|#").Int() != accounts {
			t.Errorf("%s: %s, %v", name, secrets.Document, err)
		}
	}

	other := newHome(t)
	_, err = other.EnsureKey()
	must(t, err)
	_, err = other.ReadSecrets("testdata/accounts.json")
	wantError(t, err, api.CodeSealed, "another key")

	for _, damage := range [][2]string{{"M1Ed", "M2Ed"}, {"4UJINdxR", ""}, {"aes-256-gcm", "rot13"}} {
		write(t, h.Config("accounts.json"), strings.Replace(read(t, "testdata/accounts.json"), damage[0], damage[1], 1))
		_, err := h.ReadSecrets(h.Config("accounts.json"))
		wantError(t, err, api.CodeSealed, "accounts.json cannot be opened")
	}
}

func TestSealsUnderAKeyThatIsNeverReplaced(t *testing.T) {
	h := newHome(t)
	path := h.Config("connectors.json")
	secrets := home.Secrets{Document: json.RawMessage(`{"token":"sk-é<"}`), Sealed: true}
	must(t, h.WriteSecrets(path, secrets))
	key, first := read(t, h.KeyFile()), read(t, path)
	must(t, h.WriteSecrets(path, secrets))
	if read(t, h.KeyFile()) != key || read(t, path) == first || strings.Contains(first, "token") {
		t.Errorf("the key changed, the IV did not, or the text is in the clear: %s", first)
	}
	opened, err := h.ReadSecrets(path)
	must(t, err)
	if diff := cmp.Diff(secrets, opened); diff != "" {
		t.Error(diff)
	}

	write(t, h.KeyFile(), "short\n")
	wantError(t, h.WriteSecrets(path, secrets), api.CodeSealed, "not 32 bytes")
}

func TestMergeAddsAndNeverOverwrites(t *testing.T) {
	from, to := newHome(t), newHome(t)
	write(t, from.VaultFile(), "\uFEFF"+`{"apiKeys":{"old":"sk-legacy"},"credentials":{
		"same":  {"vendor":"a","authType":"api-key","apiKey":"sk-1","label":"other label"},
		"main":  {"vendor":"a","authType":"api-key","apiKey":"sk-2","future":[1.50]},
		"twice": {"vendor":"a","authType":"api-key","apiKey":"sk-2"},
		"blank": {"vendor":" "}, "scalar": 7,
		"login": {"vendor":"b","authType":"subscription"}}}`)
	write(t, to.VaultFile(),
		`{"z":12345678901234567890,"credentials":{"main":{"vendor":"a","authType":"api-key","apiKey":"sk-1"},"a-1":"unknown"},"a":null}`)
	credentials, err := from.Credentials()
	must(t, err)
	merged, err := to.MergeCredentials(credentials)
	must(t, err)
	if diff := cmp.Diff(api.VaultMerged{
		Added: []string{"a-2", "login"}, Skipped: []string{"same", "twice"},
		Renamed: []api.SlugRenamed{{From: "main", To: "a-2"}},
	},
		merged); diff != "" {
		t.Error(diff)
	}
	const want = `{"z":12345678901234567890,"credentials":{"main":{"vendor":"a","authType":"api-key","apiKey":"sk-1"},"a-1":"unknown",` +
		`"a-2":{"vendor":"a","authType":"api-key","apiKey":"sk-2","future":[1.50]},"login":{"vendor":"b","authType":"subscription"}},"a":null}`
	if got := strings.Join(strings.Fields(read(t, to.VaultFile())), ""); got != want {
		t.Errorf("the vault is\n%s, want\n%s", got, want)
	}
	before, _ := os.Stat(to.VaultFile())
	merged, err = to.MergeCredentials(credentials)
	if after, _ := os.Stat(to.VaultFile()); err != nil || len(merged.Added) > 0 || !os.SameFile(before, after) || after.Mode() != 0o600 {
		t.Errorf("a second merge gave %+v, %v, and mode %v", merged, err, after.Mode())
	}
}

func TestMergeKeepsASealedVaultSealedAndABadOneAsItIs(t *testing.T) {
	from, to := newHome(t), newHome(t)
	write(t, from.VaultFile(), read(t, "testdata/ai-provider-manager.json"))
	credentials, err := from.Credentials()
	must(t, err)
	must(t, to.WriteSecrets(to.VaultFile(), home.Secrets{Document: json.RawMessage("{}"), Sealed: true}))
	_, err = to.MergeCredentials(credentials)
	must(t, err)
	if now, _ := to.Credentials(); len(now) != 1 || now[0].Slug != "custom-1" || strings.Contains(read(t, to.VaultFile()), "dummy") {
		t.Errorf("the vault has %d credentials: %s", len(now), read(t, to.VaultFile()))
	}

	for content, words := range map[string]string{
		"{\n\"apiKey\": sk-9}": "(line 2)", `["sk-9"]`: "not be overwritten", `{"credentials":"sk-9"}`: "not be overwritten",
	} {
		write(t, to.VaultFile(), content)
		_, err := to.MergeCredentials(credentials)
		wantError(t, err, api.CodeAIVault, words)
		if read(t, to.VaultFile()) != content {
			t.Errorf("%s was rewritten", content)
		}
	}
}

func TestReadsPreferencesAndMigrationsWithinLimits(t *testing.T) {
	h := newHome(t)
	write(t, h.PreferencesFile(),
		strings.Replace(read(t, "testdata/preferences.json"), `"defaultWorkspaceId": null`, `"defaultWorkspaceId": "quant"`, 1))
	if preferences, err := h.Preferences(); err != nil || preferences.AutoQuant.DefaultWorkspace != "quant" {
		t.Errorf("%+v, %v", preferences, err)
	}
	must(t, os.Truncate(h.PreferencesFile(), home.MaxConfigSize+1))
	_, err := h.Preferences()
	wantError(t, err, api.CodeTooLarge, "preferences.json is over the limit of 1 MiB")

	if journal, err := h.Migrations(); err != nil || journal.Applied != nil {
		t.Errorf("an absent journal is %+v, %v", journal, err)
	}
	must(t, os.MkdirAll(h.Config(""), 0o700))
	must(t, syscall.Mkfifo(h.MigrationsFile(), 0o600))
	_, err = h.Migrations()
	wantError(t, err, api.CodeHomeFile, "not a regular file")
}

func TestProviderKeysFollowTheGlobalDirectory(t *testing.T) {
	h := home.Home{Dir: "/home"}
	for moved, want := range map[string]string{"": "/home/provider-keys.json", "/shared/": "/shared/provider-keys.json"} {
		got := h.ProviderKeysFile(func(name string) string {
			return map[string]string{"OPENALICE_GLOBAL_DIR": moved}[name]
		})
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
