package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/lifecycle"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/agent/service/audit"
	"alicectl/agent/supervisor"
)

func (a *Agent) serveServices() {
	api.Handle(&a.server, api.MethodPrintService, a.printService)
	api.Handle(&a.server, api.MethodAuditService, a.auditService)
	api.Handle(&a.server, api.MethodPlanInstall, a.planInstall)
	api.Handle(&a.server, api.MethodPlanUninstall, a.planUninstall)
	subject := func(action string) func(context.Context, api.ServiceParams) api.Subject {
		return func(ctx context.Context, p api.ServiceParams) api.Subject { return a.subject(ctx, p.Selection, action) }
	}
	outcome := func(changed api.ServiceChanged) string { return changed.Outcome }
	handleChange(a, api.MethodInstallService, a.installService, subject("service install"), outcome)
	handleChange(a, api.MethodUninstallService, a.uninstallService, subject("service uninstall"), outcome)
}

func (a *Agent) planUninstall(ctx context.Context, params api.ServiceParams, watch api.Watcher) (api.ServicePlan, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.ServicePlan{}, err
	}
	return runtime.PlanUninstall(ctx)
}

func (a *Agent) uninstallService(ctx context.Context, params api.ServiceParams, watch api.Watcher) (api.ServiceChanged, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.ServiceChanged{}, err
	}
	return noticingLastSupervisor(ctx, a, runtime, watch, func() (api.ServiceChanged, error) { return runtime.UninstallService(ctx, params.Idle) })
}

// installable is the selected project and its service, which for an install is always this account's own.
func (a *Agent) installable(ctx context.Context, params api.ServiceParams, watch api.Watcher) (*lifecycle.Runtime, service.Spec, error) {
	launch, err := a.resolve(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return nil, service.Spec{}, err
	}
	spec, err := a.serviceSpec(ctx, launch, api.ServiceParams{Port: params.Port, Log: params.Log, Detached: params.Detached})
	return a.machine.Runtime(ctx, launch, watch), spec, err
}

func (a *Agent) planInstall(ctx context.Context, params api.ServiceParams, watch api.Watcher) (api.ServicePlan, error) {
	runtime, spec, err := a.installable(ctx, params, watch)
	if err != nil {
		return api.ServicePlan{}, err
	}
	return runtime.PlanInstall(ctx, spec)
}

func (a *Agent) installService(ctx context.Context, params api.ServiceParams, watch api.Watcher) (api.ServiceChanged, error) {
	runtime, spec, err := a.installable(ctx, params, watch)
	if err != nil {
		return api.ServiceChanged{}, err
	}
	started, err := runtime.InstallService(ctx, spec, params)
	if err != nil {
		return api.ServiceChanged{}, err
	}
	found := audit.Project(ctx, a.machine.Host(), a.auditSubject(runtime, runtime.Examine(ctx, 0)), "")
	return api.ServiceChanged{Outcome: "installed", Service: spec.Service, Runtime: &started, Audit: &found}, nil
}

func (a *Agent) auditService(ctx context.Context, params api.ServiceAuditParams, watch api.Watcher) (api.ServiceAudit, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err == nil && params.Path != "" {
		params.Path, err = a.registry.Path(params.Path)
	}
	if err != nil {
		return api.ServiceAudit{}, err
	}
	return audit.Project(ctx, a.machine.Host(), a.auditSubject(runtime, runtime.Examine(ctx, params.Wait)), params.Path), ctx.Err()
}

func (a *Agent) survivalCheck(ctx context.Context, runtime *lifecycle.Runtime, evidence lifecycle.Evidence) api.Check {
	return audit.Summary(ctx, a.machine.Host(), a.auditSubject(runtime, evidence))
}

func (a *Agent) auditSubject(runtime *lifecycle.Runtime, evidence lifecycle.Evidence) audit.Subject {
	return audit.Subject{
		ID: evidence.Launch.ID, Key: evidence.Launch.Key.Value, Home: evidence.Home.Dir, Socket: evidence.Socket, Status: evidence.Status,
		Supervision: runtime.Supervision,
		// The start is checked in the service's environment, since this shell's may hide what that lacks.
		CheckStart: func(ctx context.Context, d service.Definition) error {
			environ := append(proc.Environ{"HOME=" + a.machine.UserHome, "PATH=" + systemPath}, d.Environ...)
			project, err := supervisor.OpenProject(Options{Environ: environ, Executable: d.Program, Build: a.machine.Build})
			if err != nil {
				return err
			}
			runtime, err := project.Runtime(ctx, nil)
			if err != nil {
				return err
			}
			return runtime.CheckStart(ctx, evidence.Observation)
		},
	}
}
