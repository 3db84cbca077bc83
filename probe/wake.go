package probe

import (
	"context"
	"time"
)

// sleepGap is a gap between two ticks that a busy machine does not explain.
const sleepGap = 5 * time.Second

// OnWake calls woke each time that this process is found to have been asleep,
// until ctx ends. Timers stand still while a laptop sleeps, and the wall clock,
// which now reads, does not.
func OnWake(ctx context.Context, tick time.Duration, now func() time.Time, woke func()) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := now().Round(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		before := last
		if last = now().Round(0); last.Sub(before) > tick+sleepGap {
			woke()
			last = now().Round(0) // the time that woke took is no sleep
		}
	}
}
