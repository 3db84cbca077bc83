package fleet

import (
	"fmt"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/probe/health"
)

func TestOnlyTradingThatIsFineIsHealthyOrGreen(t *testing.T) {
	now := time.Unix(1e9, 0)
	problem := fault.Errorf(fault.CodeTwoCopies, "a copy runs")
	trades := func(mode api.TradingMode, state api.TradingState) func(*Facts) {
		return func(f *Facts) { f.Project.Status.Trading = &api.Trading{Mode: mode, State: state} }
	}
	for name, c := range map[string]struct {
		edit func(*Facts)
		// want is the tone, the health, the trading, and whether UTA can be started.
		want string
	}{
		"ready":          {trades("readonly", "ready"), "good|healthy|ready in readonly|false"},
		"off":            {trades("lite", "off"), "good|healthy|off in lite|false"},
		"degraded":       {trades("pro", "degraded"), "warn|degraded|degraded in pro|false"},
		"down":           {trades("pro", "down"), "bad|degraded|down in pro|true"},
		"unknown":        {trades("unknown", "unknown"), "warn|degraded|unknown|false"},
		"in other words": {trades("<!channel>", "\x1b[32mfine"), "warn|degraded|unknown|false"},
		"not reported":   {func(f *Facts) { f.Project.Status.Trading = nil }, "warn|degraded|unknown|false"},
		"read long ago":  {func(f *Facts) { f.ReadAt = now.Add(-time.Hour) }, "warn||unknown|false"},
		"failing checks": {func(f *Facts) { f.CheckFailure = problem }, "bad||unknown|false"},
		"twice":          {func(f *Facts) { f.Clash = origin.Clash{Certain: true, Problem: problem} }, "bad|degraded|twice in pro|false"},
		"perhaps twice":  {func(f *Facts) { f.Clash = origin.Clash{Problem: problem} }, "warn|healthy|ready in pro|false"},
	} {
		facts := runningFacts(now)
		c.edit(&facts)
		s := StandingOf(facts, now)
		if got := fmt.Sprintf("%s|%s|%s|%t", s.Tone(), s.Health, s.Trading, s.Allows(ActionStartUTA)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAChangeOfModeOrTradingIsAChange(t *testing.T) {
	machine := Machine{}.after(answering("lab", api.ClassRunning, 1), time.Now())
	for _, step := range []struct {
		trading api.Trading
		want    health.Condition
	}{
		{api.Trading{Mode: "readonly", State: "ready"}, health.Condition{Health: "healthy", Mode: "readonly", Trading: "ready"}},
		{api.Trading{Mode: "readonly", State: "degraded"}, health.Condition{Health: "degraded", Mode: "readonly", Trading: "degraded"}},
		{api.Trading{Mode: "readonly", State: "down"}, health.Condition{Health: "degraded", Mode: "readonly", Trading: "down"}},
	} {
		reading := answering("lab", api.ClassRunning, 1)
		reading.Inventory.Projects[0].Status.Trading = &step.trading
		next := machine.after(reading, time.Now())
		step.want.State = health.Running
		if changes := changesBetween(machine, next); len(changes) != 1 || changes[0].Condition != step.want {
			t.Errorf("the changes are %+v, want one to %+v", changes, step.want)
		}
		machine = next
	}
}
