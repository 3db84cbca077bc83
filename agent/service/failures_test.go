package service

import (
	"os/exec"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// hostWith has a program that runs the script.
func hostWith(t *testing.T, platform, program, script string) Host {
	t.Helper()
	dir := t.TempDir()
	// Were the script open for writing here, a parallel test's fork could hold it so, and running it would fail.
	install := exec.CommandContext(t.Context(), "/bin/sh", "-c", `cat >"$0" && chmod 700 "$0"`, dir+"/"+program)
	install.Stdin = strings.NewReader("#!/bin/sh\n" + script)
	if err := install.Run(); err != nil {
		t.Fatal(err)
	}
	return Host{Platform: platform, UID: 501, Root: dir, Environ: []string{"HOME=" + dir, "PATH=" + dir + ":/usr/bin:/bin"}}
}

// The managers' words are written from their documentation and from other people's reports. None was recorded.
func TestAManagersRefusalGetsTheHintOfItsCause(t *testing.T) {
	t.Parallel()
	const user, system = api.UserService, api.SystemService
	for _, c := range []struct {
		platform           string
		scope              api.ServiceScope
		says, status, want string
	}{
		{api.Linux, system, "Failed to restart a.service: Interactive authentication required.", "1", "sudo systemctl restart a.service"},
		{api.Linux, system, "Failed to restart a.service: Unit a.service is masked.", "1", "sudo systemctl unmask"},
		{api.Linux, system, "System has not been booted with systemd as init system (PID 1).", "1", "does not run"},
		{api.Linux, system, "Failed to restart a.service: No space left on device", "1", ""},
		{api.Linux, user, "Failed to connect to bus: No medium found", "1", "status user@501"},
		{api.Linux, user, "Failed to restart a.service: Unit a.service not found.", "5", "daemon-reload"},
		{api.Linux, user, "Failed to restart a.service: Unit db.service not found.", "5", ""},
		{api.Linux, user, "Job for a.service failed because start of the service was attempted too often.", "1", "reset-failed"},
		{api.Linux, user, "Unit a.service has a bad unit file setting.", "1", "--user status a.service"},
		{api.Darwin, system, "Could not kickstart service: 1: Operation not permitted", "1", "sudo launchctl kickstart"},
		{api.Darwin, user, "125: Domain does not support specified action", "125", "logged in to the desktop"},
		{api.Darwin, user, "119: Service is disabled", "119", "launchctl enable"},
		{api.Darwin, user, "37: Operation already in progress", "37", ""},
	} {
		program := map[string]string{api.Linux: "systemctl", api.Darwin: "launchctl"}[c.platform]
		host := hostWith(t, c.platform, program, "echo '"+c.says+"' >&2; exit "+c.status)
		failure := fault.AsError(host.Manager(api.Service{Name: "a.service", Scope: c.scope, Platform: c.platform}).Restart(t.Context()))
		if !strings.Contains(failure.Message, c.says) || !strings.Contains(failure.Hint, c.want) || (c.want == "") != (failure.Hint == "") {
			t.Errorf("%s: got %+v, want the hint %q", c.says, failure, c.want)
		}
	}
}

func TestAStoppedServiceHasItsCause(t *testing.T) {
	t.Parallel()
	const unit = "LoadState=loaded\nActiveState=failed\n"
	for _, c := range []struct {
		platform, says, want string
		notRun               bool
	}{
		{api.Linux, unit + "Result=exit-code\nExecMainCode=1\nExecMainStatus=226", "ReadWritePaths", true},
		{api.Linux, unit + "Result=resources", "EnvironmentFile", true},
		{api.Linux, unit + "Result=oom-kill\nExecMainCode=2\nExecMainStatus=9", "memory", false},
		{api.Linux, unit + "Result=signal\nExecMainCode=2\nExecMainStatus=9", "signal (killed)", false},
		{api.Darwin, "path = /a\nstate = spawn scheduled\nlast exit code = 78: EX_CONFIG\njob state = spawn failed", "its log", true},
	} {
		program := map[string]string{api.Linux: "systemctl", api.Darwin: "launchctl"}[c.platform]
		state, err := hostWith(t, c.platform, program, "echo '"+c.says+"'").Manager(api.Service{Name: "a", Platform: c.platform}).State(t.Context())
		if err != nil || !strings.Contains(state.Cause, c.want) || state.NotRun != c.notRun {
			t.Errorf("%s: got %+v, %v", c.says, state, err)
		}
	}
}

func TestALogThatSystemdWouldIgnoreIsRefused(t *testing.T) {
	t.Parallel()
	for version, refused := range map[string]bool{"systemd 219": true, "systemd 239 (239-78.el8)": true, "systemd 240 (240)": false, "?": false} {
		spec := Spec{Service: api.Service{Platform: api.Linux}, Log: "/log"}
		err := hostWith(t, api.Linux, "systemctl", "echo '"+version+"'").CheckLogging(t.Context(), spec)
		same(t, version, fault.CodeOf(err) == fault.CodeUsage, refused)
	}
}

func TestSELinuxMovesASystemUnitsProgram(t *testing.T) {
	host := scratchHost(t)
	same(t, "without SELinux", host.SystemProgram(), "/usr/local/libexec/alicectl-service")
	write(t, host.Root+"/sys/fs/selinux/enforce", "0")
	same(t, "with it", host.SystemProgram(), "/usr/local/bin/alicectl-service")
}
