package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/guardian"
	"alicectl/agent/lease"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/proc"
	"alicectl/probe"
)

// failureLines is how much of the log a failed start shows.
const failureLines = 15

// launchGuardian replaces old, if there is one, with a new Guardian, and waits until it is ready.
func (s *start) launchGuardian(ctx context.Context, old predecessor, endTurn func()) (api.Started, *spawned, error) {
	plan, err := s.plan(ctx, old)
	if err != nil {
		return api.Started{}, nil, err
	}
	logPath, err := s.checkLog(old)
	if err != nil {
		return api.Started{}, nil, err
	}

	// From the stop to the start nothing interrupts, or the project would be left down.
	committed := context.WithoutCancel(ctx)
	if old.seen.Locks != nil {
		if err := s.makeWay(committed, old); err != nil {
			return api.Started{}, nil, err
		}
	} else if err := s.clearStale(ctx); err != nil {
		return api.Started{}, nil, err
	}
	leaveGate := s.machine.enterGate(committed, s.Wait)
	defer leaveGate()
	if err := s.checkNotRemovedMeanwhile(committed); err != nil {
		return api.Started{}, nil, err
	}
	reserved, err := s.reservePorts(committed, plan.ports)
	if err != nil {
		return api.Started{}, nil, err
	}
	defer reserved.Release()
	s.watch.Stage("starting provider %s", plan.Kind)
	child, err := s.spawn(committed, plan, reserved, logPath)
	if err != nil {
		failure := fault.Wrap(err, "the Guardian could not be started")
		s.rollBack(committed, plan, failure)
		return api.Started{}, nil, failure
	}

	status, err := s.awaitReady(ctx, child, func() {
		endTurn()
		leaveGate()
	})
	if err != nil {
		return api.Started{}, nil, s.abandon(ctx, child, plan, reserved, err)
	}
	last := plan.last.After(plan.Choice)
	last.ReadyAt, last.HeldData = time.Now(), s.home.OpenAliceMark() != ""
	last.HadEnv, last.Retired = len(s.launch.Env) > 0, false
	last.Ports = reserved.Own
	s.remember(last)
	return s.result(api.OutcomeStarted, status, child.logPath), child, nil
}

// makeWay stops the Runtime that is being replaced.
func (s *start) makeWay(ctx context.Context, old predecessor) error {
	if err := s.checkRoom(); err != nil {
		return fault.Wrap(err, "a new Runtime could not write its locks, so this one was not stopped")
	}
	wait := api.DefaultStopWait
	if s.stopLevel() == mayAsk {
		wait = max(wait, s.Wait) // giving up would not keep it from stopping, only from starting
	}
	err := s.stop(ctx, old.seen, wait, s.stopLevel())
	if fault.CodeOf(err) == fault.CodeTimedOut {
		return fault.Errorf(fault.CodeTimedOut, "%w", err).WithHint("if it stops later, nothing starts it again").Try(fault.OnProject("restart", "--force"))
	}
	s.stopped = s.stopped || err == nil
	if err == nil && s.whileDown != nil {
		s.whileDown()
	}
	return err
}

// checkLog is where the Runtime's log goes, checked to be writable. A log of the user's choice outlasts a restart.
func (s *start) checkLog(old predecessor) (string, error) {
	path := cmp.Or(s.Log, logs.Path(s.home.Dir))
	before := old.guardian().Environ()
	if s.paused != nil {
		before = s.paused.Environ
	}
	if s.Log == "" && before.Get("OPENALICE_SERVER_MODE") == api.ModeDetached {
		if chosen := before.Get("OPENALICE_SERVER_LOG"); filepath.IsAbs(chosen) && chosen != logs.Path(before.Get("OPENALICE_HOME")) {
			path = chosen
		}
	}
	if s.mode == api.ModeForeground {
		return path, nil
	}
	file, err := logs.Open(path)
	if err != nil {
		return "", fault.Wrap(err, "the log cannot be written")
	}
	return path, file.Close()
}

// awaitReady calls owned once the new Guardian holds the home, from when other commands can see it.
func (s *start) awaitReady(ctx context.Context, child *spawned, owned func()) (api.Status, error) {
	s.watch.Stage("waiting for the Runtime to be ready")
	waiting, cancel := context.WithTimeout(ctx, s.Wait)
	defer cancel()
	var status api.Status
	var failure error
	err := probe.Until(waiting, func() bool {
		if child.hasExited() {
			failure = s.earlyExit(child)
			return true
		}
		seen := s.Observe(ctx, 0)
		if !seen.Answered() || seen.Status.Owner == nil {
			return false
		}
		if !child.includes(seen.Status.Owner.PID) {
			failure = errBusy // OpenAlice's own CLI was quicker
			return true
		}
		owned()
		status = seen.Status
		return status.Class == api.ClassRunning && status.Endpoints.Web != ""
	})
	if err != nil && ctx.Err() == nil {
		why := cmp.Or(status.Detail, "it is "+cmp.Or(string(status.Class), "not answering"))
		return status, fault.Errorf(fault.CodeTimedOut, "the Runtime was not ready within %s, and was stopped (%s)", s.Wait, why).
			WithHint("if it is only slow, give it longer with --wait")
	}
	return status, cmp.Or(failure, err)
}

func (s *start) earlyExit(child *spawned) error {
	if lock := s.locks.Inspect(s.home.GuardianLock()); lock.State == lease.Held && !child.includes(lock.Owner.PID) {
		return errBusy
	}
	state := child.cmd.ProcessState
	if state.ExitCode() == guardian.ExitContended {
		return fault.Errorf(fault.CodeOwned, "the Guardian found %s in use by another", s.home.Dir).Try(fault.OnProject("status"))
	}
	if s.interrupted = state.Success(); s.interrupted {
		return fault.Errorf(fault.CodeEarlyExit, "the Runtime was stopped before it was ready")
	}
	return fault.Errorf(fault.CodeEarlyExit, "the Runtime %s before it was ready", proc.ExitText(state))
}

// abandon ends a start that has failed, and adds to its error what the Runtime said.
func (s *start) abandon(ctx context.Context, child *spawned, plan launchPlan, reserved *ports.Reservation, cause error) error {
	if fault.CodeOf(cause) == fault.CodeCancelled && s.mode == api.ModeDetached && !s.supervised() {
		return fault.Errorf(fault.CodeCancelled, "no longer waiting; the Runtime goes on starting").Try(fault.OnProject("status"))
	}
	if err := s.end(ctx, child); err != nil {
		return fault.Wrap(err, "%v, and could not be cleared away", cause)
	}
	if errors.Is(cause, errBusy) {
		return cause
	}
	taken, pinned := reserved.Taken(ctx, s.home)
	if taken != 0 && !pinned && !s.interrupted && fault.CodeOf(cause) == fault.CodeEarlyExit {
		s.watch.Notice(fault.Advice{}, "port %d was taken as the Runtime started, so it starts again on another", taken)
		return errBusy
	}
	failure := fault.AsError(cause)
	if !s.interrupted && (failure.Code == fault.CodeEarlyExit || failure.Code == fault.CodeTimedOut) {
		failure = s.blameDisk(failure)
	}
	if broken := s.home.BrokenConfig(); broken != "" && plan.Kind.IsOpenAlice() {
		failure.Message += "; " + broken
	}
	if taken == 0 {
		s.rollBack(context.WithoutCancel(ctx), plan, failure)
	}
	if child.logPath != "" {
		failure.Log, _ = logs.Tail(child.logPath, child.logOffset, failureLines, s.Secrets()) // the hint names the file in any case
		failure.Hint = cmp.Or(failure.Hint, fmt.Sprintf("the whole log is %s", child.logPath))
	}
	return failure
}

// end ends a Guardian that we started, with all that it started, whether or not ctx has ended.
func (r *Runtime) end(ctx context.Context, child *spawned) error {
	ctx = context.WithoutCancel(ctx)
	// The Guardian is given time to stop its children in its own order.
	if child.Signal(syscall.SIGTERM) == nil {
		select {
		case <-child.exited:
		case <-time.After(proc.Grace + 2*time.Second):
		}
	}
	if err := proc.End(ctx, proc.Grace, child.family); err != nil {
		return err
	}
	<-child.exited
	return r.clearStale(ctx)
}
