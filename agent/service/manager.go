package service

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

const (
	// queryTimeout bounds a query to a manager, and commandTimeout a command, which may wait for a stop.
	queryTimeout   = 10 * time.Second
	commandTimeout = 2 * stopSeconds * time.Second
)

// Manager drives one service. It never asks for a password, and never runs sudo.
type Manager interface {
	// Reach fails if the manager cannot be reached.
	Reach(ctx context.Context) error
	State(ctx context.Context) (State, error)
	// Reload makes the manager forget what it has read of the definition. Under launchd that stops the job.
	Reload(ctx context.Context) error
	Enable(ctx context.Context) error
	Disable(ctx context.Context) error
	// Start does nothing to a service that is running.
	Start(ctx context.Context) error
	Restart(ctx context.Context) error
	Stop(ctx context.Context) error
	// Command is the command line that the user could run instead. verb is systemctl's name for it.
	Command(verb string) string
}

// State is what a manager says of a service.
type State struct {
	// Path is the file that it loaded, or "" if it loaded none.
	Path           string
	Masked         bool
	Enabled        bool
	Active, Failed bool
	// Stale says that the files have changed since they were loaded.
	Stale bool
	// LastExit is the status with which the last process exited.
	LastExit int
	// Cause is why its last process ended or never ran, with what to look at, if the manager knows more than a status.
	Cause string
	// NotRun says that the manager could not run the program at all.
	NotRun bool
	// Text is the state in the manager's own words.
	Text string
}

// Manager is the manager of service.
func (h Host) Manager(service api.Service) Manager {
	switch {
	case service.Detached:
		return detached{h, service}
	case service.Platform == api.Darwin:
		return launchd{h, service}
	default:
		return systemd{h, service}
	}
}

// run returns a program's standard output.
func (h Host) run(ctx context.Context, limit time.Duration, program string, args ...string) (string, error) {
	return h.runWithInput(ctx, limit, nil, program, args...)
}

func (h Host) runWithInput(ctx context.Context, limit time.Duration, input io.Reader, program string, args ...string) (string, error) {
	found := h.Environ.Programs(program)
	if len(found) == 0 {
		return "", fault.Errorf(api.CodeServiceManager, "%s is not on PATH", program)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, found[0], args...)
	cmd.Env, cmd.WaitDelay = h.managerEnviron().With("LC_ALL", "C"), time.Second
	cmd.Stdin, cmd.Stderr = input, &stderr
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}
	command := ShellLine(append([]string{program}, args...)...)
	if ctx.Err() != nil {
		return "", fault.Wrap(ctx.Err(), "%s", command)
	}
	reported := cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), "it gave no reason")
	return "", fault.Errorf(api.CodeServiceManager, "%s failed: %.300s (%w)", command, reported, err)
}

// needsRights is the hint for a change to a system service that was refused to this account.
func needsRights(command string) string {
	return "only root can control a system service; on that machine, run: " + command
}

// withHint gives a failure the hint that its text calls for, which may be none.
func withHint(err error, hintFor func(reported string) string) error {
	if err == nil {
		return nil
	}
	return fault.AsError(err).WithHint("%s", hintFor(err.Error()))
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// properties reads NAME=value lines. Of two with one name the first counts.
func properties(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); values[name] == "" {
			values[name] = strings.TrimSpace(value)
		}
	}
	return values
}

// ShellLine is a command that can be pasted into a shell.
func ShellLine(words ...string) string {
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = api.ShellWord(word)
	}
	return strings.Join(spelled, " ")
}
