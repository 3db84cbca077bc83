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

// doctorPage shows the origin's report. It repairs nothing, and adds no advice of its own.
type doctorPage struct {
	baseView
	project *connectedProject
	report  origin.Report
	ranAt   time.Time
	running bool
	failure error
	list    widget.List
}

func (*doctorPage) title() string { return "Doctor" }

// enter does not let SSH ask questions, since the user may be on the way to another page.
func (p *doctorPage) enter() {
	if p.ranAt.IsZero() {
		p.load(p.project.target)
	}
}

func (p *doctorPage) run() {
	p.load(attended(p.project.target))
	p.project.host.showPage(p)
}

func (p *doctorPage) load(target origin.Target) {
	if p.running {
		return
	}
	p.running = true
	request(p.project.ctx, p.project.workers, func(ctx context.Context) (origin.Report, error) {
		return p.project.origin.DoctorTarget(ctx, target)
	}, func(report origin.Report, err error) {
		p.report, p.failure = report, err
		p.ranAt, p.running = time.Now(), false
		p.list.Index = 0
		gravestFirst := []api.Verdict{api.Fail, api.Warn, api.Unverified, api.Pass}
		slices.SortStableFunc(p.report.Checks, func(a, b api.Check) int {
			return slices.Index(gravestFirst, a.Status) - slices.Index(gravestFirst, b.Status)
		})
	})
}

func (p *doctorPage) bindings() []binding {
	return []binding{
		bind("d", "run again", "Run Doctor again", p.run).disabledIf(p.running, "Doctor is still running"),
		moveBinding(func(key string) { p.list.Move(key, len(p.report.Checks)) }),
	}
}

func verdictBadge(verdict api.Verdict) canvas.Span {
	word := strings.ToUpper(string(verdict))
	switch verdict {
	case api.Pass:
		return canvas.Good.Text("✓ " + word)
	case api.Fail:
		return canvas.Bad.Text("× " + word)
	case api.Warn:
		return canvas.Warn.Text("▲ " + word)
	default:
		return canvas.Warn.Text("? " + word)
	}
}

func (p *doctorPage) draw(area canvas.Area) {
	checks, note := p.report.Checks, "examining…"
	if !p.running {
		note = fmt.Sprintf("%d pass, %d warn, %d fail, %d unverified; ran %s",
			p.report.Count(api.Pass), p.report.Count(api.Warn), p.report.Count(api.Fail), p.report.Count(api.Unverified), ago(p.ranAt))
	}
	left, right := withInspector(area, 7)
	left = left.Box("Doctor", true, canvas.Muted.Text(note))
	right = right.Box("Inspector", false, position(p.list.Index, len(checks)))
	if len(checks) == 0 {
		p.project.drawEmpty(left, p.failure, "Examining…")
		return
	}
	width := 8
	if p.report.Count(api.Unverified) > 0 {
		width = 14
	}
	p.list.Draw(left, widget.Rows{Count: len(checks), Line: func(i int) canvas.Line {
		check := checks[i]
		return canvas.Line{verdictBadge(check.Status).Fit(width), canvas.Muted.Text(check.ID).Fit(22), canvas.Plain.Text(check.Summary)}
	}})
	check, text := checks[p.list.Index], textBlock{width: right.W}
	text.lines = []canvas.Line{{verdictBadge(check.Status), canvas.Plain.Bold("  " + check.ID)}}
	text.field("Found", check.Summary)
	text.advice(check.Advice, p.project.target, p.project.formatCommands)
	text.field("Detail", check.Detail)
	right.Lines(text.lines)
}
