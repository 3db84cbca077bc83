package supervisor

import (
	"cmp"
	"time"
)

const (
	// slowRetry is the pause between restarts once the budget is spent.
	slowRetry = 3 * time.Minute
	// loopEndsAfter is how long a part must stay healthy to be out of its crash loop, and refillAfter to have its whole budget again.
	loopEndsAfter = 2 * time.Minute
	refillAfter   = 10 * time.Minute
)

// restartDelays are the pauses before the restarts that a budget holds.
func restartDelays() []time.Duration {
	return []time.Duration{0, time.Second, 3 * time.Second, 10 * time.Second, 20 * time.Second, 40 * time.Second}
}

// budget spaces out the restarts of one thing, each of which logs in to the brokers again. Its zero value is a whole budget.
type budget struct {
	spent        int
	lastAt       time.Time
	healthySince time.Time
}

func (b *budget) isSpent() bool { return b.spent >= len(restartDelays()) }

// delay is the pause before the next restart.
func (b *budget) delay() time.Duration {
	if b.isSpent() {
		return slowRetry
	}
	return restartDelays()[b.spent]
}

func (b *budget) spend(now time.Time) { *b = budget{spent: b.spent + 1, lastAt: now} }

func (b *budget) noteFault() { b.healthySince = time.Time{} }

func (b *budget) noteHealthy(now time.Time) {
	b.healthySince = cmp.Or(b.healthySince, now)
	if now.Sub(b.healthySince) >= refillAfter {
		b.spent = 0
	}
}

// isLooping reports whether the budget is spent, and the thing has not been healthy for long since.
func (b *budget) isLooping(now time.Time) bool {
	return b.isSpent() && (b.healthySince.IsZero() || now.Sub(b.healthySince) < loopEndsAfter)
}
