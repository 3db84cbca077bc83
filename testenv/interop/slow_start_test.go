//go:build linux

package interop

import (
	"context"
	"syscall"
	"testing"
	"time"

	"alicectl/probe"
)

// OpenAlice's Guardian gives up on Alice after 60 s, which a first start on a small server can take.
func TestAnAliceThatIsReadyLateCountsAsRunning(t *testing.T) {
	w := newReleaseWorld(t)
	lab := w.createProject("local", w.Home, "lab")
	status := func(field string) string { return lab.must("status", "--json").Field("result.status." + field) }
	up := w.Start("up", "--project", "lab", "--wait", "240")
	w.Until("Alice has begun", func() bool { return len(w.running(aliceRole())) == 1 })
	alice := w.running(aliceRole())[0]
	w.Signal(alice, syscall.SIGSTOP)
	waiting, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if probe.Until(waiting, func() bool { return status("components.alice") == "offline" }) != nil {
		t.Fatal("the Guardian has not given up")
	}
	w.Equal("the class of a Runtime whose Alice does not listen yet", status("class"), "starting")

	w.Signal(alice, syscall.SIGCONT)
	if result := up.Finish(); result.Status != 0 {
		t.Fatalf("up failed: %s", result.Stderr)
	}
	w.Equal("the class", status("class"), "running")
	w.Equal("the mode", status("trading.mode"), "lite")
	w.Signal(alice, syscall.SIGSTOP)
	w.Equal("the class once she hangs", status("class"), "unhealthy")
	w.Signal(alice, syscall.SIGCONT)
	lab.must("down")
}
