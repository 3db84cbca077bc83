package workbench

import (
	"context"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// keptNotices bounds what an agent can make a passage hold.
const keptNotices = 5

// transferProgress is a step of the wizard that waits for the origin. Unlike a flight it can be interrupted, since a home may take hours.
type transferProgress struct {
	baseView
	*wizard
	// doing names the work, and again is what Enter offers once it has failed.
	doing, again string
	// changes says that earlier readings of both machines no longer hold afterwards.
	changes bool

	began       time.Time
	cancel      context.CancelFunc
	interrupted bool
	stage       string
	progress    *api.Progress
	notices     []string
	failure     *fault.Error
	scroll      widget.Scroll
}

// begin runs work in a worker. If that succeeds the passage gives way to next, even if an interruption came too late.
func (p *transferProgress) begin(work func(context.Context, api.Watcher) error, next func()) {
	ctx, cancel := context.WithCancel(p.life)
	p.began, p.cancel = time.Now(), cancel
	p.push(p)
	p.perform(func(context.Context) error {
		defer cancel()
		return work(ctx, func(event api.Event) { p.post(func() { p.record(event) }) })
	}, func(err error) {
		if p.changes {
			p.fleet.invalidate(p.request.From.Machine)
			p.fleet.invalidate(p.request.To)
		}
		if err != nil {
			p.failure = fault.AsError(err)
			return
		}
		p.close(p)
		next()
	})
}

func (p *transferProgress) record(event api.Event) {
	switch {
	case event.Transfer != nil && event.Transfer.Progress != nil:
		p.progress = event.Transfer.Progress
	case event.Kind == api.EventStage:
		p.stage = event.Text
	case event.Kind == api.EventNotice:
		p.notices = append(p.notices[max(0, len(p.notices)+1-keptNotices):], event.Text)
	}
}

func (p *transferProgress) bindings() []binding {
	if p.failure == nil {
		return []binding{bind("Esc", "interrupt", "", func() { p.interrupted = true; p.cancel() }), p.detach()}
	}
	return []binding{
		bind("Enter", p.again, "", func() { p.close(p); p.makePlan() }),
		bind("e", "edit", "", func() { p.close(p); p.askMachine() }),
		bind("Esc", "close", "", func() { p.close(p) }),
		moves(p.scroll.Move),
		p.detach(),
	}
}

func (p *transferProgress) draw(area canvas.Area) {
	buttons, describe := p.bindings()[:1], p.describeProgress
	if p.failure != nil {
		buttons, describe = p.bindings()[:3], p.describeFailure
	}
	p.drawSheet(area, p.title()+" to "+nameOf(p.destination()), &p.scroll, buttons, func(text *sheet) {
		describe(text)
		text.pair("Note", canvas.Warn.Say(strings.Join(p.notices, "\n")))
	})
}

func (p *transferProgress) describeProgress(text *sheet) {
	doing := p.doing
	if p.interrupted {
		doing = "Interrupting"
	}
	text.lines = append(text.lines,
		canvas.Line{canvas.Plain.Stress(doing).Fit(text.width - 4), canvas.Muted.Say(span(time.Since(p.began)))},
		canvas.Line{canvas.Muted.Say(p.stage)})
	if p.progress != nil {
		text.lines = append(text.lines, nil, gauge(p.progress.Bytes, p.progress.TotalBytes, text.width))
		text.say(canvas.Plain.Say(transfer.Progress(*p.progress)))
	}
	if p.changes {
		text.gap()
		text.say(canvas.Muted.Say("Detaching interrupts it too. What has arrived is kept for the next try."))
	}
}

func (p *transferProgress) describeFailure(text *sheet) {
	if p.interrupted && p.failure.Code == fault.CodeCancelled {
		text.say(canvas.Warn.Stress(p.doing + " was interrupted"))
		text.gap()
		text.fact("Hint", p.failure.Hint)
		return
	}
	text.say(canvas.Bad.Stress(p.doing + " failed"))
	text.gap()
	p.explain(text, p.failure, p.request.From)
}

// gauge is a bar. Its numbers are an agent's, and may be anything.
func gauge(done, total int64, width int) canvas.Line {
	filled := 0
	if total > 0 {
		filled = int(float64(width) * float64(max(0, min(done, total))) / float64(total))
	}
	return canvas.Line{canvas.Accent.Say(strings.Repeat("█", filled)), canvas.Rail.Say(strings.Repeat("░", width-filled))}
}
