package agent

import (
	"context"
	"os"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
)

// retiredSetting is the documented name for retiring a project, and for undoing that.
const retiredSetting = "retired"

func (a *Agent) serveRoles() {
	api.Handle(&a.server, api.MethodInspectCopy, a.inspectCopy)
	handleChange(a, api.MethodRetire, a.giveWay,
		func(ctx context.Context, p api.RetireParams) api.Subject {
			return a.subject(ctx, p.Selection, "project promote "+p.Retirement.To.String())
		},
		func(api.Retired) string { return "retired" })
	handleChange(a, api.MethodPromote, a.promote,
		func(ctx context.Context, p api.PromoteParams) api.Subject {
			return a.subject(ctx, p.Selection, "project promote")
		},
		func(api.Promoted) string { return "promoted" })
}

func (a *Agent) inspectCopy(ctx context.Context, params api.InspectCopyParams, watch api.Watcher) (api.Copy, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.Copy{}, err
	}
	found, err := runtime.InspectCopy(ctx, params.AwaitIdle)
	found.HomeID, found.Mode = homeID(found.Home), runtime.Inheritance(ctx).Mode
	return found, err
}

func (a *Agent) giveWay(ctx context.Context, params api.RetireParams, watch api.Watcher) (api.Retired, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.Retired{}, err
	}
	foreign, blocker := runtime.ForeignServices()
	if blocker != nil {
		return api.Retired{}, blocker
	}
	for _, path := range foreign {
		watch.Notice(fault.Advice{Hint: "stop and disable it"}, "%s is not alicectl's service, and may start the project even once it is retired", path)
	}
	stopped, err := runtime.GiveWay(ctx, params, func() error {
		// A transfer that retired it earlier, and was cut short, must not publish a second active copy now.
		if err := runtime.Desired().FinishRetirement(); err != nil {
			return err
		}
		return a.retire(context.WithoutCancel(ctx), runtime, params.Retirement, runtime.Inheritance(ctx).Mode, watch)
	})
	return api.Retired{Stopped: stopped, Mode: runtime.Desired().Read("").Role.Mode}, err
}

func (a *Agent) promote(ctx context.Context, params api.PromoteParams, watch api.Watcher) (api.Promoted, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.Promoted{}, err
	}
	if err := runtime.LowerStandby(ctx, params.StandbyID, params.MaxMode); err != nil {
		return api.Promoted{}, err
	}
	return runtime.Promote(ctx, params)
}

// retire keeps a project from ever starting again by itself or by mistake. It runs while the home is held, and
// before another copy may trade: a crash between the two leaves none that can, where the other order would leave two.
func (a *Agent) retire(ctx context.Context, runtime *lifecycle.Runtime, to api.Retirement, mode api.TradingMode, watch api.Watcher) error {
	store := runtime.Desired()
	if err := store.Retire(to, mode); err != nil {
		return err
	}
	key := store.Launch.Key.Value
	if store.Launch.Registered {
		change := api.SettingChange{SettingsScope: api.SettingsScope{Selection: registered(key)}, Key: retiredSetting, Value: new("true")}
		if _, err := a.saveSetting(ctx, change, watch); err != nil {
			return err
		}
	}
	// A service would not start a retired project in any case, so a failure here does not hold the copy back.
	if _, err := runtime.DisableService(ctx); err != nil {
		watch.Notice(fault.AsError(err).Advice, "the service of project %s could not be disabled: %v", key, err)
	}
	return nil
}

// changeRetired sets or removes the retired setting, and then brings the home and the Runtime into line with it.
// The project is retired while either the setting or the home says so, which makes a failure between the two safe.
func (a *Agent) changeRetired(ctx context.Context, change api.SettingChange, watch api.Watcher) (api.SettingChanged, error) {
	retire, err := a.registry.RetiredValue(change)
	if err != nil {
		return api.SettingChanged{}, err
	}
	launch, err := a.registry.Resolve(ctx, change.Selection, api.Overrides{})
	if err != nil {
		return api.SettingChanged{}, err
	}
	changed := api.SettingChanged{File: a.machine.Runtime(ctx, launch, nil).Desired().RolePath(), Project: launch.Key.Value, Key: change.Key}
	// A home that no project has keeps its role without a setting.
	if launch.Registered || launch.Key.Layer != api.LayerDerived || launch.Broken != nil {
		changed, err = a.saveSetting(ctx, change, watch)
		if err == nil {
			launch, err = a.registry.Resolve(ctx, registered(changed.Project), api.Overrides{})
		}
	} else {
		_, err = os.Stat(launch.Home.Value)
	}
	if err != nil {
		return changed, err
	}
	ctx = context.WithoutCancel(ctx)
	runtime := a.machine.Runtime(ctx, launch, watch)
	if !retire {
		if err := runtime.UndoRetirement(ctx); err != nil {
			return changed, fault.Wrap(err, "project %s is still retired", changed.Project)
		}
		return changed, nil
	}
	if err := runtime.Retire(ctx); err != nil {
		failure := fault.Wrap(err, "the retirement of project %s is not complete", changed.Project)
		return changed, failure.Try(fault.OnProject("config", "set", retiredSetting, "true"))
	}
	return changed, nil
}

// keepRole precedes a change that parts a home from its settings, and so from a retirement that is only a setting.
func (a *Agent) keepRole(ctx context.Context, selection api.Selection) error {
	launch, err := a.registry.Resolve(ctx, selection, api.Overrides{})
	if err != nil || !launch.Retired.Value {
		return nil //nolint:nilerr // the change itself reports a project that cannot be found
	}
	if err := a.machine.Runtime(ctx, launch, nil).KeepRole(ctx); err != nil {
		return fault.Wrap(err, "project %s is retired, and that cannot be recorded in its home", launch.Key.Value)
	}
	return nil
}

// showRetirement makes the retired setting true if only the home says so.
func showRetirement(settings []api.Setting, runtime *lifecycle.Runtime) {
	want := runtime.Desired().Read("")
	index := slices.IndexFunc(settings, func(s api.Setting) bool { return s.Key == retiredSetting })
	if index >= 0 && want.Retired() && settings[index].Value != "true" {
		settings[index].Value, settings[index].Source = "true", api.Source{Layer: api.LayerDerived, Origin: want.RetiredBy}
	}
}

// readRetirement reads the configuration afresh.
func (a *Agent) readRetirement(ctx context.Context, selection api.Selection, into *api.HomeScan) error {
	launch, err := a.registry.Resolve(ctx, selection, api.Overrides{})
	if err != nil {
		return err
	}
	want := a.machine.Runtime(ctx, launch, nil).Desired().Read("")
	into.Retired, into.RetiredBy, into.Successor = want.Retired(), want.RetiringTransfer, want.Role.Successor()
	return nil
}
