package api

import (
	"fmt"
	"time"
)

// EventType is a kind of thing that happens to a project without a command asking for it.
type EventType string

// The types of event in the history.
const (
	EventCrash EventType = "crash"
	// EventShutdown is an orderly stop that did not come from down, such as that of OpenAlice's own CLI.
	EventShutdown EventType = "shutdown"
	// EventOutage is a loss of trading in a Runtime that goes on running.
	EventOutage EventType = "outage"
	// EventOutageEnd follows an EventOutage or an EventCrash.
	EventOutageEnd EventType = "outage-end"
	EventMode      EventType = "mode-change"
	EventVersion   EventType = "version-change"
	// EventAction is what a supervisor has done about a fault.
	EventAction EventType = "supervisor"
	// EventUpdate is the end of an update that its own command did not see to.
	EventUpdate EventType = "update-end"
	// EventLedger is a trade ledger that was torn, or has lost its history.
	EventLedger EventType = "ledger-damage"
)

// Label is the type as people read it.
func (t EventType) Label() string {
	switch t {
	case EventCrash:
		return "crashed"
	case EventShutdown:
		return "shut down"
	case EventOutage:
		return "trading down"
	case EventOutageEnd:
		return "outage ended"
	case EventMode:
		return "mode changed"
	case EventVersion:
		return "version changed"
	case EventUpdate:
		return "update ended"
	case EventLedger:
		return "ledger damaged"
	default:
		return string(t)
	}
}

// RunEnd is when and why a Runtime ended.
type RunEnd struct {
	At time.Time `json:"at"`
	// Earliest is set if the time is not known exactly. The Runtime then ended between Earliest and At.
	Earliest time.Time `json:"earliest,omitzero"`
	Cause    string    `json:"cause"`
}

// Text is the time and the cause, in words that follow "crashed" or "shut down".
func (e RunEnd) Text(zone *time.Location) string {
	return TimeSpanText(e.Earliest, e.At, zone) + ": " + e.Cause
}

// TimeSpanText is "at" the latest time or, if there is an earliest, "between" the two.
func TimeSpanText(earliest, latest time.Time, zone *time.Location) string {
	const layout = time.DateTime + " MST"
	if earliest.IsZero() {
		return "at " + latest.In(zone).Format(layout)
	}
	return fmt.Sprintf("between %s and %s", earliest.In(zone).Format(time.DateTime), latest.In(zone).Format(layout))
}
