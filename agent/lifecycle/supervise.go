package lifecycle

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/registry"
)

const (
	// watchPause is how often a Guardian that is not our child is looked at.
	watchPause = 500 * time.Millisecond
	// handOverLimit lets the service's last process finish exiting.
	handOverLimit = 5 * time.Second
)

// errHeldDown ends a start of the service's that a down has overtaken.
var errHeldDown = errors.New("the project was stopped with down")

// IsConfigurationError reports whether starting again cannot help until someone
// has changed something. A missing home, checkout or port may only be late.
func IsConfigurationError(err error) bool {
	return slices.Contains([]fault.Code{
		fault.CodeUsage, fault.CodeConfig, fault.CodeConfigSchema, fault.CodeRetired, fault.CodeProjectName, fault.CodeProjectHome,
		fault.CodeProjectConfig, fault.CodePort, fault.CodeBoolean, fault.CodeRuntimeIdentity,
	}, fault.CodeOf(err))
}

func (s *start) supervised() bool { return s.supervisor != "" }

// Supervise is the life of a service's process: one Runtime of the home in dir,
// from its start to its end or that of ctx. It returns nil only if the project
// is to stay down. Starting again is the manager's job.
func (m Machine) Supervise(ctx context.Context, dir string, find func() (*Runtime, error)) error {
	records := service.RecordsOf(m.StateDir, registry.ProjectID(dir))
	locking, cancel := context.WithTimeoutCause(ctx, handOverLimit, fault.Errorf(fault.CodeOwned, "another service looks after %s", dir))
	defer cancel()
	unlock, err := lockFile(locking, records.Lock())
	if err != nil {
		return err
	}
	defer unlock()
	if records.HeldDown() {
		return nil
	}

	// These records only inform the commands, so a disk too full for them is no reason to stop.
	run := service.Run{ID: rand.Text(), PID: os.Getpid()}
	_ = records.SaveRun(run)
	r, err := find()
	if err == nil {
		err = r.supervise(ctx, records, func(port int) {
			run.Ready = true
			_, _ = records.KeepPort(port), records.SaveRun(run)
		})
	}
	if errors.Is(err, errHeldDown) || records.HeldDown() {
		return nil
	}
	if !run.Ready && ctx.Err() == nil {
		run.Failure = fault.AsError(err)
		_ = records.SaveRun(run)
	}
	return err
}

// supervise always returns an error: even a Guardian that exits 0 may only have lost its lock.
func (r *Runtime) supervise(ctx context.Context, records service.Records, ready func(port int)) error {
	s := r.newStart(api.StartParams{Wait: api.MaxWait}, api.ModeDetached) // a machine that has just booted is slow
	s.supervisor = records
	started, guardian, err := s.run(ctx)
	if err != nil {
		return err
	}
	ready(started.Status.Endpoints.WebPort())
	r.watch.Stage("the Runtime is ready at %s (%s)", started.Status.Endpoints.Web, started.Outcome)
	if guardian == nil {
		return r.watchOver(ctx, started.Status.Owner.PID)
	}
	select {
	case <-guardian.exited:
		err = fault.Errorf(fault.CodeEarlyExit, "the Guardian %s", proc.ExitText(guardian.cmd.ProcessState))
	case <-ctx.Done():
		err = ctx.Err()
	}
	return errors.Join(err, r.end(ctx, guardian))
}

// watchOver looks after a healthy Runtime that was there first, as one is after
// the service's own process was killed. Replacing it would interrupt its trading for nothing.
func (r *Runtime) watchOver(ctx context.Context, pid int) error {
	guardian, visible := proc.Find(pid)
	lives := guardian.Alive
	if !visible {
		lives = func() bool { return r.Observe(context.WithoutCancel(ctx), 0).Answered() }
	}
	for lives() {
		if err := probe.Pause(ctx, watchPause); err != nil && lives() {
			ctx := context.WithoutCancel(ctx)
			return errors.Join(err, r.stop(ctx, r.settle(ctx), api.DefaultStopWait, mayForce))
		}
	}
	return fault.Errorf(fault.CodeEarlyExit, "the Guardian (pid %d) has ended", pid)
}

// CheckStart says why a start would fail if nothing ran. It builds nothing, and changes nothing.
func (r *Runtime) CheckStart(ctx context.Context, seen Observation) error {
	s := r.newStart(api.StartParams{SkipPrepare: true}, api.ModeDetached)
	if err := s.checkProject(); err != nil {
		return err
	}
	_, err := s.plan(ctx, s.describePredecessor(seen))
	return err
}
