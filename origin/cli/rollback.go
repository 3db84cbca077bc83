package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin/op"
	"alicectl/probe/format"
)

// shownFiles is how many of the files that a rollback would rewind are named. --json has more.
const shownFiles = 20

func (a *app) rollbackCommand() *ffcli.Command {
	var rollback op.Rollback
	var onlyPlan bool
	return a.define(spec{
		name: "rollback", summary: "Take a project back to the release before its last update",
		details: `If no migration has run since the update, only the release goes back. Otherwise the data must go back to the
update's snapshot too: the command shows what that would change, and asks. Trade ledgers, schedule markers, logins, the role
and the mode stay as they are now, and every file that is replaced is kept aside.`,
		examples: []string{"rollback", "rollback box/lab --plan", "rollback --with-data"},
		flags: a.flagSet().selectors().yes().idle().operation().json().
			toggle(&onlyPlan, "plan", "only say what would be done").
			toggle(&rollback.WithData, "with-data", "take the data back even if no migration has run").
			toggle(&rollback.Abandon, "abandon", "give up an unfinished update or rollback whose snapshot is damaged, and keep the data as it is"),
		run: func(ctx context.Context, _ []string) error {
			if rollback.Abandon && rollback.WithData {
				return a.usage("--abandon does not go with --with-data")
			}
			return a.onTarget(ctx, func() error { return a.rollBack(ctx, rollback, onlyPlan) })
		},
	})
}

func (a *app) rollBack(ctx context.Context, rollback op.Rollback, onlyPlan bool) error {
	if err := a.warnIfUnusedDefault(ctx, "rollback"); err != nil {
		return err
	}
	plan, err := rollback.Plan(ctx, a.origin, a.request())
	if err != nil {
		return err
	}
	if onlyPlan && a.flags.json {
		return emit(a, struct {
			Plan *api.RollbackPlan `json:"plan"`
			about
		}{plan.Rollback, a.about(a.target.Selection.Project)})
	}
	for _, line := range rollbackLines(*plan.Rollback) {
		if onlyPlan {
			a.printf("%s", line)
		} else if a.showsPlan() {
			a.errf("%s", line)
		}
	}
	if onlyPlan {
		return nil
	}
	rollback.Agreed = plan.Rollback
	moved, err := performPlanned(ctx, a, rollback, plan)
	if err != nil {
		return err
	}
	return a.reportMoved(moved)
}

func rollbackLines(plan api.RollbackPlan) []string {
	if plan.Abandons != "" {
		return []string{
			"The data cannot go back: " + plan.Abandons + ".",
			"It stays as it is, perhaps half migrated or half restored, and the project stays stopped on " + plan.To.Version + ".",
			"You can then replace it with a backup, by project restore --replace, or start it.",
		}
	}
	lines := []string{op.RollbackText(plan)}
	rewind := plan.Rewind
	if rewind == nil {
		return append(lines, "No migration has run since the update, so the data stays as it is.")
	}
	if len(plan.Migrations) > 0 {
		lines = append(lines, "These migrations have run since the update: "+strings.Join(plan.Migrations, ", "))
	}
	lines = append(lines, fmt.Sprintf("The data goes back to %s, which undoes changes to %s:",
		rewind.TakenAt.Local().Format(time.DateTime), format.Count(rewind.Files.Count, "file")))
	shown := rewind.Files.Paths[:min(len(rewind.Files.Paths), shownFiles)]
	for _, file := range shown {
		lines = append(lines, fmt.Sprintf("  %-7s %s", file.Note, file.Path))
	}
	if more := rewind.Files.Count - len(shown); more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if len(rewind.Accounts) == 0 {
		lines = append(lines, "No account or guard changes.")
	} else {
		lines = append(lines, "Accounts and guards change:")
	}
	for _, change := range rewind.Accounts {
		lines = append(lines, "  "+change)
	}
	return append(lines, fmt.Sprintf("Trade ledgers, schedule markers, logins, the role and the mode (%s) stay as they are now.", rewind.Mode))
}
