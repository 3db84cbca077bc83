package canvas

import (
	"math"
	"strings"
	"testing"

	"github.com/gdamore/tcell/v2"
)

// luminance is WCAG's.
func luminance(color tcell.Color) float64 {
	linear := func(channel int32) float64 {
		if c := float64(channel) / 255; c > 0.04045 {
			return math.Pow((c+0.055)/1.055, 2.4)
		}
		return float64(channel) / 255 / 12.92
	}
	r, g, b := color.RGB()
	return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b)
}

func TestEveryStyleCanBeReadOnEveryBackground(t *testing.T) {
	var reduced []tcell.Color
	for i := 16; i < 256; i++ {
		reduced = append(reduced, tcell.PaletteColor(i))
	}
	for style := range Faint {
		for background := range backgrounds {
			text, ground := style.color(), background.color()
			for depth, pair := range map[string][2]tcell.Color{
				"true colour": {text, ground},
				"256 colours": {tcell.FindColor(text, reduced), tcell.FindColor(ground, reduced)},
			} {
				if ratio := (luminance(pair[0]) + 0.05) / (luminance(pair[1]) + 0.05); ratio < 4.5 {
					t.Errorf("style %d on background %d has a contrast of %.2f in %s", style, background, ratio, depth)
				}
			}
		}
	}
}

// drawn is one row, after each of the frames has been shown in turn.
func drawn(t *testing.T, width int, frames ...func(Area)) string {
	t.Helper()
	screen := tcell.NewSimulationScreen("UTF-8")
	if err := screen.Init(); err != nil {
		t.Fatal(err)
	}
	defer screen.Fini()
	screen.SetSize(width, 1)
	var frame Frame
	for _, draw := range frames {
		draw(frame.Begin(width, 1))
		frame.Show(screen)
	}
	var row strings.Builder
	for x := 0; x < width; {
		text, _, cells := screen.Get(x, 0)
		row.WriteString(text)
		x += cells
	}
	return row.String()
}

func TestTextIsEscapedAndStaysInItsArea(t *testing.T) {
	put := func(text string) func(Area) {
		return func(a Area) { a.Put(10, 0, Plain.Text("|")); a.Part(0, 0, 10, 1).Put(0, 0, Plain.Text(text)) }
	}
	for text, want := range map[string]string{
		"\x1b[2J":     `\x1b[2J   |`,
		"a\u202eb":    `a\u202eb  |`,
		"日本語":         "日本語    |",
		"a日本語の字":      "a日本語の…|",
		"日本語の字は":      "日本語の …|",
		"e\u0301!":    "e\u0301!        |",
		"0123456789x": "012345678…|",
	} {
		if got := drawn(t, 11, put("古い古い古"), put(text)); got != want {
			t.Errorf("%q is drawn as %q, want %q", text, got, want)
		}
	}
}

func TestWrappingKeepsEveryCharacterWithinTheWidth(t *testing.T) {
	const text = "one two 日本国債の入札結果 averyveryverylongword\n\nend"
	for width := 4; width < 30; width++ {
		var kept string
		for _, line := range Plain.Text(text).Wrap(width) {
			kept += line[0].Text
			if line.Width() > width {
				t.Errorf("%q is wider than %d", line[0].Text, width)
			}
		}
		if got, want := strings.ReplaceAll(kept, " ", ""), strings.Join(strings.Fields(text), ""); got != want {
			t.Errorf("at %d, %q is left of %q", width, got, want)
		}
	}
}

func TestADialogNeverTouchesABorderBehindIt(t *testing.T) {
	const width, height = 20, 12
	for columns := range width {
		for rows := range height {
			var frame Frame
			all := frame.Begin(width, height)
			all.Box("page", true)
			all.Dim()
			all.Dialog("d", columns+2, rows)
			for i, c := range frame.cells {
				x, y := i%width, i/width
				for _, beside := range [][2]int{{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}} {
					if c.background != Raised || beside[0] < 0 || beside[0] >= width || beside[1] < 0 || beside[1] >= height {
						continue
					}
					if other := frame.cells[beside[1]*width+beside[0]]; other.background != Raised && other.text != " " {
						t.Fatalf("a dialog of %dx%d touches %q at %v", columns+2, rows, other.text, beside)
					}
				}
			}
		}
	}
}
