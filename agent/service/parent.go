package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// The roles of a detached service's program, besides Role. Each acts on the definition that lies beside the program.
const (
	// ParentRole runs the service's process, and starts it again as systemd would.
	ParentRole = "service-parent"
	// StartRole starts the parent, and returns. ResumeRole does so only if the service was started, and not stopped since.
	StartRole  = "service-start"
	ResumeRole = "service-resume"
	// EnableRole adds the service's lines to the account's crontab.
	EnableRole = "service-enable"
)

// orphanInterval is how often a service's process that is not our child is checked.
const orphanInterval = time.Second

// RunDetachedRole runs one of the roles above in the program at executable.
func (h Host) RunDetachedRole(ctx context.Context, role, executable string) error {
	m := detached{h, h.detachedAt(executable + detachedExtension)}
	d, err := m.definition()
	if err != nil {
		return err
	}
	if Resolve(d.Program) == Resolve(executable) { // the crontab must spell it as an install does
		m.service.Path = d.Program + detachedExtension
	}
	switch role {
	case StartRole:
		return m.Start(ctx)
	case ResumeRole:
		return m.resume(ctx)
	case EnableRole:
		return m.Enable(ctx)
	default:
		return m.runParent(ctx)
	}
}

// runParent returns at once if the service has a parent already.
func (m detached) runParent(ctx context.Context) error {
	lock, err := os.OpenFile(m.lockFile(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	err = syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return nil
	}
	if err != nil {
		return fault.Wrap(err, "%s cannot be locked", m.lockFile())
	}
	m.awaitOrphan(ctx)
	for ctx.Err() == nil && m.isStarted() {
		d, err := m.definition()
		if err != nil {
			return err
		}
		began := time.Now()
		if final := runOnce(ctx, d); final && ctx.Err() == nil {
			return os.RemoveAll(m.startedFile())
		}
		_ = probe.Pause(ctx, restartSeconds*time.Second-time.Since(began)) // the loop sees the end of ctx
	}
	return nil
}

// awaitOrphan watches a service's process whose parent was killed. Replacing it would interrupt trading for nothing.
func (m detached) awaitOrphan(ctx context.Context) {
	orphan, found := m.supervisor()
	for found && orphan.Alive() {
		if probe.Pause(ctx, orphanInterval) != nil {
			_ = proc.End(context.WithoutCancel(ctx), stopSeconds*time.Second, func() []proc.Process { return []proc.Process{orphan} })
			return
		}
	}
}

// runOnce runs the service's process, and reports whether its exit says not to start it again.
func runOnce(ctx context.Context, d Definition) (final bool) {
	cmd, closeLog := command(ctx, d, d.Program, Role)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopSeconds * time.Second
	note(d, "starting")
	err := cmd.Start()
	closeLog()
	if err != nil {
		note(d, "cannot be run: "+err.Error())
		return false
	}
	_ = cmd.Wait() // how it ended is in ProcessState
	note(d, proc.ExitText(cmd.ProcessState))
	status := cmd.ProcessState.ExitCode()
	return status == ExitDown || status == ExitConfig
}

// note dates the messages of the service's process, as a journal would. It opens the log each time, since that is rotated.
func note(d Definition, text string) {
	if log, err := logs.Open(LogOf(d)); err == nil {
		fmt.Fprintf(log, "%s %s: %s\n", api.Timestamp(time.Now()), filepath.Base(d.Program), text)
		log.Close()
	}
}
