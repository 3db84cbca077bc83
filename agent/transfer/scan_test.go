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
	"alicectl/registry/file"
)

const (
	workspaceDir = "workspaces/workspaces/desk/"
	ownedIssue   = "---\ntitle: Scan\nassignee: \"@resume-x\"\nwhen: {kind: every, every: 1h}\n---\nBody\n"
)

func (f *fixture) git(dir string, args ...string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "git",
		append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir, cmd.Env = dir, f.source.Environ.With("GIT_CONFIG_NOSYSTEM", "1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// addWorkspace gives the source a Workspace and credentials, all of which hold "s3cret".
func (f *fixture) addWorkspace() {
	dir := filepath.Join(f.from, workspaceDir)
	f.write(registryFile, `{"version":1,"workspaces":[{"id":"desk","dir":"`+dir+`","mine":1}]}`)
	f.write(workspaceDir+".gitignore", "*.log\nbuild/\n")
	f.write(workspaceDir+"build/tracked", "kept")
	f.write(workspaceDir+".claude/tracked.md", "kept")
	f.git(dir, "init", "--quiet", "--template=")
	f.git(dir, "add", "--force", ".")
	f.git(dir, "commit", "--quiet", "--message", "First")
	f.git(dir, "remote", "add", "origin", "https://ada:s3cret@example.com/desk.git")
	f.git(dir, "remote", "add", "mirror", f.from+"/workspaces/quant-mirror")
	f.git(dir, "config", "http.extraHeader", "Authorization: s3cret")
	f.write(vaultFile, `{"credentials":{"a":{"vendor":"acme","apiKey":"s3cret"}},"issueDefaultAgent":"pi"}`)
	f.write(providerKeysFile, `{"fred":"s3cret"}`)
	f.must(f.source.Home.WriteSecrets(f.from+"/"+accountsFile,
		home.Secrets{Document: json.RawMessage(`[{"presetId":"mock","key":"s3cret"}]`), Sealed: true}))
}

func (f *fixture) wantNoSecret() {
	f.Helper()
	f.must(filepath.WalkDir(f.to, func(name string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (entry.Name() == "sealing.key" || strings.Contains(f.arrived(name[len(f.to):]), "s3cret")) {
			f.Errorf("%s holds a secret", name)
		}
		return err
	}))
}

func TestWhatTravels(t *testing.T) {
	f := newFixture(t)
	f.addWorkspace()
	travel := []string{
		"workspaces/state/schedule-markers.json", "workspaces/state/release.json", workspaceDir + "new/draft.md",
		workspaceDir + ".claude/skills/a/SKILL.md", workspaceDir + "yarn.lock", "data/trading/a/commit.json",
		workspaceDir + "new/debug.log", workspaceDir + "build/out", workspaceDir + ".claude/untracked", workspaceDir + ".codex/auth.json",
		workspaceDir + ".alice/template-upgrade/state.json", workspaceDir + ".git/hooks/pre-commit", workspaceDir + ".env",
	}
	stay := []string{
		"bin/openalice", "state/guardian.lock/owner.json", "data/config/ports.json", "data/config/.accounts.1.tmp",
		"data/_backup/x", "workspaces/state/sessions/a",
		workspaceDir + ".git/index.lock",
	}
	for _, name := range slices.Concat(travel, stay) {
		f.write(name, "{}")
	}
	f.link(workspaceDir+"own", f.from+"/data/note")
	f.must(os.Symlink("/usr/bin/python", f.from+"/"+workspaceDir+"python"))
	f.write(workspaceDir+".alice/issues/scan.md", ownedIssue)
	f.source.Packing.OwnerPolicy = api.NewThenResume
	before := f.describe(f.from)
	shown, _ := json.Marshal(f.pack().HomeScan)
	f.transfer()

	for _, name := range append(travel, workspaceDir+"build/tracked", workspaceDir+".claude/tracked.md") {
		f.arrived(name)
	}
	for _, name := range append(stay, workspaceDir+"python") {
		if file.MayExist(f.to + "/" + name) {
			t.Errorf("%s travelled", name)
		}
	}
	dir := filepath.Join(f.to, workspaceDir)
	f.git(dir, "fsck", "--strict")
	copied := home.Home{Dir: f.to}
	accounts, err := copied.ReadSecrets(f.to + "/" + accountsFile)
	f.must(err)
	unchanged := f.describe(f.from) == before
	oldKey, _ := f.source.Home.Key()
	newKey, _ := copied.Key()
	for what, holds := range map[string]bool{
		"the source is unchanged":  unchanged,
		"the survey has no secret": !bytes.Contains(shown, []byte("s3cret")) && bytes.Contains(shown, []byte(`"presets":["mock"]`)),
		"accounts are sealed anew": accounts.Sealed && bytes.Contains(accounts.Document, []byte("s3cret")) && oldKey != newKey,
		"keys travel": strings.Contains(f.arrived(vaultFile), "s3cret") &&
			strings.Contains(f.arrived(providerKeysFile), "s3cret"),
		"the registry is rebased": strings.Contains(f.arrived(registryFile), `"dir": "`+dir+`"`) &&
			strings.Contains(f.arrived(registryFile), "mine"),
		"the Issue has a new owner": strings.Contains(f.arrived(workspaceDir+".alice/issues/scan.md"), "@new-then-resume"),
		"the remote is kept":        f.git(dir, "remote", "get-url", "origin") == "https://ada:s3cret@example.com/desk.git",
		"the mirror is rebased":     f.git(dir, "remote", "get-url", "mirror") == f.to+"/workspaces/quant-mirror",
		"git's settings travel":     f.git(dir, "config", "http.extraHeader") == "Authorization: s3cret",
		"a link follows the home":   os.Remove(f.from+"/data/note") == nil && f.arrived(workspaceDir+"own") == "hello",
	} {
		if !holds {
			t.Errorf("not so: %s", what)
		}
	}
}

func TestWithoutCredentials(t *testing.T) {
	f := newFixture(t)
	f.addWorkspace()
	f.source.Packing.WithoutCredentials = true
	f.write(workspaceDir+"build/ignored", "s3cret")
	f.write(workspaceDir+".git/info/exclude", ".alice/template-upgrade/\n")
	f.write(workspaceDir+".alice/template-upgrade/state.json", "{}")
	f.write(settingsFile+offMark, "s3cret")
	if a := f.transfer(); a.Receipt.Credentials != "omitted" ||
		!file.MayExist(f.to+"/"+workspaceDir+".alice/template-upgrade/state.json") || file.MayExist(f.to+"/"+accountsFile) ||
		!strings.Contains(f.arrived(vaultFile), "issueDefaultAgent") {
		t.Errorf("got %+v", a.Receipt)
	}
	f.wantNoSecret()
}

func TestABackupWithoutCredentialsSaysWhatIsUnreadable(t *testing.T) {
	f := newFixture(t)
	f.addWorkspace()
	f.source.Packing.WithoutCredentials = true
	if scan := f.backUpAndRestore(); !slices.Equal(scan.Unreadable, []string{accountsFile}) {
		t.Errorf("unreadable: %q", scan.Unreadable)
	}
	f.wantNoSecret()
}

func TestABackupBringsInWhatIsOutsideTheHome(t *testing.T) {
	f := newFixture(t)
	f.write("../root/workspaces.json", `{"version":1,"workspaces":[{"id":"desk","dir":"`+f.dir+`/root/workspaces/desk"}]}`)
	for _, name := range []string{
		"../root/workspaces/desk/a.log", "../root/state/sessions/a", "../root/state/runtime.lock/owner.json",
		"../global/provider-keys.json", "runtime/broker-packs/a",
	} {
		f.write(name, "x")
	}
	f.must(unix.Mkfifo(f.from+"/data/pipe", 0o600))
	f.source.Environ = append(f.source.Environ, "AQ_LAUNCHER_ROOT="+f.dir+"/root", "OPENALICE_GLOBAL_DIR="+f.dir+"/global")
	f.source.Home = home.At(f.from, f.source.Environ.Get)
	f.wantCode(api.Blocked(f.pack().HomeScan.Blockers), api.CodeTransferBlocked, "ESPLITROOT")
	scan := f.backUpAndRestore()
	if got := f.arrived(workspaceDir+"a.log") + f.arrived("workspaces/state/sessions/a") +
		f.arrived(providerKeysFile); got != "xxx" || scan.Brought.Count != 2 || len(scan.Excluded) != 3 {
		t.Errorf("got %q and %+v", got, scan)
	}
	if !strings.Contains(f.arrived(registryFile), f.to+"/workspaces/workspaces/desk") {
		t.Errorf("not rebased: %s", f.arrived(registryFile))
	}
}

func TestBlockers(t *testing.T) {
	t.Parallel()
	for code, spoil := range map[fault.Code]func(*fixture){
		api.CodeIssuePolicy:    func(f *fixture) { f.write(workspaceDir+".alice/issues/scan.md", ownedIssue) },
		api.CodeLinkedWorktree: func(f *fixture) { f.write(workspaceDir+".git", "gitdir: /elsewhere") },
		api.CodeGitPortability: func(f *fixture) {
			f.addWorkspace()
			f.write(workspaceDir+".git/objects/info/alternates", "/elsewhere/objects\n")
		},
		api.CodeTransferPlan:   func(f *fixture) { f.link(workspaceDir, f.dir+"/unmounted/desk") },
		api.CodeTransferSecret: func(f *fixture) { f.addWorkspace(); f.must(os.Remove(f.source.Home.KeyFile())) },
		api.CodeTransform:      func(f *fixture) { f.write(registryFile, "{") },
		api.CodeSplitRoot:      func(f *fixture) { f.source.Home.LauncherRoot = f.dir },
	} {
		t.Run(string(code), func(t *testing.T) {
			f := newFixture(t)
			spoil(f)
			if blockers := f.pack().HomeScan.Blockers; len(blockers) != 1 || blockers[0].Code != code {
				t.Fatalf("got %v", api.Blocked(blockers))
			}
		})
	}
}
