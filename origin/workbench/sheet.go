package workbench

import (
	"strings"

	"alicectl/agent/api/fault"
	"alicectl/origin"
	"alicectl/origin/workbench/canvas"
)

// labelWidth is the column of names beside values.
const labelWidth = 12

// sheet is wrapped text that is being put together.
type sheet struct {
	width int
	lines []canvas.Line
}

func (s *sheet) say(text canvas.Span) { s.lines = append(s.lines, text.Wrap(s.width)...) }

func (s *sheet) gap() { s.lines = append(s.lines, nil) }

// pair adds a named value, unless that is empty.
func (s *sheet) pair(name string, value canvas.Span) {
	s.lines = append(s.lines, value.Hang(canvas.Muted.Say(name).Fit(labelWidth), s.width)...)
}

func (s *sheet) fact(name, value string) { s.pair(name, canvas.Plain.Say(value)) }

// advise adds what the origin suggests, with commands that reach target.
func (b *ui) advise(s *sheet, advice fault.Advice, target origin.Target) {
	s.fact("Hint", advice.Hint)
	s.pair("Try", canvas.Accent.Say(strings.Join(b.Spell(advice.Next, target), "\n")))
}

func (b *ui) explain(s *sheet, failure *fault.Error, target origin.Target) {
	s.pair("Cause", canvas.Bad.Say(failure.Message+" ("+string(failure.Code)+")"))
	b.advise(s, failure.Advice, target)
	s.pair("Log", canvas.Muted.Say(strings.Join(failure.Log, "\n")))
}

// drawInstead says why a page has no rows, and reports whether it has none.
func (b *ui) drawInstead(area canvas.Area, rows int, failure error, empty string) bool {
	s := sheet{width: area.W}
	switch {
	case rows > 0:
		return false
	case failure != nil:
		b.explain(&s, fault.AsError(failure), b.session.target)
	default:
		s.say(canvas.Muted.Say(empty))
	}
	area.Lines(s.lines)
	return true
}
