// Package lifecycle starts, stops and observes a project's Runtime, whichever
// Guardian runs it. It keeps three promises: a home never has two Runtimes,
// "running" is said only of one that answers, and no process is signalled
// unless it is known to be that Runtime's.
package lifecycle

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/probe"
	"alicectl/registry"
)

// Machine is what every project of this machine shares.
type Machine struct {
	Environ proc.Environ
	// Executable is our own program, which is also our Guardian.
	Executable string
	Build      api.Build
	UserHome   string
	// StateDir is our directory in the Supervisor root.
	StateDir string
}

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

// Environ is what a Runtime started now would inherit.
func (r *Runtime) Environ() proc.Environ { return r.environ }

func (r *Runtime) identity() api.Identity {
	return api.Identity{ID: r.launch.ID, Key: r.launch.Key.Value, DisplayName: r.launch.DisplayName, Home: r.home.Dir}
}

func (r *Runtime) homeExists() bool {
	_, err := os.Stat(r.home.Dir)
	return !errors.Is(err, fs.ErrNotExist)
}

// notice reports a failure that does not stop the request.
func (r *Runtime) notice(err error) { r.watch.Notice(fault.AsError(err).Advice, "%v", err) }

// checkHome fails for a home that is gone, which is never made again: its disk may only be unmounted.
func (r *Runtime) checkHome() error {
	if err := r.launch.CheckHome(); err != nil {
		return err
	}
	switch last, _ := r.launchFile.Load(); {
	case last.HeldData && r.home.OpenAliceMark() == "":
		return fault.Errorf(fault.CodeHomeMissing, "the home %s held OpenAlice's data when it last ran, and does not now", r.home.Dir).
			WithHint("mount or restore it; to begin again with an empty home, delete the record of that run, %s", r.launchFile)
	case last.Home != "" && !r.homeExists():
		return fault.Errorf(fault.CodeHomeMissing, "the home %s has been used before, and is gone", r.home.Dir).
			WithHint("mount or restore it; to begin again with an empty home, make the directory yourself")
	}
	return nil
}

func (r *Runtime) neverStopped() bool {
	last, _ := r.launchFile.Load()
	return last.ReadyAt.After(last.StoppedAt)
}

// RememberRetirement copies the retired setting to where it is still known if the configuration breaks.
func (r *Runtime) RememberRetirement() {
	last := r.lastLaunch()
	last.Retired = r.launch.Retired.Value
	if err := r.launchFile.Save(last); err != nil {
		r.notice(err)
	}
}

func (r *Runtime) providerRequest(last provider.LastLaunch) provider.Request {
	return provider.Request{
		Launch: r.launch, Home: r.home, Last: last, Environ: r.environ, LoginPath: r.loginPath,
		UserHome: r.machine.UserHome, Executable: r.machine.Executable,
	}
}

// rememberStop records that the last run ended, or was known to have, at the user's wish.
func (r *Runtime) rememberStop() {
	if last, err := r.launchFile.Load(); err == nil && last.Home != "" {
		last.StoppedAt = time.Now()
		_ = r.launchFile.Save(last) // without it, doctor only warns that it cannot tell
	}
}

// Launched reports whether we have started or stopped a Runtime of the project.
// Its home's own files cannot tell: a backup has them too.
func (m Machine) Launched(projectID string) bool {
	last, _ := provider.LaunchFileOf(m.StateDir, projectID).Load()
	return last.Home != ""
}

// IsUnused reports whether the project with that key and home is the default one, and nobody has used it.
// A home that was moved by a setting counts as used even while it is missing: its disk may be unmounted.
func (m Machine) IsUnused(key, dir string) bool {
	if key != api.DefaultProject || m.Launched(registry.ProjectID(dir)) {
		return false
	}
	return home.SameDir(dir, filepath.Join(m.UserHome, ".openalice")) && !home.At(dir, m.Environ.Get).HasBeenUsed()
}

// lastLaunch does without a damaged record, since the home itself still shows whether OpenAlice has run in it.
func (r *Runtime) lastLaunch() provider.LastLaunch {
	last, err := r.launchFile.Load()
	if err != nil {
		r.notice(err)
	}
	return last
}

func (r *Runtime) remember(last provider.LastLaunch) {
	last.Home = r.home.Dir
	if err := r.launchFile.Save(last); err != nil {
		r.watch.Notice(fault.Advice{}, "this launch could not be remembered, so the next needs the same flags: %v", err)
	}
}

// takeTurn waits until no other start or stop of ours is under way in the
// home. The Guardian's own lock is what keeps a second Runtime out; this one
// lets simultaneous commands all succeed. The function returned may be called more than once.
func (r *Runtime) takeTurn(ctx context.Context, wait time.Duration) (func(), error) {
	busy := fault.Errorf(fault.CodeTimedOut, "another start or stop of %s is still under way after %s", r.home.Dir, wait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait, busy)
	defer cancel()
	return lockFile(ctx, r.home.State("alicectl.lock"))
}

func lockFile(ctx context.Context, path string) (func(), error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	var failure error
	if err := probe.Until(ctx, func() (locked bool) {
		locked, failure = lock.TryLock()
		return locked || failure != nil
	}); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { lock.Close() }), failure
}
