package workbench

import (
	"fmt"
	"slices"
	"time"

	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/format"
)

// fleetActions are what the lists of machines and projects can ask for.
type fleetActions interface {
	enterBinding(s subject) binding
	addMachine()
	createProject(machine origin.Machine)
}

// fleetPage is the Launcher while no project is connected, and Connections once one is.
// Its two panes share one highlight: the left moves it by machine, and the right by project.
type fleetPage struct {
	actions        fleetActions
	conn           *connection
	formatCommands fleet.CommandFormatter

	snapshot fleet.Snapshot
	// named is the reading of the project that a flag or a variable names.
	named    fleet.Machine
	monitors []*fleet.Monitor
	// removed is a machine that was unregistered while highlighted. It keeps its row, or the next key would act on another.
	removed *fleet.Machine
	// changedAt is when the user last changed something on each machine, by key. Older readings are out of date.
	changedAt map[string]time.Time
	// lastStates is the result of states after the latest snapshot.
	lastStates []string

	cursor             rowKey
	machines, projects widget.List
	onMachines         bool
	filter             widget.Input
	filtering          bool
}

func newFleetPage(actions fleetActions, conn *connection, formatCommands fleet.CommandFormatter) *fleetPage {
	return &fleetPage{
		actions: actions, conn: conn, formatCommands: formatCommands,
		changedAt: map[string]time.Time{},
		filter:    widget.Input{Placeholder: "machine, project or state"},
	}
}

func (p *fleetPage) title() string {
	if p.conn.Attachment == nil {
		return "Launcher"
	}
	return "Connections"
}

func (p *fleetPage) enter() {}

func (p *fleetPage) input() *widget.Input {
	if p.filtering {
		return &p.filter
	}
	return nil
}

// followFleet passes each of a monitor's snapshots to set, and redraws early only if a state has changed.
func (u *ui) followFleet(monitor *fleet.Monitor, set func(fleet.Snapshot)) {
	u.fleet.monitors = append(u.fleet.monitors, monitor)
	u.workers.spawn(func() {
		for snapshot := range monitor.Follow(u.workers.ctx) {
			u.workers.post(func() {
				set(snapshot)
				states := u.fleet.states()
				u.skipRedraw = slices.Equal(states, u.fleet.lastStates)
				u.fleet.lastStates = states
			})
		}
	})
}

func (u *ui) setFleet(snapshot fleet.Snapshot) {
	if snapshot.Issue != nil && u.fleet.snapshot.Issue == nil {
		u.showError(snapshot.Issue)
	}
	u.conn.snapshot = snapshot
	u.fleet.setSnapshot(snapshot)
}

func (u *ui) showInFleet(target origin.Target) {
	u.fleet.highlight(target)
	u.showPage(u.fleet)
}

// states lists every row with its state, to tell a change from a reading that only renews an age.
func (p *fleetPage) states() (words []string) {
	for i := range p.snapshot.Machines {
		for _, r := range p.rowsOf(&p.snapshot.Machines[i]) {
			words = append(words, r.machine.Machine.Key, r.key().project, string(p.machineState(r.machine)), p.rowBadge(r).Text)
			words = append(words, p.subjectOf(r).standing.Trading.String())
		}
	}
	return words
}

func (p *fleetPage) setSnapshot(snapshot fleet.Snapshot) {
	highlighted := func(m fleet.Machine) bool { return m.Machine.Key == p.cursor.machine }
	if slices.ContainsFunc(snapshot.Machines, highlighted) {
		p.removed = nil
	} else if i := slices.IndexFunc(p.snapshot.Machines, highlighted); i >= 0 {
		p.removed = &fleet.Machine{Reading: origin.Reading{Machine: p.snapshot.Machines[i].Machine}}
	}
	p.snapshot = snapshot
}

func (p *fleetPage) setNamed(snapshot fleet.Snapshot) {
	p.named = fleet.Machine{}
	if len(snapshot.Machines) > 0 {
		p.named = snapshot.Machines[0]
	}
}

// invalidate has a machine read again, and stops showing what it said before.
func (p *fleetPage) invalidate(machine origin.Machine) {
	p.changedAt[machine.Key] = time.Now()
	p.lastStates = nil // so that the next reading is drawn at once
	p.reread(machine.Key)
}

// reread takes a machine's key, or "" for all.
func (p *fleetPage) reread(key string) {
	for _, monitor := range p.monitors {
		monitor.Refresh(key)
	}
}

// highlight moves to a project, or to where it will be once its machine has answered.
func (p *fleetPage) highlight(target origin.Target) {
	p.cursor = keyOf(target)
	p.onMachines, p.filtering = false, false
	p.filter.Set("")
}

// keepFilter ends typing, and leaves the highlight on the row that the filter has moved it to.
func (p *fleetPage) keepFilter() {
	var key rowKey
	if l := p.list(); len(l.rows) > 0 {
		key = l.rows[l.row].key()
	}
	p.cursor, p.filtering = key, false
}

func (p *fleetPage) hasDestination(destination string) bool {
	return slices.ContainsFunc(p.snapshot.Machines, func(m fleet.Machine) bool { return m.Machine.Target == destination })
}

func (p *fleetPage) countProjects(machine *fleet.Machine) (running, all int) {
	for _, r := range p.rowsOf(machine) {
		if r.project != nil {
			all++
		}
		if p.subjectOf(r).isRunning() {
			running++
		}
	}
	return running, all
}

func (p *fleetPage) summary() string {
	if len(p.snapshot.Machines) == 0 {
		return ""
	}
	var machines, running, all int
	for i := range p.snapshot.Machines {
		if p.snapshot.Machines[i].SameAs != nil {
			continue
		}
		machines++
		r, a := p.countProjects(&p.snapshot.Machines[i])
		running, all = running+r, all+a
	}
	return fmt.Sprintf("%s, %s, %d running", format.Count(machines, "machine"), format.Count(all, "project"), running)
}

func (p *fleetPage) move(key string) {
	l := p.list()
	p.machines.Index, p.projects.Index = l.machine, l.row
	switch {
	case len(l.rows) == 0:
	case p.onMachines:
		p.machines.Move(key, len(l.firstRows))
		p.cursor = l.rows[l.firstRows[p.machines.Index]].key()
	default:
		p.projects.Move(key, len(l.rows))
		p.cursor = l.rows[p.projects.Index].key()
	}
}

func (p *fleetPage) bindings() []binding {
	s := p.highlighted()
	clearFilter := bind("Esc", "clear the filter", "Show every project again", func() { p.highlight(s.target) })
	if p.filtering {
		return []binding{bind("Enter", "keep the filter", "", p.keepFilter), clearFilter, moveBinding(p.move)}
	}
	enter := p.actions.enterBinding(s)
	if p.onMachines && s.whyNoMachine() == "" {
		enter = bind("Enter", "browse", "Go to the projects of "+s.target.Machine.Name(), func() { p.onMachines = false })
	}
	table := []binding{
		enter,
		bind("a", "add machine", "Add a machine that SSH reaches", p.actions.addMachine),
		bind("n", "create", "Create an AliceProject on the highlighted machine", func() { p.actions.createProject(s.target.Machine) }).
			disabledBy(s.whyNoMachine()),
		bind("f", "filter", "Filter by machine, project or state", func() { p.filtering = true }),
		bind("Ctrl+R", "refresh all", "Read every machine again now", func() { p.reread("") }).placed(inMenu),
		{
			keys: []string{"Left", "Right"}, keysLabel: "← →", placement: inHelpOnly,
			label: "change pane", help: "Move between machines and projects",
			run: func(key string) { p.onMachines = key == "Left" },
		},
		moveBinding(p.move),
	}
	if p.filter.Text() != "" {
		return slices.Insert(table, 1, clearFilter)
	}
	return table
}
