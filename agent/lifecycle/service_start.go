package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/logs"
	"alicectl/agent/ports"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/probe"
)

const (
	// nudgePause is how often a service that has no process is told again to start.
	nudgePause = 2 * time.Second
	// firstManagerExit and those above it are systemd's own: it could not run the program.
	firstManagerExit = 200
)

// begin starts a Runtime in place of old: by itself or, where one is installed, through the service.
func (s *start) begin(ctx context.Context, old predecessor, endTurn func()) (api.Started, *spawned, error) {
	if s.supervised() {
		s.paused = cmp.Or(s.supervisor.TakePaused(), s.paused)
		if old.ports[ports.Web] == 0 {
			old.ports = ports.Set{ports.Web: s.supervisor.KeptPort()}
		}
	} else if installed := s.serviceInCharge(); installed != nil {
		started, err := s.launchService(ctx, installed, old, endTurn)
		return started, nil, err
	} else if records, found := s.serviceRecords(); found && s.mode == api.ModeDetached {
		if err := records.Release(); err != nil {
			s.notice(err)
		}
	}
	return s.launchGuardian(ctx, old, endTurn)
}

// serviceInCharge is the service that this start must go through, or nil.
func (s *start) serviceInCharge() *ourService {
	if s.supervised() || s.mode != api.ModeDetached {
		return nil
	}
	return s.installedService()
}

// resumeService has the service watch a Runtime that something else started.
func (s *start) resumeService(ctx context.Context, seen Observation) {
	installed := s.serviceInCharge()
	if installed == nil {
		return
	}
	watching := installed.records.LastRun().Alive(s.home)
	if watching && !installed.records.HeldDown() {
		return
	}
	err := s.checkVariables(installed, s.describePredecessor(seen))
	if err == nil {
		err = s.wake(ctx, installed, watching, seen.Status.Endpoints.WebPort())
	}
	if err != nil {
		s.notice(fault.Wrap(err, "the Runtime is running without its service"))
	}
}

// planService does everything that can fail before a Runtime is stopped to make way for the service's.
func (s *start) planService(ctx context.Context, installed *ourService, old predecessor) (launchPlan, error) {
	if err := cmp.Or(s.checkConfiguration(installed), installed.CheckLog()); err != nil {
		return launchPlan{}, err
	}
	if s.paused != nil { // which the service starts as it was, and not by the settings
		return s.plan(ctx, old)
	}
	if err := cmp.Or(s.checkFlags(installed), s.checkVariables(installed, old)); err != nil {
		return launchPlan{}, err
	}
	if port := installed.Port(); port != 0 {
		s.launch.Port.Value, s.launch.Port.Source = port, api.Source{Layer: api.LayerEnvironment, Origin: installed.Path}
	}
	return s.plan(ctx, old)
}

// checkConfiguration refuses what the service's process would, which is stricter than a start without one.
func (s *start) checkConfiguration(installed *ourService) error {
	project, root := installed.Environ.Get(service.EnvProject), installed.Environ.Get(service.EnvRoot)
	switch {
	case root != "" && !home.SameDir(root, filepath.Dir(s.machine.StateDir)):
		return nil // its configuration is not the one that was read here
	case s.launch.Broken != nil:
		return fault.Wrap(s.launch.Broken, "a service starts nothing without the configuration")
	case project != "" && (!s.launch.Registered || s.launch.Key.Value != project):
		return fault.Errorf(fault.CodeConfig, "%s runs %s only as the home of project %s", installed.Service, s.home.Dir, project).
			WithHint("register it as that again, or install the service anew").Try(fault.OnProject("service", "install"))
	}
	return nil
}

// checkFlags refuses what would hold for one start only, since the service's next would be without it.
func (s *start) checkFlags(installed *ourService) error {
	launch := s.launch
	for _, given := range []struct {
		api.Source
		setting, value string
		harmless       bool
	}{
		{launch.Port.Source, "port", strconv.Itoa(launch.Port.Value), launch.Port.Value == installed.Port()},
		{launch.AppDir.Source, "appDir", launch.AppDir.Value, false},
		{launch.Provider.Source, "provider", string(launch.Provider.Value), false},
		{launch.UpdateChecks.Source, "updateChecks", strconv.FormatBool(launch.UpdateChecks.Value), false},
	} {
		if (given.Layer == api.LayerFlag || given.Layer == api.LayerEnvironment) && !given.harmless {
			return fault.Errorf(fault.CodeUsage, "%s does not reach the project's service, which starts it by its settings alone", given.Origin).
				WithHint("make it a setting, and leave it out here").Try(fault.OnProject("config", "set", given.setting, given.value))
		}
	}
	if s.Log != "" {
		return fault.Errorf(fault.CodeUsage, "--log does not reach the project's service, whose Runtime writes to %s", logs.Path(s.home.Dir))
	}
	return nil
}

// checkVariables refuses to lose a variable of this shell's, or of the Runtime being
// replaced. It may be the trading mode, and all that keeps the Runtime read-only.
func (s *start) checkVariables(installed *ourService, old predecessor) error {
	kept := provider.Environ(installed.Environ, s.launch)
	whose := "this shell"
	_, lost := provider.CarryOver(s.environ, kept)
	if guardian := old.guardian(); len(lost) == 0 && guardian.PID != 0 && guardian.Parent != installed.records.LastRun().PID {
		whose = "the running Runtime"
		_, lost = provider.CarryOver(guardian.Environ(), kept)
	}
	if len(lost) == 0 {
		return nil
	}
	return fault.Errorf(fault.CodeUsage, "%s has %s, which a Runtime started by the service would lack", whose, strings.Join(lost, ", ")).
		WithHint("make each a setting; to drop one, unset it and stop the project first").Try(fault.OnProject("config", "set", "env."+lost[0], "VALUE"))
}

// wake lets the service start a Runtime, which it does once our turn has ended.
func (s *start) wake(ctx context.Context, installed *ourService, running bool, port int) error {
	if installed.Program == s.machine.Host().ProgramPath(installed.Service) {
		if err := service.CopyProgram(s.machine.Executable, installed.Program); err != nil {
			return err
		}
	}
	err := errors.Join(installed.records.KeepPort(port), installed.records.KeepPaused(s.paused))
	if err == nil {
		err = installed.records.Release()
	}
	if err != nil {
		return fault.Wrap(err, "the service's records cannot be written")
	}
	if running {
		return nil
	}
	if err := installed.manager.Start(ctx); err != nil {
		return fault.Wrap(err, "%s did not start", installed.Service).Try(fault.OnProject("service", "doctor"))
	}
	return nil
}

// launchService wakes the service before it stops old, so that a manager which refuses costs no downtime.
func (s *start) launchService(ctx context.Context, installed *ourService, old predecessor, endTurn func()) (api.Started, error) {
	if _, err := s.planService(ctx, installed, old); err != nil {
		return api.Started{}, err
	}
	logPath, err := s.checkLog(predecessor{})
	if err != nil {
		return api.Started{}, err
	}
	committed := context.WithoutCancel(ctx)
	before := installed.records.LastRun()
	running := before.Alive(s.home)
	s.watch.Stage("starting %s", installed.Service)
	defer func() {
		if !s.stopped { // a later start must go by the settings
			_ = installed.records.KeepPaused(nil)
		}
	}()
	if err := s.wake(committed, installed, running, old.ports[ports.Web]); err != nil {
		return api.Started{}, err
	}
	if old.seen.Locks != nil {
		if err := s.awaitServiceProcess(ctx, installed, before); err != nil {
			return api.Started{}, fault.Wrap(err, "the Runtime was not stopped")
		}
		if err := s.makeWay(committed, old); err != nil {
			return api.Started{}, err
		}
		before = installed.records.LastRun() // one that gave up waiting for a long backup says nothing of this start
		if running {
			// This only saves the pause after which the manager restarts it anyway, and needs rights in the system scope.
			_ = installed.manager.Restart(committed)
		}
	}
	endTurn()
	status, err := s.awaitService(ctx, installed, before)
	if err != nil {
		return api.Started{}, err
	}
	return s.result(api.OutcomeStarted, status, logPath), nil
}

// awaitServiceProcess waits until the service's program runs. A manager reports success before it has tried to run it.
func (s *start) awaitServiceProcess(ctx context.Context, installed *ourService, before service.Run) (failure error) {
	late := fault.Errorf(fault.CodeTimedOut, "%s did not run its program within %s", installed.Service, s.Wait).Try(fault.OnProject("service", "doctor"))
	ctx, cancel := context.WithTimeoutCause(ctx, s.Wait, late)
	defer cancel()
	nudged := time.Now()
	err := probe.Until(ctx, func() bool {
		switch run := installed.records.LastRun(); {
		case run.Failure != nil && run.ID != before.ID:
			failure = run.Failure
		case run.Alive(s.home):
			return true
		case time.Since(nudged) > nudgePause:
			failure, nudged = installed.nudge(ctx), time.Now()
		}
		return failure != nil
	})
	return cmp.Or(failure, err)
}

// awaitService waits until the service has a ready Runtime, or has failed anew since the run before.
func (s *start) awaitService(ctx context.Context, installed *ourService, before service.Run) (status api.Status, failure error) {
	s.watch.Stage("waiting for the Runtime to be ready")
	waiting, cancel := context.WithTimeout(ctx, s.Wait)
	defer cancel()
	nudged := time.Now()
	err := probe.Until(waiting, func() bool {
		switch run := installed.records.LastRun(); {
		case installed.records.HeldDown():
			failure = fault.Errorf(fault.CodeEarlyExit, "the Runtime was stopped before it was ready")
		case run.Failure != nil && (run.ID != before.ID || before.Failure == nil):
			failure = serviceFailure(run.Failure)
		case run.Alive(s.home):
			if run.Ready {
				status = s.Observe(ctx, 0).Status
			}
		case time.Since(nudged) > nudgePause:
			failure, nudged = installed.nudge(waiting), time.Now()
		}
		return failure != nil || (status.Class == api.ClassRunning && status.Endpoints.Web != "")
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return status, fault.Errorf(fault.CodeCancelled, "no longer waiting; the service goes on starting the Runtime").Try(fault.OnProject("status"))
	case err != nil:
		return status, serviceFailure(fault.Errorf(fault.CodeTimedOut, "the Runtime was not ready within %s", s.Wait).Try(fault.OnProject("service", "doctor")))
	}
	return status, failure
}

// nudge starts a service again that was still on its way out when it was first told to.
func (o *ourService) nudge(ctx context.Context) error {
	if state, err := o.manager.State(ctx); err == nil && !state.Active && state.LastExit >= firstManagerExit {
		return fault.Errorf(api.CodeServiceManager, "%s could not run its program (status %d)", o.Service, state.LastExit).Try(fault.OnProject("service", "doctor"))
	}
	_ = o.manager.Start(ctx) // a refusal was reported the first time
	return nil
}

func serviceFailure(failure *fault.Error) error {
	if !IsConfigurationError(failure) {
		failure.Message += "; the service keeps trying, until down"
	}
	return failure
}
