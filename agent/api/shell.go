package api

import "alicectl/agent/api/fault"

// MethodShell runs a command, or the account's shell, in a project. After the result, its stream carries the
// packets of package shellwire. The command may do anything, so it is sent once, and is not journaled.
const MethodShell Method[ShellParams, None] = "shell.open"

// Codes of a shell's command that did not start.
const (
	CodeNoProgram   fault.Code = "ENOPROGRAM"
	CodeNotRunnable fault.Code = "ENOTRUNNABLE"
)

// ShellParams say what to run, and where.
type ShellParams struct {
	Selection Selection `json:"selection"`
	// Workspace is a tag or an id. With none, the command runs in the home.
	Workspace string `json:"workspace,omitempty"`
	// Command is a program and its arguments, which no shell reads. They are bytes, since a file's name need not be UTF-8.
	Command [][]byte `json:"command,omitempty"`
	// Terminal is nil if the command is to have pipes.
	Terminal *Terminal `json:"terminal,omitempty"`
}

// Terminal describes the user's terminal, so that the command's can be like it.
type Terminal struct {
	// Type and Colors are TERM and COLORTERM.
	Type   string       `json:"type,omitempty"`
	Colors string       `json:"colors,omitempty"`
	Size   TerminalSize `json:"size"`
	// Keys are the characters that erase, interrupt and so on, by the names that stty gives them.
	Keys map[string]byte `json:"keys,omitempty"`
	UTF8 bool            `json:"utf8,omitempty"`
	// SeparateErrors gives standard error a pipe, because the user has redirected it.
	SeparateErrors bool `json:"separateErrors,omitempty"`
}

// TerminalSize is in characters.
type TerminalSize struct {
	Columns uint16 `json:"columns"`
	Rows    uint16 `json:"rows"`
}
