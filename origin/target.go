package origin

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// Selectors are the values of --machine, --project and --home.
type Selectors struct {
	Machine, Project, Home string
}

// Target is one project on one machine.
type Target struct {
	Machine   Machine
	Selection api.Selection
}

// Pair is the keys of the target's machine and project.
func (t Target) Pair() api.Pair {
	return api.Pair{Machine: t.Machine.Key, Project: t.Selection.Project}
}

// Name is the target in a message: MACHINE/KEY, or else the machine with the home, if there is one.
func (t Target) Name() string {
	switch {
	case t.Selection.Project != "":
		return t.Machine.Selector() + "/" + t.Selection.Project
	case t.Selection.Home != "":
		return t.Machine.Selector() + " " + t.Selection.Home
	default:
		return t.Machine.Selector()
	}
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

// Machine is the machine that a selector names, this one for "".
func (o *Origin) Machine(ctx context.Context, selector string) (Machine, error) {
	if selector == "" || selector == api.LocalMachine {
		return Local(), nil
	}
	machine, err := o.registry.Machine(ctx, selector)
	if errors.Is(err, registry.ErrUnknownMachine) {
		unknown := *fault.AsError(err)
		unknown.Code = fault.CodeUsage
		return Machine{}, &unknown
	}
	return Machine{MachineEntry: machine}, err
}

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

// Resolve finds the target of a command. It reads the Default only if nothing
// names a project or a home, and never falls back from one project to another.
func (o *Origin) Resolve(ctx context.Context, selectors Selectors) (Target, error) {
	machine, err := o.Machine(ctx, selectors.Machine)
	if err != nil {
		return Target{}, err
	}
	target := Target{Machine: machine, Selection: api.Selection{Project: selectors.Project, Exact: !machine.IsLocal()}}
	if target.Selection.Home, err = o.Path(machine, selectors.Home); err != nil {
		return Target{}, err
	}
	if selectors.Project != "" || selectors.Home != "" || (machine.IsLocal() && o.environmentSelects()) {
		return target, nil
	}

	pair, saved, err := o.registry.Default(ctx)
	if err != nil {
		return Target{}, err
	}
	if selectors.Machine == "" && pair.Machine != api.LocalMachine {
		if target.Machine, err = o.defaultMachine(ctx, pair); err != nil {
			return Target{}, err
		}
	}
	if !saved || pair.Machine != target.Machine.Key {
		pair.Project = api.DefaultProject
	}
	target.Selection = api.Selection{Project: pair.Project, Implied: true, Exact: !target.Machine.IsLocal()}
	return target, nil
}

// HomeTarget is a home, for commands that know nothing of projects or the
// Default: the one given, else on this machine OPENALICE_HOME, else ~/.openalice.
func (o *Origin) HomeTarget(machine Machine, home string) (Target, error) {
	if machine.IsLocal() {
		home = cmp.Or(home, o.Getenv("OPENALICE_HOME"))
	}
	home, err := o.Path(machine, cmp.Or(home, "~/.openalice"))
	return Target{Machine: machine, Selection: api.Selection{Home: home, Exact: true}}, err
}

// HasExplicitTarget reports whether a flag or a variable names the project, so that the Default is not used.
func (o *Origin) HasExplicitTarget(selectors Selectors) bool {
	isLocal := selectors.Machine == "" || selectors.Machine == api.LocalMachine
	return selectors.Project != "" || selectors.Home != "" || (isLocal && o.environmentSelects())
}

// environmentSelects reports whether a variable names a local project, which the local agent then reads for itself.
func (o *Origin) environmentSelects() bool {
	return o.Getenv("OPENALICE_HOME") != "" || o.Getenv("OPENALICE_PROJECT") != "" || o.Getenv("OPENALICE_INSTANCE") != ""
}

func (o *Origin) defaultMachine(ctx context.Context, pair api.Pair) (Machine, error) {
	machine, err := o.registry.MachineByKey(ctx, pair.Machine)
	if errors.Is(err, registry.ErrUnknownMachine) {
		err = fault.Errorf(fault.CodeConfig, "the Default is %s, and machine %s is no longer registered", pair, pair.Machine).
			Try(fault.Command("machine", "list"), fault.Command("project", "use", "MACHINE/KEY"))
	}
	return Machine{MachineEntry: machine}, err
}

// ParseProject reads KEY or MACHINE/KEY, where KEY alone is on the machine that --machine names.
func (o *Origin) ParseProject(ctx context.Context, machineFlag, name string) (Target, error) {
	selector, key := machineFlag, name
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 { // a label may hold slashes, and a key may not
		selector, key = name[:slash], name[slash+1:]
		if selector == "" || key == "" {
			return Target{}, fault.Errorf(fault.CodeUsage, "%q is neither KEY nor MACHINE/KEY", name)
		}
	}
	machine, err := o.Machine(ctx, selector)
	if err != nil {
		return Target{}, err
	}
	if flagged, err := o.Machine(ctx, machineFlag); machineFlag != "" && (err != nil || flagged.Key != machine.Key) {
		return Target{}, fault.Errorf(fault.CodeUsage, "%s and --machine %s name different machines", name, machineFlag)
	}
	return Target{Machine: machine, Selection: api.Selection{Project: key, Exact: true}}, nil
}

// Path prepares a path that the user gave for sending to a machine, which resolves ~ itself. A relative path is resolved
// here for this machine, and refused for any other.
func (o *Origin) Path(machine Machine, path string) (string, error) {
	switch {
	case path == "" || path == "~" || strings.HasPrefix(path, "~/") || filepath.IsAbs(path):
		return path, nil
	case machine.IsLocal():
		return filepath.Abs(path)
	default:
		return "", fault.Errorf(fault.CodeUsage, "%s is a relative path, which cannot be used on %s", path, machine.Name()).
			WithHint("give an absolute path, or begin it with '~/' in quotes")
	}
}

// LocalPath resolves a path that this process will use itself.
func (o *Origin) LocalPath(path string) (string, error) {
	path, err := o.Path(Local(), path)
	if err != nil {
		return "", err
	}
	return o.registry.Path(path)
}
