package origin

import (
	"slices"

	"alicectl/agent/api"
	"alicectl/registry"
	"alicectl/transport"
)

// Machine is this computer, a registered one, or a host that was named for one command.
type Machine struct {
	registry.MachineEntry
	// unattended forbids questions, and noUpload forbids putting an agent there.
	unattended, noUpload bool
	// background says that a login which keeps being refused is left untried for a while.
	background bool
}

// Local is this computer.
func Local() Machine {
	return Machine{
		MachineEntry: registry.MachineEntry{Key: api.LocalMachine, ID: api.LocalMachine, Label: "This computer", Enabled: true},
	}
}

// IsLocal reports whether m is this computer.
func (m Machine) IsLocal() bool { return m.Key == api.LocalMachine }

// Name is the machine in a message.
func (m Machine) Name() string {
	switch {
	case m.IsLocal():
		return "this machine"
	case m.Key == "":
		return m.Target
	default:
		return m.Label
	}
}

// Selector is the value of --machine that selects m. It is the label, because labels are matched before keys, and another
// machine's label may equal m's key.
func (m Machine) Selector() string {
	if m.IsLocal() {
		return m.Key
	}
	return m.Label
}

// WithoutUpload is m for a command that must change nothing there, so no agent is uploaded.
func (m Machine) WithoutUpload() Machine {
	m.noUpload = true
	return m
}

func withoutUpload(machines []Machine) []Machine {
	machines = slices.Clone(machines)
	for i := range machines {
		machines[i].noUpload = true
	}
	return machines
}

// Unattended is m for work that nobody is watching: reaching it asks no question.
func (m Machine) Unattended() Machine {
	m.unattended, m.background = true, false
	return m
}

// InBackground is m for work that repeats by itself, or covers the whole fleet. It is unattended, and after several
// refused logins it makes none for a while, so that the server does not ban this address.
func (m Machine) InBackground() Machine {
	m.unattended, m.background = true, true
	return m
}

// Urgent are the machines for a change that the user has asked for, which may be a stop.
// Each is tried, however its earlier logins have ended.
func Urgent(machines []Machine) []Machine {
	machines = slices.Clone(machines)
	for i := range machines {
		machines[i].background = false
	}
	return machines
}

// Attended is m for work that the user has just asked for: reaching it may ask SSH's questions.
func (m Machine) Attended() Machine {
	m.unattended, m.background = false, false
	return m
}

// SameHost reports whether m and other are one registration of one destination.
func (m Machine) SameHost(other Machine) bool {
	return m.ID == other.ID && m.Target == other.Target && m.SSHPort == other.SSHPort
}

func (m Machine) sshTarget() transport.Target {
	return transport.Target{Destination: m.Target, Port: m.SSHPort, IdentityFile: m.IdentityFile}
}
