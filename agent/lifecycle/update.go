package lifecycle

import (
	"cmp"
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/provider"
	"alicectl/agent/rewind"
	"alicectl/agent/trading"
)

// PlanUpdate says what Update would do. The release need not be installed yet.
func (r *Runtime) PlanUpdate(ctx context.Context, params api.UpdateParams) (api.UpdatePlan, error) {
	seen := r.Observe(ctx, 0)
	plan, err := r.decideUpdate(seen, params)
	if err != nil || plan.Outcome != api.UpdateDone {
		return plan, err
	}
	environ := r.environOf(seen)
	plan.Running, plan.Mode = seen.Status.Class != api.ClassAbsent, r.modeWith(environ)
	plan.ProbationMode = probationMode(plan.Mode)
	for _, account := range r.expectedAccounts(ctx, seen) {
		plan.Accounts = append(plan.Accounts, cmp.Or(account.Label, account.ID))
	}
	if err := r.checkMovable(seen); err != nil {
		return plan, err
	}
	plan.Snapshot, err = rewind.Measure(ctx, home.At(r.home.Dir, environ.Get))
	return plan, err
}

// decideUpdate fills in the Outcome and From of a plan.
func (r *Runtime) decideUpdate(seen Observation, params api.UpdateParams) (api.UpdatePlan, error) {
	wanted := params.Release
	if !api.IsVersion(wanted.Version) || params.Probation < 0 || params.Probation > api.MaxProbation {
		return api.UpdatePlan{}, fault.Errorf(fault.CodeUsage, "an update needs a version, and a probation of at most %s", api.MaxProbation)
	}
	record, recordErr := r.ownRelease(seen)
	if err := cmp.Or(r.checkProject(), recordErr, r.checkNoUpdate()); err != nil {
		return api.UpdatePlan{}, err
	}
	own, plan := record.Current, api.UpdatePlan{Outcome: api.UpdateDone, From: r.describeRelease(seen)}
	isOlder := provider.Build{Version: wanted.Version}.IsOlderThan(own)
	switch {
	case r.home.OpenAliceMark() == "":
		plan.Outcome = api.UpdateNoData
	case !own.Exists() || seen.Status.Provider.Kind.IsOurs():
		return plan, fault.Errorf(fault.CodeNoRuntime, "project %s has OpenAlice's data, and runs no release or checkout that it could go back to",
			r.launch.Key.Value).WithHint("install the release that the data is from, and start the project on it").Try(fault.OnMachine("install", "VERSION"))
	case isOlder && !params.UnlessNewer:
		return plan, fault.Errorf(api.CodeOldRelease, "the data of project %s has met %s, and the older %s could spoil it",
			r.launch.Key.Value, own.Text(), wanted.Version).WithHint("rollback goes back to the release before, with its data").Try(fault.OnProject("rollback"))
	case isOlder, own.ReleaseName() != "" && own.Version == wanted.Version && cmp.Or(wanted.Identity, own.Identity) == own.Identity:
		plan.Outcome = api.UpdateUpToDate
		return plan, r.checkNotOutgrown(own, record)
	default:
		return plan, r.checkArrival(provider.Build{Version: wanted.Version}, record)
	}
	return plan, nil
}

// Update moves the project to an installed release, after a snapshot and a probation. If the release fails, release and data go back.
// Once the project has been stopped, the update runs to its end whether or not ctx ends, and even if this process does.
func (r *Runtime) Update(ctx context.Context, params api.UpdateParams) (api.Updated, error) {
	releases := r.machine.Releases(ctx, r.watch)
	installed, err := releases.Get(params.Release.Name())
	if err != nil {
		return api.Updated{}, err
	}
	if err := r.finishLeftUpdate(ctx); err != nil {
		return api.Updated{}, err
	}
	r.recoverReleases(ctx)
	seen, to := r.Observe(ctx, 0), provider.ChoiceOf(installed)
	if params.ForNewProject {
		return r.chooseFirstRelease(ctx, to.Build())
	}
	plan, err := r.decideUpdate(seen, params)
	if err != nil {
		return api.Updated{}, err
	}
	result := api.Updated{Outcome: plan.Outcome, From: plan.From}
	if plan.Outcome == api.UpdateDone {
		if err := cmp.Or(r.checkMovable(seen), releases.Verify(ctx, params.Release.Name())); err != nil {
			return result, err
		}
		if err := r.update(ctx, params, to, &result); err != nil {
			return result, err
		}
	}
	return r.completeResult(context.WithoutCancel(ctx), result, to.Build())
}

// chooseFirstRelease has a project with no data start on build, whichever release is current.
func (r *Runtime) chooseFirstRelease(ctx context.Context, build provider.Build) (api.Updated, error) {
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return api.Updated{}, err
	}
	defer unlock()
	if r.home.OpenAliceMark() != "" || r.Observe(ctx, 0).Status.Class != api.ClassAbsent {
		return api.Updated{}, fault.Errorf(api.CodeConflict, "project %s has been started meanwhile", r.launch.Key.Value).
			Try(fault.OnProject("update", build.Version))
	}
	pointed := r.pointedName(build)
	_, err = r.Desired().EditReleases(func(record *desired.Releases) {
		*record = desired.Releases{Current: build, Chosen: true, PassedOver: pointed}
	})
	if err != nil {
		return api.Updated{}, err
	}
	r.keepRelease(build)
	status, err := r.Status(ctx, 0)
	return api.Updated{Outcome: api.UpdateNoData, To: status.Status.Release, Status: status.Status}, err
}

func (r *Runtime) update(ctx context.Context, params api.UpdateParams, to provider.Choice, result *api.Updated) error {
	unlockSnapshots, err := r.lockSnapshots()
	if err != nil {
		return err
	}
	defer r.pruneSnapshots()
	defer unlockSnapshots()
	id, data := rewind.NewID(), home.At(r.home.Dir, r.environOf(r.Observe(ctx, 0)).Get)
	taking, err := rewind.Begin(ctx, data, id, r.watch)
	if err != nil {
		return err
	}
	defer taking.Close()
	m, err := r.beginMove(ctx, desired.Update{ID: id}, to, params.Idle, func(seen Observation) error {
		if plan, err := r.decideUpdate(seen, params); err != nil || plan.Outcome == api.UpdateDone {
			return err
		}
		return r.errChangedMeanwhile()
	})
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	trial := &probation{
		runtime: r, plan: m.plan, accounts: r.expectedAccounts(ctx, m.old.seen), beganAt: m.update.BeganAt,
		wait: cmp.Or(params.Wait, api.DefaultProbationWait), length: cmp.Or(params.Probation, api.DefaultProbation),
	}
	began := time.Now()
	verdict := m.try(ctx, taking, trial)
	unlockSnapshots() // if it is not known which release the data had met, the start that follows takes a snapshot too
	err = m.finish(ctx, verdict)
	result.Snapshot = m.update.Snapshot.Dir
	if m.old.exists() {
		result.Interruption = time.Since(began)
	}
	return err
}

// try takes the update from the stop to its verdict, which is nil for a release that has passed.
func (m *move) try(ctx context.Context, taking *rewind.Taking, trial *probation) error {
	r := m.runtime
	if err := m.stop(ctx); err != nil {
		return err
	}
	err := r.asOnlyWriter(ctx, func() error {
		taken, err := taking.Finish(ctx)
		if err != nil {
			return err
		}
		mode := trading.NextMode(r.home, nil).Value
		return m.save(func(update *desired.Update) {
			update.Phase, update.Snapshot, update.Mode = desired.PhaseProbation, taken, mode
		})
	})
	if err != nil {
		return err
	}
	if err := trial.run(ctx); err != nil {
		return err
	}
	// The Web UI offers no choice of mode on probation, so the release has done this, and the project would end up not trading.
	if lowered := r.loweredMode(m.update); lowered != "" {
		return fault.Errorf(api.CodeUpdateFailed, "it has lowered the saved trading mode from %s to %s", m.update.Mode, lowered).
			WithHint("to take the release all the same, set that mode first, and raise it after the update")
	}
	return m.save(func(update *desired.Update) { update.Phase = desired.PhasePassed })
}

// completeResult moves the installer's pointer to build if it is time, and adds the project as it is now.
func (r *Runtime) completeResult(ctx context.Context, result api.Updated, build provider.Build) (api.Updated, error) {
	r.alignPointer(ctx, build, &result)
	status, err := r.Status(ctx, 0)
	result.Status, result.To = status.Status, status.Status.Release
	return result, err
}
