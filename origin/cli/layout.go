package cli

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"alicectl/agent/api"
)

// clip cuts text to a width in terminal cells.
func clip(text string, width int) string {
	used := 0
	for cells := uniseg.NewGraphemes(text); cells.Next(); {
		if used += cells.Width(); used > width {
			cut, _ := cells.Positions()
			return text[:cut]
		}
	}
	return text
}

// align pads rows into columns. The last cell of a row takes what room it needs, and widens no column.
func align(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = api.Printable(strings.ReplaceAll(row[i], "\t", " "))
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if i < len(row)-1 {
				widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
			}
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(cell), 0)+2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// narrowed leaves out the columns with the optional headings, in that order, until the table fits in width cells.
func narrowed(rows [][]string, width int, optional ...string) [][]string {
	for _, heading := range optional {
		if !slices.ContainsFunc(align(rows), func(line string) bool { return uniseg.StringWidth(line) > width }) {
			break
		}
		column := slices.Index(rows[0], heading)
		for i, row := range rows {
			if column < len(row) {
				rows[i] = slices.Delete(row, column, column+1)
			}
		}
	}
	return rows
}

// fill puts pieces on lines of at most width cells, as far as that takes no cut within a piece.
func fill(pieces []string, width int) []string {
	var lines []string
	for _, piece := range pieces {
		if last := len(lines) - 1; last >= 0 && uniseg.StringWidth(lines[last]+" "+piece) <= width {
			lines[last] += " " + piece
		} else {
			lines = append(lines, piece)
		}
	}
	return lines
}
