// Command picture turns a screen in true colour into an SVG:
//
//	tmux capture-pane -e -p -N | go run ./hack/demo/picture > docs/workbench.svg
//
// The picture in the manual is the demo's Connections page at 132x30, with a plain home in place of the scratch directory.
package main

import (
	"fmt"
	"html"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

const cellWidth, cellHeight, margin = 9, 18, 10

// style is the state that SGR sequences set.
type style struct {
	foreground, background string
	bold                   bool
}

func (p *style) apply(sequence string) {
	for codes := strings.Split(sequence, ";"); len(codes) > 0; codes = codes[1:] {
		switch code := codes[0]; {
		case code == "" || code == "0":
			*p = style{}
		case code == "1" || code == "22":
			p.bold = code == "1"
		case (code == "38" || code == "48") && len(codes) >= 5:
			color := "#"
			for _, part := range codes[2:5] {
				n, _ := strconv.Atoi(part) // tmux wrote it
				color += fmt.Sprintf("%02x", n)
			}
			codes = codes[4:]
			if code == "38" {
				p.foreground = color
			} else {
				p.background = color
			}
		}
	}
}

// drawing is the picture so far, in two layers.
type drawing struct {
	style
	pageColor    string
	under, above strings.Builder
}

// run draws text in one style, and returns the column after it.
// Each word has its own place and length, so that the grid holds in any font.
func (d *drawing) run(text string, x, y int) int {
	if d.pageColor == "" {
		d.pageColor = d.background
	}
	if d.background != d.pageColor && text != "" {
		fmt.Fprintf(&d.under, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`,
			x*cellWidth, y*cellHeight, uniseg.StringWidth(text)*cellWidth, cellHeight, d.background)
	}
	word := ""
	flush := func() {
		if width := uniseg.StringWidth(word); width > 0 {
			weight := ""
			if d.bold {
				weight = ` font-weight="bold"`
			}
			fmt.Fprintf(&d.above, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`,
				x*cellWidth, y*cellHeight+14, width*cellWidth, d.foreground, weight, html.EscapeString(word))
			x, word = x+width, ""
		}
	}
	for text != "" {
		r := []rune(text)[0]
		repeats := len([]rune(text)) - len([]rune(strings.TrimLeft(text, string(r))))
		if path := shape(r, repeats); path != "" || r == ' ' {
			flush()
			d.stroke(r, path, x, y)
			if r != '─' && r != ' ' {
				repeats = 1
			}
			x, text = x+repeats, text[repeats*len(string(r)):]
		} else {
			word, text = word+string(r), text[len(string(r)):]
		}
	}
	flush()
	return x
}

func (d *drawing) stroke(r rune, path string, x, y int) {
	paint := `fill="none" stroke="` + d.foreground + `"`
	if r >= '▁' {
		paint = `fill="` + d.foreground + `"`
	}
	if path != "" {
		fmt.Fprintf(&d.above, `<path d="M%d %d%s" %s/>`,
			x*cellWidth, y*cellHeight, path, paint)
	}
}

// shape is a border or a bar as a path from its cell's corner, as terminals draw them, or "".
func shape(r rune, repeats int) string {
	if r >= '▁' && r <= '█' {
		return fmt.Sprintf("m0 18v-%.2[1]fh8v%.2[1]fz", float64(r-'▁'+1)*cellHeight/8)
	}
	return map[rune]string{
		'─': fmt.Sprintf("m0 9.5h%d", repeats*cellWidth), '│': "m4.5 0v18",
		'╭': "m4.5 18v-4q0-4.5 4.5-4.5", '╮': "m4.5 18v-4q0-4.5-4.5-4.5",
		'╰': "m4.5 0v5q0 4.5 4.5 4.5", '╯': "m4.5 0v5q0 4.5-4.5 4.5",
	}[r]
}

func main() {
	screen, err := io.ReadAll(os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
	var d drawing
	var columns, rows int
	for line := range strings.Lines(string(screen)) {
		x := 0
		for i, piece := range strings.Split(strings.TrimSuffix(line, "\n"), "\x1b[") {
			if i > 0 {
				var sequence string
				sequence, piece, _ = strings.Cut(piece, "m")
				d.apply(sequence)
			}
			x = d.run(piece, x, rows)
		}
		d.above.WriteByte('\n')
		columns, rows = max(columns, x), rows+1
	}
	width, height := columns*cellWidth+2*margin, rows*cellHeight+2*margin
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d"
 font-family="Menlo,'DejaVu Sans Mono',Consolas,monospace" font-size="15">
<rect width="%[1]d" height="%[2]d" rx="8" fill="%[3]s"/><g transform="translate(%[4]d %[4]d)">
%[5]s
%[6]s</g></svg>
`, width, height, d.pageColor, margin, d.under.String(), d.above.String())
}
