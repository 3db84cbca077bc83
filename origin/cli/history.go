package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/peterbourgon/ff/v3/ffcli"

	"alicectl/agent/api"
	"alicectl/origin"
)

func (a *app) historyCommand() *ffcli.Command {
	var params api.HistoryParams
	return a.define(spec{
		name: "history", summary: "Show who changed what, and when a project crashed or stopped trading",
		details: `Show the changes made on a machine, from any origin: the Default's machine,
--machine, or all. --project or --home keeps those of one project.

Crashes, trading outages and changes of mode or version are listed among them.`,
		examples: []string{"history", "history --since 12h", "history --machine box --project lab --limit 100", "history --all --json"},
		flags: a.flagSet().selectors().all().json().
			number(&params.Limit, "limit", api.MaxHistoryLimit, "show this `NUMBER` of the newest entries of each machine (default 20, or all with --since)").
			since(&params.Since, "entries").
			text(&params.OperationID, "operation-id", "show only the change with this `ID`"),
		run: func(ctx context.Context, _ []string) error {
			histories, err := a.histories(ctx, params)
			if err != nil {
				return err
			}
			return a.drawHistories(histories)
		},
	})
}

func (a *app) histories(ctx context.Context, params api.HistoryParams) ([]origin.MachineHistory, error) {
	if a.flags.all {
		machines, err := a.fleet(ctx)
		if err != nil {
			return nil, err
		}
		return a.origin.Histories(ctx, machines, params)
	}
	target, err := a.resolve(ctx)
	if err != nil {
		return nil, err
	}
	if selectors := a.flags.selectors(); selectors.Project != "" || selectors.Home != "" {
		params.Selection = &target.Selection
	}
	changes, err := a.origin.History(ctx, target.Machine, params, a.watch)
	return []origin.MachineHistory{{Machine: target.Machine, Changes: changes}}, err
}

func (a *app) drawHistories(histories []origin.MachineHistory) error {
	type entry struct {
		Machine string `json:"machine"`
		api.HistoryEntry
		label string
	}
	entries := []entry{}
	for _, history := range histories {
		if issue := history.Issue; issue != nil {
			a.warn(a.describe(history.Machine.Selector()+": "+issue.Message, issue.Advice, origin.Target{Machine: history.Machine}))
		}
		for _, change := range history.Changes {
			entries = append(entries, entry{Machine: history.Machine.Key, HistoryEntry: change, label: history.Machine.Selector()})
		}
	}
	if len(histories) > 1 {
		slices.SortStableFunc(entries, func(a, b entry) int { return a.AcceptedAt.Compare(b.AcceptedAt) })
	}
	if a.flags.json {
		return emit(a, struct {
			Changes []entry `json:"changes"`
		}{entries})
	}
	if len(entries) == 0 {
		a.printf("No such change is on record.")
		return nil
	}
	rows := [][]string{{"WHEN", "WHO", "WHERE", "WHAT", "OPERATION", "RESULT"}}
	for _, e := range entries {
		where, result := e.label, cmp.Or(e.Outcome, string(e.State))
		if e.Project != "" {
			where += "/" + e.Project
		}
		if e.Error != nil {
			result += ": " + e.Error.Message
		}
		who, operation := e.Actor, e.OperationID
		if e.Event != "" {
			who, operation = "-", "-"
		}
		if !e.Earliest.IsZero() {
			result += " (no exact time: " + api.TimeSpanText(e.Earliest, e.AcceptedAt, time.Local) + ")"
		}
		rows = append(rows, []string{e.AcceptedAt.Local().Format(time.DateTime), who, where, e.Action, operation, result})
	}
	a.table(rows)
	for _, e := range entries {
		if len(e.Log) > 0 {
			a.printf("")
			a.printf("The log of %s/%s before %s:", e.label, e.Project, e.AcceptedAt.Local().Format(time.DateTime))
		}
		for _, line := range e.Log {
			a.printf("  %s", line)
		}
	}
	return nil
}
