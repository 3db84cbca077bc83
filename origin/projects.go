package origin

import (
	"context"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry"
)

// Default is the pair that commands act on when they name none. saved is false for the fallback, local/default.
func (o *Origin) Default(ctx context.Context) (pair api.Pair, saved bool, err error) {
	return o.registry.Default(ctx)
}

// Use makes the target the Default, once its machine has confirmed that it exists.
func (o *Origin) Use(ctx context.Context, target Target, watch api.Watcher) (api.Pair, api.StatusResult, error) {
	pair := api.Pair{Machine: target.Machine.Key, Project: target.Selection.Project}
	status, err := o.Status(ctx, target, 0, watch)
	if err != nil {
		return pair, status, err
	}
	if o.environmentSelects() {
		watch.Notice(fault.Advice{}, "the Default has no effect while OPENALICE_HOME, OPENALICE_PROJECT or OPENALICE_INSTANCE is set")
	}
	return pair, status, o.registry.SetDefault(ctx, pair)
}

// Projects lists a machine's projects.
func (o *Origin) Projects(ctx context.Context, machine Machine, watch api.Watcher) ([]api.Project, error) {
	projects, err := Ask(ctx, o, machine, api.MethodProjects, api.None{}, 0, watch)
	if err == nil {
		o.rememberProjects(machine, projects)
	}
	return projects, err
}

// CreateProject registers a project on a machine. It neither starts it nor makes it the Default.
func (o *Origin) CreateProject(
	ctx context.Context, machine Machine, params api.CreateParams, op Operation, watch api.Watcher,
) (project api.Project, err error) {
	if params.Home, err = o.Path(machine, params.Home); err != nil {
		return project, err
	}
	project, err = Change(ctx, o, machine, api.MethodCreateProject, params, 0, op, watch)
	if err == nil {
		o.RememberProject(machine, project.Key)
	}
	return project, err
}

// RemoveProject unregisters a project. Its home stays, and so does the Default.
func (o *Origin) RemoveProject(ctx context.Context, target Target, op Operation, watch api.Watcher) (api.Project, error) {
	removed, err := Change(ctx, o, target.Machine, api.MethodRemoveProject, api.RemoveParams{Key: target.Selection.Project}, 0, op, watch)
	if err == nil {
		o.forgetProject(target.Machine, removed.Key)
		o.warnIfDefault(ctx, watch, func(pair api.Pair) bool { return o.IsProject(ctx, pair, target.Machine, removed.Key) })
	}
	return removed, err
}

func (o *Origin) warnIfDefault(ctx context.Context, watch api.Watcher, affected func(api.Pair) bool) {
	if pair, saved, _ := o.registry.Default(ctx); saved && affected(pair) {
		watch.Notice(fault.Advice{Next: []fault.Action{fault.Command("project", "use", "MACHINE/KEY")}},
			"the Default is still %s, so commands that name no project will fail", pair)
	}
}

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
	ctx context.Context, target Target, setting api.SettingChange, op Operation, watch api.Watcher,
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
	return Change(ctx, o, target.Machine, api.MethodChangeSetting, setting, 0, op, watch)
}

func (o *Origin) resolveSettingsScope(scope *api.SettingsScope, target Target) (err error) {
	scope.Selection = target.Selection
	scope.Overrides.AppDir, err = o.Path(target.Machine, scope.Overrides.AppDir)
	return err
}
