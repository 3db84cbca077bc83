package bench

import (
	"fmt"
	"math"
	"os"
	"strings"

	"alicectl/agent/logs"
	"alicectl/testenv/testuser"
)

// usualProjects is how many a machine has registered.
const usualProjects = 5

const nativeCLI = "`openalice`"

func (t trial) createProjects(u *testuser.User, selectors ...string) {
	for i := range usualProjects*t.scale - 1 {
		key := fmt.Sprint("p", i)
		u.Must(append([]string{"create", "alice-project", "--yes", "--name", key, "--home", "~/" + key}, selectors...)...)
	}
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
	t.within(t.sized("built-in `up`, %d projects", usualProjects), up.median(), 200)
	t.within(t.sized("built-in `down`, %d projects", usualProjects), down.median(), 200)

	if t.isUsual() {
		t.agentSizes(u)
	}
}

// besideOpenAlice has both CLIs take turns with one project of the real OpenAlice, in pro.
func besideOpenAlice(t trial) {
	if !t.isUsual() {
		t.Skip("both CLIs have one project")
	}
	u := t.newUser()
	t.startTrader(u, usualAccounts)
	type times struct {
		up, status, down series
		memory           figure
	}
	var ours, theirs times
	u.Must("down")
	for range 5 {
		for _, cli := range []struct {
			program string
			*times
		}{{"alicectl", &ours}, {"openalice", &theirs}} {
			t.run(&cli.up, u, cli.program, "up")
			u.Until("trading is ready", func() bool { return u.Status("trading.state") == "ready" })
			for range 10 {
				u.Equal("the class", testuser.Field(t.run(&cli.status, u, cli.program, "status", "--json"), "result.status.class"), "running")
			}
			cli.memory = t.peakMemory(new(series), u, cli.program, "status", "--json")
			t.run(&cli.down, u, cli.program, "down")
		}
	}
	t.versus("`status` of the real OpenAlice", &ours.status, nativeCLI, &theirs.status, nil)
	t.note(row{what: "`status` of the real OpenAlice: memory", ours: ours.memory, peer: nativeCLI, theirs: theirs.memory})
	t.versus("`up` of the real OpenAlice", &ours.up, nativeCLI, &theirs.up, nil)
	t.versus("`down` of the real OpenAlice", &ours.down, nativeCLI, &theirs.down, nil)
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
	var ours, theirs series
	for range 50 {
		if shown := t.run(&ours, large, "alicectl", "logs"); !strings.Contains(shown, "pool.session_created") {
			t.Fatalf("the log was not shown: %.300s", shown)
		}
	}
	what := t.sized("`logs`, %d GiB", 1)
	t.note(row{what: what + ": read", ours: kibRead(large), peer: "1 MiB", theirs: kibRead(small), most: new(1.0)})
	t.installRelease(large)
	for range 9 {
		t.run(&theirs, large, "openalice", "logs")
	}
	t.versus(what, &ours, nativeCLI, &theirs, nil)
}
