package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/backuplog"
	"alicectl/registry"
	"alicectl/testenv/testuser"
)

func (u user) backupLog(userHome, home string) backuplog.Log {
	return backuplog.Of(filepath.Dir(userHome+configFile)+"/alicectl", registry.ProjectID(home))
}

func (u user) wantLastGood(log backuplog.Log, file string) {
	u.t.Helper()
	if good, err := log.LastGood(); err != nil || good == nil || good.Location != file {
		u.t.Fatalf("the last good backup is %+v, want %s: %v", good, file, err)
	}
}

func (u user) filesIn(dir string) []string {
	files, err := filepath.Glob(filepath.Join(u.Home, dir, "*"))
	u.check(err)
	return files
}

func TestAnIncompleteBackupIsWrittenAndNeverCountsAsGood(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	u.Must("up")
	pid, log := u.Status("owner.pid"), u.backupLog(u.Home, u.DefaultHome(""))
	backup := words("project backup --no-encrypt --output backups/ --keep-last 2 --json")
	var files []string
	for range 3 {
		files = append(files, u.Must(backup...).Field("result.file"))
	}
	u.Equal("the backups", fmt.Sprint(u.filesIn("backups")), fmt.Sprint(files[1:]))
	u.Equal("the Guardian", u.Status("owner.pid"), pid)

	u.Link(u.Dir+"/unmounted/sessions", u.DefaultHome("data/sessions"))
	var incomplete string
	for range 3 {
		failed := u.Run(backup...)
		u.Equal("the failure", fmt.Sprint(failed.Status, failed.Field("error.code"), failed.Field("result.missed.paths.0.path")),
			"1EINCOMPLETEdata/sessions")
		incomplete = failed.Field("result.file")
	}
	if left := u.filesIn("backups"); len(left) != 4 || !slices.Equal(left[:2], files[1:]) || !strings.Contains(incomplete, ".incomplete.") {
		t.Fatalf("the backups are %q", left)
	}
	u.wantLastGood(log, files[2])
	u.Contains(u.Must("project", "restore", incomplete, "--verify").Stdout, "incomplete")
	u.Contains(u.Must("project", "restore", incomplete, "--to-project", "part", "--to-home", "part").Stderr, "data/sessions could not be read")

	u.Must(words("config set backupExclude /data/sessions:*.tmp")...)
	u.wantLastGood(log, u.Must(backup...).Field("result.file"))

	// Neither a record that cannot be written nor a broken home costs a backup.
	records := filepath.Dir(u.Home+configFile) + "/alicectl/backups"
	u.check(os.RemoveAll(records))
	u.Write(records, "in the way")
	u.Contains(u.Must(words("project backup --no-encrypt --output backups")...).Stderr, "has no record of it")
	before := u.filesIn("backups")
	u.Write(u.DefaultHome("data/trading/a/commit.json"), "")
	u.shell("touch -t 202001010000 .openalice/data/trading/a/commit.json")
	u.Fails(1, "EUNREADABLE", words("project backup --no-encrypt --output backups/ --keep-last 1 --stop-source"), "commit.json")
	u.Equal("the backups", fmt.Sprint(u.filesIn("backups")), fmt.Sprint(before))
	u.Equal("the Guardian", u.Status("owner.pid"), pid)
}

func TestABackupOfAllGoesOnAfterAFailureAndWritesInNoHome(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.createProjects("broken", "lab")
	u.Must(words("--machine box create alice-project --name lab --home ~/lab --yes")...)
	u.Link(u.Dir+"/unmounted", u.Home+"/broken/data/trading/a")
	u.Write(u.Home+"/lab/prices/a.csv", "1,2")
	before := u.Snapshot(u.Home+"/lab", box.Home+"/lab")

	all := u.Run(words("project backup --all --no-encrypt --exclude prices --output backups/ --json")...)
	u.Equal("the failure", fmt.Sprint(all.Status, all.Field("error.code")), "1EFLEET")
	u.Contains(rows(all, "result.targets", "machine", "project", "state"), "local broken failed", "local lab done", "box lab done", "local default skipped")
	u.Equal("the homes", u.Snapshot(u.Home+"/lab", box.Home+"/lab"), before)
	files := u.filesIn("backups")
	u.Equal("the files", fmt.Sprint(len(files)), "2")
	u.wantLastGood(u.backupLog(box.Home, box.Home+"/lab"), files[0])
	u.Must("project", "restore", files[1], "--to-project", "copy", "--to-home", "copy")
	if !strings.Contains(all.Stderr, `"file":"`+files[1]) || exists(u.Home+"/copy/prices") {
		t.Fatalf("%+v", all)
	}

	for flags, cause := range map[string]string{
		"--all --output a.tar.zst": "must be a directory", "--keep-last 2 --output a.tar.zst": "needs a directory",
		"--exclude [a --output a.tar.zst": "not closed", "--project lab --output lab/backups/": "inside", "--all --stop-source --output b/": "--yes",
	} {
		refused := u.Run(words("project backup --no-encrypt " + flags)...)
		u.Equal(flags, fmt.Sprint(refused.Status), "2")
		u.Contains(refused.Stderr, cause)
	}
	u.Contains(u.Run(words("project backup --no-encrypt --project lab --output unmounted/backups/")...).Stderr, "cannot be written")
	u.Fails(2, "EUSAGE", words("config set --project lab backupExclude a::b"), "element 2")
}

func TestABackupWhoseAgentIsKilledLeavesTheProjectRunning(t *testing.T) {
	u := newUser(t)
	lab, backup, thaw := u.pauseForBackup()
	for _, process := range u.Processes() {
		if slices.Contains(process.Args(), api.RoleAgent) {
			_ = process.Signal(syscall.SIGKILL) // it may have ended with its fellows
		}
	}
	thaw()
	failed := backup.Finish()
	u.Equal("the failure", failed.Field("error.code"), "ELINKLOST")
	u.Lacks(testuser.Field(failed.Stderr, "error"), "not running")
	u.Equal("the project", u.Status("class", lab...)+" "+u.Status("trading.mode", lab...), "running pro")
}

func TestABackupThatAMigrationOvertakesIsNotWritten(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	// Git is run only for the copy.
	u.Write(u.DefaultHome("data/notes/.git/config"), "")
	u.Write(u.Dir+"/bin/git", `#!/bin/sh
echo '{"appliedMigrations":[{"id":"0099"}]}' >~/.openalice/data/config/_meta.json
`)
	u.Fails(1, "ECONFLICT", words("project backup --without-credentials --no-encrypt --output a.tar.zst"), "another release")
	if exists(u.Home + "/a.tar.zst") {
		t.Fatal("the backup was written")
	}
}
