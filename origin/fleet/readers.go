package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

// syncReaders makes the readers and the rows match the registry.
func (m *Monitor) syncReaders(ctx context.Context, workers *sync.WaitGroup) {
	machines, err := m.machinesToRead(ctx)
	pair, saved, defaultErr := m.origin.Default(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	before, after := m.snapshot.Get(), Snapshot{}
	if saved {
		after.Default = pair
	}
	if err != nil {
		after.Issue, machines = fault.AsError(err), m.lastKnownMachines(before)
	} else if defaultErr != nil {
		after.Issue = fault.AsError(defaultErr)
	}
	m.stopOtherReaders(machines, workers)
	for _, machine := range machines {
		row := Machine{Reading: origin.Reading{Machine: machine, Connection: health.Checking}}
		if index := before.index(machine.Key); index >= 0 && before.Machines[index].Machine.SameHost(machine) {
			row = before.Machines[index]
		} else {
			delete(m.reporter, machine.Key)
		}
		after.Machines = append(after.Machines, row)
		if m.readers[machine.Key] == nil {
			life, end := context.WithCancel(ctx)
			r := &reader{machine: machine, end: end, interrupt: func() {}}
			m.readers[machine.Key] = r
			workers.Go(func() { m.keepReading(life, r) })
		}
	}
	after.markAliases()
	m.snapshot.Update(func(s *Snapshot) { *s = after })
	for _, known := range before.Machines {
		if after.index(known.Machine.Key) < 0 {
			delete(m.reporter, known.Machine.Key)
			removed := removal(health.Condition{State: known.State()})
			removed.Machine = known.Machine.Key
			m.report(removed.Stamped(time.Now()))
		}
	}
}

func (m *Monitor) machinesToRead(ctx context.Context) ([]origin.Machine, error) {
	key := m.options.Machine
	if m.options.Target != nil {
		key = m.options.Target.Machine.Key
	}
	if key == "" {
		return m.origin.Fleet(ctx, "")
	}
	machine, err := m.origin.MachineByKey(ctx, key)
	if fault.CodeOf(err) == fault.CodeUsage {
		return nil, nil // it has been removed
	}
	return []origin.Machine{machine.InBackground()}, err
}

// lastKnownMachines are the machines to read while the registry cannot be: a typo in a file must not end the watch.
func (m *Monitor) lastKnownMachines(before Snapshot) (machines []origin.Machine) {
	for _, known := range before.Machines {
		if r := m.readers[known.Machine.Key]; r != nil {
			machines = append(machines, r.machine)
		}
	}
	if len(machines) == 0 && m.options.Machine == "" && m.options.Target == nil {
		return []origin.Machine{origin.Local()}
	}
	return machines
}

// stopOtherReaders ends the other readers, and the links to machines that may no longer be reached.
func (m *Monitor) stopOtherReaders(machines []origin.Machine, workers *sync.WaitGroup) {
	for key, r := range m.readers {
		if slices.Contains(machines, r.machine) {
			continue
		}
		r.end()
		delete(m.readers, key)
		stillWanted := slices.ContainsFunc(machines, func(now origin.Machine) bool { return now.Enabled && now.SameHost(r.machine) })
		if r.machine.Enabled && !stillWanted {
			workers.Go(func() { m.origin.Release(r.machine) })
		}
	}
}
