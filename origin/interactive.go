package origin

import (
	"context"

	"alicectl/agent/api"
)

// HasExplicitTarget reports whether a flag or a variable names the project, so that the Default is not used.
func (o *Origin) HasExplicitTarget(selectors Selectors) bool {
	isLocal := selectors.Machine == "" || selectors.Machine == api.LocalMachine
	return selectors.Project != "" || selectors.Home != "" || (isLocal && o.environmentSelects())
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

// DoctorTarget is Doctor for a project that has been found already.
func (o *Origin) DoctorTarget(ctx context.Context, target Target) (Report, error) {
	report, err := o.examine(ctx, target, nil, api.DefaultStatusWait, nil)
	if err != nil && ctx.Err() == nil {
		return report.cutShort(err), nil
	}
	return report, err
}
