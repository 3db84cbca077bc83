package lifecycle

import (
	"cmp"
	"context"
	"errors"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/guardian"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// failureLines is how much of the log a failed start shows, and searchedLines how much of it is searched for the cause.
const (
	failureLines  = 15
	searchedLines = 2000
)

// directLauncher starts the Guardian as a child of this process.
type directLauncher struct{ *checkedStart }

func (l directLauncher) prepare(ctx context.Context) error {
	// A service that was printed, and installed under another name, is known only by its records.
	records, found := l.runtime.serviceRecords()
	if found && l.request.command != desired.Supervise && !l.request.foreground {
		if err := desired.AllowStart(records); err != nil {
			l.runtime.warn(err)
		}
	}
	if l.old.exists() {
		return nil
	}
	return l.runtime.clearStale(ctx)
}

func (directLauncher) undoPrepare() {}

func (l directLauncher) launch(ctx context.Context, unlockProject func()) (Started, error) {
	previous := l.runtime.takeUntried(l.plan.Build())
	started, err := l.launchGuardian(ctx, unlockProject)
	if failure, failed := errors.AsType[*fault.Error](err); failed && previous != nil {
		unlockProject()
		l.undoFirstLaunch(context.WithoutCancel(ctx), *previous, failure)
	}
	return started, err
}

func (l directLauncher) launchGuardian(ctx context.Context, unlockProject func()) (Started, error) {
	r, plan := l.runtime, l.plan
	committed := context.WithoutCancel(ctx)
	unlockLaunches := r.machine.lockLaunches(committed, l.request.Wait)
	defer unlockLaunches()
	if err := r.checkStillRegistered(committed); err != nil {
		return Started{}, err
	}
	reserved, err := r.reservePorts(committed, plan.ports)
	if err != nil {
		return Started{}, err
	}
	defer reserved.Release()

	// Under the lock, so that a change of mode either is seen here, or sees the new Runtime.
	if limited, changed := r.limitMode(plan.Environ); changed {
		plan.Environ = limited
		r.watch.Notice(fault.Advice{Next: []fault.Action{fault.OnProject("mode", "pro")}},
			"starting in %s, as the mode command or the source of this copy has set, although %s asks for more", limited.Get(api.ModeVariable), api.ModeVariable)
	}
	plan.Environ, err = r.applyRole(committed, plan.Plan)
	if err != nil {
		return Started{}, err
	}
	if r.canTrade(plan.Kind) {
		if err := r.mendLedgers(committed, nil); err != nil {
			return Started{}, err
		}
	}
	r.watch.Stage("starting provider %s", plan.Kind)
	child, err := r.spawn(committed, l.request, plan, reserved)
	if err != nil {
		failure := fault.Wrap(err, "the Guardian could not be started")
		r.rollBack(committed, plan, failure)
		return Started{}, failure
	}
	status, err := l.awaitReady(ctx, child, func() {
		unlockProject()
		unlockLaunches()
	})
	if err != nil {
		return Started{}, l.undoLaunch(ctx, child, reserved, err)
	}

	last := plan.last.After(plan.Choice)
	last.Home, last.HeldData, last.Ports = r.home.Dir, r.home.OpenAliceMark() != "", reserved.Own
	last.Variables = variablesIn(plan.Environ)
	r.warnUnsavedLaunch(r.Desired().MarkStarted(last))
	r.recordRelease(plan.Build())
	r.recordLaunched(ctx, child, status)
	return Started{Started: r.describeStarted(ctx, api.OutcomeStarted, l.request, status, child.logPath), Guardian: child}, nil
}

// checkStillRegistered keeps a Runtime from trading out of sight, in a home that no project has any more.
func (r *Runtime) checkStillRegistered(ctx context.Context) error {
	if !r.launch.Registered {
		return nil
	}
	// A configuration that has broken since says nothing of the project.
	if now, err := r.resolveAgain(ctx); err == nil && now.Broken == nil && !now.Registered {
		return fault.Errorf(fault.CodeProjectName, "project %s was removed, or given another home, while it waited to start", r.launch.Key.Value).
			Try(fault.OnMachine("project", "list"))
	}
	return nil
}

// awaitReady calls onVisible once the new Guardian holds the home, from when other commands can see it.
func (l directLauncher) awaitReady(ctx context.Context, child *Spawned, onVisible func()) (api.Status, error) {
	r := l.runtime
	r.watch.Stage("waiting for the Runtime to be ready")
	waiting, cancel := context.WithTimeout(ctx, l.request.Wait)
	defer cancel()
	var status api.Status
	var failure error
	stall := l.watchForStall()
	err := probe.Until(waiting, func() bool {
		if child.hasExited() {
			failure = l.explainEarlyExit(child)
			return true
		}
		seen := r.Observe(ctx, 0)
		if seen.Status.Class != api.ClassRunning {
			if failure = stall.check(ctx, child, seen); failure != nil {
				return true
			}
		}
		if !seen.Answered() || seen.Status.Owner == nil {
			return false
		}
		if !child.includes(seen.Status.Owner.PID) {
			failure = errRetry // OpenAlice's own CLI was quicker
			return true
		}
		onVisible()
		status = seen.Status
		return status.Class == api.ClassRunning && status.Endpoints.Web != ""
	})
	if err != nil && ctx.Err() == nil {
		return status, errNotReady(ctx, l.request.Wait, status, child.cmd.Env)
	}
	return status, cmp.Or(failure, err)
}

func (l directLauncher) explainEarlyExit(child *Spawned) error {
	r := l.runtime
	lock, state := r.locks.Inspect(r.home.GuardianLock()), child.cmd.ProcessState
	replaced := r.wasReplaced(child)
	switch {
	case replaced && l.request.command == desired.Supervise:
		return ErrReplaced
	case replaced, lock.State == lease.Held && !child.includes(lock.Owner.PID):
		return errRetry
	case state.ExitCode() == guardian.ExitContended:
		return fault.Errorf(fault.CodeOwned, "the Guardian found %s in use by another Runtime", r.home.Dir).Try(fault.OnProject("status"))
	case state.Success():
		return errStoppedEarly()
	default:
		return fault.Errorf(fault.CodeEarlyExit, "the Runtime %s before it was ready", proc.ExitText(state))
	}
}

func errStoppedEarly() error {
	return fault.Errorf(fault.CodeEarlyExit, "the Runtime was stopped before it was ready")
}

// undoLaunch ends a Runtime that did not become ready, and adds to the error what that Runtime logged.
func (l directLauncher) undoLaunch(ctx context.Context, child *Spawned, reserved *ports.Reservation, cause error) error {
	r := l.runtime
	if fault.CodeOf(cause) == fault.CodeCancelled && !l.request.foreground && l.request.command != desired.Supervise {
		return fault.Errorf(fault.CodeCancelled, "no longer waiting; the Runtime goes on starting").Try(fault.OnProject("status"))
	}
	// A Guardian that exits 0 was told to stop, and did not fail.
	failed := !child.hasExited() || !child.cmd.ProcessState.Success()
	overtaken := errors.Is(cause, errRetry) || errors.Is(cause, ErrReplaced)
	if !overtaken { // or the log and the locks are another Runtime's by now
		r.recordLaunchFailed(ctx)
	}
	if err := r.EndGuardian(ctx, child); err != nil {
		return fault.Wrap(err, "%v, and its processes could not be ended", cause)
	}
	if overtaken {
		return cause
	}
	failure := fault.AsError(cause)
	takenPort, isPinned := reserved.Taken(ctx, r.home)
	if failed && takenPort != 0 && !isPinned && failure.Code == fault.CodeEarlyExit {
		r.watch.Notice(fault.Advice{}, "port %d was taken as the Runtime started, so it starts again on another", takenPort)
		return errRetry
	}
	if failed && (failure.Code == fault.CodeEarlyExit || failure.Code == fault.CodeTimedOut) {
		failure = r.explainDiskFault(failure)
	}
	if broken := r.home.BrokenConfig(); broken != "" && l.plan.Kind.IsOpenAlice() {
		failure.Message += "; " + broken
	}
	if failed && takenPort == 0 {
		r.rollBack(context.WithoutCancel(ctx), l.plan, failure)
	}
	r.addLog(failure, child)
	return failure
}

func (r *Runtime) addLog(failure *fault.Error, child *Spawned) {
	if child.logPath != "" {
		lines, _ := logs.Tail(child.logPath, child.logOffset, searchedLines, r.Secrets()) // the hint names the file in any case
		failure.Log = fault.Shorten(lines, failureLines)
		failure.Hint = cmp.Or(failure.Hint, "the whole log is "+child.logPath)
	}
}

// explainDiskFault finds the cause of a failed start that the Runtime could not even log.
func (r *Runtime) explainDiskFault(failure *fault.Error) *fault.Error {
	if err := r.DiskFault(); err != nil {
		return fault.Wrap(err, "%v, and its home cannot be written", failure).
			WithHint("make room on that disk, or make it writable").Try(fault.OnProject("up"))
	}
	return failure
}
