package transfer

import (
	"context"
	"regexp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/registry/dated"
)

// Repository is a restic repository as the user has named it. restic runs on the project's machine, and a path is that machine's.
type Repository struct {
	api.Repository
	// Ask, if set, is called only if there is no Passphrase, and the machine has none for that location either.
	Ask Passphrase
}

// check refuses rclone's options in a location. They are often keys, which would be shown, recorded and put on rclone's command line.
func (r Repository) check() error {
	if regexp.MustCompile(`^rclone::?[^:/]*,`).MatchString(r.Location) {
		return fault.Errorf(fault.CodeUsage, "the repository's location has options for rclone, which cannot be kept secret there").
			WithHint("put them in rclone's own configuration, or as RCLONE_ variables in the file of --repo-env")
	}
	return nil
}

// Stored is a backup to be read: a File on this machine, or a snapshot in a Repository.
type Stored struct {
	File string
	Key  Decryption

	Repository *Repository
	// Snapshot and Project are as ID and Project in api.SnapshotChoice.
	Snapshot, Project string
}

func (s Stored) choice(repository api.Repository) api.SnapshotChoice {
	return api.SnapshotChoice{Repository: repository, ID: s.Snapshot, Project: s.Project}
}

func withRepository[R any](ctx context.Context, o *origin.Origin, on origin.Machine, r Repository, call func(api.Repository) (R, error),
) (result R, err error) {
	if err := r.check(); err != nil {
		return result, err
	}
	if r.IsPath() {
		if r.Location, err = o.Path(on, r.Location); err != nil {
			return result, err
		}
	}
	if result, err = call(r.Repository); fault.CodeOf(err) != api.CodeNoPassphrase || r.Ask == nil {
		return result, err
	}
	if r.Passphrase, err = r.Ask.get(ctx); err != nil {
		return result, err
	}
	return call(r.Repository)
}

// BackUpToRepository stores a snapshot, and ignores the request's Output and Encryption.
// It fails with a Snapshot in its result if that is incomplete, or if the project has not started again.
func BackUpToRepository(ctx context.Context, o *origin.Origin, request BackupRequest, to Repository, watch api.Watcher) (api.RepositoryBackup, error) {
	machine := request.From.Machine
	done, err := withRepository(ctx, o, machine, to, func(r api.Repository) (api.RepositoryBackup, error) {
		params := api.RepositoryBackupParams{BackupParams: request.params(o), Repository: r, Keep: request.Keep}
		return startStream(ctx, o, machine, api.MethodBackupToRepository, params, watch).finish(false)
	})
	if err != nil && request.StopSource {
		err = explainStop(ctx, o, request.From, request.From.Selection.Project, err)
	}
	if err != nil {
		return api.RepositoryBackup{}, err
	}
	for _, warning := range backupWarnings(done.Scan) {
		watch.Notice(fault.Advice{}, "%s", warning)
	}
	return done, backupFailure(done.BackedUp, "snapshot "+done.Snapshot)
}

// VerifySnapshot has a machine check a snapshot as a restore would. It writes nothing.
func VerifySnapshot(ctx context.Context, o *origin.Origin, on origin.Machine, stored Stored, watch api.Watcher) (api.Contents, error) {
	return withRepository(ctx, o, on, *stored.Repository, func(r api.Repository) (api.Contents, error) {
		return startStream(ctx, o, on, api.MethodVerifySnapshot, stored.choice(r), watch).finish(false)
	})
}

// ListBackups lists the target's backups or, given a repository, those of all projects in that.
func ListBackups(ctx context.Context, o *origin.Origin, target origin.Target, in *Repository, watch api.Watcher) (api.BackupList, error) {
	ask := func(repository *api.Repository) (api.BackupList, error) {
		params := api.ListBackupsParams{Selection: target.Selection, Repository: repository}
		return origin.Ask(ctx, o, target.Machine, api.MethodListBackups, params, 0, watch)
	}
	if in != nil {
		return withRepository(ctx, o, target.Machine, *in, func(r api.Repository) (api.BackupList, error) { return ask(&r) })
	}
	list, err := ask(nil)
	dated.MarkMissing(list.Backups)
	return list, err
}

// ScheduleRequest asks for a project's supervisor to back it up, to a Repository or else to Output, a directory of its machine.
type ScheduleRequest struct {
	BackupRequest
	// When is "" for no schedule.
	When       string
	Repository *Repository
}

// SetSchedule replaces the project's schedule.
func SetSchedule(ctx context.Context, o *origin.Origin, request ScheduleRequest, id origin.OperationID, watch api.Watcher) (_ api.BackupStatus, err error) {
	machine := request.From.Machine
	set := func(schedule *api.BackupSchedule) (api.BackupStatus, error) {
		params := api.SetBackupScheduleParams{Selection: request.From.Selection, Schedule: schedule}
		return origin.Change(ctx, o, machine, api.MethodSetBackupSchedule, params, scanLimit, id, watch)
	}
	schedule := api.BackupSchedule{
		When: request.When, Keep: request.Keep, Exclude: request.Exclude, WithoutCredentials: request.WithoutCredentials, Machine: machine.Key,
	}
	switch {
	case request.When == "":
		return set(nil)
	case request.Repository != nil:
		return withRepository(ctx, o, machine, *request.Repository, func(r api.Repository) (api.BackupStatus, error) {
			if schedule.Repository != nil {
				id = id.Step("passphrase") // the journal would answer the first id with the refusal
			}
			schedule.Repository = &r
			return set(&schedule)
		})
	}
	if err := request.Encryption.Check(ctx); err != nil {
		return api.BackupStatus{}, err
	}
	if schedule.Directory, err = o.Path(machine, request.Output); err != nil {
		return api.BackupStatus{}, err
	}
	schedule.Recipients = request.Encryption.Recipients
	return set(&schedule)
}

// PutBack checks a backup of a stopped project, and says what it would change. Given that answer as reviewed, it makes the change.
func PutBack(ctx context.Context, o *origin.Origin, target origin.Target, from Stored, reviewed *api.Replacement, watch api.Watcher,
) (done api.Replacement, err error) {
	params := api.ReplaceParams{Selection: target.Selection, Operation: NewAttempt(o)}
	if reviewed != nil {
		params.Reviewed, from.Snapshot = reviewed.Digest, reviewed.Snapshot
	}
	if from.Repository == nil {
		return sendBackup(ctx, o, from.File, from.Key, target.Machine, api.MethodReplace, params, watch)
	}
	return withRepository(ctx, o, target.Machine, *from.Repository, func(r api.Repository) (api.Replacement, error) {
		params.Snapshot = new(from.choice(r))
		return startStream(ctx, o, target.Machine, api.MethodReplace, params, watch).finish(false)
	})
}
