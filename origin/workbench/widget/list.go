// Package widget holds the parts that the workbench's pages are made of. They know nothing of OpenAlice.
package widget

import "alicectl/origin/workbench/canvas"

// List is a highlighted row among many, kept in view.
type List struct {
	Index int

	top, height int
}

// Rows is what a List draws.
type Rows struct {
	Count int
	// Line is asked only for the rows in view.
	Line func(index int) canvas.Line
	// Select, if set, is called when a click highlights a row.
	Select func(index int)
	// SelectOnly keeps a click on the highlighted row from acting as Enter.
	SelectOnly bool
	// Blurred marks the highlighted row faintly, since the keys go elsewhere.
	Blurred bool
}

// Move moves the highlight among count rows, as the named key asks.
func (l *List) Move(key string, count int) {
	l.Index = max(0, min(l.Index+distance(key, l.height, count), count-1))
}

func distance(key string, page, all int) int {
	switch key {
	case "Up", "k":
		return -1
	case "Down", "j":
		return 1
	case "PgUp":
		return -max(1, page-1)
	case "PgDn":
		return max(1, page-1)
	case "Home":
		return -all
	default:
		return all
	}
}

// MoveKeys are the keys that Move knows.
func MoveKeys() []string { return []string{"Up", "Down", "PgUp", "PgDn", "Home", "End", "k", "j"} }

// Draw shows the rows around the highlighted one.
func (l *List) Draw(area canvas.Area, rows Rows) {
	l.Index, l.height = max(0, min(l.Index, rows.Count-1)), area.H
	l.top = max(0, min(max(l.top, l.Index-area.H+1), l.Index, rows.Count-area.H))
	for index := l.top; index < min(rows.Count, l.top+area.H); index++ {
		row := area.Row(index - l.top)
		switch {
		case index == l.Index:
			if !rows.Blurred {
				row = row.Fill(canvas.Selected)
			}
			row.Put(0, 0, canvas.Accent.Bold("›"))
		case index == l.top && index > 0:
			row.Put(0, 0, canvas.Muted.Text("↑"))
		case index == l.top+area.H-1 && index < rows.Count-1:
			row.Put(0, 0, canvas.Muted.Text("↓"))
		}
		row.Put(2, 0, rows.Line(index)...)
		if index == l.Index && !rows.Blurred && !rows.SelectOnly {
			row.OnClickPress("Enter")
			continue
		}
		row.OnClick(func() {
			l.Index = index
			if rows.Select != nil {
				rows.Select(index)
			}
		})
	}
}

// Scroll is a text that may be longer than its area.
type Scroll struct{ top, height, count int }

// Move scrolls as the named key asks.
func (s *Scroll) Move(key string) {
	s.top = max(0, min(s.top+distance(key, s.height, s.count), s.count-s.height))
}

// Draw shows the lines that are in view.
func (s *Scroll) Draw(area canvas.Area, lines []canvas.Line) {
	s.height, s.count = area.H, len(lines)
	s.top = max(0, min(s.top, s.count-s.height))
	area.Lines(lines[s.top:])
}
