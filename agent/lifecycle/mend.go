package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/desired"
	"alicectl/agent/events"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/agent/trading"
)

const (
	// mendLockWait is how long a supervisor waits for a command that is starting or stopping the project.
	mendLockWait = time.Second
	// mendLogLines is how much of the log goes into the history with a supervisor's action.
	mendLogLines = 10
)

// ErrLeftAlone means that a supervisor has not acted, because a command is at work on the project or the fault has passed.
var ErrLeftAlone = errors.New("the project is not the supervisor's to mend now")

// lockToMend takes the project's lock, if package desired lets the service with these records mend the project.
func (r *Runtime) lockToMend(ctx context.Context, records service.Records) (unlock func(), err error) {
	unlock, err = r.lockProject(ctx, mendLockWait)
	if fault.CodeOf(err) == fault.CodeTimedOut {
		return nil, ErrLeftAlone
	}
	if err != nil {
		return nil, err
	}
	want := r.Desired().Read(records)
	switch desired.Decide(want, desired.Observed{Class: api.ClassUnhealthy}, desired.Request{Command: desired.Mend}) {
	case desired.Replace:
		return unlock, nil
	case desired.RefuseForbidden:
		err = want.CheckStart()
	default:
		err = ErrLeftAlone
	}
	unlock()
	return nil, err
}

// RestartUTA has the Guardian replace UTA, and leave Alice running. why goes into the history.
func (r *Runtime) RestartUTA(ctx context.Context, records service.Records, why string) error {
	unlock, err := r.lockToMend(ctx, records)
	if err != nil {
		return err
	}
	defer unlock()
	if conflict := r.portConflict(ctx, r.Observe(ctx, 0)); conflict != nil {
		return conflict
	}
	r.recordEvents(ctx, sawTrading(api.Trading{State: api.TradingDown, Detail: why}))
	r.RecordAction(ctx, "restarted UTA: "+why)
	return r.requestUTARestart(ctx)
}

// RestartConnector is RestartUTA for the Connector.
func (r *Runtime) RestartConnector(ctx context.Context, records service.Records, why string) error {
	unlock, err := r.lockToMend(ctx, records)
	if err != nil {
		return err
	}
	defer unlock()
	r.RecordAction(ctx, "restarted the Connector: "+why)
	return trading.RequestConnectorRestart(r.home)
}

// StopHung stops a Runtime that does not answer, for its supervisor to start another. It stops none that could not be replaced.
func (r *Runtime) StopHung(ctx context.Context, records service.Records, why string) error {
	unlock, err := r.lockToMend(ctx, records)
	if err != nil {
		return err
	}
	defer unlock()
	seen := r.observe(ctx, 0, true)
	if class := seen.Status.Class; class == api.ClassRunning || class == api.ClassAbsent {
		return ErrLeftAlone
	}
	if err := cmp.Or(r.checkProject(), checkStoppable(seen, mayForce, fault.Advice{})); err != nil {
		return err
	}
	next, err := r.checkStart(ctx, newStartRequest(desired.Supervise, api.StartParams{Force: true}), r.predecessorOf(seen))
	if err != nil {
		return err
	}
	if r.NextMode().Value != api.TradingLite {
		r.recordEvents(ctx, sawTrading(api.Trading{State: api.TradingDown, Detail: why}))
	}
	r.RecordAction(ctx, "restarted the Runtime: "+why)
	return next.stopForRestart(context.WithoutCancel(ctx))
}

// UnhealthyGuardian finds the Guardian of a Runtime that either CLI has started, and that does not answer in full.
// Like a start that finds a healthy one, it records a newer release that is running.
func (r *Runtime) UnhealthyGuardian(ctx context.Context) (proc.Process, bool) {
	seen := r.Observe(ctx, 0)
	guardian, class := seen.Locks[0].Process, seen.Status.Class
	if r.unfinishedUpdate().IsUnsettled() { // a start ends one that was on probation
		return guardian, false
	}
	found := guardian.PID != 0 && seen.surface() == api.SurfaceCLI && (class == api.ClassUnhealthy || class == api.ClassOwnedElsewhere)
	if found {
		r.recordRunningRelease(seen)
	}
	return guardian, found
}

// KeepLowerMode is for a supervisor that begins to watch a Guardian. If it has adopted one that a variable holds
// below the mode of the settings, its own starts stay in that mode too, until a command starts the project.
func (r *Runtime) KeepLowerMode(records service.Records, guardian proc.Process, adopted bool) {
	environ := guardian.Environ()
	if len(environ) == 0 || (!adopted && desired.RunLimit(records) == "") {
		return
	}
	limit := forcedMode(environ)
	if !r.NextMode().Value.Above(limit) {
		limit = ""
	}
	if err := desired.SetRunLimit(records, limit); err != nil {
		r.warn(fault.Wrap(err, "after a crash, the project may not come back in the mode that it has now"))
	}
}

// DiskFault is why the home cannot be written, if its disk is the cause.
func (r *Runtime) DiskFault() error {
	if err := r.checkRoom(); fault.IsDiskFault(err) {
		return err
	}
	return nil
}

// RecordAction puts what a supervisor does into the history, with the last lines of the Runtime's log.
func (r *Runtime) RecordAction(ctx context.Context, action string) {
	r.recordEvents(ctx, func(tracker *events.Tracker) {
		lines, _ := logs.Tail(cmp.Or(tracker.LogPath, logs.Path(r.home.Dir)), 0, mendLogLines, r.Secrets()) // a run may have no log
		for i, line := range lines {
			lines[i] = control.CleanDetail(line, logs.Secrets{})
		}
		tracker.Acted(control.CleanDetail(action, r.Secrets()), lines)
	})
}
