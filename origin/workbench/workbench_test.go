package workbench_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/workbench"
)

func TestWorkbenchTakesANewUserFromNothingToARunningProject(t *testing.T) {
	u := newUser(t)
	s := u.openWorkbench(workbench.Launch{})
	s.Await("Launcher", "not connected", "local/default ○ stopped", "Press a to add")
	u.Contains(s.Press("d"), "Cannot run Doctor: no project is connected")
	u.Contains(s.Press("/", "stop"), "not now: it is not running")

	u.Contains(s.Press("Esc", "n", "Not A Key", "Enter", "Enter"), "Flight Recorder", "failed", "try again")
	u.Contains(s.Press("Esc"), "Create an AliceProject", "Not A Key")
	s.Press("Ctrl-U")
	u.Contains(s.Paste("lab"), "Create an AliceProject", "lab")
	s.Press("Enter", "Enter")
	s.Await("› local/lab ○ stopped")
	u.Lacks(u.Must("project", "list", "--json").Stdout, `"project": "lab"`, `"project":"lab"`)

	screen := s.Press("Enter")
	u.Contains(headerOf(screen), "local / lab", "● running")
	u.Contains(screen, "Web UI", ".localhost:", "no agents, no trading", "╭ Trading")
	u.Equal("the Default", u.Status("aliceProject.key"), "lab")

	// Neither pasted text nor an Enter too many stops anything.
	u.Lacks(s.Paste("xy"), "Stop local/lab?")
	u.Contains(s.Press("x"), "Stop local/lab?")
	u.Contains(headerOf(s.Press("Enter")), "● running")
	u.Contains(s.Resize(40, 10), "too small")
	s.Press("x", "y")
	u.Contains(headerOf(s.Resize(80, 24)), "● running")

	screen = s.Press("x", "y")
	u.Contains(screen, "Launcher", "not connected")
	u.Lacks(screen, "● running")
	u.WantClass("absent")
}

func TestWorkbenchPagesShowTheProjectAndEscapeWhatItSays(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	u.Write(u.DefaultHome("data/inbox/entries.jsonl"), `{"id":"a","ts":1,"workspaceId":"w","comments":"older form"}`+"\n"+
		`{"id":"b","ts":2,"workspaceId":"w","body":"# 日本 \u001b[2J margins"}`+"\n")
	u.Write(u.DefaultHome("logs/server.log.1"), "ERROR broker refused password=hunter2\nWARN slow feed\n"+
		strings.Repeat("plain "+strings.Repeat("x", 400)+"\n", 80))
	s := u.openWorkbench(workbench.Launch{}, "OPENALICE_TUI_START_VIEW=home")
	s.Await("Review 2 unread")

	u.Contains(s.Press("Enter"), "Inbox (2)", `日本 \x1b[2J margins`, "older form")
	u.Contains(s.Press("Enter"), "Inbox (1)", "mark unread")
	u.Contains(u.Read(u.DefaultHome("data/inbox/read-state.json")), `"b"`)
	u.Contains(s.Press("Enter", "r"), "Inbox (2)")

	s.Press("l")
	s.Await("following", "ready, as pid")
	clipboard := func() (text string) {
		s.WhenIdle(func() { text = string(s.Screen.GetClipboardData()) })
		return text
	}
	u.Contains(s.Press("Home", "Y"), "paused", "the first 24 KiB")
	u.Equal("the size of the copy", strconv.Itoa(len(clipboard())), strconv.Itoa(24<<10))
	u.Contains(s.Press(" ", "f"), "following", "Lens: Attention", "slow feed", "broker refused")
	u.Lacks(s.Press("f", "y"), "slow feed", "hunter2")
	u.Contains(clipboard(), "broker refused")
	u.Lacks(s.Press("f", "s", "SLOW", "Enter"), "broker refused", "plain")
	u.Contains(s.Read(), "slow feed")

	u.Contains(s.Press("d"), "PASS", "Inspector")
	u.Contains(s.Press("/", "history", "Enter"), "up: started")
	for _, size := range [][2]int{{60, 16}, {80, 24}, {200, 60}} {
		s.Resize(size[0], size[1])
		for range 8 {
			u.Contains(headerOf(s.Press("Tab")), "local / default", "local │ ●")
		}
	}
	u.Contains(s.Click("Runtime", 0), "Connection events", "connected at")
	u.Contains(s.Click("Help", 20), "connected at")

	u.Must("down")
	s.Await("Launcher", "local/default ○ stopped")
}

func TestWorkbenchSetupShowsSourcesAndKeepsLocks(t *testing.T) {
	u := newUser(t)
	u.Must("create", "alice-project", "--name", "lab", "--home", "lab", "--yes")
	u.Must("config", "set", "--project", "lab", "env.TOKEN", "hunter2")
	port := u.FreePort()
	number, _ := strconv.Atoi(port)
	s := u.openWorkbench(workbench.Launch{Selectors: origin.Selectors{Project: "lab"}, Overrides: api.Overrides{Port: number}})
	s.Await("› local/lab ○ stopped")
	u.Contains(s.Press("i", "Enter"), "Read-only", "Cannot start")

	screen := s.Press("Esc", "p")
	u.Contains(screen, "Setup: local/lab", port, "flag, locked")
	screen = s.Press("End")
	u.Contains(screen, "env.TOKEN", "(hidden)")
	u.Lacks(screen, "hunter2")
	s.Press("Home")
	u.Contains(s.Press("Down", "Enter"), "Cannot edit: it is set by --port")
	s.Press("Down", "Down", "Enter", "false", "Enter")
	s.Await("updateChecks false project")
	s.Press("i")
	s.Await("updateChecks true default")
	u.Lacks(s.Press("End", "Enter", "swordfish"), "swordfish")
	s.Press("Esc", "Tab", "Down", "Down", "Down", "Enter", "false", "Enter", "Tab")
	s.Await("Setup: local/lab", "updateChecks false machine")

	s.Press("Esc")
	s.Await("› local/lab ○ stopped")
	u.Contains(s.Press("Enter", "p", "Enter"), "while the Runtime is active")
	u.Contains(u.Status("endpoints.web", "--project", "lab"), port)
	u.Equal("the Default", u.Status("aliceProject.key"), "default")
}

func TestWorkbenchNeverSlipsToAnotherProject(t *testing.T) {
	u := newUser(t)
	for _, key := range []string{"alpha", "beta"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
	}
	s := u.openWorkbench(workbench.Launch{})
	s.Await("local/beta ○ stopped")
	u.Contains(s.Click("local/beta", 0), "Start local/beta")
	s.Press("Enter", "3", "Up")
	s.Await("› local/alpha ○ stopped")
	u.Contains(headerOf(s.Press("Enter")), "local / alpha")
	u.Contains(s.Press("3"), "› local/alpha")
	u.WantClass("running", "--project", "beta")
	// Among the machines, a key is about the highlighted project, and not the connected one.
	u.Contains(s.Press("Down", "x"), "Stop local/beta?")
	u.Contains(headerOf(s.Press("y")), "local / alpha", "● running")
	u.WantClass("absent", "--project", "beta")
	u.Lacks(s.Press("f", "bet"), "local/alpha")
	s.Press("Esc")
	u.Must("project", "remove", "beta", "--yes")
	s.Await("› local/beta ▲ not listed")
	u.Contains(s.Press("Enter", "s"), "Cannot start")

	unregistered := u.openWorkbench(workbench.Launch{Selectors: origin.Selectors{Home: u.Home + "/elsewhere"}})
	unregistered.Await("State ○ stopped", "/elsewhere")
	u.Contains(headerOf(unregistered.Press("Enter")), "● running")
	u.WantClass("running", "--home", u.Home+"/elsewhere")
	u.WantClass("absent", "--project", "default")
}

func TestWorkbenchRecoversFromABrokenConfiguration(t *testing.T) {
	u := newUser(t)
	file := u.Dir + "/root/config.json"
	u.Write(file, "{")
	before := u.Snapshot(u.Home)
	s := u.openWorkbench(workbench.Launch{}, "OPENALICE_SUPERVISOR_HOME="+u.Dir+"/root")
	u.Contains(s.Press("s", "p", "i", "n", "Enter"), "Config recovery", "config.json", "still cannot be used")
	u.Equal("the user's files", u.Snapshot(u.Home), before)
	u.Equal("the configuration", u.Read(file), "{")
	u.Remove(file)
	u.Contains(s.Press("Enter"), "Launcher")
}

func TestWorkbenchObeysTheTerminalSwitches(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"TERM=xterm": "painted coloured mouse greeting", "NO_COLOR=1": "mouse greeting", "TERM=dumb": "mouse greeting",
		"OPENALICE_TUI_COLOR=0": "mouse greeting", "OPENALICE_TUI_DARK_CANVAS=0": "coloured mouse greeting",
		"OPENALICE_TUI_MOUSE=0": "painted coloured greeting", "OPENALICE_TUI_BOOT=0": "painted coloured mouse",
	} {
		t.Run(setting, func(t *testing.T) {
			u := newUser(t)
			s := u.openWorkbench(workbench.Launch{}, setting, "OPENALICE_TUI_MOTION=0")
			greeting := strings.Contains(s.Read(), "in one place")
			s.Await("○ stopped")
			painted, coloured := true, false
			s.WhenIdle(func() {
				cells, _, _ := s.Screen.GetContents()
				for _, cell := range cells {
					ink, ground, _ := cell.Style.Decompose()
					painted = painted && ground != tcell.ColorDefault
					coloured = coloured || ink != tcell.ColorDefault || ground != tcell.ColorDefault
				}
			})
			mouse := strings.Contains(s.Click("Help", 0), "Keys on Launcher")
			for word, got := range map[string]bool{"painted": painted, "coloured": coloured, "mouse": mouse, "greeting": greeting} {
				if got != strings.Contains(want, word) {
					t.Errorf("%s is %v", word, got)
				}
			}
		})
	}
}
