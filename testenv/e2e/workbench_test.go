package e2e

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
	s := u.sit(workbench.Launch{})
	s.await("Launcher", "not connected", "local/default ○ stopped", "Press a to add")
	u.Contains(s.press("d"), "Cannot run Doctor: no project is connected")
	u.Contains(s.press("/", "stop"), "not now: it is not running")

	u.Contains(s.press("Esc", "n", "Not A Key", "Enter", "Enter"), "Flight Recorder", "failed", "try again")
	u.Contains(s.press("Esc"), "Create an AliceProject", "Not A Key")
	s.press("Ctrl-U")
	u.Contains(s.paste("lab"), "Create an AliceProject", "lab")
	s.press("Enter", "Enter")
	s.await("› local/lab ○ stopped")
	u.Lacks(u.Must("project", "list", "--json").Stdout, `"project": "lab"`, `"project":"lab"`)

	screen := s.press("Enter")
	u.Contains(spineOf(screen), "local / lab", "● running")
	u.Contains(screen, "Web UI", ".localhost:", "no agents, no trading", "Latency")
	u.Equal("the Default", u.Status("aliceProject.key"), "lab")

	// Neither pasted text nor an Enter too many stops anything.
	u.Lacks(s.paste("xy"), "Stop local/lab?")
	u.Contains(s.press("x"), "Stop local/lab?")
	u.Contains(spineOf(s.press("Enter")), "● running")
	u.Contains(s.resize(40, 10), "too small")
	s.press("x", "y")
	u.Contains(spineOf(s.resize(80, 24)), "● running")

	screen = s.press("x", "y")
	u.Contains(screen, "Launcher", "not connected")
	u.Lacks(screen, "● running")
	u.WantClass("absent")
}

func TestWorkbenchPagesShowTheProjectAndEscapeWhatItSays(t *testing.T) {
	u := newUser(t)
	u.Must("up")
	u.Write(u.DefaultHome("data/inbox/entries.jsonl"), `{"id":"a","ts":1,"workspaceId":"w","comments":"older form"}`+"\n"+
		`{"id":"b","ts":2,"workspaceId":"w","body":"# 日本 \u001b[2J margins"}`+"\n")
	u.Write(u.DefaultHome("logs/server.log.1"), "ERROR broker refused password=hunter2\nWARN slow feed\n"+strings.Repeat("plain "+strings.Repeat("x", 400)+"\n", 80))
	s := u.sit(workbench.Launch{}, "OPENALICE_TUI_START_VIEW=home")
	s.await("Review 2 unread")

	u.Contains(s.press("Enter"), "Inbox (2)", `日本 \x1b[2J margins`, "older form")
	u.Contains(s.press("Enter"), "Inbox (1)", "mark unread")
	u.Contains(u.Read(u.DefaultHome("data/inbox/read-state.json")), `"b"`)
	u.Contains(s.press("Enter", "r"), "Inbox (2)")

	s.press("l")
	s.await("following", "ready, as pid")
	clipboard := func() (text string) {
		s.whenIdle(func() { text = string(s.screen.GetClipboardData()) })
		return text
	}
	u.Contains(s.press("Home", "Y"), "paused", "the first 24 KiB")
	u.Equal("the size of the copy", strconv.Itoa(len(clipboard())), strconv.Itoa(24<<10))
	u.Contains(s.press(" ", "f"), "following", "Lens: Attention", "slow feed", "broker refused")
	u.Lacks(s.press("f", "y"), "slow feed", "hunter2")
	u.Contains(clipboard(), "broker refused")
	u.Lacks(s.press("f", "s", "SLOW", "Enter"), "broker refused", "plain")
	u.Contains(s.read(), "slow feed")

	u.Contains(s.press("d"), "PASS", "Inspector")
	u.Contains(s.press("/", "history", "Enter"), "up: started")
	for _, size := range [][2]int{{60, 16}, {80, 24}, {200, 60}} {
		s.resize(size[0], size[1])
		for range 8 {
			u.Contains(spineOf(s.press("Tab")), "local / default", "local │ ●")
		}
	}
	u.Contains(s.click("Runtime", 0), "Connection events", "connected at")
	u.Contains(s.click("Help", 20), "connected at")

	u.Must("down")
	s.await("Launcher", "local/default ○ stopped")
}

func TestWorkbenchSetupShowsSourcesAndKeepsLocks(t *testing.T) {
	u := newUser(t)
	u.Must("create", "alice-project", "--name", "lab", "--home", "lab", "--yes")
	u.Must("config", "set", "--project", "lab", "env.TOKEN", "hunter2")
	port := u.FreePort()
	number, _ := strconv.Atoi(port)
	s := u.sit(workbench.Launch{Selectors: origin.Selectors{Project: "lab"}, Overrides: api.Overrides{Port: number}})
	s.await("› local/lab ○ stopped")
	u.Contains(s.press("i", "Enter"), "Read-only", "Cannot start")

	screen := s.press("Esc", "p")
	u.Contains(screen, "Setup: local/lab", port, "flag, locked")
	screen = s.press("End")
	u.Contains(screen, "env.TOKEN", "(hidden)")
	u.Lacks(screen, "hunter2")
	s.press("Home")
	u.Contains(s.press("Down", "Enter"), "Cannot edit: it is set by --port")
	s.press("Down", "Down", "Enter", "false", "Enter")
	s.await("updateChecks false project")
	s.press("i")
	s.await("updateChecks true default")
	u.Lacks(s.press("End", "Enter", "swordfish"), "swordfish")
	s.press("Esc", "Tab", "Down", "Down", "Down", "Enter", "false", "Enter", "Tab")
	s.await("Setup: local/lab", "updateChecks false machine")

	s.press("Esc")
	s.await("› local/lab ○ stopped")
	u.Contains(s.press("Enter", "p", "Enter"), "while the Runtime is active")
	u.Contains(u.Status("endpoints.web", "--project", "lab"), port)
	u.Equal("the Default", u.Status("aliceProject.key"), "default")
}

func TestWorkbenchNeverSlipsToAnotherProject(t *testing.T) {
	u := newUser(t)
	for _, key := range []string{"alpha", "beta"} {
		u.Must("create", "alice-project", "--name", key, "--home", key, "--yes")
	}
	s := u.sit(workbench.Launch{})
	s.await("local/beta ○ stopped")
	u.Contains(s.click("local/beta", 0), "Start local/beta")
	s.press("Enter", "3", "Up")
	s.await("› local/alpha ○ stopped")
	u.Contains(spineOf(s.press("Enter")), "local / alpha")
	u.Contains(s.press("3"), "› local/alpha")
	u.WantClass("running", "--project", "beta")
	// Among the machines, a key is about the highlighted project, and not the connected one.
	u.Contains(s.press("Down", "x"), "Stop local/beta?")
	u.Contains(spineOf(s.press("y")), "local / alpha", "● running")
	u.WantClass("absent", "--project", "beta")
	u.Lacks(s.press("f", "bet"), "local/alpha")
	s.press("Esc")
	u.Must("project", "remove", "beta", "--yes")
	s.await("› local/beta ▲ not listed")
	u.Contains(s.press("Enter", "s"), "Cannot start")

	unregistered := u.sit(workbench.Launch{Selectors: origin.Selectors{Home: u.Home + "/elsewhere"}})
	unregistered.await("State ○ stopped", "/elsewhere")
	u.Contains(spineOf(unregistered.press("Enter")), "● running")
	u.WantClass("running", "--home", u.Home+"/elsewhere")
	u.WantClass("absent", "--project", "default")
}

func TestWorkbenchRecoversFromABrokenConfiguration(t *testing.T) {
	u := newUser(t)
	file := u.Dir + "/root/config.json"
	u.Write(file, "{")
	before := u.Snapshot(u.Home)
	s := u.sit(workbench.Launch{}, "OPENALICE_SUPERVISOR_HOME="+u.Dir+"/root")
	u.Contains(s.press("s", "p", "i", "n", "Enter"), "Config recovery", "config.json", "still cannot be used")
	u.Equal("the user's files", u.Snapshot(u.Home), before)
	u.Equal("the configuration", u.Read(file), "{")
	u.Remove(file)
	u.Contains(s.press("Enter"), "Launcher")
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
			s := u.sit(workbench.Launch{}, setting, "OPENALICE_TUI_MOTION=0")
			greeting := strings.Contains(s.read(), "from one seat")
			s.await("○ stopped")
			painted, coloured := true, false
			s.whenIdle(func() {
				cells, _, _ := s.screen.GetContents()
				for _, cell := range cells {
					ink, ground, _ := cell.Style.Decompose()
					painted, coloured = painted && ground != tcell.ColorDefault, coloured || ink != tcell.ColorDefault || ground != tcell.ColorDefault
				}
			})
			mouse := strings.Contains(s.click("Help", 0), "Keys on Launcher")
			for word, got := range map[string]bool{"painted": painted, "coloured": coloured, "mouse": mouse, "greeting": greeting} {
				if got != strings.Contains(want, word) {
					t.Errorf("%s is %v", word, got)
				}
			}
		})
	}
}
