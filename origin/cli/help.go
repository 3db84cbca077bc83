package cli

import (
	"cmp"
	"context"
	"flag"
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"
)

// examplesHeading parts a command's LongHelp into its details and its examples.
const examplesHeading = "\n\nExamples:\n"

func (a *app) helpCommand() *ffcli.Command {
	return a.define(spec{
		name: "help", arguments: "[COMMAND...]", summary: "Explain a command",
		examples: []string{"help machine add"},
		run: func(_ context.Context, words []string) error {
			command := a.root
			for i, word := range words {
				a.command = strings.Join(words[:i], " ")
				parent := command
				if command = subcommand(parent, word); command == nil {
					return a.unknownCommand(parent, word)
				}
			}
			a.command = strings.Join(words, " ")
			a.help(command)
			return nil
		},
	})
}

// help draws the help of the command that a.command names.
func (a *app) help(command *ffcli.Command) {
	details, examples, _ := strings.Cut(command.LongHelp, examplesHeading)
	subcommands := visibleCommands(command)
	arguments := command.ShortUsage
	if len(subcommands) > 0 {
		arguments = "COMMAND"
	}
	a.say("Usage: %s", strings.Join(strings.Fields(a.name+" "+a.command+" "+arguments+" [flags]"), " "))
	a.say("")
	a.sayLines(cmp.Or(details, command.ShortHelp+"."))

	var commands, flags [][]string
	for _, sub := range subcommands {
		commands = append(commands, []string{"  " + sub.Name, sub.ShortHelp})
	}
	visibleFlags(command, func(f *flag.Flag) {
		placeholder, description := describeFlag(f)
		flags = append(flags, []string{strings.TrimRight("  "+dashed(f.Name)+" "+placeholder, " "), description})
	})
	a.section("Commands:", align(commands))
	a.section("Flags:", align(flags))
	if examples != "" {
		a.section("Examples:", strings.Split(examples, "\n"))
	}
}

func describeFlag(f *flag.Flag) (placeholder, description string) {
	placeholder, description = flag.UnquoteUsage(f)
	if strings.Contains(placeholder, "|") { // the description lists the choices
		return "NAME", strings.ReplaceAll(description, "|", ", ")
	}
	return placeholder, strings.Replace(description, placeholder, strings.ToLower(placeholder), 1)
}

func (a *app) section(heading string, lines []string) {
	if len(lines) > 0 {
		a.say("")
		a.sayLines(heading + "\n" + strings.Join(lines, "\n"))
	}
}

func visibleCommands(parent *ffcli.Command) []*ffcli.Command {
	return slices.DeleteFunc(slices.Clone(parent.Subcommands), func(c *ffcli.Command) bool { return c.ShortHelp == "" })
}

func visibleFlags(command *ffcli.Command, visit func(*flag.Flag)) {
	command.FlagSet.VisitAll(func(f *flag.Flag) {
		if f.Usage != "" {
			visit(f)
		}
	})
}
