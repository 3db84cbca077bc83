package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// synonyms gives, for the name of a command, the words that other tools have for it.
func synonyms() map[string]string {
	return map[string]string{
		"shell":    "ssh sh bash zsh login console terminal attach enter",
		"deploy":   "provision bootstrap",
		"token":    "password admin-token",
		"up":       "start launch",
		"down":     "stop kill halt shutdown",
		"restart":  "reload reboot",
		"status":   "ps info state top",
		"logs":     "log tail",
		"doctor":   "check health diagnose",
		"mode":     "brake pause readonly",
		"history":  "events audit",
		"relay":    "ui web dashboard browser tunnel",
		"config":   "settings env",
		"machine":  "host hosts servers",
		"list":     "ls",
		"create":   "new init add",
		"use":      "switch select default",
		"remove":   "rm delete destroy purge forget",
		"transfer": "move mv migrate copy cp",
	}
}

func (a *app) unknownCommand(parent *ffcli.Command, word string) *fault.Error {
	failure := a.usage("there is no command %q", strings.TrimSpace(a.command+" "+word))
	if parent == a.root && strings.Contains(word, "/") {
		return failure.WithHint("a project follows its command, as in: %s status %s", a.name, word)
	}
	if meant := nearestCommands(a.root, parent, strings.ToLower(word)); len(meant) > 0 {
		return failure.WithHint("did you mean %s?", strings.Join(meant, ", or "))
	}
	return failure
}

// nearestCommands are the commands that word, typed after parent, may have meant. One of parent's own is
// given by its name, and any other by all its words.
func nearestCommands(root, parent *ffcli.Command, word string) []string {
	var siblings []string
	for _, sub := range visibleCommands(parent) {
		siblings = append(siblings, sub.Name)
	}
	names := []string{word}
	for name, others := range synonyms() {
		if slices.Contains(strings.Fields(others), word) {
			names = append(names, name)
		}
	}
	everywhere := commandsByName(root)
	if parent == root && len(everywhere[word]) > 0 {
		return everywhere[word]
	}
	for _, name := range names {
		if slices.Contains(siblings, name) {
			return []string{name}
		}
	}
	for _, name := range names {
		if len(everywhere[name]) > 0 {
			return everywhere[name]
		}
	}
	if typo := registry.Suggest(word, siblings); typo != "" {
		return []string{typo}
	}
	return everywhere[registry.Suggest(word, slices.Sorted(maps.Keys(everywhere)))]
}

// commandsByName finds commands by their last word. One at the top hides those of its name below, and OpenAlice's older ones are left out.
func commandsByName(root *ffcli.Command) map[string][]string {
	found := map[string][]string{}
	for _, top := range visibleCommands(root) {
		found[top.Name] = []string{top.Name}
	}
	for _, top := range visibleCommands(root) {
		for _, sub := range visibleCommands(top) {
			if top.Name != "server" && !slices.Contains(found[sub.Name], sub.Name) {
				found[sub.Name] = append(found[sub.Name], top.Name+" "+sub.Name)
			}
		}
	}
	found["create"] = []string{"project create"}
	return found
}
