package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// commandsOf finds the commands in a page: lines of its blocks, and code within its sentences.
func commandsOf(page string) (commands []string) {
	pattern := regexp.MustCompile("(?m)^(?:\\$ )?(alicectl [^#\n]+)")
	for i, part := range strings.Split(page, "```") {
		if inBlock := i%2 == 1; inBlock {
			for _, match := range pattern.FindAllStringSubmatch(part, -1) {
				commands = append(commands, match[1])
			}
			continue
		}
		for j, span := range strings.Split(part, "`") {
			if inCode := j%2 == 1; inCode && strings.HasPrefix(span, "alicectl ") {
				commands = append(commands, strings.ReplaceAll(span, `\|`, "|"))
			}
		}
	}
	return commands
}

func TestTheCommandsInTheManualParse(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md") // the patterns are valid
	recipes, _ := filepath.Glob("../../docs/recipes/*.md")
	count := 0
	for _, name := range slices.Concat(pages, recipes, []string{"../../README.md"}) {
		if filepath.Base(name) == "reference.md" {
			continue // it has usage lines too, and TestTheExamplesInHelpParse checks its examples
		}
		page, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, command := range commandsOf(string(page)) {
			count++
			words, _ := splitWords(strings.TrimSpace(command))
			if redirect := slices.IndexFunc(words, func(word string) bool { return word == "<" || word == "|" }); redirect >= 0 {
				words = words[:redirect]
			}
			a := newTree("alicectl")
			line, err := a.parse(words[1:])
			if err = cmp.Or(err, a.checkArguments(line.command.ShortUsage, line.arguments)); err != nil {
				t.Errorf("%s: %s: %v", name, command, err)
			}
		}
	}
	if count < 100 {
		t.Errorf("only %d commands were found", count)
	}
}
