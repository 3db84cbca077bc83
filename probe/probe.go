// Package probe holds bounded, read-only checks: whether a Web endpoint is
// well, whether a port is free, and the wait for such a check to pass.
package probe

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Until calls done until it reports true or ctx ends. The pauses begin short,
// so that what is quick is noticed quickly, and grow to 50 ms.
func Until(ctx context.Context, done func() bool) error {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(2*time.Millisecond),
		backoff.WithMultiplier(1.2),
		backoff.WithMaxInterval(50*time.Millisecond),
		backoff.WithMaxElapsedTime(0),
	)
	for !done() {
		if err := Pause(ctx, pauses.NextBackOff()); err != nil {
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
