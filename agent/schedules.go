package agent

import (
	"context"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/backuplog"
)

func (a *Agent) serveSchedules() {
	api.Handle(&a.server, api.MethodBackupSchedule, a.backupSchedule)
	handleChange(a, api.MethodSetBackupSchedule, a.setBackupSchedule,
		func(ctx context.Context, params api.SetBackupScheduleParams) api.Subject {
			return a.subject(ctx, params.Selection, "project backup --schedule")
		},
		func(status api.BackupStatus) string {
			if status.Schedule == nil {
				return "off"
			}
			return status.Schedule.When + ", to " + status.Schedule.Destination()
		})
}

func (a *Agent) backupSchedule(ctx context.Context, params api.BackupScheduleParams, watch api.Watcher) (*api.BackupSchedule, error) {
	launch, err := a.resolve(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return nil, err
	}
	schedule, err := backuplog.Of(a.machine.StateDir, launch.ID).Schedule()
	switch {
	case schedule == nil:
		return nil, err
	case params.WithSecrets:
		return &schedule.BackupSchedule, nil
	default:
		return new(schedule.WithoutSecrets()), nil
	}
}

func (a *Agent) setBackupSchedule(ctx context.Context, params api.SetBackupScheduleParams, watch api.Watcher) (api.BackupStatus, error) {
	launch, err := a.resolve(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.BackupStatus{}, err
	}
	log := backuplog.Of(a.machine.StateDir, launch.ID)
	if params.Schedule == nil {
		err = log.RemoveSchedule()
	} else if _, err = backuplog.ParseTimetable(params.Schedule.When); err == nil {
		err = log.SaveSchedule(backuplog.Schedule{BackupSchedule: *params.Schedule, SetAt: time.Now().UTC()})
	}
	return log.Status(time.Now()), err
}
