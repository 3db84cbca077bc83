package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
	"alicectl/probe"
	"alicectl/probe/health"
)

const (
	// confirmLimit is how long Alice has to take a mode and say that it is in force.
	confirmLimit = 5 * time.Second
	// settleLimit is how long a change of mode waits for a start or stop that is under way.
	settleLimit = 15 * time.Second
)

// NextMode is the trading mode that a start would have now.
func (r *Runtime) NextMode() trading.Mode {
	if role := r.Desired().Read("").Role; !role.MayTrade() {
		return trading.Mode{Value: api.TradingLite, Source: api.ModeFromFile, SetBy: modeSetByRole(role)}
	}
	environ, _ := r.limitMode(r.nextEnviron())
	return trading.NextMode(r.home, environ)
}

// nextEnviron is what the next Runtime would inherit, from this shell or from the project's service.
func (r *Runtime) nextEnviron() proc.Environ {
	if installed := r.installedService(); installed != nil {
		return provider.Environ(installed.Environ, r.launch)
	}
	return r.environ
}

// limitMode keeps a variable from raising the mode above the one that the mode command has set.
// That limit lapses when OpenAlice's own setting is changed in some other way, as in its Web UI.
func (r *Runtime) limitMode(environ proc.Environ) (limited proc.Environ, changed bool) {
	limit := r.Desired().Read("").ModeLimit
	forced, found := trading.ForcedMode(environ)
	if limit == "" || !found || !forced.Value.Above(limit) {
		return environ, false
	}
	if saved, err := trading.SavedMode(r.home); err == nil && saved.Above(limit) {
		return environ, false
	}
	return environ.With(api.ModeVariable, string(limit)), true
}

// SetMode sets OpenAlice's own trading mode. If it succeeds, the project is in no higher mode, and will not start in one.
func (r *Runtime) SetMode(ctx context.Context, params api.ModeParams) (api.ModeSet, error) {
	mode, valid := api.ParseTradingMode(string(params.Mode))
	if !valid {
		return api.ModeSet{}, fault.Errorf(fault.CodeUsage, "the mode must be lite, readonly or pro, not %.40q", params.Mode)
	}
	if refusal := r.Desired().Read("").CheckMode(); refusal != nil {
		return r.setModeByRole(ctx, params, refusal)
	}
	seen := r.Observe(ctx, 0)
	previous := r.modeInForce(ctx, seen)
	result := api.ModeSet{Previous: previous.Value, Mode: mode}
	// During an update, the mode in force may be that of the probation, and the project's own is higher.
	updating := r.checkNoUpdate() != nil && !mode.Above(previous.Value)
	lowers := previous.Value.Above(mode) || ((params.OnlyLower || updating) && mode != api.TradingPro)
	recordMode := r.recordModeCommand(ctx, seen, previous, mode)
	var err error
	if lowers {
		result.Outcome, err = r.lowerMode(context.WithoutCancel(ctx), mode, seen, previous)
		toldByDown := result.Outcome == api.ModeStopped && mode != api.TradingLite
		if err == nil && previous.Value.Above(mode) && !toldByDown {
			r.warnOfOpenPositions()
		}
		if mode.Above(previous.Value) {
			result.Mode = previous.Value
		}
	} else {
		result.Outcome, err = r.raiseMode(ctx, mode, params.Idle, previous)
	}
	if err != nil {
		recordMode("")
		return result, err
	}
	recordMode(result.Mode)
	// A restart has given the warning itself, and so will the start of a project that is stopped.
	if mode == api.TradingPro && result.Outcome != api.ModeRestarted && seen.Status.Class != api.ClassAbsent && r.canTrade(seen.Status.Provider.Kind) {
		r.warnIfNoService()
	}
	return result, nil
}

// modeInForce is that of the running OpenAlice or, if none runs, that of the next start.
func (r *Runtime) modeInForce(ctx context.Context, seen Observation) trading.Mode {
	if seen.Status.Class == api.ClassAbsent || !r.canTrade(seen.Status.Provider.Kind) {
		return r.NextMode()
	}
	alice, answers := r.alice(seen)
	if answers {
		ctx, cancel := context.WithTimeout(ctx, api.DefaultStatusWait)
		defer cancel()
		if mode, _, err := alice.Mode(ctx); err == nil {
			return mode
		}
	}
	// Only a variable or the product still tells, since she may hold another mode than her file.
	if mode := trading.NextMode(r.home, alice.Environ); mode.Source == api.ModeFromVariable || mode.Source == api.ModeFromProduct {
		return mode
	}
	return trading.Mode{Value: api.TradingUnknown}
}

// lowerMode is never refused and waits for no order. It asks Alice, then restarts her with the mode forced, and at last stops her.
func (r *Runtime) lowerMode(ctx context.Context, mode api.TradingMode, seen Observation, previous trading.Mode) (api.ModeOutcome, error) {
	saved, saveErr := r.saveLowerMode(mode)
	outcome, err := r.enforceMode(ctx, mode, seen, previous)
	switch {
	case err != nil:
		return "", fault.Wrap(err, "project %s may still trade", r.launch.Key.Value)
	case saveErr != nil:
		return "", fault.Wrap(saveErr, "project %s cannot trade now, but could after its next start, since the mode was not saved", r.launch.Key.Value)
	case outcome == api.ModeUnchanged && saved:
		return api.ModeSaved, nil
	}
	return outcome, nil
}

// saveLowerMode binds the project's next starts. It reports whether they would have been in a higher mode.
func (r *Runtime) saveLowerMode(mode api.TradingMode) (changed bool, err error) {
	if _, err := r.Home(); err != nil {
		return false, err
	}
	changed = r.NextMode().Value.Above(mode)
	var fileErr error
	// A file with no mode would not hold the limit against a variable, even while the home has no account to trade on.
	saved, _ := trading.SavedMode(r.home)
	if trading.NextMode(r.home, nil).Value.Above(mode) || (changed && saved == "") {
		fileErr = trading.SaveMode(r.home, mode)
	}
	if limit := r.Desired().Read("").ModeLimit; limit != "" && mode.Above(limit) && !changed {
		mode = limit // written again all the same, which cancels a higher mode that is waiting
	}
	return changed, errors.Join(fileErr, r.Desired().SetModeLimit(mode))
}

// enforceMode leaves no Runtime in a mode above this one.
func (r *Runtime) enforceMode(ctx context.Context, mode api.TradingMode, seen Observation, inForce trading.Mode) (api.ModeOutcome, error) {
	if class := seen.Status.Class; class == api.ClassAbsent || class == api.ClassStarting || class == api.ClassStopping {
		// A launch that has already read the mode is visible once this lock is free.
		r.machine.lockLaunches(ctx, settleLimit)()
		seen = r.awaitSteady(ctx)
		inForce = r.modeInForce(ctx, seen)
	}
	if seen.Status.Class == api.ClassAbsent || !r.canTrade(seen.Status.Provider.Kind) || !inForce.Value.Above(mode) {
		return api.ModeUnchanged, nil
	}
	if r.isLeftToHolder(seen) {
		return api.ModeSaved, nil
	}
	cause := r.tellAlice(ctx, seen, mode, inForce)
	if cause == nil {
		return api.ModeConfirmed, nil
	}
	if saved := trading.NextMode(r.home, nil).Value; inForce.Value == api.TradingUnknown && mode.Above(saved) {
		mode = saved // it may have been in that lower mode all along
	}
	r.watch.Notice(fault.Advice{}, "restarting the Runtime with the mode forced to %s, because %v", mode, cause)
	err := r.restartWith(ctx, mayForce, func(environ proc.Environ) proc.Environ { return environ.With(api.ModeVariable, string(mode)) })
	if err == nil {
		return api.ModeRestarted, nil
	}
	r.watch.Notice(fault.Advice{Next: []fault.Action{fault.OnProject("up")}}, "stopping the project, because that restart failed: %v", err)
	if _, err := r.Down(ctx, api.StopParams{Force: true}); err != nil {
		return "", err
	}
	return api.ModeStopped, nil
}

// isLeftToHolder reports whether the home has only the work that holds it, or the probation that this work runs.
// A holder obeys a limit when it starts the Runtime again, and ends a probation that is above it at once.
func (r *Runtime) isLeftToHolder(seen Observation) bool {
	hold := r.Desired().Read("").Hold
	if hold == nil {
		return false
	}
	return provider.IsOnProbation(seen.Locks[0].Process.Environ()) || (!seen.Answered() && !r.hasProcessBesides(seen, hold.PID))
}

func (r *Runtime) awaitSteady(ctx context.Context) (seen Observation) {
	waiting, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	_ = probe.Until(waiting, func() bool { // one that is still starting is then treated as one that does not answer
		seen = r.observeSettled(ctx)
		return seen.Status.Class != api.ClassStarting && seen.Status.Class != api.ClassStopping
	})
	return seen
}

// tellAlice has the running Alice take the mode. Its error says why she has not.
func (r *Runtime) tellAlice(ctx context.Context, seen Observation, mode api.TradingMode, inForce trading.Mode) error {
	alice, answers := r.alice(seen)
	switch {
	case !answers:
		return errors.New("it is " + health.State(seen.Status.Class).Word())
	case inForce.Source == api.ModeFromVariable:
		return errors.New(inForce.SetBy + " outranks OpenAlice's own setting")
	}
	ctx, cancel := context.WithTimeout(ctx, confirmLimit)
	defer cancel()
	if inForce.Value != api.TradingUnknown { // otherwise the restart that follows saves them
		r.saveDroppedOrders(ctx, seen)
	}
	if err := alice.SetMode(ctx, mode); err != nil {
		return err
	}
	now, _, err := alice.Mode(ctx)
	if err == nil && now.Value != mode {
		err = errors.New("OpenAlice still says " + string(now.Value))
	}
	return err
}

// raiseMode is a planned change, which may be refused. It also confirms a mode that is in force already.
func (r *Runtime) raiseMode(ctx context.Context, mode api.TradingMode, idle api.Idle, previous trading.Mode) (api.ModeOutcome, error) {
	if err := r.checkMayRaise(mode); err != nil {
		return "", err
	}
	limitedAt := r.Desired().Read("").ModeLimitedAt
	if previous.Value != mode {
		if err := r.awaitIdle(ctx, idle); err != nil {
			return "", err
		}
	}
	ctx = context.WithoutCancel(ctx)
	seen := r.awaitSteady(ctx)
	if now := r.Desired().Read(""); now.ModeLimit != "" && !now.ModeLimitedAt.Equal(limitedAt) {
		return "", fault.Errorf(fault.CodeCancelled, "project %s was limited to %s while this command waited, so its mode was not raised",
			r.launch.Key.Value, now.ModeLimit).Try(fault.OnProject("history"))
	}
	active := seen.Status.Class != api.ClassAbsent && r.canTrade(seen.Status.Provider.Kind)
	alice, answers := r.alice(seen)
	if active && !answers && previous.Value != mode {
		return "", fault.Errorf(fault.CodeStart, "the Runtime is %s, so its mode was not raised", health.State(seen.Status.Class).Word()).
			Try(fault.OnProject("restart"))
	}
	if err := r.Desired().SetModeLimit(mode); err != nil {
		return "", err
	}
	switch {
	case previous.Value == mode:
		return api.ModeUnchanged, trading.SaveMode(r.home, mode)
	case !active:
		return api.ModeSaved, trading.SaveMode(r.home, mode)
	case previous.Source == api.ModeFromVariable || previous.Value == api.TradingUnknown:
		if err := trading.SaveMode(r.home, mode); err != nil {
			return "", err
		}
		return api.ModeRestarted, r.restartWith(ctx, mayAsk, func(environ proc.Environ) proc.Environ {
			return environ.Without(trading.ModeVariables()...)
		})
	}
	_, utaBefore, _ := alice.Mode(ctx)
	defer r.protectLedgersOfRestart(ctx, seen)()
	if err := r.tellAlice(ctx, seen, mode, previous); err != nil {
		return "", fault.Wrap(err, "OpenAlice did not confirm the mode").Try(fault.OnProject("mode"))
	}
	if !awaitUTA(ctx, alice, utaBefore) {
		return "", fault.Errorf(fault.CodeTimedOut, "the mode is %s, but UTA, the trading service, did not start within %s", mode, api.UTAWait).
			Try(fault.OnProject("logs", "--level", "warn"))
	}
	return api.ModeConfirmed, nil
}

// checkMayRaise refuses a mode that the project must not have, or that its next start would lose.
func (r *Runtime) checkMayRaise(mode api.TradingMode) error {
	if err := cmp.Or(r.checkProject(), r.checkNoUpdate()); err != nil {
		return err
	}
	next := trading.NextMode(r.home, r.nextEnviron())
	if !mode.Above(next.Value) || (next.Source != api.ModeFromVariable && next.Source != api.ModeFromProduct) {
		return nil
	}
	failure := fault.Errorf(fault.CodeUsage, "%s keeps project %s in %s", next.SetBy, r.launch.Key.Value, next.Value)
	switch setting, isSetting := r.launch.Env[next.SetBy]; {
	case isSetting && setting.Layer == api.LayerMachine:
		return failure.WithHint("remove that setting first").Try(fault.OnMachine("config", "unset", "env."+next.SetBy, "--defaults"))
	case isSetting:
		return failure.WithHint("remove that setting first").Try(fault.OnProject("config", "unset", "env."+next.SetBy))
	case next.Source == api.ModeFromVariable:
		return failure.WithHint("unset it first, in the shell or the service that starts the project")
	}
	return failure
}
