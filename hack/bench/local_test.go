package bench

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"alicectl/agent/logs"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// usualProjects is how many a machine has registered.
const usualProjects = 5

func (t trial) createProjects(u *testuser.User, selectors ...string) {
	for i := range usualProjects*t.scale - 1 {
		key := fmt.Sprint("p", i)
		u.Must(append([]string{"create", "alice-project", "--yes", "--name", key, "--home", "~/" + key}, selectors...)...)
	}
}

// openalice is the arguments with which env runs OpenAlice's own CLI, or nil. It is only asked to read, and for no update.
func (t trial) openalice(u *testuser.User, args ...string) []string {
	reference := os.Getenv("OPENALICE_REFERENCE")
	if reference == "" {
		return nil
	}
	// A CLI that knows only the older schemas needs a root of its own.
	return slices.Concat(
		[]string{
			"OPENALICE_NO_UPDATE_CHECK=1", "OPENALICE_SUPERVISOR_HOME=" + u.Dir + "/theirs", need.Program(t, "node"),
			reference + "/packages/cli/bin/openalice.ts",
		},
		args, []string{"--home", u.Home + "/.openalice"})
}

func localCommands(t trial) {
	u := t.newUser()
	t.createProjects(u)
	var up, down, status, version series
	for range 15 {
		t.run(&up, u, "alicectl", "up")
		t.run(&down, u, "alicectl", "down")
	}
	u.Must("up")
	for range 200 {
		t.run(&status, u, "alicectl", "status", "--json")
		t.run(&version, u, "alicectl", "version")
	}
	what := t.sized("`status --json`, %d projects", usualProjects)
	memory := t.peakMemory(new(series), u, "alicectl", "status", "--json")
	t.versus(what, &status, "`alicectl version`", &version, new(2.0))
	t.within(what+": memory", memory, 20)
	if cli := t.openalice(u, "status", "--json"); cli != nil {
		var theirs series
		var theirMemory figure
		for range 9 {
			theirMemory = t.peakMemory(&theirs, u, "env", cli...)
		}
		t.versus(what, &status, "`openalice`", &theirs, nil)
		t.note(row{what: what + ": memory", ours: memory, peer: "`openalice`", theirs: theirMemory})
	}
	t.within(t.sized("built-in `up`, %d projects", usualProjects), up.median(), 200)
	t.within(t.sized("built-in `down`, %d projects", usualProjects), down.median(), 200)

	if t.isUsual() {
		t.agentSizes(u)
	}
}

func (t trial) agentSizes(u *testuser.User) {
	for _, platform := range []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"} {
		info, err := os.Stat(u.Programs.Path("alice-agent-" + platform))
		if err != nil {
			t.Fatalf("run make agents first: %v", err)
		}
		t.within("size of the agent for "+platform, figure{float64(info.Size()) / 1e6, "MB"}, 15)
	}
}

// largeLog judges by the bytes that a command reads, since two equal times differ by chance.
func largeLog(t trial) {
	const line = `{"ts":"2026-01-02T03:04:05.319Z","level":"info","msg":"pool.session_created","scope":"pool","total":1}` + "\n"
	text := strings.Repeat(line, (1<<20)/len(line))
	withLog := func(size int64) *testuser.User {
		u := t.newUser()
		path := logs.Path(u.Home + "/.openalice")
		u.Write(path, "")
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			defer file.Close()
			_, err = file.WriteAt([]byte(text), size-int64(len(text))) // what is before it is a hole
		}
		if err != nil {
			t.Fatal(err)
		}
		return u
	}
	// A shell is charged with the reading of a child that it has waited for.
	kibRead := func(u *testuser.User) figure {
		t.run(new(series), u, "sh", "-c", "alicectl logs >/dev/null && cat /proc/$$/io >io; :")
		return figure{math.Round(t.numberIn(u.Home+"/io", "rchar:") / 1024), "KiB"}
	}
	small, large := withLog(1<<20), withLog(int64(t.scale)<<30)
	var ours, ofSmall, theirs series
	for range 50 {
		if shown := t.run(&ours, large, "alicectl", "logs"); !strings.Contains(shown, "pool.session_created") {
			t.Fatalf("the log was not shown: %.300s", shown)
		}
		t.run(&ofSmall, small, "alicectl", "logs")
	}
	what := t.sized("`logs`, %d GiB", 1)
	t.versus(what, &ours, "1 MiB", &ofSmall, nil)
	t.note(row{what: what + ": read", ours: kibRead(large), peer: "1 MiB", theirs: kibRead(small), most: new(1.0)})
	if cli := t.openalice(large, "logs"); cli != nil {
		for range 9 {
			t.run(&theirs, large, "env", cli...)
		}
		t.versus(what, &ours, "`openalice`", &theirs, nil)
	}
}
