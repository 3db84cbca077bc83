package workbench

import (
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/format"
	"alicectl/origin/workbench/widget"
)

// fleetPage is the Launcher while no target is selected, and Connections once one is.
// Its two panes share one highlight: the left moves it by machine, and the right by project.
type fleetPage struct {
	*ui
	snapshot fleet.Snapshot
	// named is the reading of the project that a flag or a variable names.
	named    fleet.Machine
	monitors []*fleet.Monitor
	// removed is a machine that was unregistered while highlighted. It keeps a row, or the next key would be about another.
	removed *fleet.Machine
	// doubted is when each machine, by key, was last changed. An older reading is not believed.
	doubted map[string]time.Time
	// lastStates is what states gave after the latest snapshot.
	lastStates []string

	at                 rowKey
	machines, projects widget.List
	onMachines         bool
	filter             widget.Input
	filtering          bool
}

func newFleetPage(b *ui) *fleetPage {
	return &fleetPage{ui: b, doubted: map[string]time.Time{}, filter: widget.Input{Placeholder: "machine, project or state"}}
}

func (p *fleetPage) title() string {
	if p.session == nil {
		return "Launcher"
	}
	return "Connections"
}

func (p *fleetPage) enter() {}

func (p *fleetPage) field() *widget.Input {
	if p.filtering {
		return &p.filter
	}
	return nil
}

func (p *fleetPage) follow(monitor *fleet.Monitor, adopt func(fleet.Snapshot)) {
	p.monitors = append(p.monitors, monitor)
	p.spawn(func() {
		for snapshot := range monitor.Follow(p.life) {
			p.post(func() {
				adopt(snapshot)
				before := p.lastStates
				p.lastStates = p.states()
				p.routine = slices.Equal(before, p.lastStates)
			})
		}
	})
}

// states is every row with its state, to tell news from a reading that only renews an age.
func (p *fleetPage) states() (words []string) {
	for i := range p.snapshot.Machines {
		for _, r := range p.rowsOf(&p.snapshot.Machines[i]) {
			words = append(words, r.machine.Machine.Key, r.place().project, p.machineState(r.machine), p.describe(r).state)
		}
	}
	return words
}

func (p *fleetPage) adopt(snapshot fleet.Snapshot) {
	if snapshot.Issue != nil && p.snapshot.Issue == nil {
		p.fail(snapshot.Issue)
	}
	highlighted := func(m fleet.Machine) bool { return m.Machine.Key == p.at.machine }
	if slices.ContainsFunc(snapshot.Machines, highlighted) {
		p.removed = nil
	} else if i := slices.IndexFunc(p.snapshot.Machines, highlighted); i >= 0 {
		p.removed = &fleet.Machine{Reading: origin.Reading{Machine: p.snapshot.Machines[i].Machine}}
	}
	p.snapshot = snapshot
}

func (p *fleetPage) adoptNamed(snapshot fleet.Snapshot) {
	if p.named = (fleet.Machine{}); len(snapshot.Machines) > 0 {
		p.named = snapshot.Machines[0]
	}
}

// invalidate has a machine read again, and stops showing what it said before.
func (p *fleetPage) invalidate(machine origin.Machine) {
	p.doubted[machine.Key], p.lastStates = time.Now(), nil // so that the next reading is news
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
	p.at, p.onMachines, p.filtering = rowKey{target.Machine.Key, target.Selection.Project, target.Selection.Home}, false, false
	p.filter.Set("")
}

// keepFilter fixes the highlight on the row that the filter has put it on.
func (p *fleetPage) keepFilter() {
	at := rowKey{}
	if chosen := p.highlighted(); chosen.machine != nil {
		at = chosen.place()
	}
	p.at, p.filtering = at, false
}

func (p *fleetPage) hasDestination(destination string) bool {
	return slices.ContainsFunc(p.snapshot.Machines, func(m fleet.Machine) bool { return m.Machine.Target == destination })
}

func (p *fleetPage) tally(machine *fleet.Machine) (running, all int) {
	for _, r := range p.rowsOf(machine) {
		if r.project != nil {
			all++
		}
		if p.describe(r).state == string(api.ClassRunning) {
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
		r, a := p.tally(&p.snapshot.Machines[i])
		running, all = running+r, all+a
	}
	return fmt.Sprintf("%s, %s, %d running", format.Count(machines, "machine"), format.Count(all, "project"), running)
}

func (p *fleetPage) move(key string) {
	l := p.list()
	switch p.machines.Index, p.projects.Index = l.machine, l.row; {
	case len(l.rows) == 0:
	case p.onMachines:
		p.machines.Move(key, len(l.firsts))
		p.at = l.rows[l.firsts[p.machines.Index]].place()
	default:
		p.projects.Move(key, len(l.rows))
		p.at = l.rows[p.projects.Index].place()
	}
}

func (p *fleetPage) bindings() []binding {
	unfilter := bind("Esc", "clear the filter", "Show every project again", func() { p.highlight(p.highlighted().target) })
	if p.filtering {
		return []binding{bind("Enter", "keep the filter", "", p.keepFilter), unfilter, moves(p.move)}
	}
	chosen := p.highlighted()
	open := p.opener(chosen.subject)
	if p.onMachines && chosen.unreachable() == "" {
		open = bind("Enter", "browse", "Go to the projects of "+chosen.target.Machine.Name(), func() { p.onMachines = false })
	}
	table := []binding{
		open,
		bind("a", "add machine", "Add a machine that SSH reaches", p.addMachine),
		bind("n", "create", "Create an AliceProject on the highlighted machine", p.createProject).unless(chosen.unreachable()),
		bind("f", "filter", "Filter by machine, project or state", func() { p.filtering = true }),
		bind("Ctrl+R", "refresh all", "Read every machine again now", func() { p.reread("") }).ranked(inDock),
		{keys: []string{"Left", "Right"}, shown: "← →", label: "change pane", help: "Move between machines and projects", rank: inHelpOnly, run: func(key string) { p.onMachines = key == "Left" }},
		moves(p.move),
	}
	if p.filter.Text() != "" {
		return slices.Insert(table, 1, unfilter)
	}
	return table
}
