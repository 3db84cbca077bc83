package lifecycle

import (
	"cmp"
	"context"
	"os"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
)

// Inheritance is what a copy of the home must take with it. Its Standby is set only if this home is one.
func (r *Runtime) Inheritance(ctx context.Context) api.Inheritance {
	want := r.Desired().Read("")
	run, active := r.variablesOfRun(r.Observe(ctx, 0))
	last, _ := r.launchFile.Load() // a start reports a damaged record, and so it does of the next
	releases, _ := r.releases(last)
	if !active {
		run = last.Variables
	}
	next := r.nextEnviron()
	saved, err := trading.SavedMode(r.home)
	if err != nil {
		saved = api.TradingLite // it may have been any
	}
	return api.Inheritance{
		Mode:     want.ModeOfCopy(saved, run.Mode, forcedMode(next), forcedMode(r.environ)),
		TimeZone: cmp.Or(r.launch.Env["TZ"].Value, run.TimeZone, next.Get("TZ")), MachineZone: MachineZone(),
		Standby: want.Role.Standby, Unretired: want.Role.Unretired, Version: r.versionMet(releases),
	}
}

// MachineZone is the name of this machine's time zone, or "" if it cannot be told.
func MachineZone() string {
	target, _ := os.Readlink("/etc/localtime")
	_, zone, _ := strings.Cut(target, "/zoneinfo/")
	return strings.TrimPrefix(zone, "Etc/")
}

func forcedMode(environ proc.Environ) api.TradingMode {
	forced, _ := trading.ForcedMode(provider.WithoutImposedMode(environ))
	return forced.Value
}

func variablesIn(environ proc.Environ) provider.RunVariables {
	return provider.RunVariables{Mode: forcedMode(environ), TimeZone: environ.Get("TZ")}
}

// variablesOfRun asks Alice's process too, since a wrapper may set a variable for her alone.
func (r *Runtime) variablesOfRun(seen Observation) (run provider.RunVariables, found bool) {
	alice, _ := seen.alice()
	ofAlice, ofGuardian := alice.Environ(), r.predecessorOf(seen).guardian().Environ()
	if seen.Status.Class == api.ClassAbsent || seen.surface() == lease.OurLauncher || len(ofAlice)+len(ofGuardian) == 0 {
		return run, false
	}
	run, other := variablesIn(ofAlice), variablesIn(ofGuardian)
	if run.Mode.Above(other.Mode) {
		run.Mode = other.Mode
	}
	run.TimeZone = cmp.Or(run.TimeZone, other.TimeZone)
	return run, true
}

// rememberVariables precedes a stop, so that a copy which is made afterwards still has the limits of this run.
func (r *Runtime) rememberVariables(seen Observation) {
	run, found := r.variablesOfRun(seen)
	last, err := r.launchFile.Load()
	if found && err == nil && last.Variables != run {
		last.Variables = run
		r.warnUnsavedLaunch(r.launchFile.Save(last))
	}
}
