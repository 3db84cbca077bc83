package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/desired"
	"alicectl/agent/provider"
	"alicectl/agent/release"
	"alicectl/agent/service"
	"alicectl/registry"
)

// Releases is the account's native releases, together with what its projects need of them.
type Releases struct {
	release.Store
	machine   Machine
	loginPath func() string
}

// Releases finds the install root that a start would use. It asks the login shell only if something is not found without it.
func (m Machine) Releases(ctx context.Context, watch api.Watcher) Releases {
	r := Releases{machine: m, loginPath: sync.OnceValue(func() string { return provider.LoginPath(ctx, m.Environ) })}
	launches, _ := m.Registry.StoredLaunches(ctx) // a broken configuration must not keep OpenAlice from being installed
	var settings []string
	for _, launch := range launches {
		settings = append(settings, launch.Path.Value)
	}
	environ := provider.WithSettingPath(m.Environ, strings.Join(settings, ":"))
	installed, _ := release.Find(environ, m.UserHome, "")
	lacksTool := slices.ContainsFunc(release.Tools(), func(tool string) bool { return len(environ.Programs(tool)) == 0 })
	if installed.Method != release.MethodDirect || lacksTool {
		environ = provider.WithRuntimePath(environ, "", r.loginPath())
	}
	r.Store = release.Store{Root: release.InstallRoot(environ, m.UserHome), Environ: environ, Watch: watch}
	return r
}

// Activate is the Store's, but with OnlyIfNone it also leaves a machine without a pointer if one would change what its user runs.
func (r Releases) Activate(ctx context.Context, params api.ActivateParams) (api.Activated, error) {
	if params.OnlyIfNone && !r.HasCurrent() {
		id, _ := api.ParseReleaseName(params.Name) // the Store refuses any other
		if reason := r.objectToFirstPointer(ctx, id); reason != "" {
			return api.Activated{Reason: reason}, nil
		}
	}
	return r.Store.Activate(ctx, params)
}

// objectToFirstPointer says which other install of OpenAlice a pointer to id would displace, or is "".
// A project that is known to have run a package manager's release stays with that in any case.
func (r Releases) objectToFirstPointer(ctx context.Context, id api.ReleaseID) string {
	if bundle, found := release.FindBundle(r.Environ, r.machine.UserHome); found {
		return "the openalice command runs the older bundle in " + bundle.AppDir
	}
	other, err := release.Find(r.Environ, r.machine.UserHome, "")
	if err != nil || other.Identity == id.Identity {
		return ""
	}
	launches, err := r.machine.Registry.StoredLaunches(ctx)
	if err != nil {
		return fmt.Sprintf("OpenAlice %.64s is installed in %s, and the projects that use it cannot be listed", other.Version, other.Dir)
	}
	for _, launch := range launches {
		runtime := r.machine.Runtime(ctx, launch, nil)
		runtime.loginPath = r.loginPath
		last := runtime.lastLaunch()
		next, err := provider.Choose(runtime.providerRequest(last))
		if err == nil && next.Kind == api.ProviderBun && !release.IsPackaged(last.AppDir) && runtime.home.OpenAliceMark() != "" {
			return fmt.Sprintf("project %s runs OpenAlice %.64s from %s, and its next start would use another release on its data",
				launch.Key.Value, next.Release.Version, next.Release.Dir)
		}
	}
	return ""
}

// Prune removes the old releases that are neither in keep nor needed by a project.
func (r Releases) Prune(ctx context.Context, keep []string) ([]string, error) {
	return r.Store.Prune(ctx, func() ([]string, error) {
		needed, err := r.machine.neededReleases(ctx)
		return append(needed, keep...), err
	})
}

// neededReleases are texts that name, perhaps within a path, each release that a project may be started from again:
// what it last ran, what a rollback or an unfinished update needs, what its service is to bring back after a pause,
// and what its settings point into.
func (m Machine) neededReleases(ctx context.Context) ([]string, error) {
	launches, err := m.Registry.StoredLaunches(ctx)
	if err != nil {
		return nil, err
	}
	var needed []string
	for _, launch := range launches {
		needed = append(needed, pathsInSettings(launch)...)
	}
	recorded, err := desired.AllReleases(m.StateDir)
	if err != nil {
		return nil, err
	}
	for _, record := range recorded {
		for _, build := range record.Needed() {
			needed = append(needed, build.AppDir)
		}
	}
	// The records cover the homes that are no registered project too.
	records, err := os.ReadDir(filepath.Dir(string(provider.LaunchFileOf(m.StateDir, "any"))))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, record := range records {
		id, isRecord := strings.CutSuffix(record.Name(), ".json")
		if !isRecord || strings.HasPrefix(id, ".") {
			continue
		}
		last, err := provider.LaunchFileOf(m.StateDir, id).Load()
		if err != nil {
			return nil, err
		}
		needed = append(needed, last.AppDir)
		if paused := service.RecordsOf(m.StateDir, id).Paused(); paused != nil {
			needed = append(needed, paused.Choice().AppDir)
		}
	}
	return needed, nil
}

func pathsInSettings(launch registry.Launch) []string {
	paths := []string{launch.AppDir.Value, launch.Command.Value, launch.Path.Value}
	for _, variable := range launch.Env {
		paths = append(paths, variable.Value)
	}
	return paths
}
