package service

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/probe"
)

const runtimeDirVariable = "XDG_RUNTIME_DIR"

// runtimeDir is the directory in which the account's systemd manager listens, or "" if it is not running.
// A login without PAM has no XDG_RUNTIME_DIR, and one through su has another account's.
func (h Host) runtimeDir() string {
	for _, dir := range []string{h.Environ.Get(runtimeDirVariable), h.Root + "/run/user/" + strconv.Itoa(h.UID)} {
		info, err := os.Stat(filepath.Join(dir, "systemd"))
		if err == nil && filepath.IsAbs(dir) && int(info.Sys().(*syscall.Stat_t).Uid) == h.UID {
			return dir
		}
	}
	return ""
}

// foundRuntimeDir is runtimeDir if the login does not name it, and otherwise "".
func (h Host) foundRuntimeDir() string {
	if dir := h.runtimeDir(); dir != h.Environ.Get(runtimeDirVariable) {
		return dir
	}
	return ""
}

// managerEnviron is the environment in which systemctl finds the account's manager.
func (h Host) managerEnviron() proc.Environ {
	if dir := h.foundRuntimeDir(); dir != "" {
		return h.Environ.With(runtimeDirVariable, dir).Without("DBUS_SESSION_BUS_ADDRESS")
	}
	return h.Environ
}

// RunsSystemd reports whether systemd has booted this system.
func (h Host) RunsSystemd() bool {
	_, err := os.Stat(h.Root + "/run/systemd/system")
	return err == nil
}

// HasUserManager reports whether the account has a service manager, even one that is stopped or failing.
func (h Host) HasUserManager(ctx context.Context) bool {
	if h.Platform == api.Darwin || h.offersUserManager() {
		return true
	}
	// A container may have the directory of a manager that is long gone, so only an answer counts.
	_, err := systemd{h, h.Locate("", api.UserService)}.State(ctx)
	return err == nil
}

// offersUserManager reports whether systemd runs, and has the unit by which it starts an account's manager.
func (h Host) offersUserManager() bool {
	if !h.RunsSystemd() {
		return false
	}
	for _, name := range []string{"user@" + strconv.Itoa(h.UID) + ".service", "user@.service"} {
		for _, dir := range h.searchPath(api.SystemService) {
			if content, err := readFile(filepath.Join(dir, name)); !isNotExist(err) {
				return err != nil || content != "" // an empty unit is masked
			}
		}
	}
	return false
}

// UserManagerIsStopped reports whether the account has a systemd manager that no login has started.
func (h Host) UserManagerIsStopped() bool { return h.offersUserManager() && h.runtimeDir() == "" }

// StartUserManager turns lingering on, which starts the account's manager, and waits until that answers.
func (h Host) StartUserManager(ctx context.Context) error {
	if err := h.enableLinger(ctx); err != nil {
		return fault.Wrap(err, "systemd's manager for this account is not running, and lingering, which starts it, cannot be turned on").
			WithHint("on that machine, run: %s", h.LingerCommand()).Try(detachedInstall())
	}
	manager := systemd{h, h.Locate("", api.UserService)}
	waiting, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	_ = probe.Until(waiting, func() bool { return h.runtimeDir() != "" && manager.Reach(waiting) == nil }) // Reach says why
	return manager.Reach(ctx)
}

func detachedInstall() fault.Action { return fault.OnProject("service", "install", "--detached") }
