package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/events"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/probe/health"
)

// startRequest is one request to start a Runtime. No step changes it.
type startRequest struct {
	api.StartParams
	command desired.Command
	// foreground ties the Runtime to this request.
	foreground bool
	// supervisor is the records of the service whose own start this is, or "".
	supervisor service.Records
	// idleLimit, if set, ends a launch that has frozen. See stallWatch.
	idleLimit time.Duration
	// resume, if set, is the Runtime to bring back, whatever the settings say.
	resume *provider.Running
	// port, if set, is the Web port of a Runtime that has been stopped already.
	port int
	// plan, if set, is that of an earlier attempt, which has already stopped the old Runtime.
	plan *launchPlan
}

func newStartRequest(command desired.Command, params api.StartParams) startRequest {
	params.Wait = cmp.Or(params.Wait, api.DefaultStartWait)
	return startRequest{StartParams: params, command: command}
}

func (q startRequest) asked() desired.Request {
	return desired.Request{Command: q.command, Takeover: q.Takeover, OnlyIfActive: q.OnlyIfActive}
}

func (q startRequest) mode() string {
	if q.foreground {
		return api.ModeForeground
	}
	return api.ModeDetached
}

func (q startRequest) stopLevel() stopLevel {
	switch {
	case q.Takeover:
		return mayTakeOver
	case q.Force:
		return mayForce
	default:
		return mayAsk
	}
}

// retrying is the request for another attempt at a launch that lost a race. It keeps
// the plan, which holds what was learnt from a Runtime that is gone by now.
func (q startRequest) retrying(plan launchPlan) startRequest {
	if q.command == desired.Restart {
		q.command = desired.Up
	}
	q.OnlyIfActive, q.plan = false, &plan
	return q
}

// Started is a Runtime that is ready.
type Started struct {
	api.Started
	// Guardian is nil unless this process started it.
	Guardian *Spawned
}

var (
	// ErrStayDown ends a service's start of a project that was stopped with down.
	ErrStayDown = errors.New("the project was stopped with down")
	// ErrReplaced ends a service's start whose Runtime a restart has stopped. The service's next process starts the new one.
	ErrReplaced = errors.New("a restart stopped the Runtime before it was ready")
	// errRetry means that the start must wait for another start or stop, and be decided again.
	errRetry = errors.New("another start or stop is under way")
)

// Up starts the Runtime unless it is running, and returns when it is ready.
func (r *Runtime) Up(ctx context.Context, params api.StartParams) (api.Started, error) {
	started, _, err := r.start(ctx, newStartRequest(desired.Up, params))
	return started.Started, err
}

// Restart stops the Runtime, if it runs and another can be started, and starts that.
func (r *Runtime) Restart(ctx context.Context, params api.StartParams) (api.Restarted, error) {
	started, stopped, err := r.start(ctx, newStartRequest(desired.Restart, params))
	if err != nil && stopped {
		err = r.leftStopped(ctx, err)
	}
	return api.Restarted{Stopped: stopped, Runtime: started.Started}, err
}

func (r *Runtime) leftStopped(ctx context.Context, cause error) error {
	r.RecordFailedStart(ctx, cause)
	return fault.Wrap(cause, "the Runtime was stopped, and is not running again")
}

// StartSupervised is Up for the process of the service with these records.
// It waits long for a Runtime that is getting on, and for idleLimit for one that does nothing.
func (r *Runtime) StartSupervised(ctx context.Context, records service.Records, idleLimit time.Duration) (Started, error) {
	request := newStartRequest(desired.Supervise, api.StartParams{Wait: api.MaxWait}) // a machine that has just booted is slow
	request.supervisor, request.idleLimit = records, idleLimit
	started, _, err := r.start(ctx, request)
	return started, err
}

// Run is Up for a Runtime that lasts only as long as ctx, with its output sent as events.
func (r *Runtime) Run(ctx context.Context, params api.StartParams) (api.Ran, error) {
	request := newStartRequest(desired.Up, params)
	request.foreground = true
	started, _, err := r.start(ctx, request)
	if fault.CodeOf(err) == fault.CodeCancelled {
		return api.Ran{}, nil
	}
	if err != nil {
		return api.Ran{}, err
	}
	r.watch.Send(api.Event{Kind: api.EventReady, Ready: &started.Started})
	guardian := started.Guardian
	if guardian == nil {
		return api.Ran{}, nil
	}
	var ran api.Ran
	select {
	case <-guardian.exited:
		ran.ExitStatus = proc.ExitStatus(guardian.cmd.ProcessState)
		r.RecordExit(ctx, guardian)
	case <-ctx.Done():
		r.recordEvents(ctx, (*events.Tracker).Stopping)
		r.SaveDroppedOrders(ctx)
		defer r.markStopped(ctx)
	}
	return ran, r.EndGuardian(ctx, guardian)
}

// start makes attempts until one does not have to wait for another command. stopped says that one of them stopped a Runtime.
func (r *Runtime) start(ctx context.Context, request startRequest) (started Started, stopped bool, err error) {
	if err := r.checkProject(); err != nil {
		if roleErr := r.KeepRole(ctx); roleErr != nil {
			r.warn(roleErr)
		}
		return Started{}, false, err
	}
	if request.command == desired.Restart {
		if err := r.awaitIdle(ctx, request.Idle); err != nil {
			return Started{}, false, err
		}
	}
	deadline := time.Now().Add(request.Wait)
	for {
		result, err := r.attemptStart(ctx, request)
		stopped = stopped || result.stopped
		if !errors.Is(err, errRetry) {
			return result.started, stopped, err
		}
		// Only then does the plan hold what cannot be learnt again: the old Runtime's variables, or a paused Runtime.
		if result.plan != nil && (result.stopped || request.command == desired.Supervise) {
			request = request.retrying(*result.plan)
		}
		if err := r.awaitOthers(ctx, request, deadline); err != nil {
			return Started{}, stopped, err
		}
	}
}

// attempt is how far one attempt at a start came.
type attempt struct {
	// plan is set once it has passed its checks, and stopped once it has stopped a Runtime.
	plan    *launchPlan
	stopped bool
	started Started
}

// attemptStart takes the steps of a start in order: lock, settle an update that was left,
// decide, check, prepare and stop the old Runtime, take a snapshot for a newer release, launch.
func (r *Runtime) attemptStart(ctx context.Context, request startRequest) (result attempt, err error) {
	unlock, err := r.lockProject(ctx, request.Wait)
	if err != nil {
		return result, err
	}
	defer unlock()
	r.recoverReleases(ctx)
	update, err := r.settleLeftUpdate(ctx)
	if err != nil {
		return result, err
	}
	if update == nil {
		return r.startLocked(ctx, request, unlock)
	}
	request.OnlyIfActive = false // the update has stopped it, and no user
	if !request.foreground && (request.command != desired.Restart || r.Observe(ctx, 0).Status.Class == api.ClassAbsent) {
		request.resume, request.port = update.Resume, update.Port
	}
	result, err = r.startLocked(ctx, request, unlock)
	if !errors.Is(err, errRetry) {
		r.warnUnsavedLaunch(r.endUpdate(update.ID))
	}
	return result, err
}

func (r *Runtime) startLocked(ctx context.Context, request startRequest, unlock func()) (result attempt, err error) {
	seen, step, err := r.decideStart(ctx, request)
	switch {
	case err != nil:
		return result, err
	case step == desired.Wait:
		return result, errRetry
	case step == desired.Keep:
		result.started.Started = r.keepRunning(ctx, request, seen, unlock)
		return result, nil
	}
	next, err := r.checkStart(ctx, request, r.predecessorOf(seen))
	if err != nil {
		return result, err
	}
	result.plan = &next.plan
	stopped, done, err := next.stopAndSnapshot(ctx)
	defer done()
	result.stopped = stopped
	if err != nil {
		return result, err
	}
	result.started, err = next.launcher.launch(ctx, unlock)
	return result, err
}

func (r *Runtime) awaitOthers(ctx context.Context, request startRequest, deadline time.Time) error {
	r.watch.Stage("waiting for a start or stop that is under way")
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var seen Observation
	err := probe.Until(waiting, func() bool {
		seen = r.Observe(ctx, 0)
		return !desired.ShouldWait(r.summarize(seen), request.asked())
	})
	if ctx.Err() == nil && (err != nil || waiting.Err() != nil) {
		return fault.Errorf(fault.CodeTimedOut, "the Runtime in %s, which another command started or stopped, is still %s after %s",
			r.home.Dir, health.State(seen.Status.Class).Word(), request.Wait).Try(fault.OnProject("restart", "--force"))
	}
	return err
}
