package lifecycle

import (
	"context"
	"errors"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
)

// Environ is what a Runtime started now would inherit.
func (r *Runtime) Environ() proc.Environ { return r.environ }

// Pause is a restart with work done in the middle, as the home's only writer. As
// any restart, it stops nothing that it could not start again. The Runtime is
// started even if ctx ends meanwhile; restart is why that failed.
func (r *Runtime) Pause(ctx context.Context, work func() error) (restart, err error) {
	s := r.newStart(api.StartParams{OnlyIfActive: true}, api.ModeDetached)
	committed := context.WithoutCancel(ctx)
	s.restart = true
	s.whileDown = func() {
		self, _ := proc.Find(os.Getpid())
		lock, refusal := r.keeper.Acquire(committed, r.home.RuntimeLock(), lease.Claim{Launcher: "alicectl", Holder: self, OnLost: func() {}})
		if err = refusal; err == nil {
			err = errors.Join(work(), lock.Release())
		}
	}
	if _, _, restart = s.run(committed); !s.stopped {
		return nil, restart
	}
	if restart != nil {
		restart = api.Wrap(restart, "the Runtime was stopped, and is not running again")
	}
	return restart, err
}
