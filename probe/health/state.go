// Package health has the words for how a project or a machine is doing, turns checks into a level of health,
// and describes changes. Both the origin and the agent may import it.
package health

import "strings"

// State is one word for a project or a machine. Its value is the one in JSON; people read its Word.
type State string

// The states of a project that are also a Runtime's api.Class.
const (
	Stopped        State = "absent"
	Starting       State = "starting"
	Running        State = "running"
	Stopping       State = "stopping"
	Unhealthy      State = "unhealthy"
	OwnedElsewhere State = "owned_elsewhere"
)

// The other states of a project.
const (
	Retired State = "retired"
	// Crashed is a project whose Runtime is absent, although nobody stopped it.
	Crashed State = "crashed"
	// Restarting is known only to the program that asked for the restart.
	Restarting State = "restarting"
	// Unknown is a project that has no current reading.
	Unknown State = "unknown"
)

// The states of a machine.
const (
	Local        State = "local"
	Online       State = "online"
	Offline      State = "offline"
	Unauthorized State = "unauthorized"
	Disabled     State = "disabled"
	// Silent is a machine that answered last time, but whose next answer is overdue.
	Silent State = "silent"
)

// The states that either can have.
const (
	Checking     State = "checking"
	Incompatible State = "incompatible"
	Error        State = "error"
	// Removed is a project or a machine that is no longer registered.
	Removed State = "removed"
)

// Word is the state as people read it.
func (s State) Word() string {
	if s == Stopped {
		return "stopped"
	}
	return strings.ReplaceAll(string(s), "_", " ")
}

// Answers reports whether s is the state of a machine that can be asked now.
func (s State) Answers() bool { return s == Local || s == Online }

// Tone says how a word should be coloured.
type Tone string

// The tones.
const (
	ToneGood Tone = "good"
	ToneWarn Tone = "warn"
	ToneBad  Tone = "bad"
	ToneDim  Tone = "dim"
)

// Tone is ToneWarn for any state that is not known to be good, bad or deliberate.
func (s State) Tone() Tone {
	switch s {
	case Running, Local, Online:
		return ToneGood
	case Stopped, Retired, Disabled, Checking:
		return ToneDim
	case Crashed, Unhealthy, Offline, Unauthorized, Incompatible, Error:
		return ToneBad
	default:
		return ToneWarn
	}
}
