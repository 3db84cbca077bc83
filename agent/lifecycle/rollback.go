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
	if way.to, err = r.findAgain(ctx, way.previous.Build); err != nil {
		return way, err
	}
	way.From, way.To, way.Running = *describeBuild(record.Current), *describeBuild(way.to.Build()), seen.Status.Class != api.ClassAbsent
	way.Migrations = rewind.MigratedSince(r.home, way.previous.Snapshot.Migrations)
	if len(way.Migrations) > 0 || params.WithData {
		preview, err := rewind.Preview(ctx, r.home, way.previous.Snapshot)
		if err != nil {
			return way, err
		}
		preview.Mode, way.Rewind = r.modeWith(r.environOf(seen)), &preview
	}
	return way, r.checkMovable(seen)
}

// findAgain finds a build where it was or, if a package manager has replaced it, among the installed releases.
func (r *Runtime) findAgain(ctx context.Context, build provider.Build) (provider.Choice, error) {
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
	if err := r.rollBackTo(ctx, way, params.Idle, &result); err != nil {
		return result, err
	}
	return r.completeResult(context.WithoutCancel(ctx), result, way.to.Build())
}

func (r *Runtime) rollBackTo(ctx context.Context, way wayBack, idle api.Idle, result *api.Updated) error {
	unlockSnapshots, err := r.lockSnapshots()
	if err != nil {
		return err
	}
	defer unlockSnapshots()
	taken := way.previous.Snapshot
	update := desired.Update{ID: rewind.NewID(), Rollback: true, Snapshot: taken, ProviderSetting: way.previous.ProviderSetting}
	m, err := r.beginMove(ctx, update, way.to, idle, func(Observation) error {
		record, err := r.Desired().Releases()
		migrated := way.Rewind == nil && len(rewind.MigratedSince(r.home, taken.Migrations)) > 0
		if err == nil && (record.Previous == nil || record.Previous.Snapshot.Dir != taken.Dir || migrated) {
			err = fault.Errorf(api.CodeConflict, "another command has changed the release of project %s meanwhile", r.launch.Key.Value)
		}
		return cmp.Or(err, r.checkProject(), r.checkNoUpdate())
	})
	if err != nil {
		return err
	}
	ctx, began, phase := context.WithoutCancel(ctx), time.Now(), desired.PhasePassed
	if way.Rewind != nil {
		phase, result.Outcome, result.Aside = desired.PhaseRestoring, api.RolledBackWithData, rewind.AsideDir(r.home, update.ID)
	}
	if err = m.stop(ctx); err == nil {
		mode := trading.NextMode(r.home, nil).Value
		if mode == api.TradingUnknown { // the snapshot's might be higher
			mode = api.TradingLite
		}
		err = m.save(func(update *desired.Update) { update.Phase, update.Mode = phase, mode })
	}
	err = m.finish(ctx, err)
	if m.old.exists() {
		result.Interruption = time.Since(began)
	}
	return err
}
