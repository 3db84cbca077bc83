//go:build linux

package interop

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/testuser"
)

// terminalEnviron opens a terminal in a new Workspace, and returns the environment of its shell.
func (w world) terminalEnviron() (environ proc.Environ) {
	w.t.Helper()
	id := testuser.Field(w.ask("POST", "/api/workspaces", `{"tag":"mine","template":"chat"}`), "workspace.id")
	w.ask("POST", "/api/workspaces/"+id+"/sessions/spawn", `{"agent":"shell"}`)
	w.Until("the terminal's shell runs", func() bool {
		return slices.ContainsFunc(proc.List(), func(p proc.Process) bool {
			environ = p.Environ()
			return p.Session == p.PID && environ.Get("AQ_WS_ID") == id && strings.HasPrefix(environ.Get("OPENALICE_HOME"), w.Home)
		})
	})
	return environ
}

// startBystander runs a user's own program, with Alice's command line of a checkout and the environment of a Workspace's terminal.
func (w world) startBystander() proc.Process {
	w.t.Helper()
	w.Write(w.Dir+"/mine/dist/main.js", "echo started; read line")
	cmd := w.Command("/bin/sh", "dist/main.js")
	cmd.Dir, cmd.Env = w.Dir+"/mine", w.terminalEnviron()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { input.Close() })
	job := w.StartCommand(cmd)
	job.Await("started")
	process, _ := proc.Find(job.Process.Pid)
	return process
}

func TestEveryOrphanIsEndedAndNoProcessOfTheUsers(t *testing.T) {
	for name, start := range map[string]func(w world, home string){
		"in its own session": func(w world, _ string) { w.Must("up") },
		"in a terminal's session": func(w world, home string) {
			w.startTheirs(home, "run")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReleaseWorld(t)
			w.Env = w.Env.With("OPENALICE_TRADING_MODE", "pro")
			home := w.quietHome(w.Home + "/.openalice")
			w.Write(home+"/data/config/connector-service.json", `{"enabled":true}`)
			start(w, home)
			w.Until("it runs", func() bool { return w.Must("status", "--json").Field("result.status.class") == "running" })
			connector := role{name: "connector"}
			w.Until("the Connector runs", func() bool { return len(w.running(connector)) == 1 })
			orphans := []proc.Process{w.only(aliceRole()), w.only(utaRole()), w.only(connector)}
			bystander := w.startBystander()
			guardian, _ := proc.Find(orphans[0].Parent)
			if leads := guardian.Session == guardian.PID; leads != (name == "in its own session") {
				t.Fatalf("the Guardian %s is in session %d", guardian, guardian.Session)
			}
			if err := guardian.Signal(syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			w.Until("the Guardian is dead", func() bool { return !guardian.Alive() })

			detail := w.Must("status", "--json").Field("result.status.detail")
			for _, orphan := range orphans {
				w.contains(detail, orphan.String())
			}
			w.Must("down")
			for _, orphan := range orphans {
				if orphan.Alive() {
					t.Errorf("%s is left", orphan)
				}
			}
			if !bystander.Alive() || strings.Contains(detail, bystander.String()) {
				t.Errorf("the user's %s was taken for an orphan: %s", bystander, detail)
			}
		})
	}
}

func TestTheDefaultProjectIsUsedOnceTheirCLIHasRunIt(t *testing.T) {
	w := newReleaseWorld(t)
	lab := w.Home + "/lab"
	w.Must("create", "alice-project", "--name", "lab", "--home", lab, "--yes")
	home := w.Home + "/.openalice"
	w.theirs(w.quietHome(lab), "up")
	w.theirs(home, "status")
	w.theirs(home, "down")
	w.want(w.Must("project", "list", "--json"), "projects.0.key", "default", "projects.0.unused", "true")
	w.want(w.Run("down", "--json"), "error.code", "ENOPROJECTNAMED")
	w.Must("down", "--project", "lab")

	w.want(w.theirs(home, "up"), "result.runtime.outcome", "started")
	w.want(w.theirs(home, "down"), "result.stopped", "true")
	w.want(w.Must("project", "list", "--json"), "projects.0.key", "default", "projects.0.unused", "")
}
