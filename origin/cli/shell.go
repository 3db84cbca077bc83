package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/shell"
)

const shellName = "shell"

// The exit statuses of shell that are not the command's own: those of a POSIX shell, and of ssh.
const (
	statusNotRunnable = exitStatus(126)
	statusNoProgram   = exitStatus(127)
	statusShellFailed = exitStatus(255)
)

func (a *app) shellCommand() *ffcli.Command {
	var options shell.Options
	var always, never bool
	return a.define(spec{
		name: shellName, summary: "Open a shell, or run a program, in a project's home or a Workspace",
		details: `Open your shell on the project's machine, with the PATH and the env settings of
its Runtime, which need not be running. The words after -- are run in its place,
as they are: no shell reads them.

It has a terminal if this command's input and output are one, and otherwise pipes.
Enter, ~ and . hang up. The exit status is the program's, or 255 if it could not
be reached or the link was lost.`,
		examples: []string{"shell box/lab", "shell -- claude", "shell --workspace research -- git log -3", "shell box/lab -- du -sh data"},
		flags: a.flagSet().selectors().
			text(&options.Workspace, "workspace", "start in the Workspace with this `TAG` or id").
			toggle(&always, "tty", "give it a terminal even through pipes (-t)").toggle(&always, "t", "").
			toggle(&never, "no-tty", "give it pipes even on a terminal (-T)").toggle(&never, "T", ""),
		run: func(ctx context.Context, _ []string) error {
			if always && never {
				return a.usage("--tty and --no-tty contradict each other")
			}
			options.Command, options.Terminal = a.shellWords, always || (a.interactive() && !never)
			options.Stdin, options.Stdout, options.Stderr, options.Environ = a.Stdin, a.Stdout, a.Stderr, a.Environ
			return a.onTarget(ctx, func() error { return a.reportShell(a.shell(ctx, options)) })
		},
	})
}

func (a *app) shell(ctx context.Context, options shell.Options) (int, error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)
	if err := a.warnIfUnusedDefault(ctx, shellName); err != nil {
		return 0, err
	}
	session, err := shell.Open(ctx, a.origin, a.target, options, a.watch)
	if err != nil {
		return 0, err
	}
	a.clearProgress()
	return session.Run(context.WithoutCancel(ctx), signals)
}

// reportShell keeps our own failures apart from the command's, whose status 1 may mean something to a script.
func (a *app) reportShell(status int, err error) error {
	if err == nil {
		return exitStatus(status)
	}
	failure := fault.AsError(a.hintAtShellWords(err))
	if failure.Code.ExitStatus() == 2 {
		return failure
	}
	a.fail(failure)
	switch failure.Code {
	case api.CodeNoProgram:
		return statusNoProgram
	case api.CodeNotRunnable:
		return statusNotRunnable
	default:
		return statusShellFailed
	}
}

// hintAtShellWords explains the failure of a shell whose command lacks the -- before it, and was taken for a project or for flags.
func (a *app) hintAtShellWords(err error) error {
	code := fault.CodeOf(err)
	isMisread := code == fault.CodeUsage || code == fault.CodeProjectHome || code == fault.CodeProjectName
	if a.command != shellName || len(a.shellWords) > 0 || !isMisread || fault.AsError(err).Hint != "" {
		return err
	}
	return fault.AsError(err).WithHint("a program to run goes after --, as in: %s shell -- claude", a.name)
}
