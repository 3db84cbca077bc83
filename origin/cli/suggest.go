package cli

import (
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
)

// commandsFor formats actions as commands so that each, pasted into a shell, reaches the same target.
func (a *app) commandsFor(actions []fault.Action, target origin.Target) []string {
	commands := []string{}
	for _, action := range actions {
		words := []string{a.name}
		switch {
		case action.Scope == fault.ScopeNone:
		case target.Machine.Key == "":
			continue // a host that is not registered has none of these commands
		default:
			words = append(words, a.selectorsFor(action, target)...)
		}
		words = append(words, action.Args...)
		for i, word := range words {
			words[i] = api.ShellWord(word)
		}
		if command := strings.Join(words, " "); !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	return commands
}

func (a *app) selectorsFor(action fault.Action, target origin.Target) []string {
	var words []string
	scope := action.Scope
	selection, remote := target.Selection, !target.Machine.IsLocal()
	if scope == fault.ScopeProject && selection.Implied && a.flags.machine == "" {
		remote = false // the Default leads there by itself
	}
	if a.flags.sshConfig != "" && !target.Machine.IsLocal() {
		words = append(words, "--ssh-config", a.flags.sshConfig)
	}
	// Without a selector, install goes to the Default's machine, which may be another.
	leavesDefault := !selection.Implied && len(action.Args) > 0 && action.Args[0] == installName
	if remote || a.flags.machine != "" || leavesDefault {
		words = append(words, "--machine", target.Machine.Selector())
	}
	if scope == fault.ScopeProject && selection.Project != "" && !selection.Implied {
		words = append(words, "--project", selection.Project)
	}
	needsHome := a.flags.home != "" || selection.Project == "" || a.getenv("OPENALICE_HOME") != ""
	if scope == fault.ScopeProject && selection.Home != "" && needsHome {
		words = append(words, "--home", selection.Home)
	}
	return words
}

// commandFormatter formats commands for any target, leaving out this command's own selectors.
func (a *app) commandFormatter() fleet.CommandFormatter {
	return (&app{name: a.name, flags: sharedFlags{sshConfig: a.flags.sshConfig}}).commandsFor
}
