package testuser

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"alicectl/agent/proc"
)

// DefaultHome is a path in the home of the default project.
func (u *User) DefaultHome(path string) string {
	return strings.TrimSuffix(u.Home+"/.openalice/"+path, "/")
}

// Status is one field of the status.
func (u *User) Status(field string, selectors ...string) string {
	u.tb.Helper()
	return u.Must(append([]string{"status", "--json", "--wait", "30"}, selectors...)...).Field("result.status." + field)
}

// WantClass checks the class of a Runtime.
func (u *User) WantClass(class string, selectors ...string) {
	u.tb.Helper()
	if got := u.Status("class", selectors...); got != class {
		u.tb.Fatalf("the class is %s, want %s: %s", got, class, u.Status("detail", selectors...))
	}
}

// AwaitClass uses the shortest wait, since it may be waiting for a Runtime that does not answer.
func (u *User) AwaitClass(class string, selectors ...string) {
	u.tb.Helper()
	u.Until("the class is "+class, func() bool {
		return u.Must(append([]string{"status", "--json", "--wait", "1"}, selectors...)...).Field("result.status.class") == class
	})
}

// Process is the live process whose pid is in a field of the status.
func (u *User) Process(field string, selectors ...string) proc.Process {
	u.tb.Helper()
	pid, _ := strconv.Atoi(u.Status(field, selectors...))
	process, found := proc.Find(pid)
	if !found {
		u.tb.Fatalf("%s is %d, which is not running", field, pid)
	}
	return process
}

// Signal signals a process, and waits until a kill or a stop has taken effect.
func (u *User) Signal(process proc.Process, signal syscall.Signal) {
	u.tb.Helper()
	if err := process.Signal(signal); err != nil {
		u.tb.Fatalf("%v", err)
	}
	switch signal {
	case syscall.SIGKILL:
		u.Until(process.String()+" is dead", func() bool { return !process.Alive() })
	case syscall.SIGSTOP:
		u.Until(process.String()+" is suspended", func() bool { now, _ := proc.Find(process.PID); return now.Suspended })
	}
}

// Fails runs a command with --json, and checks its exit status, its code and words of its error.
func (u *User) Fails(status int, code string, args []string, words ...string) Result {
	u.tb.Helper()
	result := u.Run(append([]string{"--json"}, args...)...)
	if result.Status != status || result.Field("error.code") != code || result.Stdout != "" {
		u.tb.Fatalf("alicectl %q: want status %d and %s, got %+v", args, status, code, result)
	}
	u.Contains(result.Field("error"), words...)
	return result
}

// Contains checks that text has every one of the words.
func (u *User) Contains(text string, words ...string) {
	u.tb.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			u.tb.Fatalf("want %q in:\n%s", word, text)
		}
	}
}

// Lacks checks that text has none of the words.
func (u *User) Lacks(text string, words ...string) {
	u.tb.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			u.tb.Fatalf("do not want %q in:\n%s", word, text)
		}
	}
}

// Equal compares one value, which what names.
func (u *User) Equal(what, got, want string) {
	u.tb.Helper()
	if got != want {
		u.tb.Fatalf("%s is %q, want %q", what, got, want)
	}
}

// Remove removes a file or a tree.
func (u *User) Remove(path string) {
	u.tb.Helper()
	if err := os.RemoveAll(path); err != nil {
		u.tb.Fatalf("%v", err)
	}
}
