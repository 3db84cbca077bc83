package service

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"alicectl/agent/api"
)

// unitReader applies a unit's assignments in order: the last valid one wins,
// lists grow, and an empty assignment clears a list.
type unitReader struct {
	Definition
	specifiers specifiers
	commands   []string
	oneshot    bool
	wantedBy   []string
	// substituted counts the bytes that variables have put in the command.
	substituted int
}

// parseUnit reads a unit file, and then its drop-ins.
func parseUnit(service api.Service, known specifiers, contents ...string) Definition {
	u := unitReader{Definition: Definition{Service: service, Restart: "no"}, specifiers: known}
	for i, content := range contents {
		for _, line := range assignments(content) {
			if !utf8.ValidString(line.key + "=" + line.value) {
				if i > 0 {
					break // of a drop-in, systemd keeps what came before
				}
				return Definition{Service: service, Invalid: fmt.Sprintf("line %d is not UTF-8 text", line.line)}
			}
			words, _ := known.words(line.value)
			u.Settings = append(u.Settings, Setting{line.section, line.key, known.expand(line.value), words, i})
			switch line.section {
			case "Service":
				u.applyService(line.key, line.value)
			case "Unit":
				u.applyUnit(line.key, line.value)
			case "Install":
				if line.key == "WantedBy" || line.key == "RequiredBy" {
					u.wantedBy = u.appendOrReset(u.wantedBy, line.value)
				}
			}
		}
	}
	u.AtStartup = slices.ContainsFunc(u.wantedBy, func(target string) bool {
		ofSystem := target == "multi-user.target" || target == "graphical.target"
		return target == "default.target" || (ofSystem && service.Scope == api.SystemService)
	})
	u.readCommand()
	return u.Definition
}

func (u *unitReader) appendOrReset(list []string, value string) []string {
	if value == "" {
		return nil
	}
	words, _ := u.specifiers.words(value)
	return append(list, words...)
}

func (u *unitReader) applyUnit(key, value string) {
	switch {
	case key == "RequiresMountsFor" && value != "": // an empty value does not clear a dependency
		u.Mounts = u.appendOrReset(u.Mounts, value)
	case slices.Contains([]string{"BindsTo", "PartOf", "Requisite"}, key) && value != "":
		u.Conditions = append(u.Conditions, key)
	case strings.HasPrefix(key, "Condition"), strings.HasPrefix(key, "Assert"):
		if value != "" {
			u.Conditions = append(u.Conditions, key)
		} else {
			u.Conditions = slices.DeleteFunc(u.Conditions, func(earlier string) bool { return earlier[0] == key[0] })
		}
	}
}

func (u *unitReader) applyService(key, value string) {
	switch key {
	case "ExecStart":
		u.commands = append(u.commands, value)
		if value == "" {
			u.commands = nil
		}
	case "ExecCondition", "ExecStartPre":
		if value == "" {
			u.Conditions = slices.DeleteFunc(u.Conditions, func(earlier string) bool { return earlier == key })
		} else if !strings.HasPrefix(value, "-") { // with that prefix, systemd ignores a failure
			u.Conditions = append(u.Conditions, key)
		}
	case "Environment":
		u.Environ = u.appendOrReset(u.Environ, value)
	case "EnvironmentFile":
		u.EnvironFiles = u.appendOrReset(u.EnvironFiles, value)
	case "RestartPreventExitStatus":
		u.FinalStatuses = u.appendOrReset(u.FinalStatuses, value)
	case "User":
		u.User = u.specifiers.expand(value)
	case "Type":
		if value != "" {
			u.oneshot = value == "oneshot"
		}
	case "KillMode":
		if slices.Contains([]string{"", "control-group", "mixed", "process", "none"}, value) {
			u.KillMode = value
		}
	case "Restart":
		if slices.Contains([]string{"no", "always", "on-success", "on-failure", "on-abnormal", "on-abort", "on-watchdog"}, value) {
			u.Restart = value
		}
	case "StandardOutput":
		if _, path, _ := strings.Cut(value, ":"); value != "" {
			u.Log = u.specifiers.expand(path)
		}
	}
}

// readCommand comes last, since a command's variables may be set after it.
func (u *unitReader) readCommand() {
	if len(u.commands) == 0 {
		u.Invalid = "it has no ExecStart"
		return
	}
	words, whole := u.specifiers.words(u.commands[len(u.commands)-1])
	if !whole || len(words) == 0 {
		u.Invalid = "its ExecStart has an open quote"
		return
	}
	if len(u.commands) > 1 && !u.oneshot {
		u.Invalid = "it has more than one ExecStart"
	}
	u.Program = strings.TrimLeft(words[0], "@-:+!")
	prefixes, arguments := strings.TrimSuffix(words[0], u.Program), words[1:]
	if strings.Contains(prefixes, "@") && len(arguments) > 0 {
		arguments = arguments[1:]
	}
	if u.Scope == api.SystemService && (strings.Contains(prefixes, "+") || strings.Count(prefixes, "!") == 1) {
		u.User = "root" // these prefixes set User= aside
	}
	u.Args = []string{u.Program}
	for _, word := range arguments {
		if !strings.Contains(prefixes, ":") {
			word = os.Expand(word, u.substitute)
		}
		u.Args = append(u.Args, word)
	}
}

func (u *unitReader) substitute(name string) string {
	switch value := u.Environ.Get(name); {
	case name == "$":
		return "$"
	case value == "" || len(u.EnvironFiles) > 0 || u.substituted > largestFile:
		return unresolved
	default:
		u.substituted += len(value)
		return value
	}
}
