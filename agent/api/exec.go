package api

import (
	"encoding/json"

	"alicectl/agent/api/fault"
)

// Methods that reach the gateway of a running project's CLIs. An invocation may
// be a trade, so it is sent once, and neither it nor its output is journaled.
const (
	MethodExecManifest Method[GatewayScope, Manifest] = "exec.manifest"
	MethodExecInvoke   Method[InvokeParams, Invoked]  = "exec.invoke"
)

// Codes of exec.
const (
	CodeNoEndpoint fault.Code = "ENOENDPOINT" // nothing was sent
	CodeGateway    fault.Code = "EGATEWAY"    // it refused, or the command failed
)

// Limits of one invocation. With them, a request and a result each fit in a line of the wire.
const (
	MaxExecInput  = 2 << 20
	MaxExecOutput = 11 << 20
)

// Export is what the gateway calls the CLI of that name, or "" if there is no such CLI.
func Export(cli string) string {
	return map[string]string{"alice": "data", "traderhub": "traderhub", "alice-uta": "uta"}[cli]
}

// GatewayScope chooses one CLI of one project.
type GatewayScope struct {
	Selection Selection `json:"selection"`
	// Explicit says that a flag chose the project, so that the variables of
	// the terminal that the agent runs in, which may be another project's, have no say.
	Explicit    bool        `json:"explicit,omitempty"`
	CLI         string      `json:"cli"`
	Attribution Attribution `json:"attribution,omitzero"`
}

// Attribution says on whose behalf a command is run. Without a Workspace, it is the project's.
type Attribution struct {
	Workspace string `json:"workspace,omitempty"`
	Run       string `json:"run,omitempty"`
	Session   string `json:"session,omitempty"`
}

// Manifest lists a CLI's commands, in OpenAlice's shape.
type Manifest struct {
	Export            string            `json:"export"`
	ProjectID         string            `json:"projectId,omitempty"`
	Description       string            `json:"description"`
	GroupDescriptions map[string]string `json:"groupDescriptions"`
	// Groups are by group, then by verb.
	Groups   map[string]map[string]Verb `json:"groups"`
	Warnings []string                   `json:"warnings,omitempty"`
}

// Verb is one command.
type Verb struct {
	Tool        string `json:"tool"`
	Description string `json:"description"`
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage `json:"schema"`
}

// Invocation is the body of a request to run a command.
type Invocation struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// InvokeParams runs one command.
type InvokeParams struct {
	GatewayScope
	Invocation
}

// Invoked is what a command printed.
type Invoked struct {
	Output []byte `json:"output"`
}

// ErrUnanswered is the failure of an invocation that was sent, or may have been, and had no answer.
func ErrUnanswered(cause error) *fault.Error {
	return fault.Errorf(fault.CodeOutcomeUnknown, "the command may or may not have run: %w", cause).
		WithHint("the command may have placed a trade, so it was not sent again; check its effect before you repeat it")
}
