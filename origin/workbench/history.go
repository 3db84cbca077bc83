package workbench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"alicectl/agent/api"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

const shownChanges = 200

// historyPage is the journal of the active project, newest first.
type historyPage struct {
	baseView
	*ui
	changes []api.HistoryEntry
	readAt  time.Time
	failure error
	list    widget.List
}

func (*historyPage) title() string { return "History" }

func (p *historyPage) enter() {
	target := p.session.target
	request(p.session.life, p.workers, func(ctx context.Context) ([]api.HistoryEntry, error) {
		return p.Origin.History(ctx, target.Machine, api.HistoryParams{Selection: &target.Selection, Limit: shownChanges}, nil)
	}, func(changes []api.HistoryEntry, err error) {
		slices.Reverse(changes)
		p.changes, p.failure, p.readAt = changes, err, time.Now()
	})
}

func (p *historyPage) bindings() []binding {
	return []binding{
		bind("r", "reload", "Read the history again", p.enter),
		moves(func(key string) { p.list.Move(key, len(p.changes)) }),
	}
}

// changeState keeps a change that is under way from reading like a Runtime that is running.
func changeState(change api.HistoryEntry) canvas.Span {
	return badge(cmp.Or(when(change.State == api.ChangeRunning, "under way"), string(change.State)))
}

func (p *historyPage) draw(area canvas.Area) {
	left, right := withInspector(area, 8)
	left, right = left.Box("History", true, canvas.Muted.Say(when(!p.readAt.IsZero(), "read "+ago(p.readAt)))), right.Box("Change", false)
	if p.drawInstead(left, len(p.changes), p.failure, cmp.Or(when(p.readAt.IsZero(), "Reading…"), "alicectl has changed nothing in this project.")) {
		return
	}
	p.list.Draw(left, widget.Rows{Count: len(p.changes), Click: p.clicker(&p.list), Line: func(i int) canvas.Line {
		change := p.changes[i]
		return canvas.Line{
			canvas.Muted.Say(change.AcceptedAt.Local().Format("Jan _2 15:04:05")).Fit(17), changeState(change).Fit(12),
			canvas.Plain.Say(change.Action).Fit(24), canvas.Muted.Say(change.Actor),
		}
	}})
	change, text := p.changes[p.list.Index], sheet{width: right.W}
	text.fact("Action", change.Action+when(change.Outcome != "", ": "+change.Outcome))
	if change.Error != nil {
		p.explain(&text, change.Error, p.session.target)
	}
	text.fact("By", change.Actor)
	text.fact("Took", when(!change.FinishedAt.IsZero(), brief(change.FinishedAt.Sub(change.AcceptedAt))))
	text.fact("Operation", change.OperationID)
	text.fact("Home", change.Home)
	right.Lines(text.lines)
}
