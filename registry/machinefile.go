package registry

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/jsontree"
)

const (
	machineSchema   = 1
	machineIDLength = 32

	fieldMachines = "machines"
	// fieldOldMachine chooses nothing any more, but OpenAlice still checks it.
	fieldOldMachine = "defaultMachine"
)

// machineFile is what machines.json says.
type machineFile struct {
	document
	machines   []MachineEntry // by key
	oldDefault string
}

func (r *Registry) machineStore() store {
	return store{path: filepath.Join(r.root, "machines.json"), invalid: fault.CodeMachineConfig, newer: fault.CodeNewerMachineConfig}
}

func (r *Registry) loadMachines(ctx context.Context) (*machineFile, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	file := &machineFile{}
	var err error
	if file.document, err = r.machineStore().load(r.machineReader(file)); err != nil {
		return nil, err
	}
	return file, nil
}

// updateMachines calls edit to change the tree, saves it, and returns edit's result.
func (r *Registry) updateMachines(ctx context.Context, edit func(*machineFile) (MachineEntry, error)) (MachineEntry, error) {
	var machine MachineEntry
	err := r.withWriteLock(ctx, func() error {
		file, err := r.loadMachines(ctx)
		if err != nil {
			return err
		}
		if file.root == nil {
			file.root = &jsontree.Node{}
			file.root.Set(fieldSchema, jsontree.Int(machineSchema))
		}
		if machine, err = edit(file); err != nil {
			return err
		}
		return r.machineStore().save(file.root, r.machineReader(&machineFile{}))
	})
	if err != nil {
		return MachineEntry{}, err
	}
	return machine, nil
}

// machineReader fills file from a tree.
func (r *Registry) machineReader(file *machineFile) func(field) {
	return func(root field) {
		root.get(fieldSchema).version(machineSchema)
		keyByID := map[string]string{}
		for key, entry := range root.get(fieldMachines).members() {
			machine := r.readMachine(key, entry)
			if other, taken := keyByID[machine.ID]; taken {
				entry.get("id").fail("is also the id of machine %q", other)
			}
			keyByID[machine.ID] = key
			file.machines = append(file.machines, machine)
		}
		slices.SortFunc(file.machines, func(a, b MachineEntry) int { return cmp.Compare(a.Key, b.Key) })

		oldDefault := root.get(fieldOldMachine)
		file.oldDefault = oldDefault.text(trimmed(keyText))
		if _, found := file.byKey(file.oldDefault); oldDefault.present() && !found && file.oldDefault != api.LocalMachine {
			oldDefault.fail("names %q, which is not in %s", file.oldDefault, fieldMachines)
		}
	}
}

func (r *Registry) readMachine(key string, entry field) MachineEntry {
	if _, err := keyText(key); err != nil {
		entry.fail("has a bad key: it %w", err)
	}
	if key == api.LocalMachine {
		entry.fail("has the key \"local\", which is reserved for this computer")
	}
	enabled := entry.get("enabled")
	return MachineEntry{
		Key:          key,
		ID:           cmp.Or(entry.get("id").text(trimmed(machineID)), key),
		Label:        entry.get("displayName").required().text(displayName),
		Target:       entry.get("sshTarget").required().text(trimmed(sshTarget)),
		SSHPort:      entry.get("sshPort").port(),
		IdentityFile: entry.get("identityFile").text(trimmed(r.absolutePath)),
		Enabled:      !enabled.present() || enabled.boolean(),
	}
}

// write stores a new machine.
func (m MachineEntry) write(entry *jsontree.Node) {
	entry.SetText("id", m.ID)
	entry.SetText("displayName", m.Label)
	entry.SetText("sshTarget", m.Target)
	if m.SSHPort != 0 {
		entry.Set("sshPort", jsontree.Int(m.SSHPort))
	}
	if m.IdentityFile != "" {
		entry.SetText("identityFile", m.IdentityFile)
	}
	entry.Set("enabled", jsontree.Bool(m.Enabled))
}

// entry returns a machine's object in the tree, made if need be.
func (f *machineFile) entry(key string) *jsontree.Node { return f.root.Object(fieldMachines, key) }
