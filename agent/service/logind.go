package service

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Lingers reports whether the account's manager starts at boot, and outlives its last logout.
func (h Host) Lingers(ctx context.Context) (bool, error) {
	out, err := h.run(ctx, queryTimeout, "loginctl", "show-user", strconv.Itoa(h.UID), "--property=Linger")
	return yesOrNo(properties(out), "Linger", err)
}

// EnableLinger may need rights that the account lacks.
func (h Host) EnableLinger(ctx context.Context) error {
	if err := h.enableLinger(ctx); err != nil {
		return fault.Wrap(err, "lingering is off, so the service ends at logout and does not start at boot").
			WithHint("on that machine, run: %s", h.LingerCommand())
	}
	return nil
}

func (h Host) enableLinger(ctx context.Context) error {
	_, err := h.run(ctx, queryTimeout, "loginctl", "--no-ask-password", "enable-linger", h.Account())
	return err
}

// LingerCommand is how an administrator turns lingering on.
func (h Host) LingerCommand() string {
	return ShellLine("sudo", "loginctl", "enable-linger", h.Account())
}

// KillsSessions reports whether logind ends all that a login of this account started, at its logout.
func (h Host) KillsSessions(ctx context.Context) (bool, error) {
	// Without a session's name, loginctl shows logind's own settings.
	out, err := h.run(ctx, queryTimeout, "loginctl", "show-session", "--all")
	reported, account := properties(out), h.Account()
	kills, err := yesOrNo(reported, "KillUserProcesses", err)
	only, spared := strings.Fields(reported["KillOnlyUsers"]), strings.Fields(reported["KillExcludeUsers"])
	switch {
	case err != nil, slices.Contains(spared, account), len(spared) == 0 && h.UID == 0:
		return false, err
	case len(only) > 0:
		return slices.Contains(only, account), nil
	default:
		return kills, nil
	}
}

func yesOrNo(reported map[string]string, name string, err error) (bool, error) {
	if err == nil && reported[name] != "yes" && reported[name] != "no" {
		err = fault.Errorf(api.CodeServiceManager, "loginctl did not report %s", name)
	}
	return reported[name] == "yes", err
}

// JournalPersists reports whether journald keeps its messages over a reboot.
func (h Host) JournalPersists() (bool, error) {
	var dirs []string
	for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib"} {
		dirs = append(dirs, h.Root+dir+"/systemd/journald.conf.d")
	}
	dropIns, err := confFiles(dirs)
	if err != nil {
		return false, err
	}
	storage := "auto"
	for _, path := range append([]string{h.Root + "/etc/systemd/journald.conf"}, dropIns...) {
		content, err := readFile(path)
		if err != nil && !isNotExist(err) {
			return false, fault.Wrap(err, "%s", path)
		}
		for _, line := range assignments(content) {
			if line.section == "Journal" && line.key == "Storage" &&
				slices.Contains([]string{"auto", "persistent", "volatile", "none"}, line.value) {
				storage = line.value
			}
		}
	}
	if storage != "auto" {
		return storage == "persistent", nil
	}
	if _, err = os.Stat(h.Root + "/var/log/journal"); isNotExist(err) {
		return false, nil
	}
	return err == nil, err
}
