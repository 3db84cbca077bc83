package agent

import (
	"context"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/doctor"
	"alicectl/agent/lifecycle"
	"alicectl/agent/logs"
)

func (a *Agent) serveDiagnosis() {
	api.Handle(&a.server, api.MethodLogs, a.readLogs)
	api.Handle(&a.server, api.MethodFollowLogs, a.followLogs)
	api.Handle(&a.server, api.MethodDoctor, a.doctor)
}

// logHome refuses a home that has gone missing, unless a log is left in it that may say why.
func (a *Agent) logHome(ctx context.Context, selection api.Selection, watch api.Watcher) (string, *lifecycle.Runtime, error) {
	runtime, err := a.runtime(ctx, selection, api.Overrides{}, watch)
	if err != nil {
		return "", nil, err
	}
	home, err := runtime.Home()
	if fault.CodeOf(err) == fault.CodeHomeMissing {
		if files, _ := logs.Files(home.Dir); len(files) > 0 {
			err = nil
		}
	}
	return home.Dir, runtime, err
}

func (a *Agent) readLogs(ctx context.Context, params api.LogsParams, watch api.Watcher) (api.Logs, error) {
	home, runtime, err := a.logHome(ctx, params.Selection, watch)
	if err != nil {
		return api.Logs{}, err
	}
	return logs.Read(ctx, home, params.Query, runtime.Secrets())
}

func (a *Agent) followLogs(ctx context.Context, params api.FollowParams, watch api.Watcher) (api.None, error) {
	home, runtime, err := a.logHome(ctx, params.Selection, watch)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, logs.Follow(ctx, home, params.Query, runtime.Secrets, params.Cursor, func(batch api.LogBatch) {
		watch.Send(api.Event{Kind: api.EventLog, Log: &batch})
	})
}

func (a *Agent) doctor(ctx context.Context, params api.DoctorParams, watch api.Watcher) (api.Diagnosis, error) {
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.Diagnosis{}, err
	}
	evidence := runtime.Examine(ctx, params.Wait)
	_, listing := a.registry.Projects(ctx)
	checks := doctor.Examine(ctx, doctor.Project{Evidence: evidence, ConfigPath: a.registry.ConfigPath(), ConfigErr: listing})
	checks = append(checks, a.survivalCheck(ctx, runtime, evidence))
	sharing := a.checkSharing(ctx)
	checks = append(checks, sharing.Readable)
	if params.HoldsDefault {
		checks = append(checks, sharing.Default)
	}
	return api.Diagnosis{Status: evidence.Status, Checks: checks}, ctx.Err()
}
