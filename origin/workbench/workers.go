package workbench

import (
	"context"
	"sync"
)

// workers runs whatever may wait, away from the goroutine that owns the screen.
type workers struct {
	life    context.Context
	dismiss context.CancelFunc
	running sync.WaitGroup
	results chan func()
	// busy counts the work that the user is waiting for. Polling is not among it.
	busy int
	// rescue restores the terminal, so that a worker's panic can be read.
	rescue func()
}

func newWorkers(ctx context.Context, rescue func()) *workers {
	c := &workers{results: make(chan func(), 64), rescue: rescue}
	c.life, c.dismiss = context.WithCancel(ctx)
	return c
}

// spawn runs work, which must end with life.
func (c *workers) spawn(work func()) {
	c.running.Go(func() {
		finished := false
		defer func() {
			if !finished {
				c.rescue()
			}
		}()
		work()
		finished = true
	})
}

// post has the screen's goroutine run result. It is for workers.
func (c *workers) post(result func()) {
	select {
	case c.results <- result:
	case <-c.life.Done():
	}
}

// request runs work for the user, and then gives its result to done on the screen's goroutine.
func request[T any](ctx context.Context, c *workers, work func(context.Context) (T, error), done func(T, error)) {
	c.busy++
	c.spawn(func() {
		result, err := work(ctx)
		c.post(func() {
			if c.busy--; ctx.Err() == nil {
				done(result, err)
			}
		})
	})
}

// perform is request for work that has no result.
func (c *workers) perform(work func(context.Context) error, done func(error)) {
	request(c.life, c, func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) }, func(_ struct{}, err error) { done(err) })
}
