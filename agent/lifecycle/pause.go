package lifecycle

import (
	"context"
	"errors"
	"os"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/lease"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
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

// Pause stops the Runtime, does work as the home's only writer, and starts the
// same Runtime again: its program, variables and Web port, whatever has been
// installed or set since. It stops nothing that it could not bring back. The
// Runtime is started even if ctx ends meanwhile; resumeErr is why that failed.
func (r *Runtime) Pause(ctx context.Context, work func() error) (resumeErr, err error) {
	ctx = context.WithoutCancel(ctx)
	request := newStartRequest(desired.Restart, api.StartParams{OnlyIfActive: true})
	if err := r.checkProject(); err != nil {
		return nil, err
	}
	unlock, err := r.lockProject(ctx, request.Wait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	seen, _, err := r.decideStart(ctx, request)
	if err != nil {
		return nil, err
	}
	if owner := seen.Status.Owner; owner != nil && owner.Mode == api.ModeForeground {
		return nil, fault.Errorf(fault.CodeOwned, "the Runtime runs in the foreground (pid %d), and could not be started there again", owner.PID).
			WithHint("stop it where it runs, and repeat the command")
	}
	request.resume = &provider.Running{Environ: seen.Locks[0].Process.Environ(), Version: seen.Status.ProductVersion}
	next, err := r.checkStart(ctx, request, r.predecessorOf(seen))
	if err != nil {
		return nil, err
	}
	if err := next.stopOld(ctx); err != nil {
		return nil, err
	}

	err = r.asOnlyWriter(ctx, work)

	_, resumeErr = next.launcher.launch(ctx, unlock)
	if errors.Is(resumeErr, errRetry) {
		unlock()
		_, _, resumeErr = r.start(ctx, request.retrying(next.plan))
	}
	if resumeErr != nil {
		return leftStopped(resumeErr), err
	}
	return nil, err
}

// planResume is the plan of a start that brings back a paused Runtime.
func (r *Runtime) planResume(ctx context.Context, request startRequest, old predecessor) (launchPlan, error) {
	resumed, err := request.resume.Resume(r.machine.Executable)
	if err != nil {
		failure := fault.Wrap(err, "the Runtime could not be started again as it is now")
		failure.Advice = fault.Advice{}
		return launchPlan{}, failure.WithHint("restart it by its settings first, or stop it").Try(fault.OnProject("restart"), fault.OnProject("down"))
	}
	plan := launchPlan{Plan: resumed, logPath: r.logPathAfter(request.resume.Environ), last: r.lastLaunch()}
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
