// Package probe holds bounded, read-only checks: whether a Web endpoint is
// well, whether a port is free, and the wait for such a check to pass.
package probe

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Until calls done until it reports true or ctx ends. The pauses begin short,
// so that what is quick is noticed quickly, and grow to 50 ms. After half a minute they grow on, to
// a second, or on a slow machine the checks would starve what they wait for.
func Until(ctx context.Context, done func() bool) error {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(2*time.Millisecond),
		backoff.WithMultiplier(1.2),
		backoff.WithMaxInterval(50*time.Millisecond),
		backoff.WithMaxElapsedTime(0),
	)
	for !done() {
		pause := max(pauses.NextBackOff(), min((pauses.GetElapsedTime()-30*time.Second)/50, time.Second))
		if err := Pause(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// Pause waits for d, or returns the cause of ctx's end.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
