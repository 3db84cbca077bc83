package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/peterbourgon/ff/v3/ffcli"
)

func newTree(name string) *app {
	a := &app{name: name}
	a.root = a.commands()
	return a
}

// eachPage visits the help of the program and of every listed command, in the order of the tree.
func eachPage(invocation string, command *ffcli.Command, visit func(invocation string, page helpPage)) {
	visit(invocation, pageOf(invocation, command))
	for _, sub := range visibleCommands(command) {
		eachPage(invocation+" "+sub.Name, sub, visit)
	}
}

func TestHelpFitsEightyColumns(t *testing.T) {
	for _, name := range []string{"alicectl", "openalice"} {
		eachPage(name, newTree(name).root, func(invocation string, page helpPage) {
			for line := range strings.SplitSeq(page.text(), "\n") {
				if clip(line, 80) != line {
					t.Errorf("%s: %s", invocation, line)
				}
			}
		})
	}
}

func TestTheExamplesInHelpParse(t *testing.T) {
	eachPage("alicectl", newTree("alicectl").root, func(_ string, page helpPage) {
		for _, example := range page.examples {
			words, _ := splitWords(strings.ReplaceAll(continued(example, "  "), "\\\n", ""))
			if redirect := slices.IndexFunc(words, func(word string) bool { return word == "<" || word == "|" }); redirect >= 0 {
				words = words[:redirect]
			}
			a := newTree("alicectl")
			line, err := a.parse(words[1:])
			if err = cmp.Or(err, a.checkArguments(line.command.ShortUsage, line.arguments)); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	})
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference.md"
	want := reference(newTree("alicectl").root)
	if os.Getenv("ALICECTL_TEST_REWRITE") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Fatalf("docs/reference.md differs from the command tree; `make docs` writes it again (%v)", err)
	}
}

// reference is the help of every command as one page, on which a flag that many have is explained once.
func reference(root *ffcli.Command) string {
	uses := map[helpEntry]int{}
	eachPage("alicectl", root, func(_ string, page helpPage) {
		for _, flag := range page.flags {
			uses[flag]++
		}
	})
	const many = 5
	maps.DeleteFunc(uses, func(_ helpEntry, count int) bool { return count < many })
	common := slices.SortedFunc(maps.Keys(uses), func(a, b helpEntry) int { return cmp.Compare(a.term+a.meaning, b.term+b.meaning) })
	// A name with two common meanings would not say which is meant.
	common = slices.DeleteFunc(slices.Clone(common), func(flag helpEntry) bool {
		return slices.ContainsFunc(common, func(other helpEntry) bool { return other.term == flag.term && other != flag })
	})

	var out strings.Builder
	out.WriteString("# Command reference\n\n<!-- `make docs` writes this page from the command tree in origin/cli. -->\n\n")
	out.WriteString("This is the text of `alicectl help`. [Commands](commands.md) has the rules that they share.\n\n| Command | Does |\n|---|---|\n")
	for _, command := range visibleCommands(root) {
		fmt.Fprintf(&out, "| [`%[1]s`](#%[1]s) | %[2]s |\n", command.Name, command.ShortHelp)
	}
	out.WriteString("\n## Common flags\n" + flagTable(common))
	for _, command := range visibleCommands(root) {
		eachPage("alicectl "+command.Name, command, func(invocation string, page helpPage) {
			words := strings.Fields(invocation)
			fmt.Fprintf(&out, "\n%s %s\n%s", strings.Repeat("#", len(words)), strings.Join(words[1:], " "), markdownOf(page, common))
		})
	}
	return out.String()
}

func markdownOf(page helpPage, common []helpEntry) string {
	text := "\n`" + page.usage + "`\n"
	for _, paragraph := range page.paragraphs {
		text += "\n" + strings.Join(fill(strings.Fields(plain(paragraph)), 120), "\n") + "\n"
	}
	var own []helpEntry
	var shared []string
	for _, flag := range page.flags {
		if slices.Contains(common, flag) {
			shared = append(shared, "`"+strings.Fields(flag.term)[0]+"`")
		} else {
			own = append(own, flag)
		}
	}
	if len(own) > 0 {
		text += flagTable(own)
	}
	if len(shared) > 0 {
		text += "\nCommon flags: " + strings.Join(shared, ", ") + ".\n"
	}
	if len(page.examples) > 0 {
		text += "\n```sh\n" + strings.Join(page.examples, "\n") + "\n```\n"
	}
	return text
}

func flagTable(flags []helpEntry) string {
	table := "\n| Flag | Meaning |\n|---|---|\n"
	for _, flag := range flags {
		table += "| `" + flag.term + "` | " + plain(flag.meaning) + " |\n"
	}
	return table
}

// plain keeps text from being read as Markdown.
func plain(text string) string {
	return strings.NewReplacer("~", `\~`, "|", `\|`, "<", `\<`, "*", `\*`).Replace(text)
}
