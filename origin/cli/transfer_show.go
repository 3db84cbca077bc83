package cli

import (
	"fmt"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin/transfer"
	"alicectl/probe/format"
)

func (a *app) showPlan(request transfer.Request, plan transfer.Plan) {
	a.field("From", fmt.Sprintf("%s (%s)", request.From.Name(), plan.Source.Home))
	a.field("To", fmt.Sprintf("%s/%s (%s)", request.To.Selector(), plan.Destination.Key, plan.Destination.Home))
	a.field("Travels", format.Files(plan.Portable.Files, plan.Portable.Bytes))
	if there := transfer.ThereAlready(plan); there != "" {
		a.field("There already", there)
	}
	a.field("Credentials", transfer.Credentials(plan))
	a.field("The copy keeps", transfer.Inherited(plan))
	a.field("Settings", strings.Join(plan.Settings, ", "))
	a.field("Replaces", transfer.Replaces(plan))
	a.field("Source", transfer.SourceFate(plan))
	a.field("Running", transfer.Downtime(plan))
	a.field("Afterwards", transfer.Afterwards(plan))
	a.showRunnable(plan)
	a.showExcluded("Stays behind:", plan.Excluded)
	for _, group := range plan.Excluded {
		for _, name := range group.Paths {
			a.printf("Stays (%s): %s", group.Reason, name)
		}
	}
	for _, issue := range plan.ScheduledIssues {
		a.printf("%s", transfer.IssueFate(issue, request.OwnerPolicy))
	}
	for _, note := range plan.Notes {
		if !slices.ContainsFunc(plan.MissingPacks, func(missing transfer.MissingPack) bool { return missing.String() == note }) {
			a.printf("Note: %s.", note)
		}
	}
	for _, missing := range plan.MissingPacks { // last, so that it is beside the question
		a.printf("WARNING: %s.", missing)
	}
	for _, blocker := range plan.Blockers {
		a.printf("Blocked (%s): %s", blocker.Code, blocker.Message)
		if blocker.Hint != "" {
			a.printf("  hint: %s", blocker.Hint)
		}
	}
}

func (a *app) showRunnable(plan transfer.Plan) {
	if len(plan.Runnable) == 0 {
		return
	}
	heading := transfer.RunnableFate(plan)
	if plan.SwitchedOff {
		heading += ", unless you give --trust-source"
	}
	a.printf("%s:", heading)
	for _, one := range plan.Runnable {
		a.printf("  %-15s  %s", one.Kind, strings.ReplaceAll(one.String(), "\n", `\n`))
	}
}

func (a *app) showExcluded(heading string, excluded []api.Exclusion) {
	if len(excluded) == 0 {
		return
	}
	var rows [][]string
	for _, one := range excluded {
		rows = append(rows, []string{
			"", one.Reason, format.Count(one.Files, "file"), format.Size(one.Bytes), strings.Join(one.Examples, ", "),
		})
	}
	a.printf("%s", heading)
	a.table(rows)
}

// showLinks lists paths with where each leads.
func (a *app) showLinks(heading string, list api.PathList) {
	if list.Count == 0 {
		return
	}
	a.printf("%s", heading)
	for _, one := range list.Paths {
		a.printf("  %s -> %s", one.Path, one.Note)
	}
	if more := list.Count - len(list.Paths); more > 0 {
		a.printf("  and %d more", more)
	}
}

func (a *app) showNewHome(result api.TransferResult) {
	a.field("Home", result.Receipt.DestinationHome)
	a.field("Verified", transfer.Verified(result))
	a.field("Receipt", result.Receipt.TransferID)
	a.field("Role", result.Role.Text())
}
