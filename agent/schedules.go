package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/backuplog"
	"alicectl/agent/proc"
	"alicectl/agent/supervisor"
	"alicectl/registry"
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
	runtime, err := a.runtime(ctx, params.Selection, api.Overrides{}, watch)
	if err != nil {
		return api.BackupStatus{}, err
	}
	if params.Schedule == nil {
		err := endSchedule(ctx, runtime.Backups(), watch)
		return *runtime.BackupStatus(), err
	}
	schedule := backuplog.Schedule{BackupSchedule: *params.Schedule, SetAt: time.Now().UTC(), Path: a.toolEnviron().Get("PATH")}
	if err := a.checkSchedule(ctx, params.Selection, &schedule, watch); err != nil {
		return api.BackupStatus{}, err
	}
	kept, err := runtime.Backups().SaveSchedule(schedule)
	if err != nil {
		return api.BackupStatus{}, err
	}
	tellOfSecrets(kept, watch)
	return *runtime.BackupStatus(), nil
}

// endSchedule removes a project's schedule and the mirror of its home.
func endSchedule(ctx context.Context, log backuplog.Log, watch api.Watcher) error {
	kept, err := log.RemoveSchedule()
	tellOfSecrets(kept, watch)
	removeMirror(ctx, log, watch)
	return err
}

func tellOfSecrets(kept backuplog.KeptSecrets, watch api.Watcher) {
	if kept.Path != "" {
		watch.Important(fault.Advice{Hint: "delete that file once you have them elsewhere, or no longer need those backups"},
			"the passphrase and keys of %s are kept in %s", kept.Repository, kept.Path)
	}
}

// checkSchedule finds now what would fail at night, and makes the destination. It makes that destination's path absolute.
func (a *Agent) checkSchedule(ctx context.Context, selection api.Selection, schedule *backuplog.Schedule, watch api.Watcher) error {
	if _, err := backuplog.ParseTimetable(schedule.When); err != nil {
		return err
	}
	backup, runtime, err := a.prepareBackup(ctx, scheduledParams(selection, schedule), watch)
	if err != nil {
		return err
	}
	environ := a.scheduledEnviron(schedule)
	if schedule.Repository == nil {
		if schedule.Directory, err = a.registry.Path(schedule.Directory); err != nil {
			return err
		}
		return prepareDirectory(ctx, schedule, environ, backup.Expected)
	}
	repository, err := a.openRepository(*schedule.Repository, environ, watch)
	if err != nil {
		return err
	}
	schedule.Repository = &repository.Repository
	if err := checkRepositoryPlace(repository.Repository, backup.Expected); err != nil {
		return err
	}
	watch.Stage("opening the repository")
	if err = repository.Check(ctx); fault.CodeOf(err) == api.CodeNoRepository {
		err = initRepository(ctx, repository, runtime.Backups(), err, watch)
	}
	return err
}

func scheduledParams(selection api.Selection, schedule *backuplog.Schedule) api.BackupParams {
	packing := api.Packing{Backup: true, WithoutCredentials: schedule.WithoutCredentials, Exclude: schedule.Exclude}
	return api.BackupParams{ScanParams: api.ScanParams{Selection: selection, Machine: schedule.Machine, Packing: packing}}
}

// scheduledEnviron is the same in a login and under a service, so that a schedule cannot come to depend on a variable of the login.
func (a *Agent) scheduledEnviron(schedule *backuplog.Schedule) proc.Environ {
	return proc.Environ{"HOME=" + a.machine.UserHome, "PATH=" + schedule.Path}
}

// unregister removes a project, with its schedule and the mirror of its home.
func (a *Agent) unregister(ctx context.Context, key string, watch api.Watcher) (api.Project, error) {
	removed, err := a.registry.RemoveProject(ctx, key, watch)
	if err != nil {
		return removed, err
	}
	log := backuplog.Of(a.machine.StateDir, registry.ProjectID(removed.Home))
	if err := endSchedule(ctx, log, watch); err != nil {
		watch.Notice(fault.Advice{}, "the project's schedule of backups could not be deleted: %v", err)
	}
	return removed, nil
}

// runScheduledBackup is the supervisor's child. It reads a job, and writes its failure, or null.
func runScheduledBackup(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	var job supervisor.BackupJob
	if err := json.NewDecoder(in).Decode(&job); err != nil {
		return err
	}
	a, err := New(options)
	if err == nil {
		err = a.scheduledBackup(ctx, job)
	}
	var failure *fault.Error
	if err != nil {
		failure = fault.AsError(err)
	}
	return json.NewEncoder(out).Encode(failure)
}

func (a *Agent) scheduledBackup(ctx context.Context, job supervisor.BackupJob) error {
	runtime, err := a.runtime(ctx, job.Selection, api.Overrides{}, nil)
	if err != nil {
		return err
	}
	schedule, err := runtime.Backups().Schedule()
	if schedule == nil {
		return err
	}
	operation := api.Operation{ID: strings.ToLower(rand.Text()[:16]), Actor: "supervisor"}
	return a.recorded(ctx, operation, a.subject(ctx, job.Selection, "scheduled backup"), nil, func() (string, error) {
		params, environ := scheduledParams(job.Selection, schedule), a.scheduledEnviron(schedule)
		var done api.RepositoryBackup
		var err error
		if schedule.Repository == nil {
			done.Scan, err = a.backUpToDirectory(ctx, params, schedule, environ, job.Check)
		} else {
			request := api.RepositoryBackupParams{BackupParams: params, Repository: *schedule.Repository, Keep: schedule.Keep}
			done, err = a.storeSnapshot(ctx, snapshotJob{RepositoryBackupParams: request, environ: environ, scheduled: true, check: job.Check}, nil)
		}
		if missed := done.Scan.Missed; err == nil && missed.Count > 0 {
			err = fault.Errorf(api.CodeIncomplete, "the backup is incomplete: it lacks %d of the home's paths, such as %s (%s)",
				missed.Count, missed.Paths[0].Path, missed.Paths[0].Note)
		}
		return "backed up to " + schedule.Destination(), err
	})
}
