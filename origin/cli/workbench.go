package cli

import (
	"context"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/relay"
	"alicectl/origin/workbench"
)

// workbenchName is the command that is meant when none is given.
const workbenchName = "tui"

func (a *app) workbenchCommand() *ffcli.Command {
	var overrides api.Overrides
	var plainHost bool
	return a.define(spec{
		name: workbenchName, summary: "Open the workbench, as the bare command does",
		details: `Open the full-screen workbench on every machine and project, with its relay.
Press ? for its keys. It starts nothing by itself, and leaving it stops nothing.

It connects to the Default if that is running. A project that is named by a flag
does not become the Default, and --port and the like apply to it alone.`,
		examples: []string{"tui", "tui --machine box --project lab"},
		flags:    a.flagSet().selectors().overrides(&overrides).toggle(&plainHost, "plain-host", plainHostUsage),
		run: func(ctx context.Context, _ []string) error {
			return a.runWorkbench(ctx, workbench.Launch{Selectors: a.flags.selectors(), Overrides: overrides}, plainHost)
		},
	})
}

// meansWorkbench reports whether a line has no command, and only the workbench's flags.
func (line *commandLine) meansWorkbench() bool {
	if len(line.path) > 0 || len(line.arguments) > 0 {
		return false
	}
	command := subcommand(line.command, workbenchName)
	for _, given := range line.flags {
		if command.FlagSet.Lookup(given.name) == nil {
			return false
		}
	}
	return !line.help
}

func (a *app) runWorkbench(ctx context.Context, launch workbench.Launch, plainHost bool) error {
	if !a.interactive() {
		return fault.Errorf(fault.CodeUsage, "the workbench needs a terminal").
			WithHint("without a terminal, use status to see your projects, and relay to serve the Web UI").
			Try(fault.Command("status", "--all"), fault.Command("relay"), fault.Command("help"))
	}
	// The workbench needs its own Origin: the other commands' prompts and notices would write over its screen.
	prompter := workbench.NewPrompter()
	o, err := origin.New(origin.Options{
		Environ: a.Environ, Executable: a.Executable, Build: a.Build, ServeLocal: a.ServeLocal,
		SSHConfig: a.flags.sshConfig, Keep: a.flags.keep, Prompter: prompter, Watch: prompter.Watch,
	})
	if err != nil {
		return err
	}
	defer o.Close()
	if err := launch.Check(ctx, o); err != nil {
		return err
	}
	running, err := relay.Start(ctx, o, relay.Options{
		PlainHost: plainHost, FormatCommands: a.commandFormatter(), FleetInterval: workbench.FleetInterval,
	})
	if err != nil {
		return err
	}
	defer running.Close()
	if plainHost {
		a.warnOfPlainHost()
	}
	screen, err := workbench.OpenScreen(a.Environ)
	if err != nil {
		return err
	}
	workbench.Run(ctx, workbench.Options{
		Screen: screen, Origin: o, Runner: running.Runner, Prompter: prompter, Relay: running, Launch: launch,
		Stdin: a.Stdin, Stdout: a.Stdout,
		Environ: a.Environ, FormatCommands: a.commandFormatter(),
		ChangePending: func() { a.errf("Detached. A change that was accepted runs to its end; %s history shows it.", a.name) },
	})
	return nil
}
