package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/desired"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/trading"
)

// keepRoleWait is how long KeepRole waits for the project's lock.
const keepRoleWait = 2 * time.Second

// applyRole is the last check of a launch. It reads the role under the project's lock, and forces lite on a standby.
func (r *Runtime) applyRole(ctx context.Context, plan provider.Plan) (proc.Environ, error) {
	store := r.Desired()
	store.Launch.Retired.Value = false // the start has been decided on a fresher reading of that setting
	want := store.Read("")
	if want.RoleErr != nil || want.Retired() {
		return nil, want.CheckStart()
	}
	if want.Role.Standby == nil {
		if r.canTrade(plan.Kind) {
			if err := store.StopAwaitingKey(); err != nil {
				r.warn(fault.Wrap(err, "this copy may stay in lite"))
			}
		}
		return plan.Environ, nil
	}
	if err := r.keepRoleLocked(ctx); err != nil {
		r.warn(err) // the variable binds this start
	}
	return provider.AsStandby(plan.Environ), nil
}

// KeepRole makes the home of a retired or standby project say so. It writes a retirement
// that is only a setting into the home, and puts lite back in OpenAlice's own file.
func (r *Runtime) KeepRole(ctx context.Context) error {
	if r.Desired().Read("").Role.MayTrade() || !r.hasHome() {
		return nil
	}
	unlock, err := r.lockProject(ctx, keepRoleWait)
	if err != nil {
		return err
	}
	defer unlock()
	return r.keepRoleLocked(ctx)
}

func (r *Runtime) keepRoleLocked(ctx context.Context) error {
	switch want := r.Desired().Read(""); {
	case want.Role.MayTrade() || !r.hasHome():
		return nil
	case !want.RoleInHome && !r.launch.Registered:
		return nil // the setting is that of a project with another home
	case want.Retired():
		return r.Desired().Retire(api.Retirement{}, r.Inheritance(ctx).Mode)
	default:
		return r.Desired().KeepLite()
	}
}

// hasHome is false for a home that was never made, and for an empty mount point, in which nothing may be written.
func (r *Runtime) hasHome() bool {
	_, err := r.Home()
	return err == nil && r.homeExists()
}

// Retire is for the user's retirement of a project. Like down, it waits for no order.
// It marks the home even if the Runtime cannot be stopped, and then fails.
func (r *Runtime) Retire(ctx context.Context) error {
	if !r.hasHome() && r.Observe(ctx, 0).Status.Class == api.ClassAbsent {
		return nil
	}
	stopped, stopErr := r.Down(ctx, api.StopParams{Force: true})
	if stopped.Stopped {
		r.watch.Notice(fault.Advice{}, "project %s was running, and has been stopped", r.launch.Key.Value)
	}
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return cmp.Or(stopErr, err)
	}
	defer unlock()
	if r.hasHome() {
		err = errors.Join(r.Desired().Retire(api.Retirement{}, r.Inheritance(ctx).Mode), r.Desired().FinishRetirement())
	}
	seen := r.observeSettled(ctx)
	if seen.Status.Class == api.ClassAbsent {
		return err
	}
	if stopErr == nil {
		stopErr = fault.Errorf(fault.CodeOwned, "it was started again meanwhile").Try(fault.OnProject("down"))
	}
	if err == nil && r.tellAlice(ctx, seen, api.TradingLite, r.modeInForce(ctx, seen)) == nil {
		return fault.Wrap(stopErr, "it no longer trades, but is still running")
	}
	return fault.Wrap(stopErr, "it is still running, and may still trade")
}

// UndoRetirement waits for a transfer that is under way.
func (r *Runtime) UndoRetirement(ctx context.Context) error {
	before := r.Desired().Read("")
	if before.RoleErr != nil || !before.Retired() {
		return cmp.Or(before.RoleErr, r.Desired().FinishRetirement())
	}
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.settleForStop(ctx); err != nil { // as for a promotion
		return err
	}
	if err := r.Desired().UndoRetirement(); err != nil {
		return err
	}
	if before.Role.Standby != nil {
		r.watch.Notice(fault.Advice{}, "project %s is a standby again", before.Key)
	} else if to := before.Role.Successor(); to != (api.Place{}) {
		r.watch.Notice(fault.Advice{Hint: "retire that copy before you start this one, or both will trade"},
			"the broker accounts of project %s went to %s", before.Key, to)
	}
	return nil
}

// InspectCopy describes the home for a promotion.
func (r *Runtime) InspectCopy(ctx context.Context, awaitIdle *api.Idle) (api.Copy, error) {
	if _, err := r.Home(); err != nil {
		return api.Copy{}, err
	}
	if !r.homeExists() {
		return api.Copy{}, fault.Errorf(fault.CodeHomeMissing, "the home %s does not exist", r.home.Dir)
	}
	if awaitIdle != nil {
		if err := r.awaitIdle(ctx, *awaitIdle); err != nil {
			return api.Copy{}, err
		}
	}
	want := r.Desired().Read("")
	var updateErr error
	if want.Role.Standby != nil { // no original is retired for a copy that may be unable to start
		updateErr = r.checkNoUpdate()
	}
	accounts, accountsErr := trading.StoredAccounts(r.home)
	records, recordsErr := trading.ReadRecords(r.home)
	return api.Copy{
		Key: want.Key, Home: r.home.Dir, Registered: r.launch.Registered, Role: want.Role, LimitedAt: want.ModeLimitedAt,
		Running:  r.Observe(ctx, 0).Status.Class != api.ClassAbsent,
		Accounts: accounts, Records: records, Issues: trading.ScheduledIssues(ctx, r.home),
	}, cmp.Or(want.RoleErr, updateErr, accountsErr, recordsErr)
}

// GiveWay stops the project for a promotion, and calls retire while nothing else writes to the home.
// It checks before the stop, so that a refusal costs no trading, and again after it, when nothing more can change.
func (r *Runtime) GiveWay(ctx context.Context, params api.RetireParams, retire func() error) (api.Stopped, error) {
	if err := r.checkGivesWay(params); err != nil {
		return api.Stopped{}, err
	}
	if err := r.awaitIdle(ctx, params.Idle); err != nil {
		return api.Stopped{}, err
	}
	if err := r.checkGivesWay(params); err != nil { // an order may have been approved during that wait
		return api.Stopped{}, err
	}
	before := r.Observe(ctx, 0)
	wasRunning, mode := before.Status.Class != api.ClassAbsent, r.modeWith(r.environOf(before))
	if wasRunning {
		if err := r.DiskFault(); err != nil {
			return api.Stopped{}, fault.Wrap(err, "project %s was not stopped, since its home cannot be written", r.launch.Key.Value)
		}
	}
	stopped, err := r.Down(ctx, api.StopParams{Planned: &api.Idle{Interrupt: true}})
	if err != nil {
		return stopped, err
	}
	ours := r.lastStop()
	err = r.WhileStopped(context.WithoutCancel(ctx), "it cannot be retired", func(home.Home) error {
		if err := r.checkGivesWay(params); err != nil {
			return err
		}
		return retire()
	})
	if err != nil && wasRunning && !r.takeBackStop(context.WithoutCancel(ctx), ours, mode) {
		err = fault.Wrap(err, "project %s was stopped, and has not been started again", r.launch.Key.Value)
	}
	return stopped, err
}

// stopMarks tell one down from the next. On a full disk, only the service's mark may change, since that file is empty.
type stopMarks struct{ recorded, ofService int64 }

func (r *Runtime) lastStop() stopMarks {
	marks := stopMarks{recorded: r.Desired().Read("").StoppedAt.UnixNano()}
	if records, found := r.serviceRecords(); found {
		marks.ofService = desired.KeptDownAt(records).UnixNano()
	}
	return marks
}

// takeBackStop starts a project again that has not given way after all, and reports whether it runs.
// It does not if the project is retired, if a down has come since, or if that would be in a higher mode than it had.
func (r *Runtime) takeBackStop(ctx context.Context, ours stopMarks, mode api.TradingMode) bool {
	mayStart := func() bool {
		return !r.Desired().Read("").Retired() && r.lastStop() == ours && !r.NextMode().Value.Above(mode)
	}
	if !mayStart() {
		return false
	}
	_, err := r.Up(ctx, api.StartParams{})
	if err == nil {
		return true
	}
	r.warn(err)
	unlock, busy := r.lockForStop(ctx, api.DefaultStopWait)
	defer unlock()
	if busy == nil && mayStart() {
		r.leaveToService(ctx)
	}
	return false
}

// leaveToService has the supervisor, if there is one, keep trying to start the project, and tell the user while it cannot.
// Unlike a start, it needs no room for the service's records.
func (r *Runtime) leaveToService(ctx context.Context) {
	installed := r.installedService()
	if installed == nil {
		return
	}
	err := desired.AllowStart(installed.records)
	if err == nil {
		err = installed.manager.Start(ctx)
	}
	if err != nil {
		r.warn(fault.Wrap(err, "%s did not start", installed.Service))
		return
	}
	r.watch.Notice(fault.Advice{}, "the supervisor of project %s starts it as soon as it can", r.launch.Key.Value)
}

func (r *Runtime) checkGivesWay(params api.RetireParams) error {
	want := r.Desired().Read("")
	if want.RoleErr != nil {
		return want.RoleErr
	}
	if now := want.Role.Successor(); now != params.Seen && now != params.Retirement.To {
		return fault.Errorf(api.CodeConflict, "another command has changed the role of project %s meanwhile", want.Key).
			WithHint("look at status --all before you try again")
	}
	if _, err := trading.SavedMode(r.home); err != nil || params.NotAfter == nil {
		return err
	}
	if want.ModeLimit != "" && !want.ModeLimitedAt.Equal(params.LimitedAt) {
		return fault.Errorf(fault.CodeCancelled, "project %s was limited to %s while the promotion waited", want.Key, want.ModeLimit).
			WithHint("if the standby should trade all the same, run the promotion again")
	}
	records, err := trading.ReadRecords(r.home)
	if newer := records.NewerThan(*params.NotAfter, params.CopiedAt); err == nil && newer != "" {
		return fault.Errorf(api.CodeOriginalNewer, "it has %s", newer)
	}
	return err
}

// Promote makes a standby the active copy, and restarts a Runtime that was started as a standby. It may be repeated.
func (r *Runtime) Promote(ctx context.Context, params api.PromoteParams) (api.Promoted, error) {
	ctx = context.WithoutCancel(ctx)
	if err := r.savePromotion(ctx, params); err != nil {
		return api.Promoted{}, err
	}
	seen := r.awaitSteady(ctx)
	forced := provider.StartedAsStandby(r.predecessorOf(seen).guardian().Environ())
	restart := seen.Status.Class != api.ClassAbsent && (forced || params.StandbyID != "")
	if restart {
		if err := r.restartWith(ctx, mayAsk, nil); err != nil {
			failure := fault.Wrap(err, "project %s is promoted, but does not trade until it has been restarted", r.launch.Key.Value)
			failure.Advice = fault.Advice{Next: []fault.Action{fault.OnProject("restart")}}
			return api.Promoted{}, failure
		}
	}
	status, err := r.Status(ctx, 0)
	return api.Promoted{Restarted: restart, Status: status.Status}, err
}

func (r *Runtime) savePromotion(ctx context.Context, params api.PromoteParams) error {
	if _, err := r.Home(); err != nil {
		return err
	}
	unlock, err := r.lockProject(ctx, api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer unlock()
	// An update that was settled later would put back the lite of a standby.
	if _, err := r.settleLeftUpdate(ctx); err != nil {
		return err
	}
	want := r.Desired().Read("")
	if err := want.CheckStart(); err != nil {
		return err
	}
	if standby := want.Role.Standby; standby != nil && standby.ID != params.StandbyID {
		return fault.Errorf(api.CodeConflict, "project %s has been replaced by another standby meanwhile", want.Key)
	}
	return r.Desired().Promote(params.Unretired)
}

// setModeByRole answers the mode command for a retired or standby project, whose mode only its role decides.
// One that trades all the same, because it was started in some other way, is still brought down to lite.
func (r *Runtime) setModeByRole(ctx context.Context, params api.ModeParams, refusal error) (api.ModeSet, error) {
	seen := r.Observe(ctx, 0)
	inForce := r.modeInForce(ctx, seen)
	result := api.ModeSet{Outcome: api.ModeUnchanged, Previous: inForce.Value, Mode: api.TradingLite}
	mode, _ := api.ParseTradingMode(string(params.Mode))
	brakes := inForce.Value != api.TradingLite && mode != api.TradingPro
	if !brakes && !params.OnlyLower {
		return api.ModeSet{}, refusal
	}
	if !brakes {
		result.Mode = inForce.Value
		return result, nil
	}
	ctx = context.WithoutCancel(ctx)
	if err := r.KeepRole(ctx); err != nil {
		r.warn(err)
	}
	var err error
	result.Outcome, err = r.enforceMode(ctx, api.TradingLite, seen, inForce)
	return result, err
}

// addRole completes a reading of the project's trading.
func (r *Runtime) addRole(reading *api.Trading) {
	reading.Role = r.Desired().Read("").Role
	if !reading.Role.MayTrade() && reading.Mode == api.TradingLite {
		reading.ModeSetBy = modeSetByRole(reading.Role)
	}
}

func modeSetByRole(role api.Role) string { return "the project's role, " + string(role.Name) }

// roleFault is set for a project that is connected to its brokers, although another copy may be too.
func (r *Runtime) roleFault(status api.Status) *fault.Error {
	reading := status.Trading
	if reading.Role.MayTrade() || status.Class == api.ClassAbsent || reading.Mode == api.TradingLite || reading.Mode == api.TradingUnknown {
		return nil
	}
	code := api.CodeStandby
	if reading.Role.Retired != nil {
		code = fault.CodeRetired
	}
	return fault.Errorf(code, "project %s runs in %s, although its role is %s", r.launch.Key.Value, reading.Mode, reading.Role.Name).
		WithHint("another copy may be trading on the same accounts").Try(fault.OnProject("down"))
}

// announceStandby tells whoever starts a standby what it will and will not do.
func (r *Runtime) announceStandby(ctx context.Context, role api.Role) {
	if role.Name != api.RoleStandby {
		return
	}
	r.watch.Notice(fault.Advice{Hint: "project promote makes it the copy that trades"},
		"project %s is a standby of %s, and has no broker connection", r.launch.Key.Value, role.Standby.From)
	if issues := trading.ScheduledIssues(ctx, r.home); len(issues) > 0 {
		r.watch.Notice(fault.Advice{}, "these scheduled Issues will run in the standby: %s", strings.Join(issues, ", "))
	}
}

// LowerStandby precedes a promotion. If the project is the standby with that id, it will come back in no higher mode.
func (r *Runtime) LowerStandby(ctx context.Context, id string, mode api.TradingMode) error {
	if !r.Desired().Read("").Role.Mode.Above(mode) {
		return nil
	}
	unlock, err := r.lockProject(context.WithoutCancel(ctx), api.DefaultStartWait)
	if err != nil {
		return err
	}
	defer unlock()
	return r.Desired().LowerStandby(id, mode)
}
