package lifecycle

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/ports"
	"alicectl/agent/provider"
)

// Pause stops the Runtime, does work as the home's only writer, and starts the
// same Runtime again: its program, variables and Web port, whatever has been
// installed or set since. It stops nothing that it could not bring back. The
// Runtime is started even if ctx ends meanwhile; restart is why that failed.
func (r *Runtime) Pause(ctx context.Context, work func() error) (restart, err error) {
	s := r.newStart(api.StartParams{OnlyIfActive: true}, api.ModeDetached)
	committed := context.WithoutCancel(ctx)
	s.pause = true
	s.whileDown = func() { err = r.asOnlyWriter(committed, work) }
	restarted, restart := s.runAsRestart(committed)
	if !restarted.Stopped {
		return nil, restart
	}
	return restart, err
}

// planResume is the plan of a start that brings back a paused Runtime.
func (s *start) planResume(ctx context.Context, old predecessor) (launchPlan, error) {
	resumed, err := s.paused.Resume(s.machine.Executable)
	if err != nil {
		failure := fault.Wrap(err, "the Runtime could not be started again as it is now")
		failure.Advice = fault.Advice{Hint: "restart it by its settings first, or stop it", Next: []fault.Action{fault.OnProject("restart"), fault.OnProject("down")}}
		return launchPlan{}, failure
	}
	plan := launchPlan{Plan: resumed, last: s.lastLaunch()}
	if err := s.checkHomeConfig(plan.Kind, old); err != nil {
		return plan, err
	}
	plan.ports, err = s.portRequest(ctx, plan.Kind, plan.Environ, old)
	if err != nil {
		return plan, err
	}
	if old.ports[ports.Web] != 0 {
		delete(plan.ports.Pins, ports.Web)
	}
	return plan, plan.ports.CheckPins(ctx)
}

// running describes the predecessor for a pause. Its Environ is empty if the Guardian is gone.
func (old predecessor) running() *provider.Running {
	return &provider.Running{Environ: old.seen.Locks[0].Process.Environ(), Version: old.seen.Status.ProductVersion}
}
