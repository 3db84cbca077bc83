package workbench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// doctorPage shows the origin's report as it is. It repairs nothing, and suggests only what the report does.
type doctorPage struct {
	baseView
	*ui
	report  origin.Report
	ranAt   time.Time
	running bool
	failure error
	list    widget.List
}

func (*doctorPage) title() string { return "Doctor" }

// enter asks no questions, since the user may only be passing through.
func (p *doctorPage) enter() {
	if p.ranAt.IsZero() {
		p.examine(p.session.target)
	}
}

func (p *doctorPage) run() {
	p.examine(subject{target: p.session.target}.attended())
	p.show(p)
}

func (p *doctorPage) examine(target origin.Target) {
	if p.running {
		return
	}
	p.running = true
	request(p.session.life, p.workers, func(ctx context.Context) (origin.Report, error) { return p.Origin.DoctorTarget(ctx, target) }, func(report origin.Report, err error) {
		p.report, p.failure, p.ranAt, p.running = report, err, time.Now(), false
		p.list.Index = max(0, slices.IndexFunc(report.Checks, func(check api.Check) bool { return check.Status != api.Pass }))
	})
}

func (p *doctorPage) bindings() []binding {
	return []binding{
		bind("d", "run again", "Run Doctor again", p.run).unless(when(p.running, "it is running")),
		moves(func(key string) { p.list.Move(key, len(p.report.Checks)) }),
	}
}

func verdict(v api.Verdict) canvas.Span {
	switch word := strings.ToUpper(string(v)); v {
	case api.Pass:
		return canvas.Good.Say("✓ " + word)
	case api.Fail:
		return canvas.Bad.Say("× " + word)
	case api.Warn:
		return canvas.Warn.Say("▲ " + word)
	default:
		return canvas.Warn.Say("? " + word)
	}
}

func (p *doctorPage) draw(area canvas.Area) {
	checks, note := p.report.Checks, "examining…"
	if !p.running {
		note = fmt.Sprintf("%d pass, %d warn, %d fail, %d unverified; ran %s",
			p.report.Count(api.Pass), p.report.Count(api.Warn), p.report.Count(api.Fail), p.report.Count(api.Unverified), ago(p.ranAt))
	}
	left, right := withInspector(area, 7)
	left, right = left.Box("Doctor", true, canvas.Muted.Say(note)), right.Box("Inspector", false, position(p.list.Index, len(checks)))
	if p.drawInstead(left, len(checks), p.failure, "Examining…") {
		return
	}
	width := 8
	if p.report.Count(api.Unverified) > 0 {
		width = 14
	}
	p.list.Draw(left, widget.Rows{Count: len(checks), Click: p.clicker(&p.list), Line: func(i int) canvas.Line {
		return canvas.Line{verdict(checks[i].Status).Fit(width), canvas.Muted.Say(checks[i].ID).Fit(22), canvas.Plain.Say(checks[i].Summary)}
	}})
	check, text := checks[p.list.Index], sheet{width: right.W}
	text.lines = []canvas.Line{{verdict(check.Status), canvas.Plain.Stress("  " + check.ID)}}
	text.fact("Found", check.Summary)
	p.advise(&text, check.Advice, p.session.target)
	text.fact("Detail", check.Detail)
	right.Lines(text.lines)
}
