package origin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
	"alicectl/registry"
	"alicectl/transport/sshconfig"
)

// Machines lists the registered machines, without this one.
func (o *Origin) Machines(ctx context.Context) ([]Machine, error) {
	registered, err := o.registry.Machines(ctx)
	machines := make([]Machine, len(registered))
	for i, machine := range registered {
		machines[i].MachineEntry = machine
	}
	return machines, err
}

// Host is an SSH destination that is not registered.
func (o *Origin) Host(destination string, port int, identityFile string) (host Machine, err error) {
	host.Target, host.SSHPort, host.Enabled = destination, port, true
	if identityFile != "" {
		host.IdentityFile, err = o.LocalPath(identityFile)
	}
	return host, err
}

// SSHAliases lists the hosts that the user's SSH configuration names. It reaches none.
func (o *Origin) SSHAliases() []string {
	return sshconfig.Aliases(o.options.Environ, o.options.SSHConfig)
}

// CheckMachine fails if host could not be registered under its label. It does not reach the host.
func (o *Origin) CheckMachine(ctx context.Context, host Machine) error {
	return o.registry.CheckMachine(ctx, host.MachineEntry)
}

// Contact is how a machine's agent was reached, and what it said of itself.
type Contact struct {
	Route link.Route `json:"route"`
	Hello api.Hello  `json:"agent"`
	// SameAs is the key of a machine that a newly added one is another name for.
	SameAs string `json:"sameAs,omitempty"`
}

// Greet reaches a machine's agent. If there is none and none may be uploaded, the error holds a link.MissingAgent.
func (o *Origin) Greet(ctx context.Context, machine Machine, watch api.Watcher) (Contact, error) {
	route, err := o.routeTo(ctx, machine, watch)
	if err != nil {
		return Contact{}, o.suggestAlias(machine, err)
	}
	hello, err := Ask(ctx, o, machine, api.MethodHello, api.None{}, 0, watch)
	return Contact{Route: route(), Hello: hello}, err
}

// MissingAgent is what Greet found on a machine that has no agent.
func MissingAgent(err error) (*link.MissingAgent, bool) {
	return errors.AsType[*link.MissingAgent](err)
}

// suggestAlias adds a hint if an unreachable host looks like a misspelling of an SSH alias.
func (o *Origin) suggestAlias(host Machine, err error) error {
	if host.Key != "" || fault.CodeOf(err) != fault.CodeSSHUnavailable {
		return err
	}
	name, aliases := host.Target[strings.LastIndexByte(host.Target, '@')+1:], o.SSHAliases()
	if alias := registry.Suggest(name, aliases); alias != "" && !slices.Contains(aliases, name) {
		return fault.AsError(err).WithHint("did you mean %s, from your SSH configuration?", alias)
	}
	return err
}

// AddMachine puts the agent on host and then registers it. It starts nothing, and saves nothing if it fails.
// The login goes on as the registered machine's.
func (o *Origin) AddMachine(ctx context.Context, host Machine, watch api.Watcher) (Machine, Contact, error) {
	contact, err := o.Greet(ctx, host, watch)
	if err != nil {
		return Machine{}, contact, err
	}
	watch.Stage("checking whether %s is registered under another name", host.Name())
	alias := o.findAlias(ctx, contact.Hello.Account)
	projects, _ := o.Projects(ctx, host, nil) // they serve only completion
	// The link goes first, or a reading of the fleet could find the new machine without one, and log in again.
	added, err := o.registry.AddMachine(ctx, host.MachineEntry, func(entry registry.MachineEntry) {
		o.links.Move(host.host(), Machine{MachineEntry: entry}.host())
	})
	if err != nil {
		return Machine{}, contact, err
	}
	o.rememberProjects(Machine{MachineEntry: added}, projects)
	if alias != nil {
		contact.SameAs = alias.Key
		advice := fault.Advice{
			Hint: "both names work, and --all acts on it once",
			Next: []fault.Action{fault.Command("machine", "remove", added.Label)},
		}
		watch.Notice(advice, "%s is the same machine and account as %s", added.Label, alias.Selector())
	}
	return Machine{MachineEntry: added}, contact, nil
}

// RegisteredMachine is the machine that a command is about to change.
func (o *Origin) RegisteredMachine(ctx context.Context, selector string) (Machine, error) {
	machine, err := o.registry.Machine(ctx, selector)
	return Machine{MachineEntry: machine}, err
}

// RenameMachine changes a machine's label.
func (o *Origin) RenameMachine(ctx context.Context, machine Machine, label string) (Machine, error) {
	renamed, err := o.registry.RenameMachine(ctx, machine.ID, label)
	return Machine{MachineEntry: renamed}, err
}

// EnableMachine lets a machine be reached, or forbids it. What runs there is not affected.
func (o *Origin) EnableMachine(ctx context.Context, machine Machine, enabled bool, watch api.Watcher) (Machine, error) {
	changed, err := o.registry.EnableMachine(ctx, machine.ID, enabled)
	if err == nil && !enabled {
		o.links.Masters().Withdraw(machine.sshTarget())
		o.warnIfDefault(ctx, watch, func(pair api.Pair) bool { return pair.Machine == machine.Key })
	}
	return Machine{MachineEntry: changed}, err
}

// RemoveMachine forgets a machine. What runs there is not affected, and the Default stays.
func (o *Origin) RemoveMachine(ctx context.Context, machine Machine, watch api.Watcher) (Machine, error) {
	removed, err := o.registry.RemoveMachine(ctx, machine.ID)
	if err == nil {
		o.forgetProjects(machine)
		o.links.Masters().Withdraw(machine.sshTarget())
		o.warnIfDefault(ctx, watch, func(pair api.Pair) bool { return pair.Machine == machine.Key })
	}
	return Machine{MachineEntry: removed}, err
}
