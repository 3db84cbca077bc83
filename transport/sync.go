package transport

import (
	"context"
	"sync"
	"time"
)

// semaphore admits as many holders as its capacity.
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
	mutex   sync.Mutex
	waiting bool
	running sync.WaitGroup
}

// run may race with wait. Work that starts later finds the connection closed and ends at once.
func (g *goroutineGroup) run(work func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.waiting {
		go work()
		return
	}
	g.running.Go(work)
}

func (g *goroutineGroup) wait() {
	g.mutex.Lock()
	g.waiting = true
	g.mutex.Unlock()
	g.running.Wait()
}

// deadline cancels a context when a step takes too long. Unlike a context's own deadline, it can be restarted for the next
// step, and paused while the user is asked something.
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
	d.limit = limit
	if d.pauses == 0 {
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
		d.pauses--
		if d.pauses == 0 {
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
