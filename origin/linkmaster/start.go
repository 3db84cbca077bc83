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

// ErrUnkept marks a failure of the keeper and not of the machine, which can still be reached without one.
var ErrUnkept = errors.New("the link cannot be kept")

func unkept(cause any) *fault.Error {
	return fault.Errorf(fault.CodeFailed, "%w: %v", ErrUnkept, cause)
}

// Start has a new keeper log in to target, with its questions put to prompter, and attaches to it.
func (k *Masters) Start(ctx context.Context, target transport.Target, idle time.Duration, prompter transport.Prompter, watch api.Watcher) (*link.Link, error) {
	wanted := order{Target: target, SSHConfig: k.options.SSHConfig, Attended: prompter != nil, Socket: k.sockets.of(target), Idle: idle}
	if err := makeRoomFor(wanted.Socket); err != nil {
		return nil, unkept(err).WithHint("set TMPDIR to a directory of your own with a short path")
	}
	var err error
	if wanted.Made, err = k.options.provenance(ctx, k.options.Dialer, k.options.Builds, target); err != nil {
		return nil, err
	}
	pipe, err := k.spawn(ctx)
	if err != nil {
		return nil, unkept(err)
	}
	switch result := k.attend(ctx, pipe, wanted, prompter, watch); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case result == nil:
		return nil, unkept("its keeper ended before it had logged in")
	case result.Login != nil:
		return nil, result.Login
	case result.Keeper != nil:
		return nil, unkept(result.Keeper)
	}
	// By now the socket may be that of another command's keeper, which will do as well.
	if keeper := k.reach(ctx, wanted.Socket); keeper == nil {
		return nil, unkept("it was ended at once")
	} else if keeper.state.Made != wanted.Made {
		keeper.Close()
	} else if kept := k.use(ctx, keeper, idle); kept != nil {
		return kept, nil
	}
	return nil, unkept("it was replaced at once")
}

// spawn starts a keeper with no terminal and no output, so that nothing waits for it.
func (k *Masters) spawn(ctx context.Context) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	command := exec.CommandContext(context.WithoutCancel(ctx), k.options.Executable, api.RoleFlag, Role)
	command.Env, command.ExtraFiles = k.options.Environ, []*os.File{theirs}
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

// attend answers a keeper until it hangs up, and returns how its login ended, if it said.
func (k *Masters) attend(ctx context.Context, pipe net.Conn, wanted order, prompter transport.Prompter, watch api.Watcher) *outcome {
	var server api.Server
	var result atomic.Pointer[outcome]
	api.Handle(&server, methodOrder, func(context.Context, api.None, api.Watcher) (order, error) { return wanted, nil })
	api.Handle(&server, methodEvent, func(_ context.Context, event api.Event, _ api.Watcher) (api.None, error) {
		watch.Send(event)
		return api.None{}, nil
	})
	api.Handle(&server, methodFinished, func(_ context.Context, said outcome, _ api.Watcher) (api.None, error) {
		result.Store(&said)
		return api.None{}, nil
	})
	if prompter != nil {
		api.Handle(&server, methodConfirm, func(ctx context.Context, question string, _ api.Watcher) (bool, error) {
			k.asking.Lock()
			defer k.asking.Unlock()
			return prompter.Confirm(ctx, question)
		})
		api.Handle(&server, methodAsk, func(ctx context.Context, asked question, _ api.Watcher) (string, error) {
			k.asking.Lock()
			defer k.asking.Unlock()
			return prompter.Ask(ctx, asked.Prompt, asked.Echo)
		})
	}
	_ = server.Serve(ctx, pipe) // a keeper that is gone has no result
	return result.Load()
}
