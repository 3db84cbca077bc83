package lifecycle

import (
	"os"
	"testing"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/desired"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/registry"
)

func TestWhatEachLevelMayStop(t *testing.T) {
	owner := func(surface string) *api.Owner { return &api.Owner{Surface: surface, PID: 7} }
	held := []lease.Lock{{State: lease.Held, Process: proc.Process{PID: 7}, Owner: lease.Owner{Launcher: "guardian-" + api.SurfaceCLI}}}
	foreign := func(age time.Duration) []lease.Lock {
		return []lease.Lock{{State: lease.Foreign, Owner: lease.Owner{HeartbeatAt: api.Timestamp(time.Now().Add(-age))}}}
	}
	const ok, unsupported, owned = fault.Code(""), fault.CodeStopUnsupported, fault.CodeOwned
	for name, test := range map[string]struct {
		seen Observation
		// want is the outcome when asking, forcing and taking over.
		want [3]fault.Code
	}{
		"a Runtime of either CLI": {
			Observation{endpoint: "socket", Locks: held, Status: api.Status{Owner: owner(api.SurfaceCLI), Capabilities: []string{control.MethodStop}}},
			[3]fault.Code{ok, ok, ok},
		},
		"a frozen Guardian":       {Observation{Locks: held}, [3]fault.Code{unsupported, ok, ok}},
		"orphans":                 {Observation{Orphans: []proc.Process{{PID: 8}}}, [3]fault.Code{ok, ok, ok}},
		"the desktop app":         {Observation{endpoint: "socket", Status: api.Status{Owner: owner("electron")}}, [3]fault.Code{unsupported, unsupported, ok}},
		"a holder out of sight":   {Observation{Locks: []lease.Lock{{State: lease.Held}}}, [3]fault.Code{owned, owned, owned}},
		"another machine":         {Observation{Locks: foreign(time.Second)}, [3]fault.Code{owned, owned, owned}},
		"a machine that has gone": {Observation{Locks: foreign(time.Hour)}, [3]fault.Code{owned, owned, ok}},
		"a newer Guardian": {
			Observation{Status: api.Status{Class: api.ClassIncompatible}},
			[3]fault.Code{fault.CodeIncompatible, fault.CodeIncompatible, fault.CodeIncompatible},
		},
	} {
		for i, level := range []stopLevel{mayAsk, mayForce, mayTakeOver} {
			if got := fault.CodeOf(checkStoppable(test.seen, level, fault.Advice{})); got != test.want[i] {
				t.Errorf("%s, at level %d: got %q, want %q", name, level, got, test.want[i])
			}
		}
	}
}

func TestADownThatIsRefusedClearsNoLock(t *testing.T) {
	dir := t.TempDir()
	lock, longAgo := dir+"/workspaces/state/runtime.lock", time.Now().Add(-time.Hour)
	if err := os.MkdirAll(lock, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(lock, longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	launch := registry.Launch{Home: registry.Value[string]{Value: dir + "/unmounted"}, HomeStored: true}
	runtime := testMachine(t, dir, "AQ_LAUNCHER_ROOT="+dir+"/workspaces").Runtime(t.Context(), launch, nil)
	_, err := runtime.Down(t.Context(), api.StopParams{})
	if _, statErr := os.Stat(lock); fault.CodeOf(err) != fault.CodeHomeMissing || statErr != nil {
		t.Fatalf("down: %v; the lock: %v", err, statErr)
	}
}

func TestARetryKeepsThePlanAndStopsNothingMore(t *testing.T) {
	plan := launchPlan{}
	plan.Environ = proc.Environ{"OPENALICE_TRADING_MODE=readonly"}
	retry := newStartRequest(desired.Restart, api.StartParams{OnlyIfActive: true}).retrying(plan)
	got, err := new(Runtime).planStart(t.Context(), retry, predecessor{})
	if err != nil || got.Environ.Get("OPENALICE_TRADING_MODE") != "readonly" || retry.asked() != (desired.Request{Command: desired.Up}) {
		t.Fatalf("%+v asks for %+v: %v", got.Environ, retry.asked(), err)
	}
}
