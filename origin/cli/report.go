package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"

	"alicectl/agent/api"
	"alicectl/origin"
)

// envelope wraps a result or a failure, where OpenAlice has no other shape for it.
type envelope[Result any] struct {
	SchemaVersion int        `json:"schemaVersion"`
	Command       string     `json:"command"`
	OK            bool       `json:"ok"`
	Result        *Result    `json:"result,omitempty"`
	Error         *jsonError `json:"error,omitempty"`
	Warnings      []warning  `json:"warnings,omitempty"`
}

type warning struct {
	Message     string   `json:"message"`
	Hint        string   `json:"hint,omitempty"`
	NextActions []string `json:"nextActions,omitempty"`
}

type jsonError struct {
	Code api.Code `json:"code"`
	warning
	Log []string `json:"log,omitempty"`
}

// emit writes a result in the envelope.
func emit[Result any](a *app, result Result) error {
	return writeJSON(a, a.stdout, envelope[Result]{SchemaVersion: 1, Command: a.command, OK: true, Result: &result, Warnings: a.takeWarnings()})
}

// emitBare writes a result in one of OpenAlice's older shapes, which has no place for warnings.
func emitBare[Result any](a *app, result Result) error {
	for _, held := range a.takeWarnings() {
		a.explain("warning: ", held, nil)
	}
	return writeJSON(a, a.stdout, result)
}

func writeJSON[T any](a *app, to *os.File, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets these stand in a string, and a terminal would act on them.
	var safe strings.Builder
	for _, r := range encoded.String() {
		if r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	a.write(to, safe.String())
	return nil
}

// fail is the one place where an error becomes text.
func (a *app) fail(failure *api.Error) {
	described := a.describeError(failure, a.target)
	if a.flags.json {
		_ = writeJSON(a, a.stderr, envelope[api.None]{SchemaVersion: 1, Command: a.command, Error: described, Warnings: a.takeWarnings()})
		return
	}
	a.explain("", described.warning, described.Log)
}

func (a *app) describeError(failure *api.Error, target origin.Target) *jsonError {
	if failure == nil {
		return nil
	}
	return &jsonError{Code: failure.Code, warning: a.describe(failure.Message, failure.Advice, target), Log: failure.Log}
}

func (a *app) describe(message string, advice api.Advice, target origin.Target) warning {
	return warning{Message: message, Hint: advice.Hint, NextActions: a.commandsFor(advice.Next, target)}
}

func (a *app) explain(prefix string, w warning, log []string) {
	a.mutter("%s: %s%s", a.name, prefix, w.Message)
	for _, line := range log {
		a.mutter("  | %s", line)
	}
	if w.Hint != "" {
		a.mutter("  hint: %s", w.Hint)
	}
	for _, command := range w.NextActions {
		a.mutter("  try:  %s", command)
	}
}

// watch draws the events of a request.
func (a *app) watch(event api.Event) {
	switch event.Kind {
	case api.EventStage:
		if !a.flags.json {
			a.showProgress(event.Text + "...")
		}
	case api.EventOutput:
		if !a.flags.json {
			a.mutter("  | %s", event.Text)
		}
	case api.EventNotice:
		a.warn(a.describe(event.Text, event.Advice, a.target))
	}
}

// warn holds a warning back under --json, where standard error has room for one envelope only.
func (a *app) warn(w warning) {
	if !a.flags.json {
		a.explain("warning: ", w, nil)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.warnings = append(a.warnings, w)
}

func (a *app) takeWarnings() []warning {
	a.mu.Lock()
	defer a.mu.Unlock()
	held := a.warnings
	a.warnings = nil
	return held
}

// commandsFor spells out actions so that each, pasted into a shell, reaches the same target.
func (a *app) commandsFor(actions []api.Action, target origin.Target) []string {
	commands := []string{}
	for _, action := range actions {
		words := []string{a.name}
		switch {
		case action.Scope == api.ScopeNone:
		case target.Machine.Key == "":
			continue // a host that is not registered has none of these commands
		default:
			words = append(words, a.selectorsFor(action.Scope, target)...)
		}
		words = append(words, action.Args...)
		for i, word := range words {
			words[i] = shellWord(word)
		}
		commands = append(commands, strings.Join(words, " "))
	}
	return commands
}

func (a *app) selectorsFor(scope api.Scope, target origin.Target) []string {
	var words []string
	selection, remote := target.Selection, !target.Machine.IsLocal()
	if scope == api.ScopeProject && selection.Implied && a.flags.machine == "" {
		remote = false // the Default leads there by itself
	}
	if a.flags.sshConfig != "" && !target.Machine.IsLocal() {
		words = append(words, "--ssh-config", a.flags.sshConfig)
	}
	if remote || a.flags.machine != "" {
		words = append(words, "--machine", target.Machine.Selector())
	}
	if scope == api.ScopeProject && selection.Project != "" && !selection.Implied {
		words = append(words, "--project", selection.Project)
	}
	if scope == api.ScopeProject && selection.Home != "" && (a.flags.home != "" || selection.Project == "" || a.getenv("OPENALICE_HOME") != "") {
		words = append(words, "--home", selection.Home)
	}
	return words
}

func shellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// jsonTarget says which project a result is about.
type jsonTarget struct {
	Machine string `json:"machine"`
	Project string `json:"project,omitempty"`
}

func targetJSON(target origin.Target) jsonTarget {
	return jsonTarget{Machine: target.Machine.Key, Project: target.Selection.Project}
}

// about is what every result about one project carries besides its own fields.
type about struct {
	Target      jsonTarget `json:"target"`
	OperationID string     `json:"operationId,omitempty"`
	NextActions []string   `json:"nextActions"`
}

func (a *app) about(project string, op origin.Operation, next ...api.Action) about {
	return about{Target: jsonTarget{Machine: a.target.Machine.Key, Project: project}, OperationID: op.ID, NextActions: a.commandsFor(next, a.target)}
}
