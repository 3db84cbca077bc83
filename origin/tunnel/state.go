package tunnel

import (
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/probe/health"
)

// keptEvents is how much of the past a State holds.
const keptEvents = 50

// Codes of the failures that this package adds.
const (
	CodeNoTarget   fault.Code = "ENOTARGET"
	CodeNotRunning fault.Code = "ENOTRUNNING"
	CodeUnhealthy  fault.Code = "EUNHEALTHY"
	// CodeNotRepeated says that a request was sent and not answered.
	CodeNotRepeated fault.Code = "ENOTREPEATED"
)

// State is all that a surface draws. Its slices and pointers are not changed once published.
type State struct {
	// Generation counts connects, recoveries and disconnects.
	Generation int
	// Attachment is nil while no target is selected.
	Attachment *Attachment
	// Work is the latest connect or operation while it is under way, and otherwise nil.
	Work *Work
	// Switching says that a candidate is being checked.
	Switching bool
	// DefaultSaveError is why the attachment could not be saved as the Default.
	DefaultSaveError *fault.Error
	// Events are oldest first.
	Events []Event
}

// Attachment is the selected target and how it is doing.
type Attachment struct {
	Target  origin.Target
	Address Address
	// Transport is local, ssh or system-ssh.
	Transport string
	// Open says that requests are being passed. It is independent of Health: an unhealthy Runtime keeps its forward.
	Open   bool
	Health health.Level
	// Issue is why the latest check failed, and Since is when checks began to.
	Issue *fault.Error
	Since time.Time
	// Runtime is what the agent said at ReadAt. It is the truth now only while Health is Healthy.
	Runtime api.StatusResult
	ReadAt  time.Time
	// NextCheck is when the next check or redial is due.
	NextCheck time.Time
	// RoundTrip is the time that the latest check took to reach the Runtime by way of its agent, or zero if it failed.
	RoundTrip time.Duration
}

// Facts are what the latest check says of the target. fleet.StandingOf says what follows from them.
func (a *Attachment) Facts() fleet.Facts {
	facts := fleet.Facts{
		Project: api.ProjectStatus{StatusResult: a.Runtime}, ReadAt: a.ReadAt, Health: a.Health,
		MachineName: a.Target.Machine.Name(), MachineState: health.Online, CheckFailure: a.Issue,
	}
	if a.Issue != nil {
		facts.MachineState = origin.ConnectionAfter(a.Issue)
	}
	return facts
}

// MachineState is a machine's state, given also the selected target's checks,
// which notice a lost link long before a reading of the fleet gives up.
func (s State) MachineState(machine fleet.Machine, now time.Time) health.State {
	state, selected := machine.StateAt(now), s.Attachment
	if selected == nil || selected.Issue == nil || !origin.IsOutage(selected.Issue) {
		return state
	}
	if state.Answers() && selected.Target.Machine.SameHost(machine.Machine) && machine.ReadAt.Before(selected.Since) {
		return health.Silent
	}
	return state
}

// NeedsRepair reports whether the Issue is not expected to pass by itself. The target is still tried.
func (a *Attachment) NeedsRepair() bool {
	return a.Issue != nil && (origin.IsRefusal(a.Issue) || (a.Open && a.Health == health.Unreachable))
}

// Event is something that happened to the connection.
type Event struct {
	// Number counts from 1, so that a reader can tell which events it has seen.
	Number int
	At     time.Time
	Kind   EventKind
	Target origin.Target
	Text   string
	fault.Advice
}

// EventKind says what happened.
type EventKind string

// The kinds of Event.
const (
	EventConnected    EventKind = "connected"
	EventLost         EventKind = "lost"
	EventRecovered    EventKind = "recovered"
	EventHealth       EventKind = "health"
	EventWoke         EventKind = "woke"
	EventDisconnected EventKind = "disconnected"
	// EventEnded says that the agent found the Runtime stopped.
	EventEnded EventKind = "ended"
	// EventNotice is something that the user should hear although all went well.
	EventNotice EventKind = "notice"
)

func (s *State) record(event Event) {
	event.Number, event.At = 1, time.Now()
	if len(s.Events) > 0 {
		event.Number += s.Events[len(s.Events)-1].Number
	}
	s.Events = keepLast(s.Events, event, keptEvents)
}

// keepLast appends to a copy, since readers may hold the original.
func keepLast[T any](items []T, item T, most int) []T {
	return append(slices.Clone(items[max(0, len(items)+1-most):]), item)
}
