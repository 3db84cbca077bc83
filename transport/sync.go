package transport

import (
	"context"
	"sync"
	"time"
)

// semaphore has as many places as its capacity.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s semaphore) release() { <-s }

// goroutineGroup owns the goroutines of a connection, all of which end when it does.
type goroutineGroup struct {
	mutex     sync.Mutex
	dismissed bool
	members   sync.WaitGroup
}

// run may race with wait. Work that starts later finds the connection closed and ends at once.
func (c *goroutineGroup) run(work func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.dismissed {
		go work()
		return
	}
	c.members.Go(work)
}

func (c *goroutineGroup) wait() {
	c.mutex.Lock()
	c.dismissed = true
	c.mutex.Unlock()
	c.members.Wait()
}

// deadline cancels a context when a step takes too long. Unlike a context's
// own, it can begin again for the next step and stand still for the user.
type deadline struct {
	mutex  sync.Mutex
	limit  time.Duration
	timer  *time.Timer
	pauses int
	cancel context.CancelCauseFunc
}

func withDeadline(ctx context.Context, limit time.Duration, expired func(time.Duration) error) (context.Context, *deadline) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := &deadline{limit: limit, cancel: cancel}
	d.timer = time.AfterFunc(limit, func() {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		cancel(expired(d.limit))
	})
	return ctx, d
}

// allow begins a step with a limit of its own.
func (d *deadline) allow(limit time.Duration) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.limit = limit; d.pauses == 0 {
		d.timer.Reset(limit)
	}
}

// pause stops the clock. Resuming gives the step its whole time again.
func (d *deadline) pause() (resume func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.pauses++
	d.timer.Stop()
	return func() {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if d.pauses--; d.pauses == 0 {
			d.timer.Reset(d.limit)
		}
	}
}

// stop ends the clock and the context.
func (d *deadline) stop() {
	d.pause()
	d.cancel(nil)
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
