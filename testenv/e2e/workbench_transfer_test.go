package e2e

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"alicectl/origin/workbench"
	"alicectl/probe"
	"alicectl/testenv/sshd"
)

// look logs a screen, for -v to show, and checks its words however they are wrapped.
func (s tuiDriver) look(screen string, texts ...string) {
	s.t.Helper()
	s.t.Log("\n" + screen)
	s.Contains(strings.Join(strings.Fields(strings.ReplaceAll(screen, "│", " ")), " "), texts...)
	s.Lacks(screen, brokerSecret)
}

func TestWizardMovesARunningProjectOnlyOnY(t *testing.T) {
	u := newUser(t)
	box, _ := u.addMachine("box")
	content := u.trader(1 << 20)
	u.Must("up")
	u.Must("project", "use", "default")
	pid := u.Status("owner.pid")
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped", "│ ● running")

	before := u.Snapshot(box.Home)
	s.look(s.press("m"), "To which machine?", "box")
	s.look(s.press("Enter", "lab", "Enter", "~/lab"), "must not exist")
	s.look(s.press("Enter", "Enter"), "credentials travel?")
	s.look(s.press("Enter"), "will be stopped", "retired", "1 broker account", "Stays", "y stop and transfer")
	u.Contains(s.press("Enter"), "Nothing was transferred")
	u.Equal("the destination", u.Snapshot(box.Home), before)
	u.Equal("the Guardian", u.Status("owner.pid"), pid)

	s.press("m", "Enter", "lab", "Enter", "~/lab", "Enter", "Enter", "Enter")
	s.look(s.press("y"), "box/lab has arrived", "stopped, kept, and retired", "the Default is still local/default")
	u.Contains(s.press("Enter"), "has arrived")
	s.press("Esc")
	s.look(s.await("› box/lab ○ stopped", "not connected"))
	if u.Read(box.Home+"/lab/data/large") != content {
		t.Fatal("the file has changed on its way")
	}
	u.WantClass("absent", "--machine", "box", "--project", "lab")
	u.Fails(1, "ERETIRED", words("up")) // so the Default is still the source

	// From the remote machine back, without what would retire it.
	s.look(s.press("m", "Enter", "Enter", "Enter", "Enter", "Down", "Enter"), "Transfer box/lab?", "left behind", "can still be started")
	u.Contains(s.press("s"), "no broker account travels")
	s.look(s.press("y"), "local/lab has arrived")
	if !exists(u.Home+"/.openalice-lab/data/large") || exists(u.Home+"/.openalice-lab/data/config/accounts.json") {
		t.Fatal("want the file, and no accounts")
	}
}

func TestWizardAsksForThePolicyAndObeysABlocker(t *testing.T) {
	u := newUser(t)
	box, _ := u.addMachine("box")
	desk := u.DefaultHome("workspaces/workspaces/desk")
	u.Write(u.DefaultHome("workspaces/workspaces.json"), `{"version":1,"workspaces":[{"id":"desk","dir":"`+desk+`"}]}`)
	u.Write(desk+"/.alice/issues/scan.md", "---\ntitle: Scan\nassignee: \"@resume-x\"\nwhen: {kind: every, every: 1h}\n---\nBody\n")
	u.Write(box.Home+"/lab/mine", "kept")
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped", "› local/default ○ stopped")

	s.look(s.press("m", "Enter", "lab", "Enter", "lab", "Enter", "Enter", "Enter"), "Planning the transfer failed", "relative path")
	s.look(s.press("e", "Enter", "Enter", "Ctrl-U", "~/lab", "Enter", "Enter", "Enter"), "1 scheduled Issue", "keep-blocked")
	s.look(s.press("Down", "Enter"), "blocked", "EDESTHOME", "gets a new Session")
	u.Contains(s.press("y"), "Cannot transfer: the plan is blocked")
	u.Equal("what was there", u.Read(box.Home+"/lab/mine"), "kept")

	u.Remove(box.Home + "/lab")
	s.look(s.press("r", "y"), "has arrived")
	u.Contains(u.Read(box.Home+"/lab/workspaces/workspaces/desk/.alice/issues/scan.md"), "@new-then-resume")
}

func TestWizardResumesAfterACutAndAnInterruption(t *testing.T) {
	u := newUser(t)
	box, link := u.addMachine("box")
	const size = 24 << 20
	content := u.trader(size)
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped", "› local/default ○ stopped")
	s.press("m", "Enter", "lab", "Enter", "~/lab", "Enter", "Enter", "Enter")
	link.CutAfter(size * 3 / 4)
	s.look(s.press("y"), "Transferring failed", "only what is missing", "Enter resume")
	s.look(s.press("Enter"), "from an earlier attempt")

	// The destination's lock stalls the next attempt.
	locks, _ := filepath.Glob(box.Home + "/.alicectl-staging-*/lock")
	lock, err := os.Open(strings.Join(locks, ""))
	if err == nil {
		defer lock.Close()
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		t.Fatal(err)
	}
	s.send("y")
	u.Until("the source is held", func() bool { return u.Status("class") != "absent" })
	s.look(s.press("Esc"), "Transferring was interrupted")
	if lock.Close(); exists(box.Home + "/lab") {
		t.Fatal("an interrupted transfer was published")
	}

	s.look(s.press("Enter", "y"), "has arrived", "there already")
	if u.Read(box.Home+"/lab/data/large") != content {
		t.Fatal("the file has changed on its way")
	}
}

func TestWizardNamesTheCopyAndKeepsTheSourceOnlyIfAsked(t *testing.T) {
	u := newUser(t)
	u.addMachine("box")
	u.trader(1)
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped", "› local/default ○ stopped")
	s.look(s.press("m", "Enter", "lab", "Enter", "Enter", "Night desk", "Enter", "Enter"), "Name Night desk", "kept, and retired", "Press s to keep")
	s.look(s.press("s"), "NOT retired", "Press s to retire")
	s.look(s.press("s"), "kept, and retired")
	// New answers begin from the safe choice.
	s.look(s.press("s", "e", "Enter", "Enter", "Enter", "Enter", "Enter"), "Name Night desk", "kept, and retired")

	s.look(s.press("s", "y"), "box/lab has arrived", "NOT retired")
	u.Contains(u.Must("--machine", "box", "project", "list", "--json").Stdout, `"Night desk"`)
	u.Must("up")
}

// valve is a proxy that, while it is tight, passes a client's bytes slowly, and none beyond an allowance.
type valve struct {
	port      int
	tight     atomic.Bool
	allowance atomic.Int64
}

func (u user) valve(target string) *valve {
	ctx := u.t.Context()
	listener, err := probe.Listen(ctx, 0)
	u.check(err)
	u.t.Cleanup(func() { listener.Close() })
	v := &valve{port: listener.Addr().(*net.TCPAddr).Port}
	carry := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server); client.Close() }()
		const portion = 32 << 10
		for err == nil {
			_, err = io.CopyN(server, client, portion)
			for held := true; err == nil && held && v.tight.Load(); held = v.allowance.Add(-portion) < 0 {
				err = probe.Pause(ctx, 10*time.Millisecond)
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go carry(client)
		}
	}()
	return v
}

func TestWizardShowsProgressWhileBytesMove(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Alias: "direct"})
	link := u.valve(box.Address())
	u.AddHost(box.HostBlock("box", box.Via(link.port)...))
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.trader(8 << 20)
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped", "› local/default ○ stopped")
	s.press("m", "Enter", "lab", "Enter", "Enter", "Enter", "Enter")

	link.allowance.Store(6 << 20)
	link.tight.Store(true)
	s.send("y")
	s.look(s.awaitBy(s.glance, "█░", "B/s, "), "Transferring", "B of 8.0 MiB, ", " file", "s left", "Esc interrupt")
	link.tight.Store(false)
	s.look(s.read(), "box/lab has arrived")
}
