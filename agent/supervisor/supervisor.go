// Package supervisor is the process that a service runs. It starts or adopts one
// Runtime of one home, and ends when that Runtime does. Starting again is the
// service manager's job, and the exit status tells the manager whether to.
package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/lifecycle"
	"alicectl/agent/logs"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/registry"
)

const (
	// adoptedInterval is how often a Guardian that is not our child is checked.
	adoptedInterval = 500 * time.Millisecond
	// eventsInterval is how often the log is read for events. OpenAlice's Guardian logs no time, so this is what dates them.
	eventsInterval = 5 * time.Second
	// lockWait lets the service's previous process finish exiting.
	lockWait = 5 * time.Second
)

// Run supervises until the Runtime or ctx ends, and returns the process's exit status.
func Run(ctx context.Context, program lifecycle.Program, output io.Writer) int {
	log := func(text string) { fmt.Fprintln(output, api.Printable(logs.Redact(text))) }
	project, err := OpenProject(program)
	if err == nil {
		err = supervise(ctx, project, func(event api.Event) { log(event.Text) })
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

// supervise returns nil only if the project is to stay down.
func supervise(ctx context.Context, project Project, watch api.Watcher) error {
	records := service.RecordsOf(project.machine.StateDir, registry.ProjectID(project.selection.Home))
	busy := fault.Errorf(fault.CodeOwned, "another service already runs %s", project.selection.Home)
	locking, cancel := context.WithTimeoutCause(ctx, lockWait, busy)
	defer cancel()
	unlock, err := lifecycle.LockFile(locking, records.Lock())
	if err != nil {
		return err
	}
	defer unlock()
	if desired.StaysDown(records) {
		return nil
	}

	// These records only inform the commands, so a disk too full for them is no reason to stop.
	run := service.Run{ID: rand.Text(), PID: os.Getpid(), Identity: project.machine.Build.Identity}
	_ = records.SaveRun(run)
	target, started, err := start(ctx, project, records, watch)
	if err == nil {
		run.Ready = true
		_ = records.SavePort(started.Status.Endpoints.WebPort())
		_ = records.SaveRun(run)
		watch.Stage("the Runtime is ready at %s (%s)", started.Status.Endpoints.Web, started.Outcome)
		err = awaitEnd(ctx, target, started)
	}
	if errors.Is(err, lifecycle.ErrStayDown) || desired.StaysDown(records) {
		return nil
	}
	if !run.Ready && ctx.Err() == nil && !errors.Is(err, lifecycle.ErrReplaced) {
		if target != nil {
			target.RecordFailedStart(ctx, err)
		}
		run.Failure = fault.AsError(err)
		_ = records.SaveRun(run)
	}
	return err
}

func start(ctx context.Context, project Project, records service.Records, watch api.Watcher) (*lifecycle.Runtime, lifecycle.Started, error) {
	target, err := project.Runtime(ctx, watch)
	if err != nil {
		return nil, lifecycle.Started{}, err
	}
	started, err := target.StartSupervised(ctx, records)
	return target, started, err
}

// awaitEnd always returns an error: even a Guardian that exits 0 may only have lost its lock.
func awaitEnd(ctx context.Context, target *lifecycle.Runtime, started lifecycle.Started) error {
	defer recordEvents(ctx, target)()
	guardian := started.Guardian
	if guardian == nil {
		return awaitAdopted(ctx, target, started.Status.Owner.PID)
	}
	var err error
	select {
	case <-guardian.Exited():
		err = fault.Errorf(fault.CodeEarlyExit, "the Guardian %s", guardian.ExitText())
		target.RecordExit(ctx, guardian)
	case <-ctx.Done():
		err = ctx.Err()
		target.RecordServiceStop(ctx)
		target.SaveDroppedOrders(ctx)
	}
	return errors.Join(err, target.EndGuardian(ctx, guardian))
}

// awaitAdopted watches a healthy Runtime that was there first, as one is after the
// service's own process was killed. Replacing it would interrupt its trading for nothing.
func awaitAdopted(ctx context.Context, target *lifecycle.Runtime, pid int) error {
	guardian, visible := proc.Find(pid)
	alive := guardian.Alive
	if !visible {
		alive = func() bool { return target.Observe(context.WithoutCancel(ctx), 0).Answered() }
	}
	for alive() {
		if err := probe.Pause(ctx, adoptedInterval); err != nil && alive() {
			target.RecordServiceStop(ctx)
			return errors.Join(err, target.StopAdopted(context.WithoutCancel(ctx)))
		}
	}
	target.RecordExit(ctx, nil)
	return fault.Errorf(fault.CodeEarlyExit, "the Guardian (pid %d) has ended", pid)
}

// recordEvents keeps the project's history up to date until stop is called.
func recordEvents(ctx context.Context, target *lifecycle.Runtime) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var recorder sync.WaitGroup
	recorder.Go(func() {
		for probe.Pause(ctx, eventsInterval) == nil {
			target.RecordEvents(ctx)
		}
	})
	return func() {
		cancel()
		recorder.Wait()
	}
}
