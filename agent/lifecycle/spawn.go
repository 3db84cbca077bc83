package lifecycle

import (
	"context"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
)

// Spawned is a Guardian that we started. It leads a session, so that neither
// the terminal nor the SSH link can signal it, and so that its descendants can be recognised.
type Spawned struct {
	proc.Process
	cmd       *exec.Cmd
	spawnedAt time.Time
	// exited is closed once cmd.ProcessState is set.
	exited chan struct{}
	// logPath is "" in the foreground. This run's lines begin at logOffset.
	logPath   string
	logOffset int64
}

func (r *Runtime) spawn(ctx context.Context, request startRequest, plan launchPlan, reserved *ports.Reservation) (*Spawned, error) {
	logPath := plan.logPath
	cmd := exec.CommandContext(ctx, plan.Argv[0], plan.Argv[1:]...)
	cmd.Dir = plan.Dir
	cmd.Env = reserved.Ports.Export(plan.Environ).With("OPENALICE_SERVER_MODE", request.mode()).With("OPENALICE_SERVER_LOG", logPath)
	if plan.Kind.IsOpenAlice() { // our own Guardian's one port is always listened on, and needs no lasting claim
		cmd.ExtraFiles = reserved.Sockets()
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	r.rememberSecrets(cmd.Env)
	child := &Spawned{cmd: cmd, spawnedAt: time.Now(), exited: make(chan struct{})}

	if request.foreground {
		output := logs.NewLines(r.Secrets(), r.watch.Output)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, time.Second
		endsWithUs := proc.EndWithParent(cmd.SysProcAttr)
		r.recordLaunching(ctx, "")
		err := child.start(func() { output.Close() })
		if err == nil && !endsWithUs {
			r.tether(ctx, child)
		}
		return child, err
	}

	if logPath == logs.Path(r.home.Dir) {
		if err := logs.RotateIfLarge(logPath); err != nil {
			r.watch.Notice(fault.Advice{}, "the log could not be rotated: %v", err)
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
	r.recordLaunching(ctx, logPath)
	return child, child.start(func() {})
}

// tether has the Guardian end when this process does. Its goroutine ends with the Guardian.
func (r *Runtime) tether(ctx context.Context, child *Spawned) {
	release, err := proc.Tether(ctx, child.PID)
	if err != nil {
		r.warn(fault.Wrap(err, "the Runtime would go on running if this command were killed"))
		return
	}
	go func() {
		<-child.exited
		release()
	}()
}

// start starts the Guardian, and a goroutine that ends when the Guardian does.
// Without that one, a Guardian stopped while this agent lives would stay a zombie.
func (c *Spawned) start(afterExit func()) error {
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

// Exited is closed once the Guardian has exited.
func (c *Spawned) Exited() <-chan struct{} { return c.exited }

// ExitText says how it exited, in words that follow its name.
func (c *Spawned) ExitText() string { return proc.ExitText(c.cmd.ProcessState) }

func (c *Spawned) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

// includes reports whether pid is the Guardian, which a version manager's shim may have forked.
func (c *Spawned) includes(pid int) bool {
	p, _ := proc.Find(pid)
	return pid == c.PID || p.Session == c.PID
}

// session lists the processes of the Guardian's session. The kernel does not reuse a pid while a session bears it.
func (c *Spawned) session() []proc.Process {
	return slices.DeleteFunc(proc.List(), func(p proc.Process) bool { return p.Session != c.PID })
}

// EndGuardian ends a Guardian that we started, with all that it started, whether or not ctx has ended.
func (r *Runtime) EndGuardian(ctx context.Context, child *Spawned) error {
	ctx = context.WithoutCancel(ctx)
	// The Guardian is given time to stop its children in its own order.
	if child.Signal(syscall.SIGTERM) == nil {
		select {
		case <-child.exited:
		case <-time.After(proc.Grace + 2*time.Second):
		}
	}
	if err := proc.End(ctx, proc.Grace, child.session); err != nil {
		return err
	}
	<-child.exited
	return r.clearStale(ctx)
}
