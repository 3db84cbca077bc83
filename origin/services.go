package origin

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// managerSlack covers the time that a request may spend waiting for a service manager.
const managerSlack = 30 * time.Second

// PrintService renders a definition for the target, on the target's machine.
func (o *Origin) PrintService(ctx context.Context, target Target, params api.ServiceParams, watch api.Watcher) (api.ServiceFile, error) {
	if err := o.resolveServiceParams(&params, target); err != nil {
		return api.ServiceFile{}, err
	}
	return Ask(ctx, o, target.Machine, api.MethodPrintService, params, managerSlack, watch)
}

// ServiceChange is an install or an uninstall.
type ServiceChange struct {
	plan  api.Method[api.ServiceParams, api.ServicePlan]
	apply api.Method[api.ServiceParams, api.ServiceChanged]
}

// InstallService puts a project under a user service.
func InstallService() ServiceChange {
	return ServiceChange{api.MethodPlanInstall, api.MethodInstallService}
}

// UninstallService removes that service.
func UninstallService() ServiceChange {
	return ServiceChange{api.MethodPlanUninstall, api.MethodUninstallService}
}

// PlanService says what ChangeService would do, and changes nothing.
func (o *Origin) PlanService(
	ctx context.Context, target Target, kind ServiceChange, params api.ServiceParams, watch api.Watcher,
) (api.ServicePlan, error) {
	if err := o.resolveServiceParams(&params, target); err != nil {
		return api.ServicePlan{}, err
	}
	return Ask(ctx, o, target.Machine, kind.plan, params, managerSlack, watch)
}

// ChangeService installs or uninstalls the target's service.
func (o *Origin) ChangeService(
	ctx context.Context, target Target, kind ServiceChange, params api.ServiceParams, id OperationID, watch api.Watcher,
) (api.ServiceChanged, error) {
	if err := o.resolveServiceParams(&params, target); err != nil {
		return api.ServiceChanged{}, err
	}
	limit := StartLimit(api.StartParams{Wait: params.Wait, Idle: params.Idle})
	return Change(ctx, o, target.Machine, kind.apply, params, limit, id, watch)
}

func (o *Origin) resolveServiceParams(params *api.ServiceParams, target Target) (err error) {
	params.Selection = target.Selection
	params.Log, err = o.Path(target.Machine, params.Log)
	return err
}

// AuditService audits the target's services or, given a path, that definition. It uploads no agent.
func (o *Origin) AuditService(
	ctx context.Context, target Target, path string, wait time.Duration, watch api.Watcher,
) (api.ServiceAudit, error) {
	path, err := o.Path(target.Machine, path)
	if err != nil {
		return api.ServiceAudit{}, err
	}
	params := api.ServiceAuditParams{Selection: target.Selection, Path: path, Wait: wait}
	audit, err := Ask(ctx, o, target.Machine.WithoutUpload(), api.MethodAuditService, params, wait+managerSlack, watch)
	if code := fault.CodeOf(err); code == fault.CodeAgentMissing || code == fault.CodeUnknownMethod {
		failure := fault.AsError(err)
		failure.Advice = fault.Advice{
			Hint: "service doctor does not upload the agent; run any other command on that machine first",
			Next: []fault.Action{fault.OnMachine("version")},
		}
		return audit, failure
	}
	return audit, err
}

// TargetAudit is one project's audit, or why there is none.
type TargetAudit struct {
	Target Target
	Audit  api.ServiceAudit
	Issue  *fault.Error
}

// AuditServices audits every project of the enabled machines.
func (o *Origin) AuditServices(ctx context.Context, machines []Machine, wait time.Duration) ([]TargetAudit, error) {
	return everyProject(ctx, o, withoutUpload(machines), wait+doctorSlack, func(ctx context.Context, target Target, err error) TargetAudit {
		result := TargetAudit{Target: target}
		if err == nil {
			result.Audit, err = o.AuditService(ctx, target, "", wait, nil)
		}
		if err != nil {
			result.Issue = fault.AsError(err)
		}
		return result
	})
}
