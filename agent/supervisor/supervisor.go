// Package supervisor is the process that a service runs: the night watch of one project. It starts or adopts the
// Runtime, asks its processes how they are, mends what it may, and tells the user through package alerts. It ends
// only if the project is to stay down or cannot be started as it is configured, and its exit status tells the
// service manager not to start it again.
package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/events"
	"alicectl/agent/lifecycle"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/registry"
)

const (
	// smallHeap trades a few more collections for half the heap, in a process that stays and does little.
	smallHeap = 50
	// lockWait lets the service's previous process finish exiting.
	lockWait = 5 * time.Second
	// flushWait is how long a supervisor that is ending tries to send its last messages.
	flushWait = 3 * time.Second
	// pollInterval is how often a supervisor with no Runtime looks for a command's word.
	pollInterval = 100 * time.Millisecond
	// roomInterval is how often a full disk is tried again.
	roomInterval = 5 * time.Second
	// slowStart is how long a start may take, and longHold how long planned work may keep the project stopped, before the user is told.
	slowStart = 45 * time.Second
	longHold  = 30 * time.Minute
	// idleStart is how long a start may do no work. It doubles with each start that fails, in case the Runtime has to wait for something.
	idleStart    = 30 * time.Second
	maxDoublings = 5
)

// Run supervises until the project is to stay down or ctx ends, and returns the process's exit status.
func Run(ctx context.Context, program lifecycle.Program, output io.Writer) int {
	log := func(text string) { fmt.Fprintln(output, api.Printable(logs.Redact(text))) }
	debug.SetGCPercent(smallHeap)
	project, err := OpenProject(program)
	if err == nil {
		err = supervise(ctx, project, log)
	}
	switch {
	case err == nil:
		log("the project was stopped with down, and stays down until alicectl up")
		return service.ExitDown
	case ctx.Err() != nil:
		log("stopped by a signal")
		return service.ExitTerminated
	}
	log("error: " + err.Error())
	if hint := fault.AsError(err).Hint; hint != "" {
		log("hint: " + hint)
	}
	switch {
	case !service.IsConfigurationError(err):
		return service.ExitRetry
	case runtime.GOOS == api.Darwin:
		return service.ExitDown // launchd restarts a job after any other status
	default:
		return service.ExitConfig
	}
}

// supervisor is used by one goroutine. Only its reporter and its clock are shared.
type supervisor struct {
	project  Project
	records  service.Records
	log      func(text string)
	outbox   *alerts.Store
	reporter *reporter
	pauses   *pauseDetector
	// restarts are those of the whole Runtime.
	restarts budget
	// failedStarts counts those since the Runtime was last ready.
	failedStarts int
	// lastRun is what this process has recorded last.
	lastRun service.Run
}

// supervise returns nil only if the project is to stay down.
func supervise(ctx context.Context, project Project, log func(string)) error {
	records := service.RecordsOf(project.machine.StateDir, registry.ProjectID(project.selection.Home))
	busy := fault.Errorf(fault.CodeOwned, "another service already runs %s", project.selection.Home)
	locking, cancel := context.WithTimeoutCause(ctx, lockWait, busy)
	defer cancel()
	unlock, err := lifecycle.LockFile(locking, records.Lock())
	if err != nil {
		return err
	}
	defer unlock()

	s := &supervisor{project: project, records: records, log: log, outbox: alerts.In(project.machine.StateDir), pauses: newPauseDetector()}
	s.reporter = newReporter(project.name(), records, s.outbox, log)
	// Messages still go out while the Runtime is being stopped.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	workers.Go(func() { s.outbox.Deliver(background, log) })
	workers.Go(func() { s.reporter.run(background) })
	workers.Go(func() { s.pauses.run(background) })
	workers.Go(func() { s.outbox.Heartbeat(background, s.allWell, log) })

	backingUp, stopBackups := context.WithCancel(ctx)
	var backups sync.WaitGroup
	backups.Go(func() { s.runBackups(backingUp) })

	err = s.keepRunning(ctx)
	stopBackups()
	backups.Wait() // so that no incident opens after the last has been ended
	switch {
	case desired.StaysDown(records):
		err = nil
		s.reporter.endAll(background, "the project was stopped with down")
	case fault.CodeOf(err) == fault.CodeRetired:
		s.reporter.endAll(background, "the project was retired")
	}
	flushing, cancelFlush := context.WithTimeout(background, flushWait)
	defer cancelFlush()
	_ = s.outbox.AwaitEmpty(flushing) // what is left is sent by the machine's next supervisor
	return err
}

// keepRunning starts one Runtime after another, until there must be none.
func (s *supervisor) keepRunning(ctx context.Context) error {
	for !desired.StaysDown(s.records) {
		err := s.runOnce(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil, desired.StaysDown(s.records):
		case fault.CodeOf(err) == fault.CodeRetired:
			return err
		case service.IsConfigurationError(err):
			if !s.giveUp(ctx, err) {
				return err
			}
		default:
			s.backOff(ctx, err)
		}
	}
	return nil
}

// runOnce starts or adopts a Runtime, and watches it until it ends. It returns nil if that end was planned.
func (s *supervisor) runOnce(ctx context.Context) error {
	s.reporter.publish(ctx)
	run := service.Run{ID: rand.Text(), PID: os.Getpid(), Watches: true, Identity: s.project.machine.Build.Identity}
	run.FailedBefore = s.lastRun.LastFailure()
	s.record(run)
	guarded, err := s.start(ctx)
	if errors.Is(err, lifecycle.ErrStayDown) || errors.Is(err, lifecycle.ErrReplaced) || (err != nil && ctx.Err() != nil) {
		return ctx.Err() // none of these is a failed start
	}
	if err != nil {
		run.Failure = fault.AsError(err)
		s.record(run)
		return err
	}
	run.Ready = true
	s.record(run)
	return s.watch(ctx, guarded)
}

// record only informs the commands, so a disk too full for it is no reason to stop.
func (s *supervisor) record(run service.Run) {
	if s.records.SaveRun(run) == nil {
		s.lastRun = run // a failure that no command could see must not look new to the next one
	}
}

// start returns once there is a Runtime to watch.
func (s *supervisor) start(ctx context.Context) (*watch, error) {
	target, err := s.awaitHold(ctx)
	asked := s.records.TakeStartRequest()
	if asked {
		s.restarts = budget{}
	}
	if err != nil {
		return nil, err
	}
	defer s.reporter.raiseAfter(ctx, slowStart, slowStartProblem())()
	s.reporter.noteStart(ctx, target.RecordEvents(ctx), asked)
	// A start would refuse a Runtime that does not answer. The watch tells whether it is hung or only slow.
	if guardian, found := target.UnhealthyGuardian(ctx); found {
		return &watch{supervisor: s, target: target, guardian: guardian}, nil
	}
	started, err := target.StartSupervised(ctx, s.records, idleStart<<min(s.failedStarts, maxDoublings))
	if err != nil {
		s.failedStarts++
		if ctx.Err() == nil && !errors.Is(err, lifecycle.ErrStayDown) && !errors.Is(err, lifecycle.ErrReplaced) {
			target.RecordFailedStart(ctx, err)
		}
		return nil, target.Redacted(err)
	}
	s.failedStarts = 0
	if s.records.TakeStartRequest() || asked { // the user has seen in which mode that command started it
		s.reporter.acknowledge(ctx, target.RecordEvents(ctx))
	}
	_ = s.records.SavePort(started.Status.Endpoints.WebPort())
	s.log(fmt.Sprintf("the Runtime is ready at %s (%s)", started.Status.Endpoints.Web, started.Outcome))
	guardian, _ := proc.Find(started.Status.Owner.PID)
	return &watch{supervisor: s, target: target, guardian: guardian, child: started.Guardian}, nil
}

// awaitHold waits while planned work, such as a backup, keeps the project stopped. A hold ends with its process.
// It returns the project as it is configured afterwards.
func (s *supervisor) awaitHold(ctx context.Context) (*lifecycle.Runtime, error) {
	target, hold, err := s.findHold(ctx)
	if hold == nil {
		return target, err
	}
	defer s.reporter.raiseAfter(ctx, longHold, longHoldProblem(*hold))()
	for target.Desired().Read("").Hold != nil {
		if desired.StaysDown(s.records) {
			return nil, lifecycle.ErrStayDown
		}
		if err := probe.Pause(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
	return s.resolve(ctx)
}

// findHold is the first to touch the home, which may be on a mount that hangs.
func (s *supervisor) findHold(ctx context.Context) (*lifecycle.Runtime, *desired.Hold, error) {
	defer s.reporter.raiseAfter(ctx, stuckCheck, stuckCheckProblem())()
	target, err := s.resolve(ctx)
	if err != nil {
		return nil, nil, err
	}
	return target, target.Desired().Read("").Hold, nil
}

func (s *supervisor) resolve(ctx context.Context) (*lifecycle.Runtime, error) {
	return s.project.Runtime(ctx, func(event api.Event) { s.log(event.Text) })
}

// errEnded is a Runtime that has ended without being asked to.
type errEnded struct{ events.State }

func (e errEnded) Error() string {
	if e.Crash != nil {
		return e.Crash.Cause
	}
	return e.Shutdown.Cause
}

// backOff tells of a crash or a failed start, and waits until the next attempt is due.
func (s *supervisor) backOff(ctx context.Context, cause error) {
	s.log("error: " + cause.Error())
	problem := failedStartProblem(cause)
	if ended, ok := errors.AsType[errEnded](cause); ok {
		problem = endProblem(ended.State)
	}
	target, unresolved := s.resolve(ctx) // the next attempt reports a failure
	if unresolved == nil && target.DiskFault() != nil {
		s.reporter.raise(ctx, problem.after("its disk cannot be written; the supervisor starts it as soon as there is room"))
		for target.DiskFault() != nil && s.rest(ctx, roomInterval) {
			s.checkDisk(ctx, target)
		}
	} else {
		delay := s.restarts.delay()
		s.reporter.raise(ctx, problem.after("the supervisor starts it again"+inText(delay)))
		if s.restarts.isSpent() {
			s.reporter.raise(ctx, crashLoopProblem("the Runtime", s.restarts, cause.Error()))
		}
		s.restarts.spend(time.Now())
		s.rest(ctx, delay)
	}
	if unresolved == nil && ctx.Err() == nil && !desired.StaysDown(s.records) && !s.records.IsStartAsked() {
		target.RecordAction(ctx, "started the Runtime again: "+cause.Error())
	}
}

// rest waits for d. It returns false at once if a command has spoken, or ctx has ended.
func (s *supervisor) rest(ctx context.Context, d time.Duration) bool {
	for began := time.Now(); time.Since(began) < d; {
		if probe.Pause(ctx, pollInterval) != nil || s.records.IsStartAsked() || desired.StaysDown(s.records) {
			return false
		}
	}
	return true
}

// giveUp tells of a start that cannot succeed until someone changes something. It stays until
// that message is sent, since nothing else may be there to send it. again says that up has asked meanwhile.
func (s *supervisor) giveUp(ctx context.Context, cause error) (again bool) {
	s.reporter.raise(ctx, givenUpProblem(cause))
	for s.outbox.Reach().Waiting > 0 && s.rest(ctx, time.Second) {
		continue
	}
	return s.records.IsStartAsked()
}
