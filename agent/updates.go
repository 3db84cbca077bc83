package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
)

func (a *Agent) serveUpdates() {
	ofUpdate := func(params api.UpdateParams) api.Selection { return params.Selection }
	ofRollback := func(params api.RollbackParams) api.Selection { return params.Selection }
	api.Handle(&a.server, api.MethodPlanUpdate, onProject(a, ofUpdate, (*lifecycle.Runtime).PlanUpdate))
	api.Handle(&a.server, api.MethodPlanRollback, onProject(a, ofRollback, (*lifecycle.Runtime).PlanRollback))
	handleChange(a, api.MethodUpdate, onProject(a, ofUpdate, (*lifecycle.Runtime).Update),
		func(ctx context.Context, params api.UpdateParams) api.Subject {
			return a.subject(ctx, params.Selection, "update "+params.Release.Version)
		}, api.Updated.Text)
	handleChange(a, api.MethodRollback, onProject(a, ofRollback, (*lifecycle.Runtime).Rollback),
		func(ctx context.Context, params api.RollbackParams) api.Subject {
			return a.subject(ctx, params.Selection, "rollback")
		}, api.Updated.Text)
}

// onProject serves a method of the selected project's Runtime.
func onProject[Params, Result any](
	a *Agent, selection func(Params) api.Selection, method func(*lifecycle.Runtime, context.Context, Params) (Result, error),
) api.Handler[Params, Result] {
	return func(ctx context.Context, params Params, watch api.Watcher) (result Result, err error) {
		runtime, err := a.runtime(ctx, selection(params), api.Overrides{}, watch)
		if err != nil {
			return result, err
		}
		return method(runtime, ctx, params)
	}
}
