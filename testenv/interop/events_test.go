//go:build linux

package interop

import (
	"strings"
	"syscall"
	"testing"
)

func TestTheHistoryTellsWhatHappenedToARealRuntime(t *testing.T) {
	w := newReleaseWorld(t)
	p := w.createProject("local", w.Home, "live")
	status := func(field string) string { return p.run("status", "--json").Field("result.status." + field) }
	wantEvents := func(want ...string) {
		t.Helper()
		history := p.must("history", "--since", "1h", "--json")
		w.Equal("the events in "+history.Stdout, history.Field("result.changes.#.event"), `["`+strings.Join(want, `","`)+`"]`)
	}
	p.must("up")
	p.turnTradingOn()
	w.Until("the Guardian has seen UTA", func() bool { return status("components.uta") == "ready" })

	w.Signal(p.process(utaRole()), syscall.SIGKILL)
	w.Until("the Guardian has lost UTA", func() bool { return status("components.uta") == "offline" })
	wantEvents("mode-change", "outage")
	p.must("up")
	w.Until("the Guardian has UTA back", func() bool { return status("components.uta") == "ready" })

	w.Signal(p.process(aliceRole()), syscall.SIGKILL)
	w.Until("the Runtime is gone", func() bool { return status("class") == "absent" })
	w.want(p.run("status", "--json"), "result.status.crash.cause", "Alice was killed by SIGKILL", "result.status.trading.state", "down")
	w.Contains(p.run("doctor").Stdout, "[FAIL] runtime.last-run: the project crashed at ")
	logs := p.must("logs", "--level", "error", "--since", "1h")
	w.Contains(logs.Stdout, "UTA exited unexpectedly", "Alice exited unexpectedly")
	w.Contains(logs.Stderr, "the log gives no time for")

	// Nothing of ours has recorded the crash when OpenAlice's own CLI clears its locks.
	p.theirs("up", "--project", p.key)
	w.Until("UTA is ready", func() bool { return status("components.uta") == "ready" })
	p.theirs("down", "--project", p.key)
	w.want(p.run("status", "--json"), "result.status.crash", "", "result.status.trading.state", "off")
	night := []string{"mode-change", "outage", "outage-end", "crash", "outage-end", "shutdown"}
	wantEvents(night...)
	p.must("down")
	wantEvents(night...)
	t.Log(p.must("history").Stdout)
}
