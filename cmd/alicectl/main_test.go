package main

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/testuser"
)

var programs testuser.Programs //nolint:gochecknoglobals // built once, before any test

func TestMain(m *testing.M) { os.Exit(testuser.Main(&programs, m.Run)) }

// user is a seat with the assertions that the tests of this package share.
type user struct {
	*testuser.User
	t *testing.T
}

func newUser(t *testing.T) user {
	t.Helper()
	t.Parallel()
	return user{User: testuser.New(t, programs), t: t}
}

// defaultHome is a path in the home of the default project.
func (u user) defaultHome(path string) string {
	return strings.TrimSuffix(u.Home+"/.openalice/"+path, "/")
}

// status is one field of the status.
func (u user) status(field string, selectors ...string) string {
	u.t.Helper()
	return u.Must(append([]string{"status", "--json", "--wait", "30"}, selectors...)...).Field("result.status." + field)
}

func (u user) wantClass(class string, selectors ...string) {
	u.t.Helper()
	if got := u.status("class", selectors...); got != class {
		u.t.Fatalf("the class is %s, want %s: %s", got, class, u.status("detail", selectors...))
	}
}

// awaitClass uses the shortest wait, since it may be waiting for a Runtime that does not answer.
func (u user) awaitClass(class string, selectors ...string) {
	u.t.Helper()
	u.Until("the class is "+class, func() bool {
		return u.Must(append([]string{"status", "--json", "--wait", "1"}, selectors...)...).Field("result.status.class") == class
	})
}

// process is the live process whose pid is in a field of the status.
func (u user) process(field string, selectors ...string) proc.Process {
	u.t.Helper()
	pid, _ := strconv.Atoi(u.status(field, selectors...))
	process, found := proc.Find(pid)
	if !found {
		u.t.Fatalf("%s is %d, which is not running", field, pid)
	}
	return process
}

func (u user) signal(process proc.Process, signal syscall.Signal) {
	u.t.Helper()
	if err := process.Signal(signal); err != nil {
		u.t.Fatal(err)
	}
	switch signal {
	case syscall.SIGKILL:
		u.Until(process.String()+" is dead", func() bool { return !process.Alive() })
	case syscall.SIGSTOP:
		u.Until(process.String()+" is suspended", func() bool { now, _ := proc.Find(process.PID); return now.Suspended })
	}
}

// fails runs a command with --json, and checks its exit status, its code and words of its error.
func (u user) fails(status int, code string, args []string, words ...string) testuser.Result {
	u.t.Helper()
	result := u.Run(append([]string{"--json"}, args...)...)
	if result.Status != status || result.Field("error.code") != code || result.Stdout != "" {
		u.t.Fatalf("alicectl %q: want status %d and %s, got %+v", args, status, code, result)
	}
	u.contains(result.Field("error"), words...)
	return result
}

func (u user) contains(text string, words ...string) {
	u.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			u.t.Fatalf("want %q in:\n%s", word, text)
		}
	}
}

func (u user) lacks(text string, words ...string) {
	u.t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			u.t.Fatalf("do not want %q in:\n%s", word, text)
		}
	}
}

func (u user) equal(what, got, want string) {
	u.t.Helper()
	if got != want {
		u.t.Fatalf("%s is %q, want %q", what, got, want)
	}
}

func (u user) remove(path string) {
	u.t.Helper()
	if err := os.RemoveAll(path); err != nil {
		u.t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func words(line string) []string { return strings.Fields(line) }
