// Package feed shares a value that changes with any number of readers. A slow
// reader skips to the newest value, and never holds up the writer.
package feed

import (
	"context"
	"iter"
	"sync"
)

// Reader is a Feed for those who may not change it.
type Reader[T any] interface {
	Get() T
	Next() (T, <-chan struct{})
	Values(ctx context.Context) iter.Seq[T]
}

// Feed holds the newest value. The zero Feed holds the zero value. Readers get
// shallow copies, so a writer replaces a slice rather than change it in place.
type Feed[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{}
}

// Get is the value now.
func (f *Feed[T]) Get() T {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.value
}

// Next is the value now, and a channel that is closed at the next Update.
func (f *Feed[T]) Next() (T, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	return f.value, f.changed
}

// Update changes the value, one caller at a time. change must not use the Feed.
func (f *Feed[T]) Update(change func(*T)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.value)
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// Values yields the value at once and after each change, until ctx ends.
func (f *Feed[T]) Values(ctx context.Context) iter.Seq[T] {
	return func(yield func(T) bool) {
		for ctx.Err() == nil {
			value, changed := f.Next()
			if !yield(value) {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}
