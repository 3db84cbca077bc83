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
	"alicectl/agent/proc"
	"alicectl/agent/provider"
)

// move is an update or a rollback that has passed its checks. It has the project's lock and a hold, and finish must follow.
type move struct {
	// checkedStart has the plan of a Runtime on the other release. Its launcher is not used.
	*checkedStart
	update desired.Update
	// migrations are as in the record of the release that the project is moved from.
	migrations []string

	unlock  func()
	endHold func() (cancelled bool)
	// dismiss tells the finisher whether the update has ended, or it must try to end it.
	dismiss func(ended bool)
}

// environOf is the environment of the running Guardian or, if none runs, that of the next.
func (r *Runtime) environOf(seen Observation) proc.Environ {
	if environ := seen.Locks[0].Process.Environ(); len(environ) > 0 {
		return provider.WithoutImposedMode(environ)
	}
	return r.nextEnviron()
}

// checkMovable says why the Runtime could not be stopped and brought back.
func (r *Runtime) checkMovable(seen Observation) error {
	if seen.Status.Class == api.ClassAbsent {
		return nil
	}
	if err := checkNotInForeground(seen); err != nil {
		return err
	}
	return checkStoppable(seen, mayAsk, r.advise(seen))
}

// beginMove waits for the project to be idle, takes its lock, checks all that it can, and records the update.
// check is the caller's own, made again under the lock. Nothing has been stopped when beginMove returns.
func (r *Runtime) beginMove(ctx context.Context, update desired.Update, to provider.Choice, idle api.Idle, check func(Observation) error) (*move, error) {
	if err := r.awaitIdle(ctx, idle); err != nil {
		return nil, err
	}
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return nil, err
	}
	m := &move{update: update, unlock: unlock}
	seen := r.awaitSteady(ctx)
	err = cmp.Or(ctx.Err(), check(seen), r.checkMovable(seen))
	if err == nil {
		err = m.prepare(ctx, r, seen, to)
	}
	if err == nil {
		err = m.record(ctx)
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return m, nil
}

// prepare works out both Runtimes: the one that runs, and the same on the other release.
func (m *move) prepare(ctx context.Context, r *Runtime, seen Observation, to provider.Choice) error {
	record, err := r.ownRelease(seen)
	if err != nil {
		return err
	}
	old, environ := r.predecessorOf(seen), r.environOf(seen)
	prepared, err := r.prepareOn(ctx, to, environ)
	if err != nil {
		return err
	}
	request := newStartRequest(desired.Restart, api.StartParams{})
	request.resume = &provider.Running{Environ: prepared.Environ, Version: to.Version}
	m.checkedStart = &checkedStart{runtime: r, request: request, old: old}
	if m.plan, err = r.planResume(ctx, request, old); err != nil {
		return err
	}
	m.update.From, m.update.To = record.Current, prepared.Build()
	m.update.FromAssumed, m.update.FromOutgrown, m.migrations = record.Assumed, r.migratedUnseen(record), record.Migrations
	if old.exists() {
		m.update.Resume = &provider.Running{Environ: environ, Version: seen.Status.ProductVersion}
		m.update.ResumeOnTo, m.update.Port = request.resume, seen.Status.Endpoints.WebPort()
	}
	if installed := r.installedService(); installed != nil {
		err = r.checkServiceConfig(installed)
	}
	return cmp.Or(err, m.planWayBack(ctx, record), m.planProviderSetting(), checkLog(request, m.plan.logPath))
}

// prepareOn is the command of a Runtime with those variables, on that release.
func (r *Runtime) prepareOn(ctx context.Context, choice provider.Choice, environ proc.Environ) (provider.Plan, error) {
	wanted := r.providerRequest(r.lastLaunch())
	wanted.Environ = environ
	if environ.Get("OPENALICE_NO_UPDATE_CHECK") == "1" {
		wanted.Launch.UpdateChecks.Value = false
	}
	return provider.Prepare(ctx, wanted, choice, provider.Preparation{Skip: true}, r.watch)
}

// planWayBack stops nothing for an update that could not be undone. If openalice up has started
// an older release than the project's own, which no start of ours would, the project comes back on its own.
func (m *move) planWayBack(ctx context.Context, record desired.Releases) error {
	r, running := m.runtime, m.update.Resume
	if running == nil {
		return nil
	}
	if running.Choice().Build().IsOlderThan(record.Current) {
		own, err := record.Current.Choice()
		var prepared provider.Plan
		if err == nil {
			prepared, err = r.prepareOn(ctx, own, running.Environ)
		}
		if err == nil { // otherwise the check below refuses the one that runs
			m.update.Resume = &provider.Running{Environ: prepared.Environ, Version: own.Version}
		}
	}
	if m.update.Rollback { // it is the way out of a release that cannot start
		return nil
	}
	back, err := m.update.Resume.Resume(r.machine.Executable)
	if err = cmp.Or(err, r.checkNotOlder(back.Build(), record)); err == nil {
		return nil
	}
	failure := fault.Wrap(err, "the Runtime could not be started again if the update failed")
	failure.Advice = fault.Advice{}
	return failure.WithHint("restart it by its settings first, or stop it").Try(fault.OnProject("restart"), fault.OnProject("down"))
}

// planProviderSetting keeps the project's settings from choosing a checkout again, once it is on a native release.
func (m *move) planProviderSetting() error {
	launch := m.runtime.launch
	choosesOther := launch.Provider.Value != "" || launch.AppDir.Value != "" || launch.Command.Layer == api.LayerProject
	if m.update.Rollback || launch.Provider.Value == api.ProviderBun || !choosesOther {
		return nil
	}
	if layer := launch.Provider.Layer; layer == api.LayerEnvironment || layer == api.LayerFlag {
		return fault.Errorf(fault.CodeUsage, "%s chooses provider %s, and would outrank the release", launch.Provider.Origin, launch.Provider.Value).
			WithHint("try again without it")
	}
	if !launch.Registered {
		return fault.Errorf(fault.CodeUsage, "%s is no project's home, so it cannot have a setting that outranks %s",
			m.runtime.home.Dir, cmp.Or(launch.Provider.Origin, launch.AppDir.Origin)).WithHint("make it a project first")
	}
	m.update.ProviderSetting, m.update.SettingBefore = new(string(api.ProviderBun)), new("")
	if launch.Provider.Layer == api.LayerProject {
		*m.update.SettingBefore = string(launch.Provider.Value)
	}
	return nil
}

// record begins the update for good: from here on, some process finishes it.
func (m *move) record(ctx context.Context) (err error) {
	r := m.runtime
	if m.dismiss, err = r.startFinisher(ctx, m.update); err != nil {
		return fault.Wrap(err, "nothing was changed, since the process that would finish an interrupted %s cannot be started", nameOf(m.update))
	}
	m.endHold = r.Desired().BeginHold(desired.Hold{Reason: "its " + nameOf(m.update) + " to " + m.update.To.Text(), Resumes: m.old.exists()})
	m.update.Phase, m.update.BeganAt = desired.PhaseStopping, time.Now()
	_, err = r.Desired().EditReleases(func(record *desired.Releases) {
		record.Current, record.Migrations, record.Update = m.update.From, m.migrations, &m.update
	})
	if err != nil {
		m.endHold()
		m.dismiss(true)
	}
	return err
}

// stop goes on to signals if it must: a Runtime that was left stopping would end later, with nothing to start it again.
func (m *move) stop(ctx context.Context) error {
	if !m.old.exists() {
		return m.runtime.clearStale(ctx)
	}
	m.request.Force = true
	return m.stopForRestart(ctx)
}

func (m *move) save(edit func(*desired.Update)) error {
	return m.edit(func(record *desired.Releases) { edit(record.Update) })
}

func (m *move) edit(edit func(*desired.Releases)) error {
	record, err := m.runtime.Desired().EditUpdate(m.update.ID, edit)
	if err == nil && record.Update != nil {
		m.update = *record.Update
	}
	return err
}

// finish carries the verdict out, and has the project run again if it did before. failure is nil if it goes to the other release.
func (m *move) finish(ctx context.Context, failure error) error {
	r := m.runtime
	defer func() { m.dismiss(r.unfinishedUpdate() == nil) }()
	var err error
	if failure != nil {
		cause := control.CleanDetail(failure.Error(), r.Secrets())
		err = m.edit(func(record *desired.Releases) { record.Fail(cause, fault.CodeOf(failure) == fault.CodeCancelled) })
	}
	var resuming *desired.Update
	if err == nil {
		resuming, err = r.settle(ctx, false)
	} else { // as on a full disk, where the release must not be left running until its scheduler wakes
		err = errors.Join(err, r.endProbation(ctx, m.update))
	}
	if cancelled := m.endHold(); cancelled {
		r.keepServiceDown(ctx)
		resuming, err = nil, cmp.Or(err, r.settleForStop(ctx))
	}
	m.unlock()
	if err == nil && resuming != nil {
		err = r.resumeAfter(ctx, *resuming)
	}
	if failure == nil {
		return err
	}
	cause := fault.AsError(failure)
	result := &fault.Error{Code: api.CodeUpdateFailed, Message: failureText(m.update) + "; " + r.outcomeOf(m.update), Advice: cause.Advice, Log: cause.Log}
	if err != nil {
		result.Message, result.Advice = "the "+nameOf(m.update)+" failed: "+cause.Message+"; then "+err.Error(), fault.AsError(err).Advice
	}
	return result
}

// resumeAfter starts the Runtime that a settled update has left to start, unless a down or a supervisor is quicker.
func (r *Runtime) resumeAfter(ctx context.Context, update desired.Update) error {
	_, _, err := r.start(ctx, newStartRequest(desired.Up, api.StartParams{OnlyIfActive: true}))
	if endErr := r.endUpdate(update.ID); endErr != nil {
		r.warn(endErr)
	}
	if err == nil || r.Desired().Read("").StoppedAt.After(update.BeganAt) {
		return nil
	}
	r.RecordFailedStart(ctx, err)
	build := update.From
	if update.Failure == "" {
		build = update.To
	}
	failure := fault.Wrap(err, "project %s is on %s, and is not running again", r.launch.Key.Value, build.Text())
	if update.Failure == "" && !update.Rollback {
		failure.Next = append(failure.Next, fault.OnProject("rollback"))
	}
	if !r.HasSupervisor() { // one tells of its own failed starts
		r.alertOfUpdate(ctx, update, "stopped", failure.Message, "nothing, since the project has no service")
	}
	return failure
}
