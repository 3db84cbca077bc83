package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
)

// point does what openalice update does: it installs a release, and moves the pointer.
func (u updatable) point(release mirror.Release) {
	u.server.Publish(api.ChannelStable, release)
	u.Must("install")
	u.Link("releases/"+release.Name(), u.dir+"/cli/current")
}

func snapshotsIn(home string) []string {
	found, _ := filepath.Glob(home + "/state/alicectl-updates/snapshot-*")
	return found
}

// cutPower ends every process while an update has its release on probation.
func (u updatable) cutPower(flags string) {
	reached, goOn := u.stallAt("the probation")
	job := u.Start(quickUpdate(flags)...)
	u.Until("the update has come to the probation", reached)
	u.Signal(u.inRole("finish-update")[0], syscall.SIGKILL)
	u.check(job.Process.Kill())
	job.Finish()
	u.check(proc.End(u.t.Context(), 0, u.Processes))
	goOn()
}

func TestDataWithNoRecordStartsAfterASnapshot(t *testing.T) {
	u := newUpdatable(t)
	u.Must(words("project backup --no-encrypt --output a.tar.zst")...)
	u.Must("down")
	restore := func(key string) updatable {
		u.Must("project", "restore", "a.tar.zst", "--to-project", key, "--to-home", "~/"+key)
		u.Must("project", "use", key)
		u.Must("config", "set", "port", u.FreePort())
		return updatable{u.user, u.Home + "/" + key, u.server, u.old}
	}
	same := restore("same")
	u.Must("up")
	u.Equal("the snapshots of a copy on its own release", fmt.Sprint(snapshotsIn(same.dir)), "[]")

	u.point(fakeRelease("0.95.0").BeforeStart(migrate))
	copied := restore("copy")
	u.doctor().finds("runtime.release", "fail", "came from OpenAlice 0.94.0", "without a snapshot")
	u.Contains(u.Must("up").Stderr, "in place of OpenAlice 0.94.0, after a snapshot")
	copied.wantOn("0.95.0", "lite")
	u.Must("rollback", "--yes")
	copied.wantOn("0.94.0", "lite")

	// Nothing tells what this home has met, so only its data can go back.
	found := updatable{u.user, u.Home + "/found", u.server, u.old}
	for path, content := range map[string]string{"data/config/_meta.json": "{}", "data/notes": "old\n", "workspaces/workspaces/w/plan.md": ""} {
		u.Write(found.dir+"/"+path, content)
	}
	u.Must("create", "alice-project", "--name", "found", "--home", found.dir, "--yes")
	u.Must("project", "use", "found")
	u.point(fakeRelease("0.95.1").BeforeStart(migrate + "exit 3"))
	u.Fails(1, "EEARLYEXIT", words("up"), "the data is back as it was")
	found.wantDataOf("0.94.0")
	u.point(fakeRelease("0.95.0").BeforeStart(migrate))
	u.Contains(u.Must("up").Stderr, "after a snapshot", "not known")
	u.Lacks(u.Must("restart").Stderr, "snapshot")
	u.Fails(1, "ENOROLLBACK", words("rollback --yes"), "only while it is stopped")
	u.Must("down")
	u.Contains(u.Must("rollback", "--yes").Stdout, "Rolled back project found to its snapshot")
	found.wantDataOf("0.94.0")
	u.Link("releases/"+u.old.Name(), u.dir+"/cli/current")
	u.Must("up")
	found.wantOn("0.94.0", "lite")
}

func TestAnUpdateMakesNoFirstPointerThatAProjectWithNoRecordWouldFollow(t *testing.T) {
	u := newUser(t)
	u.useMirror(fakeRelease("0.95.0"))
	u.Env = u.Env.With("PATH", u.installWithNPM(u.Dir+"/npm")+":"+u.Env.Get("PATH"))
	u.Write(u.Home+"/lab/data/config/_meta.json", "{}")
	u.Must("create", "alice-project", "--name", "lab", "--home", u.Home+"/lab", "--yes")
	u.Must("project", "use", "default")
	u.Must("up", "--port", u.FreePort())
	u.Contains(u.Must(quickUpdate("")...).Stdout, "has not moved, because of lab")
	u.Contains(u.Must("up", "lab").Stdout, "bun (aaaaaaaaaaaaaaaa)")
}

func TestDataThatWasMigratedOutOfSightRefusesItsOldRelease(t *testing.T) {
	u := newUpdatable(t)
	u.Must("down")
	u.Write(u.dir+"/data/config/_meta.json", `{"appliedMigrations":[{"id":"0099"}]}`)
	refuses := func() {
		t.Helper()
		u.Fails(1, "EOLDRELEASE", words("up"), "0099", "OpenAlice 0.94.0 could spoil it")
		u.doctor().finds("runtime.release", "fail", "0099")
	}
	refuses()
	u.Fails(1, "EOLDRELEASE", quickUpdate("0.94.0"))
	u.offer("exit 3")
	u.Fails(1, "EUPDATE", quickUpdate(""))
	refuses()
	u.offer("true")
	u.Must(quickUpdate("")...)
	u.Must("up")
	u.Fails(1, "ENOROLLBACK", words("rollback --yes"), "not known which release")
	u.Equal("the version", u.Status("productVersion"), "0.95.0")
}

func TestOlderDataThatIsPutBackStartsAfterASnapshot(t *testing.T) {
	u := newUpdatable(t)
	u.Must(words("project backup --no-encrypt --output a.tar.zst")...)
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Must("down")
	u.Must(words("project restore a.tar.zst --replace --yes")...)
	u.Contains(u.Must("up").Stderr, "after a snapshot")
	u.Equal("the snapshot's notes", u.Read(snapshotsIn(u.dir)[0]+"/home/data/notes"), "old\n")
}

func TestAnInterruptedUpdateIsNotCopiedAndRaisesNoMode(t *testing.T) {
	u := newUpdatable(t)
	u.AddMachine("box")
	u.cutPower("")
	u.Fails(1, "EUPDATE", words("project backup --no-encrypt --output a.tar.zst"), "not finished")
	u.Fails(1, "EUPDATE", words("project transfer --stop-source --from default --to-machine box --to-project lab --to-home ~/lab --yes"), "not finished")
	u.Write(u.dir+modeFile, `{"mode":"readonly"}`) // as in the Web UI, after openalice up
	u.Contains(u.Must("up").Stderr, "lowered to readonly")
	u.wantOn("0.94.0", "readonly")
}

func TestALiveBackupWaitsForAnUpdate(t *testing.T) {
	u := newUpdatable(t)
	reached, goOn := u.stallAt("the probation")
	update := u.Start(quickUpdate("")...)
	u.Until("the update has come to the probation", reached)
	backup := u.Start(words("project backup --no-encrypt --output a.tar.zst")...)
	backup.Await("waiting for an update")
	goOn()
	update.Finish()
	u.Equal("the backup's exit status", fmt.Sprint(backup.Finish().Status), "0")
	u.Must(words("project restore a.tar.zst --to-project copy --to-home ~/copy")...)
	u.Lacks(u.Must("up", "copy").Stderr, "snapshot") // it says that it is of 0.95.0
}

func TestAStandbyIsNotPromotedBeforeItsUpdateIsSettled(t *testing.T) {
	u := newUpdatable(t)
	u.Must(words("project backup --no-encrypt --output a.tar.zst")...)
	u.Must(words("project restore a.tar.zst --to-project spare --to-home ~/spare")...)
	u.Must("project", "use", "spare")
	u.Must("up")
	u.dir = u.Home + "/spare"
	u.cutPower("")
	u.Fails(1, "EUPDATE", words("project promote --yes"), "not finished")
	u.Must("up")
	u.Must(words("project promote --yes")...)
	u.wantOn("0.94.0", "pro")
}

func TestADamagedSnapshotCanBeAbandoned(t *testing.T) {
	u := newUpdatable(t)
	u.Must(words("project backup --no-encrypt --output a.tar.zst")...)
	u.Fails(1, "ENOROLLBACK", words("rollback --abandon --yes"), "nothing to abandon")
	u.cutPower("")
	u.Remove(snapshotsIn(u.dir)[0] + "/home/data/notes")
	u.Fails(1, "ENOROLLBACK", words("up"), "is damaged", "rollback --abandon")
	u.Fails(2, "EUSAGE", words("rollback --abandon"), "needs confirmation")
	u.Contains(u.Must(words("rollback --abandon --yes")...).Stdout, "stopped on 0.95.0")
	u.WantClass("absent")
	u.wantDataOf("0.95.0")

	u.Must(words("project restore a.tar.zst --replace --yes")...)
	u.Must("rollback")
	u.Must("up")
	u.wantOn("0.94.0", "pro")
}

func TestAReleaseThatOpenAlicesInstallerPrunesIsPutBack(t *testing.T) {
	need.Time(t)
	u := newUpdatable(t)
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	prune := func() {
		u.Remove(u.dir + "/cli/releases/" + u.old.Name())
		u.Remove(u.dir + "/cli/provenance/" + u.old.Name() + ".json")
	}
	prune()
	u.Must("rollback", "--yes")
	u.wantOn("0.94.0", "pro")

	u.point(fakeRelease("0.96.0"))
	prune()
	u.doctor().finds("runtime.release", "fail", "have been removed")
	u.Contains(u.Must("up").Stderr, "has been put back")
	u.wantOn("0.94.0", "pro")
	u.Read(u.dir + "/cli/provenance/" + u.old.Name() + ".json")

	// A spare goes once no project needs its release.
	u.Must(quickUpdate("")...)
	prune()
	u.server.Publish(api.ChannelStable, fakeRelease("0.97.0"))
	u.Must("restart")
	u.Env = u.Env.With("OPENALICE_INSTALL_KEEP_RELEASES", "1")
	u.Must(quickUpdate("0.97.0")...)
	u.Lacks(namesIn(u.dir+"/cli/alicectl-kept"), u.old.Name())
}

func TestAFailedUpdateOfARuntimeOnAnOlderReleaseEndsOnTheProjectsOwn(t *testing.T) {
	u := newUpdatable(t)
	state := u.stateDir()
	before := u.Read(onlyMatch(t, state+"/releases/*.json"))
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Must("down")
	// The older release is started behind the record's back, as by openalice rollback and up.
	record := onlyMatch(t, state+"/releases/*.json")
	updated := u.Read(record)
	u.Write(record, before)
	u.Remove(onlyMatch(t, state+"/launches/*.json"))
	u.Write(u.dir+"/data/config/_meta.json", "{}")
	u.Link("releases/"+u.old.Name(), u.dir+"/cli/current")
	u.Must("up")
	u.Write(u.dir+"/data/config/_meta.json", `{"appliedMigrations":[{"id":"0099"}]}`)
	u.Write(record, updated)

	u.server.Publish(api.ChannelStable, fakeRelease("0.96.0").BeforeStart("exit 3"))
	u.Fails(1, "EUPDATE", quickUpdate(""), "back on OpenAlice 0.95.0")
	u.wantOn("0.95.0", "pro")
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(pattern)
	if len(found) != 1 {
		t.Fatalf("%s matches %q", pattern, found)
	}
	return found[0]
}

func TestADevBuildIsNewsOnlyIfItIsAnother(t *testing.T) {
	u := newUpdatable(t)
	available := func() string {
		return u.Must(words("update --check --channel dev --json")...).Field("result.targets.0.updateAvailable")
	}
	u.server.Publish(api.ChannelDev, u.old)
	u.Equal("the same build is available", available(), "false")
	u.server.Publish(api.ChannelDev, u.old.BeforeStart("true"))
	u.Equal("another build is available", available(), "true")
	u.Contains(u.Must(words("update --plan --channel dev")...).Stdout, "from 0.94.0 to 0.94.0")

	u.doctor().finds("update.metadata", "pass")
	for latest, verdict := range map[string]string{"0.94.0": "pass", "0.95.0": "warn"} {
		u.Write(u.dir+"/.cli-update-check.json", `{"result":{"status":"available","latestVersion":"`+latest+`"}}`)
		u.doctor().finds("update.metadata", verdict)
	}
}

func TestANewerReleaseThatIsFoundRunningIsKeptAfterACrash(t *testing.T) {
	u := newUpdatable(t)
	record, launch := onlyMatch(t, u.stateDir()+"/releases/*.json"), onlyMatch(t, u.stateDir()+"/launches/*.json")
	oldRecord, oldLaunch := u.Read(record), u.Read(launch)
	// The newer release, which has no migration, is started behind the records' back, as by openalice update and up.
	u.point(fakeRelease("0.95.0"))
	u.Must("restart")
	u.Write(record, oldRecord)
	u.Write(launch, oldLaunch)

	u.Contains(u.Must("up").Stdout, "already running")
	u.check(proc.End(t.Context(), 0, u.Processes))
	u.Link("releases/"+u.old.Name(), u.dir+"/cli/current")
	u.Must("up")
	u.Equal("the version", u.Status("productVersion"), "0.95.0")
}

func TestASupervisorRecordsANewerReleaseThatItFindsHung(t *testing.T) {
	need.Time(t)
	u := newUpdatable(t)
	u.Supervise()
	record, launch := onlyMatch(t, u.stateDir()+"/releases/*.json"), onlyMatch(t, u.stateDir()+"/launches/*.json")
	oldRecord, oldLaunch := u.Read(record), u.Read(launch)
	u.point(fakeRelease("0.95.0"))
	u.Must("restart")
	supervisor, alice := u.Supervisor(), u.Process("componentDetail.alice.pid")
	u.Signal(supervisor, syscall.SIGSTOP)
	u.Signal(alice, syscall.SIGSTOP)
	u.Write(record, oldRecord)
	u.Write(launch, oldLaunch)

	u.Signal(supervisor, syscall.SIGKILL)
	u.Until("the next supervisor has recorded the release", func() bool { return strings.Contains(u.Read(record), "0.95.0") })
	if !alice.Alive() {
		t.Fatal("the release was recorded only when the Runtime was stopped")
	}
	u.Signal(alice, syscall.SIGCONT)
}

func TestAFailedUpdateStartsAProjectAgainWhoseReleaseWasOnlyAssumed(t *testing.T) {
	u := newUpdatable(t)
	// So it is if deploy has chosen the release, and openalice up has made the first start.
	record := onlyMatch(t, u.stateDir()+"/releases/*.json")
	u.Write(record, strings.Replace(u.Read(record), "{", `{"chosen":true,`, 1))
	u.offer("exit 3")
	u.Fails(1, "EUPDATE", quickUpdate(""), "back on OpenAlice 0.94.0")
	u.wantOn("0.94.0", "pro")
}
