// Package fleet keeps readings of machines and their projects, says what changes between them,
// and says how each project stands: its Standing is the only place that names its state or allows an action.
package fleet

import (
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// Snapshot is the newest that is known. Its slices are not changed once published.
type Snapshot struct {
	// Machines has this computer first.
	Machines []Machine
	// Default is zero if none is saved.
	Default api.Pair
	// Issue is why the machines or the Default could not be read.
	Issue *fault.Error
}

// Machine is the latest reading of one machine.
type Machine struct {
	origin.Reading
	// ReadAt is when the reading ended, and AnsweredAt when the last good one did. Either may be zero.
	ReadAt, AnsweredAt time.Time
	// Projects are those of the last good reading. While Issue is set, their state is health.Unknown.
	Projects []Project
}

// Project is one project as it was last seen.
type Project struct {
	api.ProjectStatus
	State health.State
	// Hidden is set for a project that origin.IsHidden.
	Hidden bool
	tally  health.Tally
}

// checks is what the checks of its Runtime add up to. It is Unchecked for a project that is not meant to be serving.
func (p Project) checks() health.Level { return p.tally.Level() }

// Shows reports whether lists for people have a row for one of the machine's projects.
// They have none for an unused default project, nor for one that they show under another name.
func (m Machine) Shows(project Project) bool {
	_, repeated := m.SameHomeAs[project.Project.Key]
	return !project.Hidden && !repeated && m.SameAs == nil
}

// StateAt is the machine in one word at a given time, when its latest reading may be stale.
func (m Machine) StateAt(now time.Time) health.State { return machineStateAt(m.State(), m.ReadAt, now) }

// Facts are what is known of one of the machine's projects. StandingOf says what follows from them.
func (m Machine) Facts(project Project) Facts {
	return Facts{
		Project: project.ProjectStatus, ReadAt: m.AnsweredAt, Health: project.checks(),
		MachineName: m.Machine.Name(), MachineState: m.State(), Clash: m.Clashes[project.Project.Key],
	}
}

// SnapshotOf is the snapshot that one reading of the fleet makes.
func SnapshotOf(readings []origin.Reading, defaultPair api.Pair) Snapshot {
	snapshot := Snapshot{Default: defaultPair}
	for _, reading := range readings {
		snapshot.Machines = append(snapshot.Machines, Machine{}.after(reading, time.Now()))
	}
	return snapshot
}

// after is the machine with one more reading.
func (m Machine) after(reading origin.Reading, at time.Time) Machine {
	next := Machine{Reading: reading, ReadAt: at, AnsweredAt: m.AnsweredAt}
	if reading.Issue != nil {
		if reading.Machine.Enabled {
			next.Account = m.Account
		}
		for _, project := range m.Projects {
			project.State = health.Unknown
			if project.checks() != health.Unchecked {
				project.tally = project.tally.After(false)
			}
			next.Projects = append(next.Projects, project)
		}
		return next
	}
	next.AnsweredAt = at
	for _, status := range reading.Inventory.Projects {
		project := Project{ProjectStatus: status, State: StateOf(status)}
		project.Hidden = origin.IsHidden(status.Project, len(reading.Inventory.Projects))
		earlier, _ := m.project(status.Project.Key)
		switch project.State {
		case health.Running:
			project.tally = earlier.tally.After(true)
		case health.Unhealthy:
			project.tally = earlier.tally.After(false)
		}
		next.Projects = append(next.Projects, project)
	}
	return next
}

// unread is the machine before its next reading, with its projects as they were last seen.
func (m Machine) unread() Machine {
	reading := origin.Reading{Machine: m.Machine, Connection: health.Checking, Account: m.Account, SameAs: m.SameAs}
	next := Machine{Reading: reading, AnsweredAt: m.AnsweredAt}
	for _, project := range m.Projects {
		project.State, project.tally = health.Unknown, health.Tally{}
		next.Projects = append(next.Projects, project)
	}
	return next
}

// SameMachine reports whether two keys are equal, or known to be names for one machine.
func (s Snapshot) SameMachine(a, b string) bool {
	i, j := s.index(a), s.index(b)
	return a == b || (i >= 0 && j >= 0 && s.Machines[i].Account != "" && s.Machines[i].Account == s.Machines[j].Account)
}

// markAliases works out afresh which machines are one. It changes s.Machines, which must not be published yet.
func (s Snapshot) markAliases() {
	readings := make([]origin.Reading, len(s.Machines))
	for i, machine := range s.Machines {
		readings[i] = machine.Reading
	}
	origin.MarkAliases(readings)
	for i, reading := range readings {
		s.Machines[i].Reading = reading
	}
}

// with is the snapshot after one more reading.
func (s Snapshot) with(reading origin.Reading, at time.Time) Snapshot {
	index := s.index(reading.Machine.Key)
	before := s.Machines[index]
	s.Machines = slices.Clone(s.Machines)
	s.Machines[index] = before.after(reading, at)
	// A reboot gives a machine a new identity. Its other names take the new one too, until they answer themselves.
	for i, other := range s.Machines {
		if reading.Account != "" && before.Account != "" && other.Account == before.Account && other.Issue != nil {
			s.Machines[i].Account = reading.Account
		}
	}
	s.markAliases()
	return s
}

func (m Machine) project(key string) (Project, bool) {
	index := slices.IndexFunc(m.Projects, func(p Project) bool { return p.Project.Key == key })
	if index < 0 {
		return Project{}, false
	}
	return m.Projects[index], true
}
