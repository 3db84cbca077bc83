package op

import (
	"context"
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/transfer"
)

// BackupToRepository stores the target project's home as a snapshot in a restic repository.
type BackupToRepository struct {
	Backup
	Repository transfer.Repository
}

// Run implements Operation.
func (b BackupToRepository) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.RepositoryBackup], error) {
	b.Params.From, b.Params.Idle = r.Target, r.Idle
	done, err := transfer.BackUpToRepository(ctx, o, b.Params, b.Repository, r.Watch)
	return Result[api.RepositoryBackup]{Value: done, Outcome: "backed up as snapshot " + done.Snapshot}, err
}

// Rollout is as for Backup.
func (b BackupToRepository) Rollout(readings []origin.Reading) *Rollout {
	return backupRollout(b, readings)
}

// ScheduleBackups sets the target project's schedule, or turns it off.
type ScheduleBackups struct {
	Backup
	// When and Repository are as in transfer.ScheduleRequest.
	When       string
	Repository *transfer.Repository
}

// Describe implements Operation.
func (ScheduleBackups) Describe() Description {
	return Description{Command: "project backup --schedule", Verb: "Schedule backups of", Doing: "Scheduling backups of"}
}

// Run implements Operation.
func (s ScheduleBackups) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.BackupStatus], error) {
	s.Params.From = r.Target
	request := transfer.ScheduleRequest{BackupRequest: s.Params, When: s.When, Repository: s.Repository}
	status, err := transfer.SetSchedule(ctx, o, request, r.ID, r.Watch)
	result := Result[api.BackupStatus]{Value: status, Outcome: "scheduled"}
	if s.When == "" {
		result.Outcome = "not scheduled"
	}
	if status.Idle != "" {
		result.Outcome += ", but " + status.Idle
		r.Watch.Notice(fault.Advice{Hint: "a project's supervisor runs its schedule; service install gives it one, and up starts it"},
			"no backup of %s will be made for now, because %s", targetName(r.Target), status.Idle)
	}
	return result, err
}

// Rollout is as for Backup.
func (s ScheduleBackups) Rollout(readings []origin.Reading) *Rollout {
	return backupRollout(s, readings)
}

// PutBack replaces the home of the target project, which is stopped, with one of its own backups.
type PutBack struct {
	From transfer.Stored
	// Reviewed is the plan that the user agreed to. If it is nil, Run makes one.
	Reviewed *api.Replacement
}

// Describe implements Operation.
func (PutBack) Describe() Description {
	return Description{Command: "project restore --replace", Verb: "Put back", Doing: "Putting back"}
}

// Plan implements Operation.
func (p PutBack) Plan(ctx context.Context, o *origin.Origin, r Request) (Plan, error) {
	plan, err := transfer.PutBack(ctx, o, r.Target, p.From, nil, r.Watch)
	for _, warning := range transfer.ContentWarnings(plan.Contents) {
		r.Watch.Notice(fault.Advice{}, "%s", warning)
	}
	question := fmt.Sprintf("Put %s/%s back to %s?", r.Target.Machine.Selector(), plan.Project, plan.Contents.CreatedAt)
	return Plan{Question: question, Replacement: &plan}, err
}

// Run implements Operation.
func (p PutBack) Run(ctx context.Context, o *origin.Origin, r Request) (Result[api.Replacement], error) {
	if p.Reviewed == nil {
		plan, err := p.Plan(ctx, o, r)
		if err != nil {
			return Result[api.Replacement]{}, err
		}
		p.Reviewed = plan.Replacement
	}
	done, err := transfer.PutBack(ctx, o, r.Target, p.From, p.Reviewed, r.Watch)
	if err == nil && len(done.Rewound) > 0 {
		r.Watch.Important(fault.Advice{Hint: "compare the ledgers with the broker, and look over the Issues, before you start it"},
			"these could not be read, and are now as in the backup: %s", strings.Join(done.Rewound, ", "))
	}
	return Result[api.Replacement]{Value: done, Outcome: "put back"}, err
}
