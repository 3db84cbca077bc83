package transfer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/probe/format"
)

// Progress is a line of progress, with the rate and the time left once they are known.
func Progress(p api.Progress) string {
	text := format.Size(p.Bytes)
	if p.TotalBytes >= p.Bytes {
		text += " of " + format.Size(p.TotalBytes)
	}
	if p.TotalFiles > 0 {
		text += fmt.Sprintf(", %d of %s", p.Files, format.Count(p.TotalFiles, "file"))
	}
	if p.BytesPerSecond > 0 {
		text += fmt.Sprintf(", %s/s, %s left", format.Size(p.BytesPerSecond), p.Left.Round(time.Second))
	}
	return text
}

// Credentials counts the credentials that are copied, and names none.
func Credentials(plan Plan) string {
	if plan.Policy.Credentials == "omit" {
		return "left behind, where their place is known"
	}
	c := plan.Credentials
	// The plan goes on to list their files and sealing.key as staying behind, which alone would read as a loss.
	return "sent along, and sealed under a new key: " + strings.Join([]string{
		format.Count(c.Broker.Count, "broker account"), format.Count(c.AI.Count, "AI key"),
		format.Count(c.Connector.Count, "connector"), format.Count(c.ProviderKeys.Count, "provider key"),
	}, ", ")
}

// SourceFate is what becomes of the source.
func SourceFate(plan Plan) string {
	switch {
	case plan.RetiresSource && plan.Standby:
		return "kept, and retired; it is a standby, and so is the new copy"
	case plan.RetiresSource:
		return "kept, and retired so that only the new copy can trade"
	case plan.Credentials.Broker.Count > 0:
		return "kept, and NOT retired: the new copy is a standby, with no broker connection until it is promoted"
	default:
		return "kept, and can still be started"
	}
}

// Downtime is what becomes of a source that is running, or "".
func Downtime(plan Plan) string {
	switch {
	case !plan.SourceRunning:
		return ""
	case plan.SourceStays:
		return "the source will be stopped at the end of the copy, and started again"
	default:
		return "the source will be stopped at the end of the copy; it comes back only if the move fails"
	}
}

// Afterwards is what becomes of the new project.
func Afterwards(plan Plan) string {
	if !plan.Starts {
		return "the new project is not started"
	}
	text := "the new project is started"
	if plan.Service {
		text += ", under a service"
	}
	if schedule := plan.Schedule; schedule != nil {
		text += ", and backed up to " + schedule.Destination() + " (" + schedule.When + ")"
	}
	return text
}

// Replaces is what becomes of a retired home at the destination, or "".
func Replaces(plan Plan) string {
	if !plan.Destination.Replaces {
		return ""
	}
	return "the project's own retired home there, which is kept beside the new one"
}

// RunnableFate sums up what would run at the destination, or is "".
func RunnableFate(plan Plan) string {
	others := len(slices.DeleteFunc(slices.Clone(plan.Runnable), isPack))
	othersFate, packsFate := "arrive switched ON", "arrive, and run with the broker keys"
	if plan.SwitchedOff {
		othersFate, packsFate = "arrive switched off", "stay behind"
	}
	var parts []string
	switch {
	case others == 1:
		parts = append(parts, "1 hook or setting that can run programs will "+othersFate)
	case others > 1:
		parts = append(parts, fmt.Sprintf("%d hooks and settings that can run programs will %s", others, othersFate))
	}
	if packs := len(plan.Runnable) - others; packs > 0 {
		parts = append(parts, format.Count(packs, "Broker Pack")+" will "+packsFate)
	}
	return strings.Join(parts, ", and ")
}

// ThereAlready is how much of a plan the destination has, or "".
func ThereAlready(plan Plan) string {
	switch {
	case plan.Arrived:
		return "all of it"
	case plan.Destination.StagedBytes > 0:
		return format.Size(plan.Destination.StagedBytes) + ", from an earlier attempt"
	default:
		return ""
	}
}

// IssueFate is a sentence on a scheduled Issue that a Session owns.
func IssueFate(issue api.ScheduledIssue, policy api.OwnerPolicy) string {
	fate := "belongs to a Session, and Sessions are not transferred"
	if policy == api.NewThenResume {
		fate = "gets a new Session"
	}
	return fmt.Sprintf("Scheduled Issue %s of Workspace %s %s.", issue.IssueID, issue.WorkspaceID, fate)
}

// Verified is what has arrived.
func Verified(received api.TransferResult) string {
	text := format.Files(received.Receipt.Files, received.Receipt.Bytes)
	if received.ReusedBytes > 0 {
		text += " (" + format.Size(received.ReusedBytes) + " there already)"
	}
	return text
}

// Inherited is the mode and the time zone that the copy takes from its source, or "".
func Inherited(plan Plan) string {
	var parts []string
	if plan.Mode != "" {
		parts = append(parts, "mode "+string(plan.Mode))
	}
	if plan.TimeZone != "" {
		parts = append(parts, "time zone "+plan.TimeZone)
	}
	return strings.Join(parts, ", ")
}

// SourceOutcome is what has become of the source.
func SourceOutcome(done Result) string {
	switch {
	case done.Source.Resumed:
		return "running again, " + SourceFate(done.Plan)
	case done.Source.Stopped:
		return "stopped, " + SourceFate(done.Plan)
	default:
		return SourceFate(done.Plan)
	}
}

// Outcome is a sentence on whether the new project runs, and is the Default.
func Outcome(done Result) string {
	text := "Nothing was started"
	if done.Started && done.Plan.Service {
		text = "It is running there, under a service"
	} else if done.Started {
		text = "It is running there"
	}
	if done.DefaultMoved {
		return text + ", and it is now the Default."
	}
	return text + ", and the Default has not changed."
}
