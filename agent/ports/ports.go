// Package ports gives each project four loopback ports of its own, and finds
// Runtimes that share one.
//
// Alice sends every order to whatever listens on her UTA port, and nothing holds
// that port while trading is off or UTA is dead. A port that is merely free is
// therefore not safe to take. Three things keep projects apart:
//
//   - Automatic ports come in aligned blocks, away from those that OpenAlice's own
//     CLI and the kernel choose. A block is taken only if all of it is free, and
//     a running Alice always listens on its MCP port.
//   - A start binds the UDP ports of the same numbers, and the Guardian inherits
//     those sockets. Every account can see such a claim, and it ends with its holder.
//   - A project remembers its ports, and the others of its account leave them alone.
package ports

import (
	"fmt"
	"strconv"
	"strings"

	"alicectl/agent/proc"
)

// Role is what a Runtime uses a port for.
type Role string

// The roles, as messages name them.
const (
	Web       Role = "Web"
	MCP       Role = "MCP"
	UTA       Role = "UTA"
	Connector Role = "Connector"
)

// Roles lists the roles in their order within a block.
func Roles() []Role { return []Role{Web, MCP, UTA, Connector} }

// Variable is the name by which a Guardian is told the role's port.
func (r Role) Variable() string { return "OPENALICE_" + strings.ToUpper(string(r)) + "_PORT" }

// The ports that OpenAlice tries first. While trading is off it does not try at
// all, so every such Runtime that its own CLI starts has DefaultUTA.
const (
	DefaultWeb       = 47331
	DefaultUTA       = 47333
	defaultConnector = 47334
)

// Set is a Runtime's port for each role that it has.
type Set map[Role]int

// Own is what a project remembers of its automatic ports. Either may be 0.
type Own struct {
	Web int `json:"web,omitempty"`
	// Block is the first port of the project's block.
	Block int `json:"block,omitempty"`
}

// Pin is a port that the user has fixed.
type Pin struct {
	Port int
	// By is the flag, variable, setting or file that fixes it.
	By     string
	InFile bool
}

// Pins has a Pin for each role that is not automatic.
type Pins map[Role]Pin

// Use is one port of some other project.
type Use struct {
	// Owner names the project in a message.
	Owner string
	Role  Role
	Port  int
	// Running says that a Runtime has been told this port, whether or not it listens there.
	Running bool
}

func (u Use) String() string { return fmt.Sprintf("the %s port of %s", u.Role, u.Owner) }

// Reserved lists the ports that a project keeps even while it is stopped.
func Reserved(owner string, pins Pins, own Own) []Use {
	automatic := block(own.Block).ports()
	automatic[Web] = own.Web
	var uses []Use
	for _, role := range Roles() {
		port := automatic[role]
		if pin, pinned := pins[role]; pinned {
			port = pin.Port
		}
		if port != 0 {
			uses = append(uses, Use{Owner: owner, Role: role, Port: port})
		}
	}
	return uses
}

// automaticVariable lists, in a Runtime's environment, the port variables that the user did not set.
const automaticVariable = "ALICECTL_RUNTIME_PORTS"

// Export returns environ with the ports in it. The environment's own pins stay the user's.
func (s Set) Export(environ proc.Environ) proc.Environ {
	var added []string
	for _, role := range Roles() {
		if s[role] == 0 {
			continue
		}
		if environ.Get(role.Variable()) == "" {
			added = append(added, role.Variable())
		}
		environ = environ.With(role.Variable(), strconv.Itoa(s[role]))
	}
	return environ.With(automaticVariable, strings.Join(added, " "))
}

// WithoutExported undoes Export, so that one run's ports are never taken for the user's pins.
func WithoutExported(environ proc.Environ) proc.Environ {
	return environ.Without(strings.Fields(environ.Get(automaticVariable))...).Without(automaticVariable)
}
