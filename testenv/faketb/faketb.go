// Package faketb stands in for a test, so that the tests' users and servers,
// and their cleaning up, can serve a program too.
package faketb

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

// TB is what a test user or a server needs of a test. Like a test, it belongs to the goroutine that it was given to.
type TB struct {
	cleanups []func()
	failure  error
}

// Run calls body and then the cleanups, last first. It returns what Fatalf was told.
func Run(body func(*TB)) error {
	tb, done := &TB{}, make(chan struct{})
	go func() { // Fatalf ends this goroutine
		defer close(done)
		defer tb.runCleanups()
		body(tb)
	}()
	<-done
	return tb.failure
}

// runCleanups defers the cleanups, so that one which fails keeps no other from running.
func (tb *TB) runCleanups() {
	for _, cleanup := range tb.cleanups {
		defer cleanup()
	}
}

// Helper does nothing, since a failure names no line.
func (*TB) Helper() {}

// Fatalf ends the run with a failure.
func (tb *TB) Fatalf(format string, args ...any) {
	tb.failure = errors.Join(tb.failure, fmt.Errorf(format, args...))
	runtime.Goexit()
}

// Skipf is Fatalf, since a program that cannot do its job has failed.
func (tb *TB) Skipf(format string, args ...any) { tb.Fatalf(format, args...) }

// Must is Fatalf for an error that is not nil.
func (tb *TB) Must(err error) {
	if err != nil {
		tb.Fatalf("%w", err)
	}
}

// Cleanup has a function called when the run has ended.
func (tb *TB) Cleanup(cleanup func()) { tb.cleanups = append(tb.cleanups, cleanup) }

// TempDir is a new directory that lasts as long as the run.
func (tb *TB) TempDir() string {
	dir, err := os.MkdirTemp("", "faketb")
	tb.Must(err)
	tb.Cleanup(func() { tb.Must(os.RemoveAll(dir)) })
	return dir
}
