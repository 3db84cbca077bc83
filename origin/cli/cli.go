// Package cli is the command line: it parses, asks the origin, and draws the
// answer as text or JSON. It holds no facts or rules of its own.
//
// Results go to standard output, and all else to standard error. A diagnostic
// begins with the program's name, is in lower case, and has no closing period.
// Every piece of text is escaped on its way to the terminal.
package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// Process is what the command line needs from the program that runs it.
type Process struct {
	Args, Environ         []string
	Executable            string
	Build                 api.Build
	Stdin, Stdout, Stderr *os.File
	// ServeLocal runs this machine's agent on a pipe.
	ServeLocal func(pipe io.ReadWriteCloser) error
}

// app is one run of the command line.
type app struct {
	Process
	*console
	// name is what we were called as: alicectl, or openalice through a link.
	name   string
	root   *ffcli.Command
	origin *origin.Origin
	flags  sharedFlags
	// command is the words that chose the command, such as "machine add".
	command string
	// shellWords are the program and the arguments that follow -- in a shell command.
	shellWords []string
	// target is what the command acts on, once that is known. Suggested commands are aimed at it.
	target origin.Target
	// operation is the id of the change that the command makes, if it makes one.
	operation origin.OperationID
}

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (exitStatus) Error() string { return "the command has reported its own failure" }

// Main runs the command line and returns the exit status.
func Main(ctx context.Context, process Process) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &app{Process: process, name: "alicectl", target: origin.Target{Machine: origin.Local()}}
	if filepath.Base(process.Args[0]) == "openalice" {
		a.name = "openalice"
	}
	a.console = newConsole(process, a.getenv("TERM"), cancel)
	a.root = a.commands()

	err := a.run(ctx, process.Args[1:])
	a.clearProgress()
	if err == nil || (fault.CodeOf(err) == fault.CodeCancelled && a.gaveUp()) {
		err = a.outputError()
	}
	if status, reported := errors.AsType[exitStatus](err); reported || err == nil {
		return int(status)
	}
	failure := fault.Explain(a.hintAtShellWords(err))
	a.fail(failure)
	return failure.Code.ExitStatus()
}

func (a *app) run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == completeCommand {
		return a.complete(ctx, args[1])
	}
	line, err := a.parse(args)
	if err != nil {
		return err
	}
	if line.help {
		a.help(line.command)
		return nil
	}
	if a.operation, err = origin.ParseOperationID(a.flags.operationID); err != nil {
		return err
	}
	if err := a.openOrigin(); err != nil {
		return err
	}
	defer a.origin.Close()
	return a.root.Run(ctx)
}

func (a *app) openOrigin() (err error) {
	a.origin, err = origin.New(origin.Options{
		Environ: a.Environ, Executable: a.Executable, Build: a.Build, ServeLocal: a.ServeLocal,
		SSHConfig: a.flags.sshConfig, Keep: a.flags.keep, Prompter: a.sshPrompter(), Watch: a.watch,
		ReadOnly: a.command == mcpName,
	})
	return err
}

func (a *app) getenv(name string) string { return api.Getenv(a.Environ, name) }

// resolve finds the project that the selectors, or else the Default, name.
func (a *app) resolve(ctx context.Context) (origin.Target, error) {
	target, err := a.origin.Resolve(ctx, a.flags.selectors())
	if err == nil {
		a.target = target
	}
	return target, err
}

// onTarget resolves the project, and then does something to a.target.
func (a *app) onTarget(ctx context.Context, do func() error) error {
	if _, err := a.resolve(ctx); err != nil {
		return err
	}
	return do()
}

// resolveMachine finds the machine that --machine names, or else this one.
func (a *app) resolveMachine(ctx context.Context) (origin.Machine, error) {
	machine, err := a.origin.Machine(ctx, a.flags.machine)
	if err == nil {
		a.target = origin.Target{Machine: machine}
	}
	return machine, err
}

// usage is a mistake on the command line.
func (a *app) usage(format string, args ...any) *fault.Error {
	help := fault.Command(strings.Fields("help " + a.command)...)
	return fault.Errorf(fault.CodeUsage, format, args...).Try(help)
}
