package bench

import (
	"os/exec"
	"slices"

	"github.com/creack/pty"

	"alicectl/testenv/testuser"
)

// echoer is a program that returns each byte that it gets on a raw terminal, once it has said that it is ready.
const echoer = "stty raw -echo; echo ready; exec cat"

// shellEcho times a key from one terminal to the program at the far end and back. It has no larger size.
func shellEcho(t trial) {
	if !t.isUsual() {
		return
	}
	u := t.newUser()
	t.distantServer(u)
	u.Must("project", "create", "far/echo", "--yes")
	ours := []string{"alicectl", "shell", "far/echo", "--", "sh", "-c", echoer}
	ways := []struct {
		name    string
		command []string
	}{
		{"`ssh`", []string{"ssh", "-F", u.SSHConfig, "-t", "far", echoer}},
		{"", ours},
		{", by the ssh program", slices.Concat([]string{"env", "ALICECTL_SSH=system"}, ours)},
		{", on a kept link", slices.Concat([]string{"env", "ALICECTL_KEEP=10m"}, ours)},
	}
	screens, echoes := make([]*bigScreen, len(ways)), make([]series, len(ways))
	for i, way := range ways {
		screens[i] = t.openTerminal(u, u.Command(way.command[0], way.command[1:]...))
		screens[i].until("ready")
	}
	// They take turns, so that a busy moment of the machine falls on all alike.
	for range 61 {
		for i, screen := range screens {
			echoes[i].time(func() {
				screen.press("x")
				screen.until("x")
			})
		}
	}
	for i, way := range ways[1:] {
		what, echo := "an echo in `shell`, 50 ms"+way.name, &echoes[i+1]
		t.within(what+": more than in `ssh`", figure{echo.median().value - echoes[0].median().value, "ms"}, 2)
	}
}

// openTerminal runs a command in a pseudo-terminal until the trial ends.
func (t trial) openTerminal(u *testuser.User, command *exec.Cmd) *bigScreen {
	t.Helper()
	command.Env = u.Env.With("TERM", "xterm-256color")
	tty, err := pty.Start(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		tty.Close()
		_ = command.Wait() // it has been hung up on
	})
	return &bigScreen{t: t, command: command, tty: tty}
}
