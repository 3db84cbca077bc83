// Package proc looks at this machine's processes and ends them safely. A
// Process is a pid together with its start time, so that a pid which has been
// reused is never mistaken for it, and never signalled.
package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// Process is a live process as it was when it was looked at. A zombie is not one.
type Process struct {
	PID     int
	Parent  int
	Group   int
	Session int
	Name    string
	Started time.Time
	// Suspended says that a signal has stopped it.
	Suspended bool

	// birth is the kernel's own record of the start. Unlike Started, it does
	// not move when the clock is set.
	birth int64
	// ofKernel marks one of the kernel's own threads.
	ofKernel bool //nolint:unused,nolintlint // only Linux has them
}

func (p Process) String() string { return fmt.Sprintf("%s (pid %d)", p.Name, p.PID) }

// Work is what some processes have done since they started. It is zero if that cannot be told.
type Work struct {
	CPU       time.Duration
	DiskBytes int64
}

// Names lists processes for a message.
func Names(processes []Process) string {
	names := make([]string, len(processes))
	for i, p := range processes {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}

// Is reports whether p and other are the same process.
func (p Process) Is(other Process) bool { return p.PID == other.PID && p.birth == other.birth }

// Alive reports whether the process still runs.
func (p Process) Alive() bool {
	now, found := Find(p.PID)
	return found && now.Is(p)
}

// Signal signals the process if it is still the same one.
func (p Process) Signal(signal syscall.Signal) error {
	// On Linux the handle is a pidfd, so taking it before the check leaves no gap for reuse.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return err
	}
	defer handle.Release() //nolint:errcheck // it only closes the handle
	if !p.Alive() {
		return nil
	}
	if err := handle.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("cannot signal %s: %w", p, err)
	}
	return nil
}

// Hidden reports whether pid is in use by a process that cannot be looked at,
// as another user's is when /proc hides it.
func Hidden(pid int) bool { return pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.EPERM) }

// ExitText says how a process ended, in words that follow its name.
func ExitText(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("was ended by a signal (%s)", status.Signal())
	}
	return fmt.Sprintf("exited with status %d", state.ExitCode())
}

// ExitStatus is a process's exit status as a shell would give it.
func ExitStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Listener is the process that listens on a TCP port, if it can be seen.
func Listener(ctx context.Context, port int) (Process, bool) {
	return Find(listenerPID(ctx, port))
}
