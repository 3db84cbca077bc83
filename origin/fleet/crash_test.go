package fleet

import (
	"strings"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/probe/health"
)

func TestACrashedProjectSaysWhyAndCanBeStartedOrStopped(t *testing.T) {
	var project api.ProjectStatus
	project.Status = api.Status{
		Class: api.ClassAbsent, Crash: &api.RunEnd{At: time.Now(), Cause: "Alice was killed"},
		Trading: &api.Trading{Mode: api.TradingPro, State: api.TradingDown},
	}
	s := StandingNow(project)
	if s.State != health.Crashed || s.Tone() != health.ToneBad || !s.IsStopped() || !strings.HasSuffix(s.Detail, ": Alice was killed") {
		t.Errorf("got %+v", s)
	}
	for action, want := range map[Action]bool{ActionStart: true, ActionStop: true, ActionStartUTA: false, ActionOpen: false} {
		if s.Allows(action) != want {
			t.Errorf("%s: allowed is %t", action, !want)
		}
	}
}
