package events

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
)

const (
	// heartbeat is how often the owner of a lock renews it.
	heartbeat = 30 * time.Second
	// rebootWithin is how soon after an orderly stop the machine must boot for that stop to be put down to the reboot.
	rebootWithin = 10 * time.Minute
	// maxAhead is how far in the future a time in the log may be, and still be believed.
	maxAhead = time.Minute

	causeShutdown = "something other than down stopped it, such as openalice down, a signal or a shutdown of the machine"
	causeReboot   = "it stopped in order just before the machine rebooted, without down"
)

// Evidence is what a project's runs have left behind.
type Evidence struct {
	Log logs.GuardianLog
	// Gone says that the home had no Guardian, both before and after the log was read.
	Gone bool
	// Locks are the home's, the Guardian's first.
	Locks []lease.Lock
	// BootedAt is when the machine, or the container, started. It is zero if that is not known.
	BootedAt time.Time
	// StoppedAt is when down last stopped the project, or zero.
	StoppedAt time.Time
	// Exit is set by a parent that has just seen its Guardian exit.
	Exit *Exit
}

// Exit is how a Guardian exited.
type Exit struct {
	// Failure is words that follow its name, and "" if it exited with status 0 or the status is not known.
	Failure string
}

// Read finds the events in the evidence.
func (t *Tracker) Read(e Evidence) {
	lines := e.Log.Lines
	if e.Log.Skipped { // only a run writes that much
		t.Running, t.Crash = true, nil
	}
	if t.ReadAt.IsZero() { // the earlier runs may well have been ended by down
		lines = lastRun(lines)
	}
	if e.StoppedAt.After(t.ReadAt) && !e.Log.Written.After(e.StoppedAt) { // by a down that could not keep this State
		lines, t.Crash, t.Shutdown, t.OutageSince = nil, nil, nil, time.Time{}
		t.endRun(e.StoppedAt)
	}
	reader := lineReader{Tracker: t, evidence: e}
	for i, line := range lines {
		if line.Latest.After(t.now.Add(maxAhead)) { // every run until then would seem to have ended already
			line.Latest = t.now
		}
		if line.Earliest.After(t.now.Add(maxAhead)) {
			line.Earliest = time.Time{}
		}
		if line.Latest.Before(t.ReadAt) { // a time in whole seconds must not put it before the command that started its run
			line.Latest = t.ReadAt
		}
		reader.read(line, lines[i+1:])
	}
	t.Bookmark = e.Log.End
	if e.Gone {
		t.readEnd(e)
	}
}

func beginsRun(line logs.GuardianLine) bool {
	return line.Message == "starting" || strings.HasPrefix(line.Message, "serving ")
}

func lastRun(lines []logs.GuardianLine) []logs.GuardianLine {
	for i, line := range slices.Backward(lines) {
		if beginsRun(line) {
			return lines[i:]
		}
	}
	return lines
}

// lineReader knows the lines of both OpenAlice's Guardian and ours.
type lineReader struct {
	*Tracker
	evidence Evidence
	// starting says that a Guardian has begun and does not hold the home yet. It may be a second one, which will give up.
	starting  bool
	startMode api.TradingMode
}

func (r *lineReader) read(line logs.GuardianLine, later []logs.GuardianLine) {
	message, when := line.Message, r.timeOf(line)
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(message, prefix) })
	}
	words := strings.Fields(message)
	switch {
	case message == "starting":
		r.starting = true
	case begins("mode ") && len(words) > 2:
		r.startMode, _ = api.ParseTradingMode(words[2]) // any other word changes no mode
	case begins("Control ", "serving "):
		if r.Running && !r.evidence.Log.Skipped {
			r.crash(when, "the Guardian was killed, or the machine went down")
		}
		r.Running, r.starting, r.CannotTrade = true, false, begins("serving ")
		r.changeMode(when, r.startMode)
	case message == "Alice ready":
		r.ready(when)
	case begins("ready, as pid "):
		r.ready(when)
		r.endOutage(when, "the project is running again")

	case begins("Alice exited unexpectedly"):
		r.crash(r.timeOfLast(line, later), "Alice "+exitText(message))
	case begins("warning: the ") && strings.Contains(message, "; restart "): // ours starts its child again
		cause, _, _ := strings.Cut(strings.TrimPrefix(message, "warning: "), "; restart ")
		r.crash(when, fmt.Sprintf("%.300s", cause))
		r.Running = true
	case begins("runtime ownership lost", "fatal:", "error: ") && r.Running && !r.starting:
		r.crash(r.timeOfLast(line, later), fmt.Sprintf("the Guardian gave up: %.300s", strings.TrimPrefix(message, "error: ")))
	case message == "shutting down", message == "stopped":
		if r.Running && !r.starting {
			r.stopInOrder(r.timeOfLast(line, later), r.evidence)
		}
		r.starting = false
	default:
		r.readTrading(message, when)
	}
}

func (r *lineReader) readTrading(message string, when span) {
	switch words := strings.Fields(message); {
	case strings.HasPrefix(message, "trading mode ") && len(words) > 2:
		mode, _ := api.ParseTradingMode(words[2]) // any other word changes no mode
		r.changeMode(when, mode)
		if r.Mode == api.TradingLite {
			r.endOutage(when, "the mode is now lite")
		}
	case r.Mode == api.TradingLite: // OpenAlice also calls the exit unexpected when it has stopped UTA for lite
	case strings.HasPrefix(message, "UTA exited unexpectedly"):
		r.beginOutage(when, "UTA "+exitText(message))
		r.logToldOfTrading = true
	case strings.HasPrefix(message, "UTA did not "):
		r.beginOutage(when, "UTA did not start")
	case message == "UTA ready", message == "UTA back online":
		r.endOutage(when, "UTA answers again")
		r.logToldOfTrading = true
	}
}

func (r *lineReader) timeOf(line logs.GuardianLine) span {
	earliest := line.Earliest
	if r.ReadAt.After(earliest) {
		earliest = r.ReadAt
	}
	return between(cmp.Or(earliest, line.Latest), line.Latest)
}

// timeOfLast is timeOf for a line that comes within seconds of its run's end. The next time in the log,
// or the file's, is then as good as its own, unless that time is already the next run's.
func (r *lineReader) timeOfLast(line logs.GuardianLine, later []logs.GuardianLine) span {
	if next := slices.IndexFunc(later, beginsRun); next >= 0 && later[next].Latest.Equal(line.Latest) {
		return r.timeOf(line)
	}
	return exactly(line.Latest)
}

// exitText turns the "(code=1, signal=null)" of a line into words.
func exitText(message string) string {
	value := func(name string) string {
		_, rest, _ := strings.Cut(message, name+"=")
		return strings.TrimSuffix(rest[:max(0, strings.IndexAny(rest, ",)"))], "null")
	}
	switch {
	case value("signal") != "":
		return fmt.Sprintf("was killed by %.20s", value("signal"))
	case value("code") != "":
		return fmt.Sprintf("exited with status %.20s", value("code"))
	default:
		return "exited unexpectedly"
	}
}

// stopInOrder is for a Guardian that was told to stop, and not by us. It does not log by whom.
func (t *Tracker) stopInOrder(when span, e Evidence) {
	if untilBoot := e.BootedAt.Sub(when.latest); untilBoot > 0 && untilBoot < rebootWithin {
		t.crash(when, causeReboot)
		return
	}
	t.shutDown(when, causeShutdown)
}

// readEnd explains the end of a run whose log does not.
func (t *Tracker) readEnd(e Evidence) {
	index := slices.IndexFunc(e.Locks, t.isUnexplained)
	failure := cmp.Or(e.Exit, &Exit{}).Failure
	switch {
	case t.Running && failure != "" && index <= 0:
		t.crash(exactly(t.now), "the Guardian "+failure)
	case index >= 0:
		t.crashByLock(e, index)
	case t.Running && e.Exit != nil:
		t.shutDown(exactly(t.now), causeShutdown)
	case t.Running:
		t.stopInOrder(between(cmp.Or(t.ReadAt, e.Log.Written), t.now), e)
	}
}

// isUnexplained reports whether a lock was left by a run whose end is not known yet.
func (t *Tracker) isUnexplained(lock lease.Lock) bool {
	if lock.State != lease.Stale || lock.Owner.PID == 0 || lock.OtherHome != "" || lock.Owner.Launcher == lease.OurLauncher {
		return false
	}
	// A Guardian that renewed its lock long after it was asked to stop had not stopped.
	ignoredStop := lock.Owner.GuardianPID == 0 && parseTime(lock.Owner.HeartbeatAt).After(t.EndedAt.Add(2*heartbeat))
	return t.Running || ignoredStop || parseTime(lock.Owner.AcquiredAt).After(t.EndedAt)
}

func (t *Tracker) crashByLock(e Evidence, index int) {
	owner := e.Locks[index].Owner
	renewed := cmp.Or(parseTime(owner.HeartbeatAt), parseTime(owner.AcquiredAt), t.ReadAt)
	// It died before its next heartbeat. The last sign of life until then stands for that moment.
	lastAlive := renewed
	for _, sign := range []time.Time{t.ReadAt, e.Log.Written} {
		if sign.After(lastAlive) && sign.Sub(renewed) < heartbeat {
			lastAlive = sign
		}
	}
	when := exactly(lastAlive)
	if e.Exit != nil {
		when = exactly(t.now)
	}
	switch {
	case e.BootedAt.After(renewed):
		t.crash(when, "the machine went down without stopping it, and booted "+api.TimeSpanText(time.Time{}, e.BootedAt, time.UTC))
	case index == 0:
		t.crash(when, fmt.Sprintf("the Guardian (pid %d) was killed", owner.PID))
	default:
		t.crash(when, fmt.Sprintf("Alice (pid %d) was killed", owner.PID))
	}
	t.endRun(t.now)
}

func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}
