package vm

import (
	"os"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/testenv/mirror"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// servesTheWebUI needs no login of ada's. A machine's first project gets 127.0.0.1:47331.
const servesTheWebUI = "grep -q ' 0100007F:B8E3 00000000:0000 0A ' /proc/net/tcp"

// deploy runs it again after a timeout, as its error advises: under emulation, a first start may outlast any usual wait.
func (x trial) deploy() testuser.Result {
	x.t.Helper()
	for tries := 1; ; tries++ {
		job := x.Start("deploy", "ada@guest", "--name", "lab", "--yes", "--json")
		_ = job.Wait() // Finish would not wait this long; the command's own limits end it
		result := job.SoFar()
		x.t.Logf("alicectl deploy\n%s%s", result.Stderr, result.Stdout)
		isSlow := result.Field("error.code") == "ETIMEDOUT" || strings.Contains(result.Stderr, "no answer")
		switch {
		case job.ProcessState.Success():
			return result
		case !isSlow || tries == 5:
			x.t.Fatalf("deploy failed\n%s", x.as("root", "journalctl -n 60; tail -n 40 /home/ada/.openalice-lab/logs/server.log; true"))
		}
	}
}

// awaitRunning is more patient than running, since the real OpenAlice starts slowly here. It returns the Guardian's pid.
func (x trial) awaitRunning() string {
	x.t.Helper()
	x.await("the Web UI is served", servesTheWebUI)
	for range 20 {
		if status := x.ask("status --json --wait 30"); status.Field("result.status.class") == "running" {
			return status.Field("result.status.owner.pid")
		}
	}
	guardian, _ := x.running()
	return guardian
}

func TestDeployOfTheRealReleaseSurvivesAReboot(t *testing.T) {
	skipUnlessAsked(t)
	dir := os.Getenv("OPENALICE_RELEASE")
	if dir == "" {
		need.Missing(t, "an unpacked release in OPENALICE_RELEASE")
	}
	release, err := mirror.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	x := newTrial(t)
	server := mirror.Start(t)
	server.Publish(api.ChannelStable, release)
	x.Env = server.Use(x.Env)

	// This keeps ada's manager alive between her logins, as a user's open terminal would, although she does not linger yet.
	x.as("root", "mkdir -p /run/systemd/logind.conf.d && printf '[Login]\\nUserStopDelaySec=infinity\\n' >/run/systemd/logind.conf.d/keep.conf"+
		" && systemctl restart systemd-logind")
	first := x.deploy()
	x.Equal("the version", first.Field("result.status.productVersion"), release.Version)
	x.Equal("whether it is the Default", first.Field("result.isDefault"), "true")
	x.Equal("a crash", first.Field("result.survives.crash.answer"), "yes")
	x.Equal("a reboot", first.Field("result.survives.reboot.answer"), "no")
	x.Contains(first.Field("result.toDo"), "sudo loginctl enable-linger ada", "finds no agent CLI")

	x.as("root", "loginctl enable-linger ada")
	guardian := x.awaitRunning()
	second := x.deploy()
	x.Equal("the second outcome", second.Field("result.outcome"), "unchanged")
	x.Equal("the Guardian", second.Field("result.status.owner.pid"), guardian)
	x.Equal("a logout", second.Field("result.survives.logout.answer"), "yes")
	x.Equal("a reboot", second.Field("result.survives.reboot.answer"), "yes")

	boot := x.as("root", "cat /proc/sys/kernel/random/boot_id")
	_, _ = x.guest.Run(t.Context(), "root", "systemctl reboot", nil) // the link may end before the command
	x.await("it is back after a reboot, with no login of ada's",
		"! grep -q "+boot+" /proc/sys/kernel/random/boot_id && "+servesTheWebUI+" && "+loggedOut)
	x.awaitRunning()
	x.alicectl(0, "status --json --wait 30", release.ID().Identity)
}
