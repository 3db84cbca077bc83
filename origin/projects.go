package origin

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// Default is the pair that commands act on when they name none. saved is false for the fallback, local/default.
func (o *Origin) Default(ctx context.Context) (pair api.Pair, saved bool, err error) {
	return o.registry.Default(ctx)
}

// Use makes the target the Default, once its machine has confirmed that it exists.
func (o *Origin) Use(ctx context.Context, target Target, watch api.Watcher) (api.Pair, api.StatusResult, error) {
	pair := target.Pair()
	status, err := o.Status(ctx, target, 0, watch)
	if err != nil {
		return pair, status, err
	}
	if o.environmentSelects() {
		watch.Notice(fault.Advice{}, "the Default has no effect while OPENALICE_HOME, OPENALICE_PROJECT or OPENALICE_INSTANCE is set")
	}
	return pair, status, o.registry.SetDefault(ctx, pair)
}

// SaveDefault makes a pair the Default. The caller has just seen that it exists.
func (o *Origin) SaveDefault(ctx context.Context, pair api.Pair) error {
	return o.registry.SetDefault(ctx, pair)
}

// Projects lists a machine's projects.
func (o *Origin) Projects(ctx context.Context, machine Machine, watch api.Watcher) ([]api.Project, error) {
	projects, err := Ask(ctx, o, machine, api.MethodProjects, api.None{}, 0, watch)
	if err == nil {
		o.rememberProjects(machine, projects)
	}
	return projects, err
}

// UsualHome is where a new project's home is made unless the user names another place.
func UsualHome(key string) string { return "~/.openalice-" + key }

// CreateProject registers a project on a machine. It neither starts it nor makes it the Default.
func (o *Origin) CreateProject(
	ctx context.Context, machine Machine, params api.CreateParams, id OperationID, watch api.Watcher,
) (project api.Project, err error) {
	if params.Home, err = o.Path(machine, params.Home); err != nil {
		return project, err
	}
	project, err = Change(ctx, o, machine, api.MethodCreateProject, params, 0, id, watch)
	if err == nil {
		o.RememberProject(machine, project.Key)
	}
	return project, err
}

// RemoveProject unregisters a project. Its home stays, and so does the Default.
func (o *Origin) RemoveProject(ctx context.Context, target Target, id OperationID, watch api.Watcher) (api.Project, error) {
	removed, err := Change(ctx, o, target.Machine, api.MethodRemoveProject, api.RemoveParams{Key: target.Selection.Project}, 0, id, watch)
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
