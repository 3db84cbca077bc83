package lifecycle

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/rewind"
)

// planAbandon fails unless the project is held by an update or a rollback whose snapshot is damaged.
func (r *Runtime) planAbandon(ctx context.Context) (api.RollbackPlan, error) {
	record, err := r.Desired().Releases()
	if err != nil {
		return api.RollbackPlan{}, err
	}
	update := record.Update
	if update == nil || update.Phase != desired.PhaseRestoring {
		return api.RollbackPlan{}, fault.Errorf(api.CodeNoRollback, "the data of project %s is not being taken back, so there is nothing to abandon",
			r.launch.Key.Value).Try(fault.OnProject("status"))
	}
	damage := rewind.CheckRestore(ctx, r.home, *update)
	if damage == nil {
		return api.RollbackPlan{}, fault.Errorf(api.CodeNoRollback, "the snapshot of project %s is whole, so its data can go back", r.launch.Key.Value).
			WithHint("up or down finishes the %s", nameOf(*update)).Try(fault.OnProject("up"))
	}
	if fault.CodeOf(damage) != api.CodeNoRollback {
		return api.RollbackPlan{}, damage
	}
	newer := update.To
	if update.Rollback {
		newer = update.From
	}
	stays := *describeBuild(newer)
	return api.RollbackPlan{From: stays, To: stays, Migrations: []string{}, Abandons: damage.Error()}, nil
}

// abandon frees such a project. Its data stays as it is, and so does what is left of the snapshot.
func (r *Runtime) abandon(ctx context.Context) (api.Updated, error) {
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return api.Updated{}, err
	}
	defer unlock()
	plan, err := r.planAbandon(ctx)
	if err != nil {
		return api.Updated{}, err
	}
	ctx, update := context.WithoutCancel(ctx), r.unfinishedUpdate()
	if update == nil {
		return api.Updated{}, r.errChangedMeanwhile()
	}
	r.keepServiceDown(ctx) // nobody has vouched for this data
	r.markStopped(ctx)
	if _, err := r.Desired().EditUpdate(update.ID, (*desired.Releases).Abandon); err != nil {
		return api.Updated{}, err
	}
	if _, err := r.settle(ctx, false); err != nil {
		return api.Updated{}, err
	}
	status, err := r.Status(ctx, 0)
	return api.Updated{Outcome: api.Abandoned, From: &plan.From, To: &plan.To, Status: status.Status, Snapshot: update.Snapshot.Dir}, err
}
