package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"
)

// examplesHeading divides a command's LongHelp into its details and its examples.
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

// helpWidth is the terminal that help is laid out for.
const helpWidth = 80

// helpPage is a command's help before it is laid out, for the terminal or for the manual.
type helpPage struct {
	usage                string
	paragraphs, examples []string
	commands, flags      []helpEntry
}

type helpEntry struct{ term, meaning string }

// pageOf describes a command, whose invocation begins with the program's name.
func pageOf(invocation string, command *ffcli.Command) helpPage {
	details, examples, hasExamples := strings.Cut(command.LongHelp, examplesHeading)
	page := helpPage{paragraphs: strings.Split(cmp.Or(details, command.ShortHelp+"."), "\n\n")}
	if hasExamples {
		page.examples = strings.Split(examples, "\n")
	}
	arguments := command.ShortUsage
	for _, sub := range visibleCommands(command) {
		arguments, page.commands = "COMMAND", append(page.commands, helpEntry{sub.Name, sub.ShortHelp})
	}
	usage := invocation + " " + arguments + " [flags]"
	if command.Name == execName {
		usage = invocation + " [flags] " + arguments
	}
	if command.Name == shellName {
		usage += " [-- PROGRAM [ARGUMENT...]]"
	}
	page.usage = strings.Join(strings.Fields(usage), " ")
	visibleFlags(command, func(f *flag.Flag) {
		placeholder, description := describeFlag(f)
		page.flags = append(page.flags, helpEntry{strings.TrimSpace(dashed(f.Name) + " " + placeholder), description})
	})
	return page
}

// help draws the help of the command that a.command names.
func (a *app) help(command *ffcli.Command) {
	a.printLines(pageOf(a.name+" "+a.command, command).text())
}

func (p helpPage) text() string {
	blocks := []string{"Usage: " + p.usage}
	for _, paragraph := range p.paragraphs {
		blocks = append(blocks, strings.Join(fill(strings.Fields(paragraph), helpWidth), "\n"))
	}
	if len(p.commands) > 0 {
		blocks = append(blocks, "Commands:"+entriesText(p.commands))
	}
	if len(p.flags) > 0 {
		blocks = append(blocks, "Flags:"+entriesText(p.flags))
	}
	if len(p.examples) > 0 {
		block := "Examples:"
		for _, example := range p.examples {
			block += "\n  " + continued(example, "    ")
		}
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, "\n\n")
}

// entriesText is two columns, each row after a line break.
func entriesText(entries []helpEntry) string {
	column := 0
	for _, entry := range entries {
		column = max(column, len(entry.term)+4)
	}
	var text strings.Builder
	for _, entry := range entries {
		term := "  " + entry.term
		for _, line := range fill(strings.Fields(entry.meaning), helpWidth-column) {
			fmt.Fprintf(&text, "\n%-*s%s", column, term, line)
			term = ""
		}
	}
	return text.String()
}

// continued breaks a long command before a flag, so that it can still be pasted into a shell.
func continued(command, indent string) string {
	const lineBreak = " \\"
	pieces := strings.Split(strings.ReplaceAll(command, " --", "\n--"), "\n")
	return strings.Join(fill(pieces, helpWidth-len(indent)-len(lineBreak)), lineBreak+"\n"+indent)
}

func describeFlag(f *flag.Flag) (placeholder, description string) {
	placeholder, description = flag.UnquoteUsage(f)
	if strings.Contains(placeholder, "|") { // the description lists the choices
		return "NAME", strings.ReplaceAll(description, "|", ", ")
	}
	return placeholder, strings.Replace(description, placeholder, strings.ToLower(placeholder), 1)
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
