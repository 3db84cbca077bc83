package desired

import (
	"io/fs"
	"testing"
	"time"

	"alicectl/agent/api"
)

func TestDecide(t *testing.T) {
	var (
		active     = State{}
		stayDown   = State{StayDown: true}
		retired    = State{RetiredBy: "a setting"}
		noConfig   = State{ConfigErr: fs.ErrInvalid}
		lostEnv    = State{ConfigErr: fs.ErrInvalid, HadEnv: true}
		lostRetire = State{ConfigErr: fs.ErrInvalid, WasRetired: true}
		unretired  = State{WasRetired: true, HadEnv: true}

		absent    = Observed{Class: api.ClassAbsent}
		running   = Observed{Class: api.ClassRunning, StartedByCLI: true}
		builtin   = Observed{Class: api.ClassRunning, StartedByCLI: true, OtherProduct: true}
		desktop   = Observed{Class: api.ClassRunning}
		unhealthy = Observed{Class: api.ClassUnhealthy, StartedByCLI: true}
		orphaned  = Observed{Class: api.ClassOwnedElsewhere, Orphans: true}
		starting  = Observed{Class: api.ClassStarting, StartedByCLI: true, Uptime: time.Minute}
		stuck     = Observed{Class: api.ClassStarting, StartedByCLI: true, Uptime: 2 * time.Minute}
		stopping  = Observed{Class: api.ClassStopping, StartedByCLI: true}

		up        = Request{Command: Up}
		takeover  = Request{Command: Up, Takeover: true}
		restart   = Request{Command: Restart}
		rollout   = Request{Command: Restart, OnlyIfActive: true}
		down      = Request{Command: Down}
		supervise = Request{Command: Supervise}
		mend      = Request{Command: Mend}
	)
	for _, test := range []struct {
		name    string
		state   State
		seen    Observed
		request Request
		want    Step
	}{
		{"a supervisor replaces a hung Runtime", active, unhealthy, mend, Replace},
		{"but not one that down is stopping", stayDown, unhealthy, mend, StayDown},
		{"nor a retired one", retired, unhealthy, mend, RefuseForbidden},
		{"nor one that a backup holds", State{Hold: &Hold{}}, unhealthy, mend, Wait},
		{"up starts a stopped project", active, absent, up, Start},
		{"up leaves a running one", active, running, up, Keep},
		{"so does a takeover", active, running, takeover, Keep},
		{"up does not call another product already running", active, builtin, up, RefuseOwned},
		{"up leaves the desktop app alone", active, desktop, up, RefuseOwned},
		{"a takeover replaces it", active, desktop, takeover, Replace},
		{"up does not replace an unhealthy Runtime", active, unhealthy, up, RefuseOwned},
		{"up does not end orphans", active, orphaned, up, RefuseOwned},
		{"a takeover does", active, orphaned, takeover, Replace},
		{"up waits for a start", active, stuck, up, Wait},
		{"up waits for a stop", active, stopping, up, Wait},
		{"a takeover waits for a young start", active, starting, takeover, Wait},
		{"but not for a stuck one", active, stuck, takeover, Replace},
		{"nor for a stop", active, stopping, takeover, Replace},
		{"up overrules an earlier down", stayDown, absent, up, Start},

		{"restart replaces", active, running, restart, Replace},
		{"restart starts a stopped project", active, absent, restart, Start},
		{"a rollout does not", active, absent, rollout, RefuseStopped},

		{"a service starts its project", active, absent, supervise, Start},
		{"a service adopts a healthy Runtime", active, running, supervise, Keep},
		{"a service replaces orphans", active, orphaned, supervise, Replace},
		{"a service leaves the desktop app alone", active, desktop, supervise, RefuseOwned},
		{"a service respects down", stayDown, absent, supervise, StayDown},

		{"a retired project is not started", retired, absent, up, RefuseForbidden},
		{"nor taken over", retired, orphaned, takeover, RefuseForbidden},
		{"nor restarted", retired, running, restart, RefuseForbidden},
		{"nor started by its service", retired, absent, supervise, RefuseForbidden},
		{"a broken configuration alone forbids nothing", noConfig, absent, up, Start},
		{"unless it held env settings", lostEnv, absent, up, RefuseForbidden},
		{"or a retirement", lostRetire, absent, up, RefuseForbidden},
		{"a configuration that can be read outranks the copy", unretired, absent, up, Start},

		{"down stops even a retired project", retired, running, down, Stop},
		{"down stops orphans", lostEnv, orphaned, down, Stop},
		{"down of a stopped project does nothing", active, absent, down, Keep},
	} {
		if got := Decide(test.state, test.seen, test.request); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
