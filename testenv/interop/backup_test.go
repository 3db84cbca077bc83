//go:build linux

package interop

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// mark is in every secret that the test chooses.
const mark = "PLANTED"

// plantSecrets gives the running Default a secret of each kind, through OpenAlice wherever it has a way. It returns the Workspace's directory.
func (w world) plantSecrets(home string) string {
	w.t.Helper()
	api := w.site()
	made := api.ask("POST", "/api/workspaces", `{"tag":"research","template":"chat"}`)
	id, dir := testuser.Field(made, "workspace.id"), testuser.Field(made, "workspace.dir")
	api.addAccount("Paper money")
	api.ask("POST", "/api/config/credentials", `{"vendor":"anthropic","apiKey":"`+mark+`-ai","wires":{"anthropic":"http://127.0.0.1:9"}}`)
	api.ask("PUT", "/api/config/marketData", `{"enabled":false,"providerKeys":{"fred":"`+mark+`-fred"},"hub":{"enabled":false}}`)
	api.ask("PUT", "/api/config/crypto", `{"provider":{"type":"ccxt","exchange":"okx","apiKey":"`+mark+`","uid":"`+mark+`"}}`)
	api.ask("PUT", "/api/config/securities", `{"provider":{"type":"alpaca","apiKey":"`+mark+`","secretKey":"`+mark+`"}}`)
	api.ask("PUT", "/api/config/news",
		`{"enabled":false,"feeds":[{"name":"a","source":"a","url":"http://ada:`+mark+`@127.0.0.1:9/?apikey=`+mark+`"}]}`)
	api.ask("PATCH", "/api/connectors/telegram", `{"setSecrets":{"botToken":"123456789:`+strings.Repeat(mark, 5)+`"}}`)
	for _, agent := range []string{"claude", "codex", "opencode", "pi"} {
		api.ask("PUT", "/api/workspaces/"+id+"/agent-config/"+agent,
			`{"baseUrl":"http://127.0.0.1:9/v1","model":"m","apiKey":"`+mark+`-`+agent+`"}`)
	}
	w.Write(dir+"/.env", "BROKER="+mark+"\n")
	w.Write(dir+"/.gitmodules", "[submodule \"lib\"]\n\tpath = lib\n\turl = https://ada:"+mark+"@example.test/lib.git\n")
	w.Write(home+"/data/_backup/1-pre-migration/config/crypto.json", w.Read(home+"/data/config/crypto.json"))
	return dir
}

// holders lists the files under dir that hold any of the secrets.
func (w world) holders(dir string, secrets ...string) (files []string) {
	w.t.Helper()
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content := w.Read(file)
		for _, secret := range secrets {
			if strings.Contains(content, secret) {
				files = append(files, strings.TrimPrefix(file, dir+"/"))
				break
			}
		}
		return nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
	return files
}

func TestCopiesWithoutCredentialsHoldNoneAndStart(t *testing.T) {
	w := newReleaseWorld(t)
	need.Program(t, "zstd")
	home := w.quietHome(w.Home + "/.openalice")
	w.Must("up")
	w.plantSecrets(home)
	token := regexp.MustCompile(`(?m)^ +([\w-]{43})$`).FindStringSubmatch(w.Read(home + "/logs/server.log"))
	if token == nil {
		t.Fatal("the log has no admin token")
	}
	w.ask("POST", "/api/auth/login", `{"token":"`+token[1]+`"}`)
	w.Must("down")
	w.Write(home+"/logs/server.log.1", w.Read(home+"/logs/server.log"))
	secrets := []string{
		mark, token[1], strings.TrimSpace(w.Read(home + "/sealing.key")),
		testuser.Field(w.Read(home+"/data/config/auth.json"), "hash"),
		testuser.Field(w.Read(home+"/data/config/sessions.json"), "sessions.0.sid"),
	}
	t.Logf("the source has secrets in %q", w.holders(home, secrets...))

	backup := w.Must("project", "backup", "--without-credentials", "--no-encrypt", "--output", "a.tar.zst")
	w.contains(backup.Stderr, "only the known places")
	if opened := w.StartCommand(w.Command("sh", "-ec", "mkdir open; zstd -dc a.tar.zst | tar -C open -xf -")).Finish(); opened.Status != 0 {
		t.Fatalf("%+v", opened)
	}
	w.Must("project", "restore", "a.tar.zst", "--to-project", "restored", "--to-home", w.Home+"/restored")
	w.Must("project", "transfer", "--yes", "--without-credentials", "--from", "default",
		"--to-machine", "local", "--to-project", "moved", "--to-home", w.Home+"/moved")
	for _, copied := range []string{"open", "restored", "moved"} {
		if files := w.holders(w.Home+"/"+copied, secrets...); len(files) > 0 {
			t.Errorf("%s has secrets in %q", copied, files)
		}
	}

	for _, project := range []string{"restored", "moved"} {
		w.Must("up", "--project", project)
		api := w.site("--project", project)
		w.contains(api.ask("GET", "/api/workspaces", ""), w.Home+"/"+project+"/workspaces")
		// The keys can be entered again.
		api.ask("GET", "/api/config", "")
		api.ask("GET", "/api/connectors", "")
		api.ask("PATCH", "/api/connectors/telegram", `{"setSecrets":{"botToken":"123456789:`+strings.Repeat("again", 7)+`"}}`)
		api.addAccount("New money")
		w.Until("the new account trades", func() bool { return w.Status("trading.mode", "--project", project) == "pro" })
		w.Must("down", "--project", project)
	}
}
