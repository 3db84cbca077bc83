package service

import (
	"fmt"
	"strconv"
	"syscall"

	"alicectl/agent/api"
)

// hint fits what systemctl reported when it refused verb. It is "" for a cause that is not known here.
func (m systemd) hint(verb, reported string) string {
	const run = "on that machine, run: "
	system := m.service.Scope == api.SystemService
	switch {
	case mentions(reported, "is not on PATH"):
		return "put systemctl on the PATH of this account's logins, or use a service that needs no manager"
	case mentions(reported, "not been booted with systemd"):
		return "systemd is installed here, but does not run; use a detached service"
	case mentions(reported, "Failed to connect to", "Failed to get D-Bus connection") && !system:
		return fmt.Sprintf("systemctl status user@%d says why this account's manager does not answer", m.host.UID)
	case mentions(reported, "Access denied", "nteractive authentication", "Permission denied") && system && m.host.UID != 0:
		return needsRights(m.Command(verb))
	case mentions(reported, "is masked"):
		return run + m.Command("unmask")
	case mentions(reported, "not found", "does not exist") && mentions(reported, "nit "+m.service.Name, "nit file "+m.service.Name):
		return "the manager has not read " + m.service.Path + "; " + run + m.Command("daemon-reload")
	case mentions(reported, "too often", "too quickly"):
		return "systemd has given up after too many starts; " + run + m.Command("reset-failed")
	case mentions(reported, "bad unit file setting", "not loaded properly", "dependency job", "Job for "):
		return "systemd says why; " + run + m.Command("status")
	default:
		return ""
	}
}

// systemdCause explains the Result, ExecMainCode and ExecMainStatus of a unit that is not active.
func systemdCause(result, code string, status int) (cause string, notRun bool) {
	// systemd's own exit statuses begin at firstOwnStatus. With these codes of waitid(2), the status is a signal.
	const firstOwnStatus, killed, dumped = 200, "2", "3"
	switch {
	case status >= firstOwnStatus:
		return setupFailure(status) + " (status " + strconv.Itoa(status) + ")", true
	case result == "resources":
		return "systemd could not prepare its process, as when an EnvironmentFile is missing", true
	case result == "oom-kill":
		return "the kernel killed one of its processes for lack of memory", false
	case result == "watchdog":
		return "systemd killed it for not answering the watchdog of WatchdogSec", false
	case result == "start-limit-hit":
		return "systemd gave up after the number of starts that StartLimitBurst allows", false
	case result == "timeout":
		return "a start, a stop or the run took longer than the unit allows", false
	case code != killed && code != dumped:
		return "", false
	case syscall.Signal(status) == syscall.SIGSYS:
		return "it was killed for a system call that SystemCallFilter forbids", false
	default:
		return fmt.Sprintf("it was ended by a signal (%s)", syscall.Signal(status)), false
	}
}

// setupFailure is what systemd.exec(5) says of a status with which systemd ends a process before it runs the program.
func setupFailure(status int) string {
	switch status {
	case 200:
		return "its WorkingDirectory cannot be entered"
	case 203:
		return "its program is missing or hidden from it, or a noexec mount or SELinux forbids running it"
	case 205:
		return "a resource limit, such as LimitNOFILE, cannot be set"
	case 208, 209, 222:
		return "the file for its StandardInput, StandardOutput or StandardError cannot be opened"
	case 201, 211, 214, 215:
		return "its Nice or scheduling setting cannot be applied"
	case 216:
		return "its groups cannot be set: a Group is unknown, or a user unit sets User or Group"
	case 217:
		return "its User is unknown, or the kernel refused the user namespace of PrivateUsers"
	case 218:
		return "its capabilities cannot be changed, which in a user unit also stops PrivateDevices and the ProtectKernel settings"
	case 226:
		return "its view of the file system cannot be set up, as when a path in ReadWritePaths is missing"
	case 233, 238, 239, 240, 241:
		return "its RuntimeDirectory, StateDirectory or a similar directory cannot be made"
	case 243:
		return "a credential of LoadCredential cannot be read"
	default:
		return "systemd could not apply one of its settings; systemd.exec(5) names it under PROCESS EXIT CODES"
	}
}
