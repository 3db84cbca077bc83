package desired

import (
	"time"

	"alicectl/agent/api"
)

// Command is what is asked of a project.
type Command int

// The commands.
const (
	Up Command = iota + 1
	Restart
	Down
	// Supervise is a service's own start, at boot or after a crash.
	Supervise
	// Mend is a supervisor's restart of a Runtime, or of a part of it, that does not answer.
	Mend
)

// Request is a command with its flags.
type Request struct {
	Command Command
	// Takeover allows a start to replace an owner that is not a healthy Runtime of either CLI.
	Takeover bool
	// OnlyIfActive keeps a restart from starting a project that has stopped meanwhile.
	OnlyIfActive bool
}

// Observed is what the decision needs to know of the Runtime.
type Observed struct {
	Class api.Class
	// StartedByCLI says that a Guardian answered, and that either CLI started it.
	StartedByCLI bool
	// Orphans says that processes have outlived their Guardian.
	Orphans bool
	// OtherProduct says that a flag asks for OpenAlice and something else runs, or the reverse.
	OtherProduct bool
	Uptime       time.Duration
}

// Step is what to do next.
type Step string

// The steps.
const (
	// Start starts a Runtime in a home that has none.
	Start Step = "start"
	// Replace stops what is there, and then starts a Runtime.
	Replace Step = "replace"
	Stop    Step = "stop"
	// Keep changes nothing, since the project is as it was asked to be.
	Keep Step = "keep"
	// Wait lets another command's start or stop end, and decides again.
	Wait Step = "wait"
	// StayDown ends a service's start, since the project was stopped on request.
	StayDown Step = "stay down"

	// RefuseForbidden is for a project whose State.CheckStart fails.
	RefuseForbidden Step = "refuse: forbidden"
	RefuseOwned     Step = "refuse: owned"
	RefuseStopped   Step = "refuse: stopped"
)

// stuckAfter is how long a Runtime may be starting before a takeover stops waiting for it.
const stuckAfter = time.Minute

// Decide gives the next step. It reads and changes nothing.
func Decide(want State, seen Observed, request Request) Step {
	absent := seen.Class == api.ClassAbsent
	switch {
	case request.Command == Down && absent:
		return Keep
	case request.Command == Down:
		return Stop // stopping is always allowed
	case (request.Command == Supervise || request.Command == Mend) && want.StayDown:
		return StayDown
	case want.CheckStart() != nil:
		return RefuseForbidden
	case request.Command == Mend && want.Hold != nil:
		return Wait
	case absent && request.OnlyIfActive:
		return RefuseStopped
	case absent:
		return Start
	default:
		return decideOccupied(seen, request)
	}
}

// decideOccupied is for a start in a home that something holds.
func decideOccupied(seen Observed, request Request) Step {
	switch {
	case request.Command == Restart, request.Command == Mend, request.Command == Supervise && seen.Orphans:
		return Replace
	case seen.StartedByCLI && seen.Class == api.ClassRunning && !seen.OtherProduct:
		return Keep
	case seen.StartedByCLI && ShouldWait(seen, request):
		return Wait
	case request.Takeover:
		return Replace
	default:
		return RefuseOwned
	}
}

// ShouldWait reports whether the Runtime is in a start or a stop that the request should let finish.
func ShouldWait(seen Observed, request Request) bool {
	switch seen.Class {
	case api.ClassStarting:
		return !request.Takeover || seen.Uptime <= stuckAfter
	case api.ClassStopping:
		return !request.Takeover
	default:
		return false
	}
}
