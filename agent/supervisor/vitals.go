package supervisor

import (
	"cmp"
	"fmt"
	"time"

	"alicectl/agent/lifecycle"
)

const (
	// frozenAfter is the unbroken silence after which a process counts as frozen. Killing
	// a UTA that is only slow could leave an order at the broker that is in no ledger.
	frozenAfter = 15 * time.Second
	// deadAfter lets OpenAlice begin a restart of its own, as it does for a change of mode.
	deadAfter = 2 * time.Second
	// loadingAfter is how long a process may take to listen, and how long the Guardian is left to bring the Connector back.
	loadingAfter = time.Minute
	// busyAfter takes the place of the limits above on a machine that is overloaded.
	busyAfter = 2 * time.Minute
	// changingAfter is how long a Guardian may take over a start or a stop of its own.
	changingAfter = 3 * time.Minute
)

// moment is the supervisor's own situation at a check.
type moment struct {
	now time.Time
	// pausedAt is when the supervisor last found that it had not been running itself. No silence before that is evidence.
	pausedAt time.Time
	loaded   bool
}

// finding is the verdict on one part of a Runtime. If it is neither well nor at fault, it is too early to say.
type finding struct {
	part string
	well bool
	// text says what is wrong.
	text string
	// frozen says that the process still exists.
	frozen bool
	// restart says that it is time for one. If it is not, excuse says why the part may be sound.
	restart bool
	excuse  string
}

func (f finding) isFault() bool { return f.text != "" }

type findings struct{ runtime, uta, connector finding }

// vitals remembers for how long each part has been failing.
type vitals struct{ guardian, alice, uta, connector streak }

// streak is a run of checks that a part has failed in the same way.
type streak struct {
	sign  lifecycle.Sign
	since time.Time
	// firstEnded is when the first of those checks ended, and unwellSince when the part last began to fail in any way.
	firstEnded, unwellSince time.Time
}

// judge decides from one more checkup. It reads and changes nothing outside v.
func (v *vitals) judge(checkup lifecycle.Checkup, at moment) findings {
	guardian := v.guardian.judge("the Guardian", checkup.Guardian, deadAfter, at)
	found := findings{
		runtime:   v.alice.judge("Alice", checkup.Alice, deadAfter, at),
		uta:       v.uta.judge("UTA", checkup.UTA, deadAfter, at),
		connector: v.connector.judge("the Connector", checkup.Connector, loadingAfter, at),
	}
	if guardian.isFault() {
		found.runtime = guardian
	}
	return found
}

func (s *streak) judge(name string, part lifecycle.Part, deadLimit time.Duration, at moment) finding {
	found := finding{part: name, frozen: part.Sign != lifecycle.Dead}
	if part.Sign == lifecycle.NotAsked || part.Sign == lifecycle.Answers || part.Sign == lifecycle.Unused {
		*s = streak{}
		found.well = part.Sign != lifecycle.NotAsked
		return found
	}
	if s.unwellSince.IsZero() {
		s.unwellSince = at.now
	}
	if part.Sign != s.sign {
		s.sign, s.since, s.firstEnded = part.Sign, part.AskedAt, at.now
	}
	limit, problem := describeSign(part.Sign, deadLimit)
	lasted := cmp.Or(part.EndedAt, at.now).Sub(s.since)
	unbroken := min(lasted, at.now.Sub(at.pausedAt))
	starved := at.loaded && part.Sign != lifecycle.Dead && !part.Process.Suspended
	switch {
	case part.Sign == lifecycle.Slow && lasted >= limit:
		found.excuse = "it does answer, late"
	case part.Sign == lifecycle.Unreachable && lasted >= limit:
		found.excuse = "no request reaches it from the supervisor"
	case unbroken >= limit && starved && unbroken < busyAfter:
		found.excuse = "the machine is overloaded"
	case unbroken >= limit:
		found.restart = true
	case at.now.Sub(s.firstEnded) >= max(limit, loadingAfter):
		found.excuse = "the supervisor itself keeps being held up"
	case at.now.Sub(s.unwellSince) >= changingAfter+loadingAfter:
		found.excuse, problem, lasted = "OpenAlice is still trying to start it", "has not been ready", at.now.Sub(s.unwellSince)
	default:
		return found
	}
	found.text = name + " " + problem
	if found.frozen {
		found.text += fmt.Sprintf(" for %s", lasted.Round(time.Second))
	}
	return found
}

// describeSign gives the time after which a sign is a fault, and the words for that fault.
func describeSign(sign lifecycle.Sign, deadLimit time.Duration) (time.Duration, string) {
	switch sign {
	case lifecycle.Dead:
		return deadLimit, "has died"
	case lifecycle.Slow:
		return loadingAfter, "has answered too slowly for Alice"
	case lifecycle.Refuses:
		return loadingAfter, "has taken no connection"
	case lifecycle.Unreachable:
		return loadingAfter, "has shown no sign of life"
	case lifecycle.Changing:
		return changingAfter, "has been starting or stopping"
	default:
		return frozenAfter, "has not answered"
	}
}
