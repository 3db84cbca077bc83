package supervisor

import (
	"context"
	"sync"
	"time"

	"alicectl/probe"
)

const (
	pauseTick = time.Second
	// longestTick is the most that a tick takes on a machine that is awake, whose clock is steady, and that has time for us.
	longestTick = 3 * time.Second
)

// pauseDetector notices when this process has not been running: a sleep, a frozen virtual
// machine, a clock that was set, or a heavy load. A request that timed out over such a pause proves nothing.
type pauseDetector struct {
	mu                  sync.Mutex
	lastTick, lastPause time.Time
}

func newPauseDetector() *pauseDetector { return &pauseDetector{lastTick: time.Now()} }

func (d *pauseDetector) run(ctx context.Context) {
	for probe.Pause(ctx, pauseTick) == nil {
		d.last()
	}
}

// last is the end of the latest pause, or zero. It looks for itself, since after a pause its caller may run before the next tick.
func (d *pauseDetector) last() time.Time { return d.tick(time.Now()) }

func (d *pauseDetector) tick(now time.Time) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Only the wall clock runs during a sleep.
	if max(now.Sub(d.lastTick), now.Round(0).Sub(d.lastTick.Round(0)).Abs()) > longestTick {
		d.lastPause = now
	}
	d.lastTick = now
	return d.lastPause
}
