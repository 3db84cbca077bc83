// Package faketb stands in for a test, so that the tests' seats and machines,
// and their cleaning up, can serve a program too.
package faketb

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

// Stage is what a seat or a machine needs of a test. Like a test, it belongs to the goroutine that it was given to.
type Stage struct {
	cleanups []func()
	failure  error
}

// Run calls play and then the cleanups, last first. It returns what Fatalf was told.
func Run(play func(*Stage)) error {
	s, done := &Stage{}, make(chan struct{})
	go func() { // Fatalf ends this goroutine
		defer close(done)
		defer s.strike()
		play(s)
	}()
	<-done
	return s.failure
}

// strike defers the cleanups, so that one which fails keeps no other from running.
func (s *Stage) strike() {
	for _, cleanup := range s.cleanups {
		defer cleanup()
	}
}

// Helper does nothing, since a failure names no line.
func (*Stage) Helper() {}

// Fatalf ends the play with a failure.
func (s *Stage) Fatalf(format string, args ...any) {
	s.failure = errors.Join(s.failure, fmt.Errorf(format, args...))
	runtime.Goexit()
}

// Skipf is Fatalf, since a program that cannot do its job has failed.
func (s *Stage) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

// Must is Fatalf for an error that is not nil.
func (s *Stage) Must(err error) {
	if err != nil {
		s.Fatalf("%w", err)
	}
}

// Cleanup has a function called when the play has ended.
func (s *Stage) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

// TempDir is a new directory that lasts as long as the play.
func (s *Stage) TempDir() string {
	dir, err := os.MkdirTemp("", "stage")
	s.Must(err)
	s.Cleanup(func() { s.Must(os.RemoveAll(dir)) })
	return dir
}
