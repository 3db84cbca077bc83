package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
)

// retire keeps a project from ever starting again by itself or by mistake. It
// runs while the home is held, and before the copy is published: a crash between
// the two leaves no copy that can trade, where the other order would leave two.
func (a *Agent) retire(ctx context.Context, runtime *lifecycle.Runtime, key, transferID string, watch api.Watcher) error {
	err := runtime.Desired().BeginRetirement(transferID)
	if err == nil {
		scope := api.SettingsScope{Selection: registered(key)}
		_, err = a.changeSetting(ctx, api.SettingChange{SettingsScope: scope, Key: "retired", Value: new("true")}, watch)
	}
	if err != nil {
		return fault.Wrap(err, "project %s could not be retired, so its copy was not published", key)
	}
	// A service would not start a retired project in any case, so a failure here does not hold the copy back.
	if _, err := runtime.DisableService(ctx); err != nil {
		watch.Notice(fault.AsError(err).Advice, "the service of project %s could not be disabled: %v", key, err)
	}
	return nil
}

// readRetirement reads the configuration afresh.
func (a *Agent) readRetirement(ctx context.Context, selection api.Selection, into *api.HomeScan) error {
	launch, err := a.registry.Resolve(ctx, selection, api.Overrides{})
	if err != nil {
		return err
	}
	want := a.machine.Runtime(ctx, launch, nil).Desired().Read("")
	into.Retired, into.RetiredBy = want.Retired(), want.RetiringTransfer
	return nil
}
