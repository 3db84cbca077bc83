package testuser

import (
	"os"
	"time"
)

// coverDir is where the programs write their coverage counters. It is "" unless `make cover` runs the tests.
// GOCOVERDIR cannot carry it, since go test points that at a directory which it deletes.
func coverDir() string { return os.Getenv("ALICECTL_TEST_COVERDIR") }

// cleanupGrace is how long the processes that a test leaves have to exit. One that is killed writes no counters.
func cleanupGrace() time.Duration {
	if coverDir() == "" {
		return 0
	}
	return 2 * time.Second
}
