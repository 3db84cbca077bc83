package e2e

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/control"
	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// crash kills the default project's Guardian and its child.
func (u user) crash() {
	u.t.Helper()
	for _, process := range []proc.Process{u.Process("owner.pid"), u.Process("componentDetail.alice.pid")} {
		u.Signal(process, syscall.SIGKILL)
	}
}

func TestDownAfterACrashLeavesNoSocket(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	u.crash()
	socket := u.DefaultHome("state/guardian-control.sock")
	if !exists(socket) {
		t.Fatal("the crash left no socket")
	}
	u.Must("down")
	if exists(socket) {
		t.Error("the dead Guardian's socket is left")
	}
}

// lastWords answers for a Guardian that is dead by the time that it has been asked to stop.
type lastWords struct {
	status api.Status
	asked  *atomic.Bool
}

func (g lastWords) Status(context.Context) api.Status { return g.status }
func (g lastWords) Stop()                             { g.asked.Store(true) }

func TestAGuardianThatDiesJustAfterItAnswersIsNotWaitedFor(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	guardian := lastWords{asked: new(atomic.Bool)}
	if err := json.Unmarshal([]byte(u.Must("status", "--json").Field("result.status")), &guardian.status); err != nil {
		t.Fatal(err)
	}
	orphan := u.Process("componentDetail.alice.pid")
	u.Signal(u.Process("owner.pid"), syscall.SIGKILL)
	server, err := control.Serve(t.Context(), control.Endpoint(u.DefaultHome(""), u.Env.Get), guardian)
	if err != nil {
		t.Fatal(err)
	}

	down := u.Start("down", "--wait", "30")
	u.Until("the Guardian is asked to stop", guardian.asked.Load)
	server.Close()
	if result := down.Finish(); result.Status != 0 || orphan.Alive() {
		t.Errorf("the orphan lives: %t, after %+v", orphan.Alive(), result)
	}
}

func TestAStartThatFailsOnAFullDiskSaysSoAndRollsNothingBack(t *testing.T) {
	user := newUser(t)
	if !exists("/dev/full") {
		need.Missing(t, "/dev/full")
	}
	u := user.upgradeFrom(user.oldRelease())
	u.Write(u.DefaultHome("fakealice-fail"), "")
	u.Link("/dev/full", u.DefaultHome("state/alicectl.trial"))

	u.Fails(1, "ENOSPC", words("up"), "before it was ready", "its home cannot be written", "make room")
	u.want(u.fresh, "pending")
}

// withMounts runs a script that may mount, for itself and what it starts. Its $0 is the default home's state directory.
func (u user) withMounts(script string) testuser.Result {
	u.t.Helper()
	if u.Command("unshare", "-Urm", "mount", "--bind", u.Home, u.Home).Run() != nil {
		u.t.Skip("mounts are not allowed here")
	}
	const protect = `protect() { mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"; }; set -e; `
	result := u.StartCommand(u.Command("unshare", "-Urm", "sh", "-c", protect+script, u.DefaultHome("state"))).Finish()
	if result.Status != 0 {
		u.t.Fatalf("%+v", result)
	}
	return result
}

func TestDownOnAReadOnlyDiskSucceedsWithAWarning(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	u.crash()
	u.Contains(u.withMounts("protect; alicectl down").Stderr, "a stale lock is left", "read-only file system")
	u.Must("up")
}

func TestAGuardianOutlastsACrashOnAReadOnlyDisk(t *testing.T) {
	u := newUser(t)
	u.withMounts(`alicectl up; protect; log=$0/../logs/server.log
		kill -9 "$(sed -n 's/.*ready, as pid //p' "$log")"
		until grep -q 'restart 1 follows\|guardian. error' "$log"; do sleep 0.05; done
		umount -l "$0"`)
	u.Lacks(u.Read(u.DefaultHome("logs/server.log")), "[guardian] error")
	u.AwaitClass("running")
}

// holdStarts takes the lock that a start holds from just before its Guardian exists until that is ready.
func (u user) holdStarts() *flock.Flock {
	u.t.Helper()
	config := u.Must("config", "unset", "port", "--json").Field("result.file")
	gate := flock.New(filepath.Join(filepath.Dir(config), "alicectl", "start.lock"))
	if err := gate.Lock(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { gate.Close() })
	return gate
}

func TestARemovalAndAStartDoNotBothSucceed(t *testing.T) {
	for _, removal := range []string{"project remove lab --yes", "config set home ~/other --project lab"} {
		t.Run(removal, func(t *testing.T) {
			u := newUser(t)
			home := filepath.Join(u.Home, "lab")
			u.Must("create", "alice-project", "--name", "lab", "--home", home, "--yes")
			gate := u.holdStarts()
			up := u.Start("up", "--project", "lab")
			u.Until("the start has its turn", func() bool { return exists(filepath.Join(home, "state", "alicectl.lock")) })
			remove := u.Start(append(words(removal), "--operation-id", "removal")...)
			u.Until("the removal has begun", func() bool {
				return u.Must("history", "--operation-id", "removal", "--json").Field("result.changes.#") == "1"
			})

			gate.Close()
			if started, removed := up.Finish(), remove.Finish(); (started.Status == 0) == (removed.Status == 0) {
				t.Errorf("want one of them to fail: %+v, %+v", started, removed)
			}
		})
	}
}

func TestARestartMovesIfItsPortIsTakenAtTheLastMoment(t *testing.T) {
	u := newUser(t)
	checkout, port := u.Checkout("app"), u.FreePort()
	u.Must("up", "--app-dir", checkout, "--port", port)
	// The next Guardian waits on this pipe before it listens, and then fails.
	gate := checkout + "/fakealice-broken"
	if err := syscall.Mkfifo(gate, 0o600); err != nil {
		t.Fatal(err)
	}
	restart := u.Start("restart")
	var held *os.File
	var thief net.Listener
	u.Until("a Guardian waits at the gate", func() bool {
		held, _ = os.OpenFile(gate, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return held != nil
	})
	u.Until("the port is taken", func() bool {
		thief, _ = new(net.ListenConfig).Listen(t.Context(), "tcp4", "127.0.0.1:"+port)
		return thief != nil
	})
	defer thief.Close()
	u.Remove(gate)
	held.Close()
	u.Contains(restart.Finish().Stderr, "port "+port+" was taken")
	u.WantClass("running")
	u.Lacks(u.Status("endpoints.web"), ":"+port)
}
