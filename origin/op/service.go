package op

import (
	"context"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/probe/health"
)

// ChangeService installs or uninstalls a project's user service.
type ChangeService struct {
	description Description
	kind        origin.ServiceChange
	params      api.ServiceParams
}

// InstallService puts a project under a user service, and starts or restarts it there.
func InstallService(params api.ServiceParams) ChangeService {
	return ChangeService{kind: origin.InstallService(), params: params, description: Description{
		Command: "service install", Verb: "Install a service for", Doing: "Installing a service for", State: health.Restarting,
		Warning: "If it is running, it is restarted.",
	}}
}

// UninstallService stops a project's user service with its Runtime, and removes the service.
func UninstallService() ChangeService {
	return ChangeService{kind: origin.UninstallService(), description: Description{
		Command: "service uninstall", Verb: "Uninstall the service of", Doing: "Uninstalling the service of", State: health.Stopping,
		Warning: "If the service is running it, it is stopped.",
	}}
}

// Describe implements Operation.
func (c ChangeService) Describe() Description { return c.description }

// Plan implements Operation.
func (c ChangeService) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	service, err := o.PlanService(ctx, r.Target, c.kind, c.params, r.Watch)
	plan := Plan{Service: &service}
	if len(service.Actions) > 0 {
		plan.Question = "Go ahead?"
	}
	return plan, err
}

// Run implements Operation.
func (c ChangeService) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.ServiceChanged], error) {
	c.params.Idle = r.Idle
	changed, err := o.ChangeService(ctx, r.Target, c.kind, c.params, r.ID, r.Watch)
	return Result[api.ServiceChanged]{Value: changed, Outcome: changed.Outcome}, err
}
