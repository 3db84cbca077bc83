package fleet

import (
	"slices"

	"alicectl/origin"
	"alicectl/probe/health"
)

// reporter turns readings into changes, and reports each once however many names its machine has.
// It holds a report for each machine's key. The names of one machine share one report.
type reporter map[string]*report

// report is what has been reported of one machine.
type report struct {
	// last is the machine as it was last reported, under the name that its changes carry.
	last Machine
	// source is the key whose readings are reported. Using two would mix older readings with newer ones.
	source string
}

// changes is the news in the reading that the machine with this key has just been given in snapshot.
func (r reporter) changes(snapshot Snapshot, key string) []health.Change {
	row := snapshot.Machines[snapshot.index(key)]
	aliases := slices.DeleteFunc(slices.Clone(snapshot.Machines), func(other Machine) bool {
		return other.Machine.Key == key || row.Account == "" || other.Account != row.Account
	})
	shared, changes := r.reportFor(row, aliases)
	if !shared.accepts(row, aliases) {
		return changes
	}
	reading := row.Reading
	if i := indexOf(aliases, shared.last.Machine.Key); i >= 0 {
		reading.Machine = aliases[i].Machine
	}
	if reading.Issue == nil {
		reading.Connection = health.Online
		if reading.Machine.IsLocal() {
			reading.Connection = health.Local
		}
	}
	reading.SameAs = nil
	if i := slices.IndexFunc(aliases, func(m Machine) bool { return m.SameAs == nil }); i >= 0 {
		reading.SameHomeAs, reading.Clashes = aliases[i].SameHomeAs, aliases[i].Clashes
	}
	before := shared.last
	shared.last, shared.source = before.after(reading, row.ReadAt), key
	return append(changes, changesBetween(before, shared.last)...)
}

// reportFor finds the report that row belongs to now. If row turns out to be a
// known machine after it was reported as offline, the changes say that it is back.
func (r reporter) reportFor(row Machine, aliases []Machine) (*report, []health.Change) {
	key := row.Machine.Key
	own := r[key]
	if len(aliases) > 0 && r[aliases[0].Machine.Key] != nil {
		shared := r[aliases[0].Machine.Key]
		r[key] = shared
		if own == nil || own == shared {
			return shared, nil
		}
		before := own.last
		before.Projects, row.Projects = nil, nil
		return shared, changesBetween(before, row)
	}
	if own == nil {
		own = &report{last: Machine{Reading: origin.Reading{Machine: row.Machine, Connection: health.Checking}}}
	}
	next := *own
	for otherKey, other := range r {
		if other == own && otherKey != key && !row.Machine.Enabled {
			next.last.Projects = nil // they are still watched under the other name
		}
	}
	r[key] = &next
	return &next, nil
}

// accepts reports whether row's reading is the one to report. A machine is offline only when none of its names answers.
func (r *report) accepts(row Machine, aliases []Machine) bool {
	source := indexOf(aliases, r.source)
	if row.Issue == nil {
		return source < 0 || aliases[source].Issue != nil
	}
	if slices.ContainsFunc(aliases, func(m Machine) bool { return m.Issue == nil }) {
		return false
	}
	return source < 0 || r.last.Issue == nil
}

func indexOf(machines []Machine, key string) int { return Snapshot{Machines: machines}.index(key) }
