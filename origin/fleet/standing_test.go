package fleet

import (
	"slices"
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/probe/health"
)

func runningFacts(now time.Time) Facts {
	facts := Facts{ReadAt: now.Add(-2 * time.Second), Health: health.Healthy, MachineName: "box", MachineState: health.Online}
	facts.Project.Status = api.Status{
		Class: api.ClassRunning, Owner: &api.Owner{Surface: api.SurfaceCLI},
		Endpoints: api.Endpoints{Web: api.LoopbackURL(4000)}, UptimeSeconds: new(int64(59)),
		Trading: &api.Trading{Mode: api.TradingPro, State: api.TradingReady},
	}
	return facts
}

func TestStanding(t *testing.T) {
	const stops = "restart stop force-restart force-stop"
	now := time.Unix(1e9, 0)
	failure := fault.Errorf(fault.CodeFailed, "it broke")
	stopped := api.Status{Class: api.ClassAbsent}
	for _, c := range []struct {
		name string
		edit func(*Facts)
		// shown is the word, the health, the uptime and the detail.
		shown   string
		stale   bool
		allowed string
		// refusal is one action, and why it is not allowed.
		refusal string
	}{
		{"running", func(*Facts) {}, "running|healthy|1m|", false, "open " + stops, "start: its state is running"},
		{"stopped", func(f *Facts) { f.Project.Status = stopped }, "stopped|||", false, "start", "stop: it is not running"},
		{"retired", func(f *Facts) { f.Project.Status, f.Project.Retired = stopped, true }, "retired|||", false, "", "start: it is retired"},
		{
			"retired but running", func(f *Facts) { f.Project.Retired = true },
			"running|healthy|1m|", false, "open stop force-stop", "restart: it is retired",
		},
		{
			"frozen", func(f *Facts) {
				f.Project.Status, f.Health = api.Status{Class: api.ClassUnhealthy, Detail: "suspended"}, health.Degraded
			},
			"unhealthy|degraded||suspended", false, stops + " takeover", "open: its state is unhealthy",
		},
		{
			"the desktop app's", func(f *Facts) {
				f.Project.Status.Class, f.Project.Status.Owner.Surface = api.ClassOwnedElsewhere, "desktop"
			},
			"owned elsewhere||1m|", false, "takeover", "force-stop: it belongs to desktop; stop it where it was started",
		},
		{"unsafe to trade with", func(f *Facts) { f.Project.Fault = failure }, "error||1m|it broke", false, stops, "open: its state is error"},
		{
			"failing our own check", func(f *Facts) { f.CheckFailure = failure },
			"unhealthy||1m|it broke", false, stops + " takeover", "open: its state is unhealthy",
		},
		{
			"without a Web UI", func(f *Facts) { f.Project.Status.Endpoints.Web = "" },
			"running|healthy|1m|", false, stops, "open: it has no Web UI on its machine's loopback",
		},
		{"of a class that we do not know", func(f *Facts) { f.Project.Status.Class = "<b>" }, "unknown||1m|", false, stops, "start: its state is unknown"},
		{
			"read just in time", func(f *Facts) { f.ReadAt = now.Add(-StaleAfter) },
			"running|healthy|1m|", false, "open " + stops, "takeover: its state is running",
		},
		{"read too long ago", func(f *Facts) { f.ReadAt = now.Add(-StaleAfter - 1) }, "unknown|||", true, "", "stop: box is silent"},
		{
			"on a machine that is offline", func(f *Facts) { f.MachineState, f.Health = health.Offline, health.Unreachable },
			"unknown|unreachable||", true, "", "force-stop: box is offline",
		},
		{"changed since it was read", func(f *Facts) { f.Outdated = true }, "checking|||", true, stops, "open: its state is checking"},
		{"being restarted", func(f *Facts) { f.UnderWay = health.Restarting }, "restarting||1m|", false, "force-stop", "stop: it is restarting"},
	} {
		t.Run(c.name, func(t *testing.T) {
			facts := runningFacts(now)
			c.edit(&facts)
			s := StandingOf(facts, now)
			if shown := strings.Join([]string{s.State.Word(), string(s.Health), s.Uptime, s.Detail}, "|"); shown != c.shown {
				t.Errorf("it is shown as %q, want %q", shown, c.shown)
			}
			if s.Stale != c.stale || s.Age != now.Sub(facts.ReadAt) {
				t.Errorf("stale is %v at the age of %s", s.Stale, s.Age)
			}
			var allowed []string
			for _, action := range []Action{ActionOpen, ActionStart, ActionRestart, ActionStop, ActionForceRestart, ActionForceStop, ActionTakeOver} {
				if s.Allows(action) {
					allowed = append(allowed, string(action))
				}
			}
			if !slices.Equal(allowed, strings.Fields(c.allowed)) {
				t.Errorf("it allows %q, want %q", allowed, c.allowed)
			}
			action, want, _ := strings.Cut(c.refusal, ": ")
			if got := s.Refusal(Action(action)); got != want {
				t.Errorf("%s is refused with %q, want %q", action, got, want)
			}
		})
	}
}

func TestAnActionWithoutARuleIsNotAllowed(t *testing.T) {
	if StandingOf(runningFacts(time.Now()), time.Now()).Allows("upgrade") || (Standing{}).Allows(ActionStop) {
		t.Error("an action was allowed by default")
	}
}

func TestDurationText(t *testing.T) {
	for duration, want := range map[time.Duration]string{
		0: "0s", 59 * time.Second: "59s", time.Minute: "1m", 123 * time.Minute: "2h 3m", 49*time.Hour + time.Minute: "2d 1h",
	} {
		if got := DurationText(duration); got != want {
			t.Errorf("%s reads %q, want %q", duration, got, want)
		}
	}
}
