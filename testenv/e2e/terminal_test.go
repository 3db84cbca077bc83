package e2e

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
)

// terminal is a program running in a real terminal, which tmux provides.
type terminal struct {
	user
	socket string
}

func (u user) inTerminal(command ...string) terminal {
	u.t.Helper()
	term := terminal{u, u.Dir + "/tmux"}
	term.tmux(append([]string{"-f", "/dev/null", "new-session", "-d", "-x", "150", "-y", "50"}, command...)...)
	return term
}

func (t terminal) tmux(args ...string) string {
	t.t.Helper()
	result := t.StartCommand(t.Command(need.Program(t.t, "tmux"), append([]string{"-u", "-S", t.socket}, args...)...)).Finish()
	if result.Status != 0 {
		t.t.Fatalf("tmux %q: %+v", args, result)
	}
	return result.Stdout
}

// press types text, and then the named keys.
func (t terminal) press(text string, keys ...string) {
	t.t.Helper()
	t.tmux("send-keys", "-l", "--", text)
	t.tmux(append([]string{"send-keys"}, keys...)...)
}

// run gives the shell a command once the screen holds only its prompt,
// so that what is awaited next cannot be the output of an earlier command.
func (t terminal) run(command string) {
	t.t.Helper()
	t.press("clear", "Enter")
	t.Until("the screen is clear", func() bool { return len(strings.Fields(t.screen())) == 1 })
	t.press(command, "Enter")
}

func (t terminal) screen() string {
	t.t.Helper()
	return t.tmux("capture-pane", "-p", "-J")
}

// await returns the screen once it shows text.
func (t terminal) await(text string) (screen string) {
	t.t.Helper()
	defer func() {
		if t.t.Failed() {
			t.t.Log(screen)
		}
	}()
	t.Until("the screen shows "+text, func() bool {
		screen = t.screen()
		return strings.Contains(screen, text)
	})
	return screen
}

func TestCompletionInRealShells(t *testing.T) {
	t.Parallel()
	for name, shell := range map[string]struct {
		args []string
		load string
	}{
		"bash": {[]string{"--norc", "--noprofile"}, "source <(alicectl completion bash)"},
		"zsh":  {[]string{"-f"}, "autoload -U compinit; compinit -u -D; source <(alicectl completion zsh)"},
		"fish": {[]string{"--no-config"}, "alicectl completion fish | source"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			program := need.Program(t, name)
			_, link := u.addMachine("buildbox")
			u.Must("machine", "rename", "buildbox", "--label", "Odd $(touch pwned)", "--yes")
			u.Must("create", "alice-project", "--name", "laboratory", "--home", "homedir", "--yes")
			u.AddHost("Host quarry\n")
			connections := link.Accepted()
			// fish would spend minutes on reading the system's manual pages.
			u.Write(u.Home+"/.local/share/fish/generated_completions/.keep", "")

			term := u.inTerminal(append([]string{program}, shell.args...)...)
			// The function shows the words that the shell makes of each completed line.
			show := `alicectl() { printf '<%s>' "$@"; echo; }`
			if name == "fish" {
				show = `function alicectl; printf '<%s>' $argv; echo; end`
			}
			term.press(shell.load+"; "+show+"; alicectl ready", "Enter")
			term.await("<ready>")
			for typed, want := range map[string]string{
				"resta":                    "<restart>",
				"--json machine ins":       "<--json><machine><inspect>",
				"up --take":                "<up><--takeover>",
				"up --provider buil":       "<up><--provider><builtin>",
				"down --project labo":      "<down><--project><laboratory>",
				"down --project=labo":      "<down><--project=laboratory>",
				"--machine Od":             "<--machine><Odd $(touch pwned)>",
				"machine add ada@qua":      "<machine><add><ada@quarry>",
				"project use local/la":     "<project><use><local/laboratory>",
				"config set healthP":       "<config><set><healthPath>",
				"status --home homed":      "<status><--home><homedir",
				"machine remove 'Odd $(to": "<machine><remove><Odd $(touch pwned)>",
			} {
				term.press("alicectl "+typed, "Tab", "Enter")
				term.await(want)
			}
			if exists(u.Home+"/pwned") || link.Accepted() != connections {
				t.Fatal("completion ran a label, or used the network")
			}
		})
	}
}

func TestQuestionsAreAskedOnATerminal(t *testing.T) {
	u := newUser(t)
	box := u.Machine(sshd.Options{})
	u.Write(box.KnownHostsFile, "")
	u.Write(u.SSHConfig, box.HostBlock("box", "StrictHostKeyChecking ask"))
	u.Fails(1, "EHOSTKEYUNKNOWN", words("machine add box --label box --yes"))

	term := u.inTerminal("/bin/sh")
	term.run("alicectl create alice-project")
	for _, step := range [][2]string{{"Key (", "lab"}, {"Product (", ""}, {"Home [~/.openalice-lab]", ""}, {"[Y/n]", ""}} {
		term.await(step[0])
		term.press(step[1], "Enter")
	}
	term.await("Make it the Default")

	term.run("alicectl project remove lab; echo status $?")
	term.await("Its home stays. [y/N]")
	term.press("", "Enter")
	term.await("Nothing was changed.\nstatus 0")

	// --yes never accepts a host key.
	term.run("alicectl machine add box --label box --yes")
	term.await(ssh.FingerprintSHA256(box.HostKey))
	term.press("yes", "Enter")
	term.await("See what is there")
	u.Contains(u.Read(box.KnownHostsFile), "ssh-ed25519")

	term.run("alicectl config set env.TOKEN -")
	term.await("Value:")
	term.press("hunter2", "Enter")
	u.Lacks(term.await("Set env.TOKEN"), "hunter2")

	// What was drawn while the machines answered is gone once the table is whole.
	term.run("alicectl status --all; echo status $?")
	screen := term.await("status 0")
	u.Equal("the headings on the screen", strconv.Itoa(strings.Count(screen, "MACHINE")), "1")
	u.Lacks(screen, "checking")
}
