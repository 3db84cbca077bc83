package cli

import (
	"fmt"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
)

// sizeText is a number of bytes, in the unit that suits it.
func sizeText(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/(1<<10), "KMGT"
	for ; size >= 1<<10 && len(units) > 1; units = units[1:] {
		size /= 1 << 10
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}

func filesText(files int, bytes int64) string { return count(files, "file") + ", " + sizeText(bytes) }

func progressText(p api.Progress) string {
	text := fmt.Sprintf("%s of %s, %d of %s", sizeText(p.Bytes), sizeText(p.TotalBytes), p.Files, count(p.TotalFiles, "file"))
	if p.BytesPerSecond > 0 {
		text += fmt.Sprintf(", %s/s, %s left", sizeText(p.BytesPerSecond), p.Left.Round(time.Second))
	}
	return text
}

// watchTransfer is watch, with progress.
func (a *app) watchTransfer(event api.Event) {
	if event.Transfer != nil && event.Transfer.Progress != nil && !a.flags.json {
		a.showProgress(progressText(*event.Transfer.Progress))
	}
	a.watch(event)
}

func (a *app) showPlan(request origin.TransferRequest, plan origin.TransferPlan) {
	a.field("From", fmt.Sprintf("%s (%s)", targetText(request.From), plan.Source.Home))
	a.field("To", fmt.Sprintf("%s/%s (%s)", request.To.Selector(), plan.Destination.Key, plan.Destination.Home))
	a.field("Travels", filesText(plan.Portable.Files, plan.Portable.Bytes))
	if plan.Arrived {
		a.field("There already", "all of it")
	} else if plan.Destination.StagedBytes > 0 {
		a.field("There already", sizeText(plan.Destination.StagedBytes)+", from an earlier attempt")
	}
	a.field("Credentials", credentialsText(plan))
	a.field("Source", sourceFate(plan))
	a.showExcluded("Stays behind:", plan.Excluded)
	for _, issue := range plan.ScheduledIssues {
		fate := "belongs to a Session, which does not travel"
		if request.OwnerPolicy == api.NewThenResume {
			fate = "gets a new Session"
		}
		a.say("Scheduled Issue %s of Workspace %s %s.", issue.IssueID, issue.WorkspaceID, fate)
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

func credentialsText(plan origin.TransferPlan) string {
	if plan.Policy.Credentials == "omit" {
		return "left behind"
	}
	c := plan.Credentials
	return strings.Join([]string{
		count(c.Broker.Count, "broker account"), count(c.AI.Count, "AI key"), count(c.Connector.Count, "connector"), count(c.ProviderKeys.Count, "provider key"),
	}, ", ")
}

func sourceFate(plan origin.TransferPlan) string {
	switch {
	case plan.RetiresSource:
		return "kept, and retired so that only the new copy can trade"
	case plan.Credentials.Broker.Count > 0:
		return "kept, and NOT retired: if both copies run, both trade on the same accounts"
	default:
		return "kept, and can still be started"
	}
}

func (a *app) showExcluded(heading string, excluded []api.Exclusion) {
	if len(excluded) == 0 {
		return
	}
	var rows [][]string
	for _, one := range excluded {
		rows = append(rows, []string{"", one.Reason, count(one.Files, "file"), sizeText(one.Bytes), strings.Join(one.Examples, ", ")})
	}
	a.say("%s", heading)
	a.table(rows)
}

func (a *app) showArrival(arrival api.Arrival) {
	a.field("Home", arrival.Receipt.DestinationHome)
	verified := filesText(arrival.Receipt.Files, arrival.Receipt.Bytes)
	if arrival.ReusedBytes > 0 {
		verified += " (" + sizeText(arrival.ReusedBytes) + " there already)"
	}
	a.field("Verified", verified)
	a.field("Receipt", arrival.Receipt.TransferID)
}
