package transfer

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/home"
)

// plant puts "s3cret" in every known place that both a transfer and a backup can meet, and returns files that must arrive.
func (b *bench) plant() (kept map[string]string) {
	b.furnish()
	for _, name := range []string{
		"logs/server.log", "logs/server.log.3", "logs/workspace-sessions.log", "data/logs/connector-io.jsonl", "own.log", ".env",
		"data/_backup/1-pre/config/crypto.json", "data/config.old/accounts.json", "data/config/crypto.json.bak", "data/config/crypto.json~",
		"data/config/api-keys.json", "data/config/auth.json", "data/config/sessions.json", "data/config/broken.json", "old/sealing.key",
		desk + ".env", desk + ".env.local", desk + "bot/prod.env", desk + ".envrc", desk + ".netrc", desk + ".ssh/id", desk + "a/values",
		desk + ".claude/.credentials.json", desk + ".claude/shell-snapshots/1.sh", desk + ".codex/auth.json", desk + ".pi/agent/auth.json",
		desk + "bot/.gemini/oauth_creds.json", desk + "bot/opencode.json", desk + ".git/config.old", desk + ".git/credentials",
	} {
		b.write(name, "s3cret")
	}
	b.must(os.Symlink("../a/values", b.from+"/"+desk+"bot/.env"))
	b.write(desk+"broker.pem", "-----BEGIN EC PRIVATE KEY-----\ns3cret\n")
	b.write("data/config/securities.json", `{"provider":{"type":"alpaca","apiKey":"s3cret","secretKey":"s3cret"}}`)
	b.write(desk+".git/FETCH_HEAD", "0000\t\thttps://example.com/a?token=s3cret\n")
	b.git(b.from+"/"+desk, "update-ref", "--create-reflog", "-m", "pull https://ada:s3cret@example.com/a: Fast-forward", "refs/heads/prod.env", "HEAD")
	b.git(b.from, "init", "--quiet", "--bare", "--template=", "data/bare")
	b.git(b.from+"/data/bare", "remote", "add", "origin", "https://s3cret@example.com/a")

	kept = map[string]string{}
	for name, marked := range map[string][2]string{
		"data/config/crypto.json": {
			`{"provider":{"type":"ccxt","uid":"s3cret"},"guards":[{"type":"max"}]}`, `{"provider":{"type": "none"},"guards":[{"type":"max"}]}`,
		},
		"data/config/news.json": {
			"\n" + `{"feeds":[{"url":"https://x.test/?id=1&apikey=s3cret"}]}`, "\n" + `{"feeds":[{"url":"https://x.test/?id=1&apikey=[REDACTED]"}]}`,
		},
		desk + ".mcp.json": {
			`{"a":{"args":["--token","s3cret","-v"],"env":{"LOGIN":"s3cret","TZ":"UTC","KEY":"${KEY}"}}}`,
			`{"a":{"args":["--token","","-v"],"env":{"LOGIN":"","TZ":"UTC","KEY":"${KEY}"}}}`,
		},
		desk + ".gitmodules":    {"\turl = https://ada:s3cret@example.com/a.git\n", "\turl = https://example.com/a.git\n"},
		desk + ".env.example":   {"KEY=", "KEY="},
		desk + "py/.env/bin/a":  {"a virtual environment", "a virtual environment"},
		desk + "cacert.pem":     {"-----BEGIN CERTIFICATE-----", "-----BEGIN CERTIFICATE-----"},
		"data/config/mode.json": {`{ "maxTokens": 5 }`, `{ "maxTokens": 5 }`},
	} {
		b.write(name, marked[0])
		kept[name] = marked[1]
	}
	return kept
}

func (b *bench) wantKept(kept map[string]string) {
	b.Helper()
	for name, want := range kept {
		if got := b.arrived(name); got != want {
			b.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	b.git(b.to+"/"+desk, "fsck", "--strict")
	b.git(b.to+"/"+desk, "rev-parse", "--verify", "refs/heads/prod.env")
}

func TestATransferWithoutCredentialsClearsEveryKnownPlace(t *testing.T) {
	b := newBench(t)
	kept := b.plant()
	b.source.Packing.WithoutCredentials = true
	b.transfer()
	b.wantNoSecret()
	b.wantKept(kept)
}

func TestABackupWithoutCredentialsClearsEveryKnownPlace(t *testing.T) {
	b := newBench(t)
	kept := b.plant()
	dir := b.from + "/" + desk
	b.git(b.dir, "clone", "--quiet", dir, "library")
	b.git(dir, "clone", "--quiet", b.dir+"/library", "nested")
	b.git(dir+"nested", "remote", "set-url", "origin", "https://ada:s3cret@example.com/nested.git")
	b.git(dir+"nested", "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", b.dir+"/library", "lib")
	b.git(dir+"nested", "submodule", "set-url", "lib", "https://ada:s3cret@example.com/lib.git")
	b.git(dir, "add", ".env")
	b.git(dir, "commit", "--quiet", "--message", "By mistake")
	b.git(dir, "rm", "--quiet", "--cached", ".env")
	before := b.describe(b.from)

	b.source.Packing.WithoutCredentials = true
	withheld := b.backUpAndRestore().Withheld
	b.wantNoSecret()
	b.wantKept(kept)
	if got := b.git(b.to+"/"+desk+"nested/lib", "remote", "get-url", "origin"); got != "https://example.com/lib.git" {
		t.Errorf("the submodule's remote is %s", got)
	}
	if got := b.git(b.to+"/"+desk+"nested", "submodule", "status"); strings.HasPrefix(got, "-") {
		t.Errorf("the submodule is no longer set up: %s", got)
	}
	if !slices.Equal(withheld.InGitHistory, []string{desk + ".env", desk + "nested/.gitmodules"}) ||
		!slices.Contains(withheld.LeftOut, desk+"a/values") || !slices.Contains(withheld.Masked, "data/config/crypto.json") {
		t.Errorf("got %+v", withheld)
	}
	if b.describe(b.from) != before {
		t.Error("the source was changed")
	}
}

func TestConnectorsThatCannotBeReadAreRestoredOutOfTheWay(t *testing.T) {
	b := newBench(t)
	b.write(connectorsFile, "{}")
	b.must(b.source.Home.WriteSecrets(b.from+"/"+connectorsFile, home.Secrets{Document: []byte(`{"adapters":{}}`), Sealed: true}))
	b.source.Packing.WithoutCredentials = true
	b.backUpAndRestore()
	if exists(b.to+"/"+connectorsFile) || !home.IsSealed([]byte(b.arrived(connectorsFile+".sealed"))) {
		t.Error("the sealed file is where OpenAlice would read it")
	}
}

func TestAWholeBackupWithholdsNothing(t *testing.T) {
	b := newBench(t)
	b.plant()
	survey := b.backUpAndRestore()
	if survey.Withheld != nil || b.arrived(desk+".env") != "s3cret" || !strings.Contains(b.arrived("data/config/crypto.json"), "s3cret") {
		t.Errorf("got %+v", survey)
	}
}

func TestAHomeOfNothingIsNeitherCopiedNorCalledWhole(t *testing.T) {
	b := newBench(t)
	b.must(os.Remove(b.from + "/data/note"))
	b.wantCode(api.Blocked(b.pack().HomeScan.Blockers), api.CodeTransferBlocked, "holds no file")
	b.source.Packing.Backup = true
	b.wantCode(api.Blocked(b.pack().HomeScan.Blockers), api.CodeTransferBlocked, "holds no file")

	// An older alicectl made this of an empty mount point.
	empty, err := os.ReadFile("testdata/empty.tar.zst")
	b.must(err)
	_, err = Verify(b.Context(), bytes.NewReader(empty), nil)
	b.wantCode(err, api.CodeBackup, "holds no files")
	_, err = b.receiver.Restore(b.Context(), bytes.NewReader(empty))
	b.wantCode(err, api.CodeBackup, "holds no files")
}

func TestWorkspacesThatAreNotMountedBlockABackup(t *testing.T) {
	b := newBench(t)
	b.write("data/config/_meta.json", "{}")
	b.source.Home.LauncherRoot = b.dir + "/mount"
	b.must(os.Mkdir(b.source.Home.LauncherRoot, 0o700))
	b.source.Packing.Backup = true
	b.wantCode(api.Blocked(b.pack().HomeScan.Blockers), api.CodeTransferBlocked, "which is empty")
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
