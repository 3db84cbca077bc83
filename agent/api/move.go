package api

import "alicectl/agent/api/fault"

// MethodInspectMove is MethodInspectDestination for a home whose source is known.
const MethodInspectMove Method[ReceiveParams, DestinationReport] = "transfer.inspectMove"

// CodeDestStart is a destination that could not start the project.
const CodeDestStart fault.Code = "EDESTSTART"

// Move is what a destination is told of a transfer by the origin, whose word it takes, and not by the source.
type Move struct {
	From Place `json:"from"`
	// Lineage is as in Contents.
	Lineage []string `json:"lineage,omitempty"`
	// Repeat says that the destination has this transfer already.
	Repeat bool `json:"repeat,omitempty"`
	// Needs, if set, fails the transfer unless the destination could start the project.
	Needs *Needs `json:"needs,omitempty"`
	// TrustAll switches nothing off. Without it, all that can run arrives switched off, but for what is Trusted.
	TrustAll bool       `json:"trustAll,omitempty"`
	Trusted  []Runnable `json:"trusted,omitempty"`
}

// Needs are what a machine must have to start a project.
type Needs struct {
	// Provider and Version are those of the Runtime that runs or last ran, where they are known.
	Provider ProviderKind `json:"provider,omitempty"`
	Version  string       `json:"version,omitempty"`
	// OpenAlice says that OpenAlice has run in the home, so that the built-in Runtime will not do.
	OpenAlice bool `json:"openAlice,omitempty"`
}

// RunnableKind is what a Runnable is.
type RunnableKind string

// The kinds of Runnable.
const (
	GitHook        RunnableKind = "git-hook"
	GitSetting     RunnableKind = "git-setting"
	AgentSetting   RunnableKind = "agent-setting"
	ProjectSetting RunnableKind = "project-setting"
	BrokerPack     RunnableKind = "broker-pack"
)

// Runnable is something in a project that makes its machine run a program. It holds no secret.
type Runnable struct {
	Kind RunnableKind `json:"kind"`
	// Path is the file in the home, or "" for a setting of the project.
	Path string `json:"path,omitempty"`
	// Name and Value are those of a setting. A variable's value is never given.
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
}

func (r Runnable) String() string {
	text := r.Path
	if r.Path != "" && r.Name != "" {
		text += ": "
	}
	text += r.Name
	if r.Value != "" {
		text += " = " + r.Value
	}
	return text
}

// SettingValue is one setting of a project. Its value may be a secret.
type SettingValue struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}
