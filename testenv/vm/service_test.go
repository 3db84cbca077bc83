package vm

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"alicectl/probe"
	"alicectl/testenv/testuser"
)

// patience allows for an emulated guest on a busy machine.
const patience = 15 * time.Minute

// node is fakealice, whose Alice opens a detached terminal as one of her agents might.
// The terminal must not inherit descriptor 3, on which fakealice is handed its Web port.
const node = `#!/bin/sh
[ "$1" != dist/main.js ] || tmux has-session 2>/dev/null || tmux new-session -d 'sleep 86400' 3>&-
exec /home/ada/fakealice "$@"
`

// trial is an origin and its guest.
type trial struct {
	*testuser.User
	t     *testing.T
	guest *Guest
}

func skipUnlessAsked(t *testing.T) {
	if os.Getenv("ALICECTL_TEST_VM") == "" {
		t.Skip("make test-vm runs this")
	}
}

func newTrial(t *testing.T) trial {
	skipUnlessAsked(t)
	image, err := Image(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	programs, err := testuser.Build(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(string(programs)) })
	x := trial{User: testuser.New(t, programs), t: t}
	if x.guest, err = Start(t.Context(), image, x.Dir, x.FreePort()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(x.guest.Stop)
	x.AddHost(x.Read(x.guest.SSHConfig))
	x.await("the guest has booted", "test -e /run/systemd/system && ! test -e /run/nologin")
	return x
}

func (x trial) as(account, command string, input ...byte) string {
	x.t.Helper()
	out, err := x.guest.Run(x.t.Context(), account, command, bytes.NewReader(input))
	if err != nil {
		x.t.Fatal(err)
	}
	return out
}

// await runs a command as root until it succeeds. Root's logins start nothing of ada's.
func (x trial) await(what, command string) {
	x.t.Helper()
	ctx, cancel := context.WithTimeout(x.t.Context(), patience)
	defer cancel()
	for {
		_, err := x.guest.Run(ctx, "root", "until "+command+"; do sleep 1; done", nil)
		if err == nil {
			x.t.Log(what)
			return
		}
		if probe.Pause(ctx, time.Second) != nil {
			journal, _ := x.guest.Run(x.t.Context(), "root", "journalctl -n 60", nil)
			x.t.Fatalf("gave up waiting until %s: %v\n%s\n%s", what, err, x.Read(x.guest.Console), journal)
		}
	}
}

// ask repeats a command whose link was given up, as it is when the guest gets no processor for some seconds.
func (x trial) ask(line string) testuser.Result {
	x.t.Helper()
	for tries := 1; ; tries++ {
		result := x.Run(append([]string{"--machine", "guest"}, strings.Fields(line)...)...)
		if result.Status == 0 || tries == 5 || !strings.Contains(result.Stderr, "no answer") {
			return result
		}
		x.t.Logf("%s: %s", line, result.Stderr)
	}
}

// alicectl runs a command on the guest's project, and checks its exit status and words of its output.
func (x trial) alicectl(status int, line string, words ...string) testuser.Result {
	x.t.Helper()
	result := x.ask(line)
	for _, word := range words {
		if !strings.Contains(result.Stdout+result.Stderr, word) {
			x.t.Fatalf("%s: want %q in %+v", line, word, result)
		}
	}
	if result.Status != status {
		x.t.Fatalf("%s: want status %d, got %+v", line, status, result)
	}
	x.t.Logf("alicectl %s\n%s%s", line, result.Stderr, result.Stdout)
	return result
}

// running returns the pids of the Guardian and of Alice.
func (x trial) running() (guardian, alice string) {
	x.t.Helper()
	var status testuser.Result
	x.Until("the project is running", func() bool {
		status = x.ask("status --json --wait 30")
		return status.Field("result.status.class") == "running"
	})
	return status.Field("result.status.owner.pid"), status.Field("result.status.componentDetail.alice.pid")
}

// Tests of the guest's state that need no login of ada's, which would start her manager.
const (
	listening = "grep -q ' 0100007F:BBE4 00000000:0000 0A ' /proc/net/tcp" // 127.0.0.1:48100
	loggedOut = "! loginctl list-sessions | grep -v manager | grep -qw ada"
	oneUTA    = `[ "$(grep -las 'dist/uta[.]js' /proc/[0-9]*/cmdline | wc -l)" = 1 ]`
)

func gone(pid string) string { return "! test -e /proc/" + pid }

// freezeAndKillTheRest gives the project a broker account, and then does to each process what the main test has not.
func (x trial) freezeAndKillTheRest() {
	x.t.Helper()
	x.as("ada", `echo '[{"id":"sim","presetId":"mock"}]' >.openalice/data/config/accounts.json`)
	x.alicectl(0, "restart")
	for _, blow := range []struct{ signal, field string }{
		{"KILL", "status.componentDetail.uta.pid"}, {"STOP", "status.componentDetail.uta.pid"},
		{"STOP", "status.componentDetail.alice.pid"}, {"STOP", "status.owner.pid"}, {"KILL", "service.pid"},
	} {
		x.running()
		pid := x.ask("status --json --wait 30").Field("result." + blow.field)
		x.as("root", "kill -"+blow.signal+" "+pid)
		x.await("it is back after SIG"+blow.signal+" to "+blow.field, gone(pid)+" && "+listening+" && "+oneUTA)
	}
	x.Until("it trades, and is guarded", func() bool {
		status := x.ask("status --json --wait 30")
		return status.Field("result.status.trading.state") == "ready" && status.Field("result.status.guard.guarded") == "true"
	})
	guardian, _ := x.running()
	supervisor := x.ask("status --json --wait 30").Field("result.service.pid")
	x.as("root", "kill -STOP "+supervisor)
	x.alicectl(0, "up")
	x.await("up has replaced a frozen supervisor, and left its Runtime running", gone(supervisor)+" && ! "+gone(guardian))
	x.alicectl(0, "history --limit 100", "restarted UTA: UTA has died", "restarted the Runtime: Alice", "restarted the Runtime: the Guardian")
}

func TestAProjectSurvivesUnderRealSystemd(t *testing.T) {
	x := newTrial(t)
	x.Checkout("files/app")
	x.Write(x.Dir+"/files/bin/node", node)
	files, err := x.Command("tar", "-c", "-C", x.Dir+"/files", "app", "bin", "-C", string(x.Programs), "fakealice").Output()
	if err != nil {
		t.Fatal(err)
	}
	x.as("root", "cd /home/ada && tar -x -m && chown -R ada: .", files...)
	x.Must("machine", "add", "guest", "--label", "guest", "--yes")

	x.alicectl(0, "up /home/ada/app --port 48100")
	x.await("without a service, the Runtime has ended with its login", "! "+listening)
	x.alicectl(0, "service doctor --wait 30", "kill_user_processes_on", "Survives a logout: no")
	x.alicectl(0, "config set port 48100")

	installed := x.alicectl(0, "service install --yes --json", "sudo loginctl enable-linger ada", "linger_disabled")
	unit := installed.Field("result.service.name")
	x.await("without lingering, the service has ended with the last login", "! "+listening)
	x.as("root", "loginctl enable-linger ada")
	x.await("lingering has started it", listening)
	guardian, alice := x.running()
	x.alicectl(0, "service doctor --wait 30", "Survives a crash: yes", "Survives a logout: yes", "Survives a reboot: yes")

	x.as("root", "kill -KILL "+alice)
	x.await("it is back after Alice was killed", gone(guardian)+" && "+listening)
	guardian, alice = x.running()
	x.as("root", "kill -KILL "+guardian)
	x.await("it is back after the Guardian was killed, without its orphans", gone(alice)+" && "+listening+" && "+oneUTA)

	x.freezeAndKillTheRest()

	guardian, _ = x.running()
	x.await("ada has logged out", loggedOut)
	x.as("root", "test -e /proc/"+guardian+" && "+listening)

	terminal := x.as("ada", "tmux display-message -p '#{pid}'")
	x.alicectl(0, "restart")
	x.as("root", gone(guardian)+" && ! "+gone(terminal)+" && grep -q "+unit+" /proc/"+terminal+"/cgroup")
	dropIn := ".config/systemd/user/" + unit + ".d"
	x.as("ada", "mkdir "+dropIn+" && printf '[Service]\\nKillMode=mixed\\n' >"+dropIn+"/kill.conf")
	x.alicectl(1, "service doctor --wait 30", "[CRITICAL] kill_mode_destroys_terminals", "unit_changed")
	x.as("ada", "systemctl --user daemon-reload")
	x.alicectl(0, "restart")
	x.await("under KillMode=mixed, the detached terminal has died", gone(terminal))
	x.as("ada", "rm -r "+dropIn+" && systemctl --user daemon-reload")

	boot := x.as("root", "cat /proc/sys/kernel/random/boot_id")
	_, _ = x.guest.Run(t.Context(), "root", "systemctl reboot", nil) // the link may end before the command
	x.await("it is back after a reboot, with no login of ada's",
		"! grep -q "+boot+" /proc/sys/kernel/random/boot_id && "+listening+" && "+loggedOut)
	x.running()

	state := "systemctl --user show --value --property=ActiveState " + unit
	x.alicectl(0, "down")
	x.as("ada", "until [ $("+state+") != active ]; do sleep 1; done; [ $("+state+") = inactive ]")
	x.alicectl(0, "up")
	x.alicectl(0, "config set retired true")
	x.as("ada", "systemctl --user restart "+unit+"; while [ $("+state+") = active ]; do sleep 1; done")
	x.alicectl(0, "service uninstall --yes", "uninstalled")
	x.as("ada", "! "+listening+" && ! systemctl --user cat "+unit)
}
