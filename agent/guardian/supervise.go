package guardian

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/probe"
)

const (
	firstRestartPause = 250 * time.Millisecond
	maxRestartPause   = 30 * time.Second
	// stableRun is how long a child must last for its next crash to count as the first.
	stableRun = time.Minute
	// readyProbeLimit bounds one readiness probe.
	readyProbeLimit = 5 * time.Second
)

// supervise runs the child until ctx ends, starting it again after each crash.
// A child that ends before it was ever ready is not restarted: the start has failed.
func (g *guardian) supervise(ctx context.Context, runChild func(context.Context) (ended string, err error)) error {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(firstRestartPause),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(0.2),
		backoff.WithMaxInterval(maxRestartPause),
		backoff.WithMaxElapsedTime(0),
	)
	for restarts := 1; ctx.Err() == nil; restarts++ {
		began := time.Now()
		ended, err := runChild(ctx)
		state, _ := g.snapshot()
		switch {
		case err != nil, state == api.ClassStopping:
			return err
		case state == api.ClassStarting:
			return fmt.Errorf("the %s Runtime %s before it was ready", g.provider, ended)
		case time.Since(began) > stableRun:
			pauses.Reset()
		}
		pause := pauses.NextBackOff().Round(10 * time.Millisecond)
		detail := fmt.Sprintf("%s; restart %d follows after %s", ended, restarts, pause)
		g.report(api.ComponentDetail{State: api.ComponentOffline, Detail: "it " + detail})
		g.log.Printf("warning: the %s Runtime %s", g.provider, detail)
		_ = probe.Pause(ctx, pause) // a stop ends the loop
	}
	return nil
}

// runChild runs the child once and says how it ended. On return none of its
// processes is left and its lock is released or stale; an error means that this is not so.
func (g *guardian) runChild(ctx context.Context) (ended string, err error) {
	child, err := g.startChild(ctx)
	if err != nil {
		return fmt.Sprintf("could not be started (%v)", err), nil // which is tried again, like a crash
	}
	g.report(api.ComponentDetail{State: api.ComponentStarting, PID: child.PID})

	var writerLock *lease.Lease
	if g.awaitReady(ctx, child) {
		if writerLock, err = g.lockFor(ctx, child); err == nil {
			g.report(api.ComponentDetail{State: api.ComponentReady, PID: child.PID})
			g.log.Printf("ready, as pid %d", child.PID)
			select {
			case <-child.exited:
			case <-ctx.Done():
			}
		}
	}
	if endErr := proc.End(context.WithoutCancel(ctx), proc.Grace, child.family); endErr != nil {
		return "", errors.Join(err, endErr)
	}
	<-child.exited
	if writerLock != nil {
		err = writerLock.Release()
	}
	return proc.ExitText(child.cmd.ProcessState), errors.Join(g.ignoreDiskError(err), g.ignoreDiskError(g.clearStaleWriterLocks()))
}

// ignoreDiskError only logs the error of a disk that is full or read-only. That may be why the child
// has ended, and a Guardian that gave up would leave it down when the disk is well again.
func (g *guardian) ignoreDiskError(err error) error {
	if fault.IsDiskFault(err) {
		g.log.Printf("warning: %v", err)
		return nil
	}
	return err
}

// awaitReady reports whether the child became ready before it exited or ctx ended.
func (g *guardian) awaitReady(ctx context.Context, child *child) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-child.exited:
			cancel()
		case <-ctx.Done():
		}
	}()
	var last string
	return probe.Until(ctx, func() bool {
		err := g.checkHealthWithin(ctx, readyProbeLimit)
		if err != nil && ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			g.report(api.ComponentDetail{State: api.ComponentStarting, PID: child.PID, Detail: "its health check fails: " + last})
		}
		return err == nil
	}) == nil
}

// lockFor takes the writer's lock in the child's name, unless the child has
// taken it itself. Should the Guardian be killed, the lock still shows either
// CLI that the home is in use.
func (g *guardian) lockFor(ctx context.Context, child *child) (*lease.Lease, error) {
	if lock := g.locks.Inspect(g.home.RuntimeLock()); lock.State == lease.Held && child.owns(lock.Process) {
		return nil, nil
	}
	return g.locks.Acquire(context.WithoutCancel(ctx), g.home.RuntimeLock(), lease.Claim{
		Launcher: api.SurfaceCLI, Holder: child.Process, Guardian: g.self, OnLost: g.lockLost,
	})
}

// clearStaleWriterLocks tidies up after a child that held locks and was killed.
func (g *guardian) clearStaleWriterLocks() error {
	var err error
	for _, dir := range g.home.WriterLocks() {
		if lock := g.locks.Inspect(dir); lock.State == lease.Stale {
			err = errors.Join(err, lease.Clear(lock))
		}
	}
	return err
}
