package lifecycle

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/provider"
	"alicectl/registry"
)

// checkProject refuses a project that must not run. Once it has passed, a home that does not exist may be made.
func (r *Runtime) checkProject() error {
	if err := r.Desired().Read("").CheckStart(); err != nil {
		return err
	}
	if _, err := r.Home(); err != nil || r.homeExists() {
		return err
	}
	_, err := provider.Choose(r.providerRequest(provider.LastLaunch{}))
	return err
}

// decideStart observes the Runtime, and asks package desired what to do. A refusal is returned as an error.
func (r *Runtime) decideStart(ctx context.Context, request startRequest) (Observation, desired.Step, error) {
	store := r.Desired()
	want := store.Read(request.supervisor)
	if want.WasRetired { // perhaps by a transfer that this start has waited for
		now, err := r.resolveAgain(ctx)
		if err != nil {
			return Observation{}, "", err
		}
		store.Launch.Retired = now.Retired
		want = store.Read(request.supervisor)
	}
	seen := r.observeSettled(ctx)
	if ctx.Err() != nil {
		return seen, "", ctx.Err()
	}
	switch step := desired.Decide(want, r.summarize(seen), request.asked()); step {
	case desired.Start, desired.Keep, desired.Wait:
		return seen, step, nil
	case desired.Replace:
		return seen, step, checkStoppable(seen, request.stopLevel(), r.advise(seen))
	case desired.StayDown:
		return seen, step, ErrStayDown
	case desired.RefuseForbidden:
		return seen, step, want.CheckStart()
	case desired.RefuseStopped:
		return seen, step, fault.Errorf(fault.CodeStart, "the Runtime in %s is no longer running, so it was not restarted", r.home.Dir).
			Try(fault.OnProject("up"))
	case desired.RefuseOwned:
		return seen, step, r.errOwned(seen)
	default:
		return seen, step, fault.Errorf(fault.CodeFailed, "a start has no step %q", step)
	}
}

// resolveAgain reads the configuration afresh, for a start that has waited since it was resolved.
func (r *Runtime) resolveAgain(ctx context.Context) (registry.Launch, error) {
	return r.machine.Registry.Resolve(ctx, api.Selection{Home: r.home.Dir, Exact: true}, api.Overrides{})
}

func (r *Runtime) summarize(seen Observation) desired.Observed {
	status := seen.Status
	observed := desired.Observed{
		Class: status.Class, StartedByCLI: seen.HasGuardian() && status.Surface() == api.SurfaceCLI,
		Orphans: len(seen.Orphans) > 0, OtherProduct: r.wantsOtherProduct(status.Provider.Kind),
	}
	if status.UptimeSeconds != nil {
		observed.Uptime = time.Duration(*status.UptimeSeconds) * time.Second
	}
	return observed
}

// wantsOtherProduct reports whether a flag asks for OpenAlice while something
// else is running, or the reverse. "Already running" would then be untrue.
func (r *Runtime) wantsOtherProduct(running api.ProviderKind) bool {
	if r.launch.Provider.Layer == api.LayerFlag {
		wanted := r.launch.Provider.Value
		return wanted != running && (wanted.IsOurs() || running.IsOurs())
	}
	return r.launch.AppDir.Layer == api.LayerFlag && running.IsOurs()
}

func (r *Runtime) errOwned(seen Observation) error {
	status := seen.Status
	if status.Class == api.ClassRunning && status.Surface() == api.SurfaceCLI {
		return fault.Errorf(fault.CodeOwned, "%s is already running with provider %s, which is not what was asked for", r.home.Dir, status.Provider.Kind).
			Try(r.restartAction())
	}
	why := cmp.Or(status.Detail, ownerText(seen)+" owns it, and is "+status.State)
	failure := fault.Errorf(fault.CodeOwned, "%s is already in use: %s", r.home.Dir, why)
	failure.Advice = r.advise(seen)
	if failure.Hint == "" && failure.Next == nil {
		return failure.WithHint("stop it where it was started, or take the home over").Try(fault.OnProject("up", "--takeover"))
	}
	return failure
}

// restartAction is a restart with the flags that chose this request's provider.
func (r *Runtime) restartAction() fault.Action {
	return fault.OnProject(append([]string{"restart"}, r.providerFlags()...)...)
}

func (r *Runtime) providerFlags() []string {
	var flags []string
	if r.launch.Provider.Layer == api.LayerFlag {
		flags = append(flags, "--provider", string(r.launch.Provider.Value))
	}
	if r.launch.AppDir.Layer == api.LayerFlag {
		flags = append(flags, "--app-dir", r.launch.AppDir.Value)
	}
	return flags
}

// recordRunningRelease notes a newer release that openalice up has started. After a crash, nothing would tell that the data has met it.
func (r *Runtime) recordRunningRelease(seen Observation) {
	last, _ := r.launchFile.Load() // the caller reports a damaged record
	known, err := r.releases(last)
	running, _ := r.ownRelease(seen)
	if err == nil && !running.Assumed && known.NeedsSnapshot(running.Current) {
		r.recordRelease(running.Current)
	}
}

// keepRunning answers a start of a project that is running, and says where that Runtime differs from what was asked for.
func (r *Runtime) keepRunning(ctx context.Context, request startRequest, seen Observation, unlock func()) api.Started {
	r.recordRunningRelease(seen)
	r.restoreParent(ctx, request)
	r.adoptByService(ctx, request, seen, unlock) // what follows may wait for UTA, and must not hold up a down
	if conflict := r.portConflict(ctx, seen); conflict != nil {
		r.warn(conflict)
	}
	if request.command == desired.Up {
		seen = r.reviveUTA(ctx, seen)
	}
	r.warnOfIgnoredPort(seen.Status.Endpoints.WebPort())

	running := seen.Status.Provider
	restart := fault.Advice{Next: []fault.Action{r.restartAction()}}
	next, err := provider.Choose(r.providerRequest(r.lastLaunch()))
	switch {
	case err != nil && running.Kind == api.ProviderBuiltin:
		r.watch.Notice(fault.AsError(err).Advice, "what is running is the built-in Runtime, which does not trade")
	case err != nil && r.launch.AppDir.Layer == api.LayerFlag:
		r.warn(err)
	case err != nil:
	case running.Kind.IsOurs() && next.Kind != running.Kind:
		r.watch.Notice(restart, "provider %s is running, and a fresh start would use provider %s", running.Kind, next.Kind)
	case r.launch.AppDir.Value != "" && next.AppDir != "" && running.Root != "" && !home.SameDir(next.AppDir, running.Root):
		r.watch.Notice(restart, "the Runtime is running from %s, and a fresh start would use %s", running.Root, next.AppDir)
	}
	return r.describeStarted(ctx, api.OutcomeAlreadyRunning, request, seen.Status, "")
}

func (r *Runtime) describeStarted(ctx context.Context, outcome api.Outcome, request startRequest, status api.Status, logPath string) api.Started {
	started := api.Started{Outcome: outcome, Mode: cmp.Or(status.Owner.Mode, request.mode()), HomeRoot: r.home.Dir, Status: r.activate(status)}
	if request.command != desired.Supervise { // the command that waits for the service reads it
		started.Status = r.withTrading(ctx, started.Status)
		if !request.foreground {
			r.warnIfUnguarded(started.Status)
		}
	}
	if status.Provider.Root != "" {
		started.AppDir = &status.Provider.Root
	}
	if logPath != "" {
		started.LogPath = &logPath
	}
	return started
}
