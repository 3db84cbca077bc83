package workbench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/health"
)

const shownChanges = 200

// historyPage is the journal of the connected project, newest first.
type historyPage struct {
	baseView
	project *connectedProject
	changes []api.HistoryEntry
	readAt  time.Time
	failure error
	list    widget.List
}

func (*historyPage) title() string { return "History" }

func (p *historyPage) enter() {
	target := p.project.target
	request(p.project.ctx, p.project.workers, func(ctx context.Context) ([]api.HistoryEntry, error) {
		return p.project.origin.History(ctx, target.Machine, api.HistoryParams{Selection: &target.Selection, Limit: shownChanges}, nil)
	}, func(changes []api.HistoryEntry, err error) {
		slices.Reverse(changes)
		p.changes, p.failure, p.readAt = changes, err, time.Now()
	})
}

func (p *historyPage) bindings() []binding {
	return []binding{
		bind("r", "reload", "Read the history again", p.enter),
		moveBinding(func(key string) { p.list.Move(key, len(p.changes)) }),
	}
}

func changeBadge(change api.HistoryEntry) canvas.Span {
	switch change.Event {
	case "":
	case api.EventCrash, api.EventOutage:
		return badge(health.ToneBad, "event")
	case api.EventOutageEnd:
		return badge(health.ToneGood, "event")
	default:
		return badge(health.ToneWarn, "event")
	}
	switch change.State {
	case api.ChangeRunning: // "running" would read as the Runtime's state
		return badge(health.ToneWarn, "under way")
	case api.ChangeDone:
		return badge(health.ToneGood, string(change.State))
	case api.ChangeFailed:
		return badge(health.ToneBad, string(change.State))
	default:
		return badge(health.ToneWarn, string(change.State))
	}
}

func (p *historyPage) draw(area canvas.Area) {
	left, right := withInspector(area, 8)
	left = left.Box("History", true, canvas.Muted.Text(readAgo(p.readAt)))
	right = right.Box("Change", false)
	switch {
	case p.readAt.IsZero():
		p.project.drawEmpty(left, nil, "Reading…")
		return
	case len(p.changes) == 0:
		p.project.drawEmpty(left, p.failure, "alicectl has changed nothing in this project.")
		return
	}
	p.list.Draw(left, widget.Rows{Count: len(p.changes), Line: func(i int) canvas.Line {
		change := p.changes[i]
		return canvas.Line{
			canvas.Muted.Text(change.AcceptedAt.Local().Format("Jan _2 15:04:05")).Fit(17), changeBadge(change).Fit(12),
			canvas.Plain.Text(change.Action).Fit(24), canvas.Muted.Text(cmp.Or(change.Actor, change.Outcome)),
		}
	}})
	change, text := p.changes[p.list.Index], textBlock{width: right.W}
	if change.Event != "" {
		text.field("Event", join(": ", change.Action, change.Outcome))
		text.field("When", api.TimeSpanText(change.Earliest, change.AcceptedAt, time.Local))
		text.field("Home", change.Home)
		right.Lines(text.lines)
		return
	}
	text.field("Action", join(": ", change.Action, change.Outcome))
	text.failure(change.Error, p.project.target, p.project.formatCommands)
	text.field("By", change.Actor)
	if !change.FinishedAt.IsZero() {
		text.field("Took", preciseDuration(change.FinishedAt.Sub(change.AcceptedAt)))
	}
	text.field("Operation", change.OperationID)
	text.field("Home", change.Home)
	right.Lines(text.lines)
}
