package transfer

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin"
)

// scheduleLimit is how long a machine may take to try a schedule's destination.
const scheduleLimit = 5 * time.Minute

// runnableInSchedule lists what in a schedule could have restic run a program, or use the machine's own logins.
func runnableInSchedule(schedule api.BackupSchedule) (found []api.Runnable) {
	repository := schedule.Repository
	if repository == nil {
		return nil
	}
	if !repository.IsPath() && !regexp.MustCompile(`^(s3|b2|azure|gs|swift|rest):`).MatchString(repository.Location) {
		found = append(found, api.Runnable{Kind: api.ProjectSetting, Name: "the backup schedule's repository", Value: repository.String()})
	}
	storageKey := regexp.MustCompile(`^(AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|DEFAULT_REGION|REGION)|B2_ACCOUNT_(ID|KEY)|` +
		`AZURE_ACCOUNT_(NAME|KEY|SAS)|GOOGLE_(PROJECT_ID|ACCESS_TOKEN)|RESTIC_REST_(USERNAME|PASSWORD)|(OS|ST)_[A-Z_]+)$`)
	for _, variable := range repository.Env {
		if name, _, _ := strings.Cut(variable, "="); !storageKey.MatchString(name) {
			found = append(found, api.Runnable{Kind: api.ProjectSetting, Name: "the backup schedule's " + name})
		}
	}
	return found
}

// addSchedule plans the carrying of the source's schedule of backups, or warns that it stays.
func (p *Plan) addSchedule(schedule *api.BackupSchedule, unreadable error) {
	var why string
	switch {
	case unreadable != nil:
		why = unreadable.Error()
	case schedule == nil:
		return
	case !p.request.Start:
		why = "only --start carries it"
	case schedule.Repository != nil && p.request.WithoutCredentials:
		why = "it holds the repository's secrets"
	default:
		runs := runnableInSchedule(*schedule)
		p.Runnable = slices.Concat(p.Runnable, runs)
		if len(runs) == 0 || !p.SwitchedOff {
			p.schedule, p.Schedule = schedule, new(schedule.WithoutSecrets())
			return
		}
		why = "it can run programs, and the source is not trusted"
	}
	warning := fmt.Sprintf("the schedule of backups stays behind (%s); set one there with project backup --schedule", why)
	p.warnings, p.Notes = append(p.warnings, warning), append(p.Notes, warning)
}

// CarrySchedule gives the new project the schedule of backups that is in the plan, if any.
func CarrySchedule(ctx context.Context, o *origin.Origin, done Result, watch api.Watcher) error {
	if done.Plan.schedule == nil {
		return nil
	}
	to, schedule := done.Plan.request.To, *done.Plan.schedule
	schedule.Machine = to.Key
	params := api.SetBackupScheduleParams{Selection: done.Project.Selection(), Schedule: &schedule}
	if _, err := origin.Change(ctx, o, to, api.MethodSetBackupSchedule, params, scheduleLimit, origin.NewOperationID(), watch); err != nil {
		failure := fault.Wrap(err, "the project has moved, but its backups to %s are not scheduled there", schedule.Destination())
		failure.Next = []fault.Action{done.Plan.Command()}
		return failure
	}
	return nil
}
