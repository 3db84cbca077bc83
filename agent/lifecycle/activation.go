package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/release"
)

// pendingActivation compares what runs with what a restart would run instead. It writes nothing.
func (r *Runtime) pendingActivation(status api.Status) (*api.PendingActivation, error) {
	switch kind := status.Provider.Kind; {
	case r.unfinishedUpdate().IsUnsettled():
		return nil, nil
	case kind.IsOurs():
		return cmp.Or(r.pendingBuild(status), status.PendingActivation), nil
	case kind == api.ProviderBundle:
		return cmp.Or(r.pendingBundle(status), status.PendingActivation), nil
	case kind != api.ProviderBun && (status.Class != api.ClassAbsent || r.wouldRun() != api.ProviderBun):
		return status.PendingActivation, nil
	}
	installed, err := r.installedRelease(status)
	if errors.Is(err, release.ErrNotInstalled) {
		return status.PendingActivation, nil
	}
	if err != nil {
		return status.PendingActivation, err
	}
	return installed.Pending(status)
}

func (r *Runtime) pendingBuild(status api.Status) *api.PendingActivation {
	build := r.machine.Build
	same := status.ProductVersion == build.Version && !differ(status.Provider.ContentIdentity, build.Identity)
	if same || status.Class == api.ClassIncompatible || status.ProductVersion == api.Unknown {
		return nil
	}
	const reason = "the Guardian is from another build of alicectl than this one"
	return &api.PendingActivation{ProductVersion: build.Version, RestartRequired: true, Reason: reason}
}

func (r *Runtime) pendingBundle(status api.Status) *api.PendingActivation {
	bundle := release.Bundle{AppDir: r.launch.AppDir.Value, Identity: r.launch.ManagedIdentity}
	if bundle.AppDir == "" {
		bundle, _ = release.FindBundle(r.releaseEnviron(status), r.machine.UserHome)
	}
	if !differ(status.Provider.ContentIdentity, bundle.Identity) {
		return nil
	}
	manifest, _ := provider.ReadManifest(bundle.AppDir)
	const reason = "the installed bundle is not the one running"
	return &api.PendingActivation{ProductVersion: cmp.Or(manifest.Version, api.Unknown), RestartRequired: true, Reason: reason}
}

func (r *Runtime) installedRelease(status api.Status) (release.Release, error) {
	last, _ := r.launchFile.Load() // a start reports a damaged record
	return r.pin(last).Choose(release.Find(r.releaseEnviron(status), r.machine.UserHome, status.Provider.Root))
}

// releaseEnviron has the PATH on which a restart would look for a release. The
// running Guardian's PATH stands in for the login shell's, which is slow to ask.
func (r *Runtime) releaseEnviron(status api.Status) proc.Environ {
	var guardian proc.Process
	if status.Owner != nil {
		guardian, _ = proc.Find(status.Owner.PID)
	}
	return provider.WithRuntimePath(r.environ, r.launch.Path.Value, guardian.Environ().Get("PATH"))
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (r *Runtime) wouldRun() api.ProviderKind {
	last, _ := r.launchFile.Load()
	request := r.providerRequest(last)
	request.LoginPath = func() string { return "" } // too slow for a status
	choice, _ := provider.Choose(request)
	return choice.Kind
}

// withActivation completes a status for a caller that only reads.
func (r *Runtime) withActivation(status api.Status) api.Status {
	pending, err := r.pendingActivation(status)
	if err != nil {
		r.warn(err)
	}
	status.PendingActivation = pending
	return status
}

// activate completes the status of a ready Runtime for a start, which confirms the release that it shows.
func (r *Runtime) activate(status api.Status) api.Status {
	if status.Provider.Kind != api.ProviderBun {
		return r.withActivation(status)
	}
	installed, err := r.installedRelease(status)
	if err != nil {
		return r.withActivation(status)
	}
	// A receipt that cannot be read is reported by withActivation.
	if err := installed.Confirm(status); err != nil && fault.CodeOf(err) != fault.CodeActivation {
		r.warn(fault.Wrap(err, "the new release could not be marked as confirmed"))
	}
	check, _ := installed.LastUpdateCheck()
	if r.launch.UpdateChecks.Value && check.OffersMoreThan(installed.Version) {
		r.watch.Notice(fault.Advice{Next: []fault.Action{fault.OnProject("update")}}, "OpenAlice %.64s is available", check.Result.LatestVersion)
	}
	return r.withActivation(status)
}

// rollBack undoes the installation of a release whose first start has failed
// through its own fault, and says so in failure. The old release is not started.
func (r *Runtime) rollBack(ctx context.Context, plan launchPlan, failure *fault.Error) {
	if plan.Kind != api.ProviderBun || !isReleasesFault(failure) {
		return
	}
	if r.home.BrokenConfig() != "" || r.Observe(ctx, 0).Status.Class != api.ClassAbsent {
		return
	}
	previous, err := plan.Release.RollBack(failure.Code)
	if previous != "" {
		failure.Message += "; this was the first start of release " + plan.Release.Version + ", so the installation points to " + previous + " again"
		failure.Next = append(failure.Next, fault.OnProject("up"))
	}
	if err != nil {
		r.warn(fault.Wrap(err, "the new release could not be rolled back"))
	}
}

func isReleasesFault(failure *fault.Error) bool {
	return slices.Contains([]fault.Code{fault.CodeEarlyExit, fault.CodeTimedOut, "ENOENT", "EACCES", "ENOEXEC"}, failure.Code)
}
