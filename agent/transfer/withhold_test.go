package transfer

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/registry/file"
)

// addSecrets puts "s3cret" in every known place that both a transfer and a backup can meet, and returns files that must arrive.
func (f *fixture) addSecrets() (kept map[string]string) {
	f.addWorkspace()
	for _, name := range []string{
		"logs/server.log", "logs/server.log.3", "logs/workspace-sessions.log", "data/logs/connector-io.jsonl", "own.log", ".env",
		"data/_backup/1-pre/config/crypto.json", "data/config.old/accounts.json", "data/config/crypto.json.bak", "data/config/crypto.json~",
		"data/config/api-keys.json", "data/config/auth.json", "data/config/sessions.json", "data/config/broken.json", "old/sealing.key",
		workspaceDir + ".env", workspaceDir + ".env.local", workspaceDir + "bot/prod.env", workspaceDir + ".envrc",
		workspaceDir + ".netrc", workspaceDir + ".ssh/id", workspaceDir + "a/values",
		workspaceDir + ".claude/.credentials.json", workspaceDir + ".claude/shell-snapshots/1.sh",
		workspaceDir + ".codex/auth.json", workspaceDir + ".pi/agent/auth.json",
		workspaceDir + "bot/.gemini/oauth_creds.json", workspaceDir + "bot/opencode.json", workspaceDir + ".git/config.old",
		workspaceDir + ".git/credentials",
	} {
		f.write(name, "s3cret")
	}
	f.must(os.Symlink("../a/values", f.from+"/"+workspaceDir+"bot/.env"))
	f.write(workspaceDir+"broker.pem", "-----BEGIN EC PRIVATE KEY-----\ns3cret\n")
	f.write("data/config/securities.json", `{"provider":{"type":"alpaca","apiKey":"s3cret","secretKey":"s3cret"}}`)
	f.write(workspaceDir+".git/FETCH_HEAD", "0000\t\thttps://example.com/a?token=s3cret\n")
	f.git(f.from+"/"+workspaceDir, "update-ref", "--create-reflog", "-m",
		"pull https://ada:s3cret@example.com/a: Fast-forward", "refs/heads/prod.env", "HEAD")
	f.git(f.from, "init", "--quiet", "--bare", "--template=", "data/bare")
	f.git(f.from+"/data/bare", "remote", "add", "origin", "https://s3cret@example.com/a")

	kept = map[string]string{}
	for name, marked := range map[string][2]string{
		"data/config/crypto.json": {
			`{"provider":{"type":"ccxt","uid":"s3cret"},"guards":[{"type":"max"}]}`,
			`{"provider":{"type": "none"},"guards":[{"type":"max"}]}`,
		},
		"data/config/news.json": {
			"\n" + `{"feeds":[{"url":"https://x.test/?id=1&apikey=s3cret"}]}`,
			"\n" + `{"feeds":[{"url":"https://x.test/?id=1&apikey=[REDACTED]"}]}`,
		},
		workspaceDir + ".mcp.json": {
			`{"a":{"args":["--token","s3cret","-v"],"env":{"LOGIN":"s3cret","TZ":"UTC","KEY":"${KEY}"}}}`,
			`{"a":{"args":["--token","","-v"],"env":{"LOGIN":"","TZ":"UTC","KEY":"${KEY}"}}}`,
		},
		workspaceDir + ".gitmodules":   {"\turl = https://ada:s3cret@example.com/a.git\n", "\turl = https://example.com/a.git\n"},
		workspaceDir + "~":             {"made by a quoted ~", "made by a quoted ~"},
		workspaceDir + ".env.example":  {"KEY=", "KEY="},
		workspaceDir + "py/.env/bin/a": {"a virtual environment", "a virtual environment"},
		workspaceDir + "cacert.pem":    {"-----BEGIN CERTIFICATE-----", "-----BEGIN CERTIFICATE-----"},
		"data/config/mode.json":        {`{ "maxTokens": 5 }`, `{ "maxTokens": 5 }`},
	} {
		f.write(name, marked[0])
		kept[name] = marked[1]
	}
	return kept
}

func (f *fixture) wantKept(kept map[string]string) {
	f.Helper()
	for name, want := range kept {
		if got := f.arrived(name); got != want {
			f.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	f.git(f.to+"/"+workspaceDir, "fsck", "--strict")
	f.git(f.to+"/"+workspaceDir, "rev-parse", "--verify", "refs/heads/prod.env")
}

func TestATransferWithoutCredentialsClearsEveryKnownPlace(t *testing.T) {
	f := newFixture(t)
	kept := f.addSecrets()
	f.source.Packing.WithoutCredentials = true
	f.transfer()
	f.wantNoSecret()
	f.wantKept(kept)
}

func TestABackupWithoutCredentialsClearsEveryKnownPlace(t *testing.T) {
	f := newFixture(t)
	kept := f.addSecrets()
	dir := f.from + "/" + workspaceDir
	f.git(f.dir, "clone", "--quiet", dir, "library")
	f.git(dir, "clone", "--quiet", f.dir+"/library", "nested")
	f.git(dir+"nested", "remote", "set-url", "origin", "https://ada:s3cret@example.com/nested.git")
	f.git(dir+"nested", "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", f.dir+"/library", "lib")
	f.git(dir+"nested", "submodule", "set-url", "lib", "https://ada:s3cret@example.com/lib.git")
	f.git(dir, "add", ".env")
	f.git(dir, "commit", "--quiet", "--message", "By mistake")
	f.git(dir, "rm", "--quiet", "--cached", ".env")
	before := f.describe(f.from)

	f.source.Packing.WithoutCredentials = true
	withheld := f.backUpAndRestore().Withheld
	f.wantNoSecret()
	f.wantKept(kept)
	if got := f.git(f.to+"/"+workspaceDir+"nested/lib", "remote", "get-url", "origin"); got != "https://example.com/lib.git" {
		t.Errorf("the submodule's remote is %s", got)
	}
	if got := f.git(f.to+"/"+workspaceDir+"nested", "submodule", "status"); strings.HasPrefix(got, "-") {
		t.Errorf("the submodule is no longer set up: %s", got)
	}
	if !slices.Equal(withheld.InGitHistory, []string{workspaceDir + ".env", workspaceDir + "nested/.gitmodules"}) ||
		!slices.Contains(withheld.LeftOut, workspaceDir+"a/values") || !slices.Contains(withheld.Masked, "data/config/crypto.json") {
		t.Errorf("got %+v", withheld)
	}
	if f.describe(f.from) != before {
		t.Error("the source was changed")
	}
}

func TestConnectorsThatCannotBeReadAreRestoredOutOfTheWay(t *testing.T) {
	f := newFixture(t)
	f.write(connectorsFile, "{}")
	f.must(f.source.Home.WriteSecrets(f.from+"/"+connectorsFile, home.Secrets{Document: []byte(`{"adapters":{}}`), Sealed: true}))
	f.source.Packing.WithoutCredentials = true
	f.backUpAndRestore()
	if file.MayExist(f.to+"/"+connectorsFile) || !home.IsSealed([]byte(f.arrived(connectorsFile+".sealed"))) {
		t.Error("the sealed file is where OpenAlice would read it")
	}
}

func TestAWholeBackupWithholdsNothing(t *testing.T) {
	f := newFixture(t)
	f.addSecrets()
	scan := f.backUpAndRestore()
	if scan.Withheld != nil || f.arrived(workspaceDir+".env") != "s3cret" ||
		!strings.Contains(f.arrived("data/config/crypto.json"), "s3cret") {
		t.Errorf("got %+v", scan)
	}
}

func TestAHomeOfNothingIsNeitherCopiedNorCalledWhole(t *testing.T) {
	f := newFixture(t)
	f.must(os.Remove(f.from + "/data/note"))
	f.wantCode(api.Blocked(f.pack().HomeScan.Blockers), api.CodeTransferBlocked, "holds no file")
	_, err := f.source.PlanBackup(f.Context())
	f.wantCode(err, api.CodeTransferBlocked, "holds no file")

	// An older alicectl made this of an empty mount point.
	empty, err := os.ReadFile("testdata/empty.tar.zst")
	f.must(err)
	_, err = Verify(f.Context(), bytes.NewReader(empty), nil)
	f.wantCode(err, api.CodeBackup, "holds no files")
	_, err = f.receiver.Restore(f.Context(), bytes.NewReader(empty))
	f.wantCode(err, api.CodeBackup, "holds no files")
}

func TestWorkspacesThatAreNotMountedBlockABackup(t *testing.T) {
	f := newFixture(t)
	f.write("data/config/_meta.json", "{}")
	f.source.Home.LauncherRoot = f.dir + "/mount"
	f.must(os.Mkdir(f.source.Home.LauncherRoot, 0o700))
	_, err := f.source.PlanBackup(f.Context())
	f.wantCode(err, api.CodeTransferBlocked, "which is empty")
}

func FuzzMaskJSON(f *testing.F) {
	f.Add([]byte(` {"provider":{"type":"a","apiKey":"b"},"c":[["--token","d"],{"env":{"E":"https://f:g@h"}}]}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		masked, err := maskLegacyBroker(content)
		if _, again := maskJSON(masked); err == nil && again != nil {
			t.Fatalf("%q became %q", content, masked)
		}
	})
}
