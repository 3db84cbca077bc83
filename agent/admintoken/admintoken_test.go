package admintoken

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/registry/file"
)

func TestOnlyTheTokenThatOpenAliceAcceptsIsFound(t *testing.T) {
	dir := t.TempDir()
	store := Store{Home: home.Home{Dir: dir}, Saved: filepath.Join(dir, "saved", "token"), Log: filepath.Join(dir, "elsewhere.log")}
	write := func(path, content string) {
		t.Helper()
		if err := file.Write(path, []byte(content)); err != nil {
			t.Fatal(err)
		}
	}
	want := func(what, token string, code fault.Code) {
		t.Helper()
		if got, err := store.Find(t.Context()); got != token || fault.CodeOf(err) != code {
			t.Fatalf("%s: got %q, %v", what, got, err)
		}
	}
	printed := func(token string) string {
		return "  First-run admin token (keep it):\n\n[uta] another process wrote this\n      " + token + "\n\n"
	}
	want("before a first start", "", api.CodeNoToken)
	if fault.CodeOf(store.Replace()) != api.CodeNoToken {
		t.Fatal("a token was made for a home where OpenAlice has not run")
	}

	const hashed = `{"version":1,"scheme":"scrypt","salt":"AAAA","hash":"AAAAAAAAAAAAAAAA","params":{"N":16,"r":1,"p":1,"keyLen":12}}`
	write(store.recordFile(), hashed)
	if err := store.Replace(); err != nil {
		t.Fatal(err)
	}
	token, err := store.Find(t.Context())
	if err != nil || len(token) != 43 {
		t.Fatalf("after Replace: %q, %v", token, err)
	}
	if info, err := os.Stat(store.Saved); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the saved token is not private: %v, %v", info, err)
	}

	outdated := strings.Repeat("x", 43)
	write(store.Saved, outdated)
	write(logs.Path(dir), printed(outdated))
	want("with only outdated tokens", "", api.CodeNoToken)
	write(logs.Path(dir)+".3", strings.Repeat("y", 1<<20)+"\n"+printed(token)+printed(outdated))
	want("in a rotated log, after a long line", token, "")
	write(logs.Path(dir)+".3", "")
	write(store.Log, printed(token))
	want("in a log of the user's choice", token, "")

	write(store.recordFile(), strings.Replace(hashed, `"N":16`, `"N":1073741824`, 1))
	want("with a hash that would take all memory", "", api.CodeHomeFile)
}
