package cli

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"
	"golang.org/x/term"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/invocation"
	"alicectl/registry"
)

// execName is the one command whose flags must stand before its arguments.
const execName = "exec"

func (a *app) execCommand() *ffcli.Command {
	return a.define(spec{
		name: execName, arguments: "[CLI] [COMMAND...]", summary: "Run a command of the running project's own CLIs",
		details: `Run a command of alice, traderhub or alice-uta in a running project. COMMAND is a
group, a verb and its flags, and CLI:GROUP is the same as CLI GROUP. The project
says which commands it has: leave out the group or the verb to list them, and
add --help for a command's flags.

Selectors stand before CLI; every word after it is the command's. --NAME-file
reads a flag's text from a file here, or for - from standard input, and --output
FILE writes the result to a new file here. A command is sent once and never
again, since it may be a trade.`,
		examples: []string{
			"exec alice",
			"exec alice workspace create --tag research",
			"exec alice:issue create --workspace research --title 'Read the call' --body-file notes.md",
			"exec --machine box --project lab alice inbox list --output inbox.json",
		},
		flags: a.flagSet().selectors().json(), run: a.exec,
	})
}

func (a *app) exec(ctx context.Context, words []string) error {
	if len(words) == 0 {
		a.help(subcommand(a.root, execName))
		return nil
	}
	cli, rest := splitCLI(words)
	if api.Export(cli) == "" {
		return a.usage("a project has no CLI called %q", cli).WithHint("its CLIs are alice, traderhub and alice-uta")
	}
	line, err := invocation.Scan(rest)
	if err != nil {
		return err
	}
	target, err := a.resolve(ctx)
	if err != nil {
		return err
	}
	gateway, err := a.origin.OpenGateway(ctx, target, a.flags.selectors(), cli, a.watch)
	if err != nil {
		return err
	}
	verbs, isGroup := gateway.Manifest.Groups[line.Group]
	verb, isVerb := verbs[line.Verb]
	switch {
	case line.Group != "" && !isGroup:
		return unknownWord([]string{cli}, "group", line.Group, gateway.Manifest.Groups)
	case line.Verb != "" && !isVerb:
		return unknownWord([]string{cli, line.Group}, "verb", line.Verb, verbs)
	case line.Verb == "" || line.Help:
		return a.execHelp(cli, gateway.Manifest, line)
	}
	read := func(path string) ([]byte, error) { return a.readInput(ctx, path, api.MaxExecInput) }
	args, err := invocation.Arguments(verb.Schema, line.Flags, read)
	if fault.CodeOf(err) == fault.CodeUsage {
		return fault.AsError(err).Try(fault.OnProject("exec", cli, line.Group, line.Verb, "--help"))
	}
	if err != nil {
		return err
	}
	return a.invoke(ctx, gateway, api.Invocation{Tool: verb.Tool, Args: args}, line.Output)
}

// splitCLI separates the CLI's name from its words, and takes CLI:GROUP as CLI GROUP.
func splitCLI(words []string) (cli string, rest []string) {
	cli, group, _ := strings.Cut(words[0], ":")
	return cli, append(strings.FieldsFunc(group, func(r rune) bool { return r == ':' }), words[1:]...)
}

func unknownWord[T any](before []string, kind, word string, known map[string]T) error {
	failure := fault.Errorf(fault.CodeUsage, "%s has no %s %q", strings.Join(before, " "), kind, word).
		Try(fault.OnProject(append([]string{"exec"}, before...)...))
	if meant := registry.Suggest(word, slices.Sorted(maps.Keys(known))); meant != "" {
		return failure.WithHint("did you mean %s?", meant)
	}
	return failure
}

// execResult is a command's output under --json, or where it went.
type execResult struct {
	// Output is what the command printed: itself if that is JSON, and otherwise a string.
	Output json.RawMessage `json:"output,omitempty"`
	File   string          `json:"file,omitempty"`
}

func (a *app) invoke(ctx context.Context, gateway origin.Gateway, command api.Invocation, path string) error {
	var file *outputFile
	if path != "" {
		var err error
		if file, err = reserveOutput(path); err != nil {
			return err
		}
		defer file.discard()
	}
	output, err := gateway.Invoke(ctx, command, a.watch)
	if err != nil {
		return err
	}
	if file == nil {
		return a.showOutput(output)
	}
	if err := file.keep(output); err != nil {
		_ = a.showOutput(output) // this may be the only record of a trade
		return fault.Wrap(err, "the command has run, but its output could not be saved").WithHint("it is on standard output instead")
	}
	if a.flags.json {
		return emit(a, execResult{File: path})
	}
	a.errf("%s: wrote %d bytes to %s", a.name, len(output), path)
	return nil
}

// showOutput writes the exact bytes to a pipe, and escapes control characters for a terminal.
func (a *app) showOutput(output []byte) error {
	switch {
	case a.flags.json && json.Valid(output):
		return emit(a, execResult{Output: output})
	case a.flags.json:
		text, _ := json.Marshal(string(output)) // a string always encodes
		return emit(a, execResult{Output: text})
	case term.IsTerminal(int(a.stdout.Fd())):
		a.printLines(strings.TrimSuffix(string(output), "\n"))
	default:
		a.write(a.stdout, string(output))
	}
	return nil
}
