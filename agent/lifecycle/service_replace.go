package lifecycle

import (
	"context"
	"syscall"
	"time"

	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe"
)

// takeOverWait is how long up waits for a new supervisor to adopt a running Runtime. A manager pauses for five seconds first.
const takeOverWait = 12 * time.Second

// needsNewSupervisor reports whether the service's running process is of another release than this one, or is frozen.
func (r *Runtime) needsNewSupervisor(installed *ourService, run service.Run) bool {
	if process, _ := proc.Find(run.PID); process.Suspended || (run.Watches && !installed.records.LastReport().IsCurrent()) {
		return true
	}
	// A definition that names a program of the user's would only start that one again.
	runsOurCopy := installed.Program == r.machine.Host().ProgramPath(installed.Service)
	return runsOurCopy && (!run.Watches || run.Identity != r.machine.Build.Identity)
}

// replaceSupervisor kills the service's process. One that was asked to stop would stop
// its Runtime too, whereas this leaves the Runtime trading for the next one to adopt.
func (r *Runtime) replaceSupervisor(ctx context.Context, installed *ourService, run service.Run) error {
	r.watch.Stage("replacing the supervisor")
	process, _ := proc.Find(run.PID)
	if err := process.Signal(syscall.SIGKILL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, takeOverWait)
	defer cancel()
	if err := probe.Until(ctx, func() bool { return !process.Alive() }); err != nil {
		return err
	}
	_ = installed.manager.Start(ctx) // a manager that takes no order from this account starts it again by itself
	return nil
}

// awaitAdoption waits until the service has taken on the running Runtime. The caller has released the project's lock.
func (r *Runtime) awaitAdoption(ctx context.Context, installed *ourService, earlier service.Run) {
	ctx, cancel := context.WithTimeout(ctx, takeOverWait)
	defer cancel()
	// The status that follows says so if the project is not guarded.
	_ = r.awaitRun(ctx, installed, func(run service.Run, _ bool) (bool, error) {
		return run.ID != earlier.ID && (run.Ready || run.Failure != nil), nil
	})
}
