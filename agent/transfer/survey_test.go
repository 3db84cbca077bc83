package transfer

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
)

const (
	desk       = "workspaces/workspaces/desk/"
	ownedIssue = "---\ntitle: Scan\nassignee: \"@resume-x\"\nwhen: {kind: every, every: 1h}\n---\nBody\n"
)

func (b *bench) git(dir string, args ...string) string {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), "git", append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir, cmd.Env = dir, b.source.Environ.With("GIT_CONFIG_NOSYSTEM", "1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// furnish gives the source a Workspace and credentials, all of which hold "s3cret".
func (b *bench) furnish() {
	dir := filepath.Join(b.from, desk)
	b.write(registryFile, `{"version":1,"workspaces":[{"id":"desk","dir":"`+dir+`","mine":1}]}`)
	b.write(desk+".gitignore", "*.log\nbuild/\n")
	b.write(desk+"build/tracked", "kept")
	b.write(desk+".claude/tracked.md", "kept")
	b.git(dir, "init", "--quiet", "--template=")
	b.git(dir, "add", "--force", ".")
	b.git(dir, "commit", "--quiet", "--message", "First")
	b.git(dir, "remote", "add", "origin", "https://ada:s3cret@example.com/desk.git")
	b.git(dir, "remote", "add", "mirror", b.from+"/workspaces/quant-mirror")
	b.git(dir, "config", "http.extraHeader", "Authorization: s3cret")
	b.write(vaultFile, `{"credentials":{"a":{"vendor":"acme","apiKey":"s3cret"}},"issueDefaultAgent":"pi"}`)
	b.write(providerKeysFile, `{"fred":"s3cret"}`)
	b.must(b.source.Home.WriteSecrets(b.from+"/"+accountsFile, home.Secrets{Document: json.RawMessage(`[{"presetId":"mock","key":"s3cret"}]`), Sealed: true}))
}

func (b *bench) wantNoSecret() {
	b.Helper()
	b.must(filepath.WalkDir(b.to, func(name string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (entry.Name() == "sealing.key" || strings.Contains(b.arrived(name[len(b.to):]), "s3cret")) {
			b.Errorf("%s holds a secret", name)
		}
		return err
	}))
}

func TestWhatTravels(t *testing.T) {
	b := newBench(t)
	b.furnish()
	travel := []string{"workspaces/state/schedule-markers.json", "workspaces/state/release.json", desk + "new/draft.md", desk + ".claude/skills/a/SKILL.md", desk + "yarn.lock", "data/trading/a/commit.json"}
	stay := []string{
		"bin/openalice", "state/guardian.lock/owner.json", "data/config/ports.json", "data/config/.accounts.1.tmp", "data/_backup/x", "workspaces/state/sessions/a",
		desk + "new/debug.log", desk + "build/out", desk + ".claude/untracked", desk + ".alice/sessions/a.json", desk + ".codex/auth.json", desk + ".git/index.lock",
	}
	for _, name := range slices.Concat(travel, stay) {
		b.write(name, "x")
	}
	b.must(os.Symlink("/usr/bin/python", b.from+"/"+desk+"python"))
	b.write(desk+".alice/issues/scan.md", ownedIssue)
	b.source.Packing.OwnerPolicy = api.NewThenResume
	before := b.describe(b.from)
	shown, _ := json.Marshal(b.pack().HomeScan)
	b.transfer()

	for _, name := range append(travel, desk+"build/tracked", desk+".claude/tracked.md") {
		b.arrived(name)
	}
	for _, name := range append(stay, desk+"python") {
		if exists(b.to + "/" + name) {
			t.Errorf("%s travelled", name)
		}
	}
	dir := filepath.Join(b.to, desk)
	b.git(dir, "fsck", "--strict")
	copied := home.Home{Dir: b.to}
	accounts, err := copied.ReadSecrets(b.to + "/" + accountsFile)
	b.must(err)
	oldKey, _ := b.source.Home.Key()
	newKey, _ := copied.Key()
	for what, holds := range map[string]bool{
		"the source is unchanged":   b.describe(b.from) == before,
		"the survey has no secret":  !bytes.Contains(shown, []byte("s3cret")) && bytes.Contains(shown, []byte(`"presets":["mock"]`)),
		"accounts are sealed anew":  accounts.Sealed && bytes.Contains(accounts.Document, []byte("s3cret")) && oldKey != newKey,
		"keys travel":               strings.Contains(b.arrived(vaultFile), "s3cret") && strings.Contains(b.arrived(providerKeysFile), "s3cret"),
		"the registry is rebased":   strings.Contains(b.arrived(registryFile), `"dir": "`+dir+`"`) && strings.Contains(b.arrived(registryFile), "mine"),
		"the Issue has a new owner": strings.Contains(b.arrived(desk+".alice/issues/scan.md"), "@new-then-resume"),
		"the remote is kept":        b.git(dir, "remote", "get-url", "origin") == "https://example.com/desk.git",
		"the mirror is rebased":     b.git(dir, "remote", "get-url", "mirror") == b.to+"/workspaces/quant-mirror",
		"git has no secret":         !strings.Contains(b.arrived(desk+".git/config"), "s3cret"),
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestWithoutCredentials(t *testing.T) {
	b := newBench(t)
	b.furnish()
	b.source.Packing.WithoutCredentials = true
	if a := b.transfer(); a.Receipt.Credentials != "omitted" || exists(b.to+"/"+accountsFile) || !strings.Contains(b.arrived(vaultFile), "issueDefaultAgent") {
		t.Errorf("got %+v", a.Receipt)
	}
	b.wantNoSecret()
}

func (b *bench) backUpAndRestore() api.HomeScan {
	b.Helper()
	b.source.Packing.Backup = true
	pack := b.pack()
	b.must(api.Blocked(pack.HomeScan.Blockers))
	var archive bytes.Buffer
	_, err := pack.Archive(b.Context(), &archive, nil)
	b.must(err)
	_, err = b.receiver.Restore(b.Context(), &archive)
	b.must(err)
	return pack.HomeScan
}

func TestABackupWithoutCredentialsSaysWhatIsUnreadable(t *testing.T) {
	b := newBench(t)
	b.furnish()
	b.source.Packing.WithoutCredentials = true
	if survey := b.backUpAndRestore(); !slices.Equal(survey.Unreadable, []string{accountsFile}) {
		t.Errorf("unreadable: %q", survey.Unreadable)
	}
	b.wantNoSecret()
}

func TestABackupBringsInWhatIsOutsideTheHome(t *testing.T) {
	b := newBench(t)
	b.write("../root/workspaces.json", `{"version":1,"workspaces":[{"id":"desk","dir":"`+b.dir+`/root/workspaces/desk"}]}`)
	for _, name := range []string{"../root/workspaces/desk/a.log", "../root/state/sessions/a", "../root/state/runtime.lock/owner.json", "../global/provider-keys.json", "runtime/broker-packs/a"} {
		b.write(name, "x")
	}
	b.must(unix.Mkfifo(b.from+"/data/pipe", 0o600))
	b.source.Environ = append(b.source.Environ, "AQ_LAUNCHER_ROOT="+b.dir+"/root", "OPENALICE_GLOBAL_DIR="+b.dir+"/global")
	b.source.Home = home.At(b.from, b.source.Environ.Get)
	b.wantCode(api.Blocked(b.pack().HomeScan.Blockers), api.CodeTransferBlocked, "ESPLITROOT")
	survey := b.backUpAndRestore()
	if got := b.arrived(desk+"a.log") + b.arrived("workspaces/state/sessions/a") + b.arrived(providerKeysFile); got != "xxx" || len(survey.Notes) != 2 || len(survey.Excluded) != 3 {
		t.Errorf("got %q and %+v", got, survey)
	}
	if !strings.Contains(b.arrived(registryFile), b.to+"/workspaces/workspaces/desk") {
		t.Errorf("not rebased: %s", b.arrived(registryFile))
	}
}

func TestBlockers(t *testing.T) {
	t.Parallel()
	for code, spoil := range map[fault.Code]func(*bench){
		api.CodeIssuePolicy:    func(b *bench) { b.write(desk+".alice/issues/scan.md", ownedIssue) },
		api.CodeLinkedWorktree: func(b *bench) { b.write(desk+".git", "gitdir: /elsewhere") },
		api.CodeNestedGit:      func(b *bench) { b.write(desk+"vendor/.git/HEAD", "") },
		api.CodeGitPortability: func(b *bench) { b.furnish(); b.git(b.from+"/"+desk, "config", "remote.origin.promisor", "true") },
		api.CodeTransferPlan:   func(b *bench) { b.must(unix.Mkfifo(b.from+"/data/pipe", 0o600)) },
		api.CodeTransferSecret: func(b *bench) { b.furnish(); b.must(os.Remove(b.source.Home.KeyFile())) },
		api.CodeTransform:      func(b *bench) { b.write(registryFile, "{") },
		api.CodeSplitRoot:      func(b *bench) { b.must(os.Symlink(b.dir, b.from+"/workspaces")) },
	} {
		t.Run(string(code), func(t *testing.T) {
			b := newBench(t)
			spoil(b)
			if blockers := b.pack().HomeScan.Blockers; len(blockers) != 1 || blockers[0].Code != code {
				t.Fatalf("got %v", api.Blocked(blockers))
			}
		})
	}
}
