package lifecycle

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/provider"
)

// alignPointer makes build the installer's current release if no project that the pointer serves is on another,
// and then prunes the releases. It notes in result what it did. A failure is only a warning, since projects start by path.
func (r *Runtime) alignPointer(ctx context.Context, build provider.Build, result *api.Updated) {
	name := build.ReleaseName()
	releases := r.machine.Releases(ctx, r.watch)
	if name == "" || releases.Current() == name {
		return
	}
	var err error
	if result.WaitingFor, err = r.projectsNotOn(ctx, build, releases.HasCurrent()); err == nil && len(result.WaitingFor) == 0 {
		var activated api.Activated
		activated, err = releases.Activate(ctx, api.ActivateParams{Name: name, Confirmed: true})
		result.MadeCurrent = activated.Moved
	}
	if err != nil {
		r.watch.Important(fault.Advice{Next: []fault.Action{fault.OnProject("doctor")}}, "%s was not made current: %v", build.Text(), err)
	}
	if !result.MadeCurrent {
		return
	}
	_, _ = r.Desired().EditReleases(func(record *desired.Releases) { record.PassedOver = "" }) // the next start does it too
	if result.Pruned, err = releases.Prune(ctx, nil); err != nil {
		r.watch.Notice(fault.AsError(err).Advice, "old releases were not removed: %v", err)
	}
}

// projectsNotOn lists the projects, this one included, for which a pointer to build would be wrong.
// A retired project does not count, and neither does one that is known to run a checkout or a package manager's release.
func (r *Runtime) projectsNotOn(ctx context.Context, build provider.Build, hasPointer bool) (keys []string, err error) {
	launches, err := r.machine.Registry.StoredLaunches(ctx)
	if err != nil {
		return nil, err
	}
	for _, launch := range append(launches, r.launch) {
		other := r.machine.Runtime(ctx, launch, nil)
		record, err := other.ownRelease(other.Observe(ctx, 0))
		if err != nil {
			return nil, err
		}
		if _, gone := other.Home(); gone != nil { // its disk may only be unmounted
			record, _ = other.Desired().Releases()
		}
		other.loginPath = r.loginPath
		own := record.Current.ReleaseName()
		objects := (own != "" && own != build.ReleaseName()) || (!hasPointer && other.wouldChangeWithFirstPointer(record, build))
		if objects && !other.Desired().Read("").Retired() && !slices.Contains(keys, launch.Key.Value) {
			keys = append(keys, launch.Key.Value)
		}
	}
	return keys, nil
}

// wouldChangeWithFirstPointer reports whether the project has data, and runs another install than build only because there is no pointer.
func (r *Runtime) wouldChangeWithFirstPointer(record desired.Releases, build provider.Build) bool {
	if r.home.OpenAliceMark() == "" || (record.Current.Exists() && !record.Assumed) {
		return false
	}
	next, err := provider.Choose(r.providerRequest(r.lastLaunch()))
	return err == nil && (next.Kind == api.ProviderBun || next.Kind == api.ProviderBundle) && next.Build().Differs(build)
}
