package e2e

import (
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// shellProject makes a project on this machine or behind a transport, and returns its name and its home.
func (u user) shellProject(way string) (name, home string) {
	u.t.Helper()
	name, home = "local/lab", u.Home+"/lab"
	if way != "local" {
		box, _ := u.AddMachine("box")
		name, home = "box/lab", box.Home+"/lab"
	}
	u.Must("project", "create", name, "--home", home, "--yes")
	return name, home
}

// pidIn waits for a file that holds a pid, and returns that process.
func (u user) pidIn(path string) (process proc.Process) {
	u.t.Helper()
	u.Until(path+" names a process", func() (found bool) {
		text, _ := os.ReadFile(path)
		pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		process, found = proc.Find(pid)
		return pid > 0 && found
	})
	return process
}

func TestShellBehavesAsSSHOverEveryTransport(t *testing.T) {
	need.Time(t)
	t.Parallel()
	for _, way := range []string{"local", "ssh", "system", "kept"} {
		t.Run(way, func(t *testing.T) {
			u := newUser(t)
			switch way {
			case "system":
				need.Program(t, "ssh")
				u.Env = u.Env.With("ALICECTL_SSH", "system")
			case "kept":
				u.Env = u.Env.With("ALICECTL_KEEP", "10m")
			}
			name, home := u.shellProject(way)
			u.shellOnPipes(name, home)
			u.shellUnderSignals(name, home)
			u.shellOnATerminal(name, home)
		})
	}
}

func (u user) shellOnPipes(name, home string) {
	got := u.Run("shell", name, "--", "sh", "-c", `pwd; printf '<%s>' "$@"; echo oops >&2; test -t 1 || exit 7`, "sh",
		"$(touch pwned)", "", "a b", "--json", "\xff")
	if want := (testuser.Result{Stdout: home + "\n<$(touch pwned)><><a b><--json><\xff>", Stderr: "oops\n", Status: 7}); got != want {
		u.t.Fatalf("got %+v, want %+v", got, want)
	}

	// More than a window, in both directions at once.
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	if u.piped(string(noise), "shell", name, "--", "cat").Stdout != string(noise) {
		u.t.Fatal("the bytes changed on their way through cat")
	}
	pipeline := u.StartCommand(u.Command("sh", "-c", `alicectl shell "$0" -- yes | head -1`, name)).Finish()
	u.Equal("what head saw", pipeline.Stdout+pipeline.Stderr, "y\n")
}

func (u user) shellUnderSignals(name, home string) {
	// The command reads none of its endless input, which must not keep the signal from it.
	zeros, err := os.Open("/dev/zero")
	u.check(err)
	defer zeros.Close()
	command := u.Command("alicectl", "shell", name, "--", "sh", "-c", `trap 'echo caught; exit 3' TERM; echo ready; sleep 90 & wait`)
	command.Stdin = zeros
	job := u.StartCommand(command)
	job.Await("ready")
	u.check(job.Process.Signal(syscall.SIGTERM))
	if got := job.Finish(); got.Status != 3 || got.Stdout != "ready\ncaught\n" {
		u.t.Fatalf("after SIGTERM: %+v", got)
	}

	job = u.Start("shell", name, "--", "sh", "-c", `echo $$ >pid; echo ready; exec sleep 900`)
	job.Await("ready")
	sleeper := u.pidIn(home + "/pid")
	u.check(job.Process.Signal(syscall.SIGHUP))
	u.Equal("the status after SIGHUP", strconv.Itoa(job.Finish().Status), "129")
	u.Until("the command is hung up on", func() bool { return !sleeper.Alive() })
}

func (u user) shellOnATerminal(name, home string) {
	term := u.InTerminal("/bin/sh")
	term.Run("stty erase '^H'; stty -g >before; alicectl shell " + name + "; echo status $?; stty -g | cmp - before && echo res''tored")
	term.Press(`echo "in $PWD of $ALICECTL_SHELL, $(stty size), $(stty -a | grep -o ' erase = ..')"`, "Enter")
	term.Await("in " + home + " of lab, 50 150,  erase = ^H")
	term.Press(`sh -c 'trap "stty size" WINCH; echo wait""ing; while sleep 0.1; do :; done'`, "Enter")
	term.Await("waiting")
	term.Tmux("resize-window", "-x", "120", "-y", "40")
	term.Await("40 120")
	term.Tmux("send-keys", "C-c")
	// A job that keeps the terminal open does not keep the session, and the last output is not lost.
	term.Press(`echo after $?; sleep 900 & seq 3000; exit 5`, "Enter")
	term.Await("status 5\nrestored")
	u.Contains(term.Screen(), "3000\n")
}

func TestShellHasTheRuntimesSettingsAndKeepsThemFromOtherProjects(t *testing.T) {
	u := newUser(t)
	name, home := u.shellProject("local")
	u.Write(u.Dir+"/agents/claude", "#!/bin/sh\necho \"claude in $PWD with $API_KEY as $AQ_WS_ID\"\n")
	u.Must("config", "set", "--project", name, "path", u.Dir+"/agents")
	u.Must("config", "set", "--project", name, "env.API_KEY", "hunter2")
	u.Equal("a program of the path setting", u.Must("shell", name, "--", "claude").Stdout, "claude in "+home+" with hunter2 as \n")

	desk := home + "/workspaces/workspaces/w1"
	u.Write(desk+"/README.md", "")
	u.Write(home+"/workspaces/workspaces.json", `{"version":1,"workspaces":[{"id":"w1","tag":"desk","dir":"`+desk+`"}]}`)
	u.Equal("in a Workspace", u.Must("shell", "lab", "--workspace", "desk", "--", "claude").Stdout, "claude in "+desk+" with hunter2 as w1\n")

	for line, want := range map[string]struct {
		status int
		words  string
	}{
		"shell lab --workspace dsk -- pwd": {255, "the project has desk"},
		"shell lab -- nowhere":             {127, "ENOPROGRAM"},
		"shell lab -- ls|wc":               {127, "sh -c"},
		"shell lab -- ./workspaces":        {126, "ENOTRUNNABLE"},
		"shell lab -- /etc/passwd":         {126, "chmod +x"},
		"shell claude":                     {255, "goes after --"},
		"shell lab ls -l":                  {2, "goes after --"},
		"shell -- pwd":                     {255, "does not exist until"},
	} {
		if got := u.Run(words(line)...); got.Status != want.status || !strings.Contains(got.Stderr, want.words) || got.Stdout != "" {
			t.Errorf("%s: %+v", line, got)
		}
	}
	u.Equal("the status of a killed program", strconv.Itoa(u.Run("shell", "lab", "--", "sh", "-c", "kill -9 $$").Status), "137")
	u.Contains(u.piped("typed", "shell", "lab", "--tty", "--", "sh", "-c", "cat; tty").Stdout, "typed/dev/")

	// Another project that is started from the shell gets none of this one's settings.
	u.Must("project", "create", "other", "--yes")
	u.Must("shell", "lab", "--", "alicectl", "up", "--home", u.Home+"/.openalice-other")
	u.Equal("the other project's API_KEY", u.Process("owner.pid", "other").Environ().Get("API_KEY"), "")

	// A variable outranks OpenAlice's own file, so a retired copy's must not reach an openalice that is typed here.
	u.Must("config", "set", "--project", name, "env.OPENALICE_TRADING_MODE", "pro")
	u.Must("config", "set", "--project", name, "retired", "true")
	u.Equal("a retired project's mode", u.Must("shell", name, "--", "printenv", "OPENALICE_TRADING_MODE").Stdout, "lite\n")
}

func TestALostLinkEndsTheShellAndItsCommand(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.Must("project", "create", "box/lab", "--yes")
	job := u.Start("shell", "box/lab", "--", "sh", "-c", `echo $$ >pid; echo ready; exec sleep 900`)
	job.Await("ready")
	sleeper := u.pidIn(box.Home + "/.openalice-lab/pid")
	link.Cut()
	if got := job.Finish(); got.Status != 255 || !strings.Contains(got.Stderr, "ELINKLOST") {
		t.Fatalf("%+v", got)
	}
	u.Until("the command is hung up on", func() bool { return !sleeper.Alive() })
}

func TestTheWorkbenchOpensAShellAndComesBack(t *testing.T) {
	u := newUser(t)
	name, home := u.shellProject("ssh")
	u.Must("up", name)
	term := u.InTerminal("alicectl", "tui", name)
	term.Await("Components")
	for _, leave := range []string{"exit 4", "~."} {
		term.Tmux("send-keys", "!")
		term.Await("return to the workbench")
		term.Press(`echo "in $PWD"; clear; echo "still in $PWD"`, "Enter")
		term.Await("still in " + home)
		term.Press(leave)
		if leave == "~." {
			term.Await("Left the shell")
			break
		}
		term.Tmux("send-keys", "Enter")
		term.Await("ended with status 4")
		// The very next key is the workbench's again.
		term.Tmux("send-keys", "7")
		term.Await("started")
	}
	u.WantClass("running", name)
}
