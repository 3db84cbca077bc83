package fleet

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/feed"
	"alicectl/probe"
	"alicectl/probe/health"
)

const (
	// DefaultInterval is the time between two readings of a machine.
	DefaultInterval = 2 * time.Second
	// These pauses are in intervals. Logins that are refused
	// are tried seldom, since a server may ban an address that keeps failing.
	longestRetry        = 15
	longestWatchedRetry = 2
	refusedPause        = 150
)

// Options say what a Monitor reads. The zero value is every project of every machine.
type Options struct {
	// Machine is the key of the one machine to read.
	Machine string
	// Target is the one project to read.
	Target   *origin.Target
	Interval time.Duration
	// Watched says that a person looks at the readings, so a machine that does not answer is tried more often,
	// and is listed with the projects that it was last known to have.
	Watched bool
	// OnChange hears of every change, in order, one call at a time. Readings wait for it.
	OnChange func(health.Change)
}

// Monitor reads each machine by itself, so that one which hangs delays no other.
// It reads only while someone follows it, and never asks the user anything.
type Monitor struct {
	origin   *origin.Origin
	options  Options
	snapshot feed.Feed[Snapshot]

	// following guards followers and stop.
	following sync.Mutex
	followers int
	stop      func()

	// mu guards readers and reporter, and orders what is published.
	mu       sync.Mutex
	readers  map[string]*reader
	reporter reporter
}

// reader is the goroutine that reads one machine.
type reader struct {
	machine origin.Machine
	end     context.CancelFunc
	// interrupt ends the reading or the pause that is under way.
	interrupt context.CancelFunc
}

// NewMonitor makes a Monitor. It reaches no machine yet.
func NewMonitor(o *origin.Origin, options Options) *Monitor {
	options.Interval = cmp.Or(options.Interval, DefaultInterval)
	return &Monitor{origin: o, options: options, readers: map[string]*reader{}, reporter: reporter{}}
}

// Follow yields the newest snapshot after each reading, until ctx ends. In the first, every machine may still be checking.
func (m *Monitor) Follow(ctx context.Context) iter.Seq[Snapshot] {
	return func(yield func(Snapshot) bool) {
		m.join()
		defer m.leave()
		m.snapshot.Values(ctx)(yield)
	}
}

// Refresh has the machine with this key, or for "" every one, read afresh at once.
func (m *Monitor) Refresh(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.readers {
		if key == "" || key == r.machine.Key {
			r.interrupt()
		}
	}
}

// Retry is Refresh for a machine that does not answer. That machine is checking again until the result is known.
func (m *Monitor) Retry(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.readers[key]
	if r == nil {
		return
	}
	r.interrupt()
	m.snapshot.Update(func(s *Snapshot) {
		if index := s.index(key); s.Machines[index].Issue != nil {
			s.Machines = slices.Clone(s.Machines)
			s.Machines[index] = s.Machines[index].unread()
		}
	})
}

func (m *Monitor) join() {
	m.following.Lock()
	defer m.following.Unlock()
	m.followers++
	if m.followers > 1 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	workers := new(sync.WaitGroup)
	m.stop = func() {
		cancel()
		workers.Wait()
	}
	m.syncReaders(ctx, workers)
	workers.Go(func() {
		for probe.Pause(ctx, UntilBeat(time.Now(), m.options.Interval)) == nil {
			m.syncReaders(ctx, workers)
		}
	})
	workers.Go(func() { probe.OnWake(ctx, time.Second, time.Now, func() { m.Refresh("") }) })
}

// leave forgets the readings with the last follower, since the next might take them for fresh. It keeps the lists of projects.
func (m *Monitor) leave() {
	m.following.Lock()
	defer m.following.Unlock()
	m.followers--
	if m.followers > 0 {
		return
	}
	m.stop()
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.readers)
	clear(m.reporter)
	m.snapshot.Update(func(s *Snapshot) {
		var machines []Machine
		for _, machine := range s.Machines {
			machines = append(machines, machine.unread())
		}
		*s = Snapshot{Machines: machines}
	})
}

func (m *Monitor) keepReading(life context.Context, r *reader) {
	interval := m.options.Interval
	longest := longestRetry * interval
	if m.options.Watched {
		longest = longestWatchedRetry * interval
	}
	retries := backoff.NewExponentialBackOff(backoff.WithInitialInterval(interval/2),
		backoff.WithMaxInterval(longest), backoff.WithMaxElapsedTime(0))
	for life.Err() == nil {
		ctx, interrupt := context.WithCancel(life)
		m.mu.Lock()
		r.interrupt = interrupt
		m.mu.Unlock()
		reading := m.read(ctx, r.machine)
		m.publish(ctx, reading)
		var pause time.Duration
		switch {
		case reading.Issue == nil:
			retries.Reset()
			pause = UntilBeat(time.Now(), interval)
		case origin.IsRefusal(reading.Issue):
			pause = refusedPause * interval
		default:
			pause = retries.NextBackOff()
		}
		_ = probe.Pause(ctx, pause) // Refresh ends the pause early
		interrupt()
	}
}

// UntilBeat is the time from now to the next multiple of interval. Timers that are
// aligned this way wake the process only once, which matters because waking costs more than a reading does.
func UntilBeat(now time.Time, interval time.Duration) time.Duration {
	return now.Truncate(interval).Add(interval).Sub(now)
}

func (m *Monitor) read(ctx context.Context, machine origin.Machine) origin.Reading {
	if m.options.Target != nil {
		return m.origin.ReadTarget(ctx, origin.Target{Machine: machine, Selection: m.options.Target.Selection}, api.DefaultStatusWait)
	}
	readings, _ := m.origin.ReadFleet(ctx, []origin.Machine{machine}, api.DefaultStatusWait, nil) // it fails only with ctx
	return readings[0]
}

// publish drops a reading that was interrupted, which says nothing of the machine.
func (m *Monitor) publish(ctx context.Context, reading origin.Reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	snapshot := m.snapshot.Get().with(reading, time.Now())
	if m.options.Watched {
		m.recallProjects(&snapshot.Machines[snapshot.index(reading.Machine.Key)])
	}
	m.snapshot.Update(func(s *Snapshot) { *s = snapshot })
	for _, change := range m.reporter.changes(snapshot, reading.Machine.Key) {
		m.report(change)
	}
}

// recallProjects gives a machine that has not answered this program the projects of its last reading by any. Only their keys are known.
func (m *Monitor) recallProjects(machine *Machine) {
	if !machine.AnsweredAt.IsZero() || len(machine.Projects) > 0 || !machine.Machine.Enabled {
		return
	}
	for _, key := range m.origin.KnownProjects(machine.Machine) {
		status := api.ProjectStatus{Project: api.Project{Key: key, DisplayName: key}}
		machine.Projects = append(machine.Projects, Project{ProjectStatus: status, State: health.Unknown})
	}
}

func (m *Monitor) report(change health.Change) {
	if m.options.OnChange != nil {
		m.options.OnChange(change)
	}
}

func (s Snapshot) index(key string) int {
	return slices.IndexFunc(s.Machines, func(m Machine) bool { return m.Machine.Key == key })
}
