package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func (u user) appendTo(path, text string) {
	u.t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		u.t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		u.t.Fatal(err)
	}
}

func TestLogsAreBoundedRedactedAndFiltered(t *testing.T) {
	forEachMachine(t, func(u user, home string) {
		u.Equal("an empty log", u.Must("logs", "--json").Field("result.logs.entries"), "[]")
		u.Write(home+"/logs/server.log.1", "older\n")
		u.Write(home+"/logs/server.log",
			"[uta] listening\n"+`{"level":"warn","scope":"pool","msg":"slow","apiKey":"hunter2hunter2"}`+"\nclear \x1b[2J\n")

		all := u.Must("logs")
		u.Contains(all.Stdout, "4 lines from 2 files", "\nolder\n[uta] listening\n", "[REDACTED]", `clear \x1b[2J`)
		u.Lacks(all.Stdout, "hunter2", "\x1b")
		for line, want := range map[string]string{
			"--lines 1": `server.log`, "--level warn": "server.log warn pool", "--component UTA": "server.log uta",
			"--grep ^old": "server.log.1", "--grep hunter2": "",
		} {
			u.Equal(line, rows(u.Must(words("logs --json "+line)...), "result.logs.entries", "file", "level", "component"), want)
		}
		u.Fails(2, "EUSAGE", words("logs --lines 0"))
		u.Fails(2, "EUSAGE", words("logs --grep ("))

		u.Link(u.Dir, home+"/logs")
		u.Fails(1, "EUNSAFELOGPATH", words("logs"))
	})
}

func TestFollowingLosesAndDoublesNoLine(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	u.Must("project", "use", "box/default")
	log := box.Home + "/.openalice/logs/server.log"
	var want strings.Builder
	write := func(stage string) string {
		var last string
		for i := range 50 {
			last = fmt.Sprintf("line %d %s\n", i, stage)
			u.appendTo(log, last)
			want.WriteString(last)
		}
		return last
	}
	u.Write(log, "")
	last := write("before")
	follow := u.Start("logs", "-f", "--grep", "^line")
	follow.Await(last)

	u.Must("up", "--port", u.FreePort())
	u.Must("restart")
	follow.Await(write("after a restart"))

	link.Freeze()
	write("while frozen")
	if err := os.Rename(log, log+".1"); err != nil {
		t.Fatal(err)
	}
	last = write("after a rotation")
	link.Cut()
	link.Thaw()
	follow.Await(last)

	_ = follow.Process.Signal(syscall.SIGINT)
	result := follow.Finish()
	u.Equal("the lines", result.Stdout, want.String())
	u.Contains(result.Stderr, "trying box again", "box answers again")
	u.Equal("the exit status", fmt.Sprint(result.Status), "0")
}

func TestLogsOfTheWholeFleet(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	_, dead := u.AddMachine("dead")
	dead.Close()
	u.Write(u.DefaultHome("logs/server.log"), "here\n")
	u.Write(box.Home+"/.openalice/logs/server.log", "there\n")

	all := u.Must("logs", "--all")
	u.Equal("the lines", all.Stdout, "local/default | here\nbox/default | there\n")
	u.Contains(all.Stderr, "dead: ")

	follow := u.Start("logs", "--all", "-f", "--json")
	follow.Await(`"text":"there"`)
	u.appendTo(box.Home+"/.openalice/logs/server.log", "later\n")
	follow.Await(`{"machine":"box","project":"default","file":"server.log","text":"later"}`)
	follow.Await(`{"machine":"dead","warning":"not followed until it answers`)
	_ = follow.Process.Signal(syscall.SIGINT)
	follow.Finish()
}

func TestFollowingEndsWhenItsReaderDoes(t *testing.T) {
	u := newUser(t)
	log := u.DefaultHome("logs/server.log")
	u.Write(log, "first\n")
	pipeline := u.StartCommand(u.Command("sh", "-c", "{ alicectl logs -f; echo status $? >&2; } | head -1"))
	u.Until("it has ended", func() bool {
		u.appendTo(log, "more\n")
		return pipeline.SoFar().Stderr != ""
	})
	u.Equal("the output", fmt.Sprint(pipeline.Finish()), "{first\n status 0\n 0}")
}
