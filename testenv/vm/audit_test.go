package vm

import (
	"strings"
	"testing"
	"time"

	"alicectl/probe"
)

// dropIn is lines for a unit's [Service] section. Unless mayBeUnverified, the audit must say whether they stop a start.
type dropIn struct {
	lines           string
	mayBeUnverified bool
}

// The guest runs fakealice, so settings that trouble only Bun, such as SystemCallFilter=~@resources, are not here.
// In each table, those that let the project start come first, so that no earlier failure delays them.
func userDropIns() []dropIn {
	return []dropIn{
		{lines: "NoNewPrivileges=yes\nLockPersonality=yes\nRestrictRealtime=yes\nRestrictSUIDSGID=yes\nRestrictNamespaces=yes\n" +
			"MemoryDenyWriteExecute=yes\nSystemCallArchitectures=native\nSystemCallFilter=@system-service\nUMask=0077\nType=exec"},
		{lines: "IPAddressDeny=any"},
		{lines: "ProtectSystem=strict\nProtectHome=yes\nPrivateTmp=yes\nReadWritePaths=/nowhere"},
		{lines: "PrivateNetwork=yes"},
		{lines: "PrivateUsers=yes\nPrivateDevices=yes", mayBeUnverified: true},
		{lines: "PrivateUsers=yes\nProtectHome=yes"},
		{lines: "PrivateDevices=yes"},
		{lines: "ProtectKernelModules=yes"},
		{lines: "ProtectKernelLogs=yes"},
		{lines: "ProtectClock=yes"},
		{lines: "CapabilityBoundingSet="},
		{lines: "User=ada"},
		{lines: "WorkingDirectory=/nowhere"},
		{lines: "EnvironmentFile=/nowhere"},
		{lines: "StandardError=append:/nowhere/log"},
	}
}

func systemDropIns() []dropIn {
	return []dropIn{
		{lines: "ProtectSystem=full\nPrivateDevices=yes\nProtectKernelTunables=yes\nProtectKernelModules=yes\nProtectKernelLogs=yes\n" +
			"ProtectControlGroups=yes\nProtectClock=yes\nProtectHostname=yes\nProtectProc=invisible\nCapabilityBoundingSet=\n" +
			"RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK\nDevicePolicy=closed\nLimitNOFILE=65536\nMemoryMax=2G"},
		{lines: "ProtectSystem=strict\nProtectHome=read-only\nReadWritePaths=/home/ada -/nowhere\nPrivateTmp=yes"},
		{lines: "ProtectHome=tmpfs\nBindPaths=/home/ada"},
		{lines: "ProcSubset=pid\nPrivateUsers=yes"},
		{lines: "SystemCallFilter=@system-service\nSystemCallFilter=~@privileged @resources\nSystemCallErrorNumber=EPERM"},
		{lines: "ProtectHome=yes # systemd ignores a value with a comment\n[Unit]\nPrivateNetwork=yes"},
		{lines: "StateDirectory=lab\nWorkingDirectory=/var/lib/lab"},
		{lines: "ProtectSystem=strict", mayBeUnverified: true},
		{lines: "ProtectHome=yes\nReadWritePaths=/home/ada"},
		{lines: "ProtectHome=tmpfs"},
		{lines: "ReadWritePaths=/nowhere"},
		{lines: "NoExecPaths=/home"},
		{lines: "User=nosuchaccount"},
		{lines: "SystemCallFilter=~@network-io"},
		{lines: "LimitAS=256M"},
		{lines: "TasksMax=2"},
		{lines: "Type=oneshot\nRestart=always"},
		{lines: "Type=notify\nTimeoutStartSec=30"},
		{lines: "ProtectHome=read-only"},
		{lines: "ReadOnlyPaths=/home/ada/.openalice"},
		{lines: "RestrictAddressFamilies=AF_INET AF_INET6"},
		{lines: "IPAddressDeny=any"},
		{lines: "RuntimeMaxSec=20"},
		{lines: "WatchdogSec=20"},
	}
}

// installedUnit is a unit in the guest, with the account and the command line that control it.
type installedUnit struct {
	trial
	name, path, account, systemctl string
}

// control runs a script in which ctl is the unit's systemctl, and $unit its name.
func (u installedUnit) control(script string, input ...byte) string {
	u.t.Helper()
	return u.as(u.account, "ctl() { "+u.systemctl+` "$@"; }; unit=`+u.name+"; "+script, input...)
}

// load stops the unit with all that it has left, and has the manager read the drop-in. Restart=no makes a failure final.
func (u installedUnit) load(lines string) {
	u.t.Helper()
	u.control(`ctl stop $unit; ctl kill --signal=KILL $unit; ctl reset-failed $unit; true`) // each may find nothing to do
	u.await("the last run has ended", "! "+listening)
	u.control("mkdir -p "+u.path+".d && cat >"+u.path+".d/trial.conf && ctl daemon-reload", []byte("[Service]\nRestart=no\n"+lines+"\n")...)
}

func (u installedUnit) state() string {
	u.t.Helper()
	return u.control("ctl show --value --property=ActiveState $unit")
}

// starts reports whether the unit is active with a running Runtime within the limit. A supervisor whose starts fail
// goes on trying, so only the limit can end the wait for it.
func (u installedUnit) starts(limit time.Duration) bool {
	u.t.Helper()
	u.control("ctl start $unit; true") // the state says whether it worked
	for deadline := time.Now().Add(limit); time.Now().Before(deadline) && u.state() == "active"; {
		if u.ask("status --json --wait 30").Field("result.status.class") == "running" && u.takesConnections() {
			return u.state() == "active"
		}
		if err := probe.Pause(u.t.Context(), time.Second); err != nil {
			u.t.Fatal(err)
		}
	}
	return false
}

// takesConnections tries the Web port. The control socket answers even where the network is denied.
func (u installedUnit) takesConnections() bool {
	_, err := u.guest.Run(u.t.Context(), "root", "timeout 20 bash -c ': </dev/tcp/127.0.0.1/48100'", nil)
	return err == nil
}

// startPlain returns how long a start takes without any setting under trial.
func (u installedUnit) startPlain() time.Duration {
	u.t.Helper()
	u.load("")
	began := time.Now()
	if !u.starts(patience) {
		u.t.Fatalf("%s does not start without a drop-in:\n%s", u.name, u.as("root", "journalctl -n 40"))
	}
	return time.Since(began)
}

// compare holds the audit's verdict on each drop-in against what systemd does with it.
func (u installedUnit) compare(dropIns []dropIn) {
	u.t.Helper()
	limit := max(time.Minute, 4*u.startPlain())
	for _, d := range dropIns {
		u.load(d.lines)
		report := u.ask("service doctor --wait 30").Stdout
		says := func(code string) bool { return strings.Contains(report, code) }
		var agrees bool
		switch {
		case !says("Survives a crash"):
			u.t.Fatalf("%q: there is no audit in %q", d.lines, report)
		case says("setting_stops_start"):
			agrees = !u.starts(limit)
		case says("setting_breaks_runtime"): // those in the tables end the service after a while
			u.control("ctl start $unit; true")
			u.Until("systemd has ended the service", func() bool { return u.state() == "failed" })
			agrees = true
		case says("setting_unverified"):
			u.t.Logf("%q is unverified; it starts: %t", d.lines, u.starts(limit))
			agrees = d.mayBeUnverified
		default:
			agrees = u.starts(4 * limit)
		}
		outcome := u.control("ctl show --property=ActiveState,Result,ExecMainStatus $unit | xargs")
		if !agrees {
			u.t.Errorf("%q: the audit disagrees with systemd, which says %s\n%s\n%s", d.lines, outcome, report, u.as("root", "journalctl -n 25"))
		}
		u.t.Logf("%s, %q: %s", u.systemctl, d.lines, outcome)
	}
	u.startPlain() // so it was the drop-ins that stopped it
	u.control("rm -r " + u.path + ".d && ctl daemon-reload")
}

func TestTheAuditAgreesWithRealSystemd(t *testing.T) {
	x := newTrial(t)
	x.Checkout("files/app")
	x.Write(x.Dir+"/files/bin/node", "#!/bin/sh\nexec /home/ada/fakealice \"$@\"\n")
	files, err := x.Command("tar", "-c", "-C", x.Dir+"/files", "app", "bin", "-C", string(x.Programs), "fakealice").Output()
	if err != nil {
		t.Fatal(err)
	}
	x.as("root", "cd /home/ada && tar -x -m && chown -R ada: .", files...)

	// Without PAM, as under Tailscale SSH or Dropbear, a login starts no manager and has no XDG_RUNTIME_DIR.
	x.as("root", "echo 'UsePAM no' >/etc/ssh/sshd_config.d/00-no-pam.conf && systemctl restart ssh")
	x.as("ada", `test -z "$XDG_RUNTIME_DIR"`)
	x.Must("machine", "add", "guest", "--label", "guest", "--yes")
	x.alicectl(0, "config set port 48100")
	x.alicectl(0, "up /home/ada/app")
	if refused := x.ask("service install --yes"); refused.Status != 0 { // as it is where no polkit lets ada turn lingering on
		x.Contains(refused.Stderr, "sudo loginctl enable-linger ada")
	}
	x.as("root", "loginctl enable-linger ada && systemctl start user@$(id -u ada)")
	x.as("ada", "! systemctl --user show --property=Version")
	installed := x.alicectl(0, "service install --yes --json", "linger_enabled")
	x.alicectl(0, "restart")
	x.alicectl(0, "service doctor --wait 30", "Survives a crash: yes", "Survives a logout: yes", "Survives a reboot: yes")

	installedUnit{
		trial: x, name: installed.Field("result.service.name"), path: installed.Field("result.service.path"),
		account: "ada", systemctl: "XDG_RUNTIME_DIR=/run/user/$(id -u) systemctl --user",
	}.compare(userDropIns())
	x.alicectl(0, "service uninstall --yes", "uninstalled")

	printed := x.alicectl(0, "service print --scope system --json")
	system := installedUnit{
		trial: x, name: printed.Field("result.service.name"), path: printed.Field("result.service.path"), account: "root", systemctl: "systemctl",
	}
	system.control("cat >"+system.path+" && ctl daemon-reload && ctl enable $unit", []byte(printed.Field("result.content"))...)
	system.compare(systemDropIns())
}
