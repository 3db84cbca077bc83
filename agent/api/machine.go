package api

import "time"

// None is the parameters or the result of a method that has none.
type None struct{}

// Methods about the machine itself.
const (
	MethodHello Method[None, Hello] = "agent.hello"
	// MethodDial turns its stream into a connection to a port on the machine's loopback.
	MethodDial Method[DialParams, None] = "agent.dial"
)

// RoleFlag and a role make either of our programs do that job and nothing else.
const RoleFlag = "--internal-role"

// RoleAgent serves this protocol on standard input and output.
const RoleAgent = "agent"

// Release is the version of both programs.
const Release = "0.1.0"

// Build tells one build of our programs from another.
type Build struct {
	Version string
	// Identity is a hash of the agent's source, the same on every platform.
	// It is empty unless the Makefile built the program.
	Identity string
}

// Hello describes an agent and its machine.
type Hello struct {
	Version  string `json:"version"`
	Identity string `json:"identity,omitempty"`
	Protocol int    `json:"protocol"`
	// Capabilities are the methods that the agent serves.
	Capabilities []string `json:"capabilities"`
	// OS and Arch are Go's names.
	OS       string    `json:"os"`
	Arch     string    `json:"arch"`
	Hostname string    `json:"hostname"`
	Time     time.Time `json:"time"`
	// Host is the same for all agents of one running system, and Account for those that also share
	// a user and a Supervisor root. Both change at a reboot. An empty one equals no other.
	Host    string `json:"host,omitempty"`
	Account string `json:"account,omitempty"`
	// Removed says that the agent's own file is gone, so that it can start no Guardian.
	Removed bool `json:"removed,omitempty"`
}

// DialParams names a TCP port on 127.0.0.1.
type DialParams struct {
	Port int `json:"port"`
}
