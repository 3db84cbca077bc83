package workbench

import (
	"cmp"
	"slices"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/fleet"
)

// staleAfter is the age at which a reading is overdue, and no longer shown as the present.
const staleAfter = FleetInterval * 5 / 2

// rowKey is where the highlight is. It goes by name, so it stays on its project while rows come and go.
type rowKey struct{ machine, project, home string }

// row is one project, or a machine of which none is known.
type row struct {
	machine *fleet.Machine
	// project is nil for a machine alone.
	project *fleet.Project
	// named says that only a flag or a variable knows its home.
	named bool
	// missing is the place of a project that was highlighted, and that the machine does not list.
	missing rowKey
}

func (r row) place() rowKey {
	if r.project == nil {
		return cmp.Or(r.missing, rowKey{machine: r.machine.Machine.Key})
	}
	return rowKey{r.machine.Machine.Key, r.project.Project.Key, cmp.Or(r.project.Status.Home, r.project.Project.Home)}
}

// isAt goes by the home if the place has one, and otherwise by the key.
func (r row) isAt(at rowKey) bool {
	own := r.place()
	return own.machine == at.machine && (own.home == at.home && at.home != "" || own.project == at.project && at.home == "")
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
		if !slices.ContainsFunc(rows, func(r row) bool { return r.place().home == extra.place().home }) {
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
	// firsts holds the index of each machine's first row.
	firsts []int
	// row and machine index rows and firsts.
	row, machine int
}

func (p *fleetPage) list() (l listing) {
	filter := p.filter.Text()
	for i := range p.snapshot.Machines {
		machine, first := &p.snapshot.Machines[i], len(l.rows)
		for _, r := range p.rowsOf(machine) {
			// Once the filter is kept, a change of state must not take the highlighted row away.
			if filter == "" || (!p.filtering && r.isAt(p.at)) || contains(machine.Machine.Selector()+"/"+r.place().project+" "+p.describe(r).badge().Text, filter) {
				l.rows = append(l.rows, r)
			}
		}
		if len(l.rows) == first {
			continue
		}
		if machine.Machine.Key == p.at.machine {
			found := slices.IndexFunc(l.rows[first:], func(r row) bool { return r.isAt(p.at) })
			if found < 0 && (filter == "" || !p.filtering) {
				if extra, needed := p.rowForHighlight(machine); needed {
					found = len(l.rows) - first
					l.rows = append(l.rows, extra)
				}
			}
			l.row, l.machine = first+max(0, found), len(l.firsts)
		}
		l.firsts = append(l.firsts, first)
	}
	if gone := p.removed; gone != nil && gone.Machine.Key == p.at.machine && !p.filtering {
		l.row, l.machine = len(l.rows), len(l.firsts)
		l.firsts, l.rows = append(l.firsts, l.row), append(l.rows, row{machine: gone, missing: p.at})
	}
	return l
}

// rowForHighlight is a row for a highlighted project that the machine's rows lack.
// Without it the highlight would slip to a neighbour, which the next key would then start.
func (p *fleetPage) rowForHighlight(machine *fleet.Machine) (extra row, needed bool) {
	if len(machine.Projects) == 0 || p.at == (rowKey{machine: p.at.machine}) {
		return row{}, false
	}
	for i := range machine.Projects {
		if r := (row{machine: machine, project: &machine.Projects[i]}); r.isAt(p.at) {
			// A place with no home is where the launch landed by default, and not one that the user chose.
			return r, !r.project.Hidden || p.at.home != ""
		}
	}
	return row{machine: machine, missing: p.at}, true
}

// reading is a row as the user is told of it.
type reading struct {
	row
	subject
}

func (p *fleetPage) highlighted() reading {
	if l := p.list(); len(l.rows) > 0 {
		return p.describe(l.rows[l.row])
	}
	return reading{}
}

func (p *fleetPage) machineState(machine *fleet.Machine) string {
	if machine == p.removed {
		return string(fleet.StateRemoved)
	}
	// The active target's own checks find a lost link long before the fleet's reading gives up.
	now := p.state.Attachment
	lost := now != nil && now.Issue != nil && origin.IsOutage(now.Issue) && now.Target.Machine.SameHost(machine.Machine) && machine.ReadAt.Before(now.Since)
	if machine.Issue == nil && !machine.ReadAt.IsZero() && (lost || age(machine.ReadAt) > staleAfter) {
		return "silent"
	}
	return string(machine.State())
}

func (p *fleetPage) describe(r row) reading {
	machine, state := r.machine, p.machineState(r.machine)
	s := subject{target: origin.Target{Machine: machine.Machine}, state: state, intent: fleet.IntentRefresh}
	s.machineIssue = when(state != "online" && state != "local", machine.Machine.Name()+" is "+state)
	if r.project == nil {
		s.state = cmp.Or(when(r.missing != rowKey{} && s.machineIssue == "", "not listed"), when(machine.SameAs != nil, "alias"), state)
		return reading{r, s}
	}
	s.target.Selection = api.Selection{Project: r.project.Project.Key, Home: r.place().home, Exact: true}
	s.status, s.registered = r.project.Status, !r.named
	now := p.state.Attachment
	s.attached = now != nil && sameHome(s.target, now.Target)
	switch f := p.flying(); {
	case s.attached:
		s.state, s.status = p.activeState(), now.Runtime.Status
	case f != nil && f.disturbs != "" && sameHome(f.target, s.target):
		s.state = f.disturbs
	case s.machineIssue != "":
		s.state = string(fleet.StateUnknown)
	case machine.ReadAt.Before(p.doubted[machine.Machine.Key]):
		s.state = "checking"
	default:
		s.state, s.intent = string(r.project.State), r.project.Intent()
	}
	return reading{r, s}
}
