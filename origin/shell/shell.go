// Package shell joins the user's terminal or pipes to a command in a project, as the ssh program would.
// It is the one place where a machine's bytes reach the terminal unescaped.
package shell

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/api/shellwire"
	"alicectl/origin"
)

// signalGrace is how long a command on pipes has to end after a signal, before it is hung up on.
const signalGrace = 5 * time.Second

// Options say what to run, and what to join it to.
type Options struct {
	// Workspace is a tag or an id, or "" for the home.
	Workspace string
	// Command is empty for the account's shell.
	Command []string
	// Terminal gives the command a terminal, and not pipes.
	Terminal              bool
	Stdin, Stdout, Stderr *os.File
	Environ               []string
}

// Session is a command that has started. The caller must call Run or Close.
type Session struct {
	options Options
	conn    *shellwire.Conn
	// size is what the command's terminal was opened with.
	size api.TerminalSize
}

// Open starts the command. It leaves the user's terminal as it is, so SSH can still ask its questions.
func Open(ctx context.Context, o *origin.Origin, target origin.Target, options Options, watch api.Watcher) (*Session, error) {
	s := &Session{options: options}
	params := api.ShellParams{Workspace: options.Workspace}
	for _, word := range options.Command {
		params.Command = append(params.Command, []byte(word))
	}
	if options.Terminal {
		terminal := shellwire.Describe(s.screen())
		terminal.Type, terminal.Colors = api.Getenv(options.Environ, "TERM"), api.Getenv(options.Environ, "COLORTERM")
		terminal.SeparateErrors = isTerminal(options.Stdout) && !isTerminal(options.Stderr)
		params.Terminal, s.size = &terminal, terminal.Size
	}
	var err error
	if s.conn, err = o.OpenShell(ctx, target, params, watch); err != nil {
		return nil, err
	}
	return s, nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// screen is the descriptor whose size and settings the command's terminal takes.
func (s *Session) screen() int {
	if isTerminal(s.options.Stdin) {
		return int(s.options.Stdin.Fd())
	}
	return int(s.options.Stdout.Fd())
}

// Close hangs up.
func (s *Session) Close() error { return s.conn.Close() }

// ending is how a session ended.
type ending struct {
	status int
	err    error
}

// Run returns the command's exit status as a shell would give it, with the terminal restored. The end of ctx hangs up.
// A signal from signals is passed on to a command on pipes, and hangs up on a terminal.
//
// It does not wait for a write to the user's output that is stuck. Input is not read once it has returned.
func (s *Session) Run(ctx context.Context, signals <-chan os.Signal) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer s.Close()
	isRaw := s.options.Terminal && isTerminal(s.options.Stdin)
	if isRaw {
		before, err := term.MakeRaw(s.screen())
		if err != nil {
			return 0, fault.Wrap(err, "cannot put the terminal in raw mode")
		}
		defer term.Restore(s.screen(), before) //nolint:errcheck // it fails only if the terminal is gone
	}
	if s.options.Terminal {
		go s.sendSizes(ctx)
	}
	ended := make(chan ending, 2)
	go func() { ended <- s.receive() }()
	go func() {
		if err := s.sendInput(ctx, isRaw); err != nil {
			ended <- ending{err: err}
		}
	}()
	return s.wait(ctx, ended, signals)
}

func (s *Session) wait(ctx context.Context, ended <-chan ending, signals <-chan os.Signal) (int, error) {
	var first syscall.Signal
	var graceOver <-chan time.Time
	for {
		select {
		case end := <-ended:
			return end.status, end.err
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-graceOver:
			return statusAfter(first), nil
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			if s.options.Terminal || first != 0 || number == syscall.SIGHUP {
				return statusAfter(number), nil
			}
			first, graceOver = number, time.After(signalGrace)
			// On a frozen link the write waits until Close.
			go s.conn.Send(shellwire.Signal, []byte(unix.SignalName(number))) //nolint:errcheck // receive reports a lost link
		}
	}
}

func statusAfter(signal syscall.Signal) int { return 128 + int(signal) }

func (s *Session) receive() ending {
	for {
		kind, content, err := s.conn.Receive()
		switch {
		case fault.CodeOf(err) == fault.CodeInvalidResponse:
			return ending{err: err}
		case err != nil:
			return ending{err: fault.Errorf(fault.CodeLinkLost, "the link was lost before the command ended").
				WithHint("the command gets SIGHUP when its machine notices; run long work under tmux or nohup")}
		case kind == shellwire.Exit:
			return ending{status: int(content[0])}
		case kind == shellwire.Output:
			_, err = s.options.Stdout.Write(content)
		case kind == shellwire.Errors:
			_, _ = s.options.Stderr.Write(content) // there is nowhere to report it
		default:
			continue
		}
		if errors.Is(err, syscall.EPIPE) { // a reader that has seen enough, such as head
			return ending{status: statusAfter(syscall.SIGPIPE)}
		}
		if err != nil {
			return ending{err: err}
		}
		_ = s.conn.Used(len(content)) // the next Receive reports a lost link
	}
}

func (s *Session) sendSizes(ctx context.Context) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	// It looks before it waits, since the window may have changed during the login.
	for last := s.size; ; {
		if size := shellwire.Size(s.screen()); size != last {
			last = size
			_ = s.conn.Send(shellwire.Resize, shellwire.EncodeSize(size)) // receive reports a lost link
		}
		select {
		case <-resized:
		case <-ctx.Done():
			return
		}
	}
}
