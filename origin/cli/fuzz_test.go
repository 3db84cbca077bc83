package cli

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// FuzzCommandLine checks that any words are understood or refused as a mistake
// of usage, that a selector means the same wherever it stands and never drops
// out, and that a command which we quote for a shell is split into the same words.
func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{
		"status\n--json", "up\n--port=80\n--\n--wait\n3", "--machine\nbox\nconfig\nset\nport\n-1", "--version", "--remote\nada@box",
		"exec\nalice\nissue\nlist\n--home\nx", "machine\nadd\nada@box\n--label\nit's \"é\"", "down\n--home\n", "logs\n-f\n-h",
	} {
		f.Add(line, "/srv/a b")
	}
	f.Fuzz(func(t *testing.T, text, home string) {
		args := strings.Split(text, "\n")
		parse := func(args ...string) (*app, commandLine, error) {
			a := &app{name: "alicectl"}
			a.root = a.commands()
			line, err := a.parse(args)
			if err != nil && fault.CodeOf(err) != fault.CodeUsage {
				t.Fatalf("%q: %s: %v", args, fault.CodeOf(err), err)
			}
			return a, line, err
		}
		a, line, err := parse(append([]string{"--home=" + home}, args...)...)
		if err == nil && !line.help && (a.flags.home != home || home == "") {
			t.Fatalf("with %q, --home %q became %q", args, home, a.flags.home)
		}
		if err == nil && !strings.HasPrefix(home, "--") && !line.help && a.command != "exec" && !slices.Contains(args, "--") {
			b, moved, err := parse(append(slices.Clone(args), "--home", home)...)
			if err != nil || b.flags.selectors() != a.flags.selectors() || b.command != a.command || !slices.Equal(moved.arguments, line.arguments) {
				t.Fatalf("with %q, --home %q means something else at the end: %v", args, home, err)
			}
		}
		checkQuoting(t, args)
	})
}

func checkQuoting(t *testing.T, args []string) {
	text := strings.Join(args, " ")
	quoted := make([]string, len(args))
	for i, word := range args {
		quoted[i] = api.ShellWord(word)
	}
	if words, quote := splitWords(strings.Join(quoted, " ")); utf8.ValidString(text) && !strings.Contains(text, "\x00") && (quote != 0 || !slices.Equal(words, args)) {
		t.Fatalf("%q was split into %q", quoted, words)
	}
}
