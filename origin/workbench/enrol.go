package workbench

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
)

func (b *ui) addMachine() {
	destination, label := newEntry("SSH host", "user@host, or a name from your SSH configuration"), newEntry("Label", "the host's name")
	destination.required = true
	f := &form{
		ui: b, title: "Add a machine", verb: "add", entries: []*entry{destination, label},
		intro: "A small agent is uploaded to it over SSH, now and after each upgrade. It needs no root, and nothing is started.",
	}
	f.submit = func() {
		target := strings.TrimSpace(destination.Text())
		name := cmp.Or(strings.TrimSpace(label.Text()), target[strings.LastIndexByte(target, '@')+1:])
		b.runTask(task{title: "Adding " + name, back: func() { f.at = 0; b.push(f) }, work: func(ctx context.Context, watch api.Watcher) (string, error) {
			added, err := b.register(ctx, target, name, watch)
			if err == nil {
				b.post(func() {
					b.fleet.highlight(origin.Target{Machine: added})
					b.show(b.fleet)
				})
			}
			return "Added " + name + "; n creates a project there", err
		}})
	}
	b.push(f)
	request(b.life, b.workers, func(context.Context) ([]string, error) { return b.Origin.SSHAliases(), nil }, func(aliases []string, _ error) {
		for _, alias := range aliases {
			if !b.fleet.hasDestination(alias) {
				destination.suggestions = append(destination.suggestions, alias)
			}
		}
	})
}

// register is for a worker.
func (b *ui) register(ctx context.Context, destination, label string, watch api.Watcher) (origin.Machine, error) {
	host, err := b.Origin.Host(destination, 0, "")
	if host.Label = label; err == nil {
		err = b.Origin.CheckMachine(ctx, host)
	}
	if err != nil {
		return host, err
	}
	defer b.Origin.Release(host) // once registered, it is reached under its key
	added, _, err := b.Origin.AddMachine(ctx, host, watch)
	if err == nil {
		// The monitor may ask no one-time code, so the login that it will use is made now. It shows any failure itself.
		_, _ = b.Origin.Greet(ctx, added, watch)
		watch.Stage("waiting for its first reading")
		b.awaitReading(ctx, added)
	}
	return added, err
}

// awaitReading lasts until the highlight can be put on a new machine, so that the next key is about that one.
func (b *ui) awaitReading(ctx context.Context, machine origin.Machine) {
	ctx, cancel := context.WithTimeout(ctx, 2*staleAfter)
	defer cancel()
	for snapshot := range b.Relay.Monitor.Follow(ctx) {
		if slices.ContainsFunc(snapshot.Machines, func(m fleet.Machine) bool { return m.Machine.SameHost(machine) && !m.ReadAt.IsZero() }) {
			b.post(func() { b.fleet.adopt(snapshot) })
			return
		}
	}
}
