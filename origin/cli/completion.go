package cli

import (
	"context"
	"embed"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
)

// The scripts only call back into the program, so they cannot go stale.
//
//go:embed completion
var completionScripts embed.FS

const (
	// completeCommand, with a shell's name, completes the line on standard input, where no other user can see it.
	completeCommand  = "__complete"
	maxCompletedLine = 64 << 10
	shells           = "bash|zsh|fish|powershell"
)

func (a *app) completionCommand() *ffcli.Command {
	return a.define(spec{
		name: "completion", arguments: shells, summary: "Print a script for shell completion",
		details: `Print a script that completes commands, flags, machines, projects and SSH hosts.
Completing never uses the network. The script's first lines say how to load it.`,
		examples: []string{"completion bash", "completion fish | source"},
		run: func(_ context.Context, arguments []string) error {
			if !slices.Contains(strings.Split(shells, "|"), arguments[0]) {
				return a.usage("the shell must be one of %s, not %q", strings.ReplaceAll(shells, "|", ", "), arguments[0])
			}
			script, err := completionScripts.ReadFile("completion/" + arguments[0])
			a.write(a.stdout, strings.ReplaceAll(string(script), "PROGRAM", a.name))
			return err
		},
	})
}

// complete prints the candidates for the last word of a line, in the form that shell's script reads.
func (a *app) complete(ctx context.Context, shell string) error {
	input, err := io.ReadAll(io.LimitReader(a.Stdin, maxCompletedLine))
	if err != nil {
		return err
	}
	// bash breaks words at = and @ too, and adds the part that it will replace.
	line, replaced, _ := strings.Cut(strings.TrimRight(string(input), "\r\n"), "\x00")
	words, quote := splitWords(line)
	if len(words) < 2 {
		return nil
	}
	typed := words[len(words)-1]
	offered, err := a.completions(ctx, words[1:len(words)-1], typed)
	if offered.paths != "" {
		a.printf(":%s", offered.paths)
	}
	for _, c := range offered.candidates {
		if !strings.HasPrefix(c.word, typed) || api.Printable(c.word) != c.word || strings.Contains(c.word, "\t") {
			continue
		}
		switch shell {
		case "bash":
			a.printf("%s", forBash(c.word, typed, replaced, quote))
		case "zsh":
			a.printf("%s:%s", strings.NewReplacer(`\`, `\\`, ":", `\:`).Replace(c.word), c.about)
		default:
			a.printf("%s\t%s", c.word, c.about)
		}
	}
	return err
}

// forBash quotes a word, since bash puts a candidate on the line exactly as it is given.
func forBash(word, typed, replaced string, quote rune) string {
	if tail, _ := splitWords(replaced); quote == 0 && strings.HasSuffix(typed, tail[len(tail)-1]) {
		word = word[len(typed)-len(tail[len(tail)-1]):]
	}
	var quoted strings.Builder
	for _, r := range word {
		switch {
		case quote == '\'' && r == '\'':
			quoted.WriteString(`'\'`)
		case quote == '"' && strings.ContainsRune("\"$`\\", r),
			quote == 0 && r < unicode.MaxASCII && api.ShellWord(string(r)) != string(r):
			quoted.WriteByte('\\')
		}
		quoted.WriteRune(r)
	}
	return quoted.String()
}

// splitWords splits an unfinished line as a shell would. The last word may be empty, or inside the quote returned.
func splitWords(line string) (words []string, quote rune) {
	var word strings.Builder
	inWord, escaped := false, false
	for _, r := range line {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			escaped, inWord = true, true
		case r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	return append(words, word.String()), quote
}
