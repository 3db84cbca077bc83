package proc

import (
	"context"
	"os/exec"
	"strconv"
	"syscall"
)

// Tether has the process pid sent SIGTERM when this one is gone, however that comes about. It stands in for EndWithParent
// where the kernel cannot do that. release takes it back, and must be called once that process has exited.
func Tether(ctx context.Context, pid int) (release func(), err error) {
	// The shell reads a pipe that only this process holds. A line releases it, and the pipe's end does not.
	watcher := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", "-c", `read -r line || kill -TERM "$0"`, strconv.Itoa(pid))
	watcher.Env, watcher.Dir = []string{}, "/"
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a signal to our process group must not reach it
	pipe, err := watcher.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	return func() {
		_, _ = pipe.Write([]byte("\n")) // a watcher that has been killed needs no release
		_ = watcher.Wait()
	}, nil
}
