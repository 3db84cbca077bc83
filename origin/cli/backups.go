package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/probe/format"
	"alicectl/probe/health"
)

func (a *app) backupsCommand() *ffcli.Command {
	var flags repositoryFlags
	return a.define(spec{
		name: "backups", summary: "List a project's backups, or the snapshots in a repository",
		details: `List the files and snapshots that a project's machine knows of, with its schedule.
With --repo, list the snapshots of every project in that repository, or of
--project; the machine needs no project for that.`,
		examples: []string{"project backups", "project backups --machine box --repo /mnt/backups/alice --passphrase-file pass.txt"},
		flags:    a.flagSet().selectors().json().repository(&flags, "list"),
		run: func(ctx context.Context, _ []string) error {
			repository, err := a.repository(ctx, flags, false)
			switch {
			case err != nil:
			case repository != nil:
				_, err = a.resolveMachine(ctx)
			case flags.passphraseFile != "":
				err = a.usage("--passphrase-file needs --repo")
			default:
				_, err = a.resolve(ctx)
			}
			if err != nil {
				return err
			}
			return a.listBackups(ctx, repository)
		},
	})
}

func (a *app) listBackups(ctx context.Context, repository *transfer.Repository) error {
	list, err := transfer.ListBackups(ctx, a.origin, a.target, repository, a.watch)
	if err != nil {
		return err
	}
	if key := a.flags.project; repository != nil && key != "" {
		list.Backups = slices.DeleteFunc(list.Backups, func(backup api.BackupRecord) bool { return backup.Project != key })
	}
	if a.flags.json {
		return emit(a, struct {
			Status  *api.BackupStatus  `json:"status,omitempty"`
			Backups []api.BackupRecord `json:"backups"`
			about
		}{list.Status, list.Backups, a.about(list.Project)})
	}
	if list.Status != nil {
		a.showSchedule(*list.Status)
		a.printf("")
	}
	if len(list.Backups) == 0 {
		a.printf("There are no backups.")
		return nil
	}
	rows := [][]string{{"MADE", "PROJECT", "SNAPSHOT", "STATE", "HOLDS", "HOST", "WHERE"}}
	for _, backup := range list.Backups {
		holds := "-"
		if backup.Files > 0 {
			holds = format.Files(backup.Files, backup.Bytes)
		}
		rows = append(rows, []string{
			format.Time(backup.CreatedAt.Local()), cmp.Or(backup.Project, list.Project), cmp.Or(backup.Snapshot, "-"),
			backup.State(), holds, backup.Host, backup.Location,
		})
	}
	a.table(rows)
	return nil
}

func (a *app) showSchedule(status api.BackupStatus) {
	a.field("Last backup", health.Backup{BackupStatus: status, Known: true}.Text(time.Local))
	schedule := status.Schedule
	if schedule == nil {
		a.field("Schedule", "off")
		return
	}
	a.field("Schedule", schedule.When)
	a.field("Destination", schedule.Destination())
	a.field("Keeps", schedule.Keep.String())
	if !status.CheckedAt.IsZero() {
		a.field("Last read back", format.Time(status.CheckedAt.Local()))
	}
}

func (a *app) scheduleBackups(ctx context.Context, operation op.ScheduleBackups) error {
	status, err := perform(ctx, a, operation)
	switch {
	case err != nil:
		return err
	case a.flags.json:
		return emit(a, struct {
			Status api.BackupStatus `json:"status"`
			about
		}{status, a.aboutChange(a.target.Selection.Project)})
	}
	a.showSchedule(status)
	return nil
}

type snapshotJSON struct {
	Repository string `json:"repository"`
	Snapshot   string `json:"snapshot"`
	AddedBytes int64  `json:"addedBytes"`
	backupDetails
}

// backUpToRepository describes a snapshot that was stored even if the backup has failed.
func (a *app) backUpToRepository(ctx context.Context, operation op.BackupToRepository) error {
	done, failure := perform(ctx, a, operation)
	switch {
	case done.Snapshot == "":
		return failure
	case a.flags.json:
		return emitOutcome(a, snapshotJSON{done.Repository, done.Snapshot, done.AddedBytes, a.backupDetails(done.BackedUp, done.Deleted)}, failure)
	}
	a.showBackup(done.BackedUp, "Snapshot", done.Snapshot+" in "+done.Repository+" ("+format.Size(done.AddedBytes)+" new)", done.Deleted)
	return failure
}

// putBack shows its plan on standard error, since that belongs to the question.
func (a *app) putBack(ctx context.Context, from transfer.Stored) error {
	operation := op.PutBack{From: from}
	plan, err := operation.Plan(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	operation.Reviewed = plan.Replacement
	if a.showsPlan() {
		a.showReplacement(*plan.Replacement)
	}
	done, err := performPlanned(ctx, a, operation, plan)
	if err != nil {
		return err
	}
	result := a.about(done.Project, fault.OnProject("up"))
	if a.flags.json {
		return emit(a, struct {
			Replacement api.Replacement `json:"replacement"`
			about
		}{done, result})
	}
	a.printf("Put project %s of %s back to %s.", done.Project, a.target.Machine.Name(), done.Contents.CreatedAt)
	a.field("The old home", done.KeptAt+" (retired; delete it when you no longer need it)")
	a.field("Start it", result.NextActions[0])
	a.showLinks("Now inside the home, and no longer at the place that is named:", done.Contents.Brought)
	return nil
}

func (a *app) showReplacement(plan api.Replacement) {
	a.errf("%s is replaced by the backup of %s (%s), and is kept beside it.",
		plan.Home, plan.Contents.CreatedAt, format.Files(plan.Contents.Files, plan.Contents.Bytes))
	a.errf("Its role stays %s, and its mode does not rise above %s.", plan.Role, plan.Mode)
	list := func(title string, lines []string) {
		if len(lines) > 0 {
			a.errf("%s", title)
		}
		for _, line := range lines {
			a.errf("  %s", line)
		}
	}
	list("These stay as they are now:", plan.Kept)
	list("These cannot be read, and go back to the backup, without the trades or runs since:", plan.Rewound)
	list("Accounts and guards change:", plan.Changes)
	if len(plan.Changes) == 0 {
		a.errf("No account or guard changes.")
	}
}
