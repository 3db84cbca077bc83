package workbench

import (
	"slices"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// projectsDialog is AliceProjects: it lists one machine's projects, to connect to one or to create another.
type projectsDialog struct {
	baseView
	actions fleetActions
	fleet   *fleetPage
	machine origin.Machine
	// readOnly is why no other project may be chosen, or "".
	readOnly string
	cursor   rowKey
	list     widget.List
}

func (u *ui) openProjects(s subject) {
	d := &projectsDialog{actions: u, fleet: u.fleet, machine: s.target.Machine, cursor: keyOf(s.target)}
	if u.Origin.HasExplicitTarget(u.Launch.Selectors) {
		d.readOnly = "a flag or a variable names the project; start alicectl without it to choose another"
	}
	u.openDialog(d)
}

func (d *projectsDialog) rows() (rows []row) {
	for _, machine := range d.fleet.snapshot.Machines {
		if machine.Machine.SameHost(d.machine) {
			// Also list the projects that the fleet page shows under another name of this machine.
			machine.SameAs, machine.SameHomeAs = nil, nil
			rows = d.fleet.rowsOf(&machine)
		}
	}
	d.list.Index = max(0, slices.IndexFunc(rows, func(r row) bool { return r.matches(d.cursor) }))
	return rows
}

func (d *projectsDialog) bindings() []binding {
	leave := closeOn("Esc i", "close")
	rows := d.rows()
	if len(rows) == 0 {
		return []binding{leave}
	}
	enter := d.actions.enterBinding(d.fleet.subjectOf(rows[d.list.Index]))
	enter.closesDialog = true
	return []binding{
		enter.disabledBy(d.readOnly),
		closeThen("n", "create", func() { d.actions.createProject(d.machine) }).disabledBy(d.readOnly),
		moveBinding(func(key string) {
			d.list.Move(key, len(rows))
			d.cursor = rows[d.list.Index].key()
		}),
		leave,
	}
}

func (d *projectsDialog) draw(area canvas.Area) {
	rows := d.rows()
	inside := area.Dialog("AliceProjects on "+d.machine.Name(), min(area.W-8, 110), len(rows)+3)
	list, below := inside.Top(inside.H - 3)
	d.list.Draw(list, widget.Rows{
		Count:  len(rows),
		Line:   func(i int) canvas.Line { return d.fleet.projectLine(rows[i], list.W-2) },
		Select: func(i int) { d.cursor = rows[i].key() },
	})
	note := canvas.Muted.Text("The project that you connect to becomes the Default. No other is stopped.")
	if d.readOnly != "" {
		note = canvas.Warn.Text("Read-only: " + d.readOnly + ".")
	}
	below.Part(0, 1, below.W, 2).Lines(note.Wrap(below.W))
}

func (u *ui) createProject(machine origin.Machine) {
	key, home := newProjectFields()
	f := &form{
		title: "Create an AliceProject on " + machine.Name(), verb: "create", fields: []*formField{key, home},
		intro: "Its home is a new or empty directory on that machine. It is not started, and no other project is touched.",
	}
	f.submit = func() {
		target := origin.Target{Machine: machine.Attended(), Selection: api.Selection{Project: key.trimmed(), Exact: true}}
		params := api.CreateParams{Key: target.Selection.Project, Home: home.trimmed(), RequireEmpty: true}
		create := u.operationTask(op.AsAny(op.CreateProject{Params: params}), target)
		create.done = func() { u.showInFleet(target) }
		create.back = func() { f.reopen(u) }
		u.runTask(create)
	}
	u.openDialog(f)
}

// newProjectFields ask for the key and the home of a project that does not exist yet.
func newProjectFields() (key, home *formField) {
	key = newField("Key", "a-z, 0-9, _ and -, beginning with a letter")
	key.required = true
	return key, newField("Home", origin.UsualHome("KEY"))
}
