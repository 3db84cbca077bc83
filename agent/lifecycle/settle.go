package lifecycle

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"alicectl/agent/alerts"
	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/control"
	"alicectl/agent/desired"
	"alicectl/agent/events"
	"alicectl/agent/proc"
	"alicectl/agent/provider"
	"alicectl/agent/rewind"
	"alicectl/agent/trading"
	"alicectl/registry"
	"alicectl/registry/file"
)

// failedGrace is how long a release that has failed may take to end. Its data goes back in any case.
const failedGrace = time.Second

// settleLeftUpdate is settle for a command that has just taken the project's lock. An update
// holds that lock until its verdict, so one that is found without a verdict has lost its process.
func (r *Runtime) settleLeftUpdate(ctx context.Context) (*desired.Update, error) {
	record, err := r.Desired().Releases()
	if err != nil || record.Update == nil {
		return nil, err
	}
	// OpenAlice's own CLI may have run the project since, so a lower mode in its file may be the user's, and is kept.
	lowered := r.loweredMode(*record.Update)
	_, err = r.Desired().EditUpdate(record.Update.ID, func(record *desired.Releases) {
		record.Interrupted()
		record.Update.Mode = cmp.Or(lowered, record.Update.Mode)
	})
	if err != nil {
		return nil, err
	}
	if lowered != "" {
		r.reportLoweredMode(ctx, *record.Update, lowered)
	}
	return r.settle(context.WithoutCancel(ctx), true)
}

// loweredMode is the mode in OpenAlice's file, if that is lower than the update and our own commands account for. Otherwise it is "".
func (r *Runtime) loweredMode(update desired.Update) api.TradingMode {
	saved, _ := trading.SavedMode(r.home) // one that cannot be read has no mode
	if saved == "" || !update.IsUnsettled() || update.Mode == "" || update.Mode == api.TradingUnknown || !r.modeToKeep(update).Above(saved) {
		return ""
	}
	return saved
}

func (r *Runtime) reportLoweredMode(ctx context.Context, update desired.Update, mode api.TradingMode) {
	problem := "the trading mode was lowered to " + string(mode) + " during an interrupted " + nameOf(update)
	const done = "it stays so, since that may have been meant; the mode command raises it"
	r.watch.Important(fault.Advice{Hint: done}, "%s", problem)
	r.alertOfUpdate(ctx, update, "mode", problem, done)
}

// settle carries an update's verdict out, so that the project is on one release, with that release's data. It needs the
// project's lock, and starts nothing. It returns the update if that still has a Runtime to start, and otherwise ends it.
// unreported says that no command's entry in the history tells of the result.
func (r *Runtime) settle(ctx context.Context, unreported bool) (*desired.Update, error) {
	store := r.Desired()
	record, err := store.Releases()
	if err == nil && record.Update != nil && store.ResumeCancelled() {
		record, err = store.EditUpdate(record.Update.ID, (*desired.Releases).StayStopped)
	}
	if err != nil || record.Update == nil {
		return nil, err
	}
	if update := *record.Update; update.Phase != desired.PhaseResuming {
		if record, err = r.carryOut(ctx, update, unreported); err != nil {
			failure := fault.Wrap(err, "the %s of project %s is unfinished, and it must not start until then", nameOf(update), r.launch.Key.Value)
			r.alertOfUpdate(ctx, update, "unfinished", failure.Message, "nothing more; the next start tries again")
			return nil, failure
		}
	}
	update := record.Update
	if update == nil {
		return nil, nil
	}
	if err := r.keepMode(*update, false); err != nil { // the mode command may have set a limit while the data went back
		r.warn(err)
	}
	if update.Resume == nil {
		return nil, r.endUpdate(update.ID)
	}
	return update, nil
}

func nameOf(update desired.Update) string {
	if update.Rollback {
		return "rollback"
	}
	return "update"
}

// carryOut takes the update to PhaseResuming. Every step may be repeated, and the last saves that phase.
func (r *Runtime) carryOut(ctx context.Context, update desired.Update, unreported bool) (desired.Releases, error) {
	if err := r.endProbation(ctx, update); err != nil {
		return desired.Releases{}, err
	}
	if update.Phase == desired.PhaseRestoring {
		if err := r.restoreData(ctx, update); err != nil {
			return desired.Releases{}, err
		}
	}
	if err := r.keepMode(update, false); err != nil {
		r.warn(err)
	}
	build := update.Outcome()
	if update.Failure == "" {
		if err := r.setProvider(ctx, update.ProviderSetting); err != nil {
			return desired.Releases{}, err
		}
	}
	choice := provider.Choice{Kind: build.Kind, AppDir: build.AppDir, Identity: build.Identity, Node: build.Node, Version: build.Version}
	// Without a build, the last launch is forgotten only if it names a release that the data has now not met.
	if last := r.lastLaunch(); build.Exists() || last.Build().Exists() {
		if err := r.launchFile.Save(last.After(choice)); err != nil {
			return desired.Releases{}, err
		}
	}
	r.keepRelease(update.From)
	r.keepRelease(build)
	r.reportVerdict(ctx, update, unreported)
	pointed, migrations := r.pointedName(update.To), rewind.Migrations(r.home)
	return r.Desired().EditUpdate(update.ID, func(record *desired.Releases) { record.Settle(pointed, migrations) })
}

// endProbation ends the Runtime that was on probation, and keeps what it has logged out of the history.
func (r *Runtime) endProbation(ctx context.Context, update desired.Update) error {
	if !update.IsUnsettled() {
		return nil
	}
	if seen := r.Observe(ctx, 0); update.Phase == desired.PhasePassed && provider.IsOnProbation(seen.Locks[0].Process.Environ()) {
		if err := r.stop(ctx, seen, api.DefaultStopWait, mayForce); err != nil {
			return err
		}
	}
	// A release that hangs before it takes a lock is known by nothing but its environment.
	err := proc.End(ctx, failedGrace, func() []proc.Process {
		return slices.DeleteFunc(proc.List(), func(p proc.Process) bool {
			environ := p.Environ()
			return p.PID == os.Getpid() || !provider.IsOnProbation(environ) || environ.InWorkspace() ||
				!r.home.Is(environ.Get("OPENALICE_HOME")) || p.InOtherContainer()
		})
	})
	if err != nil {
		return err
	}
	if r.observeSettled(ctx).Status.Class == api.ClassAbsent {
		err = r.clearStale(ctx)
	}
	r.recordLaunchFailed(ctx)
	return err
}

func (r *Runtime) restoreData(ctx context.Context, update desired.Update) error {
	if seen := r.observeSettled(ctx); seen.Status.Class != api.ClassAbsent {
		return fault.Errorf(fault.CodeOwned, "%s has been started in the home meanwhile", ownerText(seen)).
			WithHint("stop it; the data then goes back to the snapshot, and what has changed since is kept aside").Try(fault.OnProject("down"))
	}
	r.watch.Stage("taking the data back to the snapshot")
	return r.asOnlyWriter(ctx, func() error {
		err := rewind.Restore(ctx, r.home, update)
		if fault.CodeOf(err) == api.CodeNoRollback {
			return fault.AsError(err).WithHint("put that file back, or give up and keep the data as it is; a backup can then replace it").
				Try(fault.OnProject("rollback", "--abandon"))
		}
		if err != nil {
			return err
		}
		return r.keepMode(update, true)
	})
}

// modeToKeep is the mode of the home's files when the update began, or the lower one that the user or a role has set since.
// It is "" if none is known.
func (r *Runtime) modeToKeep(update desired.Update) api.TradingMode {
	mode, _ := api.ParseTradingMode(string(update.Mode))
	want := r.Desired().Read("")
	if want.ModeLimit != "" && want.ModeLimitedAt.After(update.BeganAt) && mode.Above(want.ModeLimit) {
		mode = want.ModeLimit
	}
	if want.RoleInHome {
		mode = api.TradingLite
	}
	return mode
}

// keepMode makes the home's files give no higher mode than modeToKeep. With exactly, they give no lower one either.
func (r *Runtime) keepMode(update desired.Update, exactly bool) error {
	mode, now := r.modeToKeep(update), trading.NextMode(r.home, nil).Value
	if mode == "" || now == mode || (!exactly && !now.Above(mode)) {
		return nil
	}
	return trading.SaveMode(r.home, mode)
}

// setProvider changes the project's provider setting, unless value is nil. "" removes it.
func (r *Runtime) setProvider(ctx context.Context, value *string) error {
	if value == nil {
		return nil
	}
	change := api.SettingChange{Key: "provider", Value: value}
	change.Selection = api.Selection{Project: r.launch.Key.Value, Home: r.home.Dir, Exact: true}
	if *value == "" {
		change.Value = nil
	}
	if _, err := r.machine.Registry.ChangeSetting(ctx, change, registry.ChangeChecks{}); err != nil {
		return err
	}
	now, err := r.resolveAgain(ctx)
	if err == nil && r.launch.Provider.Layer != api.LayerFlag {
		r.launch.Provider = now.Provider
	}
	return err
}

// outcomeOf is what has become of the project, in words.
func (r *Runtime) outcomeOf(update desired.Update) string {
	switch {
	case update.Failure == "" && !update.To.Exists():
		return "the data is back at its snapshot"
	case update.Failure == "":
		return "the project is on " + update.To.Text()
	case update.Phase == desired.PhaseStopping:
		return "the project is still on " + update.From.Text() + ", and its data was not changed"
	}
	outcome := "the project and its data are back on " + update.From.Text()
	if !update.From.Exists() {
		outcome = "the data is back as it was"
	}
	if aside := rewind.AsideDir(r.home, update.ID); file.Exists(aside) {
		outcome += ", and what the new release had changed is in " + aside
	}
	return outcome
}

func failureText(update desired.Update) string {
	return "the " + nameOf(update) + " to " + update.To.Text() + " failed: " + update.Failure
}

func (r *Runtime) reportVerdict(ctx context.Context, update desired.Update, unreported bool) {
	text := r.outcomeOf(update)
	if update.Failure != "" {
		r.alertOfUpdate(ctx, update, "failed", failureText(update), text)
		text = failureText(update) + "; " + text
	}
	if !unreported {
		return
	}
	text = control.CleanDetail(text, r.Secrets())
	r.recordEvents(ctx, func(tracker *events.Tracker) { tracker.UpdateEnded(text) })
	if !update.Silent {
		r.watch.Important(fault.Advice{}, "finishing an interrupted %s: %s", nameOf(update), text)
	}
}

// alertOfUpdate tells the user once of each topic of an update, however often it is called.
func (r *Runtime) alertOfUpdate(ctx context.Context, update desired.Update, topic, problem, done string) {
	if update.Silent && topic == "failed" {
		return
	}
	id := "update-" + update.ID + "-" + topic
	alerts.In(r.machine.StateDir).Post(ctx, api.Alert{
		ID: id, Phase: api.AlertOnce, Project: r.launch.Key.Value,
		Incident: api.Incident{
			ID: id, Kind: api.IncidentUpdate, OpenedAt: time.Now().UTC(), Problem: control.CleanDetail(problem, r.Secrets()), Done: done,
			Next: []fault.Action{fault.OnProject("status"), fault.OnProject("logs", "--level", "warn")},
		},
	})
}

// endUpdate forgets an update that has been settled.
func (r *Runtime) endUpdate(id string) error {
	_, err := r.Desired().EditUpdate(id, func(record *desired.Releases) {
		if record.Update.Phase == desired.PhaseResuming {
			record.Update = nil
		}
	})
	return err
}

// settleForStop settles an update that has lost its process, and keeps it from starting the project. It needs the project's lock.
func (r *Runtime) settleForStop(ctx context.Context) error {
	update := r.unfinishedUpdate()
	if update == nil {
		return nil
	}
	if _, err := r.Desired().EditUpdate(update.ID, (*desired.Releases).StayStopped); err != nil {
		return err
	}
	_, err := r.settleLeftUpdate(ctx)
	return err
}

// checkNoUpdate is for work that must not begin while release and data may disagree.
func (r *Runtime) checkNoUpdate() error {
	if update := r.unfinishedUpdate(); update != nil && update.Phase != desired.PhaseResuming {
		return fault.Errorf(api.CodeUpdateFailed, "the %s of project %s to %s is not finished", nameOf(*update), r.launch.Key.Value, update.To.Text()).
			WithHint("wait for it; if it was interrupted, up or down finishes it").Try(fault.OnProject("up"))
	}
	return nil
}
