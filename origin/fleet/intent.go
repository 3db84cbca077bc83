package fleet

import "alicectl/probe/health"

// This file holds what only the workbench still uses. Standing replaces it.

// The states that the workbench names.
const (
	StateUnknown = health.Unknown
	StateRemoved = health.Removed
)

// Intent is the one thing that opening a project should do.
type Intent string

// The intents.
const (
	IntentStart   Intent = "start"
	IntentConnect Intent = "connect"
	IntentRefresh Intent = "refresh"
)

// Intent follows from the project's last reading.
func (p Project) Intent() Intent {
	switch {
	case p.State == health.Stopped:
		return IntentStart
	case p.State == health.Running && p.Status.Endpoints.WebPort() != 0:
		return IntentConnect
	default:
		return IntentRefresh
	}
}
