// Package shell runs a user's command on a terminal or on pipes, and carries its input, output, signals and exit status
// over one stream, as an SSH server would.
package shell

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/api/shellwire"
	"alicectl/agent/proc"
)

// Command is a command that has started.
type Command struct {
	params api.ShellParams
	cmd    *exec.Cmd
	// On a terminal, input and output are both its master. errors is nil if the terminal has those too.
	input, output, errors *os.File
	// exited is closed once cmd.ProcessState is set.
	exited chan struct{}
}

// Start starts the command of params, or else the account's shell, in dir. The caller must call Serve.
func Start(ctx context.Context, params api.ShellParams, dir string, environ proc.Environ) (*Command, error) {
	args := arguments(params, environ)
	program, err := findProgram(args[0], dir, environ)
	if err != nil {
		return nil, err
	}
	// The end of the request hangs up, which the command may outlive, as under nohup.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program)
	cmd.Args, cmd.Dir, cmd.Env = args, dir, withTerminal(environ, params.Terminal).With("PWD", dir).Without("OLDPWD")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: params.Terminal != nil}
	c := &Command{params: params, cmd: cmd, exited: make(chan struct{})}
	theirs, err := c.connect()
	defer closeAll(theirs[:]...)
	if err != nil {
		c.closeFiles()
		return nil, fault.Wrap(err, "cannot open a terminal or pipes for the command")
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	if err := cmd.Start(); err != nil {
		c.closeFiles()
		return nil, fault.Errorf(api.CodeNotRunnable, "%s cannot be run in %s: %v", args[0], dir, cmp.Or(errors.Unwrap(err), err)).
			WithHint("%s", fault.Explain(err).Hint)
	}
	go func() { // it ends with the command, which would otherwise stay a zombie
		_ = cmd.Wait() // how it ended is in ProcessState
		close(c.exited)
	}()
	return c, nil
}

func arguments(params api.ShellParams, environ proc.Environ) (args []string) {
	for _, word := range params.Command {
		args = append(args, string(word))
	}
	if len(args) > 0 {
		return args
	}
	// It is no login shell, since Debian's /etc/profile would replace PATH. The Runtime's has the login shell's already.
	if shell := environ.Get("SHELL"); filepath.IsAbs(shell) && proc.IsProgram(shell) {
		return []string{shell}
	}
	return []string{"/bin/sh"}
}

func findProgram(name, dir string, environ proc.Environ) (string, error) {
	if !strings.Contains(name, "/") {
		if found := environ.Programs(name); len(found) > 0 {
			return found[0], nil
		}
		missing := fault.Errorf(api.CodeNoProgram, "there is no program %q on the Runtime's PATH", name)
		if strings.ContainsAny(name, " |&;<>$") {
			return "", missing.WithHint("no shell reads the command; for one, write: shell -- sh -c 'COMMAND'")
		}
		return "", missing.WithHint("install it on the project's machine, or name its directory").
			Try(fault.OnProject("config", "set", "path", "DIRECTORY"))
	}
	if !filepath.IsAbs(name) {
		name = dir + "/" + name
	}
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return "", fault.Errorf(api.CodeNoProgram, "there is no program %s", name)
	}
	return name, nil
}

func withTerminal(environ proc.Environ, terminal *api.Terminal) proc.Environ {
	if terminal == nil {
		return environ
	}
	environ = environ.With("TERM", cmp.Or(terminal.Type, "dumb")).Without("COLORTERM", "COLUMNS", "LINES")
	if terminal.Colors != "" {
		environ = environ.With("COLORTERM", terminal.Colors)
	}
	// The user's own locale may not be installed here, so only the encoding is passed on.
	if !terminal.UTF8 || cmp.Or(environ.Get("LC_ALL"), environ.Get("LC_CTYPE"), environ.Get("LANG")) != "" {
		return environ
	}
	if runtime.GOOS == "darwin" {
		return environ.With("LC_CTYPE", "UTF-8")
	}
	return environ.With("LC_CTYPE", "C.UTF-8")
}

// connect opens our ends of the command's input, output and errors, and returns its own, even with an error.
func (c *Command) connect() (theirs [3]*os.File, err error) {
	terminal := c.params.Terminal
	if terminal != nil {
		c.input, theirs[0], err = openTerminal(*terminal)
		c.output, theirs[1], theirs[2] = c.input, theirs[0], theirs[0]
	} else if theirs[0], c.input, err = os.Pipe(); err == nil {
		c.output, theirs[1], err = os.Pipe()
	}
	if err == nil && (terminal == nil || terminal.SeparateErrors) {
		c.errors, theirs[2], err = os.Pipe()
	}
	return theirs, err
}

// openTerminal returns a master whose Read and Write end when it is closed, which those of package pty do not.
func openTerminal(like api.Terminal) (master, terminal *os.File, err error) {
	blocking, terminal, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	if err := shellwire.Apply(int(terminal.Fd()), like); err != nil {
		return nil, terminal, err
	}
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, terminal, err
	}
	err = unix.SetNonblock(fd, true)
	return os.NewFile(uintptr(fd), "the terminal"), terminal, err
}

func (c *Command) closeFiles() { closeAll(c.input, c.output, c.errors) }

// closeAll passes over a file that is nil, or closed already.
func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
