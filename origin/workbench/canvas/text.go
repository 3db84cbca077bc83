package canvas

import (
	"strings"

	"github.com/rivo/uniseg"

	"alicectl/agent/api"
)

// Span is text in one style. It may hold anything: it is escaped when it is measured or drawn.
type Span struct {
	Text  string
	Style Style
	Bold  bool
}

// Line is spans side by side.
type Line []Span

// Text is text in this style.
func (s Style) Text(text string) Span { return Span{Text: text, Style: s} }

// Bold is bold text in this style.
func (s Style) Bold(text string) Span { return Span{Text: text, Style: s, Bold: true} }

func printable(text string) string {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return api.Printable(strings.ReplaceAll(text, "\t", "  "))
		}
	}
	return text
}

// firstCluster splits off what a terminal shows as one character. The text is printable.
func firstCluster(text string) (cluster, rest string, width int) {
	if text[0] < 0x80 && (len(text) == 1 || text[1] < 0x80) {
		return text[:1], text[1:], 1
	}
	cluster, rest, width, _ = uniseg.FirstGraphemeClusterInString(text, -1)
	return cluster, rest, width
}

// Width is the number of cells that text takes.
func Width(text string) (total int) {
	for text = printable(text); text != ""; {
		var width int
		_, text, width = firstCluster(text)
		total += width
	}
	return total
}

// Width is the number of cells that the line takes.
func (l Line) Width() (total int) {
	for _, span := range l {
		total += Width(span.Text)
	}
	return total
}

// cut splits printable text after at most width cells.
func cut(text string, width int) (head, tail string) {
	for tail = text; tail != ""; {
		_, rest, cells := firstCluster(tail)
		width -= cells
		if width < 0 {
			break
		}
		tail = rest
	}
	return text[:len(text)-len(tail)], tail
}

// Fit pads the span, or cuts it with an ellipsis, to make a column of that width with a gap after it.
func (s Span) Fit(width int) Span {
	text := printable(s.Text)
	if _, tail := cut(text, width-1); tail != "" {
		text, _ = cut(text, width-2)
		text += "…"
	}
	s.Text = text + strings.Repeat(" ", max(0, width-Width(text)))
	return s
}

// Wrap breaks the span into lines of at most width cells, between words where it can.
func (s Span) Wrap(width int) (lines []Line) {
	for paragraph := range strings.Lines(s.Text) {
		for text, more := printable(strings.TrimRight(paragraph, "\r\n")), true; more; more = text != "" {
			head, tail := cut(text, max(width, 4))
			if space := strings.LastIndexByte(head, ' '); tail != "" && tail[0] != ' ' && space > 0 {
				head, tail = head[:space], text[space:]
			}
			lines = append(lines, Line{{Text: head, Style: s.Style, Bold: s.Bold}})
			text = strings.TrimLeft(tail, " ")
		}
	}
	return lines
}

// WrapAfter wraps the span to the right of a label, which stands on the first line only.
func (s Span) WrapAfter(label Span, width int) []Line {
	indent := Width(label.Text)
	lines := s.Wrap(width - indent)
	for i := range lines {
		lines[i] = Line{label, lines[i][0]}
		label.Text = strings.Repeat(" ", indent)
	}
	return lines
}
