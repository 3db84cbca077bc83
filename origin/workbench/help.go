package workbench

import (
	"slices"

	"alicectl/origin/workbench/canvas"
	"alicectl/origin/workbench/widget"
)

// helpPage lists the keys of the page that it was opened from, and why any of them cannot be used now.
type helpPage struct {
	baseView
	*ui
	from   page
	scroll widget.Scroll
}

func (*helpPage) title() string { return "Help" }

func (p *helpPage) enter() { p.scroll = widget.Scroll{} }

func (p *helpPage) toggle() {
	if p.page == p {
		p.show(p.from)
	} else {
		p.show(p)
	}
}

func (p *helpPage) bindings() []binding {
	scroll := moves(p.scroll.Move).ranked(inFooter)
	return []binding{bind("Esc", "go back", "Leave Help", p.toggle), scroll}
}

func (p *helpPage) draw(area canvas.Area) {
	own, table := len(p.from.bindings()), p.bindingsOn(p.from)
	if area.W >= wide {
		left, right := area.Left(area.W / 2)
		left, right = left.Box("Keys on "+p.from.title(), true), right.Box("Keys on every page", true)
		left.Lines(append(keyLines(table[:own], left.W), legend(left.W)...))
		p.scroll.Draw(right, keyLines(table[own:], right.W))
		return
	}
	inside := area.Box("Keys on "+p.from.title(), true)
	lines := append(keyLines(table[:own], inside.W), nil, canvas.Line{canvas.Accent.Stress("Keys on every page")})
	p.scroll.Draw(inside, slices.Concat(lines, keyLines(table[own:], inside.W), legend(inside.W)))
}

func legend(width int) []canvas.Line {
	lines := []canvas.Line{nil, {canvas.Accent.Stress("States")}}
	for _, state := range [][2]string{
		{"running", "It has just answered a health check"},
		{"absent", "Its agent found no Runtime in its home"},
		{"degraded", "The last check failed; it is still tried"},
		{"unreachable", "Three checks in a row failed; it may or may not be running"},
		{"unknown", "Its machine does not answer; it may or may not be running"},
		{"silent", "The machine's link was lost, or its next reading is overdue"},
		{"unauthorized", "SSH has a question or was refused; Enter on the machine tries it"},
	} {
		lines = append(lines, canvas.Plain.Say(state[1]).Hang(badge(state[0]).Fit(stateWidth+1), width)...)
	}
	return lines
}

func keyLines(table []binding, width int) (lines []canvas.Line) {
	for _, k := range table {
		key, text := canvas.Accent.Stress(k.keyText()), canvas.Plain.Say(k.help)
		if k.barred != "" {
			key, text = canvas.Muted.Say(key.Text), canvas.Muted.Say(k.help+" (not now: "+k.barred+")")
		}
		lines = append(lines, text.Hang(key.Fit(11), width)...)
	}
	return lines
}
