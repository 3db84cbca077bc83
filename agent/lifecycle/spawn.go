package lifecycle

import (
	"context"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
)

// spawned is a Guardian that we started. It leads a session, so that neither
// the terminal nor the SSH link can signal it, and so that its kin can be told apart.
type spawned struct {
	proc.Process
	cmd *exec.Cmd
	// exited is closed once cmd.ProcessState is set.
	exited chan struct{}
	// logPath is "" in the foreground. This run's lines begin at logOffset.
	logPath   string
	logOffset int64
}

func (s *start) spawn(ctx context.Context, plan launchPlan, reserved *ports.Reservation, logPath string) (*spawned, error) {
	cmd := exec.CommandContext(ctx, plan.Argv[0], plan.Argv[1:]...)
	cmd.Dir = plan.Dir
	cmd.Env = reserved.Ports.Export(plan.Environ).With("OPENALICE_SERVER_MODE", s.mode).With("OPENALICE_SERVER_LOG", logPath)
	if plan.Kind.IsOpenAlice() { // our own Guardian's one port is always listened on, and needs no lasting claim
		cmd.ExtraFiles = reserved.Sockets()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.rememberSecrets(cmd.Env)
	child := &spawned{cmd: cmd, exited: make(chan struct{})}

	if s.mode == api.ModeForeground {
		output := logs.NewLines(s.Secrets(), s.watch.Output)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, time.Second
		proc.EndWithParent(cmd.SysProcAttr)
		return child, child.start(func() { output.Close() })
	}

	if logPath == logs.Path(s.home.Dir) {
		if err := logs.RotateIfLarge(logPath); err != nil {
			s.watch.Notice(fault.Advice{}, "the log could not be rotated: %v", err)
		}
	}
	log, err := logs.Open(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	child.logPath = logPath
	child.logOffset, _ = log.Seek(0, io.SeekEnd) // a log that cannot seek has no tail to show
	cmd.Stdout, cmd.Stderr = log, log
	return child, child.start(func() {})
}

// start starts the Guardian, and a goroutine that ends when the Guardian does.
// Without that one, a Guardian stopped while this agent lives would stay a zombie.
func (c *spawned) start(afterExit func()) error {
	started := make(chan error)
	go func() {
		// The kernel takes the end of this thread for the end of the parent.
		runtime.LockOSThread()
		err := c.cmd.Start()
		if err == nil {
			c.Process, _ = proc.Find(c.cmd.Process.Pid)
			c.PID = c.cmd.Process.Pid // it may have exited already
		}
		started <- err
		if err == nil {
			_ = c.cmd.Wait() // how it ended is in ProcessState
			afterExit()
			close(c.exited)
		}
	}()
	return <-started
}

func (c *spawned) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// includes reports whether pid is the Guardian, which a version manager's shim may have forked.
func (c *spawned) includes(pid int) bool {
	p, _ := proc.Find(pid)
	return pid == c.PID || p.Session == c.PID
}

// family is the Guardian's session. The kernel does not reuse a pid while a session bears it.
func (c *spawned) family() []proc.Process {
	return slices.DeleteFunc(proc.List(), func(p proc.Process) bool { return p.Session != c.PID })
}
