// Package lifecycle starts, stops and observes a project's Runtime, whichever
// Guardian runs it. It keeps three promises: a home never has two Runtimes,
// "running" is said only of one that answers, and no process is signalled
// unless it is known to be that Runtime's. What to do is decided by package desired.
package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/registry"
	"alicectl/registry/file"
)

// Runtime is one project's Runtime, running or not, for the length of one request.
type Runtime struct {
	machine Machine
	launch  registry.Launch
	// environ is what a Runtime started now would inherit.
	environ proc.Environ
	// loginPath asks the login shell for its PATH, once.
	loginPath  func() string
	home       home.Home
	locks      *lease.Manager
	launchFile provider.LaunchFile
	watch      api.Watcher
}

// Runtime is the Runtime of the project that launch describes.
func (m Machine) Runtime(ctx context.Context, launch registry.Launch, watch api.Watcher) *Runtime {
	environ := provider.Environ(m.Environ, launch)
	h := home.At(launch.Home.Value, environ.Get)
	return &Runtime{
		machine: m, launch: launch, environ: environ, home: h, watch: watch,
		loginPath:  sync.OnceValue(func() string { return provider.LoginPath(ctx, environ) }),
		locks:      lease.NewManager(ctx, h, environ),
		launchFile: provider.LaunchFileOf(m.StateDir, launch.ID),
	}
}

// Watched is the same Runtime, with its events sent to watch.
func (r *Runtime) Watched(watch api.Watcher) *Runtime {
	watched := *r
	watched.watch = watch
	return &watched
}

// Environ is what a Runtime started now would inherit.
func (r *Runtime) Environ() proc.Environ { return r.environ }

// Desired holds what the project should be doing.
func (r *Runtime) Desired() desired.Store {
	return desired.Store{StateDir: r.machine.StateDir, Launch: r.launch}
}

func (r *Runtime) identity() api.Identity {
	return api.Identity{ID: r.launch.ID, Key: r.launch.Key.Value, DisplayName: r.launch.DisplayName, Home: r.home.Dir}
}

func (r *Runtime) homeExists() bool {
	_, err := os.Stat(r.home.Dir)
	return !errors.Is(err, fs.ErrNotExist)
}

// warn reports a failure that does not stop the request.
func (r *Runtime) warn(err error) { r.watch.Notice(fault.AsError(err).Advice, "%v", err) }

// Home is where the project's files are. It fails for a home that is gone,
// which is never made again: its disk may only be unmounted.
func (r *Runtime) Home() (home.Home, error) {
	if err := r.launch.CheckHome(); err != nil {
		return r.home, err
	}
	return r.homeUnlessLost()
}

func (r *Runtime) homeUnlessLost() (home.Home, error) {
	last, _ := r.launchFile.Load()
	switch update := r.unfinishedUpdate(); {
	case update.IsUnsettled() && file.Exists(update.Snapshot.Dir): // a release that failed may have deleted anything else
	case last.HeldData && r.home.OpenAliceMark() == "":
		return r.home, fault.Errorf(fault.CodeHomeMissing, "the home %s held OpenAlice's data when it last ran, and does not now", r.home.Dir).
			WithHint("mount or restore it; to begin again with an empty home, delete the record of that run, %s", r.launchFile)
	case last.Home != "" && !r.homeExists():
		return r.home, fault.Errorf(fault.CodeHomeMissing, "the home %s has been used before, and is gone", r.home.Dir).
			WithHint("mount or restore it; to begin again with an empty home, make the directory yourself")
	}
	return r.home, nil
}

// checkRoom writes about as much to the home as a starting Runtime must.
func (r *Runtime) checkRoom() error {
	trial := r.home.State("alicectl.trial")
	err := os.WriteFile(trial, make([]byte, 64<<10), 0o600)
	removalErr := os.RemoveAll(trial)
	if err != nil {
		return err
	}
	return removalErr
}

func (r *Runtime) providerRequest(last provider.LastLaunch) provider.Request {
	return provider.Request{
		Launch: r.launch, Home: r.home, Last: last, Pin: r.pin(last), Environ: r.environ, LoginPath: r.loginPath,
		UserHome: r.machine.UserHome, Executable: r.machine.Executable,
	}
}

// lastLaunch does without a damaged record, since the home itself still shows whether OpenAlice has run in it.
func (r *Runtime) lastLaunch() provider.LastLaunch {
	last, err := r.launchFile.Load()
	if err != nil {
		r.warn(err)
	}
	return last
}

func (r *Runtime) warnUnsavedLaunch(err error) {
	if err != nil {
		r.watch.Notice(fault.Advice{Hint: "give the next start the same flags"}, "cannot save how the project was started: %v", err)
	}
}
