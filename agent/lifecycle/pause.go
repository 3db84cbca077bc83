package lifecycle

import (
	"cmp"
	"context"
	"errors"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/probe/health"
)

// WhileStopped runs write as the home's only writer, or refuses with that
// consequence. Meanwhile a start of ours waits, and OpenAlice's own finds the home owned.
func (r *Runtime) WhileStopped(ctx context.Context, consequence string, write func(home.Home) error) error {
	if _, err := r.Home(); err != nil {
		return err
	}
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.checkNoUpdate(); err != nil {
		return err
	}
	if class := r.observe(ctx, 0, true).Status.Class; class != api.ClassAbsent {
		return fault.Errorf(fault.CodeOwned, "the Runtime of project %s is active (%s), so %s", r.launch.Key.Value,
			health.State(class).Word(), consequence).
			Try(fault.OnProject("down"))
	}
	defer r.Desired().BeginHold(desired.Hold{Reason: "work on its home"})()
	return r.asOnlyWriter(ctx, func() error { return write(r.home) })
}

func (r *Runtime) asOnlyWriter(ctx context.Context, work func() error) error {
	r.recordEvents(ctx) // taking the lock clears a stale one
	lock, err := r.lockAsWriter(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(), lock.Release())
}

// Pause stops the Runtime once it is idle, does work as the home's only writer, and starts
// the same Runtime again: its program, variables and Web port, whatever has been installed
// or set since. It stops nothing that it could not bring back. The Runtime is started even
// if ctx ends meanwhile, but not after a down; resumeErr is why it is not running again.
func (r *Runtime) Pause(ctx context.Context, reason string, idle api.Idle, work func() error) (resumeErr, err error) {
	if err := r.checkProject(); err != nil {
		return nil, err
	}
	if err := r.awaitIdle(ctx, idle); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	next, err := r.checkResume(ctx, api.StartParams{}, nil)
	if err != nil {
		return nil, err
	}
	endHold := r.Desired().BeginHold(desired.Hold{Reason: reason, Resumes: true})
	if err := next.prepareAndStop(ctx); err != nil {
		endHold()
		return nil, err
	}

	err = r.asOnlyWriter(ctx, work)

	if cancelled := endHold(); cancelled {
		r.keepServiceDown(ctx) // that down may have come before the service was prepared
		return ErrStayDown, err
	}
	return next.resume(ctx, unlock), err
}

// restartWith restarts the same Runtime with other variables. It does not wait for it to be idle.
func (r *Runtime) restartWith(ctx context.Context, level stopLevel, edit func(proc.Environ) proc.Environ) error {
	unlock, err := r.lockProject(ctx, settleLimit)
	if err != nil {
		return err
	}
	defer unlock()
	next, err := r.checkResume(ctx, api.StartParams{Force: level == mayForce}, edit)
	if err != nil {
		return err
	}
	if err := next.prepareAndStop(ctx); err != nil {
		return err
	}
	return next.resume(ctx, unlock)
}

// checkResume checks that the running Runtime can be stopped and started again as it is, but for what edit changes.
func (r *Runtime) checkResume(ctx context.Context, params api.StartParams, edit func(proc.Environ) proc.Environ) (*checkedStart, error) {
	r.recoverReleases(ctx)
	params.OnlyIfActive = true
	request := newStartRequest(desired.Restart, params)
	seen, _, err := r.decideStart(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkNotInForeground(seen), r.checkNoUpdate()); err != nil {
		return nil, err
	}
	request.resume = &provider.Running{Environ: provider.WithoutImposedMode(seen.Locks[0].Process.Environ()), Version: seen.Status.ProductVersion}
	if edit != nil {
		request.resume.Environ = edit(request.resume.Environ)
	}
	return r.checkStart(ctx, request, r.predecessorOf(seen))
}

func checkNotInForeground(seen Observation) error {
	if owner := seen.Status.Owner; owner != nil && owner.Mode == api.ModeForeground {
		return fault.Errorf(fault.CodeOwned, "the Runtime runs in the foreground (pid %d), and could not be started there again", owner.PID).
			WithHint("stop it where it runs, and repeat the command")
	}
	return nil
}

// resume launches the Runtime that prepareAndStop has stopped.
func (s *checkedStart) resume(ctx context.Context, unlock func()) error {
	_, err := s.launcher.launch(ctx, unlock)
	if errors.Is(err, errRetry) {
		unlock()
		_, _, err = s.runtime.start(ctx, s.request.retrying(s.plan))
	}
	if err != nil {
		return s.runtime.leftStopped(ctx, err)
	}
	return nil
}

// planResume is the plan of a start that brings back a paused Runtime.
func (r *Runtime) planResume(ctx context.Context, request startRequest, old predecessor) (launchPlan, error) {
	resumed, err := request.resume.Resume(r.machine.Executable)
	if err != nil {
		failure := fault.Wrap(err, "the Runtime could not be started again as it is now")
		failure.Advice = fault.Advice{}
		return launchPlan{}, failure.WithHint("restart it by its settings first, or stop it").Try(fault.OnProject("restart"), fault.OnProject("down"))
	}
	plan := launchPlan{Plan: resumed, logPath: r.logPathAfter(request.resume.Environ)}
	plan.last, _ = learnLaunch(r.lastLaunch(), old.seen, old.processes)
	if err := r.checkHomeConfig(plan.Kind, old); err != nil {
		return plan, err
	}
	plan.ports, err = r.portRequest(ctx, plan.Kind, plan.Environ, old)
	if err != nil {
		return plan, err
	}
	plan.ports.Resuming = true
	if running := old.ports[ports.Web]; running != 0 && running != plan.ports.Pins[ports.Web].Port {
		delete(plan.ports.Pins, ports.Web)
	}
	return plan, plan.ports.CheckPins(ctx)
}
