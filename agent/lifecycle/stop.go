package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/desired"
	"alicectl/agent/events"
	"alicectl/agent/lease"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/probe"
	"alicectl/probe/health"
)

// stopLevel is how far a stop may go.
type stopLevel int

const (
	mayAsk      stopLevel = iota // ask a Guardian, or end what a dead one left
	mayForce                     // also signal a Runtime of either CLI
	mayTakeOver                  // also signal any other owner on this machine
)

// stopRequestLimit bounds the Guardian's answer to a stop, not the stop.
const stopRequestLimit = 5 * time.Second

// Down stops the Runtime, and returns when none of its processes or ownership records is left.
func (r *Runtime) Down(ctx context.Context, params api.StopParams) (api.Stopped, error) {
	wait := cmp.Or(params.Wait, api.DefaultStopWait)
	level := mayAsk
	if params.Force {
		level = mayForce
	}
	if params.Planned != nil {
		if err := r.awaitIdle(ctx, *params.Planned); err != nil {
			return api.Stopped{}, err
		}
	} else if hold := r.overruleHold(ctx, wait); hold != nil {
		return api.Stopped{Stopped: hold.Resumes, Status: control.Blank(r.identity(), api.ClassAbsent, string(api.ClassAbsent))}, nil
	}
	unlock, busy := r.lockForStop(ctx, wait)
	defer unlock()
	r.keepServiceDown(ctx)
	if busy != nil && !params.Force {
		return api.Stopped{}, fault.AsError(busy).Try(fault.OnProject("down", "--force"))
	}
	if busy == nil {
		_ = r.settleForStop(ctx) // this ends a release that hangs on probation; a failure comes again after the stop
	}
	stopped, err := r.stopIfActive(ctx, wait, level)
	if err != nil {
		return api.Stopped{}, err
	}
	if busy != nil {
		return api.Stopped{}, fault.AsError(busy).WithHint("nothing runs now, but that command may yet start it").Try(fault.OnProject("history"))
	}
	r.markStopped(ctx)
	if err := errors.Join(r.settleForStop(ctx), r.keepRoleLocked(ctx)); err != nil {
		r.warn(err)
	}
	r.awaitServiceExit(ctx, wait)
	after := r.Observe(ctx, 0)
	after.Status.Trading = r.readTrading(ctx, after)
	if stopped && couldTrade(*after.Status.Trading) {
		r.warnOfOpenPositions()
	}
	return api.Stopped{Stopped: stopped, Status: after.Status}, nil
}

// couldTrade reports whether a project that has just been stopped was connected to a broker.
func couldTrade(stopped api.Trading) bool {
	mode := stopped.Mode
	if role := stopped.Role; role.Retired != nil && role.Standby == nil {
		mode = role.Mode // this stop may have retired it
	}
	return mode != api.TradingLite && len(stopped.Accounts) > 0
}

func (r *Runtime) warnOfOpenPositions() {
	r.watch.Important(fault.Advice{Hint: "manage them at the broker until the project trades again"},
		"positions and resting orders stay at the broker, and OpenAlice can now neither cancel nor close them")
}

// overruleHold is down for a project that is held, as for a backup: the holder is told not to start it again.
// It returns the hold if that has left the project stopped. With nil, down must take the project's lock as usual.
func (r *Runtime) overruleHold(ctx context.Context, wait time.Duration) *desired.Hold {
	store := r.Desired()
	hold := store.Read("").Hold
	if hold == nil || store.CancelResume() != nil {
		return nil
	}
	r.keepServiceDown(ctx)
	r.markStopped(ctx)
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	// The holder may still be stopping the Runtime.
	err := probe.Until(waiting, func() bool {
		return !r.hasProcessBesides(r.Observe(ctx, 0), hold.PID)
	})
	// The holder ends its hold first, and looks for a cancellation afterwards.
	if err != nil || store.Read("").Hold == nil {
		return nil
	}
	r.watch.Notice(fault.Advice{}, "the project is held for %s, and stays stopped afterwards", hold.Reason)
	if hold.Resumes && r.hasAccounts() && r.NextMode().Value != api.TradingLite {
		r.warnOfOpenPositions()
	}
	return hold
}

// lockForStop is lockProject, but fails only if another command holds the lock for too long.
// Any other failure, such as a full disk, must not keep a Runtime from being stopped.
func (r *Runtime) lockForStop(ctx context.Context, wait time.Duration) (unlock func(), busy error) {
	// Locking would make directories in a home that nothing has ever started in, or that is gone.
	if _, err := os.Stat(r.home.State("")); err == nil {
		unlock, err := r.lockProject(ctx, wait)
		if err == nil {
			return unlock, nil
		}
		if fault.CodeOf(err) == fault.CodeTimedOut {
			busy = err
		}
	}
	return func() {}, busy
}

func (r *Runtime) stopIfActive(ctx context.Context, wait time.Duration, level stopLevel) (stopped bool, err error) {
	seen := r.observeSettled(ctx)
	if desired.Decide(r.Desired().Read(""), r.summarize(seen), desired.Request{Command: desired.Down}) == desired.Keep {
		if err := r.launch.CheckHome(); err != nil {
			return false, err
		}
		return false, r.clearStale(ctx)
	}
	if err := checkStoppable(seen, level, r.advise(seen)); err != nil {
		return false, err
	}
	r.recordEvents(ctx, sawStatus(seen.Status), (*events.Tracker).Stopping)
	return true, r.stop(ctx, seen, wait, level)
}

// StopAdopted stops a Runtime that a service watches and did not start, by signal if it must.
func (r *Runtime) StopAdopted(ctx context.Context) error {
	return r.stop(ctx, r.observeSettled(ctx), api.DefaultStopWait, mayForce)
}

// checkStoppable says why the Runtime may not be stopped at that level, with advice. It is nil if it may.
func checkStoppable(seen Observation, level stopLevel, advice fault.Advice) error {
	status, surface := seen.Status, seen.surface()
	refuse := func(code fault.Code) error {
		failure := fault.Errorf(code, "the Runtime in %s cannot be stopped: %s", status.Home, status.Detail)
		failure.Advice = advice
		return failure
	}
	switch {
	case status.Class == api.ClassIncompatible:
		return refuse(fault.CodeIncompatible)
	case seen.takesStopRequest():
		return nil
	case slices.ContainsFunc(seen.Locks, func(lock lease.Lock) bool { return outOfReach(lock, level) }):
		return refuse(fault.CodeOwned)
	case level == mayTakeOver:
		return nil
	case seen.Answered(), surface != api.SurfaceCLI && surface != "":
		return fault.Errorf(fault.CodeStopUnsupported, "the Runtime in %s belongs to %s, which takes no stop requests", status.Home, ownerText(seen)).
			WithHint("stop it where it was started")
	case level == mayForce, len(seen.Orphans) > 0:
		return nil
	default:
		return refuse(fault.CodeStopUnsupported)
	}
}

// outOfReach reports whether a lock's holder can be neither asked nor signalled.
func outOfReach(lock lease.Lock, level stopLevel) bool {
	if lock.State == lease.Foreign {
		return level != mayTakeOver || !lock.Silent()
	}
	return lock.Active() && lock.Process.PID == 0
}

func ownerText(seen Observation) string {
	if owner := seen.Status.Owner; owner != nil {
		return fmt.Sprintf("%s (pid %d)", owner.Surface, owner.PID)
	}
	return cmp.Or(seen.surface(), "an unknown owner")
}

// stop ends a Runtime that checkStoppable has passed.
func (r *Runtime) stop(ctx context.Context, seen Observation, wait time.Duration, level stopLevel) error {
	r.saveDroppedOrders(ctx, seen)
	processes := r.processes(seen)
	if last, learned := learnLaunch(r.lastLaunch(), seen, processes); learned {
		last.Home = r.home.Dir
		r.warnUnsavedLaunch(r.launchFile.Save(last))
	}
	r.rememberVariables(seen)
	mendLedgers := r.protectLedgers(seen)
	if seen.takesStopRequest() {
		r.watch.Stage("asking the Guardian to stop")
		err := r.requestStop(ctx, seen, processes, wait)
		if err != nil && (level == mayAsk || ctx.Err() != nil) {
			return err
		}
		if err != nil {
			r.watch.Notice(fault.Advice{}, "%v; ending it by signal", err)
		}
	} else if len(processes) > 0 {
		r.watch.Notice(fault.Advice{}, "ending %s by signal", proc.Names(processes))
	}
	if err := r.endProcesses(ctx, processes); err != nil {
		return err
	}
	mendLedgers(ctx)
	for _, lock := range seen.Locks {
		if lock.State == lease.Foreign && level == mayTakeOver && lock.Silent() {
			r.watch.Notice(fault.Advice{}, "removing %s, which %s last renewed at %s", lock.Dir, lock.Owner.Hostname, lock.Owner.HeartbeatAt)
			if err := lease.Clear(lock); err != nil {
				return err
			}
		}
	}
	return r.confirmGone(ctx, seen)
}

// requestStop asks the Guardian, and waits until it has exited.
func (r *Runtime) requestStop(ctx context.Context, seen Observation, processes []proc.Process, wait time.Duration) error {
	late := fault.Errorf(fault.CodeTimedOut, "the Runtime in %s was asked to stop, and has not within %s", r.home.Dir, wait).
		WithHint("it may still be stopping").Try(fault.OnProject("status"), fault.OnProject("down", "--force"))
	ctx, cancel := context.WithTimeoutCause(ctx, wait, late)
	defer cancel()
	if seen.Status.Class != api.ClassStopping {
		if err := sendStop(ctx, seen); err != nil {
			return fault.AsError(err).Try(fault.OnProject("down", "--force"))
		}
	}
	if index := slices.IndexFunc(processes, func(p proc.Process) bool { return isGuardianOf(seen, p) }); index >= 0 {
		return probe.Until(ctx, func() bool { return !processes[index].Alive() })
	}
	// It has died since it answered, or cannot be seen from here, as in a container. Its socket and locks must tell.
	return probe.Until(ctx, func() bool {
		now := r.Observe(ctx, 0)
		return now.Status.Class == api.ClassAbsent || len(now.Orphans) > 0
	})
}

// takesStopRequest reports whether the Guardian can be asked to stop in order.
func (o Observation) takesStopRequest() bool {
	return o.SweptSocket != "" || (o.Answered() && o.Status.Can(control.MethodStop))
}

// sendStop does not fail if the Guardian has gone meanwhile.
func sendStop(ctx context.Context, seen Observation) error {
	if seen.SweptSocket != "" { // either Guardian takes this signal as it does the request
		return seen.Locks[0].Process.Signal(syscall.SIGTERM)
	}
	ctx, cancel := context.WithTimeout(ctx, stopRequestLimit)
	defer cancel()
	if err := control.Stop(ctx, seen.endpoint); !errors.Is(err, control.ErrNobody) {
		return err
	}
	return nil
}

func isGuardianOf(seen Observation, p proc.Process) bool {
	return seen.Locks[0].Process.Is(p) || (seen.Answered() && seen.Status.Owner != nil && seen.Status.Owner.PID == p.PID)
}

// confirmGone fails unless the home is free or has a new owner.
func (r *Runtime) confirmGone(ctx context.Context, before Observation) error {
	after := r.observeSettled(ctx)
	newGuardian := after.Locks[0].State == lease.Held && after.Locks[0].Owner.Token != before.Locks[0].Owner.Token
	if after.Status.Class == api.ClassAbsent || newGuardian {
		return nil
	}
	why := cmp.Or(after.Status.Detail, "its Runtime is "+health.State(after.Status.Class).Word())
	return fault.Errorf(fault.CodeOwned, "%s is still in use: %s", r.home.Dir, why)
}

// learnLaunch adds how a running OpenAlice was started, which matters when
// its own CLI started it: afterwards nothing else could tell.
func learnLaunch(last provider.LastLaunch, seen Observation, processes []proc.Process) (provider.LastLaunch, bool) {
	if seen.surface() != api.SurfaceCLI {
		return last, false
	}
	var choice provider.Choice
	for _, process := range processes {
		if environ := process.Environ(); choice.Kind == "" && !provider.IsOnProbation(environ) {
			choice = provider.Running{Environ: environ, Version: seen.Status.ProductVersion}.Choice()
		}
	}
	if !choice.Kind.IsOpenAlice() || choice.AppDir == "" {
		return last, false
	}
	if !api.IsVersion(choice.Version) && choice.AppDir == last.AppDir && choice.Identity == last.Identity {
		choice.Version = last.Version
	}
	return last.After(choice), last.After(choice) != last
}
