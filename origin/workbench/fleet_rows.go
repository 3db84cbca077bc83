package workbench

import (
	"cmp"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/workbench/canvas"
	"alicectl/probe/health"
)

// rowKey names a row. The highlight holds one, so that it stays on its project while rows come and go.
type rowKey struct{ machine, project, home string }

func keyOf(target origin.Target) rowKey {
	return rowKey{target.Machine.Key, target.Selection.Project, target.Selection.Home}
}

// row is one project, or a machine that has no known project.
type row struct {
	machine *fleet.Machine
	// project is nil for a machine alone.
	project *fleet.Project
	// named says that its home is not registered, and comes from a flag or a variable.
	named bool
	// missing is the key of a highlighted project that the machine does not list.
	missing rowKey
}

func (r row) key() rowKey {
	if r.project == nil {
		return cmp.Or(r.missing, rowKey{machine: r.machine.Machine.Key})
	}
	return rowKey{r.machine.Machine.Key, r.project.Project.Key, cmp.Or(r.project.Status.Home, r.project.Project.Home)}
}

// matches compares homes if key has one, and otherwise project keys.
func (r row) matches(key rowKey) bool {
	own := r.key()
	if key.home != "" {
		return own.machine == key.machine && own.home == key.home
	}
	return own.machine == key.machine && own.project == key.project
}

// rowsOf lists a machine's projects, and the one that the launch named if they lack it.
func (p *fleetPage) rowsOf(machine *fleet.Machine) (rows []row) {
	for i := range machine.Projects {
		project := &machine.Projects[i]
		if machine.Shows(*project) {
			rows = append(rows, row{machine: machine, project: project})
		}
	}
	if named := &p.named; len(named.Projects) > 0 && named.Machine.Key == machine.Machine.Key {
		extra := row{machine: named, project: &named.Projects[0], named: true}
		if !slices.ContainsFunc(rows, func(r row) bool { return r.key().home == extra.key().home }) {
			rows = append(rows, extra)
		}
	}
	if len(rows) == 0 {
		return []row{{machine: machine}}
	}
	return rows
}

// listing is the rows that pass the filter, and where the highlight is among them.
type listing struct {
	rows []row
	// firstRows holds the index of each machine's first row.
	firstRows []int
	// row indexes rows, and machine indexes firstRows.
	row, machine int
}

func (p *fleetPage) passesFilter(r row) bool {
	// Once the filter is kept, a change of state must not take the highlighted row away.
	if p.filter.Text() == "" || (!p.filtering && r.matches(p.cursor)) {
		return true
	}
	return containsFold(r.machine.Machine.Selector()+"/"+r.key().project+" "+p.rowBadge(r).Text, p.filter.Text())
}

func (p *fleetPage) list() (l listing) {
	for i := range p.snapshot.Machines {
		machine := &p.snapshot.Machines[i]
		rows := slices.DeleteFunc(p.rowsOf(machine), func(r row) bool { return !p.passesFilter(r) })
		if len(rows) == 0 {
			continue
		}
		if machine.Machine.Key == p.cursor.machine {
			found := slices.IndexFunc(rows, func(r row) bool { return r.matches(p.cursor) })
			if found < 0 && (p.filter.Text() == "" || !p.filtering) {
				if extra, needed := p.rowForHighlight(machine); needed {
					found = len(rows)
					rows = append(rows, extra)
				}
			}
			l.row, l.machine = len(l.rows)+max(0, found), len(l.firstRows)
		}
		l.firstRows = append(l.firstRows, len(l.rows))
		l.rows = append(l.rows, rows...)
	}
	if gone := p.removed; gone != nil && gone.Machine.Key == p.cursor.machine && !p.filtering {
		l.row, l.machine = len(l.rows), len(l.firstRows)
		l.firstRows = append(l.firstRows, l.row)
		l.rows = append(l.rows, row{machine: gone, missing: p.cursor})
	}
	return l
}

// rowForHighlight is a row for a highlighted project that the machine's rows lack.
// Without it the highlight would slip to a neighbour, which the next key would then start.
func (p *fleetPage) rowForHighlight(machine *fleet.Machine) (extra row, needed bool) {
	if len(machine.Projects) == 0 || p.cursor == (rowKey{machine: p.cursor.machine}) {
		return row{}, false
	}
	for i := range machine.Projects {
		if r := (row{machine: machine, project: &machine.Projects[i]}); r.matches(p.cursor) {
			// A cursor with no home is where the workbench opened by default. The user did not choose it.
			return r, !r.project.Hidden || p.cursor.home != ""
		}
	}
	return row{machine: machine, missing: p.cursor}, true
}

func (p *fleetPage) highlighted() subject {
	if l := p.list(); len(l.rows) > 0 {
		return p.subjectOf(l.rows[l.row])
	}
	return subject{}
}

func (p *fleetPage) machineState(machine *fleet.Machine) health.State {
	if machine == p.removed {
		return health.Removed
	}
	return p.conn.MachineState(*machine, time.Now())
}

func (p *fleetPage) subjectOf(r row) subject {
	s := subject{target: origin.Target{Machine: r.machine.Machine}, machineState: p.machineState(r.machine)}
	if r.project == nil {
		return s
	}
	s.target.Selection = api.Selection{Project: r.project.Project.Key, Home: r.key().home, Exact: true}
	s.registered = !r.named
	facts := r.machine.Facts(*r.project)
	facts.MachineState = s.machineState
	facts.Outdated = r.machine.ReadAt.Before(p.changedAt[r.machine.Machine.Key])
	if now := p.conn.Attachment; now != nil && sameHome(s.target, now.Target) {
		s.connected = true
		facts = now.Facts()
	}
	return p.conn.withStanding(s, facts)
}

// rowBadge is a project's state, or for a row that has no project, the reason why.
func (p *fleetPage) rowBadge(r row) canvas.Span {
	switch s := p.subjectOf(r); {
	case r.project != nil:
		return badge(s.standing.Tone(), s.standing.State.Word())
	case r.missing != rowKey{} && s.machineState.Answers():
		return badge(health.ToneWarn, "not listed")
	case r.machine.SameAs != nil:
		return badge(health.ToneDim, "alias")
	default:
		return stateBadge(s.machineState)
	}
}
