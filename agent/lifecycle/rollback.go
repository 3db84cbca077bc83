package lifecycle

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/provider"
	"alicectl/agent/release"
	"alicectl/agent/rewind"
	"alicectl/agent/trading"
)

// wayBack is a rollback that has been checked.
type wayBack struct {
	api.RollbackPlan
	previous desired.Previous
	to       provider.Choice
}

// PlanRollback says what Rollback would do.
func (r *Runtime) PlanRollback(ctx context.Context, params api.RollbackParams) (api.RollbackPlan, error) {
	if params.Abandon {
		return r.planAbandon(ctx)
	}
	way, err := r.findWayBack(ctx, r.Observe(ctx, 0), params)
	return way.RollbackPlan, err
}

func (r *Runtime) findWayBack(ctx context.Context, seen Observation, params api.RollbackParams) (way wayBack, err error) {
	record, err := r.ownRelease(seen)
	if err := cmp.Or(r.checkProject(), err, r.checkNoUpdate()); err != nil {
		return way, err
	}
	if record.Previous == nil || !record.Current.Exists() {
		return way, fault.Errorf(api.CodeNoRollback, "project %s has no earlier release to go back to", r.launch.Key.Value).
			WithHint("a rollback undoes the project's last update, once").Try(fault.OnProject("history"))
	}
	way.previous = *record.Previous
	if err := r.checkArrival(way.previous.Build, record); err != nil { // the start at the end would refuse it
		return way, err
	}
	r.recoverReleases(ctx)
	if way.OnlyData = way.previous.Build == (provider.Build{}); way.OnlyData {
		err = r.checkStoppedForData(seen)
	} else {
		way.to, err = r.findAgain(ctx, way.previous.Build)
	}
	if err != nil {
		return way, err
	}
	way.From, way.To, way.Running = *describeBuild(record.Current), *describeBuild(way.to.Build()), seen.Status.Class != api.ClassAbsent
	way.Migrations = rewind.MigratedSince(r.home, way.previous.Snapshot.Migrations)
	if len(way.Migrations) > 0 || params.WithData || way.OnlyData {
		preview, err := rewind.Preview(ctx, r.home, way.previous.Snapshot)
		if err != nil {
			return way, err
		}
		preview.Mode, way.Rewind = r.modeWith(r.environOf(seen)), &preview
	}
	return way, r.checkMovable(seen)
}

func (r *Runtime) checkStoppedForData(seen Observation) error {
	if seen.Status.Class == api.ClassAbsent {
		return nil
	}
	return fault.Errorf(api.CodeNoRollback, "it is not known which release project %s had before, so only its data can go back, and only while it is stopped",
		r.launch.Key.Value).Try(fault.OnProject("down"))
}

// findVersion is the installed release with the version of a build that has no more than that.
func (r *Runtime) findVersion(ctx context.Context, build provider.Build) (provider.Choice, error) {
	if build.Version != "" {
		releases := r.machine.Releases(ctx, r.watch)
		for _, one := range releases.Installed() {
			if one.Version == build.Version {
				installed, err := releases.Get(one.Name())
				return provider.ChoiceOf(installed), err
			}
		}
	}
	return provider.Choice{}, fault.Errorf(api.CodeNoRelease, "the data came from %s, which is not installed", build.Text()).Try(build.InstallAction())
}

// findAgain finds a build where it was or, if a package manager has replaced it or it ran elsewhere, among the installed releases.
func (r *Runtime) findAgain(ctx context.Context, build provider.Build) (provider.Choice, error) {
	if !build.Exists() {
		return r.findVersion(ctx, build)
	}
	choice, err := build.Choice()
	if err == nil || build.Kind != api.ProviderBun {
		return choice, err
	}
	name := api.ReleaseID{Version: build.Version, Platform: release.Platform(), Identity: build.Identity}.Name()
	if installed, missing := r.machine.Releases(ctx, r.watch).Get(name); missing == nil {
		return provider.ChoiceOf(installed), nil
	}
	return choice, err
}

// Rollback takes the project back to the release that it had before its last update. After a migration
// the data goes back too, if the user has agreed to that. Like Update, it runs to its end once it has stopped the project.
func (r *Runtime) Rollback(ctx context.Context, params api.RollbackParams) (api.Updated, error) {
	if params.Abandon {
		return r.abandon(ctx)
	}
	if err := r.finishLeftUpdate(ctx); err != nil {
		return api.Updated{}, err
	}
	way, err := r.findWayBack(ctx, r.Observe(ctx, 0), params)
	if err == nil && way.Rewind != nil && way.Rewind.Snapshot != params.Agreed {
		err = fault.Errorf(api.CodeConflict, "the data of project %s would have to go back too, and that has not been agreed to", r.launch.Key.Value).
			Try(fault.OnProject("rollback"))
	}
	if err != nil {
		return api.Updated{}, err
	}
	result := api.Updated{Outcome: api.RolledBack, From: &way.From}
	if way.OnlyData {
		err = r.rollBackData(ctx, way.previous, &result)
	} else {
		err = r.rollBackTo(ctx, way, params.Idle, &result)
	}
	if err != nil {
		return result, err
	}
	return r.completeResult(context.WithoutCancel(ctx), result, way.to.Build())
}

// rollBackData takes a stopped project back to a snapshot whose release is not known. Its next start takes a snapshot again.
func (r *Runtime) rollBackData(ctx context.Context, previous desired.Previous, result *api.Updated) error {
	unlockSnapshots, err := r.lockSnapshots()
	if err != nil {
		return err
	}
	defer r.pruneSnapshots()
	defer unlockSnapshots()
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer unlock()
	record, err := r.Desired().Releases()
	if err := cmp.Or(err, r.checkStoppedForData(r.observeSettled(ctx)), r.checkNoUpdate(), r.checkSameSnapshot(record, previous.Snapshot)); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	r.keepServiceDown(ctx)
	update := &desired.Update{
		ID: rewind.NewID(), Phase: desired.PhaseRestoring, BeganAt: time.Now(), From: record.Current, Rollback: true,
		Snapshot: previous.Snapshot, Mode: r.modeForRollback(), ProviderSetting: previous.ProviderSetting,
	}
	if _, err := r.Desired().EditReleases(func(record *desired.Releases) { record.Update = update }); err != nil {
		return err
	}
	result.Outcome, result.Aside = api.RolledBackData, rewind.AsideDir(r.home, update.ID)
	_, err = r.settle(ctx, false)
	return err
}

func (r *Runtime) checkSameSnapshot(record desired.Releases, taken desired.Snapshot) error {
	if record.Previous == nil || record.Previous.Snapshot.Dir != taken.Dir {
		return r.errChangedMeanwhile()
	}
	return nil
}

func (r *Runtime) errChangedMeanwhile() error {
	return fault.Errorf(api.CodeConflict, "another command has changed the release of project %s meanwhile", r.launch.Key.Value)
}

func (r *Runtime) modeForRollback() api.TradingMode {
	mode := trading.NextMode(r.home, nil).Value
	if mode == api.TradingUnknown { // the snapshot's might be higher
		return api.TradingLite
	}
	return mode
}

func (r *Runtime) rollBackTo(ctx context.Context, way wayBack, idle api.Idle, result *api.Updated) error {
	unlockSnapshots, err := r.lockSnapshots()
	if err != nil {
		return err
	}
	defer r.pruneSnapshots()
	defer unlockSnapshots()
	taken := way.previous.Snapshot
	update := desired.Update{ID: rewind.NewID(), Rollback: true, Snapshot: taken, ProviderSetting: way.previous.ProviderSetting}
	m, err := r.beginMove(ctx, update, way.to, idle, func(Observation) error {
		record, err := r.Desired().Releases()
		if err == nil && way.Rewind == nil && len(rewind.MigratedSince(r.home, taken.Migrations)) > 0 {
			err = r.errChangedMeanwhile()
		}
		return cmp.Or(err, r.checkSameSnapshot(record, taken), r.checkProject(), r.checkNoUpdate())
	})
	if err != nil {
		return err
	}
	ctx, began, phase := context.WithoutCancel(ctx), time.Now(), desired.PhasePassed
	if way.Rewind != nil {
		phase, result.Outcome, result.Aside = desired.PhaseRestoring, api.RolledBackWithData, rewind.AsideDir(r.home, update.ID)
	}
	if err = m.stop(ctx); err == nil {
		mode := r.modeForRollback()
		err = m.save(func(update *desired.Update) { update.Phase, update.Mode = phase, mode })
	}
	unlockSnapshots() // as in an update
	err = m.finish(ctx, err)
	if m.old.exists() {
		result.Interruption = time.Since(began)
	}
	return err
}
