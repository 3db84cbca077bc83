package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// stage stands in for a test, so that the tests' machines and their cleaning up serve the demo too.
type stage struct {
	// dir is scratch space, and next is the name in it that TempDir gives.
	dir, next string
	cleanups  []func()
	failed    bool
}

func (*stage) Helper() {}

func (s *stage) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "demo: "+format+"\n", args...)
	s.failed = true
	runtime.Goexit()
}

func (s *stage) Skipf(format string, args ...any) { s.Fatalf(format, args...) }

func (s *stage) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *stage) TempDir() string { return filepath.Join(s.dir, s.next) }

func (s *stage) must(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

// strike runs the cleanups, last first. They are deferred, so one that fails keeps no other from running.
func (s *stage) strike() {
	for _, cleanup := range s.cleanups {
		defer cleanup()
	}
}
