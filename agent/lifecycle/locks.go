package lifecycle

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// launchLockLimit is the longest that one launch keeps the machine's other launches waiting.
const launchLockLimit = 15 * time.Second

// lockProject waits until no other start or stop of ours is under way in the
// home. The Guardian's own lock is what keeps a second Runtime out; this one
// lets simultaneous commands all succeed. unlock may be called more than once.
func (r *Runtime) lockProject(ctx context.Context, wait time.Duration) (unlock func(), err error) {
	busy := fault.Errorf(fault.CodeTimedOut, "another start or stop of %s is still under way after %s", r.home.Dir, wait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait, busy)
	defer cancel()
	return LockFile(ctx, r.home.State("alicectl.lock"))
}

// lockAsWriter takes the lock that Alice would hold, so that OpenAlice's own programs find the home owned.
func (r *Runtime) lockAsWriter(ctx context.Context) (*lease.Lease, error) {
	self, _ := proc.Find(os.Getpid())
	return r.locks.Acquire(ctx, r.home.RuntimeLock(), lease.Claim{Launcher: lease.OurLauncher, Holder: self, OnLost: func() {}})
}

// lockLaunches lets the machine's projects launch their Guardians one at a time, each until its
// Guardian holds the home. Ports are claimed in any case, so a launch goes ahead without the lock if it must.
func (m Machine) lockLaunches(ctx context.Context, wait time.Duration) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, max(wait, launchLockLimit))
	defer cancel()
	release, err := LockFile(ctx, filepath.Join(m.StateDir, "start.lock"))
	if err != nil {
		return func() {}
	}
	timer := time.AfterFunc(launchLockLimit, release)
	return func() {
		timer.Stop()
		release()
	}
}

// HoldStarts keeps Runtimes from being started until release. It is for taking a home from its project:
// a start is either visible by then, or finds afterwards that the home is no longer the project's.
func (m Machine) HoldStarts(ctx context.Context) (release func()) {
	return m.lockLaunches(ctx, api.DefaultStartWait)
}

// LockFile waits for a kernel lock on path. unlock may be called more than once.
func LockFile(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	var failure error
	err = probe.Until(ctx, func() (locked bool) {
		locked, failure = lock.TryLock()
		return locked || failure != nil
	})
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { lock.Close() }), failure
}
