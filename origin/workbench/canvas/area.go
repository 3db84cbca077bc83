package canvas

import "image"

// Area is a rectangle of a Frame. Positions count from its corner, and nothing is drawn outside it.
type Area struct {
	W, H int

	frame      *Frame
	x, y       int
	background Background
}

// Part is the rectangle inside a, as far as it fits.
func (a Area) Part(x, y, width, height int) Area {
	x, y = min(max(x, 0), a.W), min(max(y, 0), a.H)
	a.x, a.y, a.W, a.H = a.x+x, a.y+y, max(0, min(width, a.W-x)), max(0, min(height, a.H-y))
	return a
}

// Row is one line of a.
func (a Area) Row(y int) Area { return a.Part(0, y, a.W, 1) }

// Top splits a under its first rows.
func (a Area) Top(rows int) (top, rest Area) {
	return a.Part(0, 0, a.W, rows), a.Part(0, rows, a.W, a.H)
}

// Left splits a after its first columns.
func (a Area) Left(columns int) (left, rest Area) {
	return a.Part(0, 0, columns, a.H), a.Part(columns, 0, a.W, a.H)
}

// Fill blanks a, and returns it with that background for what is drawn next.
func (a Area) Fill(background Background) Area {
	a.background = background
	for y := range a.H {
		for x := range a.W {
			a.set(x, y, " ", Plain)
		}
	}
	return a
}

func (a Area) set(x, y int, text string, style Style) {
	a.frame.set(a.x+x, a.y+y, cell{text: text, style: style, background: a.background})
}

// Put draws spans from a cell, and returns the column after them. What does not fit ends in an ellipsis.
func (a Area) Put(x, y int, spans ...Span) int {
	if y < 0 || y >= a.H || x < 0 || x >= a.W {
		return x
	}
	for _, span := range spans {
		for text := printable(span.Text); text != ""; {
			cluster, rest, width := firstCluster(text)
			if x+width > a.W && cluster != " " {
				a.set(a.W-1, y, "…", span.Style)
				return a.W
			}
			for i := 0; i < width && x < a.W; i++ {
				a.frame.set(a.x+x, a.y+y, cell{text: cluster, style: span.Style, background: a.background, bold: span.Bold})
				x, cluster = x+1, ""
			}
			text = rest
		}
	}
	return x
}

// PutRight draws spans so that they end at the right edge.
func (a Area) PutRight(y int, spans ...Span) { a.Put(max(0, a.W-Line(spans).Width()), y, spans...) }

// Lines draws one line under another. If some do not fit, the last row says so.
func (a Area) Lines(lines []Line) {
	for y, line := range lines[:min(len(lines), a.H)] {
		a.Put(0, y, line...)
	}
	if len(lines) > a.H {
		a.PutRight(a.H-1, Muted.Text(" …"))
	}
}

// Box draws a border with a title, and returns what is inside, less a margin.
func (a Area) Box(title string, focused bool, note ...Span) Area {
	if a.W < 6 || a.H < 2 {
		return a.Part(0, 0, 0, 0)
	}
	border, heading := Faint, Muted
	if focused {
		border, heading = Accent, Accent
	}
	for x := range a.W {
		a.set(x, 0, "─", border)
		a.set(x, a.H-1, "─", border)
	}
	for y := range a.H {
		left, right := "│", "│"
		switch y {
		case 0:
			left, right = "╭", "╮"
		case a.H - 1:
			left, right = "╰", "╯"
		}
		a.set(0, y, left, border)
		a.set(a.W-1, y, right, border)
	}
	top := a.Part(1, 0, a.W-2, 1)
	used := top.Put(0, 0, heading.Bold(" "+title+" "))
	if Line(note).Width() > 0 {
		top.Part(used, 0, top.W, 1).PutRight(0, append(append(Line{Plain.Text(" ")}, note...), Plain.Text(" "))...)
	}
	return a.Part(2, 1, a.W-4, a.H-2)
}

// Dialog clears a box in the middle of a, with room for that many columns and rows if a has it.
func (a Area) Dialog(title string, width, height int) Area {
	width, height = min(width+4, a.W), min(height+2, a.H)
	x, y := (a.W-width)/2, (a.H-height)/3
	// A blank margin keeps the dialog's border apart from those behind it. It also covers narrow strips of text at the sides.
	side := 1
	if x < 8 {
		side = x + 1
	}
	a.Part(0, 0, x+width+side, y+height+1).Part(x-side, y-1, a.W, a.H).Fill(Base)
	return a.Part(x, y, width, height).Fill(Raised).Box(title, true)
}

// Dim fades a before a dialog is drawn over it. Everything drawn so far loses its clicks and the cursor.
func (a Area) Dim() {
	f := a.frame
	f.hotspots, f.cursor = f.hotspots[:0], image.Pt(-1, -1)
	for y := range a.H {
		row := f.cells[(a.y+y)*f.size.X+a.x:][:a.W]
		for x := range row {
			row[x] = cell{text: row[x].text, style: Faint}
		}
	}
}

// OnClick has a click inside a call a function.
func (a Area) OnClick(click func()) {
	a.frame.hotspots = append(a.frame.hotspots, hotspot{Rectangle: a.bounds(), click: click})
}

// OnClickPress has a click inside a act as a key.
func (a Area) OnClickPress(key string) {
	a.frame.hotspots = append(a.frame.hotspots, hotspot{Rectangle: a.bounds(), key: key})
}

func (a Area) bounds() image.Rectangle { return image.Rect(a.x, a.y, a.x+a.W, a.y+a.H) }

// Cursor shows the terminal's cursor at a cell.
func (a Area) Cursor(x, y int) {
	if x < a.W && y < a.H {
		a.frame.cursor = image.Pt(a.x+x, a.y+y)
	}
}
