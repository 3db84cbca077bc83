package testuser

import (
	"strings"

	"alicectl/testenv/need"
)

// Terminal is a program running in a real terminal, which tmux provides.
type Terminal struct {
	user   *User
	socket string
}

// InTerminal runs a command in a new terminal of 150x50.
func (u *User) InTerminal(command ...string) Terminal {
	u.tb.Helper()
	term := Terminal{u, u.Dir + "/tmux"}
	term.Tmux(append([]string{"-f", "/dev/null", "new-session", "-d", "-x", "150", "-y", "50"}, command...)...)
	return term
}

// Tmux runs a tmux command on the terminal, and returns its output.
func (t Terminal) Tmux(args ...string) string {
	t.user.tb.Helper()
	command := t.user.Command(need.Program(t.user.tb, "tmux"), append([]string{"-u", "-S", t.socket}, args...)...)
	result := t.user.StartCommand(command).Finish()
	if result.Status != 0 {
		t.user.tb.Fatalf("tmux %q: %+v", args, result)
	}
	return result.Stdout
}

// Press types text, and then the named keys.
func (t Terminal) Press(text string, keys ...string) {
	t.user.tb.Helper()
	t.Tmux("send-keys", "-l", "--", text)
	t.Tmux(append([]string{"send-keys"}, keys...)...)
}

// Run gives the shell a command once the screen holds only its prompt,
// so that what is awaited next cannot be the output of an earlier command.
func (t Terminal) Run(command string) {
	t.user.tb.Helper()
	t.Press("clear", "Enter")
	t.user.Until("the screen is clear", func() bool { return len(strings.Fields(t.Screen())) == 1 })
	t.Press(command, "Enter")
}

// Screen is the text that the terminal shows.
func (t Terminal) Screen() string {
	t.user.tb.Helper()
	return t.Tmux("capture-pane", "-p", "-J")
}

// Await returns the screen once it shows text.
func (t Terminal) Await(text string) (screen string) {
	t.user.tb.Helper()
	shown := eventually(func() bool {
		screen = t.Screen()
		return strings.Contains(screen, text)
	})
	if !shown {
		t.user.tb.Fatalf("the screen never showed %q:\n%s", text, screen)
	}
	return screen
}
