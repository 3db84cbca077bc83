package service

import (
	"context"
	"fmt"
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
	return withHint(err, func(reported string) string { return m.hint(verb, reported) })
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
		return fault.Wrap(err, "systemd's manager for this account cannot be reached").WithHint("%s", m.hint("show", err.Error())).
			Try(fault.OnProject("service", "print", "--scope", "system"), detachedInstall())
	}
	return nil
}

func (m systemd) State(ctx context.Context) (State, error) {
	const wanted = "--property=LoadState,ActiveState,SubState,UnitFileState,FragmentPath,DropInPaths,NeedDaemonReload,ExecMainStatus," +
		"ExecMainCode,Result"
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
	if !state.Active {
		state.Cause, state.NotRun = systemdCause(reported["Result"], reported["ExecMainCode"], state.LastExit)
	}
	return state, nil
}

// AppendingSystemd is the first version of systemd that can append a service's output to a file.
const AppendingSystemd = 240

// SystemdVersion is that of the installed systemd.
func (h Host) SystemdVersion(ctx context.Context) (int, error) {
	out, err := h.run(ctx, queryTimeout, "systemctl", "--version")
	if err != nil {
		return 0, err
	}
	var version int
	if _, err := fmt.Sscanf(out, "systemd %d", &version); err != nil {
		return 0, fault.Errorf(api.CodeServiceManager, "systemctl did not report its version")
	}
	return version, nil
}

// CheckLogging refuses a log that this machine's systemd would ignore.
func (h Host) CheckLogging(ctx context.Context, spec Spec) error {
	if spec.Log == "" || spec.Detached || spec.Platform != api.Linux || h.Platform != api.Linux {
		return nil
	}
	version, _ := h.SystemdVersion(ctx) // the audit reports a version that is not known
	if version == 0 || version >= AppendingSystemd {
		return nil
	}
	return fault.Errorf(fault.CodeUsage, "systemd %d cannot append to a file, so it would ignore --log; that needs version %d", version, AppendingSystemd).
		WithHint("leave --log out, and read the service's own messages with journalctl; the Runtime's log is not affected")
}
