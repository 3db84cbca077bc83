package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"alicectl/agent/api"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

const repositoryPassphrase = "correct-horse-battery"

func newResticUser(t *testing.T) user {
	need.Program(t, "restic")
	u := newUser(t)
	u.Write(u.Home+"/pass", repositoryPassphrase+"\n")
	return u
}

func withRepo(line string) []string { return words(line + " --repo repo --passphrase-file pass") }

func (u user) stateDir() string { return filepath.Dir(u.Home+configFile) + "/alicectl" }

// wrapRestic runs a script before the real restic.
func (u user) wrapRestic(script string) {
	path := u.Dir + "/bin/restic"
	u.Write(path, "#!/bin/sh\n"+script+"\nexec "+need.Program(u.t, "restic")+` "$@"`+"\n")
	u.check(os.Chmod(path, 0o700)) //nolint:gosec // it is a program
}

func TestARepositoryWhoseMakingWasCutShortIsMadeAgain(t *testing.T) {
	need.Time(t)
	u := newResticUser(t)
	u.Trader(1)
	u.shell("mkdir -p repo/data/00 repo/keys repo/index repo/lost+found && echo mine >repo/data/00/notes")
	u.Fails(1, "ENOREPOSITORY", withRepo("project backup"), "neither a repository nor empty")
	u.Remove(u.Home + "/repo/data/00/notes")
	u.Contains(u.Must(withRepo("project backup")...).Stderr, "made a new restic repository")
}

func TestASnapshotIsAStandbyHoweverItIsRestored(t *testing.T) {
	need.Time(t)
	u := newResticUser(t)
	u.Trader(1)
	u.Must("mode", "readonly")
	u.Write(u.DefaultHome("odd\xff name"), "old")
	u.Link("data/large", u.DefaultHome("link"))
	u.shell("truncate -s 20M .openalice/sparse && touch -t 202001010000 .openalice/odd*")
	// A shared file is written in place while restic reads it.
	u.wrapRestic(`echo "$@" >>~/arguments; if [ "$1" = backup ] && [ -e ~/repo/config ] && mkdir ~/once 2>/dev/null; then
		for f in ~/.openalice/odd*; do echo new >"$f"; done; fi`)
	first := u.Must(withRepo("project backup --json")...)
	u.Contains(first.Stdout, "made a new restic repository")
	u.Equal("the last good backup", u.Status("backup.lastGood.snapshot"), first.Field("result.snapshot"))

	u.Must(withRepo("project restore --to-project copy --to-home copy")...)
	u.Equal("the role", u.Status("trading.role.name", "--project", "copy")+u.Status("trading.role.recordedMode", "--project", "copy"), "standbyreadonly")
	u.Equal("the files", u.Read(u.Home+"/copy/odd\xff name")+u.Read(u.Home+"/copy/link"), "new\n"+u.Read(u.DefaultHome("data/large")))
	var sparse syscall.Stat_t
	if u.check(syscall.Stat(u.Home+"/copy/sparse", &sparse)); sparse.Size != 20<<20 || sparse.Blocks > 2048 {
		t.Errorf("the sparse file has %d bytes in %d blocks", sparse.Size, sparse.Blocks)
	}
	u.shell("restic -r repo -p pass restore latest --target plain")
	u.Contains(u.Read(u.Home+"/plain/home/data/config/trading.json"), "lite")
	u.Equal("the role", u.Status("trading.role.name", "--home", u.Home+"/plain/home"), "standby")
	u.Contains(u.Read(u.DefaultHome("data/config/trading.json")), "readonly")

	// Retention passes over another project's snapshot, a good one after a bad one, and the lock of a restic that was killed.
	other := u.Must(withRepo("project backup --project copy --json")...).Field("result.snapshot")
	holder := u.Command("restic", words("-r repo -p pass backup --stdin")...)
	input, err := holder.StdinPipe()
	u.check(err)
	defer input.Close()
	u.check(holder.Start())
	u.Until("restic has its lock", func() bool {
		return slices.ContainsFunc(u.filesIn("repo/locks"), func(name string) bool { return len(filepath.Base(name)) == 64 })
	})
	u.check(holder.Process.Kill())
	_ = holder.Wait() // it was killed
	u.Link(u.Dir+"/unmounted", u.DefaultHome("data/sessions"))
	bad := u.Fails(1, "EINCOMPLETE", withRepo("project backup --keep-last 1"))
	u.Equal("what a bad backup deletes", bad.Field("result.deleted"), "")
	u.Fails(1, "ENOSNAPSHOT", withRepo("project restore --verify"), "several projects")
	u.Equal("the latest good one", u.Must(withRepo("project restore --verify --from-project default --json")...).Field("result.id"), first.Field("result.id"))
	u.Remove(u.DefaultHome("data/sessions"))
	last := u.Must(withRepo("project backup --keep-last 1 --json")...).Field("result.snapshot")
	u.Equal("the snapshots", u.Must(withRepo("project backups --json")...).Field("result.backups.#.snapshot|@ugly"), fmt.Sprintf("[%q,%q]", last, other))
	u.Contains(u.Must("project", "backups").Stdout, last, "good")
	u.Lacks(u.Read(u.Home+"/arguments")+u.Must("history", "--json").Stdout, repositoryPassphrase)

	u.Must(words("project remove copy --purge --confirm local/copy")...)
	mirrors, _ := filepath.Glob(u.stateDir() + "/backups/*.mirror")
	u.Equal("the mirrors that are left", fmt.Sprint(len(mirrors)), "1")

	u.check(os.Rename(u.Home+"/repo", u.Home+"/away"))
	u.Fails(1, "ENOREPOSITORY", withRepo("project backup"), "has had a repository there")
}

func TestASnapshotIsNotGoodUntilThatHasBeenWritten(t *testing.T) {
	need.Time(t)
	u := newResticUser(t)
	u.Trader(1)
	good := u.Must(withRepo("project backup --json")...).Field("result.snapshot")
	// restic says that it has done what it has not: it writes no tag, and at first misses files too.
	const noTags = `[ "$1" = tag ] && exit 0`
	cutShort := `if [ "$1" = backup ]; then ` + need.Program(t, "restic") + ` "$@" --exclude large; exit 3; fi; `
	u.wrapRestic(cutShort + noTags)
	u.Fails(1, "EINCOMPLETE", withRepo("project backup --keep-last 2"))
	u.wrapRestic(noTags)
	u.Fails(1, "EREPOSITORY", withRepo("project backup --keep-last 1"), "does not count")
	listed := u.Must(withRepo("project backups --json")...)
	u.Equal("what is complete", listed.Field("result.backups.#.complete|@ugly"), "[false,false,true]")
	u.Equal("the good one", listed.Field("result.backups.2.snapshot")+u.Status("backup.lastGood.snapshot"), good+good)

	u.wrapRestic(cutShort + noTags)
	u.Fails(1, "EREPOSITORY", withRepo("project backup"), "lacks files", "restic forget")
}

func TestARepositoryThatCannotBeUsedSaysWhyAndShowsNoSecret(t *testing.T) {
	u := newResticUser(t)
	u.Trader(1)
	u.Write(u.Home+"/bad-env", "# keys\nhunter2hunter2\n")
	for flags, cause := range map[string]string{
		"backup --repo r --output o": "not both", "backup --repo r --no-encrypt": "neither", "backup --output d/ --schedule 6h --no-encrypt": "--recipient",
		"backup --repo r --schedule 6h --stop-source": "never stops", "backup --repo r --passphrase-file pass --schedule often": "five cron fields",
		"backup --repo r --repo-env bad-env": "line 2", "backup --repo .openalice/r --passphrase-file pass": "inside", "backup --repo r": "--passphrase-file",
		"backup --repo no/disk --passphrase-file pass": "mount", "restore --verify": "FILE or --repo", "restore f --snapshot 1 --verify": "need --repo",
		"restore f --replace --to-project a": "takes no", "restore --repo r --passphrase-file pass --verify": "no repository",
	} {
		refused := u.Run(words("project " + flags)...)
		u.Contains(refused.Stderr, cause)
		u.Lacks(refused.Stderr, "hunter2")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer server.Close()
	u.Write(u.Home+"/location", "rest:"+strings.Replace(server.URL, "//", "//ada:hunter2url@", 1)+"/lab/\n")
	u.Write(u.Home+"/env", "export SOME_KEY='hunter2env'\n")
	u.wrapRestic(`echo "Fatal: $SOME_KEY $RESTIC_PASSWORD $RESTIC_REPOSITORY" >&2`)
	failed := u.Run(words("project backup --repo @location --repo-env env --passphrase-file pass")...)
	u.Contains(failed.Stderr, "*** *** rest:http://ada:")
	u.Lacks(failed.Stderr+u.Must("history", "--json").Stdout, "hunter2", repositoryPassphrase)
}

func TestReplaceKeepsTheRoleTheModeAndTheLedger(t *testing.T) {
	need.Time(t)
	u := newResticUser(t)
	const ledger, torn, markers = "data/trading/a/commit.json", "data/trading/b/commit.json", "workspaces/state/schedule-markers.json"
	write := func(age, guards string) {
		u.Write(u.DefaultHome("data/config/accounts.json"), `[{"id":"a","presetId":"mock","guards":`+guards+`,"presetConfig":{"key":"hunter2`+age+`"}}]`)
		for _, name := range []string{ledger, torn, markers, "notes.json", "data/config/auth.json", "cli/releases/program", "cli/own"} {
			u.Write(u.DefaultHome(name), `{"age":"`+age+`"}`)
		}
	}
	write("then", "[]")
	u.Must(words("project backup --no-encrypt --output then.tar.zst")...)
	u.Must(withRepo("project backup")...)
	write("now", `[{"type":"max-position-size"}]`)
	u.Write(u.DefaultHome(torn), `{"age`)
	u.Must("mode", "readonly")

	before := u.Snapshot(u.DefaultHome(""))
	asked := u.Run(words("project restore then.tar.zst --replace")...)
	u.Contains(asked.Stderr, `guards [{"type":"max-position-size"}] becomes []`, "keys change", torn, "--yes")
	u.Lacks(asked.Stderr, "hunter2")
	u.Equal("the home", u.Snapshot(u.DefaultHome("")), before)
	u.createProjects("lab")
	u.Fails(1, "ENOTREPLACEABLE", words("project restore then.tar.zst --replace --project lab --yes"), "not of project lab")

	old := u.Must(withRepo("project restore --replace --yes --json")...).Field("result.replacement.keptAt")
	for name, age := range map[string]string{
		ledger: "now", markers: "now", "data/config/auth.json": "now", "cli/releases/program": "now", torn: "then", "notes.json": "then", "cli/own": "then",
	} {
		u.Equal(name, testuser.Field(u.Read(u.DefaultHome(name)), "age"), age)
	}
	u.Equal("the project", u.Status("class")+u.Status("trading.role.name")+u.Status("trading.mode"), "absentactivereadonly")
	u.Equal("the old home", u.Status("trading.role.name", "--home", old)+u.Read(old+"/notes.json"), `retired{"age":"now"}`)

	u.Lacks(fmt.Sprint(u.filesIn("")), ".alicectl-staging")

	// Accounts that come back do not bring pro with them, and a retired project stays retired.
	u.Remove(u.DefaultHome("data/config/accounts.json"))
	u.Remove(u.DefaultHome("data/config/trading.json"))
	u.Contains(u.Must(words("project restore then.tar.zst --replace --yes")...).Stderr, "account a is added")
	u.Contains(u.Read(u.DefaultHome("data/config/trading.json")), "lite")
	u.Must("up")
	u.Fails(1, "EOWNED", words("project restore then.tar.zst --replace --yes"), "not stopped")
	u.Must(words("config set retired true")...)
	u.Must(words("project restore then.tar.zst --replace --yes")...)
	u.Contains(u.Read(u.DefaultHome(".alicectl-role.json")), "retired")
}

func TestTheSupervisorRunsAScheduleAndTellsOfItsFailure(t *testing.T) {
	need.Time(t)
	need.Program(t, "age")
	u := newResticUser(t)
	u.Trader(1)
	identity, err := age.GenerateX25519Identity()
	u.check(err)
	u.Write(u.Home+"/key", identity.String())
	archives := words("project backup --schedule 6h --keep-daily 1 --output disk/ --recipient " + identity.Recipient().String())
	u.Contains(u.Must(archives...).Stderr, "it has no service")
	u.Remove(u.Home + "/disk/.alicectl-backups") // as when the disk is not mounted

	pager := u.superviseTrading()
	u.Contains(pager.Await("opened backup-failing"), "not mounted", "project backups")
	u.Contains(u.Must("status").Stdout, "never; the scheduled backup failed")
	u.Contains(u.Run("doctor").Stdout, "last good backup: never")
	u.Must(archives...)
	u.Until("a backup is made", func() bool { return u.Status("backup.checkedAt") != "" && u.Status("guard.incidents.#") == "0" })
	u.Must("project", "restore", u.Status("backup.lastGood.location"), "--identity", "key", "--verify")

	// A restic that sticks holds up neither the watch nor a new schedule.
	u.wrapRestic(`if [ "$1" = backup ] && mkdir ~/stuck 2>/dev/null; then exec sleep 60; fi`)
	u.Must(withRepo("project backup --schedule 6h")...)
	u.Until("restic is stuck", func() bool { return exists(u.Home + "/stuck") })
	u.Signal(u.Process("componentDetail.uta.pid"), syscall.SIGKILL)
	pager.Await("opened trading-down")
	u.Must(words("project backup --schedule @daily --repo repo --keep-weekly 4")...) // the passphrase is the last schedule's
	u.Until("a snapshot is made", func() bool { return u.Status("backup.checkedAt") != "" })
	listed := u.Must("project", "backups").Stdout
	u.Contains(listed, u.Status("backup.lastGood.snapshot"), ".tar.zst.age", "4 weekly")
	u.Lacks(listed+u.Must("status", "--json").Stdout+u.Must("history", "--json").Stdout, repositoryPassphrase)
	secrets, _ := filepath.Glob(u.stateDir() + "/backups/*.schedule")
	if info, err := os.Stat(secrets[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("%v: %v", info, err)
	}
	u.Must(words("project backup --schedule off")...)
	if left, _ := filepath.Glob(u.stateDir() + "/backups/*.[sm]*"); len(left) > 0 {
		t.Fatalf("%q are left", left)
	}
	u.Must("down")
	u.Contains(pager.Summary(), "ended "+string(api.IncidentBackup))
}
