// Package deploy works out what is missing between a machine and a guarded project on it, and gives the account of how
// that project stands afterwards. It changes nothing: op.Deploy takes the steps. No progress is recorded anywhere. Each run
// looks at the machine, which is why one can go on where another failed.
package deploy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/install"
	"alicectl/probe/notify"
	"alicectl/registry"
)

// Wanted is a deployment as the user described it.
type Wanted struct {
	// Key is the project's. An empty Home is ~/.openalice-KEY for a new project, and any home for one that exists.
	Key, Home string
	Release   install.Wanted
	// Detached asks for a detached service even where the account has a service manager.
	Detached bool
	// AlertURL is a secret, or "" for no destination. AlertFormat is "" to go by the URL.
	AlertURL    string
	AlertFormat api.AlertFormat
}

// Check refuses what is wrong whatever the machine. It does no I/O.
func (w Wanted) Check() error {
	if !registry.ValidKey(w.Key) {
		return fault.Errorf(fault.CodeUsage, "%.80q cannot be the key of a project", w.Key).
			WithHint("use a lower-case letter, and then up to 31 lower-case letters, digits, - or _")
	}
	if w.AlertURL != "" {
		if _, err := notify.Parse(w.AlertURL, w.AlertFormat); err != nil {
			return err
		}
	}
	return w.Release.Check()
}

// NamesRelease reports whether the user chose a release. Otherwise the machine's current one will do.
func (w Wanted) NamesRelease() bool { return w.Release != install.Wanted{} }

// NewHome is where the project is made if it does not exist.
func (w Wanted) NewHome() string { return cmp.Or(w.Home, origin.UsualHome(w.Key)) }

// On is the project on a machine.
func (w Wanted) On(machine origin.Machine) origin.Target {
	return origin.Target{Machine: machine, Selection: api.Selection{Project: w.Key, Exact: true}}
}

// Host is a machine as the user named it.
type Host struct {
	// Name is an SSH destination, or selects a machine.
	Name string
	// The rest is optional.
	Label, IdentityFile string
	Port                int
}

// FindMachine is the machine that a host is registered as or, if it is not, the labelled host. It reaches no machine.
func FindMachine(ctx context.Context, o *origin.Origin, named Host) (origin.Machine, error) {
	host, err := o.Host(named.Name, named.Port, named.IdentityFile)
	if err != nil {
		return host, err
	}
	machines, err := o.Machines(ctx)
	if err != nil {
		return host, err
	}
	if selected, err := o.Machine(ctx, named.Name); err == nil && (named.Port == 0 || named.Port == selected.SSHPort) {
		machines = []origin.Machine{selected}
	} else {
		machines = slices.DeleteFunc(machines, func(m origin.Machine) bool { return m.Target != host.Target || m.SSHPort != host.SSHPort })
	}
	if len(machines) == 0 {
		host.Label = cmp.Or(named.Label, named.Name[strings.LastIndexByte(named.Name, '@')+1:])
		if taken, err := o.Machine(ctx, host.Label); err == nil && !taken.IsLocal() {
			return host, fault.Errorf(fault.CodeMachineConfig, "the label %q already names the machine at %s", host.Label, taken.Target).
				WithHint("to deploy to that machine, write %s in place of %s; otherwise choose another label with --label", host.Label, named.Name)
		}
		return host, nil
	}
	fits := func(m origin.Machine) bool {
		return (named.Label == "" || named.Label == m.Label) && (host.IdentityFile == "" || host.IdentityFile == m.IdentityFile)
	}
	if index := slices.IndexFunc(machines, fits); index >= 0 {
		return machines[index], nil
	}
	return host, fault.Errorf(fault.CodeUsage, "%s is already the machine %s, with another label or identity file", named.Name, machines[0].Selector()).
		WithHint("leave out --label and --identity").Try(fault.Command("machine", "list"))
}
