package workbench

import (
	"slices"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
	"alicectl/probe/health"
)

// helpPage lists the keys of the page that it was opened from, and why any of them cannot be used now.
type helpPage struct {
	baseView
	host       host
	bindingsOn func(page) []binding
	from       page
	scroll     widget.Scroll
}

func (*helpPage) title() string { return "Help" }

func (p *helpPage) enter() { p.scroll = widget.Scroll{} }

func (p *helpPage) bindings() []binding {
	return []binding{
		bind("Esc", "go back", "Leave Help", func() { p.host.showPage(p.from) }),
		moveBinding(p.scroll.Move).placed(inFooter),
	}
}

func (p *helpPage) draw(area canvas.Area) {
	table := p.bindingsOn(p.from)
	own, common := table[:len(p.from.bindings())], table[len(p.from.bindings()):]
	if area.W >= wide {
		left, right := area.Left(area.W / 2)
		left = left.Box("Keys on "+p.from.title(), true)
		left.Lines(append(keyLines(own, left.W), stateLegend(left.W)...))
		right = right.Box("Keys on every page", true)
		p.scroll.Draw(right, keyLines(common, right.W))
		return
	}
	inside := area.Box("Keys on "+p.from.title(), true)
	heading := []canvas.Line{nil, {canvas.Accent.Bold("Keys on every page")}}
	p.scroll.Draw(inside, slices.Concat(keyLines(own, inside.W), heading, keyLines(common, inside.W), stateLegend(inside.W)))
}

func stateLegend(width int) []canvas.Line {
	lines := []canvas.Line{nil, {canvas.Accent.Bold("States")}}
	add := func(state health.State, meaning string) {
		lines = append(lines, canvas.Plain.Text(meaning).WrapAfter(stateBadge(state).Fit(stateWidth+1), width)...)
	}
	add(health.Running, "It has just answered a health check")
	add(health.Stopped, "No Runtime is running in its home")
	add(health.Crashed, "Its Runtime ended, although nobody stopped it")
	add(health.Unhealthy, "Its Runtime exists, but failed a check")
	add(health.Unknown, "Its machine does not answer; it may or may not be running")
	add(health.Silent, "The machine's link was lost, or its next reading is overdue")
	add(health.Unauthorized, "SSH has a question or was refused; press Enter on the machine to log in")
	levels := canvas.Muted.Text("After a state, (degraded) means one failed check, and (unreachable) three in a row.")
	return append(lines, levels.Wrap(width)...)
}

func keyLines(table []binding, width int) (lines []canvas.Line) {
	for _, b := range table {
		key, text := canvas.Accent.Bold(b.keyText()), canvas.Plain.Text(b.help)
		if b.disabled != "" {
			key, text = canvas.Muted.Text(key.Text), canvas.Muted.Text(b.help+" (not now: "+b.disabled+")")
		}
		lines = append(lines, text.WrapAfter(key.Fit(11), width)...)
	}
	return lines
}
