package lifecycle

import (
	"context"
	"errors"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
)

// Home is where the project's files are. It fails, as a start would, if they have gone missing or are not mounted.
func (r *Runtime) Home() (home.Home, error) { return r.home, r.checkHome() }

// WhileStopped runs write as the home's only writer, or refuses with that
// consequence. Meanwhile a start of ours waits, and OpenAlice's own finds the home owned.
func (r *Runtime) WhileStopped(ctx context.Context, consequence string, write func(home.Home) error) error {
	if _, err := r.Home(); err != nil {
		return err
	}
	endTurn, err := r.takeTurn(ctx, api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer endTurn()
	if class := r.observe(ctx, 0, true).Status.Class; class != api.ClassAbsent {
		return fault.Errorf(fault.CodeOwned, "the Runtime of project %s is active (%s), so %s", r.launch.Key.Value, class, consequence).
			Try(fault.OnProject("down"))
	}
	return r.asOnlyWriter(ctx, func() error { return write(r.home) })
}

func (r *Runtime) asOnlyWriter(ctx context.Context, work func() error) error {
	self, _ := proc.Find(os.Getpid())
	lock, err := r.locks.Acquire(ctx, r.home.RuntimeLock(), lease.Claim{Launcher: "alicectl", Holder: self, OnLost: func() {}})
	if err != nil {
		return err
	}
	return errors.Join(work(), lock.Release())
}
