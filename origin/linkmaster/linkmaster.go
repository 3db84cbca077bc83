// Package linkmaster leaves an SSH link open for later commands. A keeper is a
// background process that holds one link, and shares it on a socket that only
// its owner can reach, until the link has been idle for long enough.
//
// A keeper lives for as long as the socket's name is its own. A new keeper
// takes the name by a rename, and whoever finds one dead may remove it, so no
// lock is needed. One that has lost its name still serves
// the commands that are attached to it, and then exits.
package linkmaster

import (
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/transport"
)

// Role follows api.RoleFlag on a keeper's command line.
const Role = "keeper"

// MaxIdle is the longest that a link can be left idle.
const MaxIdle = 7 * 24 * time.Hour

// State is what a keeper says of itself.
type State struct {
	PID   int        `json:"pid"`
	Route link.Route `json:"route"`
	Since time.Time  `json:"since"`
	// Idle is how long the link may go unused. Until is when that will be over, and zero while it is in use.
	Idle  time.Duration `json:"idle"`
	Until time.Time     `json:"until,omitzero"`
	Made  Provenance    `json:"made"`
}

// Provenance is what a link was made with, as digests.
type Provenance struct {
	Program string `json:"program"`
	// Settings are the SSH configuration as it resolves, and Written as it stands in the user's files.
	Settings string `json:"settings"`
	Written  string `json:"written"`
}

// A keeper answers these beside the agent's methods.
const (
	methodState api.Method[api.None, State] = "keeper.state"
	// methodUse counts the connection as a use of the link. A duration other than zero replaces Idle.
	methodUse api.Method[time.Duration, api.None] = "keeper.use"
	methodEnd api.Method[api.None, api.None]      = "keeper.end"
)

// While it logs in, a keeper asks these of the command that started it, on a pipe that only the two hold.
const (
	methodOrder    api.Method[api.None, order]     = "starter.order"
	methodConfirm  api.Method[string, bool]        = "starter.confirm"
	methodAsk      api.Method[question, string]    = "starter.ask"
	methodEvent    api.Method[api.Event, api.None] = "starter.event"
	methodFinished api.Method[outcome, api.None]   = "starter.finished"
)

// starterFile is the descriptor of that pipe in the keeper.
const starterFile = 3

// order says which link to make, and where to share it.
type order struct {
	Target    transport.Target `json:"target"`
	SSHConfig string           `json:"sshConfig"`
	Attended  bool             `json:"attended"`
	Socket    string           `json:"socket"`
	Idle      time.Duration    `json:"idle"`
	Made      Provenance       `json:"made"`
}

type question struct {
	Prompt string `json:"prompt"`
	Echo   bool   `json:"echo"`
}

// outcome has neither field set if the link is being shared.
type outcome struct {
	// Login is why there is no link. Trying without a keeper would end the same way.
	Login *fault.Error `json:"login,omitempty"`
	// Keeper is why a link cannot be kept.
	Keeper *fault.Error `json:"keeper,omitempty"`
}
