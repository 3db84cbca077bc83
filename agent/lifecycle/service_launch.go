package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/ports"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/probe"
)

// startAgainAfter is how often a service that has no process is told again to start.
const startAgainAfter = 2 * time.Second

// serviceLauncher has the project's service start the Guardian. The service's process
// waits for the project's lock, starts the Runtime, and reports back through its records.
type serviceLauncher struct {
	*checkedStart
	installed *ourService
	// earlierRun is the service's last run before this start, and wasAlive says that its process still ran.
	earlierRun service.Run
	wasAlive   bool
}

// prepare starts the service before the old Runtime is stopped, so that a manager which refuses costs no downtime.
func (l *serviceLauncher) prepare(ctx context.Context) error {
	r := l.runtime
	l.earlierRun = l.installed.records.LastRun()
	l.wasAlive = l.earlierRun.Alive(r.home)
	r.watch.Stage("starting %s", l.installed.Service)
	if err := r.startService(context.WithoutCancel(ctx), l.installed, l.old.ports[ports.Web], l.request.resume); err != nil {
		return err
	}
	if !l.old.exists() {
		return nil
	}
	if err := l.awaitProcess(ctx); err != nil {
		return fault.Wrap(err, "the Runtime was not stopped")
	}
	return nil
}

func (l *serviceLauncher) undoPrepare() {
	_ = l.installed.records.SavePaused(nil) // the next up, restart or down removes one that stays
	l.installed.records.TakeStartRequest()
}

func (l *serviceLauncher) launch(ctx context.Context, unlock func()) (Started, error) {
	// A run that gave up waiting for a long backup or snapshot says nothing of this start.
	last := l.installed.records.LastRun()
	if failure := last.LastFailure().Failure; l.old.exists() || (failure != nil && failure.Code == fault.CodeTimedOut) {
		l.earlierRun = last
	}
	if l.old.exists() && l.wasAlive {
		// A new process has the definition as it is now. That needs rights in the system scope, where the old one goes on.
		_ = l.installed.manager.Restart(context.WithoutCancel(ctx))
		// The old process may have taken the request with it. Without one, a higher mode would be reported as not ours.
		_ = l.installed.records.AskForStart()
	}
	unlock()
	status, err := l.awaitReady(ctx)
	if err != nil {
		return Started{}, err
	}
	return Started{Started: l.runtime.describeStarted(ctx, api.OutcomeStarted, l.request, status, l.plan.logPath)}, nil
}

// serviceInCharge is the service that a start must go through, or nil.
func (r *Runtime) serviceInCharge(request startRequest) *ourService {
	if request.command == desired.Supervise || request.foreground {
		return nil
	}
	return r.installedService()
}

// adoptByService has a supervisor of this release watch a Runtime that is running. It calls unlock, which that supervisor waits for.
func (r *Runtime) adoptByService(ctx context.Context, request startRequest, seen Observation, unlock func()) {
	defer unlock()
	installed := r.serviceInCharge(request)
	if installed == nil {
		return
	}
	earlier := installed.records.LastRun()
	watched := earlier.Alive(r.home) && !desired.StaysDown(installed.records)
	if watched && earlier.Failure == nil && !r.needsNewSupervisor(installed, earlier) {
		return
	}
	var err error
	if !watched {
		err = r.checkVariables(installed, r.predecessorOf(seen))
	}
	if err == nil {
		err = r.startService(ctx, installed, seen.Status.Endpoints.WebPort(), nil)
	}
	if err != nil {
		r.warn(fault.Wrap(err, "the Runtime is running, but its service could not take it on"))
		return
	}
	unlock()
	r.awaitAdoption(ctx, installed, earlier)
}

// startService lets the service start a Runtime, which it does once we have released the project's lock.
func (r *Runtime) startService(ctx context.Context, installed *ourService, port int, resume *provider.Running) error {
	if installed.Program == r.machine.Host().ProgramPath(installed.Service) {
		if err := service.CopyProgram(r.machine.ServiceProgram(), installed.Program); err != nil {
			return err
		}
	}
	records := installed.records
	// A failure must leave the project stopped for good, so the start is allowed last.
	err := errors.Join(records.SavePort(port), records.SavePaused(resume), records.AskForStart())
	if err == nil && resume == nil {
		err = desired.SetRunLimit(records, "")
	}
	if err == nil {
		err = desired.AllowStart(records)
	}
	if err != nil {
		return fault.Wrap(err, "the service's records cannot be written")
	}
	if run := records.LastRun(); run.Alive(r.home) {
		if r.needsNewSupervisor(installed, run) {
			return r.replaceSupervisor(ctx, installed, run)
		}
		return nil
	}
	if err := installed.manager.Start(ctx); err != nil {
		return fault.Wrap(err, "%s did not start", installed.Service).Try(serviceDoctor())
	}
	return nil
}

func serviceDoctor() fault.Action { return fault.OnProject("service", "doctor") }

// awaitRun waits until judge is done with the service's last run, or fails it. Meanwhile it starts a service again that has no process.
func (r *Runtime) awaitRun(ctx context.Context, installed *ourService, judge func(run service.Run, alive bool) (done bool, err error)) error {
	var failure error
	lastStart := time.Now()
	err := probe.Until(ctx, func() (done bool) {
		run := installed.records.LastRun()
		alive := run.Alive(r.home)
		done, failure = judge(run, alive)
		if !done && failure == nil && !alive && time.Since(lastStart) > startAgainAfter {
			failure = installed.startAgain(ctx)
			lastStart = time.Now()
		}
		return done || failure != nil
	})
	return cmp.Or(failure, err)
}

// awaitProcess waits until the service's program runs. A manager reports success before it has tried to run it.
func (l *serviceLauncher) awaitProcess(ctx context.Context) error {
	installed, wait := l.installed, l.request.Wait
	late := fault.Errorf(fault.CodeTimedOut, "%s did not run its program within %s", installed.Service, wait).Try(serviceDoctor())
	ctx, cancel := context.WithTimeoutCause(ctx, wait, late)
	defer cancel()
	return l.runtime.awaitRun(ctx, installed, func(run service.Run, alive bool) (bool, error) {
		if run.Failure != nil && run.ID != l.earlierRun.ID {
			return false, run.Failure
		}
		return alive, nil
	})
}

// awaitReady waits until the service has a ready Runtime, or has failed since earlierRun.
func (l *serviceLauncher) awaitReady(ctx context.Context) (status api.Status, err error) {
	r := l.runtime
	r.watch.Stage("waiting for the Runtime to be ready")
	late := fault.Errorf(fault.CodeTimedOut, "the Runtime was not ready within %s", l.request.Wait).Try(serviceDoctor())
	waiting, cancel := context.WithTimeoutCause(ctx, l.request.Wait, serviceFailure(late))
	defer cancel()
	err = r.awaitRun(waiting, l.installed, func(run service.Run, alive bool) (bool, error) {
		switch failure := run.FailureSince(l.earlierRun); {
		case desired.StaysDown(l.installed.records):
			return false, errStoppedEarly()
		case failure != nil:
			return false, serviceFailure(failure)
		case alive && run.Ready:
			status = r.Observe(ctx, 0).Status
		}
		return status.Class == api.ClassRunning && status.Endpoints.Web != "", nil
	})
	if err != nil && ctx.Err() != nil {
		return status, fault.Errorf(fault.CodeCancelled, "no longer waiting; the service goes on starting the Runtime").
			Try(fault.OnProject("status"))
	}
	return status, err
}

// startAgain is for a service that was still exiting when it was first told to start.
func (o *ourService) startAgain(ctx context.Context) error {
	if state, err := o.manager.State(ctx); err == nil && state.NotRun {
		return fault.Errorf(api.CodeServiceManager, "%s could not run its program: %s", o.Service, state.Cause).Try(serviceDoctor())
	}
	_ = o.manager.Start(ctx) // a refusal was reported the first time
	return nil
}

func serviceFailure(failure *fault.Error) error {
	if !service.IsConfigurationError(failure) {
		failure.Message += "; the service keeps trying until you run down"
	}
	return failure
}
