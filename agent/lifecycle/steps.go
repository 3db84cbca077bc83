package lifecycle

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/events"
)

// launcher is one way to launch a Runtime: directly, or through the project's service.
type launcher interface {
	// prepare does all that should fail, if it is to, before the old Runtime is stopped.
	prepare(ctx context.Context) error
	// undoPrepare takes that back, when the old Runtime is not stopped after all.
	undoPrepare()
	// launch returns when the Runtime is ready, and leaves nothing running if it fails.
	// It calls unlock once other commands can see the new Runtime.
	launch(ctx context.Context, unlock func()) (Started, error)
}

// checkedStart is a start that has passed every check. No Runtime or service has been stopped or started for it yet.
type checkedStart struct {
	runtime  *Runtime
	request  startRequest
	old      predecessor
	plan     launchPlan
	launcher launcher
}

// checkStart plans the start of a Runtime in place of old, and chooses who launches it.
func (r *Runtime) checkStart(ctx context.Context, request startRequest, old predecessor) (*checkedStart, error) {
	next := &checkedStart{runtime: r, request: request, old: old}
	var err error
	if installed := r.serviceInCharge(request); installed != nil {
		next.launcher = &serviceLauncher{checkedStart: next, installed: installed}
		next.plan, err = r.planService(ctx, request, installed, old)
	} else {
		next.launcher = directLauncher{next}
		next.plan, err = r.planStart(ctx, request, old)
	}
	if err != nil {
		return nil, err
	}
	return next, checkLog(request, next.plan.logPath)
}

// prepareAndStop prepares the launch, and stops the Runtime that is being replaced, if there is one.
func (s *checkedStart) prepareAndStop(ctx context.Context) error {
	err := s.launcher.prepare(ctx)
	if err == nil && s.old.exists() {
		// From the stop to the launch nothing interrupts, or the project would be left down.
		err = s.stopForRestart(context.WithoutCancel(ctx))
	}
	if err != nil {
		s.launcher.undoPrepare()
	}
	return err
}

func (s *checkedStart) stopForRestart(ctx context.Context) error {
	if err := s.runtime.checkRoom(); err != nil {
		return fault.Wrap(err, "the Runtime was not stopped, because a new one could not write to its home")
	}
	level, wait := s.request.stopLevel(), api.DefaultStopWait
	if level == mayAsk {
		// Wait longer: if we time out, the old Runtime still stops and nothing restarts it.
		wait = max(wait, s.request.Wait)
	}
	s.runtime.recordEvents(ctx, sawStatus(s.old.seen.Status), (*events.Tracker).Replacing)
	err := s.runtime.stop(ctx, s.old.seen, wait, level)
	if fault.CodeOf(err) == fault.CodeTimedOut {
		return fault.Errorf(fault.CodeTimedOut, "%w", err).
			WithHint("if it stops later, nothing starts it again").Try(fault.OnProject("restart", "--force"))
	}
	return err
}
