package lifecycle

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
)

const (
	// suspendedLimit is how long the Guardian or Alice may be stopped by a signal during a supervisor's start.
	suspendedLimit = 15 * time.Second
	sampleInterval = time.Second
	// longestSample is the most that counts of the time between two samples, in which the whole machine may have stood still.
	longestSample = 5 * time.Second
	// Less work than this is no progress. The timers of an Alice that is blocked use about 0.1 s in 30, and she renews her locks.
	progressCPU       = 300 * time.Millisecond
	progressDiskBytes = 256 << 10
)

// startSample is what a Runtime that is starting has done so far.
type startSample struct {
	at time.Time
	// who is Alice, or the Guardian until it has started her. suspended names either, if a signal has stopped it.
	who, suspended string
	// work is that of who and its descendants.
	work    proc.Work
	logSize int64
}

// showsProgress is also true if the work cannot be seen, or has shrunk because a process has ended.
func (s startSample) showsProgress(since startSample) bool {
	cpu, disk := s.work.CPU-since.work.CPU, s.work.DiskBytes-since.work.DiskBytes
	return s.work == proc.Work{} || s.logSize != since.logSize || cpu < 0 || cpu >= progressCPU || disk >= progressDiskBytes
}

// stallWatch tells a start that has frozen from one that is slow. A migration, or a machine under load, still uses a processor or the disk.
type stallWatch struct {
	// idleLimit is how long a start may do no work and log nothing. With zero, it may do so for as long as it is waited for.
	idleLimit time.Duration
	// progressed is the last sample that showed progress.
	last, progressed startSample
	idle, suspended  time.Duration
}

// judge takes one more sample, and fails once the start has frozen. It reads no clock and no file.
func (w *stallWatch) judge(now startSample) error {
	before, passed := w.last, min(now.at.Sub(w.last.at), longestSample)
	w.last, w.idle, w.suspended = now, w.idle+passed, w.suspended+passed
	if now.showsProgress(w.progressed) {
		w.idle, w.progressed = 0, now
	}
	if now.suspended == "" || now.suspended != before.suspended {
		w.suspended = 0
	}
	const frozen = "the Runtime froze while it was starting, and was stopped: "
	switch {
	case w.suspended >= suspendedLimit:
		return fault.Errorf(fault.CodeTimedOut, frozen+"a signal had suspended %s for %s", now.suspended, suspendedLimit)
	case w.idleLimit > 0 && w.idle >= w.idleLimit:
		return fault.Errorf(fault.CodeTimedOut, frozen+"%s had done no work and logged nothing for %s", now.who, w.idleLimit)
	default:
		return nil
	}
}

// check does nothing for a start that nobody watches, or until the next sample is due.
func (w *stallWatch) check(ctx context.Context, child *Spawned, seen Observation) error {
	if w == nil || time.Since(w.last.at) < sampleInterval {
		return nil
	}
	sample := startSample{at: time.Now(), who: "the Guardian"}
	if log, err := os.Stat(child.logPath); err == nil {
		sample.logSize = log.Size()
	}
	session := child.session()
	working := session
	alice, _ := seen.alice()
	// The Guardian answers our own questions, and UTA has work of its own, so neither shows that Alice is getting on.
	if family := descendants(session, cmp.Or(alice.PID, seen.Status.ComponentDetail.Alice.PID)); len(family) > 0 {
		working, sample.who = family, "Alice"
		if family[0].Suspended {
			sample.suspended = "Alice"
		}
	}
	if slices.ContainsFunc(session, func(p proc.Process) bool { return p.PID == child.PID && p.Suspended }) {
		sample.suspended = "the Guardian"
	}
	sample.work = proc.WorkOf(ctx, working)
	return w.judge(sample)
}

// descendants is the process with that pid, and then those of the list that descend from it.
func descendants(all []proc.Process, pid int) (family []proc.Process) {
	if at := slices.IndexFunc(all, func(p proc.Process) bool { return p.PID == pid }); at >= 0 {
		family = append(family, all[at])
	}
	for i := 0; i < len(family) && len(family) < len(all); i++ {
		for _, p := range all {
			if p.Parent == family[i].PID {
				family = append(family, p)
			}
		}
	}
	return family
}

// watchForStall is nil unless the start is a supervisor's. Another program than OpenAlice may well sleep before it serves.
func (l directLauncher) watchForStall() *stallWatch {
	switch {
	case l.request.idleLimit == 0:
		return nil
	case l.plan.Kind.IsOpenAlice():
		return &stallWatch{idleLimit: l.request.idleLimit}
	default:
		return &stallWatch{}
	}
}
