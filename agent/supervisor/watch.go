package supervisor

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
	"alicectl/probe"
)

const (
	checkInterval = 3 * time.Second
	// tradingInterval is how often the accounts, the mode, the log and the disk are read, and issuesInterval the Issues.
	tradingInterval = 8 * time.Second
	issuesInterval  = time.Minute
	// adoptedInterval is how often it is checked that a Guardian which is not our child still exists.
	adoptedInterval = 500 * time.Millisecond
	// stuckCheck is longer than any check can take, unless the home's disk has hung.
	stuckCheck = 3 * time.Minute
	// busyLoad is the load for each processor from which a silent process may only be waiting for its turn.
	busyLoad = 1.5
)

// watch looks after one Runtime, from its start to its end.
type watch struct {
	*supervisor
	target *lifecycle.Runtime
	// guardian is zero if it cannot be seen: it is in another container, or died just as it was taken on.
	// child is nil unless this process started it.
	guardian proc.Process
	child    *lifecycle.Spawned

	vitals                     vitals
	utaRestarts, otherRestarts budget
	tradingReadAt              time.Time
	issuesReadAt               time.Time
	accounts                   accountWatch
	ledgers                    ledgerWatch
}

// watch checks the Runtime until it ends, or stops it when ctx does. It returns an errEnded unless the end was planned.
func (s *supervisor) watch(ctx context.Context, w *watch) error {
	w.target.KeepLowerMode(s.records, w.guardian, w.child == nil)
	running, stop := context.WithCancel(ctx)
	var checker sync.WaitGroup
	checker.Go(func() {
		w.check(running)
		for probe.Pause(running, checkInterval) == nil {
			w.check(running)
		}
	})
	ended := w.awaitEnd(ctx)
	defer s.reporter.raiseAfter(ctx, stuckCheck, stuckCheckProblem())()
	stop()
	checker.Wait()

	if !ended {
		w.target.RecordServiceStop(ctx)
		if w.child == nil {
			return w.target.StopAdopted(context.WithoutCancel(ctx))
		}
		w.target.SaveDroppedOrders(ctx)
		return w.target.EndGuardian(ctx, w.child)
	}
	state := w.target.RecordExit(ctx, w.child)
	s.reporter.acknowledgeCrash(state)
	if w.child != nil {
		if err := w.target.EndGuardian(ctx, w.child); err != nil {
			s.log("error: " + err.Error()) // the next start deals with what is left
		}
	}
	if state.Crash == nil && state.Shutdown == nil {
		return nil
	}
	return errEnded{state}
}

// awaitEnd reports whether the Guardian has ended. If not, ctx has.
func (w *watch) awaitEnd(ctx context.Context) bool {
	if w.child != nil {
		select {
		case <-w.child.Exited():
			return true
		case <-ctx.Done():
			return false
		}
	}
	alive := w.guardian.Alive
	if w.guardian.PID == 0 {
		alive = func() bool {
			seen := w.target.Observe(context.WithoutCancel(ctx), 0)
			return seen.Status.Class != api.ClassAbsent && len(seen.Orphans) == 0
		}
	}
	for alive() {
		if probe.Pause(ctx, adoptedInterval) != nil {
			return !alive()
		}
	}
	return true
}

// check asks the Runtime's processes once, and acts on their answers.
func (w *watch) check(ctx context.Context) {
	defer w.reporter.raiseAfter(ctx, stuckCheck, stuckCheckProblem())()
	checkup := w.target.Checkup(ctx, frozenAfter)
	if ctx.Err() != nil {
		return
	}
	now := time.Now()
	loaded := proc.LoadAverage() >= busyLoad*float64(runtime.NumCPU())
	found := w.vitals.judge(checkup, moment{now: now, pausedAt: w.pauses.last(), loaded: loaded})

	if found.runtime.isFault() {
		w.mend(ctx, found.runtime, hangProblem(found.runtime), &w.restarts, w.stopHung)
	}
	if found.uta.isFault() {
		w.mend(ctx, found.uta, utaProblem(found.uta), &w.utaRestarts, func(ctx context.Context, why string) error {
			return w.target.RestartUTA(ctx, w.records, why)
		})
	}
	if found.connector.isFault() {
		w.mend(ctx, found.connector, connectorProblem(found.connector), &w.otherRestarts, func(ctx context.Context, why string) error {
			return w.target.RestartConnector(ctx, w.records, why)
		})
	}
	w.noteRecovery(ctx, found, now)
	w.checkLedgers(ctx, checkup)
	if now.Sub(w.tradingReadAt) >= tradingInterval {
		w.tradingReadAt = now
		w.checkTrading(ctx, checkup)
		w.checkDisk(ctx, w.target)
	}
	if now.Sub(w.issuesReadAt) >= issuesInterval {
		w.issuesReadAt = now
		w.checkIssues(ctx, checkup)
	}
}

// stopHung goes by the settings as they are now, since the next start will.
func (w *watch) stopHung(ctx context.Context, why string) error {
	target, err := w.resolve(ctx)
	if err != nil {
		return err
	}
	return target.StopHung(ctx, w.records, why)
}

// mend restarts a part that is at fault, unless that could not help or is not yet due, and tells the user which.
func (w *watch) mend(ctx context.Context, found finding, p problem, restarts *budget, restart func(context.Context, string) error) {
	if w.target.Desired().Read("").Hold != nil {
		return
	}
	restarts.noteFault()
	switch {
	case !found.restart:
		w.reporter.raise(ctx, p.after("nothing yet, since it may be sound: "+found.excuse))
		return
	case w.target.DiskFault() != nil:
		w.reporter.raise(ctx, p.after("nothing, since its disk cannot be written, which a restart would not mend"))
		return
	case restarts.isSpent() && p.kind == api.IncidentConnector: // a crash loop would say that trading is affected
		p = connectorLoopProblem(*restarts, found.text)
	case restarts.isSpent():
		w.reporter.raise(ctx, crashLoopProblem(found.part, *restarts, found.text))
	}
	if wait := restarts.delay() - time.Since(restarts.lastAt); wait > 0 {
		w.reporter.raise(ctx, p.after("the supervisor restarts it"+inText(wait)+restartCost(found)))
		return
	}
	// The message goes first, since stopping a hung Runtime takes some seconds.
	w.reporter.raise(ctx, p.after("the supervisor restarts it"+restartCost(found)))
	err := restart(ctx, found.text)
	if errors.Is(err, lifecycle.ErrLeftAlone) {
		return
	}
	restarts.spend(time.Now())
	w.vitals = vitals{}
	if err != nil && ctx.Err() == nil {
		w.log("error: " + w.target.Redacted(err).Error())
		w.reporter.correct(ctx, p.after("nothing, since it cannot be restarted: "+w.target.Redacted(err).Error()))
	}
}

func (w *watch) noteRecovery(ctx context.Context, found findings, now time.Time) {
	if found.uta.well {
		w.utaRestarts.noteHealthy(now)
		w.reporter.clear(ctx, api.IncidentTradingDown)
	}
	if found.connector.well {
		w.otherRestarts.noteHealthy(now)
		w.reporter.clear(ctx, api.IncidentConnector)
	}
	if !found.runtime.well {
		return
	}
	w.restarts.noteHealthy(now)
	// A project is not back until it trades, or until another incident says why it does not.
	if found.uta.well || found.uta.isFault() {
		w.reporter.clear(ctx, api.IncidentCrash, api.IncidentHang, api.IncidentSlowStart, api.IncidentReboot)
	}
	if !w.restarts.isLooping(now) && !w.utaRestarts.isLooping(now) {
		w.reporter.clear(ctx, api.IncidentCrashLoop)
	}
}
