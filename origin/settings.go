package origin

import (
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// Settings lists the values in force for the target or, with defaults, for its machine.
func (o *Origin) Settings(ctx context.Context, target Target, scope api.SettingsScope, watch api.Watcher) (api.Settings, error) {
	if err := o.resolveSettingsScope(&scope, target); err != nil {
		return api.Settings{}, err
	}
	return Ask(ctx, o, target.Machine, api.MethodShowSettings, scope, 0, watch)
}

// FindSetting is the one of settings with that key. It fails for a secret, whose value an agent never sends.
func FindSetting(settings api.Settings, key string) (api.Setting, error) {
	key, _, _ = strings.Cut(key, "=") // what follows may be a secret, typed here by mistake
	index := slices.IndexFunc(settings.Values, func(s api.Setting) bool { return s.Key == key })
	name, isVariable := strings.CutPrefix(key, "env.")
	switch {
	case index >= 0 && settings.Values[index].IsSecret():
		return api.Setting{}, fault.Errorf(fault.CodeUsage, "%s is set, and is not shown because it may be a secret", key).
			Try(fault.OnProject("shell", "--", "printenv", name))
	case index >= 0:
		return settings.Values[index], nil
	case isVariable:
		return api.Setting{}, fault.Errorf(api.CodeNotFound, "%s is not set", key).Try(fault.OnProject("config", "show"))
	case slices.Contains(registry.SettingKeys(), key):
		return api.Setting{}, fault.Errorf(fault.CodeUsage, "%s is a setting of one project, and does not go with --defaults", key)
	}
	unknown := fault.Errorf(fault.CodeUsage, "there is no setting %q", key).Try(fault.OnProject("config", "show"))
	if meant := registry.Suggest(key, registry.SettingKeys()); meant != "" {
		return api.Setting{}, unknown.WithHint("did you mean %s?", meant)
	}
	return api.Setting{}, unknown
}

// ChangeSetting sets or removes one setting.
func (o *Origin) ChangeSetting(
	ctx context.Context, target Target, setting api.SettingChange, id OperationID, watch api.Watcher,
) (api.SettingChanged, error) {
	if err := o.resolveSettingsScope(&setting.SettingsScope, target); err != nil {
		return api.SettingChanged{}, err
	}
	if setting.Value != nil && slices.Contains([]string{"home", "appDir", "node"}, setting.Key) {
		path, err := o.Path(target.Machine, *setting.Value)
		if err != nil {
			return api.SettingChanged{}, err
		}
		setting.Value = &path
	}
	return Change(ctx, o, target.Machine, api.MethodChangeSetting, setting, 0, id, watch)
}

func (o *Origin) resolveSettingsScope(scope *api.SettingsScope, target Target) (err error) {
	scope.Selection = target.Selection
	scope.Overrides.AppDir, err = o.Path(target.Machine, scope.Overrides.AppDir)
	return err
}

// SettingLock predicts why an agent would refuse to change a setting, or returns "". The agent still decides.
func SettingLock(setting api.Setting, active bool) string {
	switch {
	case setting.Layer == api.LayerFlag || setting.Layer == api.LayerEnvironment:
		return "it is set by " + setting.Origin
	case active && (setting.Key == "home" || setting.Key == "port"):
		return "it cannot change while the Runtime is active"
	default:
		return ""
	}
}

// CheckConfig fails if this machine's config.json cannot be used. A Default that cannot be determined does not count.
func (o *Origin) CheckConfig(ctx context.Context) error {
	_, _, err := o.registry.Default(ctx)
	if err == nil {
		return nil
	}
	if _, unreadable := o.registry.Settings(ctx, api.SettingsScope{Defaults: true}); unreadable == nil {
		return nil
	}
	return err
}

// DowngradeConfig moves a machine's config.json back to an earlier schema.
func (o *Origin) DowngradeConfig(
	ctx context.Context, machine Machine, schema int, id OperationID, watch api.Watcher,
) (api.Downgraded, error) {
	return Change(ctx, o, machine, api.MethodDowngradeConfig, api.DowngradeParams{Schema: schema}, 0, id, watch)
}
