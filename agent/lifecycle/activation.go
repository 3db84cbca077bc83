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
	running := status.Provider
	switch build := r.machine.Build; {
	case running.Kind.IsOurs() && (status.ProductVersion != build.Version || differ(running.ContentIdentity, build.Identity)) && status.Class != api.ClassIncompatible:
		return &api.PendingActivation{ProductVersion: build.Version, RestartRequired: true, Reason: "the Guardian is from another build of alicectl than this one"}, nil
	case running.Kind == api.ProviderBundle && differ(running.ContentIdentity, r.launch.ManagedIdentity):
		return pendingBundle(r.launch.AppDir.Value), nil
	case running.Kind == api.ProviderBundle && r.launch.AppDir.Value == "":
		bundle, _ := release.FindBundle(r.releaseEnviron(status), r.machine.UserHome)
		if differ(running.ContentIdentity, bundle.Identity) {
			return pendingBundle(bundle.AppDir), nil
		}
		return status.PendingActivation, nil
	case running.Kind != api.ProviderBun && (status.Class != api.ClassAbsent || r.wouldRun() != api.ProviderBun):
		return status.PendingActivation, nil
	}
	installed, err := release.Find(r.releaseEnviron(status), r.machine.UserHome)
	if errors.Is(err, release.ErrNotInstalled) {
		err = nil
	}
	if installed.Dir == "" {
		return status.PendingActivation, err
	}
	return installed.Pending(status)
}

func pendingBundle(appDir string) *api.PendingActivation {
	manifest, _ := provider.ReadManifest(appDir)
	return &api.PendingActivation{ProductVersion: cmp.Or(manifest.Version, api.Unknown), RestartRequired: true, Reason: "the installed bundle is not the one running"}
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
	var err error
	if status.PendingActivation, err = r.pendingActivation(status); err != nil {
		r.notice(err)
	}
	return status
}

// activate completes the status of a ready Runtime for a start, which confirms the release that it shows.
func (s *start) activate(status api.Status) api.Status {
	if status.Provider.Kind != api.ProviderBun {
		return s.withActivation(status)
	}
	if installed, err := release.Find(s.releaseEnviron(status), s.machine.UserHome); err == nil {
		// A receipt that cannot be read is reported below, once.
		if err := installed.Confirm(status); err != nil && fault.CodeOf(err) != fault.CodeActivation {
			s.notice(fault.Wrap(err, "the new release could not be marked as confirmed"))
		}
		if check, _ := installed.LastUpdateCheck(); s.launch.UpdateChecks.Value && check.Result.Status == "available" && check.Result.LatestVersion != installed.Version {
			s.watch.Notice(fault.Advice{Hint: "OpenAlice's own launcher installs it"}, "OpenAlice %.64s is available", check.Result.LatestVersion)
		}
	}
	return s.withActivation(status)
}

// rollBack undoes the installation of a release whose first start has failed
// through its own fault, and says so in failure. The old release is not started.
func (s *start) rollBack(ctx context.Context, plan launchPlan, failure *fault.Error) {
	if plan.Kind != api.ProviderBun || s.interrupted || !slices.Contains([]fault.Code{fault.CodeEarlyExit, fault.CodeTimedOut, "ENOENT", "EACCES", "ENOEXEC"}, failure.Code) {
		return
	}
	if s.home.BrokenConfig() != "" || s.Observe(ctx, 0).Status.Class != api.ClassAbsent {
		return
	}
	previous, err := plan.Release.RollBack(failure.Code)
	if previous != "" {
		failure.Message += "; this was the first start of release " + plan.Release.Version + ", so the installation points to " + previous + " again"
		failure.Next = append(failure.Next, fault.OnProject("up"))
	}
	if err != nil {
		s.notice(fault.Wrap(err, "rolling back the new release"))
	}
}
