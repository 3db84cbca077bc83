// Package events works out what has happened to a project besides our commands: crashes, trading outages, and changes
// of mode and version. Nothing of ours need be running when they happen. They are read afterwards from the Guardian's
// log and the home's locks, and a State remembers how far that reading has come, so that each is found once.
//
// The package reads and writes no file. A Tracker that is thrown away changes nothing, which is how status uses it.
package events

import (
	"crypto/sha256"
	"fmt"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/logs"
)

// exactWithin is the widest span of time that is given as one moment.
const exactWithin = 10 * time.Second

// State is what is known of a project's runs.
type State struct {
	// ReadAt is when the evidence was last read, up to Bookmark in the log. It is zero if it never was.
	ReadAt   time.Time     `json:"readAt,omitzero"`
	Bookmark logs.Bookmark `json:"bookmark"`
	// LogPath is the log of our last start, if that is not the home's own.
	LogPath string `json:"logPath,omitempty"`

	// Running says that a run has begun, and that nothing has explained its end yet.
	Running bool `json:"running,omitempty"`
	// EndedAt is when the end of the last run was asked for or explained.
	EndedAt time.Time `json:"endedAt,omitzero"`
	// ReplacedAt is when one of our commands last stopped a Runtime in order to start another.
	ReplacedAt time.Time `json:"replacedAt,omitzero"`
	// Wanted says that the project has been ready, and that nobody has asked since for it to stay stopped.
	Wanted bool `json:"wanted,omitempty"`

	// Crash is set from a crash until the project is ready again, or down acknowledges it.
	Crash *api.RunEnd `json:"crash,omitempty"`
	// LastCrash is the latest, also once it is over.
	LastCrash *api.RunEnd `json:"lastCrash,omitempty"`
	// Shutdown is set if the last run stopped in order, but not through down.
	Shutdown *api.RunEnd `json:"shutdown,omitempty"`
	// OutageSince is the start of an outage that has not ended.
	OutageSince time.Time `json:"outageSince,omitzero"`

	// Mode and Version are the last that OpenAlice was known to have.
	Mode    api.TradingMode `json:"mode,omitempty"`
	Version string          `json:"version,omitempty"`
	// AskedMode is that of a mode command under way. The history lists the command, so that change is no event.
	AskedMode api.TradingMode `json:"askedMode,omitempty"`
	// ModeChangedAt is when the mode last changed to or from pro without the mode command.
	ModeChangedAt time.Time `json:"modeChangedAt,omitzero"`
	// CannotTrade says that the last run was of a provider such as the built-in one.
	CannotTrade bool `json:"cannotTrade,omitempty"`

	// Unrecorded are the events that are not in the journal yet.
	Unrecorded []api.HistoryEntry `json:"unrecorded,omitempty"`
}

// Tracker brings a State up to date. Read comes first, and then whatever the caller knows besides.
type Tracker struct {
	State
	project api.Subject
	now     time.Time
	// logToldOfTrading says that the lines just read began or ended an outage. They may be newer than a reading.
	logToldOfTrading bool
}

// NewTracker goes on from state.
func NewTracker(state State, project api.Subject, now time.Time) *Tracker {
	return &Tracker{State: state, project: project, now: now}
}

// span is when something happened. earliest is zero if that is known exactly.
type span struct{ earliest, latest time.Time }

func exactly(at time.Time) span { return span{latest: at} }

func between(earliest, latest time.Time) span {
	if latest.Sub(earliest) <= exactWithin {
		return exactly(latest)
	}
	return span{earliest: earliest, latest: latest}
}

func (s span) end(cause string) *api.RunEnd {
	return &api.RunEnd{At: s.latest.UTC(), Earliest: s.earliest.UTC(), Cause: cause}
}

// add gives an event the same id each time that it is found from the same State.
func (t *Tracker) add(kind api.EventType, when span, text string) {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %d %d %q %q", t.project.Home, t.ReadAt.UnixNano(), len(t.Unrecorded), kind, text))
	subject := t.project
	subject.Action = kind.Label()
	t.Unrecorded = append(t.Unrecorded, api.HistoryEntry{
		OperationID: fmt.Sprintf("event-%x", id[:5]), Event: kind, Subject: subject, State: api.ChangeDone, Outcome: text,
		AcceptedAt: when.latest.UTC(), Earliest: when.earliest.UTC(),
	})
}

func (t *Tracker) endRun(at time.Time) {
	t.Running = false
	if at.After(t.EndedAt) {
		t.EndedAt = at
	}
}

func (t *Tracker) crash(when span, cause string) {
	t.add(api.EventCrash, when, cause)
	t.endRun(when.latest)
	t.Crash, t.LastCrash, t.Shutdown = when.end(cause), when.end(cause), nil
	if t.OutageSince.IsZero() {
		t.OutageSince = when.latest
	}
}

func (t *Tracker) shutDown(when span, cause string) {
	t.add(api.EventShutdown, when, cause)
	t.endRun(when.latest)
	t.Crash, t.Shutdown = nil, when.end(cause)
	t.endOutage(when, "the project was stopped")
}

func (t *Tracker) beginOutage(when span, cause string) {
	if t.OutageSince.IsZero() {
		t.OutageSince = when.latest
		t.add(api.EventOutage, when, cause)
	}
}

func (t *Tracker) endOutage(when span, how string) {
	if !t.OutageSince.IsZero() {
		t.OutageSince = time.Time{}
		t.add(api.EventOutageEnd, when, how)
	}
}

func (t *Tracker) ready(when span) {
	t.Crash, t.Shutdown, t.Wanted = nil, nil, true
	if t.CannotTrade || t.Mode == api.TradingLite {
		t.endOutage(when, "the project is running again")
	}
}

func (t *Tracker) changeMode(when span, mode api.TradingMode) {
	if _, valid := api.ParseTradingMode(string(mode)); !valid {
		return
	}
	if t.Mode != "" && mode != t.Mode && mode != t.AskedMode {
		t.add(api.EventMode, when, fmt.Sprintf("from %s to %s", t.Mode, mode))
		if mode == api.TradingPro || t.Mode == api.TradingPro {
			t.ModeChangedAt = when.latest
		}
	}
	t.Mode = mode
}

// Launching notes that we are about to start a Guardian, whose lines will follow end in the log at path.
func (t *Tracker) Launching(path string, end logs.Bookmark) {
	t.LogPath, t.Bookmark, t.Running = path, end, false
}

// Launched notes that the Runtime which we started at that time is ready. mode is "" for one that cannot trade.
func (t *Tracker) Launched(startedAt time.Time, mode api.TradingMode) {
	t.CannotTrade = mode == ""
	t.changeMode(exactly(t.now), mode)
	if t.EndedAt.Before(startedAt) { // otherwise it has crashed or been stopped already
		t.Running = true
		t.ready(exactly(t.now))
	}
}

// LaunchFailed passes over what a failed start has logged, up to end. Its command reports that failure.
func (t *Tracker) LaunchFailed(end logs.Bookmark) {
	t.Bookmark = end
	t.endRun(t.now)
}

// LeftStopped notes that a project which should be running could not be started again.
func (t *Tracker) LeftStopped(cause string) {
	if t.Wanted && !t.Running && t.Crash == nil {
		t.crash(exactly(t.now), cause)
	}
}

// SawStatus takes the version of a Runtime that answers and, if it was read, how it trades.
func (t *Tracker) SawStatus(status api.Status) {
	now := exactly(t.now)
	if version := status.ProductVersion; status.Provider.Kind.IsOpenAlice() && version != "" && version != api.Unknown {
		if t.Version != "" && version != t.Version {
			t.add(api.EventVersion, now, fmt.Sprintf("from %s to %s", t.Version, version))
		}
		t.Version = version
	}
	if status.Trading != nil {
		t.SawTrading(*status.Trading)
	}
}

// SawTrading takes a reading of a running Runtime. It finds what the log does not tell, such as a frozen UTA.
func (t *Tracker) SawTrading(trading api.Trading) {
	now := exactly(t.now)
	if trading.ModeSource != api.ModeFromProduct {
		t.changeMode(now, trading.Mode)
	}
	switch {
	case t.logToldOfTrading:
	case trading.State == api.TradingDown:
		t.beginOutage(now, trading.Detail+" (found at this time; it may have begun earlier)")
	case trading.State == api.TradingReady, trading.State == api.TradingDegraded:
		t.endOutage(now, "UTA answers again")
	}
}

// ModeAsked begins a mode command. inForce is the mode of the Runtime that is running, or zero. That of a release
// on probation is the update's choice and not the project's, so a brake during an update is the only change there is.
func (t *Tracker) ModeAsked(asked api.TradingMode, inForce api.Trading, onProbation bool) {
	if !onProbation {
		t.SawTrading(inForce)
	}
	t.AskedMode = asked
}

// ModeSet ends a mode command. mode is the one in force, or "" if the command failed.
func (t *Tracker) ModeSet(mode api.TradingMode) {
	t.AskedMode = mode
	t.changeMode(exactly(t.now), mode)
	t.AskedMode = ""
	if mode == api.TradingLite && t.Crash == nil {
		t.endOutage(exactly(t.now), "the mode is now lite")
	}
}

// Replacing notes that we are about to stop the Runtime, and then start another.
func (t *Tracker) Replacing() {
	t.endRun(t.now)
	t.ReplacedAt, t.Wanted = t.now, true
}

// Stopping notes that the user has asked us to stop the Runtime.
func (t *Tracker) Stopping() {
	t.endRun(t.now)
	t.Wanted = false
}

// Stopped notes that the project is stopped on request, which also acknowledges a crash.
func (t *Tracker) Stopped() {
	t.Stopping()
	t.Crash, t.Shutdown = nil, nil
	t.endOutage(exactly(t.now), "the project was stopped")
}

// Acted notes what a supervisor is doing about a fault, and the last lines of the log.
func (t *Tracker) Acted(action string, log []string) {
	t.add(api.EventAction, exactly(t.now), action)
	t.Unrecorded[len(t.Unrecorded)-1].Log = log
}

// UpdateEnded notes what has become of an update whose own command cannot tell.
func (t *Tracker) UpdateEnded(outcome string) { t.add(api.EventUpdate, exactly(t.now), outcome) }

// LedgerDamaged notes what has happened to a trade ledger.
func (t *Tracker) LedgerDamaged(outcome string) { t.add(api.EventLedger, exactly(t.now), outcome) }

// ServiceStopping notes that the service manager has told our supervisor to stop the Runtime.
func (t *Tracker) ServiceStopping() {
	if t.Running {
		t.shutDown(exactly(t.now), "its service was stopped, by hand or because the machine was shutting down")
	}
}
