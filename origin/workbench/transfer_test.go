package workbench_test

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
	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
	"alicectl/testenv/testuser"
)

// shows logs a screen, for -v to show, and checks its words however they are wrapped.
func (u user) shows(screen string, texts ...string) {
	u.t.Helper()
	u.t.Log("\n" + screen)
	u.Contains(strings.Join(strings.Fields(strings.ReplaceAll(screen, "│", " ")), " "), texts...)
	u.Lacks(screen, testuser.BrokerSecret)
}

func TestTransferWizardMovesARunningProjectOnlyOnY(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	content := u.Trader(1 << 20)
	u.Must("up")
	u.Must("project", "use", "default")
	pid := u.Status("owner.pid")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped", "│ ● running")

	before := u.Snapshot(box.Home)
	u.shows(s.Press("m"), "To which machine?", "box")
	u.shows(s.Press("Enter", "lab", "Enter", "~/lab"), "must not exist")
	u.shows(s.Press("Enter", "Enter"), "credentials too?")
	u.shows(s.Press("Enter"), "will be stopped", "retired", "1 broker account", "Stays", "y stop and transfer")
	u.Contains(s.Press("Enter"), "Nothing was transferred")
	u.Equal("the destination", u.Snapshot(box.Home), before)
	u.Equal("the Guardian", u.Status("owner.pid"), pid)

	s.Press("m", "Enter", "lab", "Enter", "~/lab", "Enter", "Enter", "Enter")
	u.shows(s.Press("y"), "box/lab has arrived", "stopped, kept, and retired", "running there", "now the Default")
	u.Contains(s.Press("Enter"), "has arrived")
	s.Press("Esc")
	u.shows(s.Await("› box/lab ● running"))
	if u.Read(box.Home+"/lab/data/large") != content {
		t.Fatal("the file has changed on its way")
	}
	u.WantClass("running") // so the Default has moved
	u.Fails(1, "ERETIRED", []string{"up", "--machine", "local", "--project", "default"})

	// From the remote machine back, without what would retire it.
	u.shows(s.Press("m", "Enter", "Enter", "Enter", "Enter", "Down", "Enter"), "Transfer box/lab?", "left behind", "can still be started")
	u.Contains(s.Press("s"), "no broker account is transferred")
	u.shows(s.Press("u"), "is not started", "u to start it there")
	u.shows(s.Press("y"), "local/lab has arrived")
	u.WantClass("running") // the source has the accounts still
	if !exists(u.Home+"/.openalice-lab/data/large") || exists(u.Home+"/.openalice-lab/data/config/accounts.json") {
		t.Fatal("want the file, and no accounts")
	}
}

func TestTransferWizardWarnsAboveTheFoldOfASmallScreen(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.AddMachine("box")
	u.Trader(1)
	u.Write(u.Home+"/.config/systemd/user/desk.service", "[Service]\nExecStart=/usr/bin/openalice run --home %h/.openalice\n")
	u.Write(u.DefaultHome("logs/server.log"), "stays")
	u.Must("config", "set", "env.DESK", "night")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped", "› local/default ○ stopped")
	s.Resize(80, 24)
	u.shows(s.Press("m", "Enter", "lab", "Enter", "Enter", "Enter", "Enter"), "retired", "both copies trade", "switched ON")
	u.shows(s.Press("y"), "has arrived", "both copies trade")
}

func TestTransferWizardAsksForThePolicyAndObeysABlocker(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, _ := u.AddMachine("box")
	desk := u.DefaultHome("workspaces/workspaces/desk")
	u.Write(u.DefaultHome("workspaces/workspaces.json"), `{"version":1,"workspaces":[{"id":"desk","dir":"`+desk+`"}]}`)
	u.Write(desk+"/.alice/issues/scan.md", "---\ntitle: Scan\nassignee: \"@resume-x\"\nwhen: {kind: every, every: 1h}\n---\nBody\n")
	u.Write(box.Home+"/lab/mine", "kept")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped", "› local/default ○ stopped")

	u.shows(s.Press("m", "Enter", "lab", "Enter", "lab", "Enter", "Enter", "Enter"), "Planning the transfer failed", "relative path")
	u.shows(s.Press("e", "Enter", "Enter", "Ctrl-U", "~/lab", "Enter", "Enter", "Enter"), "1 scheduled Issue", "keep-blocked")
	u.shows(s.Press("Down", "Enter"), "blocked", "EDESTHOME", "gets a new Session")
	u.Contains(s.Press("y"), "Cannot transfer: the plan is blocked")
	u.Equal("what was there", u.Read(box.Home+"/lab/mine"), "kept")

	u.Remove(box.Home + "/lab")
	u.shows(s.Press("r", "y"), "has arrived")
	u.Contains(u.Read(box.Home+"/lab/workspaces/workspaces/desk/.alice/issues/scan.md"), "@new-then-resume")
}

func TestTransferWizardResumesAfterACutAndAnInterruption(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, link := u.AddMachine("box")
	const size = 24 << 20
	content := u.Trader(size)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped", "› local/default ○ stopped")
	s.Press("m", "Enter", "lab", "Enter", "~/lab", "Enter", "Enter", "Enter")
	link.CutAfter(size * 3 / 4)
	u.shows(s.Press("y"), "Transferring failed", "only what is missing", "Enter resume")
	u.shows(s.Press("Enter"), "from an earlier attempt")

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
	s.Send("y")
	u.Until("the source is held", func() bool { return u.Status("class") != "absent" })
	u.shows(s.Press("Esc"), "Transferring was interrupted")
	lock.Close()
	if exists(box.Home + "/lab") {
		t.Fatal("an interrupted transfer was published")
	}

	u.shows(s.Press("Enter", "y"), "has arrived", "there already")
	if u.Read(box.Home+"/lab/data/large") != content {
		t.Fatal("the file has changed on its way")
	}
}

func TestTransferWizardNamesTheCopyAndKeepsTheSourceOnlyIfAsked(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.AddMachine("box")
	u.Trader(1)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped", "› local/default ○ stopped")
	u.shows(s.Press("m", "Enter", "lab", "Enter", "Enter", "Night desk", "Enter", "Enter"),
		"Name Night desk", "kept, and retired", "Press s to keep")
	u.shows(s.Press("s"), "NOT retired", "Press s to retire")
	u.shows(s.Press("s"), "kept, and retired")
	// New answers begin from the safe choice.
	u.shows(s.Press("s", "e", "Enter", "Enter", "Enter", "Enter", "Enter"), "Name Night desk", "kept, and retired")

	u.shows(s.Press("s", "y"), "box/lab has arrived", "NOT retired")
	u.Contains(u.Must("--machine", "box", "project", "list", "--json").Stdout, `"Night desk"`)
	u.Must("up")
}

// throttle is a proxy that, while it is slow, passes a client's bytes slowly, and none beyond an allowance.
type throttle struct {
	port      int
	slow      atomic.Bool
	allowance atomic.Int64
}

func (u user) throttle(target string) *throttle {
	ctx := u.t.Context()
	listener, err := probe.Listen(ctx, 0)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { listener.Close() })
	v := &throttle{port: listener.Addr().(*net.TCPAddr).Port}
	carry := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		go func() {
			_, _ = io.Copy(client, server)
			client.Close()
		}()
		const portion = 32 << 10
		for err == nil {
			_, err = io.CopyN(server, client, portion)
			for held := true; err == nil && held && v.slow.Load(); held = v.allowance.Add(-portion) < 0 {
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

func TestTransferWizardShowsProgressWhileBytesMove(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box := u.Machine(sshd.Options{Alias: "direct"})
	link := u.throttle(box.Address())
	u.AddHost(box.HostBlock("box", box.Via(link.port)...))
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Trader(8 << 20)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped", "› local/default ○ stopped")
	s.Press("m", "Enter", "lab", "Enter", "Enter", "Enter", "Enter")

	link.allowance.Store(6 << 20)
	link.slow.Store(true)
	s.Send("y")
	u.shows(s.AwaitBy(s.Glance, "█░", "B/s, "), "Transferring", "B of 8.0 MiB, ", " file", "s left", "Esc interrupt")
	link.slow.Store(false)
	u.shows(s.Read(), "box/lab has arrived")
}
