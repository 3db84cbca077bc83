package service

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe"
)

// Exit statuses of launchctl, which are launchd's error numbers.
const (
	exitNoProcess   = 3
	exitRefused     = 5 // "Input/output error", which stands for most refusals of a plist
	exitInProgress  = 36
	exitNoDomain    = 112
	exitNoSuchJob   = 113
	exitDisabled    = 119
	exitBadOwner    = 122
	exitWrongDomain = 125
)

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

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
	return withHint(err, func(string) string { return m.hint(verb, exitStatus(err)) })
}

// hint fits the status with which launchctl refused verb. It is "" for a cause that is not known here.
func (m launchd) hint(verb string, status int) string {
	switch {
	case status == 0:
		return ""
	case m.service.Scope == api.SystemService && m.host.UID != 0:
		return needsRights(m.Command(verb))
	case status == exitNoDomain, status == exitWrongDomain:
		return "a LaunchAgent runs only while you are logged in to the desktop; log in there, or use a system service"
	case status == exitDisabled:
		return "the job is disabled; on that machine, run: " + m.Command("enable")
	case status == exitBadOwner:
		return m.service.Path + " must belong to the account that loads it, and be writable by no other"
	case status == exitRefused && verb == "load":
		return "launchd gives this error for several causes, and names the true one in /var/log/com.apple.xpc.launchd/launchd.log"
	default:
		return ""
	}
}

func (m launchd) Reload(ctx context.Context) error  { return m.Stop(ctx) }
func (m launchd) Enable(ctx context.Context) error  { return m.control(ctx, "enable") }
func (m launchd) Disable(ctx context.Context) error { return m.control(ctx, "disable") }
func (m launchd) Restart(ctx context.Context) error { return m.control(ctx, "restart") }

// Start enables a job that is disabled, since launchd, unlike systemd, will not run one.
func (m launchd) Start(ctx context.Context) error {
	_, loaded, err := m.print(ctx)
	if err != nil {
		return err
	}
	if disabled, _ := m.isDisabled(ctx); disabled { // if that is not known, the start says what is wrong
		if err := m.Enable(ctx); err != nil {
			return err
		}
	}
	if loaded {
		return m.control(ctx, "start")
	}
	return m.control(ctx, "load")
}

func (m launchd) isDisabled(ctx context.Context) (bool, error) {
	overrides, err := m.host.run(ctx, queryTimeout, "launchctl", "print-disabled", m.domain())
	override := properties(overrides)[`"`+m.service.Name+`"`] // the line is "label" => disabled
	return override == "> disabled" || override == "> true", err
}

// Stop waits for the job to be gone, which bootout does not.
func (m launchd) Stop(ctx context.Context) error {
	if _, loaded, err := m.print(ctx); !loaded {
		return err
	}
	err := m.control(ctx, "stop")
	// bootout also fails for a job that takes a while to end, or that has ended meanwhile.
	if err != nil && !slices.Contains([]int{exitInProgress, exitNoProcess, exitNoSuchJob}, exitStatus(err)) {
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
	_, err := m.host.run(ctx, queryTimeout, "launchctl", "print", m.domain())
	switch status := exitStatus(err); {
	case err == nil:
		return nil
	case status == exitNoDomain, status == exitNoSuchJob, status == exitWrongDomain:
		return fault.Wrap(err, "launchd has no session for this account").WithHint("%s", m.hint("print", exitNoDomain)).
			Try(fault.OnProject("service", "print", "--scope", "system"))
	default:
		return fault.Wrap(err, "launchd cannot be reached")
	}
}

func (m launchd) print(ctx context.Context) (reported map[string]string, loaded bool, err error) {
	out, err := m.host.run(ctx, queryTimeout, "launchctl", m.args("print")...)
	if exitStatus(err) == exitNoSuchJob {
		return nil, false, nil
	}
	if status := exitStatus(err); status == exitNoDomain || status == exitWrongDomain {
		err = fault.AsError(err).WithHint("%s", m.hint("print", status))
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
	disabled, err := m.isDisabled(ctx)
	if err != nil {
		return State{}, err
	}
	state := State{Path: reported["path"], Active: reported["state"] == "running", Text: reported["state"], Enabled: !disabled}
	code, _, _ := strings.Cut(reported["last exit code"], ":")
	state.LastExit, _ = strconv.Atoi(code)
	state.Failed = !state.Active && state.LastExit != 0
	if state.Failed && reported["job state"] == "spawn failed" {
		state.NotRun, state.Cause = true, "launchd could not open its program, its log or its working directory"
	}
	return state, nil
}
