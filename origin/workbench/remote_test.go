package workbench_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/proc"
	"alicectl/origin"
	"alicectl/origin/workbench"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

func TestWorkbenchAsksOnlyWhenTheUserConnects(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Challenge: []sshd.Question{{Prompt: "Password:", Answer: "quiet-123"}}})
	u.Write(box.KnownHostsFile, "")
	u.Write(u.SSHConfig, box.HostBlock("box", "StrictHostKeyChecking ask"))
	s := u.openWorkbench(workbench.Launch{})
	u.Contains(s.Press("a", "Down", "Enter", "Enter"), "SSH asks", ssh.FingerprintSHA256(box.HostKey))
	u.Contains(s.Press("Enter"), "Adding box failed")
	u.Equal("the known hosts", u.Read(box.KnownHostsFile), "")
	u.Contains(s.Press("Enter", "y"), "Password:")
	u.Lacks(s.Press("quiet-123"), "quiet")
	s.Press("Enter", "Esc")
	s.Await("box ● online", "› box/default")

	later := u.openWorkbench(workbench.Launch{})
	u.Lacks(later.Await("box × unauthorized"), "SSH asks")
	u.Contains(later.Press("Down"), "Refresh box")
	u.Contains(later.Press("Enter"), "Password:")
	later.Press("quiet-123", "Enter")
	later.Await("box/default ○ stopped")
}

func TestWorkbenchDoesNotCallASettingSavedWhenItsLoginIsDeclined(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Challenge: []sshd.Question{{Prompt: "Verification code:", Answer: "123456"}}})
	link := shape.Start(t, box.Address(), 0)
	u.Write(u.SSHConfig, box.HostBlock("box", box.Via(link.Port)...))
	s := u.openWorkbench(workbench.Launch{})
	s.Press("a", "Down", "Enter", "Enter", "123456", "Enter", "Esc")
	s.Await("box ● online", "› box/default")
	s.Press("p", "Down", "Down", "Down", "Enter", "false")
	logins := link.Accepted()
	link.Cut()
	u.Until("the link is known to be lost", func() bool { return link.Accepted() > logins })
	u.Contains(s.Press("Enter"), "Verification code:")
	screen := s.Press("Esc")
	u.Lacks(screen, "Set updateChecks", "SSH asks")
	u.Contains(screen, "updateChecks was not changed")
}

func TestWorkbenchRidesOutAnOutageAndDisconnectsWithoutStopping(t *testing.T) {
	u := newUser(t)
	_, link := u.AddMachine("box")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped")
	s.Press("Down")

	// The recorder has the input while the start is held up.
	link.Freeze()
	s.Send("Enter", "Esc", "a", "?")
	s.Drain()
	link.Thaw()
	u.Contains(headerOf(s.Read()), "box / default", "ssh", "● running")
	u.Contains(footerOf(s.Resize(60, 16)), "x stop")
	u.Contains(footerOf(s.Resize(80, 24)), "x stop", "D disconnect")
	u.Contains(s.Press("d"), "PASS")
	u.Contains(s.Press("p"), "Setup: box/default", "locked")
	u.Equal("the bottom borders", strconv.Itoa(strings.Count(s.Read(), "╰")), "1")
	s.Press("Esc", "l")
	s.Await("ready, as pid")

	link.Freeze()
	link.Cut()
	screen := s.Await("degraded", "the link to box was lost")
	u.Until("it is unreachable", func() bool {
		link.Cut()
		screen = s.Read()
		return strings.Contains(headerOf(screen), "unreachable")
	})
	u.Contains(screen, "Lens: All")
	u.Lacks(headerOf(screen), "running")
	screen = s.Press("1")
	u.Contains(footerOf(screen), "Enter retry")
	u.Lacks(screen, "● running", "● ready")
	link.Thaw()
	s.Await("ssh │ ● running")

	before := u.Status("owner.pid", "--machine", "box")
	u.Contains(s.Press("x"), "Stop box/default?")
	u.Contains(s.Press("Esc", "D"), "Launcher", "left as it is")
	u.Equal("the Guardian", u.Status("owner.pid", "--machine", "box"), before)
	s.Await("› box/default ● running")
	u.Contains(s.Press("Enter", "r"), "Restart box/default?")
	s.Press("y")
	u.Lacks(u.Status("owner.pid", "--machine", "box")+".", before+".")
	s.Await("ssh │ ● running")
	u.Contains(s.Press("X"), "Stop box/default?", "ssh box")
	u.Contains(s.Press("y"), "Launcher")
	u.WantClass("absent", "--machine", "box")
}

func TestWorkbenchDetachesFromAStartThatHangs(t *testing.T) {
	u := newUser(t)
	_, link := u.AddMachine("box")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box/default ○ stopped")
	u.Contains(s.Press("Down"), "Start box/default")
	link.Freeze()
	defer link.Cut()
	s.Send("Enter", "q")
	u.Until("the workbench has ended", func() bool {
		select {
		case <-s.Ended:
			return true
		default:
			return false
		}
	})
}

func TestWorkbenchLetsARefreshThatHangsBeGivenUp(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	authorized := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("box × unauthorized")
	u.Write(box.AuthorizedKeysFile, authorized)
	link.Freeze()
	s.Send("Down", "Enter")
	s.AwaitBy(s.Glance, "Refreshing box", "Esc give up")
	u.Lacks(s.Press("Esc"), "Flight Recorder")
	link.Thaw()
	s.Await("box/default ○ stopped")
}

func TestWorkbenchInARealTerminalOverSSH(t *testing.T) {
	u := newUser(t)
	result := u.Run()
	u.Equal("the status without a terminal", strconv.Itoa(result.Status), "2")
	u.Contains(result.Stderr, "needs a terminal", "alicectl status --all")

	u.AddMachine("box")
	term := u.InTerminal("/bin/sh")
	modes := func() string {
		return strings.TrimSpace(term.Tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"))
	}
	term.Run("export LANG=C.UTF-8; alicectl --machine box; echo status $?")
	term.Await("Start box/default and connect")
	u.Equal("the modes", modes(), "1 1 0")
	term.Press("", "Enter")
	u.Contains(term.Await("╭ Trading"), "box / default", "running")
	term.Press("", "q")
	term.Await("status 0")
	u.Equal("the modes after q", modes(), "0 0 1")
	u.WantClass("running", "--machine", "box")

	term.Run(`TERM=dumb sh -c 'echo $$ >pid; exec alicectl'; echo signalled $?`)
	term.Await("Launcher")
	pid, _ := strconv.Atoi(strings.TrimSpace(u.Read(u.Home + "/pid")))
	process, _ := proc.Find(pid)
	u.Signal(process, syscall.SIGTERM)
	term.Await("signalled 0")
	u.Equal("the modes after a signal", modes(), "0 0 1")

	u.Write(u.Dir+"/root/config.json", "{")
	term.Run("OPENALICE_SUPERVISOR_HOME=" + u.Dir + "/root alicectl --project lab; echo broken $?")
	u.Contains(term.Await("broken 2"), "config.json")
}

func TestWorkbenchListsEachUsedProjectOnce(t *testing.T) {
	u := newUser(t)
	u.ServerWithTwoNames()
	s := u.openWorkbench(workbench.Launch{Selectors: origin.Selectors{Machine: "a"}})
	u.Lacks(s.Await("b ○ alias", "› a/live ● running", "2 machines, 2 projects, 1 running"), "a/default ○", "b/live", "b/default")
	u.Contains(headerOf(s.Resize(60, 16)), "… ○ not connected")

	// A Default that was chosen under the second name keeps its row.
	u.Must("--machine", "a", "down", "--project", "live")
	u.Must("project", "use", "b/live")
	u.openWorkbench(workbench.Launch{}).Await("b ○ alias", "› b/live ○ stopped", "2 machines, 2 projects")
}
