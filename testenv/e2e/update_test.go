package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/proc"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

const (
	oneTrade  = `{"commits":[{"hash":"a"}]}`
	twoTrades = `{"commits":[{"hash":"a"},{"hash":"b"}]}`
	// migrate is what a release does to a home at its first start. It notes the mode of every start.
	migrate = `cd "$OPENALICE_HOME"; echo "${OPENALICE_TRADING_MODE:-own}" >>starts
grep -q 0099 data/config/_meta.json || {
  echo '{"appliedMigrations":[{"id":"0099"}]}' >data/config/_meta.json
  echo new >data/notes; echo added >data/added; rm -r workspaces/workspaces
}
cd "$OPENALICE_APP_HOME"
`
)

// updatable is a user whose default project trades on release 0.94.0, in the home at dir.
type updatable struct {
	user
	dir    string
	server *mirror.Server
	old    mirror.Release
}

func (u user) runOldRelease(dir string) updatable {
	// Its name is this test's alone, since a release that any process runs under that name is not pruned.
	old := fakeRelease("0.94.0").WithEntry(mirror.File("share/user", 0o644, []byte(u.Dir)))
	server := u.useMirror(old)
	u.Must("install")
	u.giveAccount(dir)
	u.Write(dir+"/data/notes", "old\n")
	u.Write(dir+"/data/trading/sim/commit.json", oneTrade)
	u.Write(dir+"/workspaces/workspaces/w/plan.md", "a plan")
	u.Must("config", "set", "port", u.FreePort())
	u.Must("up")
	return updatable{u, dir, server, old}
}

func newUpdatable(t *testing.T) updatable {
	u := newUser(t)
	return u.runOldRelease(u.DefaultHome(""))
}

// offer publishes 0.95.0, which runs that sh code before each start.
func (u updatable) offer(code string) mirror.Release {
	release := fakeRelease("0.95.0").BeforeStart(code)
	u.server.Publish(api.ChannelStable, release)
	return release
}

// quickUpdate has a short probation, and patience with a busy machine.
func quickUpdate(more string) []string {
	if !strings.Contains(more, "--wait") {
		more += " --wait 60"
	}
	return words("update --probation 0.2 " + more)
}

// wantOn waits until the project trades on that version, and checks that it has that version's data.
func (u updatable) wantOn(version, mode string) {
	u.t.Helper()
	u.Until("the project trades on "+version+" in "+mode, func() bool {
		status := testuser.Result{Stdout: u.Must("status", "--json").Field("result.status")}
		return status.Field("class") == "running" && status.Field("productVersion") == version &&
			status.Field("trading.mode") == mode && status.Field("release.updatingTo") == ""
	})
	u.Equal("the recorded release", u.Status("release.version"), version)
	u.Equal("the probation's mark", u.Process("owner.pid").Environ().Get("ALICECTL_PROBATION"), "")
	u.wantDataOf(version)
}

func (u updatable) wantDataOf(version string) {
	u.t.Helper()
	got := fmt.Sprint(u.Read(u.dir+"/data/notes"), exists(u.dir+"/data/added"), exists(u.dir+"/workspaces/workspaces/w/plan.md"))
	u.Equal("the data", got, map[string]string{"0.94.0": "old\nfalse true", "0.95.0": "new\ntrue false"}[version])
}

func (u updatable) keptAside(path string) string {
	u.t.Helper()
	found, _ := filepath.Glob(u.dir + "/state/alicectl-updates/replaced-*/" + path)
	if len(found) == 0 {
		u.t.Fatalf("%s was not kept aside", path)
	}
	return u.Read(found[len(found)-1])
}

func (u updatable) inRole(role string) []proc.Process {
	return slices.DeleteFunc(u.Processes(), func(p proc.Process) bool { return !slices.Contains(p.Args(), role) })
}

func TestUpdateAndRollback(t *testing.T) {
	forEachMachine(t, func(user user, dir string) {
		u := user.runOldRelease(dir)
		pager, web := u.Pager(), u.Status("endpoints.web")
		u.Contains(u.Must("update", "--check").Stdout, "already on 0.94.0")
		u.Fails(1, "ENOROLLBACK", words("rollback"))
		fresh := u.offer(migrate)
		u.Equal("an update is available", u.Must("update", "--check", "--json").Field("result.targets.0.updateAvailable"), "true")
		u.Contains(u.Must("update", "--plan").Stdout, "from 0.94.0 to 0.95.0", "try it in readonly, then run it in pro", "keep: sim")
		u.Equal("the downloads", fmt.Sprint(u.server.Downloads()), "1")

		u.Write(dir+"/fakealice-staged", "")
		u.Fails(1, "ENOTIDLE", quickUpdate("--idle-wait 0"))
		u.Remove(dir + "/fakealice-staged")
		u.Contains(u.Must(quickUpdate("")...).Stdout, "Updated project default from 0.94.0 to 0.95.0", "has moved with it")
		u.wantOn("0.95.0", "pro")
		u.Equal("the starts", u.Read(dir+"/starts"), "readonly\nown\n")
		u.Equal("the address", u.Status("endpoints.web"), web)
		u.Equal("the pointer", pointerOf(dir), fresh.Name())
		u.Contains(u.Read(dir+"/cli/activation.json"), `"confirmed"`)
		u.Contains(u.Must("update").Stdout, "already on 0.95.0")
		u.Fails(1, "EOLDRELEASE", words("update 0.94.0"), "rollback")
		history := u.Must("history").Stdout
		u.Contains(history, "update 0.95.0", "from 0.94.0 to 0.95.0")
		u.Lacks(history, "mode changed", "crashed", "shut down")

		u.Write(dir+"/data/trading/sim/commit.json", twoTrades)
		u.Write(dir+"/workspaces/state/schedule-markers.json", `{"markers":{"w i":5}}`)
		u.Write(dir+"/data/config/accounts.json", `[{"id":"sim","presetId":"mock","guards":[{"type":"cooldown"}]},{"id":"more","presetId":"mock"}]`)
		u.Must("mode", "readonly")
		u.Contains(u.Must("rollback", "--plan").Stdout, "0099", "changed data/notes", "added   data/added",
			"account more is removed", `guards [{"type":"cooldown"}] becomes (none)`, "mode (readonly)")
		u.Fails(2, "EUSAGE", words("rollback"), "needs confirmation")
		u.Contains(u.Must("rollback", "--yes").Stdout, "from 0.95.0 to 0.94.0, with its data")
		u.wantOn("0.94.0", "readonly")
		u.Equal("the ledger", u.Read(dir+"/data/trading/sim/commit.json"), twoTrades)
		u.Contains(u.Read(dir+"/workspaces/state/schedule-markers.json"), "w i")
		u.Equal("the replaced notes", u.keptAside("data/notes"), "new\n")
		u.Equal("the pointer", pointerOf(dir), u.old.Name())
		u.Fails(1, "ENOROLLBACK", words("rollback"))

		// With no migration only the release goes back, and nothing is asked. A stopped project stays stopped.
		u.Must("down")
		u.offer("true")
		u.Equal("the class", u.Must(quickUpdate("--json")...).Field("result.status.class"), "absent")
		u.Contains(u.Must("status", "--all").Stdout, "0.95.0")
		u.Write(dir+"/data/later", "kept")
		u.Equal("the outcome", u.Must("rollback", "--json").Field("result.outcome"), "rolled-back")
		u.Read(dir + "/data/later")
		u.Equal("the alerts", pager.Summary(), "")
	})
}

func TestAFailedUpdateTakesReleaseAndDataBack(t *testing.T) {
	need.Time(t)
	t.Parallel()
	const inHome = `cd "$OPENALICE_HOME"; `
	for name, test := range map[string]struct{ code, flags, cause, ledger string }{
		"exits":            {"echo out of luck; exit 3", "", "out of luck", oneTrade},
		"hangs":            {"exec sleep 600", "--wait 1", "does not answer", oneTrade},
		"loses an account": {`echo '[]' >"$OPENALICE_HOME/data/config/accounts.json"`, "", "lost account sim", oneTrade},
		"ignores the mode": {"unset OPENALICE_TRADING_MODE", "", "it runs in pro", oneTrade},
		"lowers the mode":  {inHome + `echo '{"mode":"lite"}' >data/config/trading.json`, "", "from pro to lite", oneTrade},
		"deletes all":      {inHome + "rm -r data workspaces; exit 3", "", "status 3", oneTrade},
		"spoils a ledger":  {inHome + `echo x >data/trading/sim/commit.json; echo '{"mode":"lite"}' >data/config/trading.json; exit 3`, "", "status 3", oneTrade},
		"records a fill":   {inHome + `printf %s '` + twoTrades + `' >data/trading/sim/commit.json; exit 3`, "", "status 3", twoTrades},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpdatable(t)
			pager := u.Pager()
			u.offer(migrate + test.code)
			u.Fails(1, "EUPDATE", quickUpdate(test.flags), test.cause, "back on OpenAlice 0.94.0")
			u.WantClass("running")
			u.wantOn("0.94.0", "pro")
			u.Equal("the ledger", u.Read(u.dir+"/data/trading/sim/commit.json"), test.ledger)
			u.Equal("the pointer", pointerOf(u.dir), u.old.Name())
			if name != "deletes all" {
				u.Equal("the failed notes", u.keptAside("data/notes"), "new\n")
			}
			u.Contains(pager.Await("once update-failed"), "0.95.0")
			u.Lacks(u.Must("history").Stdout, "mode changed", "crashed")
		})
	}
}

// stallAt has an update wait at a step until the returned function is called. reached reports whether it has come there.
func (u updatable) stallAt(step string) (reached func() bool, goOn func()) {
	gate, linger := u.dir+"/gate", u.dir+"/fakealice-linger"
	u.Write(gate, "")
	stall := func(condition string) string {
		return fmt.Sprintf(`if %s; then touch '%s/stalled'; while [ -e '%s' ]; do sleep 0.05; done; fi`, condition, u.dir, gate)
	}
	reached = func() bool { return exists(u.dir + "/stalled") }
	stopping := func() bool { return u.Status("class") == "stopping" }
	switch step {
	case "the stop":
		u.offer(migrate)
		u.Write(linger, "")
		reached = stopping
	case "the probation":
		u.offer(migrate + stall(`[ -n "$ALICECTL_PROBATION" ]`))
	case "the verdict":
		u.offer(migrate + fmt.Sprintf(`[ -z "$ALICECTL_PROBATION" ] || touch '%s'`, linger))
		reached = func() bool { return exists(linger) && stopping() }
	case "the last start":
		u.offer(migrate + stall(`[ -z "$ALICECTL_PROBATION" ]`))
	}
	return reached, func() {
		u.Remove(gate)
		u.Remove(linger)
	}
}

// updateSteps has the version that a project ends on if its update is killed at each step.
func updateSteps() map[string]string {
	return map[string]string{"the stop": "0.94.0", "the probation": "0.94.0", "the verdict": "0.95.0", "the last start": "0.95.0"}
}

func TestAnUpdateOutlivesItsLinkItsOriginAndItsAgent(t *testing.T) {
	need.Time(t)
	t.Parallel()
	for step, ifKilled := range updateSteps() {
		for _, victim := range []string{"link", "origin", "agent"} {
			t.Run(victim+" at "+step, func(t *testing.T) {
				user := newUser(t)
				box, link := user.AddMachine("box")
				user.Must("project", "use", "box/default")
				u := user.runOldRelease(box.Home + "/.openalice")
				reached, goOn := u.stallAt(step)
				job, version := u.Start(quickUpdate("")...), "0.95.0"
				u.Until("the update has come to "+step, reached)
				switch victim {
				case "link":
					link.Cut()
				case "origin":
					u.check(job.Process.Kill())
				default:
					agent, _ := proc.Find(u.inRole("finish-update")[0].Parent)
					u.Signal(agent, syscall.SIGKILL)
					version = ifKilled
				}
				goOn()
				if result := job.Finish(); victim == "link" {
					u.Contains(result.Stdout, "Updated project")
				}
				u.wantOn(version, "pro")
				u.Until("the pointer follows", func() bool { return strings.HasPrefix(pointerOf(u.dir), version) })
			})
		}
	}
}

func TestWhoeverStartsAProjectSettlesItsUpdate(t *testing.T) {
	need.Time(t)
	t.Parallel()
	for step, version := range updateSteps() {
		for _, who := range []string{"the supervisor", "up after a power cut"} {
			t.Run(who+" at "+step, func(t *testing.T) {
				u := newUpdatable(t)
				pager := u.Pager()
				if who == "the supervisor" {
					u.Supervise()
				}
				reached, goOn := u.stallAt(step)
				job := u.Start(quickUpdate("")...)
				u.Until("the update has come to "+step, reached)
				u.Signal(u.inRole("finish-update")[0], syscall.SIGKILL)
				u.check(job.Process.Kill())
				job.Finish()
				if who != "the supervisor" {
					u.check(proc.End(t.Context(), 0, u.Processes))
					goOn()
					if step == "the probation" {
						u.doctor().finds("runtime.release", "fail", "was interrupted")
					}
					u.Must("up")
				}
				goOn()
				u.wantOn(version, "pro")
				if version == "0.94.0" {
					u.Contains(u.Must("history").Stdout, "update ended", "interrupted")
				}
				if version == "0.94.0" && who == "the supervisor" {
					pager.Await("once update-failed")
				}
				u.Lacks(pager.Summary(), "mode-raised")
			})
		}
	}
}

func TestDownAndTheBrakeOverruleAnUpdate(t *testing.T) {
	need.Time(t)
	t.Parallel()
	for _, command := range []string{"down", "mode lite", "mode readonly"} {
		t.Run(command, func(t *testing.T) {
			u := newUpdatable(t)
			pager := u.Pager()
			u.Supervise()
			u.offer(migrate)
			job := u.Start(words("update --wait 60 --probation 3")...)
			u.Until("it is on probation", func() bool { return u.Status("trading.mode") == "readonly" })
			u.Fails(1, "EUPDATE", words("mode pro --yes"), "not finished")
			u.Must(words(command)...)
			result := job.Finish()
			switch command {
			case "down":
				u.Contains(result.Stderr, "stopped with down")
				u.WantClass("absent")
				u.wantDataOf("0.94.0")
			case "mode lite":
				u.wantOn("0.94.0", "lite")
			default:
				u.wantOn("0.95.0", "readonly")
			}
			u.Equal("the alerts", pager.Summary(), "")
		})
	}
}

func TestUpdateAllTriesOneProjectFirstAndMovesThePointerLast(t *testing.T) {
	need.Time(t)
	u := newUpdatable(t)
	for _, key := range []string{"lab", "spare"} {
		u.Must("create", "alice-project", "--name", key, "--home", u.Home+"/"+key, "--yes")
		u.Must("up", key)
	}
	u.Must("project", "use", "default")
	u.Must("down", "spare")
	versions := func() string {
		return u.Must("status", "--all", "--json").Field("result.targets.#.status.release.version")
	}
	u.offer(`echo "$OPENALICE_PROJECT_KEY" >>'` + u.Dir + `/tried'; exit 3`)
	u.Contains(u.Must("update", "--all", "--plan").Stdout, "then run it in pro", "then leave it stopped")
	u.Fails(1, "EFLEET", quickUpdate("--all --yes --batch 3"), "1 failed, 2 not attempted")
	u.Equal("the projects that tried it", u.Read(u.Dir+"/tried"), "default\n")

	fresh := u.offer(`[ "$OPENALICE_PROJECT_KEY" != default ] || { ` + migrate + `}`)
	u.Contains(u.Must(quickUpdate("")...).Stdout, "has not moved, because of lab, spare")
	u.Equal("the pointer", pointerOf(u.dir), u.old.Name())
	u.doctor().finds("runtime.release", "fail", "openalice up would start the older 0.94.0").finds("runtime.activation", "pass")
	u.Must("restart")
	u.wantOn("0.95.0", "pro")
	u.Must("down")
	u.Fails(1, "EOLDRELEASE", []string{"up", u.Checkout("older")}, "has met OpenAlice 0.95.0")

	u.Must(quickUpdate("--all --yes --batch 3")...)
	u.Equal("the versions", versions(), `["0.95.0","0.95.0","0.95.0"]`)
	u.Equal("the pointer", pointerOf(u.dir), fresh.Name())
	u.WantClass("absent", "spare")

	// One project goes back, and stays there. Its release is not pruned.
	u.Must("rollback", "lab")
	u.Must("restart", "lab")
	u.Equal("the versions", versions(), `["0.95.0","0.94.0","0.95.0"]`)
	u.Env = u.Env.With("OPENALICE_INSTALL_KEEP_RELEASES", "1")
	u.server.Publish(api.ChannelStable, fakeRelease("0.96.0"))
	u.Must("install")
	u.Contains(namesIn(u.dir+"/cli/releases"), u.old.Name())
}

func TestAMovedPointerIsActivatedOnlyByACommandAndWithASnapshot(t *testing.T) {
	u := newUpdatable(t)
	u.Supervise()
	point := func(code string) {
		fresh := u.offer(code)
		u.Must("install")
		u.Link("releases/"+fresh.Name(), u.dir+"/cli/current")
	}
	point(migrate + "exit 3")
	u.doctor().finds("runtime.release", "fail", "without a snapshot")
	guardian := u.Process("owner.pid")
	u.Signal(guardian, syscall.SIGKILL)
	u.wantOn("0.94.0", "pro")

	u.Fails(1, "EEARLYEXIT", words("restart"), "its data are back on OpenAlice 0.94.0")
	u.wantOn("0.94.0", "pro")

	point(migrate)
	u.Contains(u.Must("restart").Stderr, "after a snapshot")
	u.wantOn("0.95.0", "pro")
	u.Must("rollback", "--yes")
	u.wantOn("0.94.0", "pro")
}

func TestACheckoutIsUpdatedToARelease(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.useMirror(fakeRelease("0.95.0"))
	u.Env = u.Env.With("OPENALICE_TRADING_MODE", "readonly")
	u.startTrading()
	u.Env = u.Env.Without("OPENALICE_TRADING_MODE")
	u.Contains(u.Must(quickUpdate("")...).Stdout, "from 0.90.0 to 0.95.0")
	u.Must("restart")
	u.Equal("what runs", u.Status("provider.kind")+" "+u.Status("trading.mode")+u.Status("pendingSettings"), "bun readonly")
	u.Must("rollback")
	u.Must("restart")
	u.Equal("what runs", u.Status("provider.kind")+" "+u.Status("trading.mode"), "source readonly")
}

func TestACopyRefusesAReleaseOlderThanItsData(t *testing.T) {
	u := newUpdatable(t)
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Must(words("project backup --no-encrypt --output a.tar.zst")...)
	u.Must("rollback", "--yes")
	u.Must(words("project restore a.tar.zst --to-project copy --to-home ~/copy")...)
	u.Must("config", "set", "port", u.FreePort(), "--project", "copy")
	newer, _ := filepath.Glob(u.DefaultHome("cli/releases/0.95.0-*"))
	u.Remove(newer[0])
	u.Fails(1, "EOLDRELEASE", words("up copy"), "came from OpenAlice 0.95.0", "update 0.95.0")
	u.doctor("--project", "copy").finds("runtime.release", "fail", "came from OpenAlice 0.95.0")
	u.server.Publish(api.ChannelStable, fakeRelease("0.94.5"))
	u.Fails(1, "EOLDRELEASE", quickUpdate("0.94.5 --project copy"), "came from OpenAlice 0.95.0")
	u.offer(migrate)
	u.Must(quickUpdate("0.95.0 --project copy")...)
	u.Must("up", "copy")
	u.Fails(1, "ENOROLLBACK", words("rollback copy"))
	u.WantClass("running", "copy")
	u.Equal("the copy's version", u.Status("productVersion", "--project", "copy"), "0.95.0")
}

// The pointer of a machine stays on the release of its other projects, whatever is installed there.
func TestACopyStartsOnTheInstalledReleaseThatItCameFrom(t *testing.T) {
	u := newUpdatable(t)
	u.offer(migrate)
	u.Must(quickUpdate("")...)
	u.Must(words("project backup --no-encrypt --output a.tar.zst")...)
	u.Must("rollback", "--yes")
	u.Must(words("project restore a.tar.zst --to-project copy --to-home ~/copy")...)
	u.Must("up", "copy", "--port", u.FreePort())
	u.Equal("the restored copy's version", u.Status("productVersion", "--project", "copy"), "0.95.0")

	u.Must(words("project transfer --yes --stop-source --start --from copy --to-machine local --to-project moved --to-home ~/moved")...)
	u.Equal("the moved copy's version", u.Status("productVersion", "--project", "moved"), "0.95.0")
	u.Equal("the other project's version", u.Status("productVersion", "--project", "default"), "0.94.0")
}
