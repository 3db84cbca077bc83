// Package fault holds errors as a user meets them: a stable code, the cause in
// words, and what to try. Every layer makes them, and they cross a link whole.
package fault

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// Error is a failure as the user will meet it: a stable code, the cause in
// words and, apart from that, what to try. It crosses the link whole.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Advice
	// Log holds the last, already redacted, lines that a failed program wrote.
	Log []string `json:"log,omitempty"`

	cause error
}

// Advice says what might help. It is never permission to do it.
type Advice struct {
	Hint string   `json:"hint,omitempty"`
	Next []Action `json:"next,omitempty"`
}

// Action is a command that might help, without the program's name or any
// selector. The surface adds both, so that the command it shows reaches the
// same target as the one that failed.
type Action struct {
	Args  []string `json:"args"`
	Scope Scope    `json:"scope,omitempty"`
}

// Scope says which selectors an Action needs.
type Scope string

// The scopes of an Action.
const (
	ScopeNone    Scope = ""
	ScopeMachine Scope = "machine"
	ScopeProject Scope = "project"
)

// OnProject is a command to run on the project in hand.
func OnProject(args ...string) Action { return Action{Args: args, Scope: ScopeProject} }

// OnMachine is a command to run on the machine in hand.
func OnMachine(args ...string) Action { return Action{Args: args, Scope: ScopeMachine} }

// Command is a command that needs no selector.
func Command(args ...string) Action { return Action{Args: args} }

// Errorf makes an Error. As with fmt.Errorf, %w keeps a cause for errors.Is.
func Errorf(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: cause.Error(), cause: errors.Unwrap(cause)}
}

// Wrap says what was being done when err happened, and keeps err's code and advice.
func Wrap(err error, format string, args ...any) *Error {
	wrapped := *AsError(err)
	wrapped.Message = fmt.Sprintf(format, args...) + ": " + wrapped.Message
	wrapped.cause = err
	return &wrapped
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Try adds commands that might help and returns e.
func (e *Error) Try(actions ...Action) *Error {
	e.Next = append(e.Next, actions...)
	return e
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// AsError gives any non-nil error a code: its own, its errno's name, or CodeFailed.
func AsError(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	coded := &Error{Code: CodeFailed, Message: err.Error(), cause: err}
	errno, isErrno := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, context.Canceled):
		coded.Code, coded.Message = CodeCancelled, "interrupted"
	case errors.Is(err, context.DeadlineExceeded):
		coded.Code, coded.Message = CodeTimedOut, "no answer in time"
	case isErrno && unix.ErrnoName(errno) != "":
		coded.Code = Code(unix.ErrnoName(errno))
	}
	return coded
}

// CodeOf is the code of err, or "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	return AsError(err).Code
}
