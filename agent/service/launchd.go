package service

import (
	"context"
	"errors"
	"os/exec"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
)

// exitNoSuchJob is launchctl's status for a label that is not loaded.
const exitNoSuchJob = 113

type launchd struct {
	host    Host
	service api.Service
}

func (m launchd) domain() string {
	if m.service.Scope == api.SystemService {
		return "system"
	}
	return "gui/" + strconv.Itoa(m.host.UID)
}

func (m launchd) args(verb string) []string {
	target := m.domain() + "/" + m.service.Name
	switch verb {
	case "load":
		return []string{"bootstrap", m.domain(), m.service.Path}
	case "start":
		return []string{"kickstart", target}
	case "restart":
		return []string{"kickstart", "-k", target}
	case "stop":
		return []string{"bootout", target}
	default:
		return []string{verb, target}
	}
}

func (m launchd) Command(verb string) string {
	command := "launchctl " + ShellLine(m.args(verb)...)
	if m.service.Scope == api.SystemService {
		return "sudo " + command
	}
	return command
}

func (m launchd) control(ctx context.Context, verb string) error {
	_, err := m.host.run(ctx, commandTimeout, "launchctl", m.args(verb)...)
	return needsRights(err, m.service, m.Command(verb))
}

func (m launchd) Reload(ctx context.Context) error  { return m.Stop(ctx) }
func (m launchd) Enable(ctx context.Context) error  { return m.control(ctx, "enable") }
func (m launchd) Disable(ctx context.Context) error { return m.control(ctx, "disable") }
func (m launchd) Restart(ctx context.Context) error { return m.control(ctx, "restart") }

func (m launchd) Start(ctx context.Context) error {
	switch _, loaded, err := m.print(ctx); {
	case err != nil:
		return err
	case loaded:
		return m.control(ctx, "start")
	default:
		return m.control(ctx, "load")
	}
}

// Stop waits for the job to be gone, which bootout does not.
func (m launchd) Stop(ctx context.Context) error {
	if _, loaded, err := m.print(ctx); !loaded {
		return err
	}
	if err := m.control(ctx, "stop"); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	return probe.Until(ctx, func() bool {
		_, loaded, err := m.print(ctx)
		return err == nil && !loaded
	})
}

func (m launchd) Reach(ctx context.Context) error {
	if _, err := m.host.run(ctx, queryTimeout, "launchctl", "print", m.domain()); err != nil {
		return fault.Wrap(err, "launchd has no session for this account").
			WithHint("a LaunchAgent runs only while you are logged in to the desktop; log in there, or use a system service").
			Try(fault.OnProject("service", "print", "--scope", "system"))
	}
	return nil
}

func (m launchd) print(ctx context.Context) (reported map[string]string, loaded bool, err error) {
	out, err := m.host.run(ctx, queryTimeout, "launchctl", m.args("print")...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitNoSuchJob {
		return nil, false, nil
	}
	return properties(out), err == nil, err
}

func (m launchd) State(ctx context.Context) (State, error) {
	reported, loaded, err := m.print(ctx)
	if err != nil {
		return State{}, err
	}
	if loaded && (reported["path"] == "" || reported["state"] == "") {
		return State{}, fault.Errorf(api.CodeServiceManager, "the output of launchctl print for %s is not understood", m.service.Name)
	}
	overrides, err := m.host.run(ctx, queryTimeout, "launchctl", "print-disabled", m.domain())
	if err != nil {
		return State{}, err
	}
	override := properties(overrides)[`"`+m.service.Name+`"`] // the line is "label" => disabled
	state := State{
		Path: reported["path"], Active: reported["state"] == "running", Text: reported["state"],
		Enabled: override != "> disabled" && override != "> true",
	}
	code, _, _ := strings.Cut(reported["last exit code"], ":")
	state.LastExit, _ = strconv.Atoi(code)
	state.Failed = !state.Active && state.LastExit != 0
	return state, nil
}
