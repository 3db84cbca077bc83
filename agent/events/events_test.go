package events

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
)

func clock(text string) time.Time { return parseTime("2026-01-02T" + text + ":00Z") }

// logOf makes a log of Guardian's messages and, for each "@03:00", a line of Alice's with that time.
func logOf(t *testing.T, written string, messages ...string) string {
	t.Helper()
	var text strings.Builder
	for _, message := range messages {
		if at, found := strings.CutPrefix(message, "@"); found {
			text.WriteString(`{"ts":"` + api.Timestamp(clock(at)) + `","msg":"[guardian/prod] Alice exited unexpectedly"}` + "\n")
		} else {
			text.WriteString("[guardian/prod] " + message + "\n")
		}
	}
	path := filepath.Join(t.TempDir(), "server.log")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, clock(written), clock(written)); err != nil {
		t.Fatal(err)
	}
	return path
}

func staleLock(launcher, renewed string) lease.Lock {
	owner := lease.Owner{PID: 7, Launcher: launcher, AcquiredAt: api.Timestamp(clock("01:00")), HeartbeatAt: api.Timestamp(clock(renewed))}
	return lease.Lock{State: lease.Stale, Owner: owner}
}

func TestRead(t *testing.T) {
	const (
		aliceKilled = "Alice exited unexpectedly (code=null, signal=SIGKILL)"
		utaExited   = "UTA exited unexpectedly (code=1, signal=null)"
	)
	running := State{ReadAt: clock("01:00"), Running: true, Mode: api.TradingPro}
	guardianLeft := []lease.Lock{staleLock("guardian-cli-server", "03:00")}
	for _, c := range []struct {
		name     string
		state    State
		log      []string
		evidence Evidence
		want     []string
		crashed  bool
	}{
		{
			name: "Alice is killed", state: running, log: []string{"@02:00", aliceKilled, "shutting down"},
			evidence: Evidence{Gone: true, Locks: []lease.Lock{{}, staleLock("cli-server", "03:00")}},
			want:     []string{"03:00 crash: Alice was killed by SIGKILL"}, crashed: true,
		},
		{
			name: "the Guardian is killed", state: running, evidence: Evidence{Gone: true, Locks: guardianLeft},
			want: []string{"03:00 crash: the Guardian (pid 7) was killed"}, crashed: true,
		},
		{
			name: "its parent sees that", state: running,
			evidence: Evidence{Gone: true, Locks: guardianLeft, Exit: &Exit{Failure: "exited with status 9"}},
			want:     []string{"08:00 crash: the Guardian exited with status 9"}, crashed: true,
		},
		{
			name: "the power fails", state: running, evidence: Evidence{Gone: true, Locks: guardianLeft, BootedAt: clock("07:00")},
			want:    []string{"03:00 crash: the machine went down without stopping it, and booted at 2026-01-02 07:00:00 UTC"},
			crashed: true,
		},
		{
			name: "the machine reboots", state: running, log: []string{"shutting down"}, evidence: Evidence{Gone: true, BootedAt: clock("03:02")},
			want: []string{"03:00 crash: " + causeReboot}, crashed: true,
		},
		{
			name: "openalice down, and a reboot much later", state: running, log: []string{"shutting down"},
			evidence: Evidence{Gone: true, BootedAt: clock("07:00")}, want: []string{"03:00 shutdown: " + causeShutdown},
		},
		{
			name: "our own stop, by force", state: State{ReadAt: clock("03:00"), EndedAt: clock("03:00")}, log: []string{"shutting down"},
			evidence: Evidence{Gone: true, Locks: guardianLeft},
		},
		{name: "a killed backup of a stopped project", evidence: Evidence{Gone: true, Locks: []lease.Lock{{}, staleLock(lease.OurLauncher, "03:00")}}},
		{
			name: "a crash that an older alicectl acknowledged", log: []string{"starting", "Control → x", aliceKilled},
			evidence: Evidence{Gone: true, StoppedAt: clock("04:00")},
		},
		{
			name: "only the last run of a log that was never read", evidence: Evidence{Gone: true},
			log:  []string{"starting", "Control → x", "shutting down", "starting", "Control → x", aliceKilled},
			want: []string{"03:00 crash: Alice was killed by SIGKILL"}, crashed: true,
		},
		{
			name: "OpenAlice's CLI starts it again in another mode", state: running,
			log: []string{"@01:30", aliceKilled, "starting", "mode  → readonly (config)", "Control → x", "@02:00", "Alice ready", "UTA ready"},
			want: []string{
				"01:30-02:00 crash: Alice was killed by SIGKILL", "01:30-02:00 mode-change: from pro to readonly",
				"03:00 outage-end: UTA answers again",
			},
		},
		{name: "a second Guardian gives up", state: running, log: []string{"starting", "mode  → lite (auto)", "fatal: held", "shutting down"}},
		{
			name: "UTA dies and comes back", state: running, log: []string{utaExited, "@02:00", "UTA did not come up", "UTA back online"},
			want: []string{"01:00-02:00 outage: UTA exited with status 1", "03:00 outage-end: UTA answers again"},
		},
		{
			name: "UTA is stopped for lite", state: running, log: []string{"trading mode lite — stopping UTA", utaExited},
			want: []string{"01:00-03:00 mode-change: from pro to lite"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := logOf(t, "03:00", c.log...)
			read := func(state State) (*Tracker, []string) {
				var err error
				if c.evidence.Log, err = logs.ReadGuardian(t.Context(), path, state.Bookmark, 1<<20, logs.Secrets{}); err != nil {
					t.Fatal(err)
				}
				tracker := NewTracker(state, api.Subject{}, clock("08:00"))
				tracker.Read(c.evidence)
				var found []string
				for _, event := range tracker.Unrecorded {
					when := event.AcceptedAt.Format("15:04")
					if !event.Earliest.IsZero() {
						when = event.Earliest.Format("15:04-") + when
					}
					found = append(found, when+" "+string(event.Event)+": "+event.Outcome)
				}
				return tracker, found
			}
			tracker, found := read(c.state)
			if got, want := strings.Join(found, "\n"), strings.Join(c.want, "\n"); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
			tracker.ReadAt, tracker.Unrecorded = clock("08:00"), nil
			again, found := read(tracker.State)
			if len(found) > 0 || (again.Crash != nil) != c.crashed {
				t.Errorf("a second reading finds %q, and the crash %+v", found, again.Crash)
			}
		})
	}
}

func TestOnlyAChangeOfModeThatNobodyAskedForIsAnEvent(t *testing.T) {
	for _, c := range []struct {
		name           string
		inForce, asked api.TradingMode
		onProbation    bool
		isEvent        bool
	}{
		{"the brake", api.TradingPro, api.TradingReadonly, false, false},
		{"the brake during a probation", api.TradingReadonly, api.TradingReadonly, true, false},
		{"lite during a probation", api.TradingReadonly, api.TradingLite, true, false},
		{"the brake after a change in the Web UI", api.TradingReadonly, api.TradingReadonly, false, true},
	} {
		tracker := NewTracker(State{Running: true, Mode: api.TradingPro}, api.Subject{}, clock("01:00"))
		tracker.ModeAsked(c.asked, api.Trading{Mode: c.inForce}, c.onProbation)
		tracker.ModeSet(c.asked)
		tracker.Launched(clock("01:00"), c.asked)
		if told := !tracker.ModeChangedAt.IsZero(); told != c.isEvent || (len(tracker.Unrecorded) > 0) != c.isEvent {
			t.Errorf("%s: it is told: %t; the events are %+v", c.name, told, tracker.Unrecorded)
		}
	}
}
