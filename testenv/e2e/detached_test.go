package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"alicectl/agent/proc"
	"alicectl/testenv/need"
)

// runCronLine runs the crontab's line for that schedule as cron would, with a variable that the table might set.
func (u user) runCronLine(schedule string) {
	u.t.Helper()
	_, rest, _ := strings.Cut(u.Read(u.Home+"/.crontab"), "\n"+schedule+" ")
	line, _, _ := strings.Cut(rest, "\n")
	cmd := u.Command("/bin/sh", "-c", line)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=/elsewhere", "OPENALICE_TRADING_MODE=pro"}
	if err := cmd.Run(); err != nil || line == "" {
		u.t.Fatalf("%q: %v", line, err)
	}
}

// parents are the parent processes of the user's detached services.
func (u user) parents() (found []proc.Process) {
	for _, p := range u.Processes() {
		if strings.HasSuffix(strings.Join(p.Args(), " "), " service-parent") {
			found = append(found, p)
		}
	}
	return found
}

// cutPower kills all that the user runs, with no chance to restart or to record anything.
func (u user) cutPower() {
	running := u.Processes()
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, p := range running {
			_ = p.Signal(signal) // one may have ended by itself
		}
	}
	u.Until("nothing runs", func() bool { return len(u.Processes()) == 0 })
}

func TestADetachedServiceOutlivesItsProcessesAndAReboot(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	u.Home = u.Dir + `/100% it's #1`
	u.Env = u.Env.With("HOME", u.Home)
	const theirs, everyMinute = "MAILTO=ada\n0 3 * * * backup $(date +\\%F)\n", "* * * * *"
	u.Write(u.Home+"/.crontab", theirs)
	definition := u.Supervise("--port", u.FreePort()).Field("result.service.path")
	u.Contains(u.Read(u.Home+"/.crontab"), theirs, "\n@reboot ")
	u.Contains(u.Must("status").Stdout, "Supervised by: detached service openalice-", "Guard: guarded, but nobody would be told")
	u.Contains(u.Must("service", "doctor").Stdout, "Survives a crash: yes", "[OK] start_possible", "cron")
	guardian, first := u.Status("owner.pid"), u.Supervisor()

	// With its parent killed the supervisor carries on. up or cron brings a parent back, which replaces it once it has died.
	u.Signal(u.parents()[0], syscall.SIGKILL)
	u.Contains(u.Must("service", "doctor").Stdout, "Survives a crash: no", "without its parent process")
	u.Must("up")
	u.Signal(u.parents()[0], syscall.SIGKILL)
	u.runCronLine(everyMinute)
	u.runCronLine(everyMinute)
	u.Equal("the parents", strconv.Itoa(len(u.parents())), "1")
	u.Equal("the supervisor", u.Supervisor().String(), first.String())
	u.Signal(first, syscall.SIGKILL)
	u.Equal("the new supervisor's parent", strconv.Itoa(u.Supervisor().Parent), strconv.Itoa(u.parents()[0].PID))
	u.Equal("the Guardian", u.Status("owner.pid"), guardian)

	u.Must("restart")
	u.Equal("the Guardian's parent", strconv.Itoa(u.Process("owner.pid").Parent), strconv.Itoa(u.Supervisor().PID))
	u.cutPower()
	u.runCronLine("@reboot")
	u.AwaitClass("running")
	u.Equal("the mode that the crontab set", u.Process("owner.pid").Environ().Get("OPENALICE_TRADING_MODE"), "")

	u.Must("down")
	for _, schedule := range []string{everyMinute, "@reboot"} {
		u.runCronLine(schedule)
		u.Until("the service has ended", func() bool { return len(u.Processes()) == 0 })
	}
	u.Must("up")
	u.Supervisor()

	u.Must("service", "uninstall", "--yes")
	left, _ := filepath.Glob(filepath.Dir(definition) + "/openalice-*")
	u.Equal("what is left", proc.Names(u.Processes())+strings.Join(left, " "), "")
	u.Equal("the crontab", u.Read(u.Home+"/.crontab"), theirs)
}

func TestWithNoManagerAServiceIsDetachedEvenIfCronRefuses(t *testing.T) {
	u := newUser(t)
	if _, err := os.Stat("/run/systemd/system"); err == nil || runtime.GOOS != "linux" {
		t.Skip("this machine has a service manager")
	}
	u.Write(u.Home+"/.crontab-denied", "")
	installed := u.Must("service", "install", "--yes", "--port", u.FreePort())
	u.Contains(installed.Stdout+installed.Stderr, "detached service", "does not start at boot", "not allowed to use this program",
		"Survives a crash: yes", "Survives a logout: yes", "Survives a reboot: unknown")
	u.Contains(u.Must("service", "uninstall", "--yes").Stdout, "uninstalled")
	u.WantClass("absent")
}

func TestAPrintedDetachedServiceWorksAndATransferDisablesIt(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	u.Fails(2, "EUSAGE", words("service print --detached --scope system"), "takes no --scope")
	printed := u.Must("service", "print", "--detached", "--json", "--port", u.FreePort())
	u.Write(printed.Field("result.service.path"), printed.Field("result.content"))
	for _, step := range []string{"0", "1"} {
		if done := u.StartCommand(u.Command("/bin/sh", "-c", printed.Field("result.commands."+step))).Finish(); done.Status != 0 {
			t.Fatalf("%+v", done)
		}
	}
	u.AwaitClass("running")
	u.Contains(u.Read(u.Home+"/.crontab"), "@reboot")

	u.Contains(u.Must(words(transferHere+" --yes --stop-source")...).Stdout, "retired")
	u.Equal("the crontab", u.Read(u.Home+"/.crontab"), "")
	u.Until("the service has ended", func() bool { return len(u.parents()) == 0 })
}

func TestRootDoesNotTakeOverAnotherAccountsProject(t *testing.T) {
	u := newUser(t)
	if err := os.Chown(u.Home, nobody, nobody); err != nil {
		t.Skip("only root can give a directory away")
	}
	u.Fails(2, "EUSAGE", words("service install --detached --yes"), "another account's project as root")
}
