package canvas

import "github.com/gdamore/tcell/v2"

// Style is what a piece of text means. Only the palette knows its colour.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Muted
	Accent
	Good
	Warn
	Bad
	// Faint is for borders, and for what lies behind a dialog. Nothing in it has to be read.
	Faint
	styles
)

// Background is what text is drawn on.
type Background uint8

// The backgrounds.
const (
	Base Background = iota
	Bar
	Raised
	Selected
	backgrounds
)

// Palette turns meanings into styles. The zero value uses no colour.
type Palette struct {
	Color bool
	// Painted gives Base our own colour, and not the terminal's.
	Painted bool
}

func (s Style) color() tcell.Color {
	return tcell.NewHexColor([styles]int32{
		Plain: 0xe3e8f0, Muted: 0xa3aec2, Accent: 0x7cc4ff, Good: 0x7fdca0, Warn: 0xf2cc6b, Bad: 0xff9a93, Faint: 0x3d485c,
	}[s])
}

func (b Background) color() tcell.Color {
	return tcell.NewHexColor([backgrounds]int32{Base: 0x10141c, Bar: 0x1c2330, Raised: 0x1a212e, Selected: 0x2f3948}[b])
}

func (p Palette) style(style Style, background Background, bold bool) tcell.Style {
	base := tcell.StyleDefault.Bold(bold)
	switch {
	case !p.Color:
		return base.Reverse(background == Selected).Dim(style == Faint)
	case p.Painted || background != Base:
		return base.Foreground(style.color()).Background(background.color())
	default:
		// The terminal's background may be light, and only its own colours are known to suit it.
		return base.Dim(style == Faint).Foreground([styles]tcell.Color{
			Accent: tcell.ColorTeal, Good: tcell.ColorGreen, Warn: tcell.ColorOlive, Bad: tcell.ColorMaroon,
		}[style])
	}
}
