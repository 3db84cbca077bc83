package cli

import (
	"fmt"
	"strings"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/phrase"
)

// watchTransfer is watch, with progress.
func (a *app) watchTransfer(event api.Event) {
	if event.Transfer != nil && event.Transfer.Progress != nil && !a.flags.json {
		a.showProgress(phrase.Progress(*event.Transfer.Progress))
	}
	a.watch(event)
}

func (a *app) showPlan(request origin.TransferRequest, plan origin.TransferPlan) {
	a.field("From", fmt.Sprintf("%s (%s)", targetText(request.From), plan.Source.Home))
	a.field("To", fmt.Sprintf("%s/%s (%s)", request.To.Selector(), plan.Destination.Key, plan.Destination.Home))
	a.field("Travels", phrase.Files(plan.Portable.Files, plan.Portable.Bytes))
	if there := phrase.ThereAlready(plan); there != "" {
		a.field("There already", there)
	}
	a.field("Credentials", phrase.Credentials(plan))
	a.field("Source", phrase.SourceFate(plan))
	a.showExcluded("Stays behind:", plan.Excluded)
	for _, issue := range plan.ScheduledIssues {
		a.say("%s", phrase.IssueFate(issue, request.OwnerPolicy))
	}
	for _, note := range plan.Notes {
		a.say("Note: %s.", note)
	}
	for _, blocker := range plan.Blockers {
		a.say("Blocked (%s): %s", blocker.Code, blocker.Message)
		if blocker.Hint != "" {
			a.say("  hint: %s", blocker.Hint)
		}
	}
}

func (a *app) showExcluded(heading string, excluded []api.Exclusion) {
	if len(excluded) == 0 {
		return
	}
	var rows [][]string
	for _, one := range excluded {
		rows = append(rows, []string{"", one.Reason, phrase.Count(one.Files, "file"), phrase.Size(one.Bytes), strings.Join(one.Examples, ", ")})
	}
	a.say("%s", heading)
	a.table(rows)
}

func (a *app) showArrival(arrival api.Arrival) {
	a.field("Home", arrival.Receipt.DestinationHome)
	a.field("Verified", phrase.Verified(arrival))
	a.field("Receipt", arrival.Receipt.TransferID)
}
