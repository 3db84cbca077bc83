package tunnel

import (
	"cmp"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Timing holds the intervals and deadlines. A zero field takes its default.
type Timing struct {
	// Interval is the pause between checks of an open forward.
	Interval time.Duration
	// Check bounds each question of a check.
	Check time.Duration
	// Ping is how long a link has to answer after a sleep, or when the user asks.
	Ping time.Duration
	// FirstRetry and LongestRetry are the ends of the backoff between redials.
	FirstRetry, LongestRetry time.Duration
	// Refused is the pause after a login was refused.
	Refused time.Duration
	// Nudge is the shortest pause that a browser's asking can make.
	Nudge time.Duration
	// Absence is how long a Runtime must stay absent to end the attachment. A restart passes through absence.
	Absence time.Duration
	// Hold is how long into an outage a request waits for it to pass.
	Hold time.Duration
	// WakeTick is how often Clock, the wall clock, is read to notice a sleep.
	WakeTick time.Duration
	Clock    func() time.Time
}

func (t Timing) withDefaults() Timing {
	t.Interval = cmp.Or(t.Interval, 3*time.Second)
	t.Check = cmp.Or(t.Check, 4*time.Second)
	t.Ping = cmp.Or(t.Ping, 1500*time.Millisecond)
	t.FirstRetry = cmp.Or(t.FirstRetry, 200*time.Millisecond)
	t.LongestRetry = cmp.Or(t.LongestRetry, 15*time.Second)
	t.Refused = cmp.Or(t.Refused, 2*time.Minute)
	t.Nudge = cmp.Or(t.Nudge, 500*time.Millisecond)
	t.Absence = cmp.Or(t.Absence, 5*time.Second)
	t.Hold = cmp.Or(t.Hold, 2*time.Second)
	t.WakeTick = cmp.Or(t.WakeTick, time.Second)
	if t.Clock == nil {
		t.Clock = time.Now
	}
	return t
}

// redials grow slowly, so that the wait after an outage is about a sixth of its length.
func (t Timing) redials() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(t.FirstRetry),
		backoff.WithMultiplier(1.2),
		backoff.WithRandomizationFactor(0.2),
		backoff.WithMaxInterval(t.LongestRetry),
		backoff.WithMaxElapsedTime(0),
	)
}
