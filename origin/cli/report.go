package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/transfer"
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
	Code fault.Code `json:"code"`
	warning
	Log []string `json:"log,omitempty"`
}

// emit writes a result in the envelope.
func emit[Result any](a *app, result Result) error {
	wrapped := envelope[Result]{SchemaVersion: 1, Command: a.command, OK: true, Result: &result, Warnings: a.takeWarnings()}
	return writeJSON(a, a.stdout, wrapped)
}

// emitOutcome is emit for a result that is worth having after a failure too. It then goes with the error, on standard error.
func emitOutcome[Result any](a *app, result Result, failure error) error {
	if failure == nil {
		return emit(a, result)
	}
	described := a.describeError(fault.AsError(failure), a.target)
	wrapped := envelope[Result]{SchemaVersion: 1, Command: a.command, Result: &result, Error: described, Warnings: a.takeWarnings()}
	if err := writeJSON(a, a.stderr, wrapped); err != nil {
		return err
	}
	return exitStatus(described.Code.ExitStatus())
}

// emitBare writes a result in one of OpenAlice's older shapes, which has no place for warnings.
func emitBare[Result any](a *app, result Result) error {
	a.flushWarnings()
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
func (a *app) fail(failure *fault.Error) {
	described := a.describeError(failure, a.target)
	if a.flags.json {
		wrapped := envelope[api.None]{SchemaVersion: 1, Command: a.command, Error: described, Warnings: a.takeWarnings()}
		_ = writeJSON(a, a.stderr, wrapped)
		return
	}
	a.explainError("", described)
}

// explainError ends with the code, by which the manual lists failures, unless that would add nothing.
func (a *app) explainError(prefix string, failure *jsonError) {
	a.explain(prefix, failure.warning, failure.Log)
	if !slices.Contains([]fault.Code{"", fault.CodeFailed, fault.CodeUsage, fault.CodeCancelled}, failure.Code) {
		a.errf("  code: %s", failure.Code)
	}
}

func (a *app) describeError(failure *fault.Error, target origin.Target) *jsonError {
	if failure == nil {
		return nil
	}
	return &jsonError{Code: failure.Code, warning: a.describe(failure.Message, failure.Advice, target), Log: failure.Log}
}

func (a *app) describe(message string, advice fault.Advice, target origin.Target) warning {
	return warning{Message: message, Hint: advice.Hint, NextActions: a.commandsFor(advice.Next, target)}
}

func (a *app) explain(prefix string, w warning, log []string) {
	a.errf("%s: %s%s", a.name, prefix, w.Message)
	for _, line := range log {
		a.errf("  | %s", line)
	}
	if w.Hint != "" {
		a.errf("  hint: %s", w.Hint)
	}
	for _, command := range w.NextActions {
		a.errf("  try:  %s", command)
	}
}

// watch draws the events of a request.
func (a *app) watch(event api.Event) {
	switch event.Kind {
	case api.EventStage:
		if !a.flags.json {
			a.showProgress(event.Text + "...")
		}
	case api.EventTransfer:
		if event.Transfer != nil && event.Transfer.Progress != nil && !a.flags.json {
			a.showProgress(strings.TrimPrefix(event.Text+": ", ": ") + transfer.Progress(*event.Transfer.Progress))
		}
	case api.EventOutput:
		if !a.flags.json {
			a.errf("  | %s", event.Text)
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

// flushWarnings writes the warnings that no envelope will carry.
func (a *app) flushWarnings() {
	for _, held := range a.takeWarnings() {
		a.explain("warning: ", held, nil)
	}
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

func (a *app) about(project string, next ...fault.Action) about {
	target := jsonTarget{Machine: a.target.Machine.Key, Project: project}
	return about{Target: target, NextActions: a.commandsFor(next, a.target)}
}
