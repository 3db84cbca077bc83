package workbench

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

// alertsDialog lists where a machine sends its alerts. It never has their URLs.
type alertsDialog struct {
	baseView
	machine      origin.Machine
	setup        api.AlertSetup
	add          func()
	test, remove func(name string)
	list         widget.List
}

func (u *ui) openAlerts(machine origin.Machine) {
	d := &alertsDialog{
		machine: machine,
		add:     func() { u.addAlert(machine) },
		test:    func(name string) { u.runTask(u.alertTask(op.TestAlerts{Name: name}, machine, name)) },
		remove:  func(name string) { u.removeAlert(machine, name) },
	}
	u.runTask(task{
		title: "Reading the alerts of " + machine.Name(), target: origin.Target{Machine: machine}, onEsc: abandon,
		work: func(ctx context.Context, watch api.Watcher) (_ string, err error) {
			d.setup, err = u.Origin.ListAlerts(ctx, machine, watch)
			return "", err
		},
		showResult: func([]string) { u.openDialog(d) },
	})
}

// alertTask changes or tests one destination, and then lists them all again.
func (u *ui) alertTask(operation op.Operation[api.AlertSetup], machine origin.Machine, name string) task {
	var setup api.AlertSetup
	change := taskFor(u, operation, origin.Target{Machine: machine}, &setup)
	change.title = operation.Describe().Doing + " " + name + " on " + machine.Name()
	change.back = func() { u.openAlerts(machine) }
	change.done = func() {
		if slices.ContainsFunc(setup.Destinations, func(d api.AlertDestination) bool { return d.Unconfirmed }) {
			u.notify(canvas.Warn, "The service accepted a test, but does not say whether anyone is shown it: check that it has arrived")
		}
		u.openAlerts(machine)
	}
	return change
}

func (u *ui) addAlert(machine origin.Machine) {
	name, url := newField("Name", "such as phone"), newField("URL", "a chat, push or heartbeat URL")
	name.required, url.required, url.Secret = true, true, true
	kind := newField("Format", "told from the URL; or json, heartbeat, ntfy…")
	f := &form{
		title: "Add an alert destination on " + machine.Name(), verb: "test and add", fields: []*formField{name, url, kind},
		intro: "The machine sends a test to the URL, and saves it if that arrives. A name that exists takes the new URL.",
	}
	f.submit = func() {
		add := op.AddAlert{
			Name: name.trimmed(), URL: url.trimmed(), Format: api.AlertFormat(kind.trimmed()),
		}
		if err := add.Check([]origin.Machine{machine}); err != nil {
			u.showError(err)
			f.reopen(u)
			return
		}
		change := u.alertTask(add, machine, add.Name)
		change.back = func() { f.reopen(u) }
		u.runTask(change)
	}
	u.openDialog(f)
}

func (u *ui) removeAlert(machine origin.Machine, name string) {
	u.openDialog(&confirmDialog{
		title: "Remove " + name + " from " + machine.Name() + "?", verb: "remove",
		confirmed: func() { u.runTask(u.alertTask(op.RemoveAlert{Name: name}, machine, name)) },
		describe: func(text *textBlock) {
			text.add(canvas.Warn.Text("It is told of no more incidents, and the messages that wait for it are dropped."))
		},
	})
}

func (d *alertsDialog) bindings() []binding {
	destinations := d.setup.Destinations
	onHighlighted := func(key, label string, run func(name string)) binding {
		return closeThen(key, label, func() { run(destinations[d.list.Index].Name) }).disabledIf(len(destinations) == 0, "there is no destination")
	}
	return []binding{
		closeThen("a", "add", d.add),
		onHighlighted("t", "test", d.test),
		onHighlighted("Delete Backspace", "remove", d.remove),
		closeOn("Esc", "close"),
		moveBinding(func(key string) { d.list.Move(key, len(destinations)) }),
	}
}

func (d *alertsDialog) draw(area canvas.Area) {
	destinations := d.setup.Destinations
	text := dialogText(area, wideDialogWidth)
	if len(destinations) == 0 {
		text.add(canvas.Warn.Text("Nobody would be told of an incident on this machine."))
	}
	var unguarded []string
	for _, project := range d.setup.Unguarded {
		unguarded = append(unguarded, project.Key)
	}
	if len(unguarded) > 0 {
		text.add(canvas.Warn.Text("No alert is sent for a project that has no supervisor: " + strings.Join(unguarded, ", ")))
	}
	inside := area.Dialog("Alerts of "+d.machine.Name(), text.width, len(text.lines)+len(destinations)+2)
	above, list := inside.Part(0, 0, inside.W, inside.H-2).Top(len(text.lines))
	above.Lines(text.lines)
	d.list.Draw(list, widget.Rows{
		Count: len(destinations), SelectOnly: true, Line: func(i int) canvas.Line { return destinationLine(destinations[i]) },
	})
	drawButtons(inside.Row(inside.H-1), d.bindings()[:4]...)
}

func destinationLine(destination api.AlertDestination) canvas.Line {
	state := badge(health.ToneGood, "ok")
	if !destination.DeliveredAt.IsZero() {
		state.Text += ", delivered " + ago(destination.DeliveredAt)
	}
	if destination.Failure != "" {
		state = badge(health.ToneBad, "failing: "+destination.Failure)
	}
	if destination.Waiting > 0 {
		state.Text += "; " + format.Count(destination.Waiting, "message") + " waiting"
	}
	return canvas.Line{canvas.Plain.Text(destination.Name).Fit(16), canvas.Muted.Text(cmp.Or(string(destination.Format), "-")).Fit(13), state}
}
