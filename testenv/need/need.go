// Package need lets a test ask for what a developer's machine may lack. The
// test is skipped there, and fails where CI=true, so that CI skips nothing.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TB is the part of testing.TB that is needed here.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Program returns the path of a program, or ends the test.
func Program(tb TB, name string) string {
	tb.Helper()
	path := Find(name)
	if path == "" {
		Missing(tb, name)
	}
	return path
}

// Time skips a slow test under -short: one that drives a browser, or takes ten seconds or so. CI runs it.
func Time(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("this test is slow; make test-all runs it")
	}
}

// Missing ends a test that cannot run without something.
func Missing(tb TB, what string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("CI must have %s", what)
	}
	tb.Skipf("this test needs %s", what)
}

// Find returns the absolute path of a program, or "". It also looks where
// systems keep programs that are not on an ordinary user's PATH.
func Find(name string) string {
	for _, dir := range []string{
		"", "/usr/sbin", "/usr/local/sbin", "/usr/lib/openssh", "/usr/libexec/openssh", "/usr/libexec", "/usr/lib/ssh",
	} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}
