package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/events"
	"alicectl/agent/journal"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
	"alicectl/registry/file"
)

const (
	// statusLogBytes is how much of the log is read to see how the last run ended, and historyLogBytes to find every event.
	statusLogBytes  = 256 << 10
	historyLogBytes = 64 << 20
	// eventsLockWait is the longest that the history may hold up a start or a stop.
	eventsLockWait = 2 * time.Second
	// maxUnrecorded is how many events are kept while the journal cannot be written.
	maxUnrecorded     = 200
	maxEventStateSize = 1 << 20
)

func (r *Runtime) eventStateFile() string {
	return filepath.Join(r.machine.StateDir, "runs", r.launch.ID+".json")
}

// loadEventState starts afresh if the file is missing or damaged. The log and the locks still tell of the last run.
func (r *Runtime) loadEventState() events.State {
	var state events.State
	data, err := file.Read(r.eventStateFile(), maxEventStateSize)
	if err != nil || json.Unmarshal(data, &state) != nil {
		return events.State{}
	}
	return state
}

func (r *Runtime) newTracker(state events.State) *events.Tracker {
	return events.NewTracker(state, api.Subject{Project: r.launch.Key.Value, Home: r.home.Dir}, time.Now())
}

// readEvents gives the tracker what the log and the locks say. It writes nothing.
func (r *Runtime) readEvents(ctx context.Context, tracker *events.Tracker, limit int64, exit *events.Exit) {
	if r.unfinishedUpdate().IsUnsettled() {
		return // a release on probation is no run of the project
	}
	goneBefore := guardianIsGone(r.locks.InspectAll())
	path := cmp.Or(tracker.LogPath, logs.Path(r.home.Dir))
	log, _ := logs.ReadGuardian(ctx, path, tracker.Bookmark, limit, r.Secrets()) // without the log, the locks still tell
	locks := r.locks.InspectAll()
	first, _ := proc.Find(1)
	tracker.Read(events.Evidence{
		Log: log, Locks: locks, Gone: goneBefore && guardianIsGone(locks) && r.homeExists(), Exit: exit,
		BootedAt: first.Started, StoppedAt: r.Desired().Read("").StoppedAt,
	})
}

// guardianIsGone is also true if a killed Guardian's children live on.
func guardianIsGone(locks []lease.Lock) bool {
	return locks[0].State == lease.Stale || !slices.ContainsFunc(locks, func(lock lease.Lock) bool {
		return lock.Active() && lock.Owner.Launcher != lease.OurLauncher
	})
}

// UnrecordedEvents are those that have happened since a command or the service last recorded any. It writes nothing.
func (r *Runtime) UnrecordedEvents(ctx context.Context) []api.HistoryEntry {
	tracker := r.newTracker(r.loadEventState())
	r.readEvents(ctx, tracker, historyLogBytes, nil)
	return tracker.Unrecorded
}

// explainEnd adds to the status of an absent Runtime how its last run ended. It writes nothing.
func (r *Runtime) explainEnd(ctx context.Context, seen *Observation) {
	if seen.Status.Class != api.ClassAbsent {
		return
	}
	tracker := r.newTracker(r.loadEventState())
	r.readEvents(ctx, tracker, statusLogBytes, nil)
	seen.Shutdown = tracker.Shutdown
	if tracker.Crash == nil || r.Desired().Read("").Retired() {
		return
	}
	seen.Status.Crash = tracker.Crash
	seen.Status.Detail = control.CleanDetail("crashed "+tracker.Crash.Text(time.UTC), r.Secrets())
	seen.shouldTrade = !tracker.CannotTrade && cmp.Or(tracker.Mode, r.NextMode().Value) != api.TradingLite
}

// updateEvents saves what change does to the project's events.State, and puts new events in the journal.
// It never fails its caller: a project must start and stop on a full disk too.
func (r *Runtime) updateEvents(ctx context.Context, change func(context.Context, *events.Tracker)) {
	if _, err := os.Stat(r.home.State("")); err != nil && r.loadEventState().ReadAt.IsZero() {
		return // nothing has ever run here
	}
	r.saveEvents(ctx, change)
}

func (r *Runtime) saveEvents(ctx context.Context, change func(context.Context, *events.Tracker)) {
	ctx = context.WithoutCancel(ctx)
	locking, cancel := context.WithTimeout(ctx, eventsLockWait)
	defer cancel()
	if unlock, err := LockFile(locking, r.eventStateFile()+".lock"); err == nil { // without it, ids still keep most events single
		defer unlock()
	}
	before, began := r.loadEventState(), time.Now()
	tracker := r.newTracker(before)
	change(ctx, tracker)
	state := tracker.State
	if reflect.DeepEqual(state, before) {
		return
	}
	journalErr := journal.In(r.machine.StateDir).AddEvents(ctx, state.Unrecorded)
	if journalErr == nil {
		state.Unrecorded = nil
	}
	state.ReadAt, state.Unrecorded = began, state.Unrecorded[max(0, len(state.Unrecorded)-maxUnrecorded):]
	data, err := json.MarshalIndent(state, "", "  ")
	if err == nil {
		err = file.Write(r.eventStateFile(), append(data, '\n'))
	}
	if err != nil && journalErr != nil {
		last := state.Unrecorded[len(state.Unrecorded)-1]
		r.watch.Notice(fault.Advice{}, "an event (%s: %s) may be missing from the history: %v", last.Action, last.Outcome, err)
	}
}

// recordEvents records what has happened up to now, and then what the caller knows.
func (r *Runtime) recordEvents(ctx context.Context, then ...func(*events.Tracker)) {
	r.updateEvents(ctx, func(ctx context.Context, tracker *events.Tracker) {
		r.readEvents(ctx, tracker, historyLogBytes, nil)
		for _, note := range then {
			note(tracker)
		}
	})
}

// BeginHistory is for a home that arrived at that time. The runs in its log are its source's, and are no events of this project.
func (r *Runtime) BeginHistory(ctx context.Context, arrivedAt time.Time) {
	r.saveEvents(ctx, func(_ context.Context, tracker *events.Tracker) {
		if tracker.ReadAt.Before(arrivedAt) { // otherwise its transfer has only been repeated
			tracker.State = events.State{Bookmark: logs.EndOf(logs.Path(r.home.Dir)), Unrecorded: tracker.Unrecorded}
		}
	})
}

func sawStatus(status api.Status) func(*events.Tracker) {
	return func(tracker *events.Tracker) { tracker.SawStatus(status) }
}

func sawTrading(reading api.Trading) func(*events.Tracker) {
	return func(tracker *events.Tracker) { tracker.SawTrading(reading) }
}

// RecordEvents records what the Guardian has logged, and returns all that is known. The sooner
// after a line it is called, the better that line's time is known.
func (r *Runtime) RecordEvents(ctx context.Context) (state events.State) {
	r.recordEvents(ctx, func(tracker *events.Tracker) { state = tracker.State })
	return state
}

// RecordTrading is RecordEvents with a reading that was begun at readAt.
func (r *Runtime) RecordTrading(ctx context.Context, reading api.Trading, readAt time.Time) (state events.State) {
	if reading.State == api.TradingDown { // UTA may only be slow, or be restarting
		reading.State = api.TradingStateUnknown
	}
	r.recordEvents(ctx, func(tracker *events.Tracker) {
		if !tracker.ReadAt.After(readAt) { // otherwise a command may have changed the mode since
			tracker.SawTrading(reading)
		}
		state = tracker.State
	})
	return state
}

// RecordExit is RecordEvents for a process that has just seen its Guardian exit. child is nil if it did not start that Guardian.
func (r *Runtime) RecordExit(ctx context.Context, child *Spawned) (state events.State) {
	var exit events.Exit
	if child != nil && !child.cmd.ProcessState.Success() {
		exit.Failure = child.ExitText()
	}
	r.updateEvents(ctx, func(ctx context.Context, tracker *events.Tracker) {
		r.readEvents(ctx, tracker, historyLogBytes, &exit)
		state = tracker.State
	})
	return state
}

// RecordServiceStop comes before a supervisor stops its Runtime because the service manager has told it to.
func (r *Runtime) RecordServiceStop(ctx context.Context) {
	r.recordEvents(ctx, (*events.Tracker).ServiceStopping)
}

// RecordFailedStart makes a crash of a start that has left a project stopped which should be running.
func (r *Runtime) RecordFailedStart(ctx context.Context, failure error) {
	if fault.CodeOf(failure) == fault.CodeCancelled || fault.CodeOf(failure) == fault.CodeRetired {
		return
	}
	cause := control.CleanDetail("it could not be started again: "+failure.Error(), r.Secrets())
	r.recordEvents(ctx, func(tracker *events.Tracker) { tracker.LeftStopped(cause) })
}

// recordLaunching comes just before a Guardian is started with that log, which is "" in the foreground.
func (r *Runtime) recordLaunching(ctx context.Context, logPath string) {
	if logPath == logs.Path(r.home.Dir) {
		logPath = ""
	}
	r.recordEvents(ctx, func(tracker *events.Tracker) {
		tracker.Launching(logPath, logs.EndOf(cmp.Or(logPath, logs.Path(r.home.Dir))))
	})
}

func (r *Runtime) recordLaunched(ctx context.Context, child *Spawned, status api.Status) {
	var mode api.TradingMode
	if next := trading.NextMode(r.home, child.cmd.Env); r.canTrade(status.Provider.Kind) && next.Source != api.ModeFromProduct {
		mode = next.Value
	}
	r.recordEvents(ctx, sawStatus(status), func(tracker *events.Tracker) { tracker.Launched(child.spawnedAt, mode) })
}

func (r *Runtime) recordLaunchFailed(ctx context.Context) {
	r.updateEvents(ctx, func(_ context.Context, tracker *events.Tracker) {
		tracker.LaunchFailed(logs.EndOf(cmp.Or(tracker.LogPath, logs.Path(r.home.Dir))))
	})
}

// recordModeCommand keeps the change that a mode command makes from being listed as an event too.
// done takes the mode that is in force afterwards, or "" if the command failed.
func (r *Runtime) recordModeCommand(ctx context.Context, seen Observation, previous trading.Mode, asked api.TradingMode) (done func(api.TradingMode)) {
	var inForce api.Trading
	if seen.Status.Class == api.ClassRunning {
		inForce.Mode, inForce.ModeSource = previous.Value, previous.Source
	}
	environ := seen.Locks[0].Process.Environ()
	onProbation := provider.IsOnProbation(environ) || len(environ) == 0 && r.unfinishedUpdate() != nil // it may have ended since it was seen
	r.recordEvents(ctx, func(tracker *events.Tracker) { tracker.ModeAsked(asked, inForce, onProbation) })
	return func(mode api.TradingMode) {
		r.recordEvents(ctx, func(tracker *events.Tracker) { tracker.ModeSet(mode) })
	}
}

// markStopped records that the project is stopped on request, which acknowledges a crash.
func (r *Runtime) markStopped(ctx context.Context) {
	r.recordEvents(ctx, (*events.Tracker).Stopped)
	r.Desired().MarkStopped()
}

// wasReplaced reports whether another command has stopped the child in order to start a Runtime of its own.
func (r *Runtime) wasReplaced(child *Spawned) bool {
	state := r.loadEventState()
	return state.Wanted && state.ReplacedAt.After(child.spawnedAt)
}
