package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"

	"alicectl/agent/proc"
	"alicectl/origin/workbench"
	"alicectl/testenv/shape"
	"alicectl/testenv/sshd"
)

func TestWorkbenchAsksOnlyWhenTheUserConnects(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Challenge: []sshd.Question{{Prompt: "Password:", Answer: "quiet-123"}}})
	u.Write(box.KnownHostsFile, "")
	u.Write(u.SSHConfig, box.HostBlock("box", "StrictHostKeyChecking ask"))
	s := u.sit(workbench.Launch{})
	u.Contains(s.press("a", "Down", "Enter", "Enter"), "SSH asks", ssh.FingerprintSHA256(box.HostKey))
	u.Contains(s.press("Enter"), "Adding box failed")
	u.Equal("the known hosts", u.Read(box.KnownHostsFile), "")
	u.Contains(s.press("Enter", "y"), "Password:")
	u.Lacks(s.press("quiet-123"), "quiet")
	s.press("Enter")
	s.await("box ● online", "› box/default")

	later := u.sit(workbench.Launch{})
	u.Lacks(later.await("box × unauthorized"), "SSH asks")
	u.Contains(later.press("Down"), "Refresh box")
	u.Contains(later.press("Enter"), "Password:")
	later.press("quiet-123", "Enter")
	later.await("box/default ○ stopped")
}

func TestWorkbenchDoesNotCallASettingSavedWhenItsLoginIsDeclined(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{Challenge: []sshd.Question{{Prompt: "Verification code:", Answer: "123456"}}})
	link := shape.Start(t, box.Address(), 0)
	u.Write(u.SSHConfig, box.HostBlock("box", box.Via(link.Port)...))
	s := u.sit(workbench.Launch{})
	s.press("a", "Down", "Enter", "Enter", "123456", "Enter", "123456", "Enter")
	s.await("box ● online", "› box/default")
	s.press("p", "Down", "Down", "Down", "Enter", "false")
	logins := link.Accepted()
	link.Cut()
	u.Until("the link is known to be lost", func() bool { return link.Accepted() > logins })
	u.Contains(s.press("Enter"), "Verification code:")
	screen := s.press("Esc")
	u.Lacks(screen, "Set updateChecks", "SSH asks")
	u.Contains(screen, "updateChecks was not changed")
}

func TestWorkbenchRidesOutAnOutageAndOnlyDisconnectsOnX(t *testing.T) {
	u := newUser(t)
	_, link := u.addMachine("box")
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped")
	s.press("Down")

	// The recorder has the input while the start is held up.
	link.Freeze()
	s.send("Enter", "Esc", "a", "?")
	s.drain()
	link.Thaw()
	u.Contains(spineOf(s.read()), "box / default", "ssh", "● running")
	u.Contains(footerOf(s.resize(60, 16)), "x disconnect")
	u.Contains(footerOf(s.resize(80, 24)), "x disconnect")
	u.Contains(s.press("d"), "PASS")
	u.Contains(s.press("p"), "Setup: box/default", "locked")
	u.Equal("the bottom borders", strconv.Itoa(strings.Count(s.read(), "╰")), "1")
	s.press("Esc", "l")
	s.await("ready, as pid")

	link.Freeze()
	link.Cut()
	screen := s.await("degraded", "the link to box was lost")
	u.Until("it is unreachable", func() bool {
		link.Cut()
		screen = s.read()
		return strings.Contains(spineOf(screen), "unreachable")
	})
	u.Contains(screen, "Lens: All")
	u.Lacks(spineOf(screen), "running")
	screen = s.press("1")
	u.Contains(footerOf(screen), "Enter retry", "x disconnect")
	u.Lacks(screen, "● running", "● ready")
	link.Thaw()
	s.await("ssh │ ● running")

	before := u.Status("owner.pid", "--machine", "box")
	u.Contains(s.press("x"), "Launcher", "left as it is")
	u.Equal("the Guardian", u.Status("owner.pid", "--machine", "box"), before)
	s.await("› box/default ● running")
	u.Contains(s.press("Enter", "r"), "Restart box/default?")
	s.press("y")
	u.Lacks(u.Status("owner.pid", "--machine", "box")+".", before+".")
	s.await("ssh │ ● running")
	u.Contains(s.press("X"), "Stop box/default?", "ssh box")
	u.Contains(s.press("y"), "Launcher")
	u.WantClass("absent", "--machine", "box")
}

func TestWorkbenchDetachesFromAStartThatHangs(t *testing.T) {
	u := newUser(t)
	_, link := u.addMachine("box")
	s := u.sit(workbench.Launch{})
	s.await("box/default ○ stopped")
	u.Contains(s.press("Down"), "Start box/default")
	link.Freeze()
	defer link.Cut()
	s.send("Enter", "q")
	u.Until("the workbench has ended", func() bool {
		select {
		case <-s.left:
			return true
		default:
			return false
		}
	})
}

func TestWorkbenchLetsARefreshThatHangsBeGivenUp(t *testing.T) {
	u := newUser(t)
	box, link := u.addMachine("box")
	authorized := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	s := u.sit(workbench.Launch{})
	s.await("box × unauthorized")
	u.Write(box.AuthorizedKeysFile, authorized)
	link.Freeze()
	s.send("Down", "Enter")
	s.awaitBy(s.glance, "Refreshing box", "Esc give up")
	u.Lacks(s.press("Esc"), "Flight Recorder")
	link.Thaw()
	s.await("box/default ○ stopped")
}

func TestWorkbenchInARealTerminalOverSSH(t *testing.T) {
	u := newUser(t)
	result := u.Run()
	u.Equal("the status without a terminal", strconv.Itoa(result.Status), "2")
	u.Contains(result.Stderr, "needs a terminal", "alicectl status --all")

	u.addMachine("box")
	term := u.inTerminal("/bin/sh")
	modes := func() string {
		return strings.TrimSpace(term.tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}"))
	}
	term.run("export LANG=C.UTF-8; alicectl --machine box; echo status $?")
	term.await("Start box/default and connect")
	u.Equal("the modes", modes(), "1 1 0")
	term.press("", "Enter")
	u.Contains(term.await("Latency"), "box / default", "running")
	term.press("", "q")
	term.await("status 0")
	u.Equal("the modes after q", modes(), "0 0 1")
	u.WantClass("running", "--machine", "box")

	term.run(`TERM=dumb sh -c 'echo $$ >pid; exec alicectl'; echo signalled $?`)
	term.await("Launcher")
	pid, _ := strconv.Atoi(strings.TrimSpace(u.Read(u.Home + "/pid")))
	process, _ := proc.Find(pid)
	u.Signal(process, syscall.SIGTERM)
	term.await("signalled 0")
	u.Equal("the modes after a signal", modes(), "0 0 1")

	u.Write(u.Dir+"/root/config.json", "{")
	term.run("OPENALICE_SUPERVISOR_HOME=" + u.Dir + "/root alicectl --project lab; echo broken $?")
	u.Contains(term.await("broken 2"), "config.json")
}
