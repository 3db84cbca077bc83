package service

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

type systemd struct {
	host    Host
	service api.Service
}

func (m systemd) args(verb string) []string {
	args := []string{verb}
	if m.service.Scope == api.UserService {
		args = []string{"--user", verb}
	}
	if verb == "daemon-reload" {
		return args
	}
	if strings.HasPrefix(m.service.Name, "-") {
		args = append(args, "--")
	}
	return append(args, m.service.Name)
}

func (m systemd) Command(verb string) string {
	command := "systemctl " + ShellLine(m.args(verb)...)
	if m.service.Scope == api.SystemService {
		return "sudo " + command
	}
	if dir := m.host.foundRuntimeDir(); dir != "" {
		return runtimeDirVariable + "=" + ShellLine(dir) + " " + command
	}
	return command
}

func (m systemd) control(ctx context.Context, verb string) error {
	_, err := m.host.run(ctx, commandTimeout, "systemctl", append([]string{"--no-ask-password"}, m.args(verb)...)...)
	return needsRights(err, m.service, m.Command(verb))
}

func (m systemd) Reload(ctx context.Context) error  { return m.control(ctx, "daemon-reload") }
func (m systemd) Enable(ctx context.Context) error  { return m.control(ctx, "enable") }
func (m systemd) Disable(ctx context.Context) error { return m.control(ctx, "disable") }
func (m systemd) Start(ctx context.Context) error   { return m.control(ctx, "start") }
func (m systemd) Restart(ctx context.Context) error { return m.control(ctx, "restart") }

func (m systemd) Stop(ctx context.Context) error {
	if state, err := m.State(ctx); err == nil && state.Path == "" && !state.Active {
		return nil // systemctl refuses a unit that it has not loaded
	}
	err := m.control(ctx, "stop")
	_ = m.control(ctx, "reset-failed") // it is refused unless the unit had failed
	return err
}

func (m systemd) Reach(ctx context.Context) error {
	if _, err := m.State(ctx); err != nil {
		return fault.Wrap(err, "systemd's manager for this account cannot be reached").
			WithHint("systemctl status user@%d says why; or use a system unit, or a service that needs no manager", m.host.UID).
			Try(fault.OnProject("service", "print", "--scope", "system"), detachedInstall())
	}
	return nil
}

func (m systemd) State(ctx context.Context) (State, error) {
	const wanted = "--property=LoadState,ActiveState,SubState,UnitFileState,FragmentPath,DropInPaths,NeedDaemonReload,ExecMainStatus"
	out, err := m.host.run(ctx, queryTimeout, "systemctl", append([]string{wanted}, m.args("show")...)...)
	if err != nil {
		return State{}, err
	}
	reported := properties(out)
	if reported["LoadState"] == "" {
		return State{}, fault.Errorf(api.CodeServiceManager, "systemctl did not say whether %s is loaded", m.service.Name)
	}
	state := State{
		Masked: reported["LoadState"] == "masked",
		// enabled-runtime, linked and static do not start at the next boot.
		Enabled: reported["UnitFileState"] == "enabled",
		Active:  reported["ActiveState"] == "active",
		Failed:  reported["ActiveState"] == "failed",
		Stale:   reported["NeedDaemonReload"] == "yes",
		Text:    reported["ActiveState"] + " (" + reported["SubState"] + ")",
	}
	if reported["LoadState"] == "loaded" {
		state.Path = reported["FragmentPath"]
	}
	// NeedDaemonReload misses a drop-in whose directory is new.
	if loaded, told := reported["DropInPaths"]; told {
		onDisk, _ := m.host.dropIns(m.service)
		state.Stale = state.Stale || slices.ContainsFunc(onDisk, func(path string) bool {
			return !strings.Contains(loaded, filepath.Base(path))
		})
	}
	state.LastExit, _ = strconv.Atoi(reported["ExecMainStatus"])
	return state, nil
}
