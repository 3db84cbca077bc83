package linkmaster

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/transport"
)

// ErrCannotKeep marks a failure of the master. The machine can still be reached without one.
var ErrCannotKeep = errors.New("the link cannot be kept")

func cannotKeep(cause any) *fault.Error {
	return fault.Errorf(fault.CodeFailed, "%w: %v", ErrCannotKeep, cause)
}

// Start starts a master that logs in to target, and attaches to it. SSH's questions go to prompter.
func (m *Masters) Start(
	ctx context.Context, target transport.Target, idle time.Duration, prompter transport.Prompter, watch api.Watcher,
) (*link.Link, error) {
	params := startParams{
		Target: target, SSHConfig: m.options.SSHConfig, LoginsDir: m.options.LoginsDir,
		Attended: prompter != nil, Socket: m.sockets.of(target), Idle: idle,
	}
	if err := prepareSocketDir(params.Socket); err != nil {
		return nil, cannotKeep(err).WithHint("set TMPDIR to a directory of your own")
	}
	var err error
	if params.Made, err = m.options.provenance(ctx, m.options.Dialer, m.options.Builds, target); err != nil {
		return nil, err
	}
	pipe, err := m.spawn(ctx)
	if err != nil {
		return nil, cannotKeep(err)
	}
	switch result := m.serveStart(ctx, pipe, params, prompter, watch); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case result == nil:
		return nil, cannotKeep("the keeper process exited before it had logged in")
	case result.Login != nil:
		return nil, result.Login
	case result.Master != nil:
		return nil, cannotKeep(result.Master)
	}
	// By now the socket may be that of another command's master, which will do as well.
	if master := m.connect(ctx, params.Socket); master == nil {
		return nil, cannotKeep("the keeper process was ended as soon as it started")
	} else if master.state.Made != params.Made {
		master.Close()
	} else if kept := m.use(ctx, master, idle); kept != nil {
		return kept, nil
	}
	return nil, cannotKeep("another command replaced the keeper process as soon as it started")
}

// spawn starts a master with no terminal and no output, so that nothing waits for it.
func (m *Masters) spawn(ctx context.Context) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	command := exec.CommandContext(context.WithoutCancel(ctx), m.options.Executable, api.RoleFlag, Role)
	command.Env, command.ExtraFiles = m.options.Environ, []*os.File{theirs}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() { _ = command.Wait() }() // so that it leaves no zombie under a command that outlives it
	return net.FileConn(ours)
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot make them close-on-exec in one step
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	return os.NewFile(uintptr(pair[0]), Role), os.NewFile(uintptr(pair[1]), Role), nil
}

// serveStart answers a new master until it hangs up. It returns the result of the login, or nil if the master reported none.
func (m *Masters) serveStart(
	ctx context.Context, pipe net.Conn, params startParams, prompter transport.Prompter, watch api.Watcher,
) *startResult {
	var handlers api.Server
	var result atomic.Pointer[startResult]
	api.Handle(&handlers, methodStartParams, func(context.Context, api.None, api.Watcher) (startParams, error) { return params, nil })
	api.Handle(&handlers, methodEvent, func(_ context.Context, event api.Event, _ api.Watcher) (api.None, error) {
		watch.Send(event)
		return api.None{}, nil
	})
	api.Handle(&handlers, methodFinished, func(_ context.Context, reported startResult, _ api.Watcher) (api.None, error) {
		result.Store(&reported)
		return api.None{}, nil
	})
	if prompter != nil {
		api.Handle(&handlers, methodConfirm, func(ctx context.Context, question string, _ api.Watcher) (bool, error) {
			m.asking.Lock()
			defer m.asking.Unlock()
			return prompter.Confirm(ctx, question)
		})
		api.Handle(&handlers, methodAsk, func(ctx context.Context, asked question, _ api.Watcher) (string, error) {
			m.asking.Lock()
			defer m.asking.Unlock()
			return prompter.Ask(ctx, asked.Prompt, asked.Echo)
		})
	}
	_ = handlers.Serve(ctx, pipe) // a master that is gone has no result
	return result.Load()
}
