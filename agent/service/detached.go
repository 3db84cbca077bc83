package service

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/probe"
	"alicectl/registry"
	"alicectl/registry/file"
)

// detached is the Manager where there is no other. A parent process in a session of its own
// runs the service's process and starts it again, and cron, if there is one, starts the parent.
type detached struct {
	host    Host
	service api.Service
}

func (m detached) program() string { return strings.TrimSuffix(m.service.Path, detachedExtension) }
func (m detached) dir() string     { return m.program() + ".state" }

// lockFile is locked by the parent for as long as it lives.
func (m detached) lockFile() string { return filepath.Join(m.dir(), "lock") }

// startedFile exists from a start until a stop or a final exit. Cron brings the parent back only while it does.
// A stop removes a file, and writes none, so that it works on a full disk.
func (m detached) startedFile() string { return filepath.Join(m.dir(), "started") }

func (m detached) isStarted() bool {
	_, err := os.Stat(m.startedFile())
	return err == nil
}

// LogOf is the file that takes a detached service's own messages.
func LogOf(d Definition) string {
	if d.Log != "" {
		return d.Log
	}
	return filepath.Join(detached{service: d.Service}.dir(), "service.log")
}

func (m detached) Command(verb string) string {
	if verb == "enable" {
		return ShellLine(m.program(), api.RoleFlag, EnableRole)
	}
	return ShellLine(m.program(), api.RoleFlag, StartRole)
}

func (detached) Reach(context.Context) error { return nil }

// Reload has nothing to do, since the parent reads the definition at each start.
func (detached) Reload(context.Context) error { return nil }

func (m detached) State(ctx context.Context) (State, error) {
	state := State{Text: "not running"}
	if _, err := os.Lstat(m.service.Path); err == nil {
		state.Path = m.service.Path
	}
	state.Enabled, _ = m.isInCrontab(ctx) // the audit asks again, and reports a failure
	if _, state.Active = lockHolder(m.lockFile()); state.Active {
		state.Text = "running"
	} else if _, found := m.supervisor(); found {
		state.Text = "without its parent process"
	}
	return state, nil
}

func (m detached) Start(ctx context.Context) error {
	if !m.isStarted() {
		if err := file.WriteMode(m.startedFile(), nil, 0o600); err != nil {
			return err
		}
	}
	return m.resume(ctx)
}

// resume starts the parent, unless it is running or the service was stopped.
func (m detached) resume(ctx context.Context) error {
	if _, running := lockHolder(m.lockFile()); running || !m.isStarted() {
		return nil
	}
	d, err := m.definition()
	if err != nil {
		return err
	}
	cmd, closeLog := command(context.WithoutCancel(ctx), d, m.program(), ParentRole)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	closeLog()
	if err != nil {
		return fault.Errorf(api.CodeServiceManager, "the service's program cannot be run: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }() // it ends with the parent, which would otherwise stay a zombie while we live

	late := fault.Errorf(fault.CodeTimedOut, "the service's parent process did not come up; its messages are in %s", LogOf(d))
	ctx, cancel := context.WithTimeoutCause(ctx, commandTimeout, late)
	defer cancel()
	err = probe.Until(ctx, func() bool {
		_, running := lockHolder(m.lockFile())
		return running || len(exited) > 0
	})
	if err == nil && len(exited) > 0 && <-exited != nil {
		return fault.Errorf(api.CodeServiceManager, "the service's parent process %s; its messages are in %s",
			proc.ExitText(cmd.ProcessState), LogOf(d))
	}
	return err
}

func (m detached) Restart(ctx context.Context) error {
	if err := m.end(ctx); err != nil {
		return err
	}
	return m.Start(ctx)
}

func (m detached) Stop(ctx context.Context) error {
	if err := os.RemoveAll(m.startedFile()); err != nil {
		return err
	}
	return m.end(ctx)
}

func (m detached) end(ctx context.Context) error {
	return proc.End(ctx, stopSeconds*time.Second, func() (running []proc.Process) {
		pid, _ := lockHolder(m.lockFile())
		// Over NFS, the pid may be another machine's.
		if parent, found := proc.Find(pid); found && slices.Contains(parent.Args(), ParentRole) {
			running = append(running, parent)
		}
		if supervisor, found := m.supervisor(); found {
			running = append(running, supervisor)
		}
		return running
	})
}

// supervisor is the service's process, which outlives a parent that was killed.
func (m detached) supervisor() (proc.Process, bool) {
	d := m.host.Read(m.service)
	dir := d.Environ.Get(EnvHome)
	run := RecordsOf(filepath.Join(d.Environ.Get(EnvRoot), "alicectl"), registry.ProjectID(dir)).LastRun()
	process, found := proc.Find(run.PID)
	return process, found && run.Alive(home.At(dir, d.Environ.Get))
}

func (m detached) definition() (Definition, error) {
	d := m.host.Read(m.service)
	switch {
	case d.Unreadable != nil:
		return d, fault.Errorf(api.CodeServiceManager, "%s cannot be read: %w", d.Path, d.Unreadable)
	case d.Invalid != "":
		return d, fault.Errorf(api.CodeServiceManager, "%s cannot be used: %s", d.Path, d.Invalid)
	}
	return d, nil
}

// command runs a role of program with the definition's environment and log. The caller closes the log once it has started.
func command(ctx context.Context, d Definition, program, role string) (cmd *exec.Cmd, closeLog func()) {
	cmd = exec.CommandContext(ctx, program, api.RoleFlag, role)
	cmd.Env, cmd.Dir = append([]string{}, d.Environ...), "/" // a nil Env would be ours
	if info, err := os.Stat(d.Environ.Get("HOME")); err == nil && info.IsDir() {
		cmd.Dir = d.Environ.Get("HOME")
	}
	if d.Log == "" {
		_ = logs.RotateIfLarge(LogOf(d)) // it is tried again at the next start
	}
	log, err := logs.Open(LogOf(d))
	if err != nil { // a full disk must not keep a project down
		return cmd, func() {}
	}
	cmd.Stdout, cmd.Stderr = log, log
	return cmd, func() { log.Close() }
}

// lockHolder asks the kernel who has locked path. Unlike trying the lock, that cannot get in a parent's way.
// The holder itself must not call it: closing the file would release its lock.
func lockHolder(path string) (pid int, held bool) {
	handle, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer handle.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(handle.Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0, false
	}
	return int(lock.Pid), true
}
