package agent

import (
	"context"
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/lifecycle"
)

func (a *Agent) serveLeaving() {
	api.Handle(&a.server, api.MethodPlanPurge, a.planPurge)
	handleChange(a, api.MethodPurge, a.purge,
		func(ctx context.Context, p api.PurgeParams) api.Subject {
			return a.subject(ctx, registered(p.Key), "project remove --purge")
		},
		func(api.PurgePlan) string { return "deleted" })
	api.Handle(&a.server, api.MethodPlanClean, func(ctx context.Context, _ api.None, _ api.Watcher) (api.CleanPlan, error) {
		plan, err := a.planClean(ctx)
		return plan.CleanPlan, err
	})
	api.Handle(&a.server, api.MethodClean, a.clean)
}

// purgeable finds a project by config.json alone, whatever the environment says.
func (a *Agent) purgeable(ctx context.Context, key string, watch api.Watcher) (api.Project, *lifecycle.Runtime, error) {
	if key == api.DefaultProject {
		return api.Project{}, nil, fault.Errorf(fault.CodeUsage, "project %q always exists and cannot be removed", key).
			WithHint("its usual home, ~/.openalice, also holds OpenAlice's installation and files that every project uses")
	}
	projects, err := a.projects(ctx, api.None{}, nil)
	if err != nil {
		return api.Project{}, nil, err
	}
	launch, err := a.registry.Resolve(ctx, registered(key), api.Overrides{})
	if err != nil {
		return api.Project{}, nil, err
	}
	index := slices.IndexFunc(projects, func(p api.Project) bool { return p.Key == key && p.Home == launch.Home.Value })
	if index < 0 || launch.Broken != nil {
		return api.Project{}, nil, fault.Errorf(api.CodeNotDeleted, "nothing was deleted: config.json gives project %s no home", key)
	}
	return projects[index], a.machine.Runtime(ctx, launch, watch), nil
}

func (a *Agent) planPurge(ctx context.Context, params api.RemoveParams, watch api.Watcher) (api.PurgePlan, error) {
	project, runtime, err := a.purgeable(ctx, params.Key, watch)
	if err != nil {
		return api.PurgePlan{}, err
	}
	plan, err := runtime.PlanPurge(ctx)
	plan.Project = project
	return plan, err
}

func (a *Agent) purge(ctx context.Context, params api.PurgeParams, watch api.Watcher) (api.PurgePlan, error) {
	project, runtime, err := a.purgeable(ctx, params.Key, watch)
	if err != nil {
		return api.PurgePlan{}, err
	}
	if project.Home != params.Home || project.HomeID != params.HomeID {
		return api.PurgePlan{}, fault.Errorf(api.CodeNotDeleted, "nothing was deleted: the home of project %s has changed since it was shown", params.Key).
			WithHint("run the command again")
	}
	plan, err := runtime.Purge(ctx, func() error {
		_, err := a.unregister(context.WithoutCancel(ctx), params.Key, watch)
		return err
	})
	plan.Project = project
	return plan, err
}
