package cli

import (
	"flag"
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/registry"
)

// commandLine is the user's words, sorted out. Flags may stand anywhere in them.
type commandLine struct {
	command   *ffcli.Command
	path      []string
	flags     []givenFlag
	arguments []string
	// shellWords is nil unless the line is a shell command with a --.
	shellWords []string
	help       bool
}

type givenFlag struct {
	name, value string
	hasValue    bool
}

// parse finds the command and sets its flags.
func (a *app) parse(args []string) (commandLine, error) {
	line := a.scan(args)
	if line.meansWorkbench() {
		line.addWord(workbenchName)
	}
	a.command, a.shellWords = strings.Join(line.path, " "), line.shellWords
	// Known before anything can fail, so that a mistake is reported as JSON too.
	a.flags.json = slices.ContainsFunc(line.flags, func(f givenFlag) bool { return f.name == "json" && f.value != "false" })
	if len(line.command.Subcommands) > 0 && len(line.arguments) > 0 && !line.namesTarget() {
		return line, a.unknownCommand(line.command, line.arguments[0])
	}
	if line.help {
		return line, nil
	}
	if replacement := removedCommands()[a.command]; replacement != nil {
		return line, replacement
	}

	ordered := slices.Clone(line.path)
	for i, given := range line.flags {
		if err := a.checkFlag(line.command, given, line.flags[:i]); err != nil {
			return line, err
		}
		word := "--" + given.name
		if given.hasValue {
			ordered = append(ordered, word+"="+given.value)
		} else {
			ordered = append(ordered, word)
		}
	}
	err := a.root.Parse(slices.Concat(ordered, []string{"--"}, line.arguments))
	if a.flags.refused != nil {
		return line, a.flags.refused
	}
	if err != nil {
		return line, a.usage("%w", err)
	}
	return line, nil
}

// namesTarget reports whether the word after a group of commands, such as config, is MACHINE/KEY and so no misspelled command.
func (line *commandLine) namesTarget() bool {
	return line.command.ShortUsage == targetArgument && strings.Contains(line.arguments[0], "/")
}

// scan sorts words into the command, its flags and its arguments, and refuses none.
func (a *app) scan(args []string) commandLine {
	line := commandLine{command: a.root}
	takesValue := valueFlags(a.root)
	for i := 0; i < len(args); i++ {
		switch word := args[i]; {
		case word == "--" && skipsDoubleDash(line.path):
		case word == "--" && line.command.Name == shellName:
			line.shellWords, i = args[i+1:], len(args)
		case word == "--":
			line.arguments = append(line.arguments, args[i+1:]...)
			i = len(args)
		case word == "-h" || word == "--help":
			line.help = true
		case isFlag(word):
			var given givenFlag
			given.name, given.value, given.hasValue = strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
			if takesValue[given.name] && !given.hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
				i++
				given.value, given.hasValue = args[i], true
			}
			line.flags = append(line.flags, given)
		case line.command.Name == execName:
			// From the name of the project's CLI on, the words are that CLI's.
			line.arguments, i = args[i:], len(args)
		default:
			line.addWord(word)
		}
	}
	if len(line.path) == 0 && len(line.arguments) == 0 {
		line.takeCommandFromFlag()
	}
	return line
}

// skipsDoubleDash says where -- is passed over, as OpenAlice does for package managers that insert one.
func skipsDoubleDash(path []string) bool {
	return len(path) == 0 || slices.Contains([]string{"up", "run", "down", "restart", "status", "logs", "doctor", "server"}, path[0])
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

func (line *commandLine) addWord(word string) {
	if sub := subcommand(line.command, word); sub != nil && len(line.arguments) == 0 {
		line.command, line.path = sub, append(line.path, word)
	} else {
		line.arguments = append(line.arguments, word)
	}
}

// takeCommandFromFlag handles the commands that are spelled as flags.
func (line *commandLine) takeCommandFromFlag() {
	for i, given := range line.flags {
		switch given.name {
		case "print-service", "doctor":
			line.flags = slices.Delete(line.flags, i, i+1)
			line.addWord("service")
			line.addWord(strings.TrimSuffix(given.name, "-service"))
			return
		case "version":
			line.flags = slices.Delete(line.flags, i, i+1)
			fallthrough
		case "remote":
			line.addWord(given.name)
			return
		}
	}
}

func subcommand(parent *ffcli.Command, name string) *ffcli.Command {
	for _, sub := range parent.Subcommands {
		if sub.Name == name {
			return sub
		}
	}
	return nil
}

// valueFlags names the flags of the whole tree that take a value, since one may come before its command.
func valueFlags(command *ffcli.Command) map[string]bool {
	names := map[string]bool{}
	walk(command, func(c *ffcli.Command) {
		c.FlagSet.VisitAll(func(f *flag.Flag) { names[f.Name] = !isSwitch(f) })
	})
	return names
}

func walk(command *ffcli.Command, visit func(*ffcli.Command)) {
	visit(command)
	for _, sub := range command.Subcommands {
		walk(sub, visit)
	}
}

func isSwitch(f *flag.Flag) bool {
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && value.IsBoolFlag()
}

// listValue gathers the values of a flag that may be repeated.
type listValue []string

func (l *listValue) String() string { return strings.Join(*l, ",") }

func (l *listValue) Set(value string) error {
	*l = append(*l, value)
	return nil
}

func (s flagSet) list(into *[]string, name, description string) flagSet {
	s.Var((*listValue)(into), name, description)
	return s
}

func isList(f *flag.Flag) bool {
	_, ok := f.Value.(*listValue)
	return ok
}

func (a *app) checkFlag(command *ffcli.Command, given givenFlag, earlier []givenFlag) error {
	known := command.FlagSet.Lookup(given.name)
	switch {
	case known == nil:
		return a.unknownFlag(command, given.name)
	case isSwitch(known) && given.hasValue && given.value != "true" && given.value != "false":
		return a.usage("%s takes no value", dashed(given.name))
	case isSwitch(known):
		return nil
	case given.value == "":
		// An empty --home "$UNSET" must not come to mean the Default.
		return a.usage("%s needs a value", dashed(given.name))
	case !isList(known) && slices.ContainsFunc(earlier, func(f givenFlag) bool { return f.name == given.name }):
		return a.usage("%s is given twice", dashed(given.name))
	}
	return nil
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func (a *app) unknownFlag(command *ffcli.Command, name string) error {
	if a.command == "" {
		return a.usage("%s needs a command to go with it", dashed(name))
	}
	failure := a.usage("%s has no flag %s", a.command, dashed(name))
	var names []string
	visibleFlags(command, func(f *flag.Flag) { names = append(names, f.Name) })
	if name == "open" || name == "no-open" {
		return failure.WithHint("the flag was removed; up opens no browser, and prints the address")
	}
	if meant := registry.Suggest(name, names); meant != "" {
		return failure.WithHint("did you mean %s?", dashed(meant))
	}
	return failure
}
