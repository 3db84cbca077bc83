package workbench

import (
	"context"
	"sync"
)

// workers runs anything that may block, away from the goroutine that owns the screen.
type workers struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	results chan func()
	// busy counts the requests that the user is waiting for. Polling does not count.
	busy int
	// onPanic restores the terminal, so that a worker's panic can be read.
	onPanic func()
}

func newWorkers(ctx context.Context, onPanic func()) *workers {
	w := &workers{results: make(chan func(), 64), onPanic: onPanic}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w
}

// spawn runs work, which must return when w.ctx ends.
func (w *workers) spawn(work func()) {
	w.running.Go(func() {
		finished := false
		defer func() {
			if !finished {
				w.onPanic()
			}
		}()
		work()
		finished = true
	})
}

// post is how a worker has the screen's goroutine run a function.
func (w *workers) post(result func()) {
	select {
	case w.results <- result:
	case <-w.ctx.Done():
	}
}

// request runs work in a worker, and then done on the screen's goroutine, unless ctx has ended.
func request[T any](ctx context.Context, w *workers, work func(context.Context) (T, error), done func(T, error)) {
	w.busy++
	w.spawn(func() {
		result, err := work(ctx)
		w.post(func() {
			w.busy--
			if ctx.Err() == nil {
				done(result, err)
			}
		})
	})
}

// perform is request for work that has no result.
func (w *workers) perform(work func(context.Context) error, done func(error)) {
	withResult := func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) }
	request(w.ctx, w, withResult, func(_ struct{}, err error) { done(err) })
}
