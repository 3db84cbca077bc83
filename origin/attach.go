package origin

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// Pair is the keys of the target's machine and project.
func (t Target) Pair() api.Pair {
	return api.Pair{Machine: t.Machine.Key, Project: t.Selection.Project}
}

// Pinned selects exactly the project and the home that status describes,
// whatever the Default, the environment or the settings say later.
func (t Target) Pinned(status api.Status) Target {
	// A Runtime reports the key that it was started under, which need not be the one that is registered now.
	t.Selection = api.Selection{Project: cmp.Or(t.Selection.Project, status.AliceProject.Key), Home: status.Home, Exact: true}
	return t
}

// Hash is the name under which a pinned target's port is remembered.
func (t Target) Hash() string { return registry.TargetHash(t.Machine.MachineEntry, t.Selection.Home) }

// MachineByKey finds a machine by its key alone, never by its label or destination.
func (o *Origin) MachineByKey(ctx context.Context, key string) (Machine, error) {
	if key == api.LocalMachine {
		return Local(), nil
	}
	machine, err := o.registry.MachineByKey(ctx, key)
	if errors.Is(err, registry.ErrUnknownMachine) {
		err = fault.Errorf(fault.CodeUsage, "no machine has the key %q", key).Try(fault.Command("machine", "list"))
	}
	return Machine{MachineEntry: machine}, err
}

// TargetByKeys is the target that a pair of keys names.
func (o *Origin) TargetByKeys(ctx context.Context, pair api.Pair) (Target, error) {
	if !registry.ValidKey(pair.Machine) || !registry.ValidKey(pair.Project) {
		return Target{}, fault.Errorf(fault.CodeUsage, "a machine and a project are named by their keys").
			WithHint("a key is up to 32 of a-z, 0-9, _ and -, and begins with a letter")
	}
	machine, err := o.MachineByKey(ctx, pair.Machine)
	return Target{Machine: machine, Selection: api.Selection{Project: pair.Project, Exact: true}}, err
}

// SaveDefault makes a pair the Default. The caller has just seen that it exists.
func (o *Origin) SaveDefault(ctx context.Context, pair api.Pair) error {
	return o.registry.SetDefault(ctx, pair)
}

// TargetPorts is the loopback port that each target was given, by its Hash.
func (o *Origin) TargetPorts() map[string]int { return o.registry.TargetPorts() }

// RememberPort records the loopback port of a pinned target.
func (o *Origin) RememberPort(ctx context.Context, target Target, port int) error {
	return o.registry.RememberTargetPort(ctx, target.Hash(), port)
}

// RelayDir is where running relays keep their owner-private files. It need not exist.
func (o *Origin) RelayDir() string { return filepath.Join(o.registry.Root(), "alicectl", "relay") }
