package registry

import (
	"context"
	"encoding/hex"
	"strconv"

	"github.com/google/uuid"

	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

// MachineEntry is one entry of machines.json: a computer that is reached over SSH.
type MachineEntry struct {
	// Key never changes, and is how the Default names the machine.
	Key string
	// ID is the public id. It is the key for an entry that has no id of its own.
	ID    string
	Label string
	// Target is the destination as ssh takes it.
	Target string
	// SSHPort and IdentityFile are zero when the user's ssh configuration decides.
	SSHPort      int
	IdentityFile string
	Enabled      bool
}

// Machines lists the registered machines by key.
func (r *Registry) Machines(ctx context.Context) ([]MachineEntry, error) {
	file, err := r.loadMachines(ctx)
	if err != nil {
		return nil, err
	}
	return file.machines, nil
}

// Machine finds the machine that a user named by id, label or key. The local machine is not one of them.
func (r *Registry) Machine(ctx context.Context, selector string) (MachineEntry, error) {
	file, err := r.loadMachines(ctx)
	if err != nil {
		return MachineEntry{}, err
	}
	return file.find(selector)
}

// MachineByKey finds the machine of a saved pair, such as the Default. Machine
// will not do for that: OpenAlice lets one machine's label be another's key.
func (r *Registry) MachineByKey(ctx context.Context, key string) (MachineEntry, error) {
	file, err := r.loadMachines(ctx)
	if err != nil {
		return MachineEntry{}, err
	}
	if machine, found := file.byKey(key); found {
		return machine, nil
	}
	return MachineEntry{}, unknownMachine(key)
}

// CheckMachine fails if AddMachine would refuse the machine now.
func (r *Registry) CheckMachine(ctx context.Context, machine MachineEntry) error {
	file, err := r.loadMachines(ctx)
	if err != nil {
		return err
	}
	_, err = r.checkNewMachine(file, machine)
	return err
}

// AddMachine registers a machine, enabled, with a new key and id. Unless prepare is nil, it is given
// the new entry before any reader of the registry can find it.
func (r *Registry) AddMachine(ctx context.Context, machine MachineEntry, prepare func(MachineEntry)) (MachineEntry, error) {
	return r.updateMachines(ctx, func(file *machineFile) (MachineEntry, error) {
		added, err := r.checkNewMachine(file, machine)
		if err != nil {
			return MachineEntry{}, err
		}
		id := uuid.New()
		added.Key, added.ID, added.Enabled = file.newKey(added.Label), hex.EncodeToString(id[:]), true
		added.write(file.entry(added.Key))
		if prepare != nil {
			prepare(added)
		}
		return added, nil
	})
}

// RenameMachine changes a machine's label. Its key and id stay.
func (r *Registry) RenameMachine(ctx context.Context, selector, label string) (MachineEntry, error) {
	return r.updateMachines(ctx, func(file *machineFile) (MachineEntry, error) {
		machine, err := file.find(selector)
		if err != nil {
			return MachineEntry{}, err
		}
		if machine.Label, err = file.checkLabel(label, machine.Key); err != nil {
			return MachineEntry{}, err
		}
		file.entry(machine.Key).SetText("displayName", machine.Label)
		return machine, nil
	})
}

// EnableMachine enables or disables a machine.
func (r *Registry) EnableMachine(ctx context.Context, selector string, enabled bool) (MachineEntry, error) {
	return r.updateMachines(ctx, func(file *machineFile) (MachineEntry, error) {
		machine, err := file.find(selector)
		if err != nil {
			return MachineEntry{}, err
		}
		machine.Enabled = enabled
		file.entry(machine.Key).Set("enabled", jsontree.Bool(enabled))
		return machine, nil
	})
}

// RemoveMachine unregisters a machine and returns what it was. The Default stays, even if it is there.
func (r *Registry) RemoveMachine(ctx context.Context, selector string) (MachineEntry, error) {
	return r.updateMachines(ctx, func(file *machineFile) (MachineEntry, error) {
		machine, err := file.find(selector)
		if err != nil {
			return MachineEntry{}, err
		}
		file.root.Remove(fieldMachines, machine.Key)
		if file.oldDefault == machine.Key {
			file.root.Remove(fieldOldMachine)
		}
		return machine, nil
	})
}

// checkNewMachine checks what a user gave for a new machine, and returns it in its usual form.
func (r *Registry) checkNewMachine(file *machineFile, given MachineEntry) (MachineEntry, error) {
	machine := MachineEntry{SSHPort: given.SSHPort}
	var err error
	if machine.Label, err = file.checkLabel(given.Label, ""); err != nil {
		return MachineEntry{}, err
	}
	if machine.Target, err = newText(trimmed(sshTarget))(given.Target); err != nil {
		return MachineEntry{}, fault.Errorf(fault.CodeMachineConfig, "the SSH target %q %w", given.Target, err)
	}
	if given.SSHPort != 0 {
		if _, err := portNumber(strconv.Itoa(given.SSHPort)); err != nil {
			return MachineEntry{}, fault.Errorf(fault.CodeMachineConfig, "the SSH port %w", err)
		}
	}
	if given.IdentityFile != "" {
		if machine.IdentityFile, err = trimmed(r.absolutePath)(given.IdentityFile); err != nil {
			return MachineEntry{}, fault.Errorf(fault.CodeMachineConfig, "the identity file %q %w", given.IdentityFile, err)
		}
	}
	return machine, nil
}
