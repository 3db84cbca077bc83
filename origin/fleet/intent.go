package fleet

import "alicectl/agent/api"

// Intent is the one thing that opening a project should do. It is advice: the agent and the controller check again.
type Intent string

// The intents.
const (
	IntentStart   Intent = "start"
	IntentConnect Intent = "connect"
	// IntentRefresh is for a project that is out of reach, blocked, or without a Web endpoint.
	IntentRefresh Intent = "refresh"
)

// Intent follows from the project's last reading. The zero Project is to be refreshed.
func (p Project) Intent() Intent {
	switch {
	case p.State == State(api.ClassAbsent):
		return IntentStart
	case p.State == State(api.ClassRunning) && p.Status.Endpoints.WebPort() != 0:
		return IntentConnect
	default:
		return IntentRefresh
	}
}
