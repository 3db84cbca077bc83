package workbench

import (
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/tunnel"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// projectsDialog is AliceProjects: those of one machine, to attach one or to create another.
type projectsDialog struct {
	baseView
	*ui
	machine origin.Machine
	at      rowKey
	list    widget.List
}

func (b *ui) openProjects() {
	target := b.subject().target
	b.push(&projectsDialog{ui: b, machine: target.Machine, at: rowKey{target.Machine.Key, target.Selection.Project, target.Selection.Home}})
}

func (d *projectsDialog) rows() (rows []row) {
	for i := range d.fleet.snapshot.Machines {
		if machine := &d.fleet.snapshot.Machines[i]; machine.Machine.SameHost(d.machine) {
			// This is one machine's list, so it has the projects that the fleet shows under another name.
			alone := *machine
			alone.SameAs, alone.SameHomeAs = nil, nil
			rows = d.fleet.rowsOf(&alone)
		}
	}
	d.list.Index = max(0, slices.IndexFunc(rows, func(r row) bool { return r.isAt(d.at) }))
	return rows
}

func (d *projectsDialog) fixed() string {
	return when(d.Origin.HasExplicitTarget(d.Launch.Selectors), "a flag or a variable fixes the project")
}

func (d *projectsDialog) bindings() []binding {
	leave := []binding{bind("Esc i", "close", "", func() { d.close(d) }), d.detach()}
	rows := d.rows()
	if len(rows) == 0 {
		return leave
	}
	open := d.opener(d.fleet.describe(rows[d.list.Index]).subject)
	return append([]binding{
		bind("Enter", open.label, "", func() { d.close(d); open.run("Enter") }).unless(d.fixed()),
		bind("n", "create", "", func() { d.close(d); d.createProjectOn(d.machine) }).unless(d.fixed()),
		moves(func(key string) { d.list.Move(key, len(rows)); d.at = rows[d.list.Index].place() }),
	}, leave...)
}

func (d *projectsDialog) draw(area canvas.Area) {
	rows := d.rows()
	inside := area.Dialog("AliceProjects on "+d.machine.Name(), min(area.W-8, 110), len(rows)+3)
	list, below := inside.Top(inside.H - 3)
	d.list.Draw(list, widget.Rows{
		Count: len(rows),
		Line:  func(i int) canvas.Line { return d.fleet.projectLine(d.fleet.describe(rows[i]), list.W-2) },
		Click: func(i int) {
			if d.at = rows[i].place(); i == d.list.Index {
				d.press("Enter")
			}
		},
	})
	note := canvas.Muted.Say("The one that you connect to becomes the Default. No other is stopped.")
	if d.fixed() != "" {
		note = canvas.Warn.Say("Read-only: " + d.fixed() + ".")
	}
	below.Part(0, 1, below.W, 2).Lines(note.Wrap(below.W))
}

func (b *ui) createProject() { b.createProjectOn(b.subject().target.Machine) }

func (b *ui) createProjectOn(machine origin.Machine) {
	key, home := placeEntries()
	f := &form{
		ui: b, title: "Create an AliceProject on " + machine.Name(), verb: "create", entries: []*entry{key, home},
		intro: "Its home is a new or empty directory on that machine. It is not started, and no other project is touched.",
	}
	f.submit = func() {
		target := origin.Target{Machine: machine.Attended(), Selection: api.Selection{Project: strings.TrimSpace(key.Text()), Exact: true}}
		b.runTask(task{
			title: "Creating " + nameOf(target), target: target, changes: true,
			work: b.controlWith(tunnel.Change{Action: tunnel.ActionCreate, Target: target, Home: strings.TrimSpace(home.Text())}),
			back: func() { f.at = 0; b.push(f) },
			done: func() {
				b.fleet.highlight(target)
				b.show(b.fleet)
			},
		})
	}
	b.push(f)
}

// placeEntries ask for the key and the home of a project that does not exist yet.
func placeEntries() (key, home *entry) {
	key, home = newEntry("Key", "a-z, 0-9, _ and -, beginning with a letter"), newEntry("Home", "~/.openalice-KEY")
	key.required = true
	return key, home
}
