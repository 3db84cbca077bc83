package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/testuser"
)

// serviceUser is a user who is never root, and whose systemd is a stand-in.
type serviceUser struct {
	user
	// state is the stand-in's directory.
	state string
}

// nobody is the account that takes root's place, since services refuse root.
const nobody = 65534

func newServiceUser(t *testing.T) serviceUser {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in plays systemd")
	}
	u := serviceUser{user: newUser(t)}
	u.state = filepath.Join(u.Dir, "systemd")
	u.Env = u.Env.With("STATE", u.state)
	u.Write(u.state+"/orders", "")
	u.Write(u.state+"/exits", "")
	u.Write(u.Dir+"/bin/systemctl", u.Read("testdata/service/systemctl"))
	u.Link("systemctl", u.Dir+"/bin/loginctl")
	t.Cleanup(func() {
		if journal, err := os.ReadFile(u.state + "/journal"); err == nil && t.Failed() {
			t.Logf("the service has said:\n%s", journal)
		}
	})
	return u
}

func (u serviceUser) Run(args ...string) testuser.Result {
	u.t.Helper()
	return u.Start(args...).Finish()
}

// Start gives all the seat's files to nobody, if the test is root's, and starts alicectl as their owner.
func (u serviceUser) Start(args ...string) *testuser.Job {
	u.t.Helper()
	cmd := u.Command("alicectl", args...)
	if os.Getuid() == 0 {
		_ = filepath.WalkDir(u.Dir, func(path string, _ os.DirEntry, _ error) error {
			_ = os.Lchown(path, nobody, nobody) // a running Runtime's files come and go, and are nobody's already
			return nil
		})
		if err := os.Chmod(string(u.Programs), 0o755); err != nil {
			u.t.Fatal(err)
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return u.StartCommand(cmd)
}

// exits runs a command, and checks its exit status and words of its output.
func (u serviceUser) exits(status int, line string, said ...string) testuser.Result {
	u.t.Helper()
	result := u.Run(words(line)...)
	if result.Status != status {
		journal, _ := os.ReadFile(u.state + "/journal")
		u.t.Fatalf("alicectl %s: want status %d, got %+v\nThe service said:\n%s", line, status, result, journal)
	}
	u.Contains(result.Stdout+result.Stderr, said...)
	return result
}

// install returns the unit's path.
func (u serviceUser) install(flags string) string {
	u.t.Helper()
	return u.exits(0, "service install --yes --json "+flags).Field("result.service.path")
}

func (u serviceUser) manager(verb, unit string) {
	u.t.Helper()
	cmd := u.Command("systemctl", "--user", verb, filepath.Base(unit))
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if err := cmd.Run(); err != nil {
		u.t.Fatal(err)
	}
}

// awaitFinalExit waits until the manager has given up on the service, which must have exited so.
func (u serviceUser) awaitFinalExit(status string) {
	u.t.Helper()
	u.Until("the service has ended", func() bool { return !exists(u.state + "/active") })
	exits := strings.Fields(u.Read(u.state + "/exits"))
	u.Equal("the service's last exit status", exits[len(exits)-1], status)
}

// awaitSupervised waits until a Runtime is ready under a process of the service, and returns the status.
func (u serviceUser) awaitSupervised(other func(testuser.Result) bool) (status testuser.Result) {
	u.t.Helper()
	u.Until("the service has a Runtime", func() bool {
		status = u.exits(0, "status --json --wait 30")
		return status.Field("result.status.class") == "running" && status.Field("result.service.pid") != "" && other(status)
	})
	return status
}
