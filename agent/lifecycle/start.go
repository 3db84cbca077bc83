package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/service"
	"alicectl/probe"
)

// stuckStart is how long a Runtime may be starting before a takeover stops waiting for it.
const stuckStart = time.Minute

// start is one request to start a Runtime.
type start struct {
	*Runtime
	api.StartParams
	mode    string
	restart bool
	// stopped records that a Runtime was stopped to make way.
	stopped bool
	// interrupted records that the new Runtime was told to stop before it was ready, and so did not fail.
	interrupted bool
	// supervisor is set when the start is a service's own.
	supervisor service.Records
	// pause asks for the Runtime that is replaced to be brought back as it is, and paused describes that one.
	pause  bool
	paused *provider.Running
	// whileDown, if set, runs between a restart's stop and its start.
	whileDown func()
}

func (r *Runtime) newStart(params api.StartParams, mode string) *start {
	params.Wait = cmp.Or(params.Wait, api.DefaultStartWait)
	return &start{Runtime: r, StartParams: params, mode: mode}
}

// Up starts the Runtime unless it is running, and returns when it is ready.
func (r *Runtime) Up(ctx context.Context, params api.StartParams) (api.Started, error) {
	started, _, err := r.newStart(params, api.ModeDetached).run(ctx)
	return started, err
}

// Restart stops the Runtime, if it runs and another can be started, and starts that.
func (r *Runtime) Restart(ctx context.Context, params api.StartParams) (api.Restarted, error) {
	return r.newStart(params, api.ModeDetached).runAsRestart(ctx)
}

func (s *start) runAsRestart(ctx context.Context) (api.Restarted, error) {
	s.restart = true
	started, _, err := s.run(ctx)
	if err != nil && s.stopped {
		err = fault.Wrap(err, "the Runtime was stopped, and is not running again")
	}
	return api.Restarted{Stopped: s.stopped, Runtime: started}, err
}

// Run is Up for a Runtime that lasts only as long as ctx, with its output sent as events.
func (r *Runtime) Run(ctx context.Context, params api.StartParams) (api.Ran, error) {
	started, guardian, err := r.newStart(params, api.ModeForeground).run(ctx)
	if fault.CodeOf(err) == fault.CodeCancelled {
		return api.Ran{}, nil
	}
	if err != nil {
		return api.Ran{}, err
	}
	r.watch.Send(api.Event{Kind: api.EventReady, Ready: &started})
	if guardian == nil {
		return api.Ran{}, nil
	}
	var ran api.Ran
	select {
	case <-guardian.exited:
		ran.ExitStatus = proc.ExitStatus(guardian.cmd.ProcessState)
	case <-ctx.Done():
		defer r.rememberStop()
	}
	return ran, r.end(ctx, guardian)
}

// run returns the Guardian if this request started it. It goes round again
// whenever it has waited for someone else's start or stop.
func (s *start) run(ctx context.Context) (api.Started, *spawned, error) {
	if err := s.checkProject(); err != nil {
		return api.Started{}, nil, err
	}
	for deadline := time.Now().Add(s.Wait); ; {
		started, guardian, err := s.attempt(ctx)
		if !errors.Is(err, errBusy) {
			return started, guardian, err
		}
		if err := s.awaitOthers(ctx, deadline); err != nil {
			return api.Started{}, nil, err
		}
	}
}

// errBusy means that another command's start or stop must end before this one can be decided.
var errBusy = errors.New("another start or stop is under way")

func (s *start) attempt(ctx context.Context) (api.Started, *spawned, error) {
	endTurn, err := s.takeTurn(ctx, s.Wait)
	if err != nil {
		return api.Started{}, nil, err
	}
	defer endTurn()
	if s.supervised() && s.supervisor.HeldDown() {
		return api.Started{}, nil, errHeldDown
	}
	if err := s.checkNotRetiredMeanwhile(ctx); err != nil {
		return api.Started{}, nil, err
	}
	seen := s.settle(ctx)
	switch next, err := s.decide(seen); {
	case ctx.Err() != nil || err != nil:
		return api.Started{}, nil, cmp.Or(ctx.Err(), err)
	case next == leaveRunning:
		s.resumeService(ctx, seen)
		if conflict := s.portConflict(ctx, seen); conflict != nil {
			s.notice(conflict)
		}
		return s.alreadyRunning(seen.Status), nil, nil
	case next == waitForOthers:
		return api.Started{}, nil, errBusy
	case next == replace:
		old := s.describePredecessor(seen)
		if s.pause {
			s.paused = old.running()
		}
		return s.begin(ctx, old, endTurn)
	default:
		return s.begin(ctx, predecessor{}, endTurn)
	}
}

// decision is what a start does about what it finds.
type decision int

const (
	startAfresh decision = iota
	leaveRunning
	waitForOthers
	replace
)

func (s *start) decide(seen Observation) (decision, error) {
	status := seen.Status
	managed := seen.Answered() && status.Surface() == api.SurfaceCLI
	switch {
	case status.Class == api.ClassAbsent && s.OnlyIfActive && !s.stopped:
		return 0, fault.Errorf(fault.CodeStart, "the Runtime in %s is no longer running, so it was not restarted", s.home.Dir).Try(fault.OnProject("up"))
	case status.Class == api.ClassAbsent:
		return startAfresh, nil
	case s.restart && !s.stopped, s.supervised() && len(seen.Orphans) > 0:
	case managed && status.Class == api.ClassRunning && !s.wantsOtherProduct(status):
		return leaveRunning, nil
	case managed && s.worthWaitingFor(status):
		return waitForOthers, nil
	case !s.Takeover:
		return 0, s.refuse(seen)
	}
	return replace, s.checkStoppable(seen, s.stopLevel())
}

func (s *start) stopLevel() stopLevel {
	switch {
	case s.Takeover:
		return mayTakeOver
	case s.Force:
		return mayForce
	default:
		return mayAsk
	}
}

func (s *start) worthWaitingFor(status api.Status) bool {
	if status.Class == api.ClassStarting {
		stuck := status.UptimeSeconds != nil && time.Duration(*status.UptimeSeconds)*time.Second > stuckStart
		return !s.Takeover || !stuck
	}
	return status.Class == api.ClassStopping && !s.Takeover
}

func (s *start) awaitOthers(ctx context.Context, deadline time.Time) error {
	s.watch.Stage("waiting for a start or stop that is under way")
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var status api.Status
	err := probe.Until(waiting, func() bool {
		seen := s.Observe(ctx, 0)
		status = seen.Status
		return !s.worthWaitingFor(status)
	})
	if ctx.Err() == nil && (err != nil || waiting.Err() != nil) {
		return fault.Errorf(fault.CodeTimedOut, "the Runtime in %s, which another command started or stopped, is still %s after %s", s.home.Dir, status.Class, s.Wait).
			Try(fault.OnProject("restart", "--force"))
	}
	return err
}

// checkProject refuses a project that must not run. Once it has passed, a home that does not exist may be made.
func (s *start) checkProject() error {
	if retired := s.launch.Retired; retired.Value {
		return fault.Errorf(fault.CodeRetired, "project %s is retired, by %s", s.launch.Key.Value, retired.Origin).
			WithHint("a copy of it may be trading on the same accounts").Try(fault.OnProject("config", "unset", "retired"))
	}
	if last, _ := s.launchFile.Load(); s.launch.Broken != nil && (last.Retired || last.HadEnv) {
		return fault.Wrap(s.launch.Broken, "this project is retired or has env settings, so it is not started without its configuration")
	}
	if err := s.checkHome(); err != nil || s.homeExists() {
		return err
	}
	_, err := provider.Choose(s.providerRequest(provider.LastLaunch{}))
	return err
}

// wantsOtherProduct reports whether a flag asks for OpenAlice and something
// else is running, or the reverse. "Already running" would then be a lie.
func (s *start) wantsOtherProduct(status api.Status) bool {
	running := status.Provider.Kind
	if s.launch.Provider.Layer == api.LayerFlag {
		wanted := s.launch.Provider.Value
		return wanted != running && (wanted.IsOurs() || running.IsOurs())
	}
	return s.launch.AppDir.Layer == api.LayerFlag && running.IsOurs()
}

func (s *start) alreadyRunning(status api.Status) api.Started {
	s.explainIgnoredPort(status.Endpoints.WebPort())
	next, err := provider.Choose(s.providerRequest(s.lastLaunch()))
	restart := fault.Advice{Next: []fault.Action{fault.OnProject(append([]string{"restart"}, s.providerFlags()...)...)}}
	switch running := status.Provider; {
	case running.Kind == api.ProviderBuiltin && err != nil:
		s.watch.Notice(fault.AsError(err).Advice, "what is running is the built-in Runtime, which does not trade")
	case err != nil:
		if s.launch.AppDir.Layer == api.LayerFlag {
			s.notice(err)
		}
	case running.Kind.IsOurs() && next.Kind != running.Kind:
		s.watch.Notice(restart, "provider %s is running, and a fresh start would use provider %s", running.Kind, next.Kind)
	case s.launch.AppDir.Value != "" && next.AppDir != "" && running.Root != "" && !home.SameDir(next.AppDir, running.Root):
		s.watch.Notice(restart, "the Runtime is running from %s, and a fresh start would use %s", running.Root, next.AppDir)
	}
	return s.result(api.OutcomeAlreadyRunning, status, "")
}

// providerFlags repeats the flags that chose the provider, for a command that should use the same.
func (s *start) providerFlags() []string {
	var flags []string
	if s.launch.Provider.Layer == api.LayerFlag {
		flags = append(flags, "--provider", string(s.launch.Provider.Value))
	}
	if s.launch.AppDir.Layer == api.LayerFlag {
		flags = append(flags, "--app-dir", s.launch.AppDir.Value)
	}
	return flags
}

func (s *start) result(outcome api.Outcome, status api.Status, logPath string) api.Started {
	started := api.Started{Outcome: outcome, Mode: cmp.Or(status.Owner.Mode, s.mode), HomeRoot: s.home.Dir, Status: s.activate(status)}
	if status.Provider.Root != "" {
		started.AppDir = &status.Provider.Root
	}
	if logPath != "" {
		started.LogPath = &logPath
	}
	return started
}

func (s *start) refuse(seen Observation) error {
	status := seen.Status
	failure := fault.Errorf(fault.CodeOwned, "%s is already in use: %s", s.home.Dir, cmp.Or(status.Detail, ownerText(seen)+" owns it, and is "+status.State))
	failure.Advice = s.advise(seen)
	switch {
	case status.Class == api.ClassRunning && status.Surface() == api.SurfaceCLI:
		return fault.Errorf(fault.CodeOwned, "%s is already running with provider %s, which is not what was asked for", s.home.Dir, status.Provider.Kind).
			Try(fault.OnProject(append([]string{"restart"}, s.providerFlags()...)...))
	case failure.Hint == "" && failure.Next == nil:
		return failure.WithHint("stop it where it was started, or take the home from it").Try(fault.OnProject("up", "--takeover"))
	}
	return failure
}
