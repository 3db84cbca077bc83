package supervisor

import (
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
)

// answer is one check of a part: what it showed, and how many seconds that took.
type answer struct {
	sign    lifecycle.Sign
	seconds int
}

func repeat(a answer, times int) []answer {
	answers := make([]answer, times)
	for i := range answers {
		answers[i] = a
	}
	return answers
}

func TestWhenUTAIsRestarted(t *testing.T) {
	var (
		well     = answer{lifecycle.Answers, 0}
		late     = answer{lifecycle.Slow, 14}
		silent   = answer{lifecycle.Silent, 15}
		failing  = answer{lifecycle.Silent, 0}
		dead     = answer{lifecycle.Dead, 0}
		starting = answer{lifecycle.Changing, 0}
		loading  = answer{lifecycle.Refuses, 0}
		cutOff   = answer{lifecycle.Unreachable, 0}
	)
	const nothing, tell, restart = "nothing", "tell", "restart"
	for _, test := range []struct {
		name                      string
		answers                   []answer
		loaded, suspended, paused bool
		want                      string
	}{
		{name: "15 s of silence", answers: []answer{silent}, want: restart},
		{name: "an answer after 14 s", answers: []answer{late}, want: nothing},
		{name: "late answers for a minute", answers: repeat(late, 5), want: tell},
		{name: "errors for 12 s", answers: repeat(failing, 5), want: nothing},
		{name: "errors for 15 s", answers: repeat(failing, 6), want: restart},
		{name: "errors with one answer among them", answers: append(append(repeat(failing, 5), well), repeat(failing, 5)...), want: nothing},
		{name: "no request can be sent for ten minutes", answers: repeat(cutOff, 200), want: tell},
		{name: "dead once", answers: []answer{dead}, want: nothing},
		{name: "dead twice", answers: []answer{dead, dead}, want: restart},
		{name: "dead on a loaded machine", answers: []answer{dead, dead}, loaded: true, want: restart},
		{name: "OpenAlice's own restart", answers: append([]answer{dead}, repeat(starting, 8)...), want: nothing},
		{name: "a slow login to its brokers", answers: append(repeat(starting, 5), repeat(loading, 15)...), want: nothing},
		{name: "a start that never ends", answers: repeat(loading, 21), want: restart},
		{name: "silence on a loaded machine", answers: []answer{silent}, loaded: true, want: tell},
		{name: "two minutes of that", answers: repeat(silent, 7), loaded: true, want: restart},
		{name: "a suspended process on a loaded machine", answers: []answer{silent}, loaded: true, suspended: true, want: restart},
		{name: "silence over our own pause", answers: []answer{silent}, paused: true, want: nothing},
		{name: "a pause at every check", answers: repeat(silent, 5), paused: true, want: tell},
		{name: "never ready, in changing ways", answers: alternate(starting, loading, 41), want: tell},
	} {
		t.Run(test.name, func(t *testing.T) {
			var v vitals
			now, got := time.Unix(1e9, 0), nothing
			for i, a := range test.answers {
				if got == restart {
					t.Fatalf("it was restarted at check %d", i)
				}
				part := lifecycle.Part{Sign: a.sign, AskedAt: now, Process: proc.Process{Suspended: test.suspended}}
				now = now.Add(time.Duration(a.seconds) * time.Second)
				at := moment{now: now, loaded: test.loaded}
				if test.paused {
					at.pausedAt = now.Add(-time.Second)
				}
				switch found := v.judge(lifecycle.Checkup{UTA: part}, at).uta; {
				case found.restart:
					got = restart
				case found.isFault():
					got = tell
				}
				now = now.Add(checkInterval)
			}
			if got != test.want {
				t.Fatalf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestTheWaitForAFrozenConnectorIsNotHeldAgainstUTA(t *testing.T) {
	asked := time.Unix(1e9, 0)
	for _, sign := range []lifecycle.Sign{lifecycle.Dead, lifecycle.Silent} {
		checkup := lifecycle.Checkup{
			UTA:       lifecycle.Part{Sign: sign, AskedAt: asked, EndedAt: asked.Add(time.Millisecond)},
			Connector: lifecycle.Part{Sign: lifecycle.Silent, AskedAt: asked, EndedAt: asked.Add(frozenAfter)},
		}
		if found := new(vitals).judge(checkup, moment{now: asked.Add(frozenAfter)}); found.uta.isFault() || !found.connector.restart {
			t.Errorf("found %+v", found)
		}
	}
}

func TestAccountsThatCannotBeReadAreToldOfUnlessALoginIsAskedFor(t *testing.T) {
	began := time.Unix(1e9, 0)
	for mode, want := range map[api.TradingMode]bool{api.TradingPro: true, api.TradingUnknown: false} {
		var accounts accountWatch
		reading := api.Trading{Mode: mode, State: api.TradingStateUnknown}
		early, _ := accounts.judge(reading, began)
		late, well := accounts.judge(reading, began.Add(unreadGrace))
		if early != nil || (late != nil) != want || well {
			t.Errorf("in %s: at first %+v, and then %+v", mode, early, late)
		}
	}
}

func alternate(a, b answer, times int) (answers []answer) {
	for range times {
		answers = append(answers, a, b)
	}
	return answers
}

func TestAPauseIsNoticed(t *testing.T) {
	began := time.Unix(1e9, 0)
	for gap, want := range map[time.Duration]bool{time.Second: false, 10 * time.Second: true, -time.Hour: true} {
		detector := pauseDetector{lastTick: began}
		if got := !detector.tick(began.Add(gap)).IsZero(); got != want {
			t.Errorf("a tick after %s was a pause: %t", gap, got)
		}
	}
}

func TestRestartsBackOffAndTheBudgetRefills(t *testing.T) {
	var b budget
	now := time.Unix(1e9, 0)
	for before := time.Duration(-1); !b.isSpent(); b.spend(now) {
		if b.delay() <= before {
			t.Fatalf("restart %d waits %s, after %s", b.spent, b.delay(), before)
		}
		before = b.delay()
	}
	b.noteHealthy(now)
	if b.delay() != slowRetry || !b.isLooping(now) {
		t.Fatalf("a spent budget waits %s", b.delay())
	}
	b.noteHealthy(now.Add(loopEndsAfter))
	if b.isLooping(now.Add(loopEndsAfter)) || b.delay() != slowRetry {
		t.Fatal("a short calm must end the loop, and not refill the budget")
	}
	b.noteHealthy(now.Add(refillAfter))
	if b.delay() != 0 {
		t.Fatalf("after a long calm it waits %s", b.delay())
	}
}
