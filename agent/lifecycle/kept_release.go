package lifecycle

import (
	"context"

	"alicectl/agent/api/fault"
	"alicectl/agent/provider"
	"alicectl/agent/release"
)

// keepRelease guards an installed release that the project needs against the pruning of OpenAlice's installer.
func (r *Runtime) keepRelease(build provider.Build) {
	name := build.ReleaseName()
	if name == "" {
		return
	}
	if err := release.StoreOf(build.AppDir).Keep(name); err != nil {
		r.watch.Notice(fault.Advice{}, "openalice update might remove %s, since no spare copy of it could be made: %v", build.Text(), err)
	}
}

// recoverReleases puts back those of the project's releases that the installer has pruned. What then needs one reports that it is gone.
func (r *Runtime) recoverReleases(ctx context.Context) {
	record, _ := r.Desired().Releases() // the caller reports a damaged record
	for _, build := range record.Needed() {
		store, name := release.StoreOf(build.AppDir), build.ReleaseName()
		if name == "" || !store.CanRecover(name) {
			continue
		}
		store.Watch = r.watch
		if err := store.Recover(ctx, name); err != nil {
			r.warn(fault.Wrap(err, "%s was removed, and could not be put back", build.Text()))
		} else {
			r.watch.Notice(fault.Advice{}, "%s was removed, as by openalice update, and has been put back", build.Text())
		}
	}
}
