package e2e

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
)

func TestCompletionInRealShells(t *testing.T) {
	need.Time(t)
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
			_, link := u.AddMachine("buildbox")
			u.Must("machine", "rename", "buildbox", "--label", "Odd $(touch pwned)", "--yes")
			u.Must("create", "alice-project", "--name", "laboratory", "--home", "homedir", "--yes")
			u.AddHost("Host quarry\n")
			connections := link.Accepted()
			// fish would spend minutes on reading the system's manual pages.
			u.Write(u.Home+"/.local/share/fish/generated_completions/.keep", "")

			term := u.InTerminal(append([]string{program}, shell.args...)...)
			// The function shows the words that the shell makes of each completed line.
			show := `alicectl() { printf '<%s>' "$@"; echo; }`
			if name == "fish" {
				show = `function alicectl; printf '<%s>' $argv; echo; end`
			}
			term.Press(shell.load+"; "+show+"; alicectl ready", "Enter")
			term.Await("<ready>")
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
				term.Press("alicectl "+typed, "Tab", "Enter")
				term.Await(want)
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

	term := u.InTerminal("/bin/sh")
	term.Run("alicectl create alice-project")
	for _, step := range [][2]string{{"Key (", "lab"}, {"Product (", ""}, {"Home [~/.openalice-lab]", ""}, {"[Y/n]", ""}} {
		term.Await(step[0])
		term.Press(step[1], "Enter")
	}
	term.Await("Make it the Default")

	term.Run("alicectl project remove lab; echo status $?")
	term.Await("Its home stays. [y/N]")
	term.Press("", "Enter")
	term.Await("Nothing was changed.\nstatus 0")

	// doctor only counts what has passed.
	term.Run("alicectl doctor lab; echo status $?")
	short := term.Await("status 0")
	u.Contains(short, "OpenAlice Doctor: stopped", " passed, ")
	u.Lacks(short, "[PASS]")
	term.Run("alicectl doctor lab --verbose")
	term.Await("[PASS] home.disk")

	// --yes never accepts a host key.
	term.Run("alicectl machine add box --label box --yes")
	term.Await(ssh.FingerprintSHA256(box.HostKey))
	term.Press("yes", "Enter")
	term.Await("See what is there")
	u.Contains(u.Read(box.KnownHostsFile), "ssh-ed25519")

	term.Run("alicectl config set env.TOKEN -")
	term.Await("Value:")
	term.Press("hunter2", "Enter")
	u.Lacks(term.Await("Set env.TOKEN"), "hunter2")

	// What was drawn while the machines answered is gone once the table is whole.
	term.Run("alicectl status --all; echo status $?")
	screen := term.Await("status 0")
	u.Equal("the headings on the screen", strconv.Itoa(strings.Count(screen, "MACHINE")), "1")
	u.Lacks(screen, "checking")
}
