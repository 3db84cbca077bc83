package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"alicectl/testenv/need"
	"alicectl/testenv/sshd"
)

func TestARuntimeWhoseSocketWasSweptIsStillOurs(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(user){
		"builtin": func(user) {},
		"command": func(u user) { u.Must("config", "set", "--defaults", "command", "exec fakealice serve {port}") },
		"source":  func(u user) { u.Must("config", "set", "--defaults", "appDir", u.Checkout("app")) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			prepare(u)
			u.Must("create", "alice-project", "--name", "deep", "--home", u.Dir+"/"+strings.Repeat("deep/", 20)+"home", "--yes")
			u.Must("project", "use", "deep")
			sweep := func() (guardian string) {
				guardian = u.Status("owner.pid")
				u.check(os.RemoveAll(fmt.Sprint(u.Env.Get("TMPDIR"), "/openalice-guardian-", os.Getuid())))
				return guardian
			}
			u.Must("up", "--port", u.FreePort())
			first := sweep()
			status := u.Must("status", "--json")
			u.Equal("the class", status.Field("result.status.class"), "running")
			u.Equal("the provider", status.Field("result.status.provider.kind"), name)
			u.Equal("the owner", status.Field("result.status.owner.pid"), first)
			u.Equal("a pending restart", status.Field("result.status.pendingActivation"), "null")
			u.Equal("the outcome", u.Must("up", "--json").Field("result.runtime.outcome"), "already-running")
			u.Contains(u.Run("doctor").Stdout, "has been removed")

			u.Must("restart")
			u.Equal("the detail", u.Status("detail"), "")
			if sweep() == first {
				t.Fatal("the restart kept the Guardian")
			}
			u.Must("down")
			u.wantNothingLeft()
			u.Equal("the crash", u.Status("crash"), "")
		})
	}
}

func TestTheFleetCannotGetItsUserBlocked(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box := u.Machine(sshd.Options{Penalties: true})
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	authorized := u.Read(box.AuthorizedKeysFile)
	u.Write(box.AuthorizedKeysFile, "")
	for range 5 {
		u.Run("status", "--all")
	}
	u.Run("update", "--all", "--check", "--archive", "none.tar.gz") // it reads the fleet before it looks for the release
	watch := u.Start("watch", "--all")
	watch.Await("not tried again before")
	u.check(watch.Process.Signal(syscall.SIGTERM))
	watch.Finish()
	u.Until("the server's log", func() bool { return box.FailedLogins() >= 3 })
	if box.FailedLogins() != 3 || box.HasBlocked() {
		t.Fatalf("the server logged:\n%s", box.Log())
	}

	// The brake is never held back, and its login ends the hold.
	u.Write(box.AuthorizedKeysFile, authorized)
	u.Must("mode", "lite", "--all", "--yes")
	u.Lacks(u.Must("status", "--all").Stdout, "unauthorized")
}

func TestAMachineWithDropbearAndBusyBox(t *testing.T) {
	u := newUser(t)
	u.Machine(sshd.Options{Dropbear: true, Env: []string{"TMPDIR=/tmp/swept-long-ago", "LC_ALL=de_DE.ISO-8859-1"}})
	u.Must("machine", "add", "box", "--label", "box", "--yes")
	u.Must("--machine", "box", "up", "--port", u.FreePort())
	u.WantClass("running", "--machine", "box")
	u.Must("--machine", "box", "project", "backup", "--stop-source", "--no-encrypt", "--output", "box.tar.zst")
	u.Must("--machine", "box", "down")
}

func TestAnAgentThatCannotStartSaysWhy(t *testing.T) {
	u := newUser(t)
	u.Machine(sshd.Options{Alias: "homeless", Env: []string{"HOME=/dev/null/home"}})
	u.Fails(1, "EAGENTINSTALL", words("machine add homeless --label homeless --yes"), "has no home directory")
	if runtime.GOOS == "linux" {
		u.Machine(sshd.Options{Alias: "limited", Startup: "ulimit -v 524288"})
		u.Fails(1, "EAGENTSTART", words("machine add limited --label limited --yes"), "fatal error: ", "ulimit -v")
	}
}

func TestACommandThatIsNeverReadySaysWhy(t *testing.T) {
	need.Time(t)
	t.Parallel()
	for address, want := range map[string]string{"[::1]": "listen on 127.0.0.1", "127.0.0.1": "set healthPath"} {
		t.Run(address, func(t *testing.T) {
			u := newUser(t)
			port := u.FreePort()
			u.Must("config", "set", "command", "touch started; exec sleep 60 # {port}")
			up := u.Start("up", "--port", port, "--wait", "3")
			u.Until("the command", func() bool { return exists(u.DefaultHome("started")) })
			// The test listens in the command's place.
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address+":"+port)
			if err != nil {
				t.Skipf("this machine cannot listen on %s: %v", address, err)
			}
			defer listener.Close()
			go func() { _ = http.Serve(listener, http.NotFoundHandler()) }()
			u.Contains(up.Finish().Stderr, "ETIMEDOUT", want)
		})
	}
}

func TestTheCauseOfACrashOutlivesItsStack(t *testing.T) {
	u := newUser(t)
	u.Must("config", "set", "command", `echo "Error: no such module"; yes "    at load (a.js:1:2)" | head -n 200; exit 1 # {port}`)
	u.Contains(u.Run("up", "--port", u.FreePort()).Stderr, "Error: no such module")
}

func TestAnAccountWithNoHomeIsToldSo(t *testing.T) {
	u := newUser(t)
	u.Env = u.Env.With("HOME", filepath.Join(u.Dir, "locked", "home"))
	u.check(os.Mkdir(u.Dir+"/locked", 0o500))
	up := u.Command("alicectl", "up")
	up.Dir = "/"
	if os.Getuid() == 0 {
		u.check(os.Chmod(u.Dir, 0o755))
		u.check(os.Chmod(u.Dir+"/locked", 0o555))
		u.check(u.Command("cp", up.Path, u.Dir+"/alicectl").Run())
		up.Path, up.SysProcAttr = u.Dir+"/alicectl", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	u.Contains(u.StartCommand(up).Finish().Stderr, "home directory, "+u.Env.Get("HOME")+", does not exist")
}

func TestTheWorkbenchRunsInAnyLocale(t *testing.T) {
	u := newUser(t)
	need.Program(t, "tmux")
	u.InTerminal("sh", "-c", "LC_ALL=de_DE.ISO-8859-1 OPENALICE_TUI_BOOT=0 alicectl; cat").Await("This computer")
}
