// Package scratch makes directories for tests that t.TempDir does not suit.
package scratch

import (
	"os"
	"testing"
)

// SocketDir lasts until the test ends, and is short enough for a Unix socket, which t.TempDir may not be.
func SocketDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("/tmp", "sock")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	return dir
}
