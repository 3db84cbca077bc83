package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api/fault"
)

// spec describes one command. The tree made from these drives parsing, help and completion.
type spec struct {
	name string
	// arguments are placeholders, with an optional one in brackets and "..." for more. A command that has
	// the selectors and no arguments also takes its project as an argument, and never sees the difference.
	arguments string
	// summary is "" for a command that is not listed.
	summary string
	details string
	// examples follow the program's name.
	examples    []string
	flags       flagSet
	run         func(ctx context.Context, arguments []string) error
	subcommands []*ffcli.Command
}

func (a *app) define(s spec) *ffcli.Command {
	if s.flags.FlagSet == nil {
		s.flags = a.flagSet()
	}
	hasSelectors := s.flags.Lookup("project") != nil
	if hasSelectors && s.arguments == "" {
		s.arguments = targetArgument
	}
	command := &ffcli.Command{
		Name: s.name, ShortUsage: s.arguments, ShortHelp: s.summary, LongHelp: s.details,
		FlagSet: s.flags.FlagSet, Subcommands: s.subcommands,
		UsageFunc: func(*ffcli.Command) string { return "" }, // help is drawn by us, and only when asked for
	}
	if len(s.examples) > 0 {
		command.LongHelp += examplesHeading + a.name + " " + strings.Join(s.examples, "\n"+a.name+" ")
	}
	command.Exec = func(ctx context.Context, arguments []string) error {
		if s.run == nil {
			a.help(command)
			return exitStatus(2)
		}
		if err := a.checkArguments(s.arguments, arguments); err != nil {
			if hasSelectors && len(arguments) > len(strings.Fields(s.arguments)) && s.arguments != targetArgument {
				return fault.AsError(err).WithHint("name a project with --project KEY or --project MACHINE/KEY")
			}
			return err
		}
		if !hasSelectors {
			return s.run(ctx, arguments)
		}
		arguments, err := a.takeTarget(ctx, s.arguments, arguments)
		if err != nil {
			return err
		}
		return s.run(ctx, arguments)
	}
	return command
}

func (a *app) checkArguments(usage string, given []string) error {
	placeholders := strings.Fields(usage)
	for i, placeholder := range placeholders {
		if i >= len(given) && !strings.HasPrefix(placeholder, "[") {
			return a.usage("%s needs %s", a.command, strings.Join(placeholders[i:], " "))
		}
		if i < len(given) && given[i] == "" && placeholder != "VALUE" {
			return a.usage("%s is empty", strings.Trim(placeholder, "[]."))
		}
	}
	if len(given) > len(placeholders) && !strings.Contains(usage, "...") {
		// The extra word is not repeated: it may be the rest of a secret that lacked its quotes.
		return a.usage("%s takes %s", a.command, cmp.Or(usage, "no arguments"))
	}
	return nil
}

func (a *app) commands() *ffcli.Command {
	subcommands := []*ffcli.Command{
		a.workbenchCommand(), a.deployCommand(),
		a.upCommand(), a.runCommand(), a.downCommand(), a.restartCommand(), a.statusCommand(), a.logsCommand(), a.doctorCommand(),
		a.modeCommand(), a.historyCommand(),
		a.watchCommand(), a.relayCommand(), a.mcpCommand(),
		a.serviceCommand(), a.alertsCommand(), a.installCommand(), a.updateCommand(), a.rollbackCommand(),
		a.createCommand(), a.projectCommand(), a.machineCommand(), a.configCommand(), a.execCommand(),
		a.shellCommand(), a.tokenCommand(),
		a.remoteCommand(), a.serverCommand(), a.completionCommand(), a.versionCommand(), a.helpCommand(),
	}
	for name, failure := range removedCommands() {
		subcommands = append(subcommands, a.define(spec{name: name, details: failure.Message + ": " + failure.Hint}))
	}
	return a.define(spec{
		name: a.name,
		details: `Run OpenAlice projects on this machine and over SSH.

A command acts on the Default project unless its TARGET, --machine, --project or
--home names another. TARGET and --project are KEY or MACHINE/KEY. Flags may stand anywhere, as --flag value or --flag=value.
The exit status is 0 when done, 1 on failure, 2 for usage or configuration.`,
		examples: []string{
			"up",
			"deploy ada@box --name lab",
			"restart box/lab",
			"project use box/lab",
			"status --all",
		},
		run:         func(context.Context, []string) error { a.help(a.root); return nil },
		subcommands: subcommands,
	})
}

// removedCommands are OpenAlice's commands that this program does not have, with where to go instead.
func removedCommands() map[string]*fault.Error {
	commands := map[string]*fault.Error{
		"start": fault.Errorf(fault.CodeUsage, "the start command was removed").
			WithHint("use up to start in the background, or run to start in the foreground").Try(fault.Command("up")),
		"open": fault.Errorf(fault.CodeUsage, "the open command was removed").
			WithHint("status prints the address of the Web UI, and relay opens it").Try(fault.Command("status"), fault.Command("relay")),
	}
	for _, name := range []string{"setup", "uninstall"} {
		commands[name] = fault.Errorf(fault.CodeUsage, "%s belongs to OpenAlice's installer, and is not part of this program", name).
			WithHint("run it with OpenAlice's own launcher, normally ~/.openalice/bin/openalice %s", name)
	}
	return commands
}
