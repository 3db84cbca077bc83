package transport

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a running command. Writing feeds its standard input, and reading takes its standard output.
type Process struct {
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr tail

	closing sync.Once
	closed  chan struct{}
	// stop, if set, ends a local child and waits for it.
	stop func()

	// ended is closed once status and err are final. It is nil for a bare stream.
	ended  chan struct{}
	status int
	err    error
}

// Read returns io.EOF only once the command has ended and all its output has
// arrived. If the connection fails instead, that is the error.
func (p *Process) Read(data []byte) (int, error) {
	n, err := p.stdout.Read(data)
	if errors.Is(err, io.EOF) && p.ended != nil {
		if _, failure := p.Wait(context.Background()); failure != nil {
			return n, failure
		}
	}
	return n, err
}

func (p *Process) Write(data []byte) (int, error) { return p.stdin.Write(data) }

// CloseWrite ends the command's input.
func (p *Process) CloseWrite() error { return p.stdin.Close() }

// Close lets go of the command, and ends any blocked Read, Write or Wait. The
// command sees its input end and its output fail; it is not signalled.
func (p *Process) Close() error {
	p.closing.Do(func() {
		close(p.closed)
		p.stdin.Close()
		p.stdout.Close()
		if p.stop != nil {
			p.stop()
		}
	})
	return nil
}

// Wait returns the exit status, or an error if it cannot be known. The command
// may not end until its output has been read.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.ended:
	case <-p.closed:
	case <-ctx.Done():
		return -1, context.Cause(ctx)
	}
	if !isClosed(p.ended) {
		return -1, io.ErrClosedPipe
	}
	return p.status, p.err
}

// Stderr is the end of what the command has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Script makes a line that means the same to bash, zsh, fish and tcsh, and has
// sh run the statements. They must be the program's own text; data goes by
// standard input. It panics on what one of those shells would read differently.
func Script(statements ...string) string {
	script := strings.Join(statements, "; ")
	if strings.ContainsAny(script, "'!\\\n") {
		panic("transport: not portable among login shells: " + script)
	}
	return "exec sh -c '" + script + "'"
}

// childGrace is how long a child has to end after SIGTERM, and its own children to let go of stderr.
const childGrace = 500 * time.Millisecond

// spawn starts a local program in a session of its own. It cannot ask on the
// terminal, Ctrl+C is ours to pass on, and Close reaches its children too.
// If classifyExit is set, it says whether an exit was a failure of the connection.
func spawn(environ []string, classifyExit func(status int, stderr string) error, program string, args ...string) (*Process, error) {
	// Pipes of our own, since those of exec.Cmd are closed by Wait with output still unread.
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	stdout, output, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer output.Close()

	ctx, cancel := context.WithCancel(context.Background())
	process := &Process{stdin: stdin, stdout: stdout, closed: make(chan struct{}), ended: make(chan struct{}), stop: cancel}
	command := exec.CommandContext(ctx, program, args...)
	command.Env, command.Stdin, command.Stdout, command.Stderr = environ, input, output, &process.stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = childGrace
	if err := command.Start(); err != nil {
		process.Close()
		return nil, err
	}
	process.stop = func() {
		cancel()
		<-process.ended
	}
	go func() {
		defer close(process.ended)
		_ = command.Wait() // the exit status is read below
		process.status = command.ProcessState.ExitCode()
		if classifyExit != nil {
			process.err = classifyExit(process.status, process.Stderr())
		}
	}()
	return process, nil
}
