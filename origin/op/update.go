package op

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/fleet"
	"alicectl/origin/install"
	"alicectl/probe/health"
)

// snapshotLimit is how long the origin waits for a snapshot to be taken, measured or restored. The machine does not give up.
const snapshotLimit = 2 * time.Hour

// Update moves a project to another release: it stages the release, and has the machine take a snapshot and try it.
type Update struct {
	// Wanted is the newest release of the project's own channel if it is zero.
	Wanted install.Wanted
	// Wait and Probation are as in api.UpdateParams.
	Wait, Probation time.Duration
	// Source, if set, is Wanted resolved already.
	Source *install.Source

	// staged has, by machine key, the release that Stage has put there.
	staged map[string]api.ReleaseID
}

// Describe implements Operation.
func (Update) Describe() Description {
	return Description{
		Command: "update", Verb: "Update", Doing: "Updating", State: health.Restarting,
		Warning: "It moves to the newest release, and does not trade while that is tried. If the release fails, it and the data go back.",
	}
}

// Resolve sets Source. If nothing names a channel, it is the one that all the projects follow, or else the stable one.
func (u *Update) Resolve(ctx context.Context, o *origin.Origin, projects []api.Status, watch api.Watcher) (err error) {
	var channels []api.Channel
	for _, project := range projects {
		if project.Release != nil {
			channels = append(channels, project.Release.Channel)
		}
	}
	wanted := u.Wanted
	if channels = slices.Compact(channels); wanted == (install.Wanted{}) && len(channels) == 1 {
		wanted.Channel = channels[0]
	}
	u.Source, err = install.Resolve(ctx, o, wanted, watch)
	return err
}

// ResolveFor is Resolve for one target, unless Source is set. It returns the project's status.
func (u *Update) ResolveFor(ctx context.Context, o *origin.Origin, r Request) (api.Status, error) {
	if err := u.Wanted.Check(); err != nil {
		return api.Status{}, err
	}
	found, err := o.Status(ctx, r.Target, 0, r.Watch)
	if err == nil && u.Source == nil {
		err = u.Resolve(ctx, o, []api.Status{found.Status}, r.Watch)
	}
	return found.Status, err
}

// HasNews reports whether the source may have something for a project on that release.
// A dev build or a file can have the version of a release that it is not.
func (u Update) HasNews(release *api.ProjectRelease) bool {
	if release == nil {
		return false
	}
	order := api.CompareVersions(u.Source.Version, release.Version)
	id, installed := api.ParseReleaseName(release.Name)
	return order > 0 || (order == 0 && (!installed || !u.Source.Is(id)))
}

// SkipReason implements FleetOperation. Source must be set.
func (u Update) SkipReason(project api.ProjectStatus) string {
	release := project.Status.Release
	if refusal := fleet.UpdateRefusal(project); refusal != "" || u.HasNews(release) {
		return refusal
	}
	if release.NotCurrent && release.Version == u.Source.Version {
		return "" // an update leaves the project alone, and moves the machine's pointer if it can
	}
	return "already on " + release.Version
}

func (u Update) params(r Request, release api.ReleaseID) api.UpdateParams {
	return api.UpdateParams{
		Selection: r.Target.Selection, Release: release, Wait: u.Wait, Probation: u.Probation, Idle: r.Idle,
		UnlessNewer: r.inRollout || (u.Wanted.Version == "" && u.Wanted.Archive == ""),
	}
}

// Plan implements Operation. It fails if the machine could not run the release or the project could not be updated, and downloads nothing.
func (u Update) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	if u.Source == nil {
		if _, err := u.ResolveFor(ctx, o, r); err != nil {
			return Plan{}, err
		}
	}
	installation, err := u.Source.Inspect(ctx, o, r.Target.Machine, r.Watch)
	if err != nil {
		return Plan{}, err
	}
	release := api.ReleaseID{Version: u.Source.Version, Identity: u.Source.Identity(installation.Platform)}
	plan, err := origin.Ask(ctx, o, r.Target.Machine, api.MethodPlanUpdate, u.params(r, release), snapshotLimit, r.Watch)
	return Plan{Update: &plan}, err
}

// Stage puts the release on every machine of a rollout that has a project to update, and makes the rollout use it.
// If any machine fails, the rollout must not run.
func (u Update) Stage(ctx context.Context, runner Runner, rollout *Rollout, r Request) error {
	var machines []origin.Machine
	for _, step := range rollout.Steps {
		listed := slices.ContainsFunc(machines, func(machine origin.Machine) bool { return machine.Key == step.Target.Machine.Key })
		if step.State == StepPlanned && !listed {
			machines = append(machines, step.Target.Machine)
		}
	}
	if len(machines) == 0 {
		return nil
	}
	staged := u.Source.Stage(ctx, runner.Origin, machines, r.Watch)
	if err := install.Failure(staged); err != nil {
		return fault.Wrap(err, "no project was updated, since the release is not on every machine")
	}
	u.staged = map[string]api.ReleaseID{}
	for _, one := range staged {
		u.staged[one.Machine.Key] = one.Release
	}
	u.chooseFirst(rollout.Steps)
	rollout.Operation = AsAny(u)
	return nil
}

// chooseFirst marks the earliest of the steps whose probation proves the most.
func (u Update) chooseFirst(steps []Step) {
	var first *Step
	for i, step := range steps {
		changes := step.State == StepPlanned && step.Status.Release.Name != u.staged[step.Target.Machine.Key].Name()
		if changes && (first == nil || proofOf(*step.Status) > proofOf(*first.Status)) {
			first = &steps[i]
		}
	}
	if first != nil {
		first.First = true
	}
}

// proofOf ranks how much a project's probation says of a release. Only one that may connect to a broker tries
// the accounts, and only one that runs has their health to compare with.
func proofOf(status api.Status) int {
	trading := status.Trading
	switch {
	case trading != nil && !trading.Role.MayTrade():
		return 0
	case trading == nil || trading.Mode == api.TradingLite || len(trading.Accounts) == 0:
		return 1
	case status.Class == api.ClassAbsent:
		return 2
	default:
		return 3
	}
}

// Run implements Operation.
func (u Update) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Updated], error) {
	r.Watch = r.Watch.Serialized()
	release, isStaged := u.staged[r.Target.Machine.Key]
	if !isStaged {
		status, err := u.ResolveFor(ctx, o, r)
		if err != nil {
			return Result[api.Updated]{}, err
		}
		if own := status.Release; own != nil && api.CompareVersions(u.Source.Version, own.Version) < 0 {
			// Nothing is downloaded for a release that is too old. The machine says whether that is an error.
			_, err := u.Plan(ctx, o, r)
			return moved(api.Updated{Outcome: api.UpdateUpToDate, From: own, To: own, Status: status}, err)
		}
		staged, err := stageOn(ctx, o, u.Source, r)
		if err != nil {
			return Result[api.Updated]{}, err
		}
		release = staged.Release
	}
	return moved(origin.Change(ctx, o, r.Target.Machine, api.MethodUpdate, u.params(r, release), snapshotLimit, r.ID, r.Watch))
}

func moved(updated api.Updated, err error) (Result[api.Updated], error) {
	if fault.CodeOf(err) == fault.CodeOutcomeUnknown {
		failure := fault.AsError(err)
		failure.Hint = "the machine leaves the project on one release or the other, with that release's data; status and history say which"
		failure.Next = []fault.Action{fault.OnProject("status"), fault.OnProject("history")}
		err = failure
	}
	return Result[api.Updated]{Value: updated, Outcome: updated.Text(), Status: &updated.Status}, err
}

// Rollback takes a project back to the release that it had before its last update.
type Rollback struct {
	// WithData and Abandon are as in api.RollbackParams.
	WithData, Abandon bool
	// Agreed is the plan that the user has been shown. Without it, the operation fails if data would go back.
	Agreed *api.RollbackPlan
}

// Describe implements Operation.
func (Rollback) Describe() Description {
	return Description{Command: "rollback", Verb: "Roll back", Doing: "Rolling back", State: health.Restarting}
}

// Plan implements Operation. It asks only if data would go back, or be given up on.
func (b Rollback) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	params := api.RollbackParams{Selection: r.Target.Selection, WithData: b.WithData, Abandon: b.Abandon}
	found, err := origin.Ask(ctx, o, r.Target.Machine, api.MethodPlanRollback, params, snapshotLimit, r.Watch)
	plan := Plan{Rollback: &found}
	switch {
	case err != nil:
	case found.Abandons != "":
		plan.Question = "Keep the data as it is?"
	case found.Rewind != nil && found.OnlyData:
		plan.Question = fmt.Sprintf("Take the data back to %s?", found.Rewind.TakenAt.Local().Format(time.DateTime))
	case found.Rewind != nil:
		plan.Question = fmt.Sprintf("Take the data back to %s, with OpenAlice %s?",
			found.Rewind.TakenAt.Local().Format(time.DateTime), cmp.Or(found.To.Version, api.Unknown))
	}
	return plan, err
}

// Run implements Operation.
func (b Rollback) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Updated], error) {
	params := api.RollbackParams{Selection: r.Target.Selection, WithData: b.WithData, Abandon: b.Abandon, Idle: r.Idle}
	if b.Agreed != nil && b.Agreed.Rewind != nil {
		params.Agreed = b.Agreed.Rewind.Snapshot
	}
	return moved(origin.Change(ctx, o, r.Target.Machine, api.MethodRollback, params, snapshotLimit, r.ID, r.Watch))
}
