package workbench

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/op"
)

// firstReadingTimeout bounds the wait for a new machine to appear in the fleet.
const firstReadingTimeout = 2 * fleet.StaleAfter

func (u *ui) addMachine() {
	destination := newField("SSH host", "user@host, or a name from your SSH configuration")
	destination.required = true
	label := newField("Label", "the host's name")
	f := &form{
		title: "Add a machine", verb: "add", fields: []*formField{destination, label},
		intro: "A small agent is uploaded to it over SSH, now and after each upgrade. It needs no root, and nothing is started.",
	}
	f.submit = func() {
		target := destination.trimmed()
		name := cmp.Or(label.trimmed(), target[strings.LastIndexByte(target, '@')+1:])
		var added origin.Machine
		u.runTask(task{
			title: "Adding " + name,
			work: func(ctx context.Context, watch api.Watcher) (_ string, err error) {
				added, err = u.registerMachine(ctx, target, name, watch)
				return "Added " + name + "; press N to deploy a project there", err
			},
			done: func() {
				u.showInFleet(origin.Target{Machine: added})
				u.offerDeploy(added)
			},
			back: func() { f.reopen(u) },
		})
	}
	u.openDialog(f)
	readAliases := func(context.Context) ([]string, error) { return u.Origin.SSHAliases(), nil }
	request(u.workers.ctx, u.workers, readAliases, func(aliases []string, _ error) {
		destination.suggestions = slices.DeleteFunc(aliases, u.fleet.hasDestination)
	})
}

// registerMachine runs in a worker.
func (u *ui) registerMachine(ctx context.Context, destination, label string, watch api.Watcher) (origin.Machine, error) {
	machine, err := u.Origin.Host(destination, 0, "")
	if err != nil {
		return machine, err
	}
	machine.Label = label
	request := op.Request{Target: origin.Target{Machine: machine}, Watch: watch}
	if _, err := (op.AddMachine{}).Plan(ctx, u.Origin, request); err != nil {
		return machine, err
	}
	defer u.Origin.Release(machine) // once registered, it is reached under its key
	result, err := op.Run(ctx, u.Runner, op.AddMachine{}, request)
	added := result.Value.Machine
	if err == nil {
		watch.Stage("waiting for its first reading")
		u.awaitReading(ctx, added)
	}
	return added, err
}

// awaitReading waits until a new machine has a row to highlight, so that the next key acts on that machine.
func (u *ui) awaitReading(ctx context.Context, machine origin.Machine) {
	ctx, cancel := context.WithTimeout(ctx, firstReadingTimeout)
	defer cancel()
	isRead := func(m fleet.Machine) bool { return m.Machine.SameHost(machine) && !m.ReadAt.IsZero() }
	for snapshot := range u.Relay.Monitor.Follow(ctx) {
		if slices.ContainsFunc(snapshot.Machines, isRead) {
			u.workers.post(func() { u.setFleet(snapshot) })
			return
		}
	}
}
