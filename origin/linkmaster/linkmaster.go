// Package linkmaster leaves an SSH link open for later commands, as ssh's ControlMaster does. A link master is a background
// process that holds one link and shares it on a socket that only its owner can reach. It exits when the link has been idle
// for long enough. The manual calls it the keeper, which is also its role's name.
//
// A master lives for as long as it owns the socket's path. A new master takes the path by a rename, and whoever finds a dead
// one may remove it, so no lock is needed. A master that has lost its path serves the commands that are still attached, and
// then exits.
package linkmaster

import (
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/transport"
)

// Role follows api.RoleFlag on a master's command line.
const Role = "keeper"

// MaxIdle is the longest that a link can be left idle.
const MaxIdle = 7 * 24 * time.Hour

// State is what a master says of itself.
type State struct {
	PID   int        `json:"pid"`
	Route link.Route `json:"route"`
	Since time.Time  `json:"since"`
	// Idle is how long the link may go unused. Until is when it will be closed, and is zero while it is in use.
	Idle  time.Duration `json:"idle"`
	Until time.Time     `json:"until,omitzero"`
	Made  Provenance    `json:"made"`
}

// Provenance holds digests of the program and the SSH configuration that a link was made with.
type Provenance struct {
	Program string `json:"program"`
	// Settings are the SSH configuration as it resolves, and Written as it stands in the user's files.
	Settings string `json:"settings"`
	Written  string `json:"written"`
}

// A master serves these methods beside the agent's.
const (
	methodState api.Method[api.None, State] = "keeper.state"
	// methodUse counts the connection as a use of the link. A duration other than zero replaces Idle.
	methodUse api.Method[time.Duration, api.None] = "keeper.use"
	methodEnd api.Method[api.None, api.None]      = "keeper.end"
)

// While it logs in, a master asks these of the command that started it, on a pipe that only the two hold.
const (
	methodStartParams api.Method[api.None, startParams] = "starter.order"
	methodConfirm     api.Method[string, bool]          = "starter.confirm"
	methodAsk         api.Method[question, string]      = "starter.ask"
	methodEvent       api.Method[api.Event, api.None]   = "starter.event"
	methodFinished    api.Method[startResult, api.None] = "starter.finished"
)

// starterFile is the descriptor of that pipe in the master.
const starterFile = 3

// startParams say which link to make, and where to share it.
type startParams struct {
	Target    transport.Target `json:"target"`
	SSHConfig string           `json:"sshConfig"`
	LoginsDir string           `json:"loginsDir"`
	Attended  bool             `json:"attended"`
	Socket    string           `json:"socket"`
	Idle      time.Duration    `json:"idle"`
	Made      Provenance       `json:"made"`
}

type question struct {
	Prompt string `json:"prompt"`
	Echo   bool   `json:"echo"`
}

// startResult has neither field set if the link is being shared.
type startResult struct {
	// Login is why there is no link. Trying without a master would end the same way.
	Login *fault.Error `json:"login,omitempty"`
	// Master is why the link cannot be kept, although the machine may be reachable.
	Master *fault.Error `json:"keeper,omitempty"`
}
